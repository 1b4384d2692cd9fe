#include "analysis/formula/source.hpp"
#include "api/backend.hpp"
#include "cli/command.hpp"
#include "cli/commands/formula_data.hpp"
#include "core/error.hpp"
#include "core/version.hpp"
#include "eval/evaluate.hpp"
#include "io/csv.hpp"
#include "report/page.hpp"

namespace archcast::cli {
namespace {

using namespace analysis::formula;

std::vector<Code> choose_operations(const Strings& wanted) {
  const Strings known(code_names.begin() + static_cast<int>(Code::add), code_names.end());
  std::vector<Code> codes;
  for (const std::string& name : wanted.empty() ? known : wanted) {
    const auto found = position(known, lower(name));
    if (!found) fail("--operations {}: there is no such operation among {}", name, join(known, ", "));
    codes.push_back(static_cast<Code>(static_cast<int>(Code::add) + *found));
  }
  return codes;
}

/// The rows with what the pick makes of them, so that its source can be checked.
data::Frame tabulate_rows(const FormulaData& data, const Expression& pick) {
  Strings headers = data.names;
  const auto unused = [&](std::string name) {
    while (data::Frame(data.names).find(name)) name += '2';
    return name;
  };
  headers.insert(headers.end(), {unused("measured"), unused("predicted"), "split"});
  data::Frame table(headers);
  const auto predicted = evaluate(pick, data.samples);
  const auto cell = [&](double value) {
    return format_number(data.samples.loss != analysis::formula::Loss::classes ? value : (value > 0 ? 1 : 0));
  };
  for (std::size_t row = 0; row < predicted.size(); ++row) {
    Strings cells;
    for (const auto& column : data.samples.variables) cells.push_back(format_number(column[row]));
    cells.insert(cells.end(), {cell(data.samples.targets[row]), cell(predicted[row]),
                               std::string(data::part_names[static_cast<int>(data.split.parts[row])])});
    table.add_row(cells);
  }
  return table;
}

/// The front, scored on the held-out rows. Shares are in percent.
class Findings {
 public:
  Findings(const FormulaData& data, std::vector<FrontEntry> front, std::size_t pick)
      : data_(data), front_(std::move(front)), pick_(pick) {
    const Samples test = data.samples.select(data.split.rows(data::Part::test));
    const double unit = data.samples.loss == analysis::formula::Loss::absolute ? 1 : 100;
    for (const auto& [expression, valid_error] : front_) {
      entries_.push_back({{"size", expression.size()},
                          {"valid_error", unit * valid_error},
                          {"test_error", unit * test.error(evaluate(expression, test))},
                          {"expression", to_text(expression, data.names) + (classify() ? " > 0" : "")}});
    }
  }

  std::string metric() const {
    return std::array{"MAPE %", "MAE", "misclassified %"}[static_cast<int>(data_.samples.loss)];
  }
  Json json() const {
    return {{"format", "archcast-formula"}, {"version", formula_version},
            {"label", data_.label},         {"inputs", data_.names},
            {"metric", metric()},           {"test_rows", data_.split.rows(data::Part::test).size()},
            {"pick", entries_[pick_]},      {"front", entries_}};
  }

  std::string text() const {
    std::string text = fmt::format(
        "{} on {} validation rows, which chose the front, and on {} held out\n  size  validation  held out\n", metric(),
        data_.split.rows(data::Part::valid).size(), data_.split.rows(data::Part::test).size());
    for (const Json& entry : entries_) {
      text += fmt::format("{} {:>4}  {:>10}  {:>8}  {}\n", &entry == &entries_[pick_] ? '*' : ' ',
                          entry["size"].get<int>(), report::figure(entry["valid_error"]),
                          report::figure(entry["test_error"]), entry["expression"].get<std::string>());
    }
    return text;
  }

  void write(const Path& folder) const {
    data::Frame table({"size", "valid_error", "test_error", "pick", "expression"});
    report::Chart chart{.title = "Size against error",
                        .x_label = "instructions",
                        .y_label = metric(),
                        .series = {{.name = "validation", .line = true}, {.name = "held out"}}};
    report::Grid grid{{"formula", "size", "validation", "held out"}};
    for (std::size_t at = 0; at < front_.size(); ++at) {
      const Json& entry = entries_[at];
      const std::array<double, 2> errors{entry["valid_error"], entry["test_error"]};
      const std::string size = std::to_string(front_[at].expression.size());
      table.add_row({size, format_number(errors[0], 6), format_number(errors[1], 6), at == pick_ ? "1" : "0",
                     entry["expression"].get<std::string>()});
      grid.push_back({entry["expression"], size, report::figure(errors[0]), report::figure(errors[1])});
      for (int part = 0; part < 2; ++part) {
        chart.series[part].x.push_back(entry["size"]);
        chart.series[part].y.push_back(errors[part]);
      }
      write_sources(at, folder / "front" / ("size" + size));
    }
    write_sources(pick_, folder / "formula");
    io::write_csv(folder / "front.csv", table);
    io::write_csv(folder / "rows.csv", tabulate_rows(data_, front_[pick_].expression));
    report::Page page("A formula for " + data_.label);
    page.code("", entries_[pick_]["expression"].get<std::string>());
    page.chart(chart);
    page.table(grid);
    write_file(folder / "report.html", page.html());
  }

