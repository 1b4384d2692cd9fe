"""The space `transformer`, against Hugging Face's `transformers`, ONNX Runtime and HW-GPT-Bench's own counts."""

import json
import os
import unittest
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import torch
import transformers
from onnx_support import OnnxCase
from support import ROOT

import archcast

DEVICE = ROOT / "models/onnx-latency.safetensors"
GPT = ROOT / "models/gpt.safetensors"
SMALL = {
    "kind": "transformer",
    "embed_dim": [32, 64],
    "layers": [1, 2, 3],
    "heads": [2, 4],
    "mlp_ratio": [1.5, 4],
    "head_size": 8,
}
WORDS = SMALL | {"vocabulary": 100, "tokens": 6}
LLAMA = WORDS | {"gated": True, "bias": False, "norm": "rms", "positions": "rotary", "kv_heads": 2, "tied": False}
POINT = {"embed_dim": 32, "layers": 2, "heads_0": 4, "heads_1": 2, "heads_2": 0, "mlp_ratio_0": 1.5, "mlp_ratio_1": 4}


class Transformers(OnnxCase):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def built(self, space, point=POINT, **sizes):
        folder = self.folder / str(len(list(self.folder.iterdir())))
        return archcast.build([point | sizes], folder, space=space, verbose=False).iloc[0]

    def test_a_configs_parameters_equal_those_of_transformers(self):
        odd = {"hidden_size": 96, "num_hidden_layers": 3, "num_attention_heads": 6, "intermediate_size": 250}
        t = transformers
        for kind, config in (
            (t.BertModel, t.BertConfig()),
            (t.BertForMaskedLM, t.BertConfig(**odd, type_vocab_size=3)),
            (t.BertForSequenceClassification, t.BertConfig(**odd, num_labels=7, max_position_embeddings=64)),
            (t.GPT2LMHeadModel, t.GPT2Config()),
            (
                t.GPT2LMHeadModel,
                t.GPT2Config(n_embd=48, n_head=3, n_inner=100, n_positions=77, tie_word_embeddings=False),
            ),
            (t.GPT2ForSequenceClassification, t.GPT2Config(n_layer=2)),
            (t.LlamaForCausalLM, t.LlamaConfig()),
            (t.LlamaForCausalLM, t.LlamaConfig(**odd, num_key_value_heads=2, head_dim=20, tie_word_embeddings=True)),
            (t.LlamaModel, t.LlamaConfig(**odd, attention_bias=True, mlp_bias=True)),
            (t.ViTModel, t.ViTConfig()),
            (t.ViTForImageClassification, t.ViTConfig(**odd, num_labels=10, image_size=100, patch_size=8)),
        ):
            with self.subTest(kind.__name__), torch.device("meta"):
                config.architectures = [kind.__name__]
                config.save_pretrained(self.folder)
                self.assertEqual(self.inspect("config.json")["params"], kind(config).num_parameters())

    def test_a_config_that_cannot_be_stated_exactly_is_refused(self):
        for config, message in (
            ({"model_type": "t5"}, "only bert, gpt2, llama and vit"),
            ({"model_type": "bert", "architectures": ["BertForPreTraining"]}, "no head like that"),
            ({"model_type": "vit", "qkv_bias": False}, "qkv_bias"),
            ({"model_type": "gpt2", "n_layer": "many"}, "wrong type"),
        ):
            (self.folder / "config.json").write_text(json.dumps(config))
            self.assertRegex(self.refused("data", "inspect", "config.json"), f"config.json: .*{message}")

    def test_costs_and_latency_are_those_of_the_built_file(self):
        device = archcast.load(DEVICE)
        vision = SMALL | {"family": "vision", "image_size": 32, "classes": 5}
        for space, sizes in (
            (WORDS, {}),
            (WORDS, {"tokens": 1, "past_tokens": 9}),
            (LLAMA, {"batch": 2, "past_tokens": 3}),
            (WORDS | {"family": "encoder"}, {}),
            (WORDS | {"family": "encoder", "head": "tokens"}, {}),
            (vision, {"batch": 3}),
        ):
            with self.subTest(space=space, sizes=sizes):
                row = self.built(space, **sizes)
                onnx.checker.check_model(row["file"], full_check=True)
                of_file = self.inspect(row["file"])
                pd.DataFrame([POINT | sizes]).to_csv(self.folder / "point.csv", index=False)
                of_point = self.inspect("point.csv", "--space", json.dumps(space))
                for key in (
                    "macs",
                    "params",
                    "weight_bytes",
                    "traffic_bytes",
                    "peak_memory_bytes",
                    "operators",
                    "outputs",
                ):
                    self.assertEqual(of_point[key], of_file[key], key)
                times = (
                    device.predict([POINT | sizes], space=space, hardware="probed_onnxruntime"),
                    device.predict([row["file"]], hardware="probed_onnxruntime"),
                )
                self.assertAlmostEqual(times[0]["latency_ms_pred"][0] / times[1]["latency_ms_pred"][0], 1, 6)

    def test_a_step_with_the_cache_continues_the_prompt(self):
        def run(file, **inputs):
            session = onnxruntime.InferenceSession(file)
            return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))

        ids = np.array([[5, 9, 2, 77, 31, 4]])
        for space in (WORDS, LLAMA):
            whole = run(self.built(space)["file"], input_ids=ids)
            prompt = run(self.built(space, tokens=5)["file"], input_ids=ids[:, :5])
            cache = {name.replace("present", "past"): value for name, value in prompt.items() if name != "logits"}
            row = self.built(space, tokens=1, past_tokens=5)
            step = run(row["file"], input_ids=ids[:, 5:], **cache)
            self.assertGreater(whole["logits"].std(axis=1).min(), 1e-3)
            np.testing.assert_allclose(np.hstack([prompt["logits"], step["logits"]]), whole["logits"], atol=1e-3)
            self.assertEqual(
                row["kv_cache_bytes"], sum(value.nbytes for name, value in step.items() if name != "logits")
            )

    def test_each_further_token_has_its_own_latency(self):
        device = archcast.load(DEVICE)
        rows = device.predict(
            [POINT | {"tokens": 200}, POINT | {"tokens": 1, "past_tokens": 200}],
            space=WORDS,
            hardware="probed_onnxruntime",
        )
        self.assertEqual(rows["token_latency_ms_pred"][0], rows["latency_ms_pred"][1])
        self.assertLess(rows["token_latency_ms_pred"][0], rows["latency_ms_pred"][0] / 5)
        listed = device.predict([POINT], space=WORDS, hardware="probed_onnxruntime", input_shape="tokens=8,200")
        self.assertTrue(listed.columns.is_unique and rows.columns.is_unique)
        self.assertEqual(listed["latency_ms_pred"].iloc[1], rows["latency_ms_pred"][0])

    def test_timings_are_learned_and_a_search_keeps_to_the_cache(self):
        (self.folder / "config.yaml").write_text(
            json.dumps({"space": WORDS | {"bias": [False, True]}, "data": {"table": "timed.csv"}})
        )
        self.archcast(
            "measure", "networks", "-n", 16, "--space", "config.yaml", "--no-memory", "--threads", 1, "-o", "timed.csv"
        )
        self.assertEqual(
            self.json(
                "measure",
                "networks",
                "-n",
                16,
                "--space",
                "config.yaml",
                "--no-memory",
                "--threads",
                1,
                "-o",
                "timed.csv",
            )["measured"],
            0,
        )
        self.archcast("train", "config.yaml", "--out", "run")
        self.archcast(
            "search",
            "run",
            "--maximize",
            "params",
            "--limit",
            "kv_cache_bytes=7.8125KiB",
            "--input-shape",
            "tokens=20",
            "--explore",
            "-n",
            1,
            "-o",
            "best.csv",
        )
        best = pd.read_csv(self.folder / "best.csv").iloc[0]
        # A head holds 2 × 20 × 8 × 4 bytes, so six fit.
        self.assertEqual(
            best[["embed_dim", "layers", "heads_0", "heads_1", "heads_2", "kv_cache_bytes"]].tolist(),
            [64, 3, 2, 2, 2, 7680],
        )
        self.archcast("build", "best.csv", "--space", "run", "--out", "built")
        self.assertIn("--compact", self.refused("export", "run", "-o", "run.pt"))
        self.archcast("export", "run", "--compact", "-o", "run.pt")
        self.assertTrue(hasattr(torch.jit.load(self.folder / "run.pt"), "encode"))

    def test_mistakes_are_named(self):
        for space, point, message in (
            (SMALL | {"famliy": "vision"}, POINT, 'did you mean "family"'),
            (SMALL | {"family": "vision", "vocabulary": 9}, POINT, 'unknown key "vocabulary"'),
            (SMALL | {"layers": 500}, POINT, "layers must be a whole number from 1 to 120"),
            (SMALL | {"kv_heads": 3}, POINT, "no point was found"),
            (SMALL | {"kv_heads": 4}, POINT, "2 heads cannot share 4"),
            (SMALL, POINT | {"tokens": 2000}, "more than the context of 1024"),
            (SMALL | {"tokens": 1024, "context": 512}, POINT, "more than the context of 512"),
            (SMALL, POINT | {"heads_1": 0}, "heads_1 .* is not one of its choices"),
        ):
            with self.assertRaisesRegex(ValueError, message):
                self.built(space, point)

    def test_the_pretrained_model_searches_within_its_supernets(self):
        model = archcast.load("gpt")
        best = model.search(
            3, minimize="perplexity", limits={"latency_ms": 9}, hardware="a100", budget=1500, verbose=False
        )
        supernets = {(192, 384, 768): (10, 12), (256, 512, 1024): (22, 24), (320, 640, 1280): (34, 36)}
        for row in best.itertuples():
            self.assertTrue(
                any(row.embed_dim in widths and low <= row.layers <= high for widths, (low, high) in supernets.items())
            )
        self.assertTrue(
            (
                (best["latency_ms_pred"] <= 9) & best["perplexity_pred"].between(19, 30) & (best["energy_wh_pred"] > 0)
            ).all()
        )
        self.assertLess(GPT.stat().st_size, 3e6)
        transformers.GPT2Config().save_pretrained(self.folder)
        other = model.predict(self.folder / "config.json", hardware="a100", verbose=False)
        self.assertNotIn("perplexity_pred", other)
        self.assertEqual(other["params"][0], 124_439_808)

    @unittest.skipUnless(Path(os.environ.get("ARCHCAST_DATA", "-"), "hw-gpt-bench").is_dir(), "it needs public data")
    def test_parameters_equal_hw_gpt_benchs(self):
        for size in "sml":
            rows = pd.read_csv(
                Path(os.environ["ARCHCAST_DATA"], f"hw-gpt-bench/gpt_{size}_architectures.csv"), nrows=30
            )
            result = archcast.load("gpt").predict(rows.drop(columns="params"), hardware="a100")
            self.assertEqual(result["params"].tolist(), rows["params"].tolist())


if __name__ == "__main__":
    unittest.main()
