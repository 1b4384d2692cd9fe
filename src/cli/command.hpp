#pragma once

#include <CLI/CLI.hpp>

#include <iostream>
#include <memory>

#include "api/backend.hpp"
#include "api/networks/network_command.hpp"
#include "api/networks/runtimes.hpp"
#include "api/search/goals.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "cli/output.hpp"
#include "io/importers/importers.hpp"
#include "io/read_options.hpp"
#include "io/sources.hpp"

namespace archcast::cli {

/// A subcommand that fills an Options, passes it to a job, and prints the outcome.
template <typename Options>
class Command {
 public:
  Command(CLI::App& parent, const std::string& name, const std::string& purpose, const std::string& example,
          Outcome (*job)(const Options&))
      : app_(parent.add_subcommand(name, purpose)) {
    if constexpr (requires { state_->options.runner; }) state_->options.runner = console_runner();
    app_->footer("Example:\n  archcast " + example);
    app_->add_flag("--json", state_->json, "Print the result as JSON");
    app_->callback([state = state_, job] {
      if constexpr (requires { state->options.runner; }) {
        api::check_device(state->options.runner);
        if (!state->network.empty())
          state->options.runner.network = api::network_command(state->network, state->network_timeout_s);
      }
      bool streams = false;
      if constexpr (requires { state->options.out; }) {
        if (state->output) check_output_name(state->options.out, *state->output);
        api::RunFolder::refuse_own_file(state->options.out);
        streams = is_standard_output(state->options.out);
      }
      const Outcome outcome = job(state->options);
      if (outcome.silent) return;
      const std::string result = state->json ? dump(outcome.json) + '\n' : outcome.text;
      if (streams) {
        std::cerr << result;
      } else {
        write_output("-", result);
      }
      if (outcome.failed) throw std::runtime_error("the check failed");
    });
  }

  Options& options() const { return state_->options; }
  CLI::App& app() const { return *app_; }

  template <typename T>
  CLI::Option* need(const std::string& name, T& value, const std::string& help) const {
    CLI::Option* option = app_->add_option(name, value, help)->required();
    return option->get_positional()
               ? option->transform([](const std::string& path) { return find_shipped(path).string(); })
               : option;
  }

  void need_run() const { need("RUN", options().run, "A run folder, a model file or an export"); }

  /// The flag -o. With no `kind`, the job checks the name itself.
  CLI::Option* take_output(std::optional<OutputKind> kind, const std::string& help) const {
    state_->output = std::move(kind);
    return take("-o,--out", options().out,
                help + (state_->output && state_->output->streams ? "; - for standard output" : ""));
  }
  void need_output(std::optional<OutputKind> kind, const std::string& help) const {
    take_output(std::move(kind), help)->required();
  }

  /// A list takes one value each time that its flag is given.
  template <typename T>
  CLI::Option* take(const std::string& name, T& value, const std::string& help) const {
    CLI::Option* option = app_->add_option(name, value, help)->allow_extra_args(false);
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      if (value != T{}) option->capture_default_str();
    }
    return option;
  }

  CLI::Option* take_count(const std::string& name, int& value, const std::string& help, int most = 1'000'000) const {
    return take(name, value, help)->check(CLI::Range(1, most).description(""));
  }

  template <typename Enum>
  void take_choice(const std::string& name, Enum& value, std::span<const std::string_view> names,
                   const std::string& help) const {
    const Strings choices(names.begin(), names.end());
    app_->add_option_function<std::string>(
            name,
            [&value, choices](const std::string& text) {
              value = static_cast<Enum>(position(choices, lower(text)).value_or(0));
            },
            help)
        ->check(CLI::IsMember(choices, CLI::ignore_case));
  }

  void take_context(api::ContextChoice& context) const {
    take("--task", context.task,
         "The task: its name, a folder of its images, a feature file, classes separated by spaces, or its task "
         "features, as instances=500,classes=10");
    take("--hardware", context.hardware, "The hardware to predict for");
  }

