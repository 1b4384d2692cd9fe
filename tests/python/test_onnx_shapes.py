"""Every shape and type that archcast works out must be the one that ONNX Runtime computes."""

import random
import unittest
import warnings

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_support import OnnxCase

onnxruntime.set_default_logger_severity(4)

# archcast may name these as unknown, and then only guesses their shapes.
GUESSED = {"BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix", "MaxUnpool", "Compress", "Scan"}


def run(model, inputs):
    """The outputs by name, or None if ONNX Runtime refuses the model or gives more than tensors of numbers."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        results = session.run(None, inputs)
    except Exception:  # Its exceptions share no other base.
        return None
    if not all(map(is_numeric, results)):
        return None
    return {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}


def is_numeric(array):
    return isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "fiub" and array.dtype.isbuiltin == 1


def declare(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


class RandomGraph:
    """Each step adds a random node, and keeps it if ONNX Runtime can run it."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.opset = self.rng.choice([13, 17, 18, 19, 21])
        self.inputs = {
            f"x{rank}": np.ones([self.rng.randint(1, 9) for _ in range(rank)], "float32") for rank in (2, 3, 4)
        }
        self.arrays, self.nodes, self.stored = dict(self.inputs), [], []
        for _ in range(25):
            self.step()

    def model(self, nodes):
        outputs = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output]
        inputs = [declare(name, array) for name, array in self.inputs.items()]
        graph = helper.make_graph(nodes, "random", inputs, outputs, self.stored)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def step(self):
        x = self.rng.choice(list(self.arrays))
        kind, operands, attributes = self.rng.choice(self.choices(x, self.arrays[x].shape or (1,)))
        names = [x]
        for operand in operands:
            if not isinstance(operand, str):
                self.stored.append(numpy_helper.from_array(np.asarray(operand), f"k{len(self.stored)}"))
            names.append(operand if isinstance(operand, str) else self.stored[-1].name)
        count = 2 if kind in ("Split", "TopK") else 1
        node = helper.make_node(kind, names, [f"t{len(self.nodes)}_{at}" for at in range(count)], **attributes)
        results = run(self.model([*self.nodes, node]), self.inputs)
        if results and all(0 < result.size < 20_000 for result in results.values()):
            self.nodes.append(node)
            self.arrays |= results

    def choices(self, x, shape):
        rng, rank = self.rng, len(shape)
        axis, other = rng.randrange(-rank, rank), rng.choice(list(self.arrays))
        sizes = [name for name, node in ((n.output[0], n) for n in self.nodes) if node.op_type == "Shape"] or [other]

        def some(low, high, count):
            return [rng.randint(low, high) for _ in range(count)]

        spatial, channels = max(rank - 2, 1), shape[min(1, rank - 1)]
        kernel = some(1, 3, spatial)
        padding = rng.choice(
            [{"pads": [rng.randrange(size) for size in kernel * 2]}, {"auto_pad": rng.choice(["SAME_UPPER", "VALID"])}]
        )
        window = {"kernel_shape": kernel, "strides": some(1, 3, spatial)} | padding
        kept = {"keepdims": rng.randint(0, 1)}
        scales = np.array([1] * (rank - spatial) + [rng.choice([0.6, 1.5, 2, 0.7]) for _ in kernel], "float32")
        return [
            ("Conv", [np.ones([3, channels, *kernel], "float32")], window),
            ("ConvTranspose", [np.ones([channels, 2, *kernel], "float32")], window),
            (rng.choice(["MaxPool", "AveragePool"]), [], window | {"ceil_mode": rng.randint(0, 1)}),
            ("MatMul", [np.ones([shape[-1], *some(1, 5, rng.randint(0, 1))], "float32")], {}),
            (rng.choice(["Add", "Greater", "Equal", "Max", "Pow"]), [rng.choice([x, other])], {}),
            ("Cast", [], {"to": rng.choice([TensorProto.INT32, TensorProto.FLOAT, TensorProto.DOUBLE])}),
            ("Transpose", [], {"perm": rng.sample(range(rank), rank)}),
            ("Reshape", [rng.choice([[0, -1], [-1, shape[-1]], [1, -1, 1], rng.choice(sizes)])], {}),
            ("Slice", [some(-9, 9, 1), some(-9, 9, 1), [axis], [rng.choice([-2, -1, 1, 3])]], {}),
            ("Pad", [some(-1, 2, 2 * rank)], {}),
            ("Resize", ["", scales], {}),
            ("Concat", [x], {"axis": axis}),
            ("Split", [], {"axis": axis} | ({"num_outputs": 2} if self.opset >= 18 else {})),
            ("Gather", [np.zeros(some(1, 3, rng.randint(0, 2)), "int64")], {"axis": axis}),
            ("Tile", [some(1, 2, rank)], {}),
            ("Expand", [rng.choice([[2, *[1] * rank], rng.choice(sizes)])], {}),
            ("ReduceSum", [[axis]], kept),
            ("ArgMax", [], kept | {"axis": axis}),
            ("TopK", [[rng.randint(1, shape[axis])]], {"axis": axis}),
            (rng.choice(["Unsqueeze", "Squeeze"]), [[axis]], {}),
            ("Flatten", [], {"axis": axis}),
            (rng.choice(["Shape", "Size", "Softmax", "GlobalAveragePool"]), [], {}),
        ]


