#include "support/support.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "core/error.hpp"
#include "io/csv.hpp"

namespace archcast {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "archcast-test-XXXXXX";
  path_ = mkdtemp(pattern.data());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
  write_file(path_ / name, content);
  return path_ / name;
}

std::string source_path(const std::string& name) { return Path(ARCHCAST_SOURCE) / name; }

Path public_data(const std::string& name) {
  const char* folder = std::getenv("ARCHCAST_DATA");
  return folder != nullptr && std::filesystem::exists(Path(folder) / name) ? Path(folder) / name : Path();
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const UserError& error) {
    return error.what();
  }
  return "no error";
}

data::Frame table_of(const std::string& csv) { return io::parse_csv(csv, "t.csv", {"arch", "op", "network"}); }

std::vector<double> numbers(const data::Frame& table, const std::string& header) {
  std::vector<double> values;
  for (std::size_t row = 0; row < table.rows(); ++row) values.push_back(table.number(row, table.require(header)));
  return values;
}

data::Frame synthetic_table(const space::Space& space, int architectures, std::uint64_t seed) {
  data::Frame table({"arch", "resolution", "hardware", "accuracy", "latency_ms"}, "synthetic");
  Rng rng(seed);
  for (int index = 0; index < architectures; ++index) {
    const space::Architecture architecture = space.sample(rng);
    const double macs = space.build_graph(architecture).macs() / 1e8;
    const double depth = space.nodes() - std::ranges::count(architecture.choices, space::empty_node);
    const auto noisy = [&](double value) { return format_number(value * (1 + (0.002 * rng.normal()))); };
    const Strings subject{space.format(architecture.choices), std::to_string(space.resolution(architecture.numbers))};
    table.add_row({subject[0], subject[1], "phone", noisy(70 + (4 * std::log(macs))), noisy((10 * macs) + depth)});
    if (index % 3 != 0) table.add_row({subject[0], subject[1], "board", "", noisy(macs + (3 * depth))});
  }
  return table;
}

data::ClassFeatures synthetic_features(int classes, int width, std::uint64_t seed) {
  data::ClassFeatures features{{"made up", "none"}};
  Rng rng(seed);
  for (int index = 0; index < classes; ++index) {
    std::vector<float> values(width * (1 + (index % 4)));
    for (int at = 0; at < values.size(); ++at) {
      values[at] = std::abs(at < width ? rng.normal() : values[at - width] + (0.1 * rng.normal()));
    }
    features.add_class(fmt::format("c{}", index), values, width);
  }
  return features;
}

data::Frame synthetic_tasks(const space::Space& space, int classes, int rows, std::uint64_t seed) {
  data::Frame table({"arch", "classes", "accuracy"}, "synthetic");
  Rng rng(seed);
  space::Choices order = space::op_range(0, classes);
  for (int row = 0; row < rows; ++row) {
    rng.shuffle(order);
    const space::Architecture architecture{space.sample(rng).choices, space.usual_numbers()};
    const std::size_t size = 3 + rng.below(4);
    Strings names;
    double accuracy = 70 + std::log(space.build_graph(architecture).macs() / 1e8);
    for (const int member : std::span(order).first(size)) {
      names.push_back(fmt::format("c{}", member));
      accuracy += 15 * std::sin(2.0 * member) / size;
    }
    table.add_row(
        {space.format(architecture.choices), join(names, " "), format_number(accuracy + (0.1 * rng.normal()))});
  }
  return table;
}

Process::Process(const Strings& arguments) {
  Strings all{ARCHCAST_BINARY};
  all.insert(all.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers;
  for (std::string& argument : all) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (output_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (output_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawn(&id_, ARCHCAST_BINARY, &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " ARCHCAST_BINARY);
}

void Process::signal(int number) const { kill(id_, number); }

Finished Process::wait() const {
  int status = 0;
  waitpid(id_, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(output_ / "out"),
          read_file(output_ / "err")};
}

Finished succeed(const Strings& arguments) {
  Finished finished = run(arguments);
  EXPECT_EQ(finished.status, 0) << join(arguments, " ") << '\n' << finished.err;
  return finished;
}

std::string refused(const Strings& arguments) {
  const Finished finished = run(arguments);
  EXPECT_EQ(finished.status, 2) << join(arguments, " ") << '\n' << finished.err;
  return finished.err;
}

Strings quick_train(const std::string& config, const std::string& out, const Strings& settings, const Strings& more) {
  Strings arguments{"train", source_path("configs/" + config + ".yaml"),
                    "--out", out,
                    "--set", "train.steps=60",
                    "--set", "layers.train.steps=300"};
  for (const auto& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

}  // namespace archcast
