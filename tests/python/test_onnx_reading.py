"""Reads ONNX files, and checks their costs against PyTorch's counter and their shapes against ONNX Runtime."""

import os
import random
import unittest
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx_support import OnnxCase, floats, model_of, small_cnn, small_cnn_macs, weights
from onnxruntime import quantization
from torch.utils.flop_counter import FlopCounterMode


def integers(name, *values):
    return numpy_helper.from_array(np.array(values, "int64"), name)


class Costs(OnnxCase):
    def test_macs_and_parameters_are_pytorchs(self):
        timm.layers.set_fused_attn(False)
        for name, opset in (("test_efficientnet", 11), ("test_vit", 14), ("test_convnext", 17), ("test_resnet", 9)):
            with self.subTest(name):
                module, image = timm.create_model(name, exportable=True).eval(), torch.zeros(1, 3, 160, 160)
                with FlopCounterMode(display=False) as counter:
                    module(image)
                macs = counter.get_total_flops() // 2
                # Random values keep the exporter from sharing equal tensors.
                count = sum(torch.nn.init.normal_(tensor).numel() for tensor in module.parameters())
                found = self.inspect(self.export(module, image, opset_version=opset, do_constant_folding=False))
                self.assertEqual((found["macs"], found["params"], found["unknown_operators"]), (macs, count, []))

    def test_recurrent_networks_count_every_step(self):
        for kind, gates in ((torch.nn.LSTM, 4), (torch.nn.GRU, 3), (torch.nn.RNN, 1)):
            found = self.inspect(self.export(kind(10, 20, bidirectional=True), torch.zeros(7, 1, 10)))
            self.assertEqual(found["macs"], 7 * 2 * gates * 20 * (10 + 20))

    def test_traffic_and_peak_memory(self):
        found = self.inspect(self.save(small_cnn()))
        image, features, kernels = 4 * 3 * 256, 4 * 8 * 256, 4 * 9 * 8 * (3 + 8)
        self.assertEqual(
            (found["traffic_bytes"], found["peak_memory_bytes"]), (image + 7 * features + kernels, 2 * features)
        )
        self.assertEqual(found["operators"], {"Conv": 2, "Relu": 2})

    def test_half_and_quantised_models_have_the_same_macs(self):
        class Images(quantization.CalibrationDataReader):
            def __init__(self):
                self.left = [{"x": np.ones((1, 3, 8, 8), "float32")}]

            def get_next(self):
                return self.left.pop() if self.left else None

        class Net(torch.nn.Sequential):
            def forward(self, x):
                x = self[0](x).relu()
                return self[2](self[3](x + self[1](x)).flatten(1))

        net = Net(
            torch.nn.Conv2d(3, 4, 3), torch.nn.Conv2d(4, 4, 1), torch.nn.Linear(4, 5), torch.nn.AdaptiveAvgPool2d(1)
        )
        plain = self.folder / self.export(net, torch.zeros(1, 3, 8, 8), opset_version=13)
        quantization.quantize_dynamic(plain, self.folder / "dynamic.onnx")
        for form in quantization.QuantFormat:
            quantization.quantize_static(plain, self.folder / f"{form}.onnx", Images(), form)
        self.export(net.half(), torch.zeros(1, 3, 8, 8).half(), "half.onnx")
        models = self.inspect(".")["models"]
        self.assertEqual(len(models), 5)
        for found in models:
            self.assertEqual((found["macs"], found["unknown_operators"]), (36 * 4 * (27 + 4) + 20, []), found["file"])
            self.assertEqual(list(found["outputs"].values()), [[1, 5]])

    def test_weights_may_be_absent_in_four_ways(self):
        whole = self.inspect(self.save(small_cnn()))
        self.save(small_cnn(), "external.onnx", save_as_external_data=True, location="gone.bin", size_threshold=0)
        (self.folder / "gone.bin").unlink()
        empty, generated, inputs = small_cnn(), small_cnn(), small_cnn()
        for tensor in empty.graph.initializer:
            tensor.ClearField("raw_data")
            inputs.graph.input.append(floats(tensor.name, *tensor.dims))
            generated.graph.node.insert(0, helper.make_node("ConstantOfShape", [f"{tensor.name}_shape"], [tensor.name]))
            generated.graph.initializer.append(integers(f"{tensor.name}_shape", *tensor.dims))
        del inputs.graph.initializer[:], generated.graph.initializer[:2]
        names = [
            "external.onnx",
            self.save(empty, "a.onnx"),
            self.save(generated, "b.onnx"),
            self.save(inputs, "c.onnx"),
        ]
        for name in names:
            found = self.inspect(name)
            for key in ("macs", "params", "inputs", "operators", "peak_memory_bytes"):
                self.assertEqual(found[key], whole[key], name)
        self.assertEqual(self.json("measure", "networks", *names, "--repeats", 1, "-o", "t.csv")["measured"], 4)

    def test_public_models(self):
        folder = Path(os.environ.get("ARCHCAST_DATA", "")) / "onnx"
        if not (folder / "light").exists():
            self.skipTest("ARCHCAST_DATA does not hold the ONNX models; see datasets/README.md")
        sources = [folder / name for name in ("light", "minilm", "nnlqp", "zigzag")]
        models = self.inspect(*sources, "--input-shape", "input_ids=1x128")["models"]
        macs = {Path(found["file"]).stem: found["macs"] for found in models}
        self.assertEqual((macs["light_resnet50"], macs["mobilenetv2"]), (4_089_184_256, 300_774_272))
        self.assertEqual([found["file"] for found in models if found["unknown_operators"]], [])


