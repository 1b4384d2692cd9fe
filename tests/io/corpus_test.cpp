#include "core/files.hpp"
#include "fuzz/targets.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

/// Files named found-… can crash or hang a careless reader. The others are valid inputs for the fuzzer to start from.
TEST(FuzzCorpus, SeedsAreReadAndFindingsAreHarmless) {
  for (const auto& [name, target] : fuzz_targets()) {
    const Paths files = list_folder(source_path("tests/fuzz/corpus/" + name));
    EXPECT_FALSE(files.empty()) << name;
    for (const Path& file : files) {
      SCOPED_TRACE(file);
      bool taken = false;
      EXPECT_NO_THROW(taken = target(read_file(file)));
      EXPECT_TRUE(taken || file.filename().string().starts_with("found-"));
    }
  }
}

}  // namespace
}  // namespace archcast
