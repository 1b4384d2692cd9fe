#include "jobs/measure.hpp"

#include <set>

#include "core/error.hpp"
#include "core/signals.hpp"
#include "data/labels.hpp"
#include "io/csv.hpp"
#include "io/sources.hpp"
#include "stats/metrics.hpp"

namespace archcast {
namespace {

/// A CSV file of timings that grows by whole blocks of rows, each saved in one step.
class Ledger {
 public:
  Ledger(const MeasureOptions& options, Strings subject_headers)
      : options_(options),
        machine_(describe_machine(options.timing.compute)),
        lock_(options.out),
        headers_(std::move(subject_headers)),
        hardware_(options.hardware.empty() ? fmt::format("{}_b{}", machine_.short_name, options.batch)
                                           : options.hardware) {
    if (position({".h5", ".hdf5"}, extension(options.out)))
      fail("{}: measure writes CSV; `data import` makes a store of it", options.out.string());
    headers_.insert(headers_.end(),
                    {"hardware", "latency_ms", "spread_ms", "passes", "processor", "threads", "library"});
    if (!std::filesystem::exists(options.out)) return;
    table_ = read_csv(options.out, {headers_.front()});
    for (const auto& header : headers_) {
      if (!table_.find(header))
        fail("{}: it holds other data, with no column \"{}\"; name another output", options.out.string(), header);
    }
  }

  /// The rows that are already there for this hardware. Throws a UserError if they were measured another way.
  Table earlier(const std::map<std::string, std::string>& settings) const {
    Indices rows;
    auto all = settings;
    all.insert({{"processor", machine_.processor}, {"threads", std::to_string(machine_.threads)}});
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (table_.text(row, table_.find("hardware")) != hardware_) continue;
      rows.push_back(row);
      for (const auto& [header, value] : all) {
        if (table_.text(row, table_.find(header)) == value) continue;
        fail("{}: {} was measured with another {} than {}; choose another --hardware", table_.place(row), hardware_,
             header, value);
      }
    }
    return table_.select(rows);
  }

  /// Times `count` items in blocks, and saves after each. `describe` gives an item's first cells.
  Outcome record(std::size_t count, std::size_t known,
                 const std::function<std::vector<Timing>(std::size_t, std::size_t)>& time,
                 const std::function<Strings(std::size_t)>& describe) {
    constexpr std::size_t block = 500;  // a larger one evens out more drift, and loses more if the process is killed
    const StopGuard guard;
    std::vector<double> noise;
    for (std::size_t first = 0; first < count && !stop_requested(); first += block) {
      Table rows(headers_);
      std::size_t item = first;
      for (const Timing& timing : time(first, std::min(block, count - first))) {
        Strings cells = describe(item++);
        if (timing.passes < std::min(3, options_.timing.repeats)) continue;
        cells.insert(cells.end(), {hardware_, format_number(timing.median_ms, 6), format_number(timing.spread_ms, 3),
                                   std::to_string(timing.passes), machine_.processor, std::to_string(machine_.threads),
                                   machine_.library});
        rows.add_row(std::move(cells));
        noise.push_back(100 * timing.spread_ms / timing.median_ms);
      }
      table_.append(rows);
      if (!rows.empty()) write_csv(options_.out, table_);
    }
    std::string text =
        fmt::format("Saved {} for {} in {}", count_of(noise.size(), "new row"), hardware_, options_.out.string());
    if (stop_requested()) throw Interrupted(fmt::format("stopped. {}; the same command measures the rest", text));
    if (known > 0) text += fmt::format(", which had {} of them already", known);
    if (!noise.empty()) text += fmt::format(". The median spread between passes is {:.1f}%", quantile(noise, 0.5));
    return {text + ".\n",
            {{"out", options_.out.string()},
             {"hardware", hardware_},
             {"measured", noise.size()},
             {"known", known},
             {"median_spread_percent", quantile(noise, 0.5)}}};
  }

 private:
  const MeasureOptions& options_;
  Machine machine_;
  Lock lock_;
  Strings headers_;
  std::string hardware_;
  Table table_;
};

/// Distinct, and in the order listed or drawn.
std::vector<Architecture> choose_architectures(const MeasureOptions& options, const Space& space) {
  for (const int resolution : options.resolutions) space.check_resolution(resolution);
  if (options.table.empty() == (options.count == 0)) fail("give either a table of architectures, or -n to sample some");
  std::vector<Architecture> chosen;
  std::set<Architecture> seen;
  const auto add = [&](const Architecture& architecture) {
    if (seen.insert(architecture).second) chosen.push_back(architecture);
  };
  Rng rng(options.timing.seed);
  for (long draw = 0; chosen.size() < options.count; ++draw) {
    if (draw > 100L * options.count)
      fail("-n {}: {} has only about {} architectures", options.count, space.name(), chosen.size());
    Architecture architecture = space.sample(rng);
    if (!options.resolutions.empty()) architecture.resolution = rng.pick(options.resolutions);
    add(architecture);
  }
  if (options.table.empty()) return chosen;
  const auto subjects = parse_subjects(read_label_table({options.table}, space.spec()), space);
  const auto unstated =
      options.resolutions.empty() ? std::vector{usual_resolution(subjects, space)} : options.resolutions;
  for (const Subject& subject : subjects) {
    const auto& [ops, stated] = subject.architecture;
    for (const int resolution : stated == 0 ? unstated : std::vector{stated}) add({ops, resolution});
  }
  return chosen;
}

}  // namespace

Outcome measure_networks(const MeasureOptions& options) {
  const SpacePtr space = make_space({options.space});
  auto architectures = choose_architectures(options, *space);
  check_output(options.out, {options.table});
  Ledger ledger(options, {"arch", "resolution", "space", "batch"});
  const std::string batch = std::to_string(options.batch);
  const Table earlier = ledger.earlier({{"batch", batch}, {"space", space->name()}});
  std::set<Architecture> measured;
  if (!earlier.empty()) {
    for (const Subject& subject : parse_subjects(earlier, *space)) measured.insert(subject.architecture);
  }
  const std::size_t known =
      std::erase_if(architectures, [&](const Architecture& one) { return measured.contains(one); });
  return ledger.record(
      architectures.size(), known,
      [&](std::size_t first, std::size_t count) {
        return time_networks(*space, std::span(architectures).subspan(first, count), options.batch, options.timing);
      },
      [&](std::size_t item) {
        return Strings{space->format(architectures[item].ops), std::to_string(architectures[item].resolution),
                       space->name(), batch};
      });
}

}  // namespace archcast
