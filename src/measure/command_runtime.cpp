#include "measure/command_runtime.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/shell.hpp"
#include "core/text.hpp"
#include "io/npz.hpp"

namespace archcast::measure {
namespace {

bool means_nothing_to_a_shell(unsigned char letter) {
  return std::isalnum(letter) != 0 || std::string_view("_-./").find(letter) != std::string_view::npos;
}

constexpr const char* inputs_mark = "{inputs}";

/// Any script can make up an index of 0, but not the length of a sequence.
bool needs_its_own_inputs(const graph::Graph& graph) {
  return graph.sample || !graph.given_values.empty() ||
         std::ranges::any_of(graph.fitting_values, [](const auto& entry) { return entry.second.front() != 0; });
}

}  // namespace

CommandRuntime::CommandRuntime(std::string command, double timeout_s, std::uint64_t seed, Runner runner)
    : command_(std::move(command)), timeout_s_(timeout_s), seed_(seed), runner_(std::move(runner)) {
  if (command_.find("{}") == std::string::npos) fail("{} needs {{}} where the ONNX file goes", option_name("command"));
}

Machine CommandRuntime::machine() const {
  // The command itself may hold an address or a password, so only its fingerprint is recorded.
  const std::string name = fmt::format("command_{:08x}", fingerprint(command_) >> 32U);
  return {.library = name, .short_name = name, .runtime = "command"};
}

Work CommandRuntime::prepare(const graph::Graph& graph, int batch) {
  const engine::OnnxModel model = engine::OnnxModel::of(graph, batch, true, seed_);
  const bool takes_inputs = command_.find(inputs_mark) != std::string::npos;
  if (!takes_inputs && needs_its_own_inputs(graph))
    fail(
        "its time depends on the values of its inputs, so the command must run it on those in {}, which is an .npz "
        "file",
        inputs_mark);
  // `ssh` and `adb shell` read their arguments a second time, so no quoting would keep an odd name as text. Such a file
  // is copied to a plain name.
  Path file = model.file.empty() ? "network.onnx" : std::filesystem::absolute(model.file);
  const auto folder = std::make_shared<TemporaryFolder>();
  if (!std::ranges::all_of(folder->path().string(), means_nothing_to_a_shell))
    fail("TMPDIR must be a path of plain letters, for the command's sake");
  const Path inputs = folder->path() / "inputs.npz";
  if (takes_inputs) io::write_npz(inputs, model.inputs);
  if (!model.bytes.empty() || !std::ranges::all_of(file.string(), means_nothing_to_a_shell)) {
    std::string name = file.filename().string();
    std::ranges::replace_if(name, std::not_fn(means_nothing_to_a_shell), '_');
    if (name.starts_with('-')) name.front() = '_';
    file = folder->path() / name;

    write_file(file, model.bytes.empty() ? read_file(model.file) : model.bytes);
  }
  return [this, folder, written = model.folder,
          line = replace_all(replace_all(command_, inputs_mark, inputs.string()), "{}", file.string())] {
    const std::string last = last_line_of(line, timeout_s_, runner_);
    reported_ms_ =
        parse_number(trim(std::string_view(last).substr(0, last.size() - (last.ends_with("ms") ? 2 : 0)))).value_or(0);
    if (reported_ms_ <= 0)
      fail("the command's last line must be a time in ms above zero, and is {}",
           last.empty() ? "blank" : excerpt(last));
  };
}

double CommandRuntime::time(const Work& work) {
  work();
  return reported_ms_;
}

}  // namespace archcast::measure