class Shapes(OnnxCase):
    def test_dynamic_sizes_are_fixed_by_the_user(self):
        name = self.save(small_cnn(batch="batch", side="side"))
        self.assertRegex(
            self.refused("data", "inspect", name), 'm.onnx: the input "x" .* "batch".* --input-shape x=Nx3xNxN'
        )
        for shapes in (["x=2x3x4x4"], ["2x3x4x4"], ["batch=2", "side=4"]):
            flags = [word for shape in shapes for word in ("--input-shape", shape)]
            self.assertEqual(self.inspect(name, *flags)["macs"], 2 * small_cnn_macs(side=4))
        self.assertIn("cannot be 2x5x4x4", self.refused("data", "inspect", name, "--input-shape", "x=2x5x4x4"))
        self.assertIn("no such input", self.refused("data", "inspect", self.save(small_cnn()), "--input-shape", "z=1"))

    def test_folded_arithmetic_gives_the_shapes_that_a_runtime_does(self):
        """Each model computes a shape from that of its input by random steps, and expands a number to it."""
        steps = [
            lambda: ("Add", [[random.randint(0, 3)]], {}),
            lambda: ("Div", [[random.choice([-3, 2])]], {}),
            lambda: ("Mod", [[random.choice([-4, 5])]], {}),
            lambda: ("Max", [[random.randint(-2, 3)]], {}),
            lambda: ("Gather", [random.choices(range(-3, 3), k=3)], {}),
            lambda: ("Slice", [[-1], [-(2**63) + 1], [0], [-1]], {}),
            lambda: ("Concat", [[7, 2]], {"axis": 0}),
            lambda: ("Tile", [[2]], {}),
        ]
        expected = {}
        for index in range(30):
            nodes, stored = [helper.make_node("Shape", ["x"], ["s0"])], []
            plan = [random.choice(steps)() for _ in range(4)]
            plan += [("Slice", [[1], [4]], {}), ("Abs", [], {}), ("Mod", [[5]], {}), ("Add", [[1]], {})]
            for at, (kind, operands, attributes) in enumerate(plan):
                names = [f"k{at}_{place}" for place in range(len(operands))]
                stored += [integers(name, *values) for name, values in zip(names, operands, strict=True)]
                nodes.append(helper.make_node(kind, [f"s{at}", *names], [f"s{at + 1}"], **attributes))
            nodes.append(helper.make_node("ReduceSum", ["x"], ["sum"], keepdims=0))
            nodes.append(helper.make_node("Expand", ["sum", f"s{len(plan)}"], ["y"]))
            name = self.save(model_of(nodes, [floats("x", 5, 11, 8)], stored), f"{index}.onnx")
            result = onnxruntime.InferenceSession(self.folder / name).run(None, {"x": np.zeros((5, 11, 8), "float32")})
            expected[name] = list(result[0].shape)
        self.assertEqual(
            {Path(found["file"]).name: found["outputs"]["y"] for found in self.inspect(".")["models"]}, expected
        )

    def test_functions_constant_branches_and_any_order_of_nodes(self):
        model = small_cnn()
        first = model.graph.node[0]
        body = helper.make_node("Conv", ["a", "b"], ["c"], pads=[1] * 4)
        model.functions.append(helper.make_function("mine", "Stem", ["a", "b"], ["c"], [body], model.opset_import[:1]))
        first.CopyFrom(helper.make_node("Stem", ["chosen", "w0"], ["c0"], domain="mine"))
        branches = {
            f"{name}_branch": helper.make_graph([helper.make_node(kind, ["x"], [name])], name, [], [floats(name)])
            for name, kind in (("then", "Abs"), ("else", "Neg"))
        }
        model.graph.node.append(helper.make_node("If", ["no"], ["chosen"], **branches))
        model.graph.initializer.append(numpy_helper.from_array(np.array(False), "no"))
        found = self.inspect(self.save(model))
        self.assertEqual((found["macs"], found["operators"]), (small_cnn_macs(), {"Conv": 2, "Neg": 1, "Relu": 2}))

    def test_an_unknown_operator_is_named_and_the_rest_is_still_counted(self):
        found = self.inspect(self.save(small_cnn(activation="Snake")))
        self.assertEqual((found["unknown_operators"], found["macs"]), (["Snake"], small_cnn_macs()))
        on_a_constant = [
            helper.make_node("NonZero", ["w"], ["places"]),
            helper.make_node("Gather", ["x", "places"], ["y"]),
        ]
        self.assertTrue(
            self.inspect(self.save(model_of(on_a_constant, [floats("x", 4)], [weights("w", 4)])))["unknown_operators"]
        )
        data_dependent = model_of([helper.make_node("NonZero", ["x"], ["y"])], [floats("x", 4, 4)])
        self.assertEqual(self.inspect(self.save(data_dependent))["unknown_operators"], ["NonZero"])


