#include "api/shrinking/finals.hpp"

#include "api/shrinking/designs.hpp"
#include "api/shrinking/ranking.hpp"
#include "core/pareto.hpp"

namespace archcast::api {
namespace {

constexpr std::size_t most_on_front = 6;
constexpr std::size_t most_contenders = 6;
/// Past this, the outputs tell less than their own mean would.
constexpr double useless_distortion = 1;

/// The front, thinned evenly.
Subnets spread_of(const Subnets& searched, const ShrinkGoal& goal) {
  Subnets front = front_of(searched, goal);
  std::erase_if(front, [&](const Subnet& subnet) { return subnet.plan == searched.front().plan; });

  while (front.size() > 1 && front.front()[measure::distortion_label] > useless_distortion) front.erase(front.begin());
  std::vector<Gains> gains;
  for (const Subnet& subnet : front)
    gains.push_back({std::log(subnet[speedup_label]), -std::sqrt(subnet[measure::distortion_label])});
  Subnets spread;
  for (const std::size_t at : thin_front(gains, pareto_front(gains), most_on_front)) spread.push_back(front[at]);
  return spread;
}

/// In the order in which they may win. Each has more room than the last toward the limit that a new measurement could
/// break, so that one that fails leaves a safer one. With no contender it is the nearest.
Subnets line_up(const Subnets& searched, const ShrinkGoal& goal) {
  // The search's timings are rough, so a subnet that they put just past a limit gets a second chance.
  constexpr double rough = 1.03;
  ShrinkGoal lenient = goal;
  for (search::Bound& bound : lenient.costs) {
    if (bound.label == speedup_label) bound.value /= rough;
    if (bound.label == data::latency_label) bound.value *= rough;
  }
  Subnets line;
  for (const Subnet& subnet : contenders_of(searched, lenient)) {
    const bool is_safer =
        line.empty() ||
        (goal.qualities.empty() ? subnet[speedup_label] > 1.015 * line.back()[speedup_label]
                                : subnet[measure::distortion_label] < 0.8 * line.back()[measure::distortion_label]);
    const bool is_of_use =
        line.empty() ||
        subnet[measure::distortion_label] < std::max(useless_distortion, 2 * line.front()[measure::distortion_label]);
    if (is_safer && is_of_use && line.size() < most_contenders) line.push_back(subnet);
  }
  if (!line.empty()) return line;
  return {std::ranges::min(searched, {},
                           [&](const Subnet& subnet) { return subnet.is_probe ? INFINITY : goal.excess(subnet); })};
}

class Finalists {
 public:
  /// One that is there already keeps its place. Returns its position.
  std::size_t add(const Subnet& subnet) {
    const auto found = std::ranges::find(searched, subnet.plan, &Subnet::plan);
    if (found != searched.end()) return found - searched.begin();
    searched.push_back(subnet);
    return searched.size() - 1;
  }

  void measure(const Bench& bench, const Runner& runner) {
    Progress progress(runner, "judging the finalists", searched.size() + 1);
    for (const Subnet& subnet : searched) {
      // The files that are judged are the very ones that stay.
      WrittenSubnet& own = written.emplace_back(written.empty() ? bench.write(subnet.plan)
                                                                : bench.write(subnet.plan, file_of(written.size())));
      own.subnet = subnet;
      bench.score(own);
      // The user's own labels have no interval, and do not depend on these samples.
      for (const auto& [name, value] : subnet.values) {
        if (value.low == value.high && name == data::accuracy_label) own.subnet.values[name] = value;
      }
      progress.advance();
    }
    if (!bench.can_time()) return;
    std::vector<WrittenSubnet*> subnets;
    for (WrittenSubnet& own : std::span(written).subspan(1)) subnets.push_back(&own);
    written.front().subnet.values[data::latency_label] = bench.time(subnets, Bench::Care::for_results, runner);
  }

  Path file_of(std::size_t finalist) const { return folder / fmt::format("net{:03}.onnx", finalist); }

