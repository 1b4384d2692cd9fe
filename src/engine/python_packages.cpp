#include "engine/python_packages.hpp"

#include <cstdlib>
#include <mutex>
#include "core/shell.hpp"

namespace archcast::engine {

namespace {

struct ChosenPython {
  std::mutex mutex;
  Path program;
};

ChosenPython& chosen_python() {
  static ChosenPython chosen;
  return chosen;
}

std::string python_program() {
  const std::scoped_lock lock(chosen_python().mutex);
  if (!chosen_python().program.empty()) return chosen_python().program;
  const char* named = std::getenv("ARCHCAST_PYTHON");
  return named != nullptr ? named : "python3";
}

}  // namespace

void use_python(const Path& program) {
  const std::scoped_lock lock(chosen_python().mutex);
  chosen_python().program = program;
}

Path find_in_python_package(const std::string& package, const Path& folder, const std::string& stem) {
  // The working directory is taken off the path, so that no library is loaded from there.
  const ShellResult found = run_shell(
      {.line =
           R"("$PROGRAM" -c 'import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; print(u.find_spec(sys.argv[1]).origin)' "$PACKAGE")",
       .timeout_s = 60,
       .variables = {"PROGRAM=" + python_program(), "PACKAGE=" + package}},
      {});
  const Path place = Path(join(last_lines(found.output, 1), "")).parent_path() / folder;
  if (!found.failure.empty() || !place.is_absolute() || !std::filesystem::is_directory(place)) return {};
  for (const Path& file : list_folder(place)) {
    if (file.filename().string().starts_with(stem)) return file;
  }
  return {};
}

}  // namespace archcast::engine
