"""Makes small ONNX models, by hand and from PyTorch."""

import json
import warnings

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import Case


def floats(name, *shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape or None)


def weights(name, *shape):
    return numpy_helper.from_array(np.random.default_rng(0).normal(0, 0.1, shape).astype("float32"), name)


def model_of(nodes, inputs, initializers=(), output="y", opset=17, **graph):
    body = helper.make_graph(nodes, "test", inputs, [floats(output)], initializers, **graph)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("mine", 1)]
    return helper.make_model(body, opset_imports=opsets, ir_version=8)


def parsed(text, *initializers, opset=17):
    """A graph in ONNX's textual syntax, from its inputs on. The shapes of its outputs are left open."""
    opsets = f'["" : {opset}, "com.microsoft" : 1, "mine" : 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> test {text}")
    model.graph.initializer.extend(initializers)
    return model


def small_cnn(channels=8, side=16, blocks=1, activation="Relu", batch=1):
    """A stem, and then blocks of a 3x3 convolution and an activation."""
    nodes, stored, last = [], [], "x"
    for at in range(blocks + 1):
        stored.append(weights(f"w{at}", channels, channels if at else 3, 3, 3))
        nodes.append(helper.make_node("Conv", [last, f"w{at}"], [f"c{at}"], f"conv{at}", pads=[1] * 4))
        last = "y" if at == blocks else f"a{at}"
        domain = None if onnx.defs.has(activation) else "mine"
        nodes.append(helper.make_node(activation, [f"c{at}"], [last], f"act{at}", domain=domain))
    return model_of(nodes, [floats("x", batch, 3, side, side)], stored)


def small_cnn_macs(channels=8, side=16, blocks=1):
    return side * side * 9 * channels * (3 + blocks * channels)


class OnnxCase(Case):
    def save(self, model, name="m.onnx", **options):
        (self.folder / name).parent.mkdir(exist_ok=True)
        onnx.save(model, self.folder / name, **options)
        return name

    def export(self, module, example, name="m.onnx", **options):
        import torch  # The wheel is tested where there is none.

        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(module.eval(), example, self.folder / name, dynamo=False, input_names=["x"], **options)
        return name

    def json(self, *arguments):
        return json.loads(self.archcast(*arguments, "--json").stdout)

    def inspect(self, name, *flags):
        return self.json("data", "inspect", name, *flags)

    def refused(self, *arguments):
        return self.archcast(*arguments, status=2).stderr
