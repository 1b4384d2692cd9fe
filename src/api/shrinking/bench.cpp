#include "api/shrinking/bench.hpp"

#include <regex>
#include "core/error.hpp"
#include "core/shell.hpp"
#include "data/frame.hpp"
#include "data/label_spec.hpp"
#include "gp/calibration.hpp"
#include "measure/timing.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

/// The file's name reaches the shell as a variable, so that it stays text.
search::Labels labels_from_command(const std::string& command, const Path& file, const Runner& runner) {
  const ShellResult result = run_shell(
      {.line = replace_all(command, "{}", "\"$ARCHCAST_FILE\""), .variables = {"ARCHCAST_FILE=" + file.string()}},
      runner);
  runner.throw_if_cancelled();
  if (!result.failure.empty())
    fail("{}: {}. {}", option_name("score"), result.failure, excerpt(join(last_lines(result.errors, 1), "")));
  const std::string line = join(last_lines(result.output, 1), "");
  if (!line.starts_with('{'))
    fail("{}: its last line must be a JSON object of labels, such as {{\"f1\": 0.9}}, and is {}", option_name("score"),
         line.empty() ? "blank" : excerpt(line));
  const Json object = with_place([] { return option_name("score"); }, [&] { return parse_literal(line); });
  search::Labels labels;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number()) labels[name] = value.get<double>();
  }
  return labels;
}

/// The standard error of a timing's logarithm. Two sessions of one file differ by about 1%, which no pass shows.
double log_error_of(const measure::Timing& timing) {
  constexpr double between_sessions = 0.01;
  constexpr double median_error_per_range = 0.93;  // For normal noise and one pass, in interquartile ranges.
  return std::hypot(between_sessions,
                    median_error_per_range * timing.spread_ms / timing.median_ms / std::sqrt(timing.passes));
}

data::Estimate around(double value, double log_error) {
  const double factor = std::exp(gp::ErrorDistribution::normal * log_error);
  return {value, value / factor, value * factor};
}

}  // namespace

Bench::Bench(const ShrinkRequest& request, const graph::edit::Supernet& supernet, const graph::Graph& original,
             const engine::OnnxEnvironment& environment, measure::Runtime* runtime, Runner runner)
    : request_(request),
      supernet_(supernet),
      original_(std::make_shared<graph::Graph>(original)),
      environment_(environment),
      runtime_(runtime),
      runner_(std::move(runner)) {}

void Bench::use_samples(std::vector<io::Sample> samples) {
  scorer_.reset();
  scorer_.emplace(supernet_.model, engine::OnnxSession(environment_, {request_.model}), std::move(samples), runner_);
}

WrittenSubnet Bench::write(const graph::edit::Plan& plan, const Path& file) const {
  WrittenSubnet written{{plan}, original_};
  if (!file.empty() || plan != graph::edit::Plan::whole(supernet_.structure)) {
    const graph::Graph graph = supernet_.graph_of(plan);
    const bool is_for_user = request_.score || !request_.score_command.empty();
    const engine::OnnxModel stored =
        file.empty() ? engine::OnnxModel::written(*graph.trained,
                                                  is_for_user ? graph::WeightPlace::inside : graph::WeightPlace::beside)
                     : engine::OnnxModel{file};
    if (!file.empty()) graph::save_model(*graph.trained, file, graph::WeightPlace::inside);
    written = {{plan}, std::make_shared<graph::Graph>(graph.in_file(stored.file)), stored.folder};
  }
  written.subnet.add_costs(*written.graph);
  return written;
}

void Bench::score(WrittenSubnet& written) const {
  constexpr std::size_t fewest_for_probe = 8;
  const engine::OnnxSession session(environment_, {written.graph->file});
  for (const auto& [name, value] :
       scorer_.value().score(session, written.subnet.is_probe ? std::max(calls() / 4, fewest_for_probe) : calls()))
    written.subnet.values[name] = value;
}

void Bench::add_own_labels(WrittenSubnet& written) const {
  if (!request_.score && request_.score_command.empty()) return;
  const Path& file = written.graph->file;
  const search::Labels labels =
      request_.score ? request_.score(file) : labels_from_command(request_.score_command, file, runner_);
  if (labels.empty()) fail("{} gave no label that is a number", option_name("score"));
  static const std::regex taken(
      R"((latency_ms|speedup|distortion|role|file|hardware|resolution|macs|params|(weight|peak_memory)_bytes|(heads|width|keep|precision)_\d+|.*_(lo|hi))?)");
  for (const auto& [name, value] : labels) {
    const std::string key = data::column_key(name);
    if (std::regex_match(key, taken))
      fail("{} cannot give a label {}, since the tables have such a column of their own", option_name("score"),
           excerpt(name));
    written.subnet.values.erase(key);
    if (std::isfinite(value)) written.subnet.values[key] = {value};
  }
}

data::Estimate Bench::time(const std::vector<WrittenSubnet*>& subnets, Care care, const Runner& runner) const {
  // The timer keeps a session between passes only if there is room for its weights.
  constexpr double most_bytes_at_once = 1.2e9;
  const space::SpacePtr files = space::make_space({space::onnx_space});
  // A fast model is timed in more passes, since those cost little. A command's pass is a whole benchmark already.
  const int effort = care == Care::for_search ? 1 : 3;
  const int passes = runtime_->is_local() ? static_cast<int>(std::clamp(150 / original_ms_, 5.0, 15.0)) : 1;
  measure::Timer timer(*runtime_, {effort * passes, request_.seed}, runner);
  data::Estimate of_original;
  std::size_t first = 0;
  do {
    std::vector<space::Architecture> turn{{.graph = original_}};
    for (double bytes = original_->weight_bytes; first + turn.size() <= subnets.size();) {
      const graph::GraphPtr& next = subnets[first + turn.size() - 1]->graph;
      if ((bytes += next->weight_bytes) > most_bytes_at_once && turn.size() > 1) break;
      turn.push_back({.graph = next});
    }
    const std::vector<measure::Timing> timings = timer.time_networks(*files, turn, 1);
    runner.throw_if_cancelled();
    const measure::Timing& anchor = timings.front();
    if (!anchor.error.empty()) fail("{}: {}", request_.model.string(), anchor.error);
    original_ms_ = anchor.median_ms;
    if (first == 0) of_original = around(anchor.median_ms, log_error_of(anchor));
    for (const measure::Timing& timing : std::span(timings).subspan(1)) {
      Subnet& subnet = subnets[first++]->subnet;
      subnet.is_timed = timing.error.empty();
      if (!subnet.is_timed) runner_.warn("a subnet is left out: {}", timing.error);
      if (!subnet.is_timed) continue;
      subnet.values[data::latency_label] = around(timing.median_ms, log_error_of(timing));
      subnet.values[speedup_label] =
          around(anchor.median_ms / timing.median_ms, std::hypot(log_error_of(anchor), log_error_of(timing)));
    }
  } while (first < subnets.size());
  return of_original;
}

}  // namespace archcast::api
