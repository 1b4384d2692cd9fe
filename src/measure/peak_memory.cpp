#include "measure/peak_memory.hpp"

#include <malloc.h>
#include <cmath>
#include <fstream>
#include <iostream>
#include "core/error.hpp"
#include "core/json.hpp"
#include "core/shell.hpp"
#include "io/npz.hpp"
#include "measure/engine_runtime.hpp"
#include "measure/runtimes.hpp"

namespace archcast::measure {

namespace {

/// An entry of /proc/self/status.
double status_bytes(std::string_view key) {
  std::ifstream file("/proc/self/status");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return 1024 * parse_number(words(line).at(1)).value_or(0);
  }
  fail("this system does not report a process's memory");
}

Path find_program() {
  for (const char* place : {"archcast", "../bin/archcast"}) {
    if (std::filesystem::is_regular_file(code_folder() / place)) return code_folder() / place;
  }
  fail("the program archcast is missing from this installation");
}

}  // namespace

double peak_rss_in_fresh_process(const std::string& runtime, const engine::EngineOptions& options,
                                 const engine::OnnxModel& model, const Runner& runner) {
  const TemporaryFolder task;
  const Path file = model.bytes.empty() ? std::filesystem::absolute(model.file) : task.path() / "model.onnx";
  if (!model.bytes.empty()) std::ofstream(file, std::ios::binary) << model.bytes;
  io::write_npz(task.path() / "inputs.npz", model.inputs);
  std::ofstream(task.path() / "task.json") << dump({{"runtime", runtime},
                                                    {"library", options.library.string()},
                                                    {"provider", options.provider},
                                                    {"threads", options.threads},
                                                    {"model", file.string()}});
  const ShellResult result =
      run_shell({.line = fmt::format(R"(exec "$PROGRAM" {} "$TASK")", peak_memory_argument),
                 .variables = {"PROGRAM=" + find_program().string(), "TASK=" + task.path().string()}},
                runner);
  const std::optional<double> bytes = parse_number(join(last_lines(result.output, 1), ""));
  if (!result.failure.empty() || !bytes) fail("{} {}", result.failure, join(last_lines(result.errors, 1), ""));
  return *bytes;
}

int report_peak_rss(const Path& task) {
  try {
    const Json settings = parse_json(read_file(task / "task.json"));
    const auto runtime = make_runtime(settings.at("runtime"),
                                      {.engine = {settings.at("library").get<std::string>(), settings.at("provider")},
                                       .runner = {.threads = settings.at("threads")}});
    const double idle = status_bytes("VmRSS:");
    engine::OnnxModel model{.file = settings.at("model").get<std::string>(),
                            .inputs = io::read_npz(task / "inputs.npz")};
    // Unpacking the inputs is no part of the peak. Writing 5 there resets it.
    ::malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;
    const auto session = dynamic_cast<const EngineRuntime&>(*runtime).engine().open(std::move(model));
    // A runtime may plan its memory only after the first run.
    session->run();
    session->run();
    constexpr double page = 4096;
    std::cout << std::llround(std::max(status_bytes("VmHWM:") - idle, page)) << '\n' << std::flush;
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace archcast::measure
