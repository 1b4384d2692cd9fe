#include "api/networks/list.hpp"

#include <set>

#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "io/sources.hpp"

namespace archcast::api {

NetworkList::NetworkList(const TimingRequest& request, const data::Database& listed, Path out)
    : space(choose_space(request, listed)), request_(request), out_(std::move(out)) {
  if (!space->has_points()) {
    read_files(listed);
  } else {
    space->check_builds_graphs();
    if (space->writes_networks() && request.batch != 1)
      fail("the networks of the space {} have their own batch, so leave {} out", space->name(), option_name("batch"));
    architectures = choose_architectures(request, *space, request.seed, request.inputs);
  }
}

Strings NetworkList::headers() const {
  if (space->writes_networks()) return space->headers();
  if (space->has_points()) return {"arch", "resolution", "space", "batch"};
  Strings names = space->headers();
  names.insert(names.end(), {"space", data::fingerprint_column});
  return names;
}

Cells NetworkList::cells(const space::Architecture& architecture) const {
  if (const graph::GraphPtr& graph = architecture.graph) {
    Cells own = space->cells(architecture);
    own.front() = data::path_from(out_, graph->file);
    if (!graph->samples.path.empty())
      own[position(headers(), space::input_data_column).value()] = data::path_from(out_, graph->samples.path);
    own.insert(own.end(), {space->name(), data::format_fingerprint(*graph)});
    return own;
  }
  if (space->writes_networks()) return space->cells(architecture);
  return {space->spell(architecture), space->resolution(architecture.numbers), space->name(), request_.batch};
}

std::size_t NetworkList::skip(const data::Frame& earlier) {
  if (earlier.empty()) return 0;
  if (space->has_points()) {
    std::set<space::Architecture> measured;
    for (const data::Subject& subject : data::parse_subjects(earlier, *space)) measured.insert(subject.architecture);
    return std::erase_if(architectures, [&](const space::Architecture& one) { return measured.contains(one); });
  }
  // Files go by their paths, since an earlier one may be gone.
  std::map<std::pair<std::string, std::string>, std::size_t> rows;
  for (std::size_t row = 0; row < earlier.rows(); ++row)
    rows[{earlier.text(row, earlier.find("arch")), data::inputs_key(earlier, row)}] = row;
  return std::erase_if(architectures, [&](const space::Architecture& one) {
    data::Frame own(headers());
    own.add_row(cells(one));
    const auto found = rows.find({own.text(0, 0), data::inputs_key(own, 0)});
    if (found != rows.end()) data::check_unchanged(earlier, found->second, *one.graph);
    return found != rows.end();
  });
}

void NetworkList::read_files(const data::Database& listed) {
  if (listed.labels.empty() || request_.count > 0)
    fail("name the ONNX files to time, or a folder or table of them, and leave {} out", option_name("n"));
  if (request_.batch != 1 || !request_.resolutions.empty())
    fail("an ONNX file has its own batch and resolution; if they are dynamic, fix them with {}",
         option_name("input-shape"));
  Strings errors;
  const auto all = data::read_networks(listed.labels, listed.labels.require("arch"), request_.runner, &errors);
  if (std::ranges::count(errors, "") == 0) throw UserError(errors.front());
  data::check_inputs_apply(listed.labels, all, request_.runner);
  std::set<const graph::Graph*> seen;
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (errors[row].empty() && seen.insert(all[row].graph.get()).second) architectures.push_back(all[row]);
    if (errors[row].empty()) continue;
    request_.runner.warn("left out {}", errors[row]);
    ++unreadable;
  }
}

data::Frame time_networks(const TimingRequest& request) {
  const Runner& runner = request.runner;
  const NetworkList list(request, read_selection(request, {.inputs = request.inputs, .networks_first = true}), {});
  const auto runtime = make_runtime(request.runtime, *list.space, request.seed, runner);
  const std::vector<measure::Timing> timings =
      measure::Timer(*runtime, request.timing(), runner).time_networks(*list.space, list.architectures, request.batch);
  runner.throw_if_cancelled();

  data::Frame rows(with_timing_headers(list.headers(), false));
  Strings failures;
  for (std::size_t at = 0; at < timings.size(); ++at) {
    Cells cells = list.cells(list.architectures[at]);
    if (timings[at].error.empty()) {
      add_timing(rows, std::move(cells), timings[at], request.fastest);
    } else {
      runner.warn("left out {}", failures.emplace_back(fmt::format("{}: {}", cells.front().text(), timings[at].error)));
    }
  }
  if (rows.empty()) fail("nothing could be timed. The first was {}", failures.at(0));
  drop_blank_columns(rows);
  add_machine(rows, request, runtime->machine());
  return rows;
}

}  // namespace archcast::api
