#include "api/device/probing.hpp"

#include <cmath>
#include "data/network_rows.hpp"
#include "gp/rate_fitting.hpp"
#include "io/csv.hpp"
#include "model/operators/terms.hpp"
#include "space/registry.hpp"

namespace archcast::api {

namespace {

constexpr std::size_t fewest_probes = 12;
/// Fitting takes the cube of this, and further probes add little.
constexpr std::size_t most_probes = 1200;
/// They are timed and saved so many at a time.
constexpr std::size_t block_probes = 6;
/// Memory is simpler than time, and takes a process of its own, so only one probe in so many blocks has it measured.
constexpr std::size_t blocks_per_memory = 2;
constexpr int failures_that_refuse_a_kind = 2;
constexpr int failures_in_a_row = 10;
/// The last fit tries several starts and is cross-validated, so it takes about so many times as long as a rough one.
constexpr double fits_at_the_end = 7;

class Prober {
 public:
  Prober(ProbePool& pool, measure::Runtime& runtime, const ProbingOptions& options, const Runner& runner)
      : pool_(pool),
        runtime_(runtime),
        options_(options),
        runner_(runner),
        silent_(runner),
        timer_(runtime, {.repeats = runtime.is_local() ? 3 : 1, .seed = options.seed}, quiet_) {
    if (!options.log.empty() && std::filesystem::exists(options.log)) read_log();
  }

  ProbingResult run() {
    Progress progress(runner_, "seconds of probing", static_cast<std::size_t>(options_.seconds));
    while (!is_done()) {
      const gp::RateModel rates = rough_rates();
      const auto count = static_cast<int>(std::max(2 * fewest_probes, timed_.size() / 2));
      const DeviceProbes round = is_done() ? DeviceProbes() : pool_.choose(timed_, rates, refused_kinds(), count);
      if (round.empty()) break;
      for (std::size_t first = 0; first < round.size() && !is_done(); first += block_probes) {
        time_block(std::span(round).subspan(first, std::min(block_probes, round.size() - first)));
        progress.update(static_cast<std::size_t>(std::min(spent(), options_.seconds)),
                        count_of(timed_.size(), "probe"));
      }
    }
    if (timed_.size() < fewest_probes) fail("too few probes could be timed. The last failure: {}", last_error_);
    ProbingResult result{timed_};
    for (const auto& [kind, failure] : failures_) {
      if (std::ranges::count(timed_, kind, &DeviceProbe::kind) == 0) result.refusals[kind] = failure.reason;
    }
    return result;
  }

 private:
  double spent() const { return earlier_seconds_ + clock_.seconds(); }

  bool is_done() const {
    const double fit_seconds =
        last_fit_seconds_ *
        std::pow(static_cast<double>(timed_.size()) / static_cast<double>(std::max<std::size_t>(last_fit_probes_, 1)),
                 2);
    return timed_.size() >= most_probes ||
           (timed_.size() >= fewest_probes && spent() + (fits_at_the_end * fit_seconds) >= options_.seconds);
  }

  /// Before any timing, they are the prior's, at 10 GMAC/s.
  gp::RateModel rough_rates() {
    if (timed_.empty())
      return {{gp::level_key},
              gp::Vector::Constant(1, std::log(1e-7)),
              gp::FloatMatrix(1, 0),
              model::prior_deviations(),
              0};
    const Stopwatch clock;
    std::vector<gp::RateSample> samples;
    for (const DeviceProbe& probe : timed_) samples.push_back({terms_of(probe), std::log(probe.latency_ms)});
    gp::RateModel rates = gp::fit_rates(samples, {model::prior_deviations()}, false, quiet_).model;
    std::tie(last_fit_seconds_, last_fit_probes_) = std::pair(clock.seconds(), timed_.size());
    return rates;
  }

  std::set<std::string> refused_kinds() const {
    std::set<std::string> kinds;
    for (const auto& [kind, failure] : failures_) {
      if (failure.count >= failures_that_refuse_a_kind && std::ranges::count(timed_, kind, &DeviceProbe::kind) == 0)
        kinds.insert(kind);
    }
    return kinds;
  }

