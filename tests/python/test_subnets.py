"""The subnets of a trained model: what is found in its graph, and that each cut computes what it should."""

import copy
import unittest

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from shrink_support import Convolutional, Encoder, ShrinkCase, interface, pictures, run, sentences
from torch import nn


class Decoder(nn.Module):
    """Llama with grouped queries, rotary embeddings and a cache."""

    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": 50}
        heads = {"num_attention_heads": 8, "num_key_value_heads": 4, "attn_implementation": "eager"}
        self.model = transformers.LlamaForCausalLM(
            transformers.LlamaConfig(**sizes, **heads, initializer_range=0.1, tie_word_embeddings=True)
        )

    def forward(self, ids, mask, positions, *past):
        cache = transformers.DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        logits = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


class Standard(nn.Module):
    """PyTorch's own layer, whose attention merges the batch with the heads."""

    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True)

    def forward(self, x):
        return self.layer(x)


def decoder_inputs(ids, past):
    count, tokens = ids.shape
    steps = past[0].shape[2]
    inputs = {
        "ids": ids,
        "mask": np.ones((count, steps + tokens), np.int64),
        "positions": np.tile(np.arange(steps, steps + tokens), (count, 1)),
    }
    return inputs | {f"past{at}": cache for at, cache in enumerate(past)}


def torch_output(model, inputs):
    with torch.no_grad():
        output = model(*map(torch.from_numpy, inputs.values()))
    return (output[0] if isinstance(output, tuple) else output).numpy()


