"""The space `darts`, and the zero-cost scores of any space."""

import json
import os
import unittest
import warnings
from collections import namedtuple
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import torch
from onnx_support import OnnxCase, floats, model_of
from scipy.stats import spearmanr
from support import CONFIGS

import archcast

Genotype = namedtuple("Genotype", "normal normal_concat reduce reduce_concat")
SEP, SKIP, POOL = "sep_conv_3x3", "skip_connect", "max_pool_3x3"
# The paper's second-order cells.
PUBLISHED = Genotype(
    [(SEP, 0), (SEP, 1), (SEP, 0), (SEP, 1), (SKIP, 0), (SEP, 1), (SKIP, 0), ("dil_conv_3x3", 2)],
    [2, 3, 4, 5],
    [(POOL, 0), (POOL, 1), (POOL, 1), (SKIP, 2), (POOL, 0), (SKIP, 2), (POOL, 1), (SKIP, 2)],
    [2, 3, 4, 5],
)


def nested(edges):
    return [[edges[at + 1], edges[at]] for at in range(0, 8, 2)]


class Darts(OnnxCase):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def test_both_spellings_build_the_published_network(self):
        other = Genotype(nested(PUBLISHED.normal), range(2, 6), nested(PUBLISHED.reduce), range(2, 6))
        built = archcast.build([{"arch": str(PUBLISHED)}, {"arch": str(other)}], self.folder / "built")
        self.assertEqual(built["arch"].tolist(), [str(PUBLISHED)])
        (logits,) = onnxruntime.InferenceSession(built["file"][0]).run(
            None, {"image": np.ones((1, 3, 32, 32), "float32")}
        )
        self.assertTrue(logits.shape == (1, 10) and np.isfinite(logits).all())
        rows = [{"arch": PUBLISHED._asdict()}]
        found = archcast.load("onnx-latency").search(
            1, space="darts", minimize="latency_ms", hardware="nano_cpu", candidates=rows, explore=True
        )
        self.assertEqual(found["params"][0], 3_349_342)  # As DARTS's own code prints it.

    def test_a_wrong_genotype_is_named(self):
        for wrong, message in (
            (PUBLISHED._replace(normal=PUBLISHED.normal[:7]), "normal: it has 7 edges"),
            (PUBLISHED._replace(reduce=[("none", 0), *PUBLISHED.reduce[1:]]), 'operation "none" is not in darts'),
            (PUBLISHED._replace(normal=[(SEP, 2), *PUBLISHED.normal[1:]]), "state 2 cannot read state 2"),
            (PUBLISHED._replace(normal=[(SEP, 1), *PUBLISHED.normal[1:]]), "both edges of state 2"),
            (PUBLISHED._replace(normal_concat=[4, 5]), "normal_concat must be"),
        ):
            with self.assertRaisesRegex(ValueError, f"row 1.*{message}"):
                archcast.build([{"arch": str(wrong)}], self.folder / "built")

    def test_a_score_model_generates_valid_genotypes_and_a_predictor_is_exported(self):
        self.archcast(
            "train",
            CONFIGS / "score.yaml",
            "--set",
            "space=darts",
            "--set",
            "score.train.steps=40",
            "--set",
            "score.samples=500",
            "--out",
            "score",
        )
        self.archcast("generate", "score", "-n", 80, "-o", "samples.csv")
        samples = pd.read_csv(self.folder / "samples.csv")
        for text in samples["arch"]:
            genotype = eval(text, {"Genotype": Genotype})
            for edges in (genotype.normal, genotype.reduce):
                self.assertTrue(all(edges[2 * step][1] < edges[2 * step + 1][1] < step + 2 for step in range(4)))
        rows = samples.assign(accuracy=90 + 0.3 * samples["arch"].str.count("sep_conv"))
        rows[:60].rename(columns={"arch": "genotype"}).to_csv(self.folder / "labels.csv", index_label="arch")
        self.archcast("init", "labels.csv", "-o", "config.yaml")
        self.archcast("train", "config.yaml", "--out", "run")
        expected = archcast.load(self.folder / "run").predict(rows[60:])["accuracy_pred"]
        np.testing.assert_allclose(expected, rows["accuracy"][60:], atol=0.2)
        self.archcast(
            "search",
            "run",
            "score",
            "--maximize",
            "accuracy",
            "--limit",
            "params=4M",
            "--budget",
            600,
            "-o",
            "best.csv",
        )
        self.assertGreater(pd.read_csv(self.folder / "best.csv")["arch"].str.count("sep_conv").min(), 9)
        self.archcast("export", "run", "--compact", "-o", "copy.pt")
        script, texts = torch.jit.load(self.folder / "copy.pt"), rows["arch"][60:].tolist()
        copied = archcast.load(self.folder / "copy.pt").predict(texts)["accuracy_pred"]
        np.testing.assert_allclose(script(*script.encode(texts))["accuracy"], copied, atol=1e-3)
        np.testing.assert_allclose(copied, expected, atol=0.1)