  void time_block(std::span<const DeviceProbe> block) {
    std::vector<space::Architecture> architectures;
    for (const DeviceProbe& probe : block) architectures.push_back(space::Architecture::of(probe.graph));
    const std::vector<measure::Timing> timings = timer_.time_networks(*space_, architectures, 1);
    const std::size_t before = timed_.size();
    for (std::size_t at = 0; at < block.size(); ++at) add(block[at], timings[at]);
    if (timed_.size() > before && (before < 2 * fewest_probes || ++blocks_ % blocks_per_memory == 0))
      measure_memory(std::span(timed_).subspan(before));
    write_log();
    if (runner_.cancelled())
      throw Interrupted(options_.log.empty() ? "stopped"
                                             : fmt::format("stopped after {}; the same command goes on",
                                                           count_of(timed_.size(), "probe")));
    if (failures_since_success_ >= failures_in_a_row)
      fail("{} probes in a row could not be timed{}. The last: {}", failures_since_success_,
           options_.log.empty() || timed_.empty() ? "" : ", and the same command goes on from the others", last_error_);
  }

  void add(DeviceProbe probe, const measure::Timing& timing) {
    if (!timing.error.empty()) {
      ++failures_[probe.kind].count;
      failures_[probe.kind].reason = last_error_ = timing.error;
      ++failures_since_success_;
    }
    if (timing.passes == 0) return;
    failures_since_success_ = 0;
    probe.latency_ms = Value::rounded(timing.median_ms, 6).as_double();
    probe.seconds = timing.seconds;
    probe.disturbed = timing.disturbed;
    timed_.push_back(std::move(probe));
  }

  /// That of the block's largest, since users ask about large models.
  void measure_memory(std::span<DeviceProbe> block) const {
    DeviceProbe& probe = *std::ranges::max_element(
        block, {}, [](const DeviceProbe& one) { return one.graph->weight_bytes + one.graph->peak_memory_bytes(); });
    try {
      probe.peak_rss_bytes = runtime_.peak_rss_bytes(*probe.graph, 1);
    } catch (const UserError& error) {
      if (!runner_.cancelled()) runner_.warn("the memory of a probe could not be measured: {}", error.what());
    }
  }

  void write_log() const {
    if (options_.log.empty() || timed_.empty()) return;
    data::Frame table({"probe", "kind", data::fingerprint_column, data::latency_label, data::memory_label, "disturbed",
                       "seconds", "all_seconds"});
    for (const DeviceProbe& probe : timed_)
      table.add_row({probe.number, probe.kind, data::format_fingerprint(*probe.graph), probe.latency_ms,
                     Value(probe.peak_rss_bytes, Value::Type::integer), probe.disturbed ? 1 : 0,
                     Value::rounded(probe.seconds, 3), Value::rounded(spent(), 6)});
    io::write_csv(options_.log, table);
  }

  /// Another release may make another probe of a number, and its rows are left out.
  void read_log() {
    const data::Frame table = io::read_csv(options_.log, {"probe"});
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const auto positive = [&](const char* header) {
        const double value = table.number(row, table.require(header));
        if (!(value > 0 && value < 1e15))
          fail("{}: it must be a number above zero", table.place(row, table.find(header)));
        return value;
      };
      DeviceProbe probe = pool_.make(static_cast<std::uint64_t>(positive("probe")));
      if (table.text(row, table.require(data::fingerprint_column)) != data::format_fingerprint(*probe.graph)) continue;
      probe.latency_ms = positive(data::latency_label);
      probe.peak_rss_bytes = table.number(row, table.require(data::memory_label));
      probe.seconds = positive("seconds");
      probe.disturbed = table.number(row, table.require("disturbed")) == 1;
      earlier_seconds_ = positive("all_seconds");
      timed_.push_back(std::move(probe));
    }
    runner_.note("going on from {}", count_of(timed_.size(), "probe"));
  }

  struct Failures {
    int count = 0;
    std::string reason;
  };

  ProbePool& pool_;
  measure::Runtime& runtime_;
  const ProbingOptions& options_;
  const Runner& runner_;
  SilentObserver silent_;
  Runner quiet_{.observer = &silent_};
  measure::Timer timer_;
  space::SpacePtr space_ = space::make_space({space::onnx_space});
  Stopwatch clock_;
  double earlier_seconds_ = 0;
  double last_fit_seconds_ = 0;
  std::size_t last_fit_probes_ = 0;
  std::size_t blocks_ = 0;
  DeviceProbes timed_;
  std::map<std::string, Failures> failures_;  ///< By kind.
  int failures_since_success_ = 0;
  std::string last_error_;
};

}  // namespace

ProbingResult time_probes(ProbePool& pool, measure::Runtime& runtime, const ProbingOptions& options,
                          const Runner& runner) {
  return Prober(pool, runtime, options, runner).run();
}

}  // namespace archcast::api
