#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "io/csv.hpp"
#include "io/sources.hpp"
#include "io/store.hpp"
#include "io/torch_file.hpp"
#include "space/registry.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

using namespace std::string_literals;

TEST(Store, KeepsTablesFeaturesAndProvenance) {
  const Scratch scratch;
  const data::Database saved{.space = space::SpaceSpec{"nb201"},
                             .labels = table_of("arch,hardware,id,latency_ms\na,007,010,0.1\nb,café,2,\n"),
                             .features = synthetic_features(5, 8),
                             .provenance = {"made by a test"}};
  io::write_store(scratch / "s.h5", saved);
  const data::Database read = io::read_store(scratch / "s.h5");
  EXPECT_EQ(io::format_csv(read.labels), io::format_csv(saved.labels));
  EXPECT_EQ(read.space, saved.space);
  EXPECT_EQ(read.features->values, saved.features->values);
  EXPECT_EQ(read.features->offsets, saved.features->offsets);
  EXPECT_EQ(read.provenance, saved.provenance);
  EXPECT_THAT(error_of([&] { io::read_label_table({scratch / "s.h5"}, {}); }), HasSubstr("of the space nb201"));

  const std::string bytes = read_file(scratch / "s.h5");
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, bytes.size() / 2, bytes.size() - 1}) {
    EXPECT_THAT(error_of([&] { io::read_store(scratch.write("cut.h5", bytes.substr(0, size))); }),
                HasSubstr("cut.h5: the store is cut short"));
  }
}

TEST(Pickle, KeepsACallAsADescription) {
  // {"x": collections.Counter([3]), "n": -2}
  const std::string pickle =
      "\x80\x02}(X\x01\0\0\0xccollections\nCounter\n]K\x03"
      "a\x85RX\x01\0\0\0nJ\xFE\xFF\xFF\xFFu."s;
  std::string_view bytes = pickle;
  io::Unpickler unpickler;
  const io::PyValue& root = unpickler.load(bytes);
  EXPECT_EQ(root.at("x").kind, io::PyValue::Kind::object);
  EXPECT_EQ(root.at("x").text, "collections.Counter");
  EXPECT_EQ(root.at("x").item(0).item(0).number, 3);
  EXPECT_EQ(root.at("n").number, -2);
  for (std::size_t size = 0; size < pickle.size(); ++size) {
    std::string_view cut(pickle.data(), size);
    EXPECT_THAT(error_of([&] { unpickler.load(cut); }), HasSubstr("cut short"));
  }
}

TEST(TorchFile, RefusesAListThatHoldsItself) {
  const Scratch scratch;
  const io::TorchFile file(scratch.write("loop.pt", "\x80\x02]q\0h\0a."s));
  EXPECT_THAT(error_of([&] { file.array(file.root()); }), HasSubstr("nested too deeply"));
}

TEST(Help, ReadsBothPublicFolders) {
  if (public_data("help").empty()) GTEST_SKIP() << no_public_data;
  const data::Dataset help = data::parse_dataset(io::read_label_table({public_data("help/ofa/latency/v100_1.pt")}, {}),
                                                 space::make_space({}), {}, {});
  ASSERT_EQ(help.subjects.size(), 5000);
  EXPECT_EQ(help.subjects[0].architecture.numbers.front(), 204);
  EXPECT_EQ(help.values[0][0], 7.820444107055664);
  EXPECT_EQ(io::read_label_table({public_data("help/nasbench201")}, {}).rows(), 19 * 15625);
}

TEST(DiffusionNag, ReadsThePublicMetaData) {
  if (public_data("diffusionnag-nb201").empty()) GTEST_SKIP() << no_public_data;
  const data::Dataset data = data::parse_dataset(io::read_label_table({public_data("diffusionnag-nb201")}, {}),
                                                 space::make_space({"nb201"}), {}, {});
  ASSERT_EQ(data.subjects.size(), 4630);
  EXPECT_EQ(data.subjects[0].context.task, "3890");
  EXPECT_EQ(words(data.subjects[0].context.classes).size(), 20);
  EXPECT_NEAR(data.values[0][0], 74.8, 1e-5);
}

}  // namespace
}  // namespace archcast
