// archcast._core. It only passes values between Python and the module api; archcast/_core.pyi lists what it has.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <nanobind/stl/vector.h>

#include <nanobind/stl/function.h>
#include <nanobind/stl/variant.h>
#include "api/device/device.hpp"
#include "api/evaluation/comparing.hpp"
#include "api/evaluation/evaluating.hpp"
#include "api/explanation/explaining.hpp"
#include "api/networks/folder.hpp"
#include "api/networks/list.hpp"
#include "api/networks/proxies.hpp"
#include "api/prediction/encoding.hpp"
#include "api/prediction/predicting.hpp"
#include "api/result_columns.hpp"
#include "api/search/searching.hpp"
#include "api/shrinking/shrinking.hpp"

#include "api/study/suggesting.hpp"

#include "api/training/adaptation.hpp"
#include "api/training/training.hpp"
#include "core/version.hpp"
#include "engine/python_packages.hpp"
#include "python/call.hpp"
#include "python/studies.hpp"

namespace archcast::python {
namespace {

namespace nb = nanobind;
using api::Run;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A NumPy array with a copy of the values.
template <typename Number>
nb::object to_array(const std::vector<Number>& values, std::initializer_list<std::size_t> shape) {
  return nb::cast(nb::ndarray<nb::numpy, Number>(const_cast<Number*>(values.data()), shape), nb::rv_policy::copy);
}

/// A cell as Python has it.
using PythonValue = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// The rows have numbers from 1, and get their cells column by column.
data::Frame empty_frame(const std::string& name, std::size_t rows) {
  data::Frame frame({}, name, "row");
  while (frame.rows() < rows) frame.add_row({});
  return frame;
}

void add_numbers(data::Frame& frame, const std::string& header,
                 const nb::ndarray<const double, nb::ndim<1>, nb::c_contig>& numbers, Value::Type type) {
  Cells cells;
  cells.reserve(numbers.size());
  for (const double number : std::span(numbers.data(), numbers.size())) cells.emplace_back(number, type);
  frame.add_column(header, std::move(cells));
}

void add_values(data::Frame& frame, const std::string& header, const std::vector<PythonValue>& values) {
  const auto to_cell = []<typename Type>(const Type& value) -> Value {
    if constexpr (std::is_same_v<Type, std::monostate>) {
      return {};
    } else if constexpr (std::is_same_v<Type, std::string>) {
      return std::string(trim(value));
    } else {
      return value;
    }
  };
  Cells cells;
  cells.reserve(values.size());
  for (const PythonValue& value : values) cells.push_back(std::visit(to_cell, value));
  frame.add_column(header, std::move(cells));
}

/// The type that all the column's values have, if they have one. Blanks count only if there is nothing else.
std::optional<Value::Type> type_of(const data::Frame& frame, std::size_t column) {
  std::set<Value::Type> of_values;
  Value::Type of_blanks = Value::Type::text;
  for (const Value& cell : frame.cells(column)) {
    if (cell.blank()) {
      of_blanks = std::max(of_blanks, cell.type());
    } else {
      of_values.insert(cell.type());
    }
  }
  if (of_values.size() > 1) return std::nullopt;
  return of_values.empty() ? of_blanks : *of_values.begin();
}

nb::object numbers_of(const data::Frame& frame, std::size_t column) {
  std::vector<double> numbers;
  for (const Value& cell : frame.cells(column)) numbers.push_back(cell.as_double());
  return to_array(numbers, {numbers.size()});
}

std::vector<PythonValue> values_of(const data::Frame& frame, std::size_t column) {
  std::vector<PythonValue> values;
  for (const Value& cell : frame.cells(column)) {
    if (cell.blank()) {
      values.emplace_back();
    } else if (cell.type() == Value::Type::text) {
      values.emplace_back(cell.text());
    } else if (cell.type() == Value::Type::truth) {
      values.emplace_back(cell.as_double() != 0);
    } else if (cell.type() == Value::Type::integer) {
      values.emplace_back(static_cast<std::int64_t>(cell.as_double()));
    } else {
      values.emplace_back(cell.as_double());
    }
  }
  return values;
}

template <typename Enum>
Enum choice_named(const std::string& text, std::span<const std::string_view> names, std::string_view option) {
  const Strings choices(names.begin(), names.end());
  const auto found = position(choices, lower(text));
  if (!found) fail("{} takes {}, not {}", option_name(option), listing(choices), excerpt(text));
  return static_cast<Enum>(*found);
}

void bind_values(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def(nb::init<std::string, int, Call::Network>(), nb::arg(), nb::arg(), nb::arg().none())
      .def("has_network", &Call::has_network)
      .def("cancel", &Call::cancel)
      .def("take_messages", &Call::take_messages)
      .def("stage", &Call::stage);
  nb::enum_<Value::Type>(module, "Type")
      .value("text", Value::Type::text)
      .value("truth", Value::Type::truth)
      .value("integer", Value::Type::integer)
      .value("real", Value::Type::real);
  nb::class_<data::Frame>(module, "Frame")
      .def_static("of_rows", empty_frame)
      .def("rows", &data::Frame::rows)
      .def("add_numbers", add_numbers)
      .def("add_values", add_values)
      .def("headers", &data::Frame::headers)
      .def("type", type_of)
      .def("numbers", numbers_of)
      .def("values", values_of)
      .def("as_input", [](data::Frame& frame) { return io::Input(std::move(frame)); });
  nb::class_<io::Input>(module, "Input").def(nb::init<>()).def(nb::init<Path>());
  nb::class_<api::EncodedRows>(module, "Encoded")
      .def("nodes",
           [](const api::EncodedRows& own) {
             return to_array(own.node_matrices, {own.rows, own.nodes, own.operations});
           })
      .def("adjacency",
           [](const api::EncodedRows& own) { return to_array(own.adjacency, {own.rows, own.nodes, own.nodes}); });
}

void bind_options(nb::module_& module) {
  nb::class_<io::ModelInputs>(module, "ModelInputs")
      .def(nb::init<std::string, std::string, Path, std::string, std::string>())
      .def_ro("shapes", &io::ModelInputs::shapes);
  nb::class_<io::ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("columns", &io::ReadOptions::columns)
      .def_rw("scale", &io::ReadOptions::scale)
      .def_rw("ignored", &io::ReadOptions::ignored)
      .def_rw("inputs", &io::ReadOptions::inputs)
      .def_rw("encoding", &io::ReadOptions::encoding);
  nb::class_<api::ContextChoice>(module, "Context").def(nb::init<std::string, std::string>());
  nb::class_<search::Bound>(module, "Bound").def(nb::init<std::string, double, bool>());
  nb::enum_<data::Direction>(module, "Direction")
      .value("maximize", data::Direction::maximize)
      .value("minimize", data::Direction::minimize);
  nb::class_<search::Objective>(module, "Objective").def(nb::init<std::string, data::Direction>());
  nb::class_<api::AimArguments>(module, "Aim")
      .def(nb::init<>())
      .def_rw("objectives", &api::AimArguments::objectives)
      .def_rw("pareto", &api::AimArguments::pareto)
      .def_rw("bounds", &api::AimArguments::bounds)
      .def_rw("resolutions", &api::AimArguments::resolutions)
      .def_rw("input_shape", &api::AimArguments::input_shape)
      .def_rw("candidates", &api::AimArguments::candidates)
      .def_rw("context", &api::AimArguments::context)
      .def_rw("explore", &api::AimArguments::explore)
      .def_rw("seed", &api::AimArguments::seed);
  nb::class_<engine::EngineOptions>(module, "OnnxRuntime")
      .def_rw("provider", &engine::EngineOptions::provider)
      .def_rw("library", &engine::EngineOptions::library);
  nb::class_<api::RuntimeChoice>(module, "Runtime")
      .def(nb::init<>())
      .def_rw("name", &api::RuntimeChoice::name)
      .def_rw("command", &api::RuntimeChoice::command)
      .def_rw("timeout_s", &api::RuntimeChoice::timeout_s)
      .def_rw("onnx", &api::RuntimeChoice::onnx);
  nb::class_<api::ShrinkRequest>(module, "Shrinking")
      .def(nb::init<>())
      .def_rw("model", &api::ShrinkRequest::model)
      .def_rw("inputs", &api::ShrinkRequest::inputs)
      .def_rw("timed_samples", &api::ShrinkRequest::timed_samples)
      .def_rw("out", &api::ShrinkRequest::out)
      .def_rw("resume", &api::ShrinkRequest::resume)
      .def_rw("speedup", &api::ShrinkRequest::speedup)
      .def_rw("bounds", &api::ShrinkRequest::bounds)
      .def_rw("objectives", &api::ShrinkRequest::objectives)
      .def_rw("only", &api::ShrinkRequest::only)
      .def_rw("budget", &api::ShrinkRequest::budget)
      .def_rw("score", &api::ShrinkRequest::score)
      .def_rw("runtime", &api::ShrinkRequest::runtime)
      .def_rw("device", &api::ShrinkRequest::device)
      .def_rw("hardware", &api::ShrinkRequest::hardware)
      .def_rw("seed", &api::ShrinkRequest::seed);
  nb::class_<api::Selection>(module, "Selection")
      .def(nb::init<>())
      .def_rw("table", &api::Selection::table)
      .def_rw("count", &api::Selection::count)
      .def_rw("out", &api::Selection::out)
      .def_rw("space", &api::Selection::space)
      .def_rw("resolutions", &api::Selection::resolutions);
  nb::class_<api::TimingRequest, api::Selection>(module, "Timing")
      .def(nb::init<>())
      .def_rw("hardware", &api::TimingRequest::hardware)
      .def_rw("batch", &api::TimingRequest::batch)
      .def_rw("fastest", &api::TimingRequest::fastest)
      .def_rw("repeats", &api::TimingRequest::repeats)
      .def_rw("seed", &api::TimingRequest::seed)
      .def_rw("inputs", &api::TimingRequest::inputs)
      .def_rw("without_memory", &api::TimingRequest::without_memory)
      .def_rw("runtime", &api::TimingRequest::runtime);
}

Run load(Call& call, const Path& path) { return Run::load(path, call.runner()); }

Run with_network(Run run, Call& call) {
  run.use_network(call.runner());
  return run;
}

/// `settings` is a JSON object, by dotted keys.
Run fit(Call& call, const io::Input& table, const Path& config, const std::string& settings, const std::string& space,
        const Strings& variables) {
  return api::fit({table, {.file = config, .values = parse_literal(settings)}, space, variables, call.runner()});
}

/// For each label, the tasks or hardware that it was learned on.
std::map<std::string, Strings> contexts_of(const Run& run) {
  std::map<std::string, Strings> contexts;
  for (const data::LabelSpec& label : run.predictor.labels) {
    Strings& names = contexts[label.name];
    for (const model::Output* output : run.predictor.outputs_of(label.name)) names.push_back(output->context);
  }
  return contexts;
}

data::Frame predict(const Run& run, Call& call, const io::Input& table, const io::ReadOptions& read,
                    const api::ContextChoice& context, bool per_network, bool per_layer, const std::string& space) {
  return api::predict_table(run, {table}, {{}, read, context, call.runner(), per_network, per_layer, space}).table;
}

data::Frame evaluate(const Run& run, Call& call, const io::Input& table, const io::ReadOptions& read,
                     const api::ContextChoice& context, const std::string& space) {
  return api::table_of_scores(api::evaluate(run, {table, read, context, call.runner(), 0, space}).evaluations);
}

data::Frame compare(const Run& run, Call& call, const Run& other, const io::Input& table, const io::ReadOptions& read,
                    const api::ContextChoice& context) {
  return api::table_of_comparisons(api::compare_runs(run, other, {table, read, context, call.runner()}));
}

data::Frame explain(const Run& run, Call& call, const io::Input& table, const io::ReadOptions& read,
                    const api::ContextChoice& context, std::uint64_t seed, const std::string& space) {
  return api::table_of_explanation(api::explain(run, {table, read, context, call.runner(), seed, space}));
}

Run adapt(const Run& run, Call& call, const io::Input& table, const io::ReadOptions& read,
          const api::ContextChoice& context, const std::string& space, bool update, std::uint64_t seed) {
  api::AdaptedRun adapted = api::adapt(run, {table, context, space, update, read, call.runner(), seed});
  for (const model::AddedContext& added : adapted.added) call.note(api::describe_added(added));
  return std::move(adapted.run);
}

data::Frame suggest(const Run& run, Call& call, int count, const api::AimArguments& aim, const io::Input& measured,
                    const io::ModelInputs& inputs, const std::string& label, bool noisy) {
  const api::Picks picks = api::suggest(run, {count, measured, inputs, label, aim, noisy, call.runner()});
  return api::table_of(*run.predictor.space, picks.architectures, {});
}

data::Frame search_runs(Call& call, const api::Runs& runs, int count, const api::AimArguments& aim,
                        const api::RuntimeChoice& runtime, const std::string& method, int budget, bool cautious,
                        bool diverse, const std::string& space) {
  api::SearchRequest request{.aim = aim, .space = space, .runtime = runtime, .runner = call.runner()};
  request.search.method = choice_named<search::SearchMethod>(method, search::search_method_names, "method");
  request.search.count = count;
  request.search.budget = budget;
  request.search.cautious = cautious;
  request.search.diverse = diverse;
  return api::search_and_verify(runs, request).table;
}

api::EncodedRows encode(const Run& run, Call& call, const io::Input& table, const io::ReadOptions& read) {
  return api::encode_rows(run, table, read, call.runner());
}

data::Frame time_networks(Call& call, api::TimingRequest request) {
  request.runner = call.runner();
  return api::time_networks(request);
}

Run measure_device(Call& call, const std::string& hardware, const Path& out, const api::RuntimeChoice& runtime,
                   double seconds, const Path& start, std::uint64_t seed) {
  api::LearnedDevice learned = api::measure_device({hardware, out, runtime, seconds, start, seed, call.runner()});
  for (const auto& [topic, text] : learned.findings) call.note(fmt::format("{}: {}", topic, text));
  return std::move(learned.run);
}

/// The front, the best row, the account in words, and what to say if the goal was missed.
std::tuple<data::Frame, data::Frame, std::string, std::string> shrink(Call& call, api::ShrinkRequest request) {
  request.runner = call.runner();
  api::ShrinkResult result = api::shrink(request);
  return {std::move(result.front), std::move(result.best),
          report::render_text(result.summary) + '\n' + report::render_text(result.findings), result.miss};
}

data::Frame build(Call& call, api::Selection selection, const std::string& format, const Path& supernet,
                  const Path& images, int batch, std::uint64_t seed, const io::ModelInputs& inputs) {
  selection.runner = call.runner();
  return api::build_networks(selection, {choice_named<api::NetworkFormat>(format, api::network_format_names, "format"),
                                         {.supernet = supernet, .images = images},
                                         batch,
                                         seed,
                                         inputs});
}

data::Frame measure_proxies(Call& call, api::Selection selection, const io::ModelInputs& inputs, std::uint64_t seed) {
  selection.runner = call.runner();
  return api::measure_proxies(selection, inputs, seed);
}

void bind_calls(nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def("forget_path", [](Run& run) { run.name = api::unsaved_name; })

      .def("space", [](const Run& run) { return run.predictor.space->name(); })
      .def("contexts", contexts_of)
      .def("with_network", with_network, WithoutGil())
      .def("predict", predict, WithoutGil())
      .def("evaluate", evaluate, WithoutGil())
      .def("compare", compare, WithoutGil())
      .def("explain", explain, WithoutGil())
      .def("adapt", adapt, WithoutGil())
      .def("suggest", suggest, WithoutGil())
      .def("encode", encode, WithoutGil())
      .def("save", &Run::save, WithoutGil());
  module.def("load", load, WithoutGil())
      .def("fit", fit, WithoutGil())
      .def("search", search_runs, WithoutGil())

      .def("measure", time_networks, WithoutGil())
      .def("build", build, WithoutGil())
      .def("measure_proxies", measure_proxies, WithoutGil())
      .def("measure_device", measure_device, WithoutGil())
      .def("shrink", shrink, WithoutGil())
      .def("use_python", engine::use_python)
      .def("find_shipped", find_shipped)
      .def("parse_bound", [](const std::string& text) { return api::parse_bound(text); })
      .def("version", [] { return std::string(version()); });
}

}  // namespace
}  // namespace archcast::python

NB_MODULE(_core, module) {  // NOLINT: the names and parameters are nanobind's.
  // Models that are still alive when the interpreter ends are no leak.
  nanobind::set_leak_warnings(false);
  const nanobind::exception<archcast::UserError> user_error(module, "UserError", PyExc_ValueError);
  archcast::python::bind_values(module);
  archcast::python::bind_options(module);
  archcast::python::bind_calls(module);
  archcast::python::bind_studies(module);
}
