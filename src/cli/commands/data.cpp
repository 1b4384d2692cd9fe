#include "cli/commands/data.hpp"

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/config/config.hpp"
#include "api/prediction/lookup_tables.hpp"
#include "api/run/folder.hpp"
#include "cli/commands/inspection.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/version.hpp"
#include "data/conditions.hpp"
#include "data/hidden_conditions.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/operator_table.hpp"
#include "data/profile.hpp"
#include "io/importers/records.hpp"
#include "io/store.hpp"
#include "measure/shard.hpp"
#include "model/operators/encoding.hpp"
#include "space/network_space.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

/// A database whose tables have been checked and put in canonical form.
struct Checked {
  data::Database database;
  space::SpacePtr space;
};

/// The table as `canonical` gives it, without its broken rows if those are to be skipped.
data::Frame check_table(const data::Frame& table, const std::function<data::Frame(const data::Frame&)>& canonical,
                        bool skip_broken, data::Database& database) {
  try {
    return canonical(table);
  } catch (const UserError&) {
    if (!skip_broken) throw;
  }
  Indices good;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    io::read_record(true, database, [&] {
      canonical(table.select({row}));
      good.push_back(row);
    });
  }
  return canonical(table.select(good));
}

void add_source_column(data::Frame& table) {
  const auto stated = table.find("source");
  Strings sources;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    sources.push_back(table.text(row, stated).empty() ? Path(table.source(row)).filename().string()
                                                      : table.text(row, stated));
  }
  if (!table.empty()) table.set_column("source", sources);
}

Checked read_checked(const Paths& sources, const DataOptions& options) {
  io::ReadOptions read = options.read;
  if (!options.space.empty()) read.variables = space::variable_names(api::parse_space(options.space));
  Checked checked{io::read_sources(sources, read, options.runner)};
  data::Database& database = checked.database;
  if (!options.space.empty()) database.space = api::parse_space(options.space);
  data::Frame& labels = database.labels;
  const std::string example = labels.empty() ? "" : labels.text(0, labels.find("arch"));
  checked.space = space::make_space(
      database.space ? *database.space
                     : with_place([&] { return labels.name(); }, [&] { return space::guess_space(example); }));
  checked.space = space::with_network(checked.space, options.runner);
  if (!labels.empty()) {
    labels = check_table(
        labels,
        [&](const data::Frame& rows) {
          return data::canonical_table(rows, data::parse_dataset(rows, checked.space, {}, options.runner));
        },
        options.read.skip_broken, database);
  }
  for (const data::Level level : data::levels) {
    data::Frame& table = database.*data::table_of(level).table;
    table = check_table(
        table,
        [&](const data::Frame& rows) {
          return data::canonical_profile(rows, level, data::parse_measurements(rows, level));
        },
        options.read.skip_broken, database);
  }
  database.operators = check_table(
      database.operators,
      [](data::Frame rows) {
        data::parse_kernels(rows);
        rows.use_keys_as_headers();
        return rows;
      },
      options.read.skip_broken, database);
  for (const auto& [name, table] : data::database_tables) {
    if (!options.out.empty()) data::rebase_networks(database.*table, options.out);
  }
  for (const std::string& warning : database.warnings) options.runner.warn("{}", warning);
  if (data::row_count(database) == 0 && !database.features)
    fail("{}: it has no rows that can be used", sources.front().string());
  return checked;
}

Outcome written(Outcome outcome, const Path& out) {
  outcome.text += fmt::format("Wrote {}{}\n", is_standard_output(out) ? "to " : "", output_name(out));
  outcome.json["out"] = out.string();
  return outcome;
}

std::string step(std::string_view verb, const Paths& sources) {
  Strings names;
  for (const Path& source : sources) names.push_back(std::filesystem::canonical(source).filename().string());
  return fmt::format("{} {} by archcast {}", verb, listing(names, "and"), version());
}

/// Ready to be stored.
Checked read_for_store(const Paths& sources, const DataOptions& options) {
  Checked checked = read_checked(sources, options);
  for (const auto& [name, table] : data::database_tables) add_source_column(checked.database.*table);
  if (checked.database.provenance.empty()) checked.database.provenance.push_back(step("imported from", sources));
  return checked;
}

