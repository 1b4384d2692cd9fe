#pragma once

#include <map>
#include <mutex>
#include <span>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/runner.hpp"
#include "space/variable.hpp"

namespace archcast::space {

class Space;

/// Unlike a function that fails, which costs only its point, this spoils every prediction.
class ChangedGraph : public UserError {
 public:
  using UserError::UserError;
};

/// Why the work on one point's network failed, or nothing. An error that bears on every point is passed on.
std::optional<std::string> failure_of(const std::function<void()>& work, const Runner& runner);

/// The graphs that a user's function has made for a space's points. Each takes seconds, so none is made before it is
/// needed, or twice. Threads may share it.
class BuiltGraphs {
 public:
  /// Work that only samples the space, or searches it, makes no more than so many.
  static constexpr std::size_t budget = 196;

  /// With no function, it has only what it is given.
  explicit BuiltGraphs(std::shared_ptr<const NetworkFunction> function) : function_(std::move(function)) {}

  const std::shared_ptr<const NetworkFunction>& function() const { return function_; }

  /// Makes those that it has not tried, with a warning for each that fails. Throws a UserError if it has no function,
  /// or if that has never worked.
  void build(const Space& space, std::span<const Architecture> points, const Runner& runner);
  /// Has the function make the point's network, and copies that to `file` with all its weights. Throws a UserError if
  /// that fails.
  graph::Graph write(const Space& space, const Architecture& point, const Path& file, const Runner& runner);
  /// Throws a UserError if the function has failed for the point.
  graph::GraphPtr get_or_build(const Space& space, const Architecture& point);

  /// Null if it has none.
  graph::GraphPtr find(const Architecture& point) const;
  bool has_failed(const Architecture& point) const;
  bool has_tried(const Architecture& point) const { return find(point) || has_failed(point); }
  /// Those that have a graph.
  std::vector<Architecture> points() const;
  /// How often the function has been called.
  std::size_t calls() const;

  /// Takes a graph that a run has stored.
  void remember(const Architecture& point, graph::GraphPtr graph);
  /// Takes all that another has.
  void remember(const BuiltGraphs& other);
  /// The fingerprints of the smallest and the largest graph, by their points, for a model file.
  std::map<Architecture, std::uint64_t> witnesses() const;
  void expect_witnesses(std::map<Architecture, std::uint64_t> witnesses) { witnesses_ = std::move(witnesses); }
  /// Makes the expected graphs. Throws a UserError unless they are the same again.
  void check_witnesses(const Space& space, const Runner& runner);

 private:
  /// The graph's file lies in the folder.
  graph::Graph call_function(const Space& space, const Architecture& point, const TemporaryFolder& folder,
                             const Runner& runner);
  void build_each(const Space& space, const std::vector<Architecture>& points, const Runner& runner);

  std::shared_ptr<const NetworkFunction> function_;
  std::map<Architecture, std::uint64_t> witnesses_;
  std::mutex building_;  ///< It is held for as long as the function runs.
  mutable std::mutex mutex_;
  std::map<Architecture, graph::GraphPtr> graphs_;
  std::map<Architecture, std::string> failures_;
  std::size_t calls_ = 0;
  bool has_worked_ = false;
};

}  // namespace archcast::space
