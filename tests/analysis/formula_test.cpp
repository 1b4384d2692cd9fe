#include <algorithm>

#include "analysis/formula/breeding.hpp"
#include "analysis/formula/evolution.hpp"
#include "analysis/formula/source.hpp"
#include "eval/evaluate.hpp"
#include "support/support.hpp"

namespace archcast::analysis::formula {
namespace {

const std::vector<Code> every_operation{
#define X(name, operands, result) Code::name,
    ARCHCAST_OPERATIONS(X)
#undef X
};

Samples make_samples(int rows, const std::function<double(double, double, double)>& law, Loss loss = Loss::absolute) {
  Rng rng(1);
  Samples samples{{{}, {}, {}}, {}, loss};
  for (int row = 0; row < rows; ++row) {
    for (auto& column : samples.variables) column.push_back(0.5 + (4 * rng.uniform()));
    samples.targets.push_back(law(samples.variables[0][row], samples.variables[1][row], samples.variables[2][row]));
  }
  return samples;
}

/// From words such as "x0 2 div".
Program assemble(const std::string& text) {
  Program program;
  for (const std::string& word : words(text)) {
    Instruction<float>& step = program.instructions[program.size++];
    if (const auto value = parse_number(word))
      step = {Code::constant, 0, static_cast<float>(*value)};
    else if (word.starts_with('x'))
      step = {Code::variable, static_cast<std::uint16_t>(word[1] - '0')};
    else
      step = {static_cast<Code>(std::ranges::find(code_names, word) - code_names.begin())};
  }
  return program;
}

class Evaluators : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!make(make_samples(1, [](auto...) { return 1; }).packed()))
      GTEST_SKIP() << "there is no GPU, or the build has no CUDA";
  }
  static std::unique_ptr<Evaluator> make(const PackedRows& rows) {
    if (GetParam() == "scalar") return scalar_evaluator(rows);
    return GetParam() == "simd" ? simd_evaluator(rows, 2) : cuda_evaluator(rows, 0);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Evaluators, testing::Values("scalar", "simd", "cuda"),
                         [](const auto& test) { return test.param; });

TEST_P(Evaluators, FollowTheStatedRules) {
  const PackedRows rows({{3}}, {1}, {1}, false);
  const auto top = [&](const char* text) { return make(rows)->values(assemble(text)).front(); };
  for (const auto& [text, expected] : std::map<const char*, float>{{"", 0},
                                                                   {"add", 0},
                                                                   {"x0 add add nop", 3},
                                                                   {"cos", 1},
                                                                   {"x0 2 div", 1.5},
                                                                   {"x0 0 div", INFINITY},
                                                                   {"0 log", -INFINITY},
                                                                   {"200 exp", INFINITY},
                                                                   {"-200 exp", 0},
                                                                   {"1e30 square", INFINITY},
                                                                   {"1e30 square log", INFINITY},
                                                                   {"1e30 square tanh", 1},
                                                                   {"x0 2 greater", 1},
                                                                   {"x0 2 less", 0},
                                                                   {"x0 3 equal", 1},
                                                                   {"x0 2 min", 2},
                                                                   {"x0 2 max neg", -3},
                                                                   {"x0 square sqrt", 3},
                                                                   {"-1 log 2 max", 2}})
    EXPECT_FLOAT_EQ(top(text), expected) << text;
  for (const char* text :
       {"0 0 div", "-1 log", "-1 sqrt", "1e6 sin", "-1 log exp", "-1 log tanh", "-1 log log", "2 -1 log min"})
    EXPECT_TRUE(std::isnan(top(text))) << text;
}

TEST_P(Evaluators, AgreeWithTheReferenceOnRandomPrograms) {
  const PackedRows rows = make_samples(300, [](auto...) { return 1; }).packed();
  Rng rng(0);
  double differing = 0;
  constexpr int programs = 1500;
  for (int index = 0; index < programs; ++index) {
    // Without the elementary functions, which differ in their last digits, the results are the very same.
    const bool exact = index % 2 == 0;
    Program program{static_cast<int>(rng.below(exact ? longest_program + 1 : 12))};
    for (auto& step : program.instructions) {
      do {
        step = {static_cast<Code>(rng.below(rng.below(2) == 0 ? 3 : code_count)),
                static_cast<std::uint16_t>(rng.below(3)), static_cast<float>(rng.normal())};
      } while (exact && step.code >= Code::sin && step.code != Code::square && step.code != Code::sqrt);
    }
    const auto expected = scalar_evaluator(rows)->values(program);
    const auto found = make(rows)->values(program);
    for (std::size_t row = 0; row < found.size(); ++row) {
      if (found[row] == expected[row] || (std::isnan(found[row]) && std::isnan(expected[row]))) continue;
      ASSERT_FALSE(exact) << "program " << index << ", row " << row;
      differing += std::abs(found[row] - expected[row]) <= 1e-3 * (1 + std::abs(expected[row])) ? 0 : 1;
    }
  }
  EXPECT_LT(differing / programs / rows.count(), 1e-4);
}