  Path folder;
  Subnets searched;  ///< With the search's figures. The original is the first.
  std::vector<WrittenSubnet> written;
};

/// The first in line that meets the limits. Where a timing's whole interval does, that comes before one that barely
/// does.
std::optional<std::size_t> winner_of(const Indices& line, const Finalists& finalists, const ShrinkGoal& goal) {
  for (const double caution : {1.0, 0.0}) {
    for (const std::size_t at : line) {
      const Subnet& subnet = finalists.written[at].subnet;
      if (goal.excess(subnet) == 0 && ShrinkGoal::excess(subnet, goal.costs, subnet.is_timed ? caution : 0) == 0)
        return at;
    }
  }
  return std::nullopt;
}

}  // namespace

Finals hold_finals(const Subnets& searched, const graph::edit::Structure& structure, const ShrinkGoal& goal,
                   const Bench& bench, const Path& out, const Runner& runner) {
  Finals finals;
  write_folder_atomically(out / front_folder_name, [&](const Path& folder) {
    Finalists finalists{folder};
    finalists.add(searched.front());
    Indices line;
    for (const Subnet& subnet : goal.is_front() ? Subnets() : line_up(searched, goal))
      line.push_back(finalists.add(subnet));
    for (const Subnet& subnet : spread_of(searched, goal)) finalists.add(subnet);
    const auto quantised = std::ranges::find_if(
        searched, [&](const Subnet& one) { return !one.is_probe && one.plan == quantised_plan(structure); });
    const std::size_t of_quantised = quantised == searched.end() ? 0 : finalists.add(*quantised);
    finalists.measure(bench, runner);
    const auto final_of = [&](std::size_t at) -> const Subnet& { return finalists.written[at].subnet; };
    finals.original = final_of(0);
    if (of_quantised > 0) finals.quantised = final_of(of_quantised);

    // The others follow the contenders, still in the order of the search's own figures.
    Indices others = first_indices(finalists.searched.size());
    std::erase_if(others, [&](std::size_t at) {
      return std::ranges::count(line, at) > 0 || ShrinkGoal::excess(finalists.searched[at], goal.qualities) > 0;
    });
    std::ranges::stable_sort(others, [&](std::size_t one, std::size_t other) {
      return goal.prefers(finalists.searched[one], finalists.searched[other]);
    });
    std::optional<std::size_t> chosen;
    if (!goal.is_front()) {
      chosen = winner_of(line, finalists, goal);
      if (!chosen) chosen = winner_of(others, finalists, goal);
      finals.is_met = chosen.has_value();
      if (!chosen)
        chosen = std::ranges::min(first_indices(finalists.searched.size()), {},
                                  [&](std::size_t at) { return goal.excess(final_of(at)); });
      finals.passed_over = std::count_if(line.begin(), std::ranges::find(line, *chosen), [&](std::size_t at) {
        return ShrinkGoal::excess(final_of(at), goal.qualities) > 0;
      });
    }

    // The held-out labels do not choose the front, so that they stay unbiased.
    std::vector<Gains> gains;
    for (std::size_t at = 0; at < finalists.searched.size(); ++at) {
      const double loss = goal.loss_of(finalists.searched[at]);
      gains.push_back({final_of(at)[speedup_label], std::isnan(loss) ? -INFINITY : -loss});
    }
    const Indices front = pareto_front(gains);
    for (const std::size_t at : order_by_gains(gains)) {
      const Path own = finalists.file_of(at);
      const bool stays = at == chosen || (std::ranges::count(front, at) > 0 && (at > 0 || front.size() == 1));
      if (stays && at == 0) bench.write(final_of(0).plan, own);
      for (const char* ending : {"", ".data"}) {
        if (!stays) std::filesystem::remove(own.string() + ending);
      }
      if (!stays) continue;
      if (at == chosen) finals.chosen = finals.front.size();
      finals.front.push_back(final_of(at));
      finals.files.push_back((Path(front_folder_name) / own.filename()).string());
    }
  });
  if (finals.chosen && finals.is_met) {
    // A file over 2 GB names its weights' file, so it is written where it stays.
    const Path best = out / best_network_name;
    const Path source = out / finals.files[*finals.chosen];
    if (std::filesystem::exists(source.string() + ".data")) {
      bench.write(finals.front[*finals.chosen].plan, best);
    } else {
      write_atomically(best, [&](const Path& unfinished) {
        std::filesystem::copy_file(source, unfinished, std::filesystem::copy_options::overwrite_existing);
      });
    }
  }
  return finals;
}

}  // namespace archcast::api
