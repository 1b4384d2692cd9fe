#include "measure/op_cases.hpp"

#include "core/error.hpp"
#include "core/random.hpp"

namespace archcast::measure {
namespace {

using Shape = std::vector<std::int64_t>;

class Cases {
 public:
  explicit Cases(std::uint64_t seed) : rng_(seed) {}

  /// Values are uniform from -1 to 1, or from 0.1 to 2.1 for the arrays that must be positive.
  void add(const std::string& op, const std::map<std::string, int>& parameters,
           const std::map<std::string, Shape>& shapes) {
    io::ArrayGroup test{fmt::format("{}_{}d", op, shapes.at("input0").size()), {{"op", op}}};
    for (const auto& [name, value] : parameters) {
      test.name += fmt::format("_{}{}", name, value);
      test.attributes[name] = std::to_string(value);
    }
    for (const auto& [name, shape] : shapes) {
      io::Array& array = test.arrays[name] = {shape, std::vector<double>(io::element_count(shape, 1U << 24U))};
      const double shift = op == "sqrt" || name == "variance" ? 1.1 : 0;
      // Some operators differ from simpler ones only for large inputs.
      const double scale = op == "hswish" || op == "lrn" ? 8 : 1;
      for (double& value : array.values) value = static_cast<float>(shift + (scale * ((2 * rng_.uniform()) - 1)));
    }
    test.arrays["expected"] = reference_output(test);
    all.push_back(std::move(test));
  }

  void add_convolution(const std::string& op, std::map<std::string, int> parameters, const Shape& weight,
                       std::int64_t outputs) {
    for (const int bias : {0, 1}) {
      parameters["bias"] = bias;
      std::map<std::string, Shape> shapes{{"input0", image}, {"weight", weight}};
      if (bias == 1) shapes["bias"] = {outputs};
      add(op, parameters, shapes);
    }
  }

  const Shape flat{3, 4096};
  const Shape image{3, 4, 32, 32};
  std::vector<io::ArrayGroup> all;

 private:
  Rng rng_;
};

}  // namespace

int parameter(const io::ArrayGroup& test, const std::string& name, int fallback) {
  const auto found = test.attributes.find(name);
  return found == test.attributes.end() ? fallback : static_cast<int>(parse_integer(found->second).value_or(fallback));
}

std::vector<io::ArrayGroup> make_op_cases(std::uint64_t seed) {
  Cases cases(seed);
  const Shape& image = cases.image;
  for (const Shape& shape : {cases.flat, image}) {
    for (const char* op : {"relu", "leaky_relu", "elu", "abs", "tanh", "sqrt", "hswish", "softmax"})
      cases.add(op, {}, {{"input0", shape}});
    cases.add("linear", {}, {{"input0", shape}, {"weight", {32, 4096}}, {"bias", {32}}});
    cases.add("add", {}, {{"input0", shape}, {"input1", shape}});
    for (const int axis : {0, 1}) {
      cases.add("concat", {{"axis", axis}, {"inputs", 2}}, {{"input0", shape}, {"input1", shape}});
      cases.add("concat", {{"axis", axis}, {"inputs", 3}}, {{"input0", shape}, {"input1", shape}, {"input2", shape}});
    }
    const Shape channels{shape[1]};
    cases.add(
        "batch_norm", {},
        {{"input0", shape}, {"weight", channels}, {"bias", channels}, {"mean", channels}, {"variance", channels}});
  }
  for (const char* op : {"global_max_pool", "global_avg_pool"}) cases.add(op, {}, {{"input0", image}});
  for (int variant = 0; variant < 12; ++variant) {
    const int kernel = 1 + (variant / 4);
    std::map<std::string, int> window{{"kernel", kernel}, {"stride", 1 + (variant / 2 % 2)}, {"padding", variant % 2}};
    cases.add_convolution("conv2d", window, {5, 4, kernel, kernel}, 5);
    cases.add_convolution("conv_transpose2d", window, {4, 5, kernel, kernel}, 5);
    if (kernel == 1) continue;
    for (const char* op : {"max_pool2d", "avg_pool2d"}) cases.add(op, window, {{"input0", image}});
    if (kernel == 2) continue;
    auto depthwise = window;
    depthwise["groups"] = 4;
    cases.add_convolution("conv2d", depthwise, {4, 1, kernel, kernel}, 4);
    window["dilation"] = 2;
    cases.add_convolution("conv2d", window, {5, 4, kernel, kernel}, 5);
  }
  for (int variant = 0; variant < 8; ++variant)
    cases.add("lrn", {{"size", 1 + (variant / 2)}, {"bias", 1 + (variant % 2)}}, {{"input0", image}});
  cases.add("squeeze_excite", {},
            {{"input0", image}, {"weight", {8, 4, 1, 1}}, {"bias", {8}}, {"weight2", {4, 8, 1, 1}}, {"bias2", {4}}});
  return std::move(cases.all);
}

}  // namespace archcast::measure
