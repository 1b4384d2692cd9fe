#include "eval/device_rates.hpp"

#include "graph/kernels.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::eval {

namespace {

constexpr double small_network_bytes = 4e6;
constexpr double large_network_bytes = 2e8;

model::OperatorTraits product_of(const char* type, const graph::Shape& input, const graph::Shape& weights,
                                 const graph::Shape& output, double network_bytes = small_network_bytes) {
  model::OperatorTraits traits =
      model::describe_operators(
          graph::graph_of({.type = type, .inputs = {input, weights}, .outputs = {output}}).value())
          .front();
  traits.network_weight_bytes = network_bytes;
  const bool is_convolution = traits.kind < graph::Kind::dense;
  traits.producer = is_convolution ? graph::Kind::relu : graph::Kind::layer_norm;
  traits.consumer = is_convolution ? graph::Kind::relu : graph::Kind::add_constant;
  traits.only_reader = true;
  return traits;
}

model::OperatorTraits convolution_of(std::int64_t channels, std::int64_t kernel, std::int64_t groups) {
  return product_of("Conv", {1, channels, 28, 28}, {channels, channels / groups, kernel, kernel},
                    {1, channels, 28, 28});
}

model::OperatorTraits dense_of(std::int64_t rows, double network_bytes) {
  return product_of("MatMul", {rows, 512}, {512, 2048}, {rows, 2048}, network_bytes);
}

model::OperatorTraits with_weights_in(model::OperatorTraits traits, model::OperatorTraits::Precision precision,
                                      int bits) {
  traits.precision = precision;
  traits.widens = precision == model::OperatorTraits::Precision::integer;
  traits.weight_bytes *= bits / 32.0;
  traits.network_weight_bytes *= bits / 32.0;
  return traits;
}

}  // namespace

DeviceRates device_rates(const model::Output& latency_head) {
  using enum model::OperatorTraits::Precision;
  const auto rate = [&](const model::OperatorTraits& traits) {
    const data::Estimate ms =
        model::as_operator_regressor(latency_head.regressor)->predict_each({traits}, false).front();
    const double millions = traits.macs / 1e6;
    return data::Estimate{millions / ms.value, millions / ms.high, millions / ms.low};
  };
  const model::OperatorTraits long_sequence = dense_of(256, large_network_bytes);
  const model::OperatorTraits step = dense_of(1, large_network_bytes);
  return {.of_work = {{"3×3 convolutions", rate(convolution_of(128, 3, 1))},
                      {"1×1 convolutions", rate(convolution_of(256, 1, 1))},
                      {"grouped convolutions", rate(convolution_of(256, 3, 32))},
                      {"depthwise convolutions", rate(convolution_of(256, 3, 256))},
                      {"dense layers on 256 tokens", rate(long_sequence)},
                      {"dense layers on 16 tokens", rate(dense_of(16, large_network_bytes))},
                      {"decode steps", rate(step)},
                      {"attention's products", rate(product_of("MatMul", {8, 256, 64}, {8, 64, 256}, {8, 256, 256}))}},
          .int8_over_float = rate(with_weights_in(long_sequence, integer, 8)).value / rate(long_sequence).value,
          .int4_over_float = rate(with_weights_in(step, packed, 4)).value / rate(step).value,
          .aligned_over_odd = rate(convolution_of(64, 3, 1)).value / rate(convolution_of(67, 3, 1)).value,
          .cached_over_uncached = rate(dense_of(1, small_network_bytes)).value / rate(step).value};
}

}  // namespace archcast::eval
