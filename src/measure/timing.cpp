#include "measure/timing.hpp"

#include "space/built_graphs.hpp"

#include <algorithm>
#include <thread>
#include "core/error.hpp"
#include "core/statistics.hpp"

namespace archcast::measure {

namespace {

/// Work is kept between passes for as long as its weights stay within this.
constexpr double most_kept_bytes = 1.5e9;
/// Before each further pass over disturbed items there is a pause, which starts at this and doubles.
constexpr auto first_pause = std::chrono::milliseconds(50);
constexpr int most_pauses = 6;

}  // namespace

/// All items together may not fit in memory, so most are prepared again in every pass.
struct Timer::Item {
  std::function<Work()> prepare;
  double bytes = 0;
  Work kept;
  std::vector<double> times;
  std::vector<LoadWatch::Reading> readings;  ///< For each of those.
  Timing timing;
};

void Timer::time_once(Item& item) {
  const Work work = item.kept ? item.kept : item.prepare();
  if (!item.kept && runtime_.prepares_slowly() && kept_bytes_ + item.bytes < most_kept_bytes) {
    item.kept = work;
    kept_bytes_ += item.bytes;
  }
  const auto time = [&] { item.times.push_back(runtime_.time(work)); };
  if (runtime_.is_local()) return item.readings.push_back(watch_.watch(time, threads_));
  time();
  item.readings.emplace_back();
}

void Timer::time_pass(std::vector<Item*> items, Progress* progress) {
  rng_.shuffle(items);
  std::vector<Item*> timed;
  for (Item* item : items) {
    if (runner_.cancelled()) return;
    const Stopwatch clock;
    try {
      if (item->timing.error.empty()) time_once(*item);
      if (item->timing.error.empty()) timed.push_back(item);
    } catch (const UserError& error) {
      if (!runner_.cancelled()) item->timing.error = error.what();
    }
    item->timing.seconds += clock.seconds();
    if (progress != nullptr) progress->advance();
  }
  // The load of another machine shows only in its timings. A pulse there costs as much as an item, so a pass gets one.
  constexpr std::size_t worth_a_pulse = 3;
  if (runtime_.is_local() || timed.size() < (remote_pulse_ ? 1 : worth_a_pulse)) return;
  try {
    if (!remote_pulse_) {
      const Item* anchor = timed.front();
      remote_pulse_ = anchor->prepare();
      watch_.add_pulse(anchor->times.back());
    }
    const LoadWatch::Reading reading = watch_.add_pulse(runtime_.time(remote_pulse_));
    for (Item* item : timed) item->readings.back() = reading;
  } catch (const UserError&) {
    return;  // The items themselves were timed, and the next one will report a lasting fault.
  }
}

std::vector<double> Timer::steady_times(const Item& item, std::size_t fewest) const {
  const std::vector<double> disturbances = watch_.disturbances(item.readings);
  Indices order = first_indices(disturbances.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t pass) { return disturbances[pass]; });
  std::vector<double> times;
  for (const std::size_t pass : order) {
    if (disturbances[pass] <= 1 || times.size() < fewest) times.push_back(item.times[pass]);
  }
  return times;
}

