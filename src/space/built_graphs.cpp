#include "space/built_graphs.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "graph/onnx_files.hpp"
#include "space/space.hpp"

namespace archcast::space {
namespace {

/// As a trial gets it, with null for a blank.
std::string point_as_json(const Space& space, const Architecture& point) {
  const Strings headers = space.headers();
  const Cells cells = space.cells(point);
  Json object = Json::object();
  for (std::size_t at = 0; at < cells.size(); ++at) object[headers[at]] = cells[at].json();
  return dump(object, -1);
}

[[noreturn]] void fail_for_no_function(const Space& space, const Architecture& point) {
  fail("the model learned from the graphs of your network, and has none for {}; give {} as when it was trained",
       space.spell(point), option_name("network"));
}

}  // namespace

std::optional<std::string> failure_of(const std::function<void()>& work, const Runner& runner) {
  try {
    work();
  } catch (const ChangedGraph&) {
    throw;
  } catch (const UserError& error) {
    runner.throw_if_cancelled();
    return error.what();
  }
  return std::nullopt;
}

graph::Graph BuiltGraphs::write(const Space& space, const Architecture& point, const Path& file, const Runner& runner) {
  const TemporaryFolder folder;
  graph::Graph written = call_function(space, point, folder, runner);
  if (written.has_external_data) {
    graph::save_model(graph::load_model(written.file), file, graph::WeightPlace::inside);
    return graph::read_graph(file);
  }
  std::filesystem::copy_file(written.file, file, std::filesystem::copy_options::overwrite_existing);
  written.file = file;
  return written;
}

graph::Graph BuiltGraphs::call_function(const Space& space, const Architecture& point, const TemporaryFolder& folder,
                                        const Runner& runner) {
  if (!function_) fail_for_no_function(space, point);
  const Path file = folder.path() / "network.onnx";
  {
    const std::scoped_lock lock(mutex_);
    ++calls_;
  }
  function_->write(point_as_json(space, point), file, runner);
  graph::Graph written;
  try {
    // External data lies beside the file that a link leads to.
    written = graph::read_graph(std::filesystem::is_symlink(file) ? std::filesystem::read_symlink(file) : file);
  } catch (const UserError& error) {
    fail("{}", replace_all(error.what(), file.string(), "its ONNX file"));
  }
  if (!written.deciding_inputs.empty())
    fail("its costs depend on the values of its input {}", listing(written.deciding_inputs, "and"));

  graph::Graph kept = written;
  kept.file.clear();
  const std::scoped_lock lock(mutex_);
  has_worked_ = true;
  const auto expected = witnesses_.find(point);
  const auto earlier = graphs_.find(point);
  if ((expected != witnesses_.end() && expected->second != kept.fingerprint()) ||
      (earlier != graphs_.end() && earlier->second->fingerprint() != kept.fingerprint()))
    throw ChangedGraph(
        fmt::format("{} gives another graph for {} than the one that is stored for it; give the network "
                    "that the model was trained with, or train it again",
                    option_name("network"), space.spell(point)));
  graphs_.try_emplace(point, std::make_shared<graph::Graph>(std::move(kept)));
  return written;
}

void BuiltGraphs::build_each(const Space& space, const std::vector<Architecture>& points, const Runner& runner) {
  constexpr std::size_t hopeless = 12;  // A function that fails so often before it first works is taken to be broken.
  constexpr std::size_t most_quoted = 3;
  Progress progress(runner, "building graphs", points.size());
  parallel_for(points.size(), function_->concurrent ? runner.threads : 1, [&](std::size_t at) {
    runner.throw_if_cancelled();
    if (const auto failure = failure_of([&] { call_function(space, points[at], TemporaryFolder(), runner); }, runner)) {
      const std::string_view why = *failure;
      const std::scoped_lock lock(mutex_);
      failures_[points[at]] = why;
      if (!has_worked_ && failures_.size() >= hopeless)
        fail("{} has failed for all of {} points, last for {}: {}", option_name("network"), failures_.size(),
             space.spell(points[at]), why);
      runner.warn("{} has no network, and is left out: {}", space.spell(points[at]),
                  failures_.size() <= most_quoted ? why : why.substr(0, why.find('\n')));
    }
    progress.advance();
  });
}

void BuiltGraphs::build(const Space& space, std::span<const Architecture> points, const Runner& runner) {
  const auto untried = [&] {
    std::set<Architecture> seen;
    std::vector<Architecture> fresh;
    std::ranges::copy_if(points, std::back_inserter(fresh),
                         [&](const Architecture& point) { return !has_tried(point) && seen.insert(point).second; });
    return fresh;
  };
  if (untried().empty()) return;
  const std::scoped_lock lock(building_);
  const std::vector<Architecture> fresh = untried();
  if (!fresh.empty() && !function_) fail_for_no_function(space, fresh.front());
  if (!fresh.empty()) build_each(space, fresh, runner);
}

graph::GraphPtr BuiltGraphs::get_or_build(const Space& space, const Architecture& point) {
  build(space, {&point, 1}, {});
  if (graph::GraphPtr graph = find(point)) return graph;
  const std::scoped_lock lock(mutex_);
  fail("{} has no network: {}", space.spell(point), failures_.at(point));
}

graph::GraphPtr BuiltGraphs::find(const Architecture& point) const {
  const std::scoped_lock lock(mutex_);
  const auto found = graphs_.find(point);
  return found == graphs_.end() ? nullptr : found->second;
}

bool BuiltGraphs::has_failed(const Architecture& point) const {
  const std::scoped_lock lock(mutex_);
  return failures_.contains(point) && !graphs_.contains(point);
}

std::vector<Architecture> BuiltGraphs::points() const {
  const std::scoped_lock lock(mutex_);
  const auto keys = graphs_ | std::views::keys;
  return {keys.begin(), keys.end()};
}

std::size_t BuiltGraphs::calls() const {
  const std::scoped_lock lock(mutex_);
  return calls_;
}

void BuiltGraphs::remember(const Architecture& point, graph::GraphPtr graph) {
  const std::scoped_lock lock(mutex_);
  graphs_.emplace(point, std::move(graph));
}

void BuiltGraphs::remember(const BuiltGraphs& other) {
  if (&other == this) return;
  const std::scoped_lock lock(mutex_, other.mutex_);
  graphs_.insert(other.graphs_.begin(), other.graphs_.end());
  witnesses_.insert(other.witnesses_.begin(), other.witnesses_.end());
}

std::map<Architecture, std::uint64_t> BuiltGraphs::witnesses() const {
  const std::scoped_lock lock(mutex_);
  if (!witnesses_.empty() || graphs_.empty()) return witnesses_;
  const auto [least, most] =
      std::ranges::minmax_element(graphs_, {}, [](const auto& entry) { return entry.second->macs(); });
  return {{least->first, least->second->fingerprint()}, {most->first, most->second->fingerprint()}};
}

void BuiltGraphs::check_witnesses(const Space& space, const Runner& runner) {
  const auto keys = witnesses_ | std::views::keys;
  const std::vector<Architecture> points(keys.begin(), keys.end());
  const std::scoped_lock lock(building_);
  build_each(space, points, runner);
  if (!points.empty() && !has_worked_)
    fail("{} fails for the points that the model was trained on", option_name("network"));
}

}  // namespace archcast::space
