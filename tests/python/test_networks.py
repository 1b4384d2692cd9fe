"""A space of columns whose graphs come from a user's function or command."""

import itertools
import pickle
import sys
import time
import unittest
import warnings

import numpy as np
import onnx
import pandas as pd
from onnx_support import OnnxCase, small_cnn, small_cnn_macs
from support import ROOT

import archcast

SPACE = {"channels": {"low": 4, "high": 64, "integer": True}, "blocks": [1, 2, 3, 4], "side": [8, 12, 16, 24]}
DEVICE = ROOT / "models/onnx-latency.safetensors"
SCRIPT = """
import json, sys, time
sys.path.insert(0, {tests!r})
from onnx_support import small_cnn
point = json.load(sys.stdin)
print(point, file=open("calls", "a"))
if point["channels"] == 13:
    sys.exit("thirteen is unlucky")
if point["channels"] == 14:
    time.sleep(100)
point["blocks"] += len(sys.argv) > 2
open(sys.argv[1], "wb").write(b"junk" if point["channels"] == 15 else small_cnn(**point).SerializeToString())
"""


def trials(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "channels": rng.integers(16, 65, count),
            "blocks": rng.integers(1, 5, count),
            "side": rng.choice(SPACE["side"], count),
        }
    )
    return rows.assign(accuracy=3 * np.log(macs_of(rows)) + rng.normal(0, 0.02, count))


def macs_of(rows):
    return small_cnn_macs(rows["channels"], rows["side"], rows["blocks"])


class Counted:
    def __init__(self, make=lambda point: small_cnn(**point)):
        self.make, self.points = make, []

    def __call__(self, point):
        self.points.append(tuple(point.values()))
        return self.make(point)


