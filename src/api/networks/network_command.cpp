#include "api/networks/network_command.hpp"

#include "core/error.hpp"
#include "core/shell.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::api {

std::shared_ptr<const NetworkFunction> network_command(const std::string& command, double timeout_s) {
  if (command.find("{}") == std::string::npos) fail("{} needs {{}} where the ONNX file goes", option_name("network"));
  const auto write = [=](const std::string& point, const Path& file, const Runner& runner) {
    const Path input = file.parent_path() / "point.json";
    write_file(input, point + '\n');
    const ShellResult result = run_shell({replace_all(command, "{}", file.string()), timeout_s, input}, runner);
    if (!result.failure.empty())
      fail("{}{}", replace_all(result.failure, option_name("timeout"), option_name("network-timeout")),
           quote_last_lines(result));
    if (!std::filesystem::is_regular_file(file)) fail("the command wrote no file to {{}}{}", quote_last_lines(result));
    try {
      graph::read_inputs(file, {});
    } catch (const UserError& error) {
      fail("{}{}", replace_all(error.what(), file.string(), "its ONNX file"), quote_last_lines(result));
    }
  };
  return std::make_shared<NetworkFunction>(NetworkFunction{write, /*concurrent=*/true});
}

}  // namespace archcast::api
