#include "api/shrinking/finals.hpp"

#include "api/shrinking/designs.hpp"
#include "api/shrinking/ranking.hpp"
#include "core/pareto.hpp"

namespace archcast::api {
namespace {

namespace fs = std::filesystem;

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

/// The contenders, in the order in which they may win. Each has more room than the last toward the limit that a new
/// measurement could break, so that one that fails leaves a safer one. With no contender it is the nearest.
Subnets fallback_order(const Subnets& searched, const ShrinkGoal& goal) {
  // The search's timings are off by about so much, so a subnet that they put just past a limit gets a second chance.
  constexpr double timing_noise = 1.03;
  // Smaller steps than these would be lost in the noise of a new measurement.
  constexpr double step_in_speed = 1.015;
  constexpr double step_in_distortion = 0.8;
  ShrinkGoal lenient = goal;
  for (search::Bound& bound : lenient.costs) {
    if (bound.label == speedup_label) bound.value /= timing_noise;
    if (bound.label == data::latency_label) bound.value *= timing_noise;
  }
  Subnets order;
  for (const Subnet& subnet : contenders_of(searched, lenient)) {
    const auto is_next = [&] {
      const double distortion = subnet[measure::distortion_label];
      if (!goal.qualities.empty()) return distortion < step_in_distortion * order.back()[measure::distortion_label];
      return subnet[speedup_label] > step_in_speed * order.back()[speedup_label] &&
             distortion < std::max(useless_distortion, 2 * order.front()[measure::distortion_label]);
    };
    if (order.empty() || (order.size() < most_contenders && is_next())) order.push_back(subnet);
  }
  if (!order.empty()) return order;
  return {std::ranges::min(searched, {},
                           [&](const Subnet& subnet) { return subnet.is_probe ? INFINITY : goal.excess(subnet); })};
}

std::string finalist_name(std::size_t finalist) { return fmt::format("net{:03}.onnx", finalist); }

/// The subnets that are measured anew. The original is the first.
class Finalists {
 public:
  Finalists(const Subnets& searched, const graph::edit::Structure& structure, const ShrinkGoal& goal) : goal_(goal) {
    add(searched.front());
    for (const Subnet& subnet : goal.is_front() ? Subnets() : fallback_order(searched, goal))
      contenders_.push_back(add(subnet));
    for (const Subnet& subnet : spread_of(searched, goal)) add(subnet);
    const graph::edit::Plan in_int8 = quantised_plan(structure);
    for (const Subnet& subnet : searched) {
      if (!subnet.is_probe && !subnet.is_broken() && subnet.plan == in_int8) quantised_ = add(subnet);
    }
  }

  /// The files that are judged are the very ones that stay, so they are written into the folder.
  void measure(const Bench& bench, const Path& folder, const Runner& runner) {
    Progress progress(runner, "judging the finalists", searched_.size() + 1);
    for (const Subnet& subnet : searched_) {
      WrittenSubnet& own = written_.emplace_back(
          bench.write(subnet.plan, written_.empty() ? Path() : folder / finalist_name(written_.size())));
      own.subnet = subnet;  // It keeps the user's own labels, and any predicted latency.
      bench.score(own);
      progress.advance();
    }
    if (!bench.can_time()) return;
    std::vector<WrittenSubnet*> subnets;
    for (WrittenSubnet& own : std::span(written_).subspan(1)) subnets.push_back(&own);
    written_.front().subnet.values[data::latency_label] = bench.time(subnets, Bench::Care::for_results, runner);
  }