TEST_P(Evaluators, FitTheTermsAndLetNanLose) {
  const auto law = [](double x, double y, double) { return 7 + (2 * x * y) + (3e-9 * 1e9 / x); };
  const PackedRows rows = make_samples(700, law, Loss::relative).packed();
  const auto fits = make(rows)->fit(
      std::array{assemble("x0 x1 mul 1e9 x0 div"), assemble("x0 -1 add log"), assemble("x2 x2 4")}, 30, 601);
  EXPECT_LT(fits[0].error, 1e-4);
  EXPECT_THAT(std::span(fits[0].weights, 3), ElementsAre(testing::DoubleNear(7, 0.01), testing::DoubleNear(2, 0.001),
                                                         testing::DoubleNear(3e-9, 1e-11)));
  EXPECT_EQ(fits[1].error, INFINITY);
  EXPECT_EQ(fits[2].weights[2], 0);

  for (const Loss loss : {Loss::relative, Loss::classes}) {
    const PackedRows others =
        make_samples(
            500, [&](auto... x) { return loss == Loss::relative ? law(x...) : (law(x...) > 20 ? 1 : -1); }, loss)
            .packed();
    const Breeder breeder(others.view(0, 500), 3, {Code::add, Code::mul, Code::div, Code::max}, 32);
    Rng rng(2);
    std::vector<Program> programs(200);
    std::ranges::generate(programs, [&] { return breeder.random_program(rng); });
    const auto same = [](const Fit& a, const Fit& b) {
      return a.error == b.error || std::abs(a.error - b.error) < 0.003;
    };
    EXPECT_TRUE(
        std::ranges::equal(make(others)->fit(programs, 7, 450), scalar_evaluator(others)->fit(programs, 7, 450), same));
  }
}

TEST(Simplify, KeepsValuesAndShortens) {
  const auto text = [](const char* program) {
    return to_text(simplify(to_expression(assemble(program), {0, {0, 1}})), {"x", "y"});
  };
  EXPECT_EQ(text("x0 2 mul 3 mul 1 add x1 neg add 4 add"), "6 * x - y + 5");
  EXPECT_EQ(text("x0 x0 mul x1 2 mul div"), "0.5 * square(x) / y");
  EXPECT_EQ(text("x0 x0 add x1 x1 max exp log add"), "2 * x + y");

  const Samples samples = make_samples(20, [](auto...) { return 1; });
  const PackedRows rows = samples.packed();
  const Breeder breeder(rows.view(0, 20), 3,
                        {Code::add, Code::mul, Code::div, Code::neg, Code::square, Code::min, Code::tanh}, 40);
  Rng rng(0);
  for (int index = 0; index < 2000; ++index) {
    const Expression expression = to_expression(
        breeder.child(breeder.random_program(rng), breeder.random_program(rng), rng), {0, {1, -1, 2, 1, 0, 3, 1}});
    ASSERT_LE(expression.size(), 40);
    const auto before = evaluate(expression, samples);
    const auto after = evaluate(simplify(expression), samples);
    for (std::size_t row = 0; row < before.size(); ++row) {
      if (std::abs(before[row]) < 1e9) {
        ASSERT_NEAR(after[row], before[row], 1e-8 * (1 + std::abs(before[row])))
            << to_text(expression, {"x", "y", "z"});
      }
    }
  }
}

TEST(Evolution, RecoversAFormulaTheSameAtAnyThreadCount) {
  const Samples samples = make_samples(
      200, [](double x, double y, double z) { return (2.5 * x * y / z) + (3 * std::sqrt(z)); }, Loss::relative);
  std::vector<std::vector<Expression>> results;
  for (const int threads : {1, 3}) {
    results.push_back(evolve(samples,
                             {.population = 4096,
                              .operations = every_operation,
                              .generations = 60,
                              .seconds = 1e9,
                              .runner = {.threads = threads}},
                             [&](const PackedRows& rows) { return simd_evaluator(rows, threads); })
                          .expressions);
  }
  EXPECT_TRUE(results[0] == results[1]);
  const auto front = choose_front(results[0], samples);
  const FrontEntry& pick = front[pick_from(front, samples)];
  EXPECT_LT(pick.valid_error, 1e-9);
  EXPECT_LE(pick.expression.size(), 12) << to_text(pick.expression, {"x", "y", "z"});
}

TEST(Source, NamesAreIdentifiersWhateverTheHeaders) {
  EXPECT_THAT(identifiers({"Batch Size", "lambda", "2x", "*/ a", "größe", "a", "a", "sqrt"}),
              ElementsAre("Batch_Size", "lambda_", "x2x", "x_a", "gr_e", "a", "a_", "sqrt_"));
}

}  // namespace
}  // namespace archcast::analysis::formula