class Subnets(ShrinkCase):
    def check_cuts(self, model, inputs, file):
        """Nothing cut, every block halved, and every other branch removed. Returns the halved file."""
        whole = self.whole_row()
        sizes = [name for name in whole if name.startswith(("heads", "width"))]
        halved = whole | {name: int(whole[name]) // 2 for name in sizes}
        branches = [name for name in sizes if 0 in self.blocks()[int(name.split("_")[1]) - 1]["sizes"]]
        removed = halved | dict.fromkeys(branches[::2], 0)
        files = self.built(whole, halved, removed)
        np.testing.assert_allclose(run(files[0], inputs)[0], run(file, inputs)[0], atol=1e-5)
        for row, built in zip((halved, removed), files[1:], strict=True):
            expected = torch_output(self.cut_in_pytorch(copy.deepcopy(model), row), inputs)
            self.assertGreater(np.abs(expected - torch_output(model, inputs)).max(), 0.01)
            np.testing.assert_allclose(run(built, inputs)[0], expected, atol=2e-4)
            self.assertEqual(interface(built), interface(file))
            onnx.checker.check_model(built)
        stored = [sum(np.prod(tensor.dims) for tensor in onnx.load(one).graph.initializer) for one in files]
        self.assertLess(stored[1], 0.75 * stored[0])
        self.assertLess(stored[2], stored[1])
        return files[1]

    def sizes(self):
        return [
            (name.split("_")[0], int(cell))
            for name, cell in self.whole_row().items()
            if not name.startswith("precision")
        ]

    def test_an_encoder_is_cut_alike_from_any_exporter_and_opset(self):
        model = Encoder()
        for opset, dynamo in ((11, False), (17, False), (20, True)):
            with self.subTest(opset=opset, dynamo=dynamo):
                self.setUp()
                file = self.export(model, sentences(80), opset=opset, dynamo=dynamo)
                self.shrink()
                self.assertEqual(self.sizes(), [("heads", 4), ("width", 64)] * 3)
                self.check_cuts(model, sentences(3, tokens=7, seed=1), file)

    def test_names_say_nothing(self):
        model = Encoder()
        file = self.export(model, sentences(80))
        message = onnx.load(file)
        names = {name: name for name in ("", "ids", "mask", "out")}
        for node in message.graph.node:
            node.name = ""
            for tensors in (node.input, node.output):
                tensors[:] = [names.setdefault(name, f"t{len(names)}") for name in tensors]
        for tensor in message.graph.initializer:
            tensor.name = names[tensor.name]
        onnx.save(message, file)
        self.shrink()
        self.assertEqual(self.sizes(), [("heads", 4), ("width", 64)] * 3)

    def test_heads_that_are_merged_with_the_batch_are_cut_at_any_batch(self):
        model, inputs = Standard(), {"x": np.random.default_rng(0).normal(size=(80, 6, 32)).astype(np.float32)}
        file = self.export(model, inputs)
        self.shrink()
        self.assertEqual(self.sizes(), [("heads", 4), ("width", 64)])
        self.check_cuts(model, {"x": inputs["x"][:3]}, file)

    def test_bottlenecks_groups_and_excitation_are_cut(self):
        model = Convolutional()
        file = self.export(model, pictures(80))
        self.shrink()
        self.assertEqual(self.sizes(), [("width", 8), ("width", 16), ("width", 16), ("width", 64), ("resolution", 32)])
        self.assertEqual([0 in block["sizes"] for block in self.blocks()], [False, False, True, True, False])
        self.check_cuts(model, pictures(3, seed=1), file)

    def test_a_branch_that_moves_its_channels_leaves_its_mean_on_the_right_axis(self):
        class ChannelsLast(nn.Sequential):
            def forward(self, x):
                return x + super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

        stem = nn.Conv2d(3, 8, 4, 4)  # Its height and width are 8 too.
        model = nn.Sequential(
            stem, ChannelsLast(nn.Linear(8, 64), nn.GELU(), nn.Linear(64, 8)), nn.AdaptiveAvgPool2d(1), nn.Flatten()
        )
        self.export(model, pictures(80))
        self.shrink()
        row, images = self.whole_row() | {"width_2": 0}, pictures(3, seed=1)
        np.testing.assert_allclose(
            run(self.built(row)[0], images)[0], torch_output(self.cut_in_pytorch(model, row), images), atol=1e-5
        )

    def test_a_lower_resolution_is_the_original_on_a_smaller_image(self):
        model, images = Convolutional(), pictures(3, seed=1)
        file = self.export(model, pictures(80))
        self.shrink("--only", "resolution")
        (built,) = self.built({"resolution": 24})
        smaller = nn.functional.interpolate(torch.from_numpy(images["image"]), 24, mode="bilinear").numpy()
        np.testing.assert_allclose(run(built, images)[0], torch_output(model, {"image": smaller}), atol=0.02)
        self.assertEqual(interface(built), interface(file))

    def test_a_decoder_keeps_its_cache_and_steps_as_it_reads_a_prompt(self):
        model, ids = Decoder(), np.random.default_rng(0).integers(0, 50, (80, 9))
        caches = [f"{kind}{at}" for kind in ("past", "present") for at in range(4)]
        axes = {name: {0: "batch", 1: f"{name}_length"} for name in ("ids", "mask", "positions", "out")}
        axes |= {name: {0: "batch", 2: name[:-1]} for name in caches}
        file = self.export(
            model, decoder_inputs(ids, [np.zeros((80, 4, 3, 4), np.float32)] * 4), axes, ("out", *caches[4:])
        )
        np.savez(self.folder / "samples.npz", **decoder_inputs(ids, [np.zeros((80, 4, 0, 4), np.float32)] * 4))
        self.shrink()
        self.assertEqual(self.sizes(), [("heads", 8), ("width", 64)] * 2)

        empty = [np.zeros((2, 4, 0, 4), np.float32)] * 4
        _, *of_original = run(file, decoder_inputs(ids[:2, :8], empty))
        halved = self.check_cuts(model, decoder_inputs(ids[:2, 8:], of_original), file)
        _, *own = run(halved, decoder_inputs(ids[:2, :8], empty))
        self.assertEqual([cache.shape for cache in own], [(2, 4, 8, 4)] * 4)
        stepped = run(halved, decoder_inputs(ids[:2, 8:], own))[0]
        np.testing.assert_allclose(stepped, run(halved, decoder_inputs(ids[:2], empty))[0][:, 8:], atol=1e-4)

        (packed,) = self.built(self.whole_row() | {f"precision_{block}": "int4" for block in range(2, 7)})
        self.assertEqual(sum(node.op_type == "MatMulNBits" for node in onnx.load(packed).graph.node), 15)
        logits = [run(one, decoder_inputs(ids[:2], empty))[0].ravel() for one in (file, packed)]
        self.assertGreater(np.corrcoef(logits)[0, 1], 0.95)

    def test_int8_stays_close_and_runs_in_integer_kernels(self):
        for model, inputs, replaced in ((Encoder(), sentences(80), "Gemm"), (Convolutional(), pictures(80), "Conv")):
            with self.subTest(replaced):
                self.setUp()
                file = self.export(model, inputs)
                self.shrink("--only", "precision")
                (built,) = self.built(dict.fromkeys(self.whole_row(), "int8"))
                error = run(built, inputs)[0] - run(file, inputs)[0]
                self.assertTrue(0 < error.std() < 0.2 * run(file, inputs)[0].std(0).mean())
                kernels = self.optimised_types(built)
                self.assertFalse({replaced, "FusedConv", "MatMulInteger"} & kernels, kernels)
                self.assertTrue({"QLinearConv", "DynamicQuantizeMatMul"} & kernels, kernels)

    def optimised_types(self, file):

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(self.folder / "optimised.onnx")
        onnxruntime.InferenceSession(file, options)
        return {node.op_type for node in onnx.load(self.folder / "optimised.onnx").graph.node}

    def test_refitting_restores_neurons_that_others_repeat(self):
        model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 4))
        model[0].weight.data, model[0].bias.data = model[0].weight[:8].repeat(4, 1), model[0].bias[:8].repeat(4)
        inputs = {"x": np.random.default_rng(0).normal(size=(2000, 8)).astype(np.float32)}
        file = self.export(model, inputs)
        self.shrink("--only", "width")
        enough, too_few = (
            run(built, inputs)[0] - run(file, inputs)[0] for built in self.built({"width_1": 8}, {"width_1": 4})
        )
        self.assertLess(enough.std(), 0.03 * too_few.std())

    def test_padding_is_no_data_whichever_way_its_mask_marks_it(self):
        class Inverted(Encoder):
            def forward(self, ids, mask):
                return super().forward(ids, 1 - mask)

        ids, mask = sentences(80).values()
        results = []
        for filler, model, marks in ((0, Encoder, mask), (7, Encoder, mask), (7, Inverted, 1 - mask)):
            self.setUp()
            self.export(model(pooled=False), {"ids": np.where(mask, ids, filler), "mask": marks})
            self.shrink("--only", "depth,width,heads")
            results.append([float(row["distortion"]) for row in self.read("run/subnets.csv") if row["role"] == "probe"])
        self.assertEqual(len(results[0]), 6)
        np.testing.assert_allclose(results[1:], results[:1] * 2, rtol=1e-3)


if __name__ == "__main__":
    unittest.main()
