// The probes that are neither image networks nor transformers.
#include <fmt/format.h>
#include <functional>
#include <utility>
#include "measure/probes/families.hpp"

namespace archcast::measure {

void write_plain_operators(ProbeNetwork& net) {
  const std::int64_t width = net.aligned(static_cast<double>(net.size_between(8, 1024)));
  const std::int64_t rows = net.size_between(4, 256);
  const graph::Shape shape{1, std::max<std::int64_t>(1, net.size_between(4e3, 3e6) / (rows * width)), rows, width};
  std::string x = net.input(shape);
  const std::string other = net.node("Abs", {x});
  const auto unary = [&](std::initializer_list<const char*> ops) { return net.node(net.one_of(ops), {x}); };
  const auto restored = [&](const std::string& y) { return net.reshape(y, shape); };
  const std::vector<std::function<std::string()>> steps{
      [&] { return unary({"Relu", "LeakyRelu", "HardSigmoid", "Sigmoid", "Erf", "Tanh", "Sin", "Elu", "Neg"}); },
      [&] { return unary({"Softmax<axis=-1>", "Softmax<axis=1>", "LogSoftmax<axis=-1>"}); },
      [&] { return net.node(net.one_of({"Add", "Mul", "Sub", "Max"}), {x, other}); },
      [&] {
        return net.node(net.one_of({"Add", "Mul", "Div"}),
                        {x, net.weights(net.one_of<graph::Shape>({{}, {width}, {shape[1], 1, 1}}))});
      },
      [&] { return net.node("Where", {net.node("Greater", {x, other}), x, net.scalar(1)}); },
      [&] {
        return net.node("Sub", {x, unary({"ReduceMean<axes=[-1]>", "ReduceMax<axes=[-1]>", "ReduceMean<axes=[1]>",
                                          "ReduceL2<axes=[2,3]>"})});
      },
      [&] {
        return restored(
            net.transpose(x, net.one_of<graph::Shape>({{0, 2, 1, 3}, {0, 1, 3, 2}, {0, 2, 3, 1}, {0, 3, 1, 2}})));
      },
      [&] {
        const std::int64_t axis = net.one_of({2, 3});
        return net.node(fmt::format("Concat<axis={}>", axis),
                        {net.slice(x, axis, shape[axis] / 2, shape[axis]), net.slice(x, axis, 0, shape[axis] / 2)});
      },
      [&] { return net.node("Gather<axis=2>", {x, net.input({rows}, "int64")}); },
      [&] { return net.node("Expand", {net.slice(x, 2, 0, 1), net.integers(shape)}); },
      [&] { return net.node("Pad", {net.slice(x, 3, 0, width - 1), net.integers({0, 0, 0, 1, 0, 0, 0, 0})}); },
      [&] { return net.node("Cast<to=1>", {net.node("Cast<to=6>", {x})}); },
      [&] { return net.normalise(x, width, ProbeNetwork::Norm::layer); }};
  for (std::int64_t count = net.size_between(1, 6); count > 0; --count) x = net.rng.pick(steps)();
  net.output(x);
}

void write_signal(ProbeNetwork& net) {
  std::int64_t length = net.size_between(20, 8000);
  const std::int64_t width = net.aligned(static_cast<double>(net.size_between(32, length > 2000 ? 192 : 640)));
  auto channels = net.one_of<std::int64_t>({1, 80, width, width});
  std::string x = net.input({1, channels, length});
  const auto activation = net.one_of(
      {ProbeNetwork::Activation::relu, ProbeNetwork::Activation::leaky_relu, ProbeNetwork::Activation::gelu});
  for (std::int64_t count = net.size_between(1, 4); count > 0; --count) {
    const std::int64_t kernel = net.one_of({1, 3, 3, 5, 7});
    const std::int64_t stride = net.one_of({1, 1, 2});
    const std::int64_t dilation = stride == 1 ? net.one_of({1, 1, 3}) : 1;
    const std::string op = fmt::format("Conv<strides=[{}],dilations=[{}],pads=[{},{}]>", stride, dilation,
                                       dilation * (kernel / 2), dilation * (kernel / 2));
    x = net.activate(net.convolve(op, x, {width, std::exchange(channels, width), kernel}, true), activation);
    length = (length + stride - 1) / stride;
  }
  if (length < 500 && net.chance(0.6)) {
    const std::int64_t gates = net.one_of({3, 4});
    const graph::Shape matrix{1, gates * width, width};
    x = net.node(fmt::format("{}<hidden_size={}>", gates == 3 ? "GRU" : "LSTM", width),
                 {net.transpose(x, {2, 0, 1}), net.weights(matrix), net.weights(matrix)});
  } else if (net.chance(0.3)) {
    x = net.node("ConvTranspose<strides=[4]>", {x, net.weights({width, (width + 1) / 2, 8})});
  }
  net.output(x);
}

}  // namespace archcast::measure
