"""Functions that make the networks of two public benchmarks, as a user would write them. The weights are absent."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import onnx

NB201_OPERATIONS = ["none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3"]
NB201_EDGES = {"first": (0, 1), "second": (0, 2), "third": (1, 2), "fourth": (0, 3), "fifth": (1, 3), "sixth": (2, 3)}


class Writer:
    def __init__(self, side: int) -> None:
        self.side = side
        self.nodes: list[str] = []
        self.weights = ["float zero = {0.0}"]

    def add(self, operator: str, *inputs: str) -> str:
        self.nodes.append(f"t{len(self.nodes)} = {operator}({','.join(inputs)})")
        return f"t{len(self.nodes) - 1}"

    def weight(self, shape: Sequence[int]) -> str:
        self.weights.append(f'float{list(shape)} w{len(self.weights)} = ["location": "absent"]')
        return f"w{len(self.weights) - 1}"

    def conv(self, x: str, before: int, after: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> str:
        operator = f"Conv<pads={[kernel // 2] * 4},strides={[stride] * 2},group={groups}>"
        return self.add(operator, x, self.weight([after, before // groups, kernel, kernel]), self.weight([after]))

    def classify(self, x: str, channels: int, classes: int) -> bytes:
        pooled = self.add("Flatten", self.add("GlobalAveragePool", x))
        logits = self.add("Gemm", pooled, self.weight([channels, classes]), self.weight([classes]))
        graph = f"(float[1,3,{self.side},{self.side}] x) => (float[] {logits}) <{','.join(self.weights)}>"
        text = f'<ir_version: 8, opset_import: ["": 17]> net {graph} {{{" ".join(self.nodes)}}}'
        return bytes(onnx.parser.parse_model(text).SerializeToString())


def nb201(point: Mapping[str, Any]) -> bytes:
    return _nb201(tuple(point[edge] for edge in NB201_EDGES))


@functools.cache
def _nb201(operations: tuple[str, ...]) -> bytes:
    """As the benchmark's own code has it, where `none` multiplies by zero."""
    net = Writer(32)

    def edge(operation: str, x: str, channels: int) -> str:
        if operation.startswith("nor_conv"):
            return net.conv(net.add("Relu", x), channels, channels, int(operation[-1]))
        if operation == "avg_pool_3x3":
            return net.add("AveragePool<kernel_shape=[3,3],pads=[1,1,1,1]>", x)
        return net.add("Mul", x, "zero") if operation == "none" else x

    x = net.conv("x", 3, 16, 3)
    for channels in (16, 32, 64):
        if channels > 16:
            main = net.conv(net.add("Relu", x), channels // 2, channels, 3, 2)
            main = net.conv(net.add("Relu", main), channels, channels, 3)
            pooled = net.add("AveragePool<kernel_shape=[2,2],strides=[2,2]>", x)
            x = net.add("Add", main, net.conv(pooled, channels // 2, channels))
        for _ in range(5):
            states = {0: x}
            for operation, (source, target) in zip(operations, NB201_EDGES.values(), strict=True):
                term = edge(operation, states[source], channels)
                states[target] = net.add("Add", states[target], term) if target in states else term
            x = states[3]
    x = net.add("BatchNormalization", x, *(net.weight([64]) for _ in range(4)))
    return net.classify(net.add("Relu", x), 64, 10)


def accel(point: Mapping[str, Any]) -> bytes:
    """EfficientNet-B0's widths and strides."""
    net = Writer(224)

    def swish(x: str) -> str:
        return net.add("Mul", x, net.add("Sigmoid", x))

    x, before = swish(net.conv("x", 3, 32, 3, 2)), 32
    for block, (after, first_stride) in enumerate(
        zip((16, 24, 40, 80, 112, 192, 320), (1, 2, 2, 2, 1, 2, 1), strict=True)
    ):
        expansion, kernel, layers, squeezes = (point[f"block{block}_{name}"] for name in ("e", "k", "l", "se"))
        for layer in range(layers):
            stride, wide = first_stride if layer == 0 else 1, before * expansion
            y = swish(net.conv(x, before, wide)) if expansion > 1 else x
            y = swish(net.conv(y, wide, wide, kernel, stride, groups=wide))
            if squeezes:
                gate = swish(net.conv(net.add("GlobalAveragePool", y), wide, before // 4))
                y = net.add("Mul", y, net.add("Sigmoid", net.conv(gate, before // 4, wide)))
            y = net.conv(y, wide, after)
            x, before = net.add("Add", x, y) if stride == 1 and before == after else y, after
    return net.classify(swish(net.conv(x, 320, 1280)), 1280, 1000)