Outcome store(const Checked& checked, const Path& out) {
  io::write_store(out, checked.database);
  // The paths of ONNX files now start from the store.
  Outcome outcome =
      inspect(data::network_column(checked.database.labels) ? io::read_store(out) : checked.database, checked.space);
  const std::size_t kept = data::row_count(checked.database);
  outcome.json["kept"] = kept;
  if (kept > 0) outcome.text += fmt::format("Kept {}\n", count_of(kept, "record"));
  return written(outcome, out);
}

void check_pooling(data::Frame table, const space::SpacePtr& space, const Runner& runner) {
  data::Dataset dataset = data::parse_dataset(table, space, {}, {});
  data::separate_conditions(table, dataset, {});
  if (const auto message = data::find_hidden_condition(table, dataset)) throw UserError(*message);
  data::warn_of_pooling(table, dataset, runner);
}

/// The columns in which the repeats of a table's rows agree.
Strings identity_columns_of(const std::string& table) {
  if (table == "labels") return data::subject_columns();
  if (table != "operators") return data::identity_columns();
  Strings columns = data::kernel_columns();
  columns.insert(columns.end(), {"network", "hardware", "split"});
  return columns;
}

api::LookupTables make_lookup_tables(const DataOptions& options) {
  const Path& source = options.sources.front();
  const bool is_model = api::RunFolder::is_run(source) || position({".safetensors", ".pt"}, extension(source));
  if (!is_model) {
    data::Frame blocks = read_checked(options.sources, options).database.blocks;
    if (blocks.empty())
      fail("{}: it has no blocks; for layers or networks, train configs/layers.yaml on it and export that run",
           source.string());
    data::separate_profile_conditions(blocks);
    return api::gather_lookup_tables(blocks, options.resolutions, options.runner);
  }
  const Strings& hardware = options.read.hardware;
  if (options.sources.size() > 1 || hardware.size() > 1) fail("lookup tables are of one run and one hardware");
  const model::Predictor predictor = api::load_predictor(source, options.runner);
  return with_place([&] { return source.string(); },
                    [&] {
                      return api::predict_lookup_tables(predictor, hardware.empty() ? "" : hardware.front(),
                                                        options.resolutions, options.runner);
                    });
}

Outcome export_lookup_tables(const DataOptions& options) {
  const bool one_file = position({".yaml", ".yml"}, extension(options.out)) || is_standard_output(options.out);
  if (!one_file) check_output_name(options.out, {});
  one_file ? check_output(options.out, options.sources) : check_new_folder(options.out);
  const api::LookupTables tables = make_lookup_tables(options);
  if (one_file && tables.size() > 1)
    fail("{}: there is a table for each of {} resolutions; name a folder, or choose one with --resolution",
         options.out.string(), tables.size());
  if (one_file) {
    write_output(options.out, io::format_lookup_table(tables.begin()->second));
  } else {
    write_folder_atomically(options.out, [&](const Path& folder) {
      for (const auto& [resolution, table] : tables)
        write_file(folder / fmt::format("{}_lookup_table.yaml", resolution), io::format_lookup_table(table));
    });
  }
  Json resolutions = Json::array();
  for (const auto& entry : tables) resolutions.push_back(entry.first);
  return written({count_of(tables.size(), "lookup table") + '\n', {{"resolutions", resolutions}}}, options.out);
}

}  // namespace

Outcome import_data(const DataOptions& options) {
  check_output(options.out, options.sources);
  const Lock lock(options.out);
  const bool replaces = std::filesystem::exists(options.out);
  Outcome outcome = store(read_for_store(options.sources, options), options.out);
  if (replaces) outcome.text += "It replaces the store that was there; `data merge` adds to one\n";
  outcome.json["replaced"] = replaces;
  return outcome;
}

