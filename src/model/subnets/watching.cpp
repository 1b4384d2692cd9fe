#include "model/subnets/watching.hpp"

#include <set>

#include "core/parallel.hpp"

namespace archcast::model {

void watch_tensors(const engine::OnnxEnvironment& environment, graph::edit::Model model, const Strings& tensors,
                   const Calls& calls, const Watcher& watcher, const std::string& title, const Runner& runner) {
  std::set<std::string> computed(tensors.begin(), tensors.end());
  for (const std::string& input : model.inputs) computed.erase(input);
  if (!computed.empty()) model.outputs.assign(computed.begin(), computed.end());
  model.prune();
  const engine::OnnxSession session(environment, engine::OnnxModel::written(model));

  const std::size_t at_once = thread_count(runner.threads);
  Progress progress(runner, title, calls.count);
  for (std::size_t first = 0; first < calls.count; first += at_once) {
    runner.throw_if_cancelled();
    std::vector<graph::Arrays> inputs(std::min(at_once, calls.count - first));
    std::vector<graph::Arrays> results(inputs.size());
    parallel_for(inputs.size(), runner.threads,
                 [&](std::size_t at) { results[at] = session.results(inputs[at] = calls.at(first + at)); });
    parallel_for(tensors.size(), runner.threads, [&](std::size_t tensor) {
      for (std::size_t at = 0; at < inputs.size(); ++at)
        watcher(tensor, (computed.contains(tensors[tensor]) ? results : inputs)[at].at(tensors[tensor]), first + at,
                inputs[at]);
    });
    progress.update(first + inputs.size());
  }
}

}  // namespace archcast::model
