#include "api/shrinking/bench.hpp"

#include <regex>
#include <utility>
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

/// The timer keeps a session between passes only if there is room for its weights. There is at least one batch.
std::vector<std::vector<WrittenSubnet*>> batches_within_memory(const std::vector<WrittenSubnet*>& subnets,
                                                               double bytes_of_original) {
  constexpr double most_bytes = 1.2e9;
  std::vector<std::vector<WrittenSubnet*>> batches(1);
  double bytes = bytes_of_original;
  for (WrittenSubnet* written : subnets) {
    if (written->subnet.is_broken()) continue;
    if (bytes + written->graph->weight_bytes > most_bytes && !batches.back().empty()) {
      batches.emplace_back();
      bytes = bytes_of_original;
    }
    bytes += written->graph->weight_bytes;
    batches.back().push_back(written);
  }
  return batches;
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
    const bool is_for_user = request_.has_own_labels();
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
  const std::size_t count = written.subnet.is_probe ? std::max(calls() / 4, fewest_for_probe) : calls();
  try {
    const engine::OnnxSession session(environment_, {written.graph->file});
    for (const auto& [name, value] : scorer_.value().score(session, count)) written.subnet.values[name] = value;
  } catch (const UserError& error) {
    if (written.graph == original_) throw;
    leave_out(written.subnet, error.what());
  }
}

void Bench::leave_out(Subnet& subnet, const std::string& reason) const {
  subnet.mark_as_broken();
  if (!std::exchange(has_left_one_out_, true)) runner_.warn("subnets that fail are left out. The first: {}", reason);
}

void Bench::add_own_labels(WrittenSubnet& written) const {
  if (!request_.has_own_labels() || written.subnet.is_broken()) return;
  const Path& file = written.graph->file;
  const search::Labels labels =
      request_.score ? request_.score(file) : labels_from_command(request_.score_command, file, runner_);
  if (labels.empty()) fail("{} gave no label that is a number", option_name("score"));
  static const std::regex taken(
      R"((latency_ms|speedup|role|file|hardware|resolution|(heads|width|keep|precision)_\d+|.*_(low|high))?)");
  for (const auto& [name, value] : labels) {
    const std::string key = data::column_key(name);
    if (std::regex_match(key, taken) || written.subnet.values.contains(key))
      fail("{} cannot give a label {}, since the tables have such a column of their own", option_name("score"),
           excerpt(name));

    if (!std::isfinite(value) && written.graph == original_)
      fail("{} gives {} as the original's {}", option_name("score"), value, excerpt(name));
    if (std::isfinite(value)) written.subnet.values[key] = {value};
  }
}

data::Estimate Bench::time(const std::vector<WrittenSubnet*>& subnets, Care care, const Runner& runner) const {
  const space::SpacePtr files = space::make_space({space::onnx_space});
  // A fast model is timed in more passes, since those cost little. A command's pass is a whole benchmark already.
  const int effort = care == Care::for_search ? 1 : 3;
  const int passes = runtime_->is_local() ? static_cast<int>(std::clamp(150 / original_ms_, 5.0, 15.0)) : 1;
  measure::Timer timer(*runtime_, {effort * passes, request_.seed}, runner);
  data::Estimate of_original;
  for (const std::vector<WrittenSubnet*>& batch : batches_within_memory(subnets, original_->weight_bytes)) {
    std::vector<space::Architecture> in_turns{{.graph = original_}};
    for (const WrittenSubnet* written : batch) in_turns.push_back({.graph = written->graph});
    const std::vector<measure::Timing> timings = timer.time_networks(*files, in_turns, 1);
    runner.throw_if_cancelled();
    const measure::Timing& anchor = timings.front();
    if (!anchor.error.empty()) fail("{}: {}", request_.model.string(), anchor.error);
    original_ms_ = anchor.median_ms;
    if (std::isnan(of_original.value)) of_original = around(anchor.median_ms, log_error_of(anchor));
    for (std::size_t at = 0; at < batch.size(); ++at) {
      const measure::Timing& timing = timings[at + 1];
      Subnet& subnet = batch[at]->subnet;
      subnet.is_timed = timing.error.empty();
      if (!subnet.is_timed) leave_out(subnet, timing.error);
      if (!subnet.is_timed) continue;
      subnet.values[data::latency_label] = around(timing.median_ms, log_error_of(timing));
      subnet.values[speedup_label] =
          around(anchor.median_ms / timing.median_ms, std::hypot(log_error_of(anchor), log_error_of(timing)));
    }
  }
  return of_original;
}

}  // namespace archcast::api