class Proxies(OnnxCase):
    def test_synflow_of_a_module_equals_pytorchs(self):
        def module(point):
            torch.manual_seed(point["width"])
            n, width = torch.nn, point["width"]
            layers = [
                n.Conv2d(3, width, 3, 2, 1),
                n.ReLU6(),
                n.Linear(8, 8),
                n.ReLU6(),
                n.MaxPool2d(2),
                n.Conv2d(width, width, 3, padding=1, groups=2),
                n.Hardswish(),
            ]
            return n.Sequential(*layers, n.AdaptiveAvgPool2d(1), n.Flatten(), n.Linear(width, 5)), torch.ones(
                1, 3, 16, 16
            )

        scored = archcast.measure_proxies(
            [{"width": 4, "name": "a"}, {"width": 32, "name": "b"}], space={"width": [4, 32]}, network=module
        )
        self.assertEqual(scored["name"].tolist(), ["a", "b"])
        for row in scored.to_dict("records"):
            network, ones = module(row)
            network[1] = network[3] = torch.nn.Identity()  # They would cut off the sums.
            for parameter in network.double().parameters():
                parameter.data.abs_()
            network(ones.double()).sum().backward()
            flow = sum((weight * weight.grad).sum().item() for weight in network.parameters() if weight.dim() > 1)
            self.assertAlmostEqual(row["synflow"], np.log1p(flow), 4)
        self.assertLess(scored["naswot"][0], scored["naswot"][1])
        self.assertTrue((scored["grad_norm"] > 0).all())

    def test_a_folded_batch_norm_changes_no_score_of_random_inputs(self):
        def module(point):
            torch.manual_seed(0)
            n = torch.nn
            network = n.Sequential(n.Conv2d(3, 4, 3), n.BatchNorm2d(4), n.ReLU(), n.Flatten(), n.Linear(144, 5))
            network[1].running_mean += point["mean"]
            return network, torch.ones(1, 3, 8, 8)

        scored = archcast.measure_proxies([{"mean": 0}, {"mean": 3}], space={"mean": [0, 3]}, network=module)
        np.testing.assert_allclose(*scored[["naswot", "grad_norm"]].to_numpy(), rtol=1e-3)

    def test_a_filled_tensor_keeps_its_value(self):
        def network(point):
            fill = onnx.numpy_helper.from_array(np.float32([point["fill"]]))
            nodes = [
                onnx.helper.make_node("Shape", ["x"], ["shape"]),
                onnx.helper.make_node("ConstantOfShape", ["shape"], ["filled"], value=fill),
                onnx.helper.make_node("Mul", ["x", "filled"], ["scaled"]),
                onnx.helper.make_node("MatMul", ["scaled", "w"], ["y"]),
            ]
            return model_of(nodes, [floats("x", 1, 4)], [onnx.numpy_helper.from_array(np.ones((4, 2), "float32"), "w")])

        scored = archcast.measure_proxies([{"fill": 0.5}, {"fill": 3}], space={"fill": [0.5, 3]}, network=network)
        np.testing.assert_allclose(scored["synflow"], np.log1p([4, 24]), rtol=1e-5)

    def test_every_space_with_graphs_is_scored_and_the_scores_are_features(self):
        small = {"kind": "transformer", "embed_dim": [16, 32], "layers": [1, 2], "heads": [1, 2], "head_size": 8}
        words = small | {"vocabulary": 50, "tokens": 8}
        llama = words | {"gated": True, "norm": "rms", "positions": "rotary", "kv_heads": 1}
        for space in (
            "nb101",
            "{kind: ofa-mbv3, resolutions: [32]}",
            words,
            llama,
            words | {"family": "encoder"},
            small | {"family": "vision", "image_size": 32},
        ):
            self.archcast(
                "measure",
                "proxies",
                "-n",
                2,
                "--space",
                space if isinstance(space, str) else json.dumps(space),
                "-o",
                "scored.csv",
            )
            self.assertTrue(
                (pd.read_csv(self.folder / "scored.csv")[["synflow", "naswot", "grad_norm"]] > 0).all(axis=None), space
            )
        rows = archcast.measure_proxies(n=12, space=words).assign(accuracy=lambda table: table["naswot"] / 2)
        model = archcast.fit(rows[:10], space=words, features=["synflow", "naswot", "grad_norm"], verbose=False)
        self.assertEqual(model.predict(rows[10:])["accuracy_pred"].notna().sum(), 2)
        self.assertIn(
            "--network",
            self.refused(
                "measure", "proxies", "-n", 1, "--space", "{kind: columns, variables: {a: [1, 2]}}", "-o", "x.csv"
            ),
        )

    @unittest.skipUnless(Path(os.environ.get("ARCHCAST_DATA", "-"), "nb201-proxies").is_dir(), "it needs public data")
    def test_they_rank_cells_as_the_published_scores_do(self):
        published = pd.read_csv(Path(os.environ["ARCHCAST_DATA"], "nb201-proxies/nb201_zc_proxies.csv"), nrows=24)
        ours = archcast.measure_proxies(published["net_str"].tolist())
        for own, theirs, least in (
            ("synflow", "synflow", 0.95),
            ("naswot", "nwot", 0.9),
            ("grad_norm", "grad_norm", 0.8),
        ):
            self.assertGreater(spearmanr(ours[own], published[theirs]).statistic, least, own)


if __name__ == "__main__":
    unittest.main()
