#include "python/studies.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "api/config/config.hpp"
#include "api/result_columns.hpp"
#include "api/study/study.hpp"
#include "api/study/trial_columns.hpp"
#include "core/limits.hpp"
#include "io/csv.hpp"
#include "io/guessing/variables.hpp"
#include "python/call.hpp"
#include "search/early_stopping.hpp"

namespace archcast::python {
namespace {

namespace nb = nanobind;
using api::Study;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

std::unique_ptr<Study> make_study(Call& call, const api::Runs& start, const std::string& space,
                                  const api::AimArguments& aim, bool noisy, int steps, const Path& out) {
  auto study = std::make_unique<Study>(
      start, api::StudyOptions{.space = space, .aim = aim, .noisy = noisy, .steps = steps}, call.runner());
  if (!out.empty()) study->keep_in(out, true, "", call.runner());
  study->warn_of_predictions(call.runner());
  return study;
}

data::Frame ask(Study& study, Call& call, int count) {
  return api::table_of(*study.space(), study.ask(count, call.runner()), {});
}

void tell(Study& study, Call& call, const io::Input& trials, const io::ReadOptions& read) {
  study.tell(trials, read, call.runner());
}

bool report(Study& study, Call& call, const io::Input& row) { return study.report(row, call.runner()); }

data::Frame best(Study& study, Call& call, std::optional<std::size_t> count) {
  return study.table_of(study.best(count, call.runner()));
}

std::pair<data::Frame, data::Frame> tables(const Study& study) {
  auto [trials, curves] = study.tables();
  return {std::move(trials), std::move(curves)};
}

void take_up(Study& study, Call& call, const data::Frame& trials, const data::Frame& curves) {
  study.take_up({trials, curves}, call.runner());
}

/// As JSON, the variables of a space that holds the table's rows. They have conditions where those explain their
/// blanks.
std::string infer_variables(const data::Frame& table, const Strings& names) {
  std::vector<io::ColumnRole> columns(names.size());
  for (std::size_t at = 0; at < names.size(); ++at) {
    columns[at].name = names[at];
    columns[at].column = table.require(names[at]);
  }
  return dump(io::infer_variables(table, columns));
}

/// Whether the last of the trials is to go on.
bool goes_on(const api::AimArguments& aim, int steps, const std::vector<search::Trial>& trials) {
  std::vector<const search::Trial*> all;
  for (const search::Trial& trial : trials) all.push_back(&trial);
  const search::Aim wanted{.objectives = aim.objectives, .bounds = aim.bounds, .steps = steps};
  return search::EarlyStopping(wanted, all).goes_on(all.size() - 1);
}

}  // namespace

void bind_studies(nb::module_& module) {
  nb::class_<Study>(module, "Study")
      .def("ask", ask, WithoutGil())
      .def("tell", tell, WithoutGil())
      .def("report", report, WithoutGil())
      .def("retry", &Study::retry, WithoutGil())
      .def("best", best, WithoutGil())
      .def("close", &Study::close, WithoutGil())
      .def("tables", tables, WithoutGil())
      .def("take_up", take_up, WithoutGil())
      .def("space", [](const Study& study) { return dump(api::space_setting(study.space()->spec())); });
  nb::enum_<data::TrialState>(module, "State")
      .value("complete", data::TrialState::complete)
      .value("failed", data::TrialState::failed)
      .value("running", data::TrialState::unfinished)
      .value("stopped", data::TrialState::stopped);
  nb::class_<search::Reading>(module, "Reading").def(nb::init<int, double, search::Labels>());
  nb::class_<search::Trial>(module, "Trial")
      .def("__init__", [](search::Trial* trial, const search::Labels& labels, data::TrialState state,
                          const std::vector<search::Reading>& readings) {
        new (trial) search::Trial{{}, labels, state, readings};
      });
  module.def("make_study", make_study, WithoutGil())
      .def("infer_variables", infer_variables)
      .def("is_due",
           [](int steps, const search::Trial& trial) { return search::EarlyStopping::is_due({.steps = steps}, trial); })
      .def("goes_on", goes_on, WithoutGil())
      .def("format_csv", [](const data::Frame& table) { return io::format_csv(table); })
      .def("parse_csv",
           [](const std::string& text) { return io::parse_csv(text, "the pickle", {api::number_column}); });
  module.attr("MOST_STEPS") = api::most_steps;
  module.attr("MOST_VARIABLES") = limits::variables;
  module.attr("MOST_CELLS") = limits::node_matrix;
}

}  // namespace archcast::python