  /// The flags of the goals and limits. Each command words the rest of an aim in its own way.
  void take_goals(api::AimArguments& aim) const {
    for (const auto& [flag, direction] :
         {std::pair("--maximize", data::Direction::maximize), {"--minimize", data::Direction::minimize}}) {
      const auto add = [&aim, direction](const std::string& label) { aim.objectives.push_back({label, direction}); };
      app_->add_option_function<std::string>(
              flag, add, "A label, or a cost such as macs. With several goals, it finds their front")
          ->trigger_on_parse();
    }
    for (const bool upper : {true, false}) {
      take_pairs(upper ? "--limit" : "--at-least", upper ? "LABEL=MAX" : "LABEL=MIN",
                 upper ? "An upper limit, such as latency_ms=20, macs=300M or weight_bytes=8MB" : "A lower limit",
                 [&aim, upper](const std::string& label, const std::string& text) {
                   const auto value = api::parse_bound(text);
                   aim.bounds.push_back({label, value.value_or(0), upper});
                   return value.has_value();
                 });
    }
    take("--pareto", aim.pareto, "A further goal whose direction is known, such as latency_ms");
    take("--resolution", aim.resolutions, "Those to search (default: those that the runs learned from)")
        ->delimiter(',');
  }

  void take_sampler(model::SamplerOptions& sampler) const {
    take_choice("--sampler", sampler.sampler, model::sampler_names,
                "A few-step solver (the default), or Euler-Maruyama");
    take_count("--steps", sampler.steps, "The sampler's steps (default: 40, or 1000 for euler)");
    take("--corrector", sampler.corrector, "Langevin steps after each")->check(CLI::Range(0, 100).description(""));
    take("--snr", sampler.snr, "Sets the length of those")->check(CLI::Range(0.001, 0.7).description(""));
  }

  void take_runner(Runner& runner) const {
    take("--device", runner.device, "Where to compute: auto, cpu, cuda or cuda:N");
    take_count("--threads", runner.threads, "CPU threads (default: all cores)", 1024);
  }

  void take_network() const {
    auto* command = take(
        "--network", state_->network,
        "Give a space of columns its graphs: this shell command reads a point as JSON, and writes an ONNX file to {}");
    take("--network-timeout", state_->network_timeout_s, "Seconds after which that command is stopped")
        ->check(CLI::Range(0.001, 1e9).description(""))
        ->needs(command);
  }

  /// For a command that can put a run to use in another space than its own.
  void take_other_space(std::string& space) const {
    take("--space", space, "The architectures' space, or a config that has it, where the run is a device's");
    take_network();
  }

  /// For a command that reads a config.
  void take_overrides(Strings& overrides) const {
    take("--set", overrides, "Override a key of the config; VALUE is YAML")->type_name("KEY=VALUE");
    app_->add_option_function<std::string>(
        "--seed", [&overrides](const std::string& seed) { overrides.push_back("seed=" + seed); },
        "The same as --set seed=N");
  }

  void take_precision(Runner& runner) const {
    take_choice("--precision", runner.precision, std::array<std::string_view, 3>{"fp32", "tf32", "bf16"},
                "The number format of most products (default: fp32). The lower ones are for GPUs");
  }

  void take_seed(std::uint64_t& seed) const {
    take("--seed", seed, "Seed of the random draws")->check(CLI::NonNegativeNumber.description(""));
  }

