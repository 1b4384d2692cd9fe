"""The space onnx through every command, on made-up latencies that follow a known rule."""

import json
import random
import shutil
import unittest

import torch
from onnx import helper
from onnx_support import OnnxCase, small_cnn, small_cnn_macs
from safetensors.torch import load_file
from support import CONFIGS, ROOT


def latency(channels, side, blocks):
    return 1e-6 * small_cnn_macs(channels, side, blocks) + 0.02 * (blocks + 1)


class Latency(OnnxCase):
    def make_rows(self, count):
        rows = []
        for index in range(count):
            sizes = random.randint(8, 40), random.randint(16, 64), random.randint(1, 6)
            name = self.save(small_cnn(*sizes), f"models/m{index}.onnx")
            rows.append({"arch": name, "hardware": "board", "latency_ms": latency(*sizes)})
        return rows

    def fit(self, rows, *settings, out="run"):
        self.write("t.csv", rows)
        flags = [word for setting in ("data.table=t.csv", *settings) for word in ("--set", setting)]
        return self.json("train", CONFIGS / "latency.yaml", "--out", out, *flags)

    def predict(self, *arguments, run="run"):
        self.archcast("predict", run, *arguments, "-o", "out.csv")
        return self.read("out.csv")

    def test_from_a_table_to_a_prediction_with_nothing_but_the_run(self):
        self.write("t.csv", self.make_rows(40))
        self.archcast("init", "t.csv")
        trained = self.json("train", "config.yaml", "--out", "run")["labels"]["latency_ms"]["overall"]
        self.assertLess(trained["model"]["mape"], 3)
        self.assertEqual(set(trained["baselines"]), {"macs", "costs"})
        shutil.rmtree(self.folder / "models")
        self.assertEqual(self.json("eval", "run")["labels"]["latency_ms"]["overall"], trained)

        name = self.save(small_cnn(20, "side", 3))
        (row,) = self.predict(name, "--input-shape", "side=40")
        self.assertEqual((row["arch"], row["latency_ms_outside"]), (name, "0"))
        self.assertAlmostEqual(float(row["latency_ms_pred"]) / latency(20, 40, 3), 1, delta=0.04)
        layers = self.predict(name, "--input-shape", "side=40", "--per-layer")
        self.assertEqual([layer["name"] for layer in layers[:3]], ["conv0", "act0", "conv1"])
        self.assertAlmostEqual(
            sum(float(layer["latency_ms_pred"]) for layer in layers), float(row["latency_ms_pred"]), 5
        )
        self.write("batches.csv", [{"arch": name, "input_shape": "side=40", "batch": batch} for batch in (1, 32)])
        self.assertIn(
            'line 3, column "batch": it says 32', self.refused("predict", "run", "batches.csv", "-o", "b.csv")
        )
        self.assertIn(
            "no variables to search", self.refused("search", "run", "--minimize", "latency_ms", "-o", "b.csv")
        )

    def test_what_was_not_seen_lies_outside_and_the_exports_agree(self):
        self.fit(self.make_rows(20))
        self.archcast("export", "run", "-o", "exported.safetensors")
        script = torch.jit.load(self.folder / "run/predictor.pt")
        cases = {
            "": small_cnn(20, 30),
            "unknown operator Snake": small_cnn(20, 30, activation="Snake"),
            "softmax operators in full precision, and the rows had none": small_cnn(8, 60, activation="Softmax"),
            "far smaller": small_cnn(20, 30, batch=200),
        }
        for reason, model in cases.items():
            warning = self.archcast("predict", "exported.safetensors", self.save(model), "-o", "out.csv").stderr
            (row,) = self.read("out.csv")
            self.assertIn(reason, warning)
            self.assertEqual(row["latency_ms_outside"], "1" if reason else "0")
            self.archcast("data", "encode", "m.onnx", "-o", "m.safetensors")
            result = script(load_file(self.folder / "m.safetensors"))
            self.assertEqual(bool(result["latency_ms_outside"]), bool(reason))
            for key, column in (("", "_pred"), ("_lo", "_lo"), ("_hi", "_hi")):
                self.assertAlmostEqual(float(result[f"latency_ms{key}"]) / float(row[f"latency_ms{column}"]), 1, 5)

    def test_the_edges_tell_what_is_fused(self):
        """A sigmoid is free after a convolution, and slow after a pool. The sizes are the same either way."""
        rows = []
        for index in range(40):
            side, fused = random.randint(16, 64), index % 2 == 0
            model = small_cnn(16, side, 0, "Sigmoid")
            pool = helper.make_node("MaxPool", ["y" if fused else "c0"], ["p"], kernel_shape=[1, 1])
            model.graph.node.append(pool)
            if fused:
                model.graph.output[0].name = "p"
            else:
                model.graph.node[1].input[0] = "p"
            rows.append(
                {"arch": self.save(model, f"{index}.onnx"), "latency_ms": side * side * (1e-3 if fused else 2e-3)}
            )
        errors = {
            edges: self.fit(rows, f"model.edges={edges}", out=edges)["labels"]["latency_ms"]["overall"]["model"]["mape"]
            for edges in ("true", "false")
        }
        self.assertLess(errors["true"], 3)
        self.assertGreater(errors["false"], 20)

    def test_suggest_and_adapt_bring_in_new_hardware(self):
        rows = self.make_rows(30)
        self.fit(rows)
        (self.folder / "new").mkdir()
        self.archcast("suggest", "run", "--candidates", "models", "-n", 5, "-o", "new/picks.csv")
        times = {"../" + row["arch"]: row["latency_ms"] for row in rows}
        self.write(
            "new/phone.csv", [row | {"latency_ms": 3 * times[row["arch"]]} for row in self.read("new/picks.csv")]
        )
        self.archcast("adapt", "run", "new/phone.csv", "--out", "both")
        for hardware, factor in (("phone", 3), ("board", 1)):
            for row in self.predict("t.csv", "--hardware", hardware, run="both"):
                self.assertAlmostEqual(float(row["latency_ms_pred"]) / float(row["latency_ms"]) / factor, 1, delta=0.06)
        self.assertEqual(self.json("eval", "both")["labels"], self.json("eval", "run")["labels"])
        self.write("unlike.csv", [row | {"hardware": "odd", "latency_ms": 1 + random.random()} for row in rows[:6]])
        self.assertIn(
            "no known hardware is like it", self.archcast("adapt", "run", "unlike.csv", "--out", "odd").stderr
        )
        self.assertIn("--update", self.refused("adapt", "both", "new/phone.csv", "--out", "again"))
        self.assertIn("--candidates", self.refused("suggest", "run", "-n", 2, "-o", "picks.csv"))

    def test_a_time_in_another_unit_is_named_and_copies_are_not_split(self):
        rows = self.make_rows(12)
        rows[3]["latency_ms"] *= 1000
        self.write("t.csv", rows)
        done = self.archcast(
            "train", CONFIGS / "latency.yaml", "--set", "data.table=t.csv", "--set", "split.test=0", "--out", "a"
        )
        self.assertIn(f"t.csv, line 5: {rows[3]['latency_ms']:g}", done.stderr)
        for index, row in enumerate(rows[:]):
            shutil.copy(self.folder / row["arch"], self.folder / f"copy{index}.onnx")
            rows.append(row | {"arch": f"copy{index}.onnx"})
        self.fit(rows)
        parts = [row["split"] for row in self.read("run/split.csv")]
        self.assertEqual(parts[:12], parts[12:])

    def test_dotted_names_in_a_config_and_providers_that_stay_apart(self):
        rows = []
        for index in range(8):
            model = small_cnn(8 + index, 16, batch="n")
            model.graph.input[0].name = model.graph.node[0].input[0] = "input.1"
            row = {"arch": self.save(model, f"{index}/model.onnx"), "hardware": "pc", "runtime": "onnxruntime"}
            rows += [
                row | {"provider": name, "latency_ms": (8 + index) * factor}
                for name, factor in (("cpu", 9), ("cuda", 1))
            ]
        self.fit(rows, "data.input_shape={input.1: 2x3x16x16}", "split.test=0")
        for row in self.predict("t.csv", "--input-shape", "n=2"):
            self.assertAlmostEqual(float(row["latency_ms_pred"]) / float(row["latency_ms"]), 1, delta=0.1)

    def test_other_labels_are_learned_from_the_costs(self):
        rows = [row | {"accuracy": 50 + row["latency_ms"] ** 0.3} for row in self.make_rows(40)]
        scores = self.fit(rows, "data.labels=[accuracy, latency_ms]")["labels"]["accuracy"]["overall"]["model"]
        self.assertGreater(scores["spearman"], 0.9)

    def test_a_store_keeps_the_paths_right(self):
        self.write("t.csv", self.make_rows(3))
        self.archcast("data", "import", "t.csv", "-o", "stores/all.h5")
        self.archcast("data", "export", "stores/all.h5", "-o", "models/t.csv")
        self.assertEqual([row["arch"] for row in self.read("models/t.csv")], ["m0.onnx", "m1.onnx", "m2.onnx"])

    def test_a_device_of_model_version_4_predicts_as_it_did(self):
        stored = ROOT / "tests/fixtures/model_v4"
        self.archcast("predict", stored / "model.safetensors", self.save(small_cnn(32, 24, 2)), "-o", "now.csv")
        (now,), (then,) = self.read("now.csv"), self.read(stored / "expected.csv")
        for column in ("latency_ms_pred", "latency_ms_hi", "peak_rss_bytes_pred"):
            self.assertAlmostEqual(float(now[column]) / float(then[column]), 1, 4)

    def test_the_first_files_of_each_format_still_open(self):
        fixtures = ROOT / "tests/fixtures/onnx"
        stored = json.loads((fixtures / "run/metrics.json").read_text())["labels"]["latency_ms"]["overall"]["model"]
        self.assertAlmostEqual(
            self.json("eval", fixtures / "run")["labels"]["latency_ms"]["overall"]["model"]["rmse"], stored["rmse"], 9
        )
        self.assertEqual([row["operator"] for row in self.exported(fixtures / "operators.h5")], ["Conv", "Relu"])


if __name__ == "__main__":
    unittest.main()
