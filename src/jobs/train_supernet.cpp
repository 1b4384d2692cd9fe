#include "jobs/train_supernet.hpp"

#include <fmt/format.h>

#include "core/version.hpp"

namespace archcast {

Outcome train_supernet_run(const RunConfig& config, const ComputeOptions& compute,
                           const std::function<RunFolder(const Json&)>& claim) {
  std::optional<RunFolder> folder;
  const auto claim_for = [&](std::uint64_t images) {
    Json identity = config.identity;
    identity["images"] = fmt::format("{:016x}", images);
    return folder.emplace(claim(identity));
  };
  const Json metrics = train_supernet(make_space(config.space), config.supernet, claim_for, compute, config.seed);
  write_file(folder.value().metrics(), dump(metrics) + '\n');

  std::string text = fmt::format("Top-1 accuracy on {} held-out images of {} classes\n", metrics["held_out"].get<int>(),
                                 metrics["classes"].get<int>());
  for (const Json& subnet : metrics["subnets"]) {
    text += fmt::format("  the {} subnet at {}: {:.1f}%\n", subnet["subnet"].get<std::string>(),
                        subnet["resolution"].get<int>(), subnet["accuracy"].get<double>());
  }
  text += fmt::format(
      "To make labels:\n  {} measure accuracy --supernet {} --images FOLDER -n 400 --tasks 300 -o labels.csv\n",
      program_name(), folder.value().path().string());
  return {text, metrics};
}

}  // namespace archcast