Outcome merge_data(const DataOptions& options) {
  const Lock lock(options.out);
  Checked all;
  if (std::filesystem::exists(options.out)) all = read_for_store({options.out}, {.out = options.out});
  const std::size_t before = data::row_count(all.database);
  for (const Path& source : measure::order_shards(options.sources, options.partial)) {
    if (measure::is_shard(source) && data::row_count(io::read_sources({source})) == 0)
      continue;  // there were more ranks than items
    const Checked one = read_for_store({source}, options);
    if (!one.database.labels.empty() && !all.database.labels.empty() &&
        one.space->shape().operations != all.space->shape().operations) {
      fail("{}: its architectures are of the space {}, and the others of {}", source.string(), one.space->name(),
           all.space->name());
    }
    if (!all.space || (all.database.labels.empty() && !one.database.labels.empty())) all.space = one.space;
    data::merge_into(all.database, one.database, source.string());
  }
  Outcome outcome = store(all, options.out);
  outcome.json["added"] = data::row_count(all.database) - before;
  outcome.text += fmt::format("{} of its records are new\n", data::row_count(all.database) - before);
  return outcome;
}

Outcome export_data(const DataOptions& options) {
  if (options.format == ExportFormat::ofa_lookup) return export_lookup_tables(options);
  check_output_name(options.out, table_output());
  check_output(options.out, options.sources);
  const auto [database, space] = read_checked(options.sources, options);
  Strings present;
  for (const auto& [name, table] : data::database_tables) {
    if (!(database.*table).empty()) present.emplace_back(name);
  }
  if (present.empty()) fail("{}: it has only image features, and no table to export", options.sources.front().string());
  const std::string name = options.table.empty() ? present.front() : options.table;
  if (!position(present, name))
    fail("--table {}: {} has only {}", name, options.sources.front().string(), listing(present, "and"));
  if (options.table.empty() && present.size() > 1)
    options.runner.note("there are {}; writing the {}, and --table picks another", listing(present, "and"), name);

  const data::Frame& all = database.*std::ranges::find(data::database_tables, name, &data::NamedTable::name)->table;
  if (name == "labels" && !options.keep_repeats && space->has_points()) check_pooling(all, space, options.runner);

  const data::Frame table = options.keep_repeats ? all : data::pool_repeats(all, identity_columns_of(name));
  write_table(options.out, table);
  const std::size_t repeats = all.rows() - table.rows();
  return written({fmt::format("{}, after averaging {}\n", count_of(table.rows(), "row"), count_of(repeats, "repeat")),
                  {{"table", name}, {"rows", table.rows()}, {"repeats", repeats}}},
                 options.out);
}

Outcome inspect_data(const DataOptions& options) {
  const Checked checked = read_checked(options.sources, options);
  Outcome outcome = inspect(checked.database, checked.space);
  outcome.json["provenance"] = checked.database.provenance;
  for (const auto& line : checked.database.provenance) outcome.text += line + '\n';
  return outcome;
}

Outcome encode_data(const EncodeOptions& options) {
  check_output(options.out, {options.model});
  const data::Frame table = io::read_label_table({options.model}, {space::onnx_space}, {.inputs = options.inputs});
  if (table.rows() > 1)
    fail("{}: it has {}, and one is needed", options.model.string(), count_of(table.rows(), "model"));
  const space::Architecture architecture =
      data::parse_subjects(table, *space::make_space({space::onnx_space})).front().architecture;
  write_output(
      options.out,
      io::Safetensors{{{"format", "pt"}}, model::encode_network(*architecture.graph, !options.no_edges)}.serialise());
  return written({"", Json::object()}, options.out);
}

Outcome embed_data(const EmbedOptions& options) {
  check_output(options.out, {options.embedding.weights});
  const Lock lock(options.out);
  neural::Embedding embedding =
      api::require_backend("embedding images").embed_images(options.folder, options.embedding, options.runner);
  data::Database database{
      .features = std::move(embedding.features),
      .provenance = {
          step("embedded with " + Path(options.embedding.weights).filename().string() + " from", {options.folder})}};
  if (embedding.skipped > 0) database.left_out["an image that cannot be read"] = embedding.skipped;
  Outcome outcome = store({std::move(database), space::make_space({})}, options.out);
  outcome.json["skipped"] = embedding.skipped;
  return outcome;
}

}  // namespace archcast::cli
