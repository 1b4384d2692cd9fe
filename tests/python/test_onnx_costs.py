"""The costs of what exporters, ONNX Runtime's optimiser and its quantisers write, against arithmetic."""

import unittest

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx_support import OnnxCase, floats, model_of, parsed, small_cnn, weights
from onnxruntime import quantization


class Attention(OnnxCase):
    def test_a_cache_counts_among_the_keys(self):
        model = parsed(
            """(float[1,4,1,8] q, float[1,4,past,8] keys) => (float[] y)
            { y, new_keys, new_values = Attention(q, q, q, , keys, keys) }""",
            opset=23,
        )
        for past in (0, 99):
            found = self.inspect(self.save(model), "--input-shape", f"past={past}")
            self.assertEqual(found["macs"], 2 * 4 * 8 * (past + 1))

    def test_onnx_runtimes_fused_attention(self):
        fused = parsed(
            "(float[2,10,32] x) => (float[] y) { y = com.microsoft.Attention<num_heads=4>(x, w, b) }",
            weights("w", 32, 96),
            weights("b", 96),
        )
        self.assertEqual(self.inspect(self.save(fused))["macs"], 2 * 10 * 32 * 96 + 2 * 2 * 10 * 10 * 32)
        grouped = parsed(
            """(float[1,1,64] q, float[1,1,32] k, float[1,2,49,16] past, int32[1] lengths, int32 total)
            => (float[] y, float[] keys, float[] values) {
              turned = com.microsoft.RotaryEmbedding(q, place, angles, angles)
              y, keys, values = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>
                (turned, k, k, past, past, lengths, total)
            }""",
            weights("angles", 64, 8),
            numpy_helper.from_array(np.array([49]), "place"),
        )
        found = self.inspect(self.save(grouped))
        self.assertEqual((found["macs"], found["unknown_operators"]), (2 * 64 * 50, []))
        self.assertEqual(found["outputs"], {"y": [1, 1, 64], "keys": [1, 2, 50, 16], "values": [1, 2, 50, 16]})
        self.assertEqual(self.json("measure", "networks", "m.onnx", "--repeats", 1, "-o", "t.csv")["measured"], 1)

    def test_a_size_may_be_an_expression_of_others(self):
        model = parsed("(float[new] x, float[past] cache, float[1] mask) => (float[] y) { y = Relu(mask) }")
        model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + 2*new"
        found = self.inspect(self.save(model), "--input-shape", "new=3", "--input-shape", "past=10")
        self.assertEqual(found["outputs"]["y"], [16])