  /// Removes the files of those that are neither chosen nor on the front.
  Finals conclude(const Bench& bench, const Path& folder) const {
    Finals finals{.original = judged(0)};
    if (quantised_ > 0 && !judged(quantised_).is_broken()) finals.quantised = judged(quantised_);
    const std::optional<std::size_t> chosen = goal_.is_front() ? std::nullopt : std::optional(choose());
    if (chosen) {
      finals.is_met = goal_.excess(judged(*chosen)) == 0;
      finals.passed_over =
          std::count_if(contenders_.begin(), std::ranges::find(contenders_, *chosen),
                        [&](std::size_t at) { return ShrinkGoal::excess(judged(at), goal_.qualities) > 0; });
    }
    // The held-out labels do not choose the front, so that they stay unbiased.
    std::vector<Gains> gains;
    for (std::size_t at = 0; at < searched_.size(); ++at) {
      const double loss = goal_.loss_of(searched_[at]);
      gains.push_back(judged(at).is_broken() || std::isnan(loss) ? Gains{0, -INFINITY}
                                                                 : Gains{judged(at)[speedup_label], -loss});
    }
    const Indices front = pareto_front(gains);
    for (const std::size_t at : order_by_gains(gains)) {
      const Path file = folder / finalist_name(at);
      if (at != chosen && (std::ranges::count(front, at) == 0 || (at == 0 && front.size() > 1))) {
        for (const char* ending : {"", ".data"}) fs::remove(file.string() + ending);
        continue;
      }
      if (at == 0) bench.write(judged(0).plan, file);
      if (at == chosen) finals.chosen = finals.front.size();
      finals.front.push_back(judged(at));
      finals.files.push_back((Path(front_folder_name) / file.filename()).string());
    }
    return finals;
  }

 private:
  /// One that is there already keeps its place. Returns its position.
  std::size_t add(const Subnet& subnet) {
    const auto found = std::ranges::find(searched_, subnet.plan, &Subnet::plan);
    if (found != searched_.end()) return found - searched_.begin();
    searched_.push_back(subnet);
    return searched_.size() - 1;
  }

  const Subnet& judged(std::size_t finalist) const { return written_[finalist].subnet; }

  /// A certain contender, or else the first that meets the limits, or else the first of the others, or else the
  /// nearest.
  std::size_t choose() const {
    Subnets in_search;
    Subnets anew;
    for (const std::size_t at : contenders_) {
      in_search.push_back(searched_[at]);
      anew.push_back(judged(at));
    }
    if (const std::optional<std::size_t> certain = first_certain(in_search, anew, goal_)) return contenders_[*certain];
    Indices others = first_indices(searched_.size());
    std::ranges::stable_sort(others, [&](std::size_t one, std::size_t other) {
      const auto fell_short = [&](std::size_t at) { return ShrinkGoal::excess(searched_[at], goal_.qualities) > 0; };
      return fell_short(one) != fell_short(other) ? fell_short(other) : goal_.prefers(searched_[one], searched_[other]);
    });
    Indices order = contenders_;
    order.insert(order.end(), others.begin(), others.end());
    return std::ranges::min(order, {}, [&](std::size_t at) { return goal_.excess(judged(at)); });
  }

  const ShrinkGoal& goal_;
  Subnets searched_;  ///< With the search's figures.
  std::vector<WrittenSubnet> written_;
  Indices contenders_;
  std::size_t quantised_ = 0;
};

void write_best(const Finals& finals, const Bench& bench, const Path& out) {
  const Path best = out / best_network_name;
  const Path source = out / finals.files[finals.chosen.value()];
  // A file over 2 GB names its weights' file, so it is written anew.
  if (fs::exists(source.string() + ".data")) {
    bench.write(finals.front[finals.chosen.value()].plan, best);
    return;
  }
  write_atomically(
      best, [&](const Path& unfinished) { fs::copy_file(source, unfinished, fs::copy_options::overwrite_existing); });
}

}  // namespace

Finals hold_finals(const Subnets& searched, const graph::edit::Structure& structure, const ShrinkGoal& goal,
                   const Bench& bench, const Path& out, const Runner& runner) {
  Finals finals;
  const Path next_front = out / "front.new";
  fs::remove_all(next_front);
  write_folder_atomically(next_front, [&](const Path& folder) {
    Finalists finalists(searched, structure, goal);
    finalists.measure(bench, folder, runner);
    finals = finalists.conclude(bench, folder);
  });
  for (const char* name :
       {"best.csv", "front.csv", "report.html", best_network_name, "best.onnx.data", front_folder_name})
    fs::remove_all(out / name);
  fs::rename(next_front, out / front_folder_name);
  if (finals.chosen && finals.is_met) write_best(finals, bench, out);
  return finals;
}

}  // namespace archcast::api
