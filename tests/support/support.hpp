#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <functional>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"
#include "data/frame.hpp"
#include "data/tasks.hpp"
#include "space/space.hpp"

namespace archcast {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline constexpr const char* smallest_ofa =
    "2-3-3_2-3-3_0-0-0_0-0-0_2-3-3_2-3-3_0-0-0_0-0-0_2-3-3_2-3-3_0-0-0_0-0-0_2-3-3_2-3-3_0-0-0_0-0-0_2-3-3_2-3-3_0-0-0_"
    "0-0-0";

/// A temporary folder.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string operator/(const std::string& name) const { return path_ / name; }
  std::string write(const std::string& name, std::string_view content) const;

 private:
  Path path_;
};

/// A path in the repository.
std::string source_path(const std::string& name);
/// A path in $ARCHCAST_DATA, or an empty one if it is not there.
Path public_data(const std::string& name);
inline constexpr const char* no_public_data = "ARCHCAST_DATA does not hold this data; see datasets/README.md";

/// The message of the UserError that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

data::Frame table_of(const std::string& csv);
std::vector<double> numbers(const data::Frame& table, const std::string& header);

/// Made-up labels: accuracy rises with log MACs, and latency on "phone" and "board" with MACs and depth.
data::Frame synthetic_table(const space::Space& space, int architectures, std::uint64_t seed = 1);
/// Classes "c0", "c1" and so on with 1 to 4 images each, clustered around a direction for each.
data::ClassFeatures synthetic_features(int classes, int width, std::uint64_t seed = 1);
/// Made-up accuracies on tasks of 3 to 6 of those classes, each of which has a difficulty of its own.
data::Frame synthetic_tasks(const space::Space& space, int classes, int rows, std::uint64_t seed = 1);

struct Finished {
  int status = 0;
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
};

/// The archcast binary, running.
class Process {
 public:
  explicit Process(const Strings& arguments);
  void signal(int number) const;
  Finished wait() const;

 private:
  Scratch output_;
  pid_t id_ = 0;
};

inline Finished run(const Strings& arguments) { return Process(arguments).wait(); }
/// The same, and a failure of the test unless it succeeds.
Finished succeed(const Strings& arguments);
/// Its standard error, and a failure of the test unless the status is 2.
std::string refused(const Strings& arguments);

/// `train` with a shipped config, shrunk to take a second or two, and then `more` arguments.
Strings quick_train(const std::string& config, const std::string& out, const Strings& settings,
                    const Strings& more = {});

}  // namespace archcast