class FromPython(OnnxCase):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore", category=archcast.ArchcastWarning))
        self.network = Counted()

    def fit(self, count=14, **options):
        return archcast.fit(trials(count), space=SPACE, network=self.network, verbose=False, **options)

    def test_graphs_teach_what_columns_do_not_and_each_is_built_once(self):
        model, plain, rows = self.fit(), archcast.fit(trials(14), space=SPACE, verbose=False), trials(60, 1)
        ours, theirs = (one.predict(rows, verbose=False) for one in (model, plain))
        errors = [(one["accuracy_pred"] - rows["accuracy"]).abs().mean() for one in (ours, theirs)]
        self.assertLess(errors[0], 0.6 * errors[1])
        self.assertEqual(ours["macs"].tolist(), macs_of(rows).tolist())
        model.predict(rows, verbose=False)
        self.assertEqual(len(self.network.points), len(set(self.network.points)))

    def test_a_search_builds_few_graphs_and_keeps_to_the_real_limit(self):
        model = self.fit(30)
        self.network.points.clear()
        best = model.search(5, maximize="accuracy", limits={"macs": 4e6}, verbose=False)
        self.assertLessEqual(len(self.network.points), 200)
        self.assertEqual(best["macs"].tolist(), macs_of(best).tolist())
        self.assertTrue(best["macs"].between(3.5e6, 4e6).all(), best)

    def test_any_devices_run_gives_the_latency_of_a_point(self):
        device, rows = archcast.load(DEVICE), trials(4)
        of_points = device.predict(rows, space=SPACE, network=self.network, hardware="nano_cpu")
        of_files = device.predict(
            [small_cnn(**row) for row in rows[list(SPACE)].to_dict("records")], hardware="nano_cpu"
        )
        np.testing.assert_allclose(of_points["latency_ms_pred"], of_files["latency_ms_pred"])
        limit = of_points["latency_ms_pred"].median()
        plain = archcast.fit(trials(30), space=SPACE, verbose=False)
        aim = {"maximize": "accuracy", "limits": {"latency_ms": limit}, "others": [device], "hardware": "nano_cpu"}
        best = plain.search(3, **aim, network=self.network, verbose=False)
        real = device.predict(best[list(SPACE)], space=SPACE, network=self.network, hardware="nano_cpu")
        self.assertTrue(real["latency_ms_pred"].between(0.7 * limit, limit).all())
        with self.assertRaisesRegex(ValueError, "has no graphs without `network`"):
            plain.search(3, **aim)

    def test_a_loaded_model_needs_the_same_function_again(self):
        model, rows = self.fit(), trials(3, 1)
        expected = model.predict(rows)
        for name in ("run", "model.safetensors"):
            model.save(self.folder / name)
            with self.assertRaisesRegex(ValueError, "give `network` as when it was trained"):
                archcast.load(self.folder / name).predict(rows)
            pd.testing.assert_frame_equal(
                archcast.load(self.folder / name, network=self.network).predict(rows), expected
            )
            with self.assertRaisesRegex(ValueError, "gives another graph"):
                archcast.load(self.folder / name, network=lambda point: small_cnn(**point, activation="Tanh"))
        copy = pickle.loads(pickle.dumps(model))
        pd.testing.assert_frame_equal(copy.predict(trials(14)), model.predict(trials(14)))
        pd.testing.assert_frame_equal(copy.predict(rows, network=self.network), expected)

    def test_a_failure_costs_only_its_point(self):
        def unreliable(point):
            time.sleep(30 * (point["channels"] == 6))
            return (
                "no.onnx"
                if point["channels"] == 7
                else small_cnn(**point | {"channels": point["channels"] // (point["channels"] != 5)})
            )

        rows = pd.concat([trials(12), trials(3).assign(channels=[5, 6, 7])])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = archcast.fit(rows, space=SPACE, network=unreliable, network_timeout=1, verbose=False)
        for words in ("ZeroDivisionError", "took over 1 s", "no.onnx"):
            self.assertIn(words, " ".join(str(warning.message) for warning in caught))
        self.assertEqual(model.predict(rows)["accuracy_pred"].isna().tolist(), [False] * 12 + [True] * 3)
        with self.assertRaisesRegex(ValueError, "(?s)failed for all of 12 points.*must give an ONNX model"):
            archcast.fit(trials(40), space=SPACE, network=lambda _: 3, verbose=False)

    def test_explain_speaks_of_the_users_variables(self):
        effects = self.fit(30).explain(verbose=False)
        self.assertEqual(set(effects["variable"]), set(SPACE))
        self.assertLessEqual(len(self.network.points), 230)
        sides = effects.query("variable == 'side'").set_index("choice")["effect"]
        self.assertAlmostEqual(sides["16"] - sides["8"], 3 * np.log(4), delta=0.5)

    def test_a_study_keeps_to_the_real_costs_and_to_constraints(self):
        space = {"kind": "columns", "variables": SPACE, "require": ["channels % 4 == 0"]}
        optimizer = archcast.Optimizer(
            space, maximize="accuracy", limits={"macs": 2e6}, network=self.network, verbose=False
        )
        for _ in range(12):
            asked = optimizer.ask()
            optimizer.tell(asked.assign(accuracy=3 * np.log(macs_of(asked))))
        tried = optimizer.trials()
        self.assertTrue(((macs_of(tried) <= 2e6) & (tried["channels"] % 4 == 0)).all())
        self.assertEqual(optimizer.best(5)["macs"].tolist(), macs_of(optimizer.best(5)).tolist())
        self.assertGreater(optimizer.best()["macs"].iloc[0], 1.5e6)
        self.assertLess(len(self.network.points), 100)

    def test_a_pytorch_module_is_built_with_its_weights_and_timed(self):
        import onnxruntime
        import torch

        def module(point):
            torch.manual_seed(0)
            blocks = ([torch.nn.Linear(8, 8), torch.nn.LayerNorm(8)] for _ in range(point["depth"]))
            return torch.nn.Sequential(*itertools.chain(*blocks)), torch.ones(1, 8)

        how = {"space": {"depth": [1, 2, 3]}, "network": module, "verbose": False}
        built = archcast.build([{"depth": 3}], self.folder / "built", **how)
        self.assertEqual((built["macs"][0], built["params"][0]), (3 * 64, 3 * (64 + 8 + 16)))
        session = onnxruntime.InferenceSession(built["file"][0])
        (result,) = session.run(None, {session.get_inputs()[0].name: np.ones((1, 8), "float32")})
        np.testing.assert_allclose(result, module({"depth": 3})[0](torch.ones(1, 8)).detach(), atol=1e-5)
        timed = archcast.measure(n=3, memory=False, **how)
        self.assertEqual(sorted(timed["depth"]), [1, 2, 3])
        self.assertTrue((timed["latency_ms"] > 0).all())

    def test_no_warning_is_lost_while_a_module_is_traced(self):
        import torch

        def module(point):
            assert point["width"] % 2 == 0
            return torch.nn.Sequential(*[torch.nn.Linear(point["width"], point["width"])] * 40), torch.ones(
                1, point["width"]
            )

        rows = [{"width": width} for width in range(2, 22)]
        with warnings.catch_warnings(record=True, action="always") as caught:
            archcast.build(
                rows, self.folder / "built", space={"width": list(range(2, 22))}, network=module, verbose=False
            )
        self.assertEqual([warning.category for warning in caught], [archcast.ArchcastWarning] * 10)

    def test_each_built_network_keeps_its_own_external_weights(self):
        def saved(point):
            onnx.save(
                small_cnn(**point),
                self.folder / "own.onnx",
                save_as_external_data=True,
                location="weights.bin",
                size_threshold=0,
            )
            return self.folder / "own.onnx"

        points = trials(2).drop(columns="accuracy").to_dict("records")
        built = archcast.build(points, self.folder / "built", space=SPACE, network=saved, verbose=False)
        (self.folder / "weights.bin").unlink()
        for point, file in zip(points, built["file"], strict=True):
            ours, theirs = (
                {one.name: one.raw_data for one in model.graph.initializer}
                for model in (onnx.load(file), small_cnn(**point))
            )
            self.assertTrue(ours == theirs)  # A diff of these would take minutes.

    def test_suggestions_come_from_all_of_a_sorted_table(self):
        listed = pd.DataFrame(itertools.product(range(4, 65), [1, 2], [8, 12, 16, 24]), columns=list(SPACE))
        picks = self.fit().suggest(10, candidates=listed, explore=True, verbose=False)
        self.assertGreater(picks["channels"].max(), 40)

    def test_latency_is_learned_from_the_operators_and_adapted(self):
        def timed(count, seed, hardware, rate):
            rows = trials(count, seed).drop(columns="accuracy")
            return rows.assign(hardware=hardware, latency_ms=0.01 + macs_of(rows) / rate)

        model = archcast.fit(timed(20, 0, "slow", 1e7), space=SPACE, network=self.network, verbose=False)
        model = model.adapt(timed(6, 1, "fast", 5e7), verbose=False)
        result = model.predict(timed(30, 2, "fast", 5e7))
        self.assertLess((result["latency_ms_pred"] / result["latency_ms"] - 1).abs().mean(), 0.1)
        self.assertEqual(len(model.suggest(3, hardware="new")), 3)

    def test_the_graph_encoder_reads_the_graphs_of_points_and_of_files(self):
        settings = {"model.network": "always", "train.steps": 30}
        model = self.fit(40, settings=settings)
        model.save(self.folder / "m.safetensors")
        rows = trials(10, 1)
        again = archcast.load(self.folder / "m.safetensors", network=self.network).predict(rows)
        np.testing.assert_allclose(again["accuracy_pred"], rows["accuracy"], atol=1)
        files = trials(40).assign(
            arch=lambda table: [small_cnn(**row) for row in table[list(SPACE)].to_dict("records")]
        )
        of_files = archcast.fit(files[["arch", "accuracy"]][:30], settings=settings, verbose=False)
        np.testing.assert_allclose(
            of_files.predict(files[["arch"]][30:])["accuracy_pred"], files["accuracy"][30:], atol=1
        )


class FromACommand(OnnxCase):
    def setUp(self):
        super().setUp()
        (self.folder / "make.py").write_text(SCRIPT.format(tests=str(ROOT / "tests/python")))
        (self.folder / "config.yaml").write_text(
            "space: {kind: columns, variables: {channels: [13, 14, 15, 16, 32, 48], blocks: [1, 2], side: [8, 16]}}\n"
            "data: {table: trials.csv}\nsplit: {test: 2}\n"
        )
        rows = pd.DataFrame(itertools.product([16, 32, 48], [1, 2], [8, 16]), columns=list(SPACE))
        rows.assign(accuracy=np.log(macs_of(rows))).to_csv(self.folder / "trials.csv", index=False)
        self.command = f"{sys.executable} make.py {{}}"

    def calls(self):
        return len((self.folder / "calls").read_text().splitlines())

    def test_a_run_keeps_its_graphs_and_no_command(self):
        self.archcast("train", "config.yaml", "--network", self.command, "--out", "run")
        self.assertEqual(self.calls(), 12)
        self.assertFalse(
            any(b"make.py" in file.read_bytes() for file in (self.folder / "run").rglob("*") if file.is_file())
        )
        self.archcast("eval", "run")
        self.archcast("predict", "run", "trials.csv", "-o", "same.csv")
        self.assertIn(
            "another graph",
            self.refused("predict", "run", "trials.csv", "-o", "x.csv", "--network", self.command + " deeper"),
        )
        self.assertIn(
            "another graph",
            self.refused(
                "build", "trials.csv", "--space", "run", "--out", "built", "--network", self.command + " deeper"
            ),
        )
        self.assertIn("train it without --network", self.refused("export", "run", "-o", "run.pt"))

        (self.folder / "new.csv").write_text("channels,blocks,side\n13,1,8\n14,1,8\n15,1,8\n16,1,8\n")
        self.assertIn("give --network", self.refused("predict", "run", "new.csv", "-o", "x.csv"))
        done = self.archcast(
            "predict", "run", "new.csv", "-o", "new-out.csv", "--network", self.command, "--network-timeout", 4
        )
        for words in ("| thirteen is unlucky", "within 4 s; --network-timeout", "its ONNX file"):
            self.assertIn(words, done.stderr)
        self.assertEqual(
            pd.read_csv(self.folder / "new-out.csv")["accuracy_pred"].isna().tolist(), [True, True, True, False]
        )

    def test_points_are_inspected_built_and_timed(self):
        (self.folder / "two.csv").write_text("channels,blocks,side\n13,1,8\n16,2,8\n")
        flags = ("two.csv", "--space", "config.yaml", "--network", self.command)
        self.assertEqual(self.inspect(*flags)["macs"], small_cnn_macs(16, 8, 2))
        self.archcast("build", *flags, "--out", "built")
        self.assertEqual(onnx.load(self.folder / "built/net002.onnx"), small_cnn(16, 8, 2))
        self.assertEqual(
            sorted(file.name for file in (self.folder / "built").iterdir()), ["net002.onnx", "networks.csv"]
        )
        self.archcast("measure", "networks", *flags, "-o", "timed.csv", "--no-memory")
        self.assertEqual(pd.read_csv(self.folder / "timed.csv")["channels"].tolist(), [16])

    def test_what_cannot_work_is_refused(self):
        self.assertIn("needs {}", self.refused("train", "config.yaml", "--network", "true"))
        self.assertIn("wrote no file", self.refused("train", "config.yaml", "--network", "true {}", "--out", "run"))
        self.assertFalse((self.folder / "run").exists())
        self.assertIn(
            "name their space with --space",
            self.refused("predict", DEVICE, "trials.csv", "-o", "x.csv", "--network", "true {}"),
        )
        self.assertIn(
            "is for a space of columns",
            self.refused("measure", "networks", "-n", 1, "--space", "nb201", "-o", "x.csv", "--network", "true {}"),
        )


class Stored(OnnxCase):
    def test_a_model_of_version_5_predicts_as_it_did(self):
        stored = ROOT / "tests/fixtures/model_v5"
        expected = pd.read_csv(stored / "expected.csv")
        model = archcast.load(stored / "model.safetensors", network=lambda point: small_cnn(**point))
        np.testing.assert_allclose(
            model.predict(expected[list(SPACE)])["accuracy_pred"], expected["accuracy_pred"], rtol=1e-5
        )


if __name__ == "__main__":
    unittest.main()