class BadFiles(OnnxCase):
    def test_a_file_that_is_cut_anywhere_is_refused(self):
        whole = small_cnn(channels=32).SerializeToString()
        for size in (0, 1, 40, len(whole) // 2, len(whole) - 20, len(whole) - 1):
            (self.folder / "m.onnx").write_bytes(whole[:size])
            self.assertRegex(self.refused("data", "inspect", "m.onnx"), "m.onnx: .*(cut short|empty)")

    def test_faults_name_their_node(self):
        node, image = helper.make_node, [floats("x", 1, 3, 8, 8)]
        cases = {
            'cycle through the node "b" .* "a"|cycle through the node "a" .* "b"': [
                node("Add", ["x", "y"], ["t"], "a"),
                node("Relu", ["t"], ["y"], "b"),
            ],
            '"a" .*nothing gives the tensor "lost"': [node("Add", ["x", "lost"], ["y"], "a")],
            '"a" .*does not fit its weights': [node("Conv", ["x", "w"], ["y"], "a")],
            '"a" .*strides are impossible': [node("MaxPool", ["x"], ["y"], "a", kernel_shape=[2, 2], strides=[0, 0])],
            '"a" .*cannot reshape 1x3x8x8 to 2x5': [node("Reshape", ["x", "shape"], ["y"], "a")],
        }
        for message, nodes in cases.items():
            name = self.save(model_of(nodes, image, [weights("w", 4, 5, 3, 3), integers("shape", 2, 5)]))
            self.assertRegex(self.refused("data", "inspect", name), message)

    def test_external_data_must_stay_in_the_folder(self):
        (self.folder / "other.bin").write_bytes(bytes(10_000))
        (self.folder / "models").mkdir()
        (self.folder / "models/link.bin").symlink_to(self.folder / "other.bin")
        for location in ("../other.bin", str(self.folder / "other.bin"), "a/../../other.bin", "link.bin"):
            model = small_cnn()
            model.graph.initializer[0].ClearField("raw_data")
            model.graph.initializer[0].data_location = TensorProto.EXTERNAL
            model.graph.initializer[0].external_data.add(key="location", value=location)
            (self.folder / "models/m.onnx").write_bytes(model.SerializeToString())
            self.assertIn("outside the model's folder", self.refused("data", "inspect", "models/m.onnx"))

    def test_models_past_the_limits_are_refused(self):
        long = model_of([helper.make_node("Relu", ["x"], ["y"])] * 200_001, [floats("x", 1)])
        doubling = model_of([helper.make_node("F40", ["x"], ["y"], domain="mine")], [floats("x", 1)])
        for level in range(1, 41):
            calls = [helper.make_node(f"F{level - 1}", [a], [b], domain="mine") for a, b in ("ab", "bc")]
            doubling.functions.append(
                helper.make_function("mine", f"F{level}", ["a"], ["c"], calls, doubling.opset_import)
            )
        constants = [helper.make_node("ConstantOfShape", ["size"], [f"c{at}"]) for at in range(8000)]
        folded = model_of(
            [*constants, helper.make_node("Relu", ["x"], ["y"])], [floats("x", 1)], [integers("size", 1024)]
        )
        for model in (long, doubling, folded):
            self.assertIn("which is the limit", self.refused("data", "inspect", self.save(model)))


if __name__ == "__main__":
    unittest.main()