std::vector<Timing> Timer::time_all(std::vector<Item> items) {
  std::vector<Item*> waiting;
  for (Item& item : items) waiting.push_back(&item);
  kept_bytes_ = 0;
  Progress progress(runner_, "timing", items.size() * options_.repeats);
  for (int pass = 0; pass < options_.repeats; ++pass) time_pass(waiting, &progress);

  const std::size_t needed = (options_.repeats + 1) / 2;
  const auto is_settled = [&](const Item* item) {
    return !item->timing.error.empty() || steady_times(*item, 0).size() >= needed;
  };
  const int pauses = stays_busy_ ? 0 : (runtime_.is_local() ? most_pauses : 2);
  // After each pause, an item may make up all the passes that it lacks.
  for (int attempt = 0; attempt < std::max(pauses, 1) && !runner_.cancelled(); ++attempt) {
    std::erase_if(waiting, is_settled);
    if (!waiting.empty() && attempt < pauses)
      std::this_thread::sleep_for(first_pause * (1U << static_cast<unsigned>(attempt)));
    for (std::size_t pass = 0; pass < needed && !waiting.empty(); ++pass) {
      time_pass(waiting, nullptr);
      const auto is_quiet = [&](const Item* item) {
        return item->readings.empty() || watch_.disturbances({item->readings.back()}).front() <= 1;
      };
      const bool is_busy = std::ranges::none_of(waiting, is_quiet);
      std::erase_if(waiting, is_settled);
      if (is_busy) break;
    }
  }

  std::vector<Timing> timings;
  for (const Item& item : items) {
    Timing& timing = timings.emplace_back(item.timing);
    if (!timing.error.empty()) continue;
    const std::vector<double> times = steady_times(item, needed);
    timing.median_ms = quantile(times, 0.5);
    timing.fastest_ms = quantile(item.times, 0);
    timing.spread_ms = quantile(times, 0.75) - quantile(times, 0.25);
    timing.passes = static_cast<int>(times.size());
    timing.disturbed = !is_settled(&item) && !runner_.cancelled();
  }
  const auto disturbed = std::ranges::count(timings, true, &Timing::disturbed);
  stays_busy_ = disturbed > 0;
  if (stays_busy_)
    runner_.warn(
        "the machine is busy, or its speed drifts: {} of {} stayed disturbed when taken again, and may be too long",
        disturbed, count_of(timings.size(), "timing"));
  return timings;
}

std::vector<Timing> Timer::time_networks(const space::Space& space, std::span<const space::Architecture> architectures,
                                         int batch) {
  std::vector<Item> items;
  std::vector<graph::GraphPtr> files(architectures.size());  // A file is written once, and any other graph is quick.
  for (const space::Architecture& architecture : architectures) {
    runner_.throw_if_cancelled();
    graph::GraphPtr graph;
    if (const auto failure =
            space::failure_of([&] { graph = space.runnable_graph_of(architecture, runner_); }, runner_)) {
      if (!space.writes_networks()) throw UserError(*failure);
      items.push_back({[why = *failure]() -> Work { throw UserError(why); }, 0});
      continue;
    }
    if (graph->folder) files[items.size()] = graph;
    items.push_back({[this, graph, batch] { return runtime_.prepare(*graph, batch); },
                     graph->weight_bytes + graph->peak_memory_bytes()});
  }
  std::vector<Timing> timings = time_all(std::move(items));
  if (!options_.with_memory) return timings;
  Progress progress(runner_, "memory", timings.size());
  for (std::size_t at = 0; at < timings.size() && !runner_.cancelled(); ++at) {
    try {
      if (timings[at].error.empty())
        timings[at].peak_rss_bytes =
            runtime_.peak_rss_bytes(*(files[at] ? files[at] : space.graph_of(architectures[at])), batch);
    } catch (const UserError& error) {
      if (!runner_.cancelled())
        runner_.warn("{}: its memory could not be measured: {}", space.spell(architectures[at]), error.what());
    }
    progress.advance();
  }
  return timings;
}

std::vector<Timing> Timer::time_layers(std::span<const graph::Layer> layers) {
  std::vector<Item> items;
  for (const graph::Layer& layer : layers)
    items.push_back({[this, &layer] { return runtime_.prepare(layer); }, sizeof(float) * layer.weights()});
  std::vector<Timing> timings = time_all(std::move(items));
  Progress progress(runner_, "memory and power", layers.size());
  for (std::size_t item = 0; item < layers.size() && !runner_.cancelled(); ++item) {
    timings[item].usage = runtime_.measure_usage(layers[item]);
    progress.advance();
  }
  return timings;
}

}  // namespace archcast::measure