 private:
  bool classify() const { return data_.samples.loss == analysis::formula::Loss::classes; }

  void write_sources(std::size_t at, const Path& stem) const {
    const double error = entries_[at]["test_error"];
    const std::string comment =
        fmt::format("{}, evolved by archcast. Held-out {}: {}.", identifiers({data_.label}).front(), metric(),
                    std::isnan(error) ? "none" : report::figure(error));
    write_file(stem.string() + ".c", to_c(front_[at].expression, data_.names, classify(), comment));
    write_file(stem.string() + ".py", to_python(front_[at].expression, data_.names, classify(), comment));
  }

  const FormulaData& data_;
  std::vector<FrontEntry> front_;
  std::size_t pick_;
  Json entries_;
};

/// Writes a front of formulas, and its pick as formula.c and formula.py.
Outcome find_formula(const FormulaOptions& options) {
  check_new_folder(options.out);
  const std::optional<int> gpu =
      api::has_backend() ? api::require_backend("a GPU").chosen_gpu(options.runner) : std::nullopt;
  EvolutionOptions evolution = options.evolution;
  evolution.operations = choose_operations(options.operations);
  evolution.runner = options.runner;
  const FormulaData data = read_formula_data(options);
  Indices rows = data.split.rows(data::Part::train);
  Rng(evolution.seed).shuffle(rows);

  std::string evaluator_name = simd_name();
  const Evolved evolved = evolve(data.samples.select(rows), evolution, [&](const PackedRows& packed) {
    auto evaluator = gpu ? cuda_evaluator(packed, *gpu) : nullptr;
    if (evaluator) evaluator_name = "CUDA";
    if (gpu && !evaluator)
      options.runner.warn(
          "formulas run on the CPU: this build has no kernel for this GPU, or the driver is too old for it");
    return evaluator ? std::move(evaluator) : simd_evaluator(packed, options.runner.threads);
  });
  if (evolved.out_of_time)
    options.runner.note("the time ran out first; to repeat this result, give --generations {}", evolved.generations);
  const Samples valid = data.samples.select(data.split.rows(data::Part::valid));
  const auto front = choose_front(evolved.expressions, valid);
  if (front.empty())
    fail("{}: no formula is finite on every row; scale down the columns that have huge values", options.table.string());

  const Findings findings(data, front, pick_from(front, valid));
  Json json = findings.json();
  json.update({{"generations", evolved.generations}, {"evaluator", evaluator_name}});
  write_folder_atomically(options.out, [&](const Path& folder) {
    findings.write(folder);
    write_file(folder / "formula.json", dump(json) + '\n');
  });
  json["out"] = options.out.string();
  return {findings.text() + fmt::format("After {} on {}, the pick (*) is in {} and formula.py\n",
                                        count_of(evolved.generations, "generation"), evaluator_name,
                                        (options.out / "formula.c").string()),
          json};
}

}  // namespace

void add_formula(CLI::App& app) {
  const Command command(app, "formula", "Evolve a readable formula for a column of a table",
                        "formula layers.csv --where op=conv2d --label latency_ms --seconds 60 --out runs/formula",
                        find_formula);
  FormulaOptions& options = command.options();
  command.need("TABLE", options.table, "Layers, or any table of numbers");
  command.take("--label", options.label, "The column to predict (default: latency_ms)");
  command.need_output(OutputKind{}, "The folder to write");
  command
      .take("--seconds", options.evolution.seconds, "Plan the work that one core does in this time, and stop by then")
      ->check(CLI::Range(0.001, 1e7).description(""));
  command.take("--inputs", options.inputs, "The columns to use (default: all numeric ones that vary)")->delimiter(',');
  command.take_pairs("--where", "COLUMN=VALUE", "Keep only these rows",
                     [&options](const std::string& column, const std::string& value) {
                       return options.where.emplace(column, value).second;
                     });
  command.take("--hardware", options.read.hardware, "Keep only this hardware's layers");
  auto* labels = command.take("--labels", options.labels,
                              "A file of labels, for a TABLE of bare numbers with the count of columns first");
  labels->excludes("--hardware");
  command.take_choice("--error", options.error, formula_error_names,
                      "auto is relative, or absolute if the label reaches zero, or classes if it is 0 or 1");
  command.take("--at-most", options.at_most, "Classify rows by whether the label is within this budget")
      ->excludes("--error");
  command.take("--size", options.evolution.most_size, "The most instructions")
      ->check(CLI::Range(5, analysis::formula::longest_program).description(""));
  command.take("--operations", options.operations, "Those to use, such as add,mul,div,max (default: all)")
      ->delimiter(',');
  command.take_count("--population", options.evolution.population, "Programs in each generation");
  command.take_count("--generations", options.evolution.generations, "Run so many, if the seconds allow");
  command.take_columns(options.read);
  command.take_runner(options.runner);
  command.take_seed(options.evolution.seed);
}

}  // namespace archcast::cli
