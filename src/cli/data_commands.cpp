#include "cli/command.hpp"
#include "cli/commands/build.hpp"
#include "cli/commands/data.hpp"
#include "cli/commands/measure.hpp"

namespace archcast::cli {
namespace {

CLI::App& add_group(CLI::App& app, const char* name, const char* purpose, const std::string& example) {
  return *app.add_subcommand(name, purpose)->require_subcommand(1)->footer("Example:\n  archcast " + example);
}

Command<DataOptions> add_reader(CLI::App& data, const char* name, const char* purpose, const char* example,
                                Outcome (*job)(const DataOptions&), const std::string& format_flag = "--format") {
  const Command command(data, name, purpose, example, job);
  DataOptions& options = command.options();
  command.need("SOURCE", options.sources, "Files or folders of any format that archcast reads");
  command.take("--space", options.space, "The architectures' space, or a config that has it. A store records it");
  command.take("--hardware", options.read.hardware, "Keep only this hardware's rows");
  command.take_columns(options.read, format_flag);
  command.app().add_flag("--skip-broken", options.read.skip_broken,
                         "Name broken records and leave them out, instead of stopping");
  return command;
}

void add_embed(CLI::App& data) {
  const Command command(data, "embed", "Turn class folders of images into the image features of tasks",
                        "data embed photos -o photos.h5", embed_data);
  EmbedOptions& options = command.options();
  command.need("FOLDER", options.folder, "A folder with a folder of PNG or JPEG images for each class");
  command.need_output(store_output(), "The store to write");
  command.take("--weights", options.embedding.weights,
               "ResNet-18's weights: a file, or a name in the Hugging Face cache");
  command.take("--size", options.embedding.size, "The side that images are resized to")->check(CLI::Range(32, 1024));
  command.take_count("--per-class", options.embedding.per_class, "Use at most so many images of each class");
  command.take_runner(options.runner);
  command.take_seed(options.embedding.seed);
}

void add_data(CLI::App& app) {
  CLI::App& data = add_group(app, "data", "Import, export and look at data", "data inspect mine.csv");
  const auto importer = add_reader(data, "import", "Check sources and write them to an HDF5 store",
                                   "data import mine.csv -o mine.h5", import_data);
  importer.need_output(store_output(), "The store to write");
  const auto merger = add_reader(data, "merge", "Add sources to a store, except what it already has",
                                 "data merge monday.csv tuesday.h5 -o all.h5", merge_data);
  merger.need_output(store_output(), "The store to write or add to");
  merger.app().add_flag("--partial", merger.options().partial, "Merge shards although some are missing");
  const auto exporter = add_reader(data, "export", "Write sources as one CSV table, or as OFA's lookup tables",
                                   "data export mine.h5 -o mine.csv", export_data, "--input-format");
  exporter.take_choice("--format", exporter.options().format, export_format_names,
                       "csv (the default), or ofa-lookup for the blocks of a source or a run's layer model");
  exporter.take("--resolution", exporter.options().resolutions, "Those to write lookup tables for")->delimiter(',');
  exporter.need_output(std::nullopt, "The CSV file to write, - for standard output, or the folder for lookup tables");
  exporter.take("--table", exporter.options().table,
                "labels, layers, blocks, networks or operators (default: the first that has rows)");
  exporter.app().add_flag("--keep-repeats", exporter.options().keep_repeats, "Do not average repeated measurements");
  add_reader(data, "inspect", "Say what sources hold", "data inspect mine.csv", inspect_data).take_network();
  add_embed(data);

  const Command encoder(data, "encode", "Turn an ONNX model into the input of a TorchScript export",
                        "data encode model.onnx -o model.graph.safetensors", encode_data);
  encoder.need("MODEL", encoder.options().model, "An ONNX file");
  encoder.need_output(OutputKind{"safetensors", {".safetensors"}, true}, "The file to write");
  encoder.take_model_inputs(encoder.options().inputs);
  encoder.app().add_flag("--no-edges", encoder.options().no_edges,
                         "For a run that was trained with model.edges: false");
  add_fetch(data);
}

template <typename Options>
void take_selection(const Command<Options>& command) {
  api::Selection& options = command.options();
  command.take("--space", options.space,
               "The architectures' space (default: ofa-mbv3, or what a table's rows look like)");
  command.take("--resolution", options.resolutions, "For what states none; several may be given")->delimiter(',');
  command
      .take("--shard", options.shard,
            "Do only this part, into OUT.shard-I-of-N (default: from srun, mpirun or torchrun)")
      ->type_name("I/N");
}

void add_accuracy(CLI::App& measure) {
  const Command command(measure, "accuracy", "Score a supernet's subnets on sets of classes",
                        "measure accuracy --supernet runs/supernet --images cifar100 -n 400 --tasks 300 -o labels.csv",
                        measure_accuracy);
  AccuracyOptions& options = command.options();
  command.take("TABLE", options.table, "The subnets to score");
  command.take_count("-n", options.count, "Sample so many instead");
  command.need_output(measurements_output(), "The CSV file or store to write or add to");
  command.need("--supernet", options.scoring.supernet, "A run of configs/supernet.yaml, or an OFA checkpoint");
  command.need("--images", options.scoring.images, "Held-out class folders, or a folder with train and test or val");
  command.take("--train-images", options.scoring.train_images, "Class folders to calibrate batch norms on");
  command.take("--calibration", options.scoring.calibration, "How many of those to use")
      ->check(CLI::Range(2, 1'000'000).description(""));
  auto* sampled =
      command.take_count("--tasks", options.tasks, "Sample so many tasks (default: one task of all classes)");
  command.take("--classes", options.ways, "The least and most classes in each (default: 5,20)")
      ->delimiter(',')
      ->type_name("MIN,MAX")
      ->needs(sampled);
  command.take_count("--apart", options.apart, "Keep so many classes in tasks of their own, to test on unseen classes")
      ->needs(sampled);
  command.take("--task-table", options.task_table, "A table of the tasks instead, with the columns task and classes")
      ->excludes(sampled);
  command.take_count("--tasks-each", options.tasks_each,
                     "Keep only so many of the tasks for each subnet, for a smaller table");
  command.app().add_flag("--halves", options.halves,
                         "Add the accuracy on each half of the images, which shows the noise");
  take_selection(command);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void add_proxies(CLI::App& measure) {
  const Command command(measure, "proxies", "Add zero-cost scores to a table: SynFlow, NASWOT and the gradient's norm",
                        "measure proxies cells.csv -o scored.csv", measure_proxies);
  ProxyOptions& options = command.options();
  command.take("TABLE", options.table, "The architectures to score; or an ONNX file, or a folder or table of them");
  command.take_count("-n", options.count, "Sample so many instead");
  command.need_output(table_output(), "The CSV file to write");
  command.take("--space", options.space,
               "The architectures' space (default: ofa-mbv3, or what a table's rows look like)");
  command.take("--input-shape", options.inputs.shapes, "Fix dynamic sizes, as tokens=128")->type_name("NAME=SHAPE");
  command.take_network();
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void take_timing(const Command<MeasureOptions>& command) {
  MeasureOptions& options = command.options();
  take_selection(command);
  command.take("--hardware", options.hardware, "The name to record (default: from the processor, threads and batch)");
  command.take_count("--batch", options.batch, "Images in each run", 4096);
  command.app().add_flag("--fastest", options.fastest,
                         "Record the fastest pass and not the median, on a machine that others slow down");
  command.take_count("--repeats", options.repeats, "Passes over the list (default: 7, or 1 with --command)");
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

/// The flags of the networks that `build` and `measure networks --emit` write.
template <typename Options>
void take_weights(const Command<Options>& command, api::BuildOptions& build, const std::string& usual_format) {
  command.take_choice("--format", build.format, api::network_format_names,
                      "The files' format (default: " + usual_format + ")");
  auto* supernet = command.take("--supernet", build.weights.supernet,
                                "Give them the weights of this supernet, instead of random ones");
  auto* images = command
                     .take("--images", build.weights.images,
                           "For its batch norms and accuracy: a folder with train and test or val, or of classes")
                     ->needs(supernet);
  command
      .take("--train-images", build.weights.train_images,
            "Class folders to calibrate batch norms on, if they are elsewhere")
      ->needs(images);
  command.take("--calibration", build.weights.calibration, "How many images to calibrate on")
      ->check(CLI::Range(2, 1'000'000).description(""))
      ->needs(images);
}

void add_build(CLI::App& app) {
  const Command command(app, "build", "Write each row of a table as a network to deploy",
                        "build best.csv --supernet runs/supernet --images images --out networks", build_networks);
  BuildArguments& options = command.options();
  command.need("TABLE", options.table, "Architectures, such as the results of `search`");
  command.need_output(OutputKind{}, "The folder to write");
  take_weights(command, options.build, "onnx");
  command.take("--space", options.space, "The architectures' space (default: the supernet's, or the table's)");
  command.take("--resolution", options.resolutions, "For rows that state none; several may be given")->delimiter(',');
  command.take("--batch", options.build.batch, "The batch size of an ONNX file's input; 0 leaves it open")
      ->check(CLI::Range(0, 4096).description(""));
  command.take("--input-shape", options.build.inputs.shapes, "The sizes of a transformer's input, as tokens=256")
      ->type_name("NAME=SIZE");
  command.take_network();
  command.take_runner(options.runner);
  command.take_seed(options.build.seed);
}

void add_measure(CLI::App& app) {
  const std::string example = "measure networks -n 400 --threads 1 -o latency.csv";
  CLI::App& measure = add_group(app, "measure", "Make labels on this machine", example);
  const Command networks(measure, "networks", "Time ONNX files, or sampled or listed architectures", example,
                         measure_networks);
  MeasureOptions& timed = networks.options();
  networks.app().add_option("TABLE", timed.sources,
                            "The architectures to time; or ONNX files, or a folder or table of them");
  networks.take_model_inputs(timed.inputs);
  auto* runtime =
      networks
          .take("--runtime", timed.runtime.name, "Default: onnxruntime for ONNX files, and libtorch for architectures")
          ->transform(CLI::IsMember(measure::runtime_names(), CLI::ignore_case));
  networks.take_runtime_settings(timed.runtime);
  runtime->excludes("--command");
  networks.app().add_flag("--profile", timed.profile,
                          "Also time each operator in ONNX Runtime, into OUT.operators.csv or the store");
  networks.app().add_flag("--no-memory", timed.without_memory,
                          "Leave out peak_rss_bytes, which takes a process for each network");
  networks.take_count("-n", networks.options().count, "Sample so many instead");
  networks.take_output(measurements_output(), "The CSV file or store to write or add to");
  auto* emit = networks.take("--emit", timed.emit, "Write the networks into this folder, with a table to fill in");
  take_weights(networks, timed.build, "torchscript");
  for (const char* flag : {"--supernet", "--format"}) networks.app().get_option(flag)->needs(emit);
  for (const char* flag : {"--runtime", "--command", "--profile"}) emit->excludes(flag);
  networks.take_network();
  take_timing(networks);

  add_measure_device(measure);

  const Command layers(measure, "layers", "Time single layers: those of the space, random ones, or a list",
                       "measure layers --resolution 160,224 -o layers.csv", measure_layers);
  layers.take("TABLE", layers.options().table, "A layer table to time (default: the distinct layers of the space)");
  layers.take_count("-n", layers.options().count, "Time so many random layers of six workloads instead");
  layers.need_output(measurements_output(), "The CSV file or store to write or add to");
  take_timing(layers);
  add_accuracy(measure);
  add_proxies(measure);

  const Command ops(measure, "ops", "Check that the operators which are timed compute the right thing",
                    "measure ops -o fixtures.h5", measure_ops);
  ops.take_output(store_output(), "Write the inputs, weights and expected outputs to this HDF5 file");
  auto* check =
      ops.take("--check", ops.options().check, "Check the outputs that another runtime wrote to this file instead")
          ->excludes("--out");
  ops.take("--fixtures", ops.options().fixtures, "The expected outputs for --check, if they are in another file")
      ->needs(check);
  ops.take_runner(ops.options().runner);
  ops.take_seed(ops.options().seed);
}

}  // namespace

void add_data_commands(CLI::App& app) {
  add_data(app);
  add_measure(app);
  add_build(app);
}

}  // namespace archcast::cli