class Shapes(OnnxCase):
    def difference(self, model, inputs, results):
        """The outputs whose shape or type is not that of the results. It gives samples only where they are needed."""
        name = self.save(model)
        (self.folder / "calls").mkdir(exist_ok=True)
        np.savez(self.folder / "calls/only.npz", **inputs)
        # A declared size of 0 counts as open, since some exporters mean that.
        found = None if any(array.size == 0 for array in inputs.values()) else self.inspect(name)
        if found is None or found["deciding_inputs"]:
            found = self.inspect(name, "--data", "calls")
        if GUESSED.intersection(found["unknown_operators"]):
            return {}
        own = {key: (shape, found["output_types"][key]) for key, shape in found["outputs"].items()}
        right = {key: (list(array.shape), array.dtype.name) for key, array in results.items()}
        return {key: (own.get(key), value) for key, value in right.items() if own.get(key) != value}

    def test_random_graphs(self):
        compared = 0
        for seed in range(60):
            graph = RandomGraph(seed)
            model = graph.model(graph.nodes)
            results = run(model, graph.inputs)
            self.assertEqual(self.difference(model, graph.inputs, results), {}, onnx.printer.to_text(model))
            compared += len(results)
        self.assertGreater(compared, 600)

    def test_onnxs_own_operator_tests(self):
        """The declared outputs are removed, and all small inputs but the first become constants."""
        with warnings.catch_warnings(action="ignore"):
            cases = collect_testcases(None)
        compared = 0
        for case in cases:
            model, arrays = onnx.ModelProto(), case.data_sets[0][0]
            model.CopyFrom(case.model)
            if not arrays or not all(map(is_numeric, arrays)) or model.opset_import[0].version < 7:
                continue
            inputs = {given.name: np.asarray(array) for given, array in zip(model.graph.input, arrays, strict=True)}
            for name in list(inputs)[1:]:
                if inputs[name].ndim < 2:
                    model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
            del model.graph.input[:], model.graph.value_info[:]
            model.graph.input.extend(declare(name, array) for name, array in inputs.items())
            for output in model.graph.output:
                output.ClearField("type")
            # A model is refused if it has nothing to run, as with Shape alone, or with empty inputs.
            inputs["spare"] = np.ones(1, "float32")
            model.graph.input.append(declare("spare", inputs["spare"]))
            model.graph.node.append(helper.make_node("Neg", ["spare"], ["negated"]))
            model.graph.output.add(name="negated")
            if results := run(model, inputs):
                compared += 1
                with self.subTest(case.name):
                    self.assertEqual(self.difference(model, inputs, results), {})
        self.assertGreater(compared, 1200)


if __name__ == "__main__":
    unittest.main()
