#include "api/search/searching.hpp"

#include <algorithm>

#include "api/result_columns.hpp"
#include "data/label_table.hpp"
#include "data/variable_columns.hpp"

namespace archcast::api {
namespace {

/// Adds the further columns of each result's row among the candidates, such as its name. Those of a context or a label
/// are left out, since they may be of another task or hardware than the search's.
void pass_columns(const ListedRows& listed, const search::Problem& problem, const Candidates& results,
                  data::Frame& out) {
  const data::Frame& table = listed.table;
  std::map<space::Architecture, std::size_t> first_row;
  for (std::size_t row = 0; row < table.rows(); ++row) first_row.try_emplace(listed.architectures[row], row);
  const Strings variables = space::variable_names(problem.space->spec());
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const std::string& key = table.keys()[column];
    if (position(data::subject_columns(), key) || std::ranges::count(variables, key, data::variable_key) > 0 ||
        std::ranges::count(problem.quantities, key, &search::Quantity::name) > 0 || out.find(table.headers()[column]))
      continue;
    Cells cells;
    for (const search::Candidate* result : results)
      cells.push_back(table.cell(first_row.at(result->architecture), column));
    out.set_column(table.headers()[column], std::move(cells));
  }
}

data::Frame tabulate(const search::Problem& problem, const Candidates& results, const Path& out) {
  const space::Space& space = *problem.space;
  std::vector<space::Architecture> architectures;
  for (const search::Candidate* result : results) architectures.push_back(result->architecture);
  data::Frame table = table_of(space, architectures, out);
  std::vector<data::Estimates> estimates(problem.quantities.size());
  for (std::size_t at = 0; at < estimates.size(); ++at) {
    const search::Quantity& quantity = problem.quantities[at];
    for (const search::Candidate* result : results) estimates[at].push_back(result->estimates[at]);
    quantity.exact ? add_costs(table, quantity.name, estimates[at])
                   : add_estimates(table, quantity.name, estimates[at]);
  }
  add_subnets(table, space, architectures);
  for (std::size_t at = 0; at < estimates.size(); ++at) {
    if (!problem.quantities[at].exact) add_outside_marks(table, problem.quantities[at].name, estimates[at]);
  }
  return table;
}

}  // namespace

FinishedSearch search_and_verify(const Runs& runs, const SearchRequest& request) {
  const std::vector<model::Predictor> predictors = predictors_of(runs, request.space, request.runner);
  search::SearchOptions wanted = request.search;
  static_cast<search::Aim&>(wanted) = request.aim.resolve(predictors, request.runner);
  const RuntimeChoice& runtime = request.runtime;
  if ((runtime.name == "command") == runtime.command.empty())
    fail("{} command and {} go together", option_name("verify"), option_name("command"));
  const ListedRows listed(request.aim.candidates, runs.front()->identity, predictors, request.runner);
  wanted.candidates = listed.architectures;

  FinishedSearch done{wanted, run_search(predictors, wanted, request.runner)};
  done.task_change = measure_task_change(done.found, wanted, request.runner);
  if (done.task_change) request.runner.note("{}", done.task_change->describe());
  if (!runtime.name.empty()) {
    done.verified = verify_search(predictors, wanted, done.found, runtime, request.runner);
    if (done.verified->results.size() < done.found.best.size())
      request.runner.warn("only {} of the {} that were timed meet the limit", done.verified->results.size(),
                          count_of(done.verified->timed, "result"));
  }

  const search::Problem& problem = done.found.archive.problem();
  done.table = tabulate(problem, done.results(), request.out);
  if (done.verified) {
    Cells measured;
    for (const VerifiedResult& result : done.verified->results)
      measured.push_back(Value::rounded(result.latency_ms, 6));
    done.table.set_column(data::latency_label, std::move(measured));
  }
  data::name_space(done.table, *problem.space);
  pass_columns(listed, problem, done.results(), done.table);
  return done;
}

Candidates FinishedSearch::results() const {
  Candidates best;
  if (verified) {
    for (const VerifiedResult& result : verified->results) best.push_back(&result.candidate);
  } else {
    for (const std::size_t at : found.best) best.push_back(&found.archive.candidates()[at]);
  }
  return best;
}

}  // namespace archcast::api
