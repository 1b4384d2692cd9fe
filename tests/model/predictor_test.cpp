#include "core/version.hpp"
#include "data/label_table.hpp"
#include "eval/evaluate.hpp"
#include "model/adapt.hpp"
#include "model/export_metadata.hpp"
#include "model/fit.hpp"
#include "model/model_file.hpp"
#include "model/networks.hpp"
#include "model/seen_space.hpp"
#include "model/suggest.hpp"
#include "search/search.hpp"
#include "space/registry.hpp"
#include "support/learning.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

const model::Networks no_networks = [](std::string_view purpose) -> const model::NetworkLibrary& {
  fail("{} is not to be had", purpose);
};

model::Predictor fit_without_networks(const data::Dataset& dataset, const Runner& runner = {}) {
  model::Journal none;
  return model::fit(dataset, {.predictor = {.model = {.inducing = 12}}}, no_networks, runner, none);
}

TEST(Spaces, MayHaveRealVariablesAndFeaturesOfTheirOwnEdges) {
  const auto truth = [](const space::Architecture& architecture) {
    return WiredSpace::edges(architecture).size() - (4 * architecture.numbers.front()) + architecture.choices.front();
  };
  const data::Dataset dataset = wired_dataset(80, truth);
  const model::Predictor predictor = fit_without_networks(dataset);
  EXPECT_LT(eval::evaluate(predictor, dataset, {.rows = eval::EvaluatedRows::test}, {})
                .front()
                .overall.model.of(eval::Metric::rmse),
            0.1);

  search::SearchOptions options;
  options.objectives = {{"score", data::Direction::maximize}};
  options.budget = 1000;
  options.count = 1;
  const search::SearchResult found = search::find_best({predictor}, options, nullptr, {});
  EXPECT_EQ(truth(found.archive.candidates()[found.best.front()].architecture), 7);
}

/// Accuracy, latency on two devices, and both in a context that was adapted to.
class StoredModel : public testing::Test {
 protected:
  StoredModel() {
    const space::SpacePtr space = space::make_space({"nb201"});
    data::Frame table = synthetic_table(*space, 16);
    const model::Predictor trained = fit_without_networks(data::parse_dataset(table, space, {}, {}));
    for (const char* column : {"hardware", "task"}) table.fill_column(column, "new");
    const data::Dataset fresh = data::parse_dataset(table.select({0, 2, 4, 6, 8}), space, {}, {});
    predictor = model::adapt(trained, fresh, {}, {}).predictor;
    bytes = model::store_model(predictor).serialise();
  }

  model::Predictor read(const std::string& content) const {
    return model::read_model(scratch.write("model.safetensors", content), no_networks, {});
  }

  Scratch scratch;
  model::Predictor predictor;
  std::string bytes;
};

TEST_F(StoredModel, PredictsExactlyAsBeforeAndIsSavedTheSame) {
  const auto architectures = model::sample_within_range(predictor, 20, 1);
  for (const std::string& file : {bytes, model::safetensors_export(predictor, "")}) {
    const model::Predictor restored = read(file);
    EXPECT_TRUE(model::store_model(restored).serialise() == bytes);
    for (const data::Context& context :
         {data::Context{.hardware = "phone"}, data::Context{.task = "new", .hardware = "new"}}) {
      const model::Predictions expected = predictor.predict(architectures, context, {});
      const model::Predictions found = restored.predict(architectures, context, {});
      for (std::size_t label = 0; label < 2; ++label) {
        for (std::size_t row = 0; row < architectures.size(); ++row) {
          const auto numbers = [&](const model::Predictions& of) {
            return std::array{of.estimates[label][row].value, of.estimates[label][row].low,
                              of.estimates[label][row].high};
          };
          EXPECT_EQ(numbers(found), numbers(expected));
        }
      }
    }
  }
}

TEST_F(StoredModel, IsRefusedWithAnyBitFlippedOrCutShort) {
  Rng rng(0);
  for (int draw = 0; draw < 60; ++draw) {
    // The header is a small part of the file, so half the draws aim at it.
    std::string damaged = bytes;
    const std::size_t at = rng.below(draw % 2 == 0 ? bytes.size() : bytes.find("]}}"));
    damaged[at] = static_cast<char>(damaged[at] ^ (1U << rng.below(8)));
    EXPECT_THAT(error_of([&] { read(damaged); }), HasSubstr("model.safetensors: ")) << at;
  }
  bytes.back() ^= 1;
  EXPECT_THAT(error_of([&] { read(bytes); }), HasSubstr("checksum"));
  EXPECT_THAT(error_of([&] { read(bytes.substr(0, bytes.size() / 2)); }), HasSubstr("cut short"));
}

TEST_F(StoredModel, OfANewerVersionIsNamedAsSuch) {
  model::ModelContent content = model::store_model(predictor);
  content.manifest["version"] = model_version + 1;
  EXPECT_THAT(error_of([&] { read(content.serialise()); }), HasSubstr("newer archcast"));
}

TEST(SafetensorsHeader, MustBeStrictJson) {
  const std::string file = io::Safetensors{{}, {{"w", io::StoredTensor::of(std::vector{1.0F})}}}.serialise();
  EXPECT_THAT(io::Safetensors::parse(file).tensors.at("w").values<float>(), ElementsAre(1));
  EXPECT_THAT(error_of([&] { io::Safetensors::parse(replace_all(file, "\"w\"", "'w'")); }),
              HasSubstr("not a JSON object"));
  EXPECT_THAT(error_of([&] { io::Safetensors::parse(replace_all(file, "[1]", "[0]")); }),
              HasSubstr("size of its shape"));
}

TEST(Fit, AsksForANetworkOnlyWhereThatCanHelp) {
  const auto outcome = [](int rows, const model::FitOptions& options) {
    model::Journal none;
    return error_of([&] {
      model::fit(
          wired_dataset(rows, [](const space::Architecture& architecture) { return architecture.numbers.front(); }),
          options, no_networks, {}, none);
    });
  };
  EXPECT_EQ(outcome(100, {}), "no error");
  EXPECT_THAT(outcome(1500, {}), HasSubstr("the graph encoder"));
  EXPECT_THAT(outcome(100, {.network = model::NetworkUse::always}), HasSubstr("the graph encoder"));
  EXPECT_THAT(outcome(100, {.predictor = {.objective = {.noise = 1}}}), HasSubstr("noised nodes"));
}

TEST(ModelFile, IsNotTakenForAZipWhateverTheLengthOfItsHeader) {
  const Scratch scratch;
  const model::ModelContent content = model::store_model(model::Predictor::for_space(space::make_space({})));
  const auto header_length = [](const std::string& bytes) { return (bytes[0] & 0xFF) + (256 * (bytes[1] & 0xFF)); };
  const int padding = 'P' + (256 * 'K') - header_length(content.serialise({{"padding", ""}}));
  const std::string bytes = content.serialise({{"padding", std::string(padding, 'x')}});
  ASSERT_THAT(bytes, testing::StartsWith("PK"));
  EXPECT_EQ(error_of([&] { model::read_model(scratch.write("model.safetensors", bytes), {}, {}); }), "no error");
}

}  // namespace

}  // namespace archcast