  /// What ONNX models are called with.
  void take_model_inputs(io::ModelInputs& inputs) const {
    const auto take_joined = [&](const char* flag, std::string& text, const char* form, const char* help, auto check) {
      app_->add_option_function<Strings>(
              flag, [&text, check](const Strings& given) { check(text = join(given, " ")); }, help)
          ->type_name(form)
          ->allow_extra_args(false);
    };
    take_joined(
        "--input-shape", inputs.shapes, "NAME=SHAPE",
        "Fix an ONNX model's dynamic sizes, as image=1x3x224x224. A list, as tokens=16,64, gives a row for each",
        graph::parse_input_shape_lists);
    take_joined("--input", inputs.values, "NAME=VALUE", "Give an input its value, such as rate=16000",
                graph::parse_input_values);
    auto* samples =
        take("--data", inputs.samples, "Samples of the inputs: an .npz file, or a folder of .npz files or of images");
    take("--mean", inputs.mean, "For images: of each channel, from 0 to 1 (default: 0.485,0.456,0.406)")
        ->needs(samples);
    take("--std", inputs.deviation, "Likewise (default: 0.229,0.224,0.225)")->needs(samples);
  }

  void take_onnx_runtime(engine::EngineOptions& onnx) const {
    take("--provider", onnx.provider,
         "ONNX Runtime's execution provider, such as cuda or xnnpack; or OpenVINO's device");
    take("--onnxruntime", onnx.library, "The libonnxruntime.so of your own build of ONNX Runtime");
  }

  /// What networks are timed on, besides the name of the runtime.
  void take_runtime_settings(api::RuntimeChoice& runtime) const {
    take_onnx_runtime(runtime.onnx);
    auto* command =
        take("--command", runtime.command,
             "Time with this shell command: {} is an ONNX file, and the last line of output its time in ms");
    take("--timeout", runtime.timeout_s, "Seconds after which that command is stopped")
        ->check(CLI::Range(0.001, 1e9).description(""))
        ->needs(command);
  }

  void take_encoding(io::ReadOptions& read) const {
    take("--encoding", read.encoding,
         "That of a table that is not in Unicode, such as windows-1250 (default: a guess)");
  }

  /// How a table is read.
  void take_columns(io::ReadOptions& read, const std::string& format_flag = "--format") const {
    take(format_flag, read.format, "The input's format (default: told from each file)")
        ->transform(CLI::IsMember(io::importer_names(), CLI::ignore_case));
    take_model_inputs(read.inputs);
    take_encoding(read);
    take("--ignore", read.ignored, "A column that is no condition, resolution or cost, whatever it looks like")
        ->type_name("HEADER");
    take_pairs(
        "--column", "NAME=HEADER", "Read the column HEADER as NAME, such as arch=Model",
        [&read](const std::string& name, const std::string& header) { return !(read.columns[name] = header).empty(); });
    take_pairs("--scale", "NAME=FACTOR", "Multiply a column, such as accuracy=100",
               [&read](const std::string& name, const std::string& factor) {
                 return (read.scale[name] = parse_number(factor).value_or(0)) > 0;
               });
  }

  /// A repeatable flag whose values are NAME=VALUE. `use` says whether the value is good.
  void take_pairs(const std::string& flag, const std::string& form, const std::string& help,
                  const std::function<bool(const std::string&, const std::string&)>& use) const {
    const auto each = [=](const Strings& pairs) {
      for (const std::string& pair : pairs) {
        const auto equals = pair.find('=');
        if (equals != std::string::npos && use(pair.substr(0, equals), pair.substr(equals + 1))) continue;
        throw CLI::ValidationError(flag, "expected " + form + ", not " + excerpt(pair));
      }
    };
    app_->add_option_function<Strings>(flag, each, help)->type_name(form)->allow_extra_args(false);
  }

 private:
  struct State {
    Options options;
    bool json = false;
    std::optional<OutputKind> output;
    std::string network;
    double network_timeout_s = api::usual_network_timeout_s;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
  CLI::App* app_;
};

// Each adds a command, and is in the file of its name. add_data_commands adds data, measure and build.
using AddCommand = void(CLI::App& parent);
AddCommand add_init, add_train, add_eval, add_predict, add_explain, add_export, add_adapt, add_suggest, add_generate,
    add_search, add_optimize, add_shrink, add_data_commands, add_fetch, add_study, add_compare, add_formula,
    add_measure_device;

}  // namespace archcast::cli