class Rewritten(OnnxCase):
    def test_an_optimised_model_has_the_macs_of_the_plain_one(self):
        class Residual(torch.nn.Sequential):
            def forward(self, x):
                x = (self[0](x) + self[1](x)).relu()
                return self[2](x.flatten(2).transpose(1, 2))

        layer = torch.nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
        net = Residual(torch.nn.Conv2d(16, 16, 3, padding=1), torch.nn.Conv2d(16, 16, 1), layer)
        plain = self.export(net, torch.zeros(1, 16, 4, 4), opset_version=17)
        quantization.quantize_dynamic(self.folder / plain, self.folder / "int8.onnx")
        macs = 16 * 16 * 16 * 10 + 16 * (4 * 16 * 16 + 2 * 16 * 32) + 2 * 16 * 16 * 16
        for name in (plain, "int8.onnx"):
            for level in ("ORT_ENABLE_EXTENDED", "ORT_ENABLE_ALL"):
                options = onnxruntime.SessionOptions()
                options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
                options.optimized_model_filepath, options.log_severity_level = str(self.folder / "fused.onnx"), 3
                onnxruntime.InferenceSession(self.folder / name, options)
                found = self.inspect("fused.onnx")
                self.assertEqual((found["macs"], found["unknown_operators"]), (macs, []), (name, level))

    def test_qdq_is_costed_as_the_integer_kernels_that_run(self):
        class Images(quantization.CalibrationDataReader):
            left = 2

            def get_next(self):
                self.left -= 1
                return {"x": np.ones((1, 3, 16, 16), "float32")} if self.left else None

        plain = self.folder / self.save(small_cnn(64, blocks=2))
        found = {}
        for form in quantization.QuantFormat:
            quantization.quantize_static(
                plain, self.folder / "q.onnx", Images(), form, activation_type=quantization.QuantType.QUInt8
            )
            found[form.name] = self.inspect("q.onnx")
        for key in ("macs", "weight_bytes", "traffic_bytes", "operators"):
            self.assertEqual(found["QDQ"][key], found["QOperator"][key], key)
        self.assertLess(found["QDQ"]["weight_bytes"], 0.3 * self.inspect(plain)["weight_bytes"])

    def test_weights_of_few_bits(self):
        model = parsed(
            """(float[3,64] x) => (float[] y)
            { y = com.microsoft.MatMulNBits<K=64, N=10, bits=4, block_size=32>(x, w, scales) }""",
            numpy_helper.from_array(np.zeros((10, 2, 16), "uint8"), "w"),
            weights("scales", 20),
        )
        found = self.inspect(self.save(model))
        self.assertEqual((found["macs"], found["weight_bytes"]), (3 * 64 * 10, 64 * 10 // 2 + 4 * 20))

    def test_a_quantised_lstm_counts_every_step(self):
        self.export(torch.nn.LSTM(10, 20), torch.zeros(7, 1, 10))
        quantization.quantize_dynamic(self.folder / "m.onnx", self.folder / "q.onnx")
        self.assertEqual(self.inspect("q.onnx")["macs"], 7 * 4 * 20 * 30)


class Products(OnnxCase):
    def test_an_einsum_of_three_is_two_products(self):
        model = parsed(
            '(float[2,3] a, float[3,5] b, float[5,7] c) => (float[] y) { y = Einsum<equation="ij,jk,kl->il">(a, b, c) }'
        )
        self.assertEqual(self.inspect(self.save(model))["macs"], 2 * 3 * 5 + 2 * 5 * 7)

    def test_a_loop_of_known_length_counts_every_step(self):
        def loop(steps):
            return parsed(
                f"""(float[1,8] x) => (float[] y) <int64 steps = {{{steps}}}> {{
                  y = Loop<body = step (int64 at, bool go, float[1,8] h) => (bool again, float[1,8] next)
                    {{ again = Identity(go) next = MatMul(h, w) }}>(steps, , x)
                }}""",
                weights("w", 8, 8),
            )

        found = self.inspect(self.save(loop(50)))
        self.assertEqual((found["macs"], found["params"]), (50 * 64, 64))
        self.assertIn("which is the limit", self.refused("data", "inspect", self.save(loop(10**9))))

    def test_an_unknown_operator_hides_none_after_it(self):
        model = parsed("(float[2,8] x) => (float[] y) { q = mine.Quant(w) y = MatMul(x, q) }", weights("w", 8, 5))
        found = self.inspect(self.save(model))
        self.assertEqual((found["macs"], found["unknown_operators"]), (80, ["Quant"]))

    def test_a_cast_has_the_bytes_of_its_result(self):
        nodes = [helper.make_node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)]
        model = model_of(nodes, [helper.make_tensor_value_info("x", TensorProto.UINT8, [100])])
        self.assertEqual(self.inspect(self.save(model))["traffic_bytes"], 500)

    def test_weights_in_constant_nodes_that_two_branches_share(self):
        nodes = [
            helper.make_node("Constant", [], ["w"], value=weights("w", 4, 3, 3, 3)),
            *(helper.make_node("Conv", [name, "w"], [name * 2]) for name in "ab"),
            helper.make_node("Sub", ["aa", "bb"], ["y"]),
        ]
        model = onnx.shape_inference.infer_shapes(model_of(nodes, [floats(name, 1, 3, 5, 5) for name in "ab"]))
        found = self.inspect(self.save(model))
        self.assertEqual((found["params"], list(found["inputs"])), (108, ["a", "b"]))


if __name__ == "__main__":
    unittest.main()
