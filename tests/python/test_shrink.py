"""`shrink` as a user runs it: goals, labels, boards, resuming, the run that it leaves, and bad input."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import unittest

import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import quantize_dynamic
from shrink_support import Convolutional, Encoder, ShrinkCase, interface, pictures, run, sentences
from support import ROOT
from torch import nn

import archcast

# A board that takes 1 ms for a million MACs, so that no test depends on a real timing.
BOARD = """
echo >>calls
"$ARCHCAST_BINARY" data inspect "$1" --data "$2" --json | tr ',' '\\n' |
  awk -F: '/"macs"/ {macs = $2} END {print macs / 1e6}'
"""
ON_BOARD = ("--command", "sh board.sh {} {inputs}")


class Shrink(ShrinkCase):
    def setUp(self):
        super().setUp()
        (self.folder / "board.sh").write_text(BOARD)

    def encoder(self, count=200):
        return self.export(Encoder(), sentences(count))

    def macs(self, file):
        return json.loads(self.archcast("data", "inspect", file, "--data", "samples.npz", "--json").stdout)["macs"]

    def test_a_speed_up_is_met_by_a_file_with_the_figures_that_are_stated(self):
        file = self.encoder(800)
        before = hashlib.sha256(file.read_bytes()).digest()
        self.shrink("--speedup", 2, *ON_BOARD)
        (best,) = self.read("run/best.csv")
        self.assertEqual(best["file"], "best.onnx")
        self.assertAlmostEqual(float(best["speedup"]), self.macs(file) / self.macs("run/best.onnx"), delta=0.01)
        self.assertTrue(2 <= float(best["speedup"]) < 2.6, best)
        self.assertEqual(interface(self.folder / "run/best.onnx"), interface(file))
        self.assertEqual(hashlib.sha256(file.read_bytes()).digest(), before)

        fresh = [{name: array[at : at + 1] for name, array in sentences(400, seed=1).items()} for at in range(400)]
        original, shrunk = (self.outputs(one, fresh) for one in (file, self.folder / "run/best.onnx"))
        self.assertAlmostEqual(
            100 * np.mean(original.argmax(1) == shrunk.argmax(1)), float(best["agreement"]), delta=10
        )
        cosines = (original * shrunk).sum(1) / np.linalg.norm(original, axis=1) / np.linalg.norm(shrunk, axis=1)
        self.assertAlmostEqual(
            cosines.mean(), float(best["cosine"]), delta=2 * (float(best["cosine_high"]) - float(best["cosine_low"]))
        )
        front = self.read("run/front.csv")
        self.assertGreater(len(front), 2)
        self.assertEqual(
            sorted(f"front/{one.name}" for one in (self.folder / "run/front").iterdir()),
            sorted(row["file"] for row in front),
        )
        self.assertIn("Where the loss comes from", (self.folder / "run/report.html").read_text())

    def outputs(self, file, calls):

        session = onnxruntime.InferenceSession(file)
        return np.concatenate([session.run(None, call)[0] for call in calls])

    def test_a_limit_on_quality_holds_on_the_held_out_samples(self):
        self.encoder()
        self.shrink("--at-least", "cosine=0.97", *ON_BOARD)
        (best,) = self.read("run/best.csv")
        self.assertGreaterEqual(float(best["cosine"]), 0.97)
        self.assertGreater(float(best["speedup"]), 1.1)

    def test_a_limit_on_size_holds(self):
        self.encoder()
        self.shrink("--limit", "weight_bytes=25k")
        stored = onnx.load(self.folder / "run/best.onnx").graph.initializer
        self.assertTrue(15_000 < sum(len(tensor.raw_data) for tensor in stored if np.prod(tensor.dims) > 8) < 26_000)

    def test_a_goal_that_cannot_be_met_leaves_no_best_file(self):
        self.encoder()
        self.shrink("--speedup", 1.5, *ON_BOARD)
        done = self.shrink("--speedup", 2, "--at-least", "cosine=0.99999", "--resume", *ON_BOARD, status=2)
        self.assertIn("The nearest is front/", done.stderr)
        self.assertEqual(list((self.folder / "run").glob("best*")), [])
        self.assertIn("no subnet has", (self.folder / "run/report.html").read_text())

    def test_labels_give_an_accuracy(self):
        inputs = sentences(200)
        labels = run(self.export(Encoder(), inputs), inputs)[0].argmax(1)
        np.savez(self.folder / "samples.npz", **inputs, label=labels)
        self.shrink()
        rows = self.read("run/front.csv")
        self.assertTrue(rows)
        self.assertEqual([row["accuracy"] for row in rows], [row["agreement"] for row in rows])
        self.assertFalse((self.folder / "run/best.onnx").exists())

    def test_a_single_logit_and_a_map_of_classes_have_an_accuracy_too(self):
        inputs = pictures(100)
        binary = nn.Sequential(nn.Conv2d(3, 16, 3), nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 1))
        by_pixel = nn.Sequential(nn.Conv2d(3, 16, 3), nn.Tanh(), nn.Conv2d(16, 4, 1))
        for model, classes_of, label in (
            (binary, lambda y: y[:, 0] > 0, "agreement"),
            (by_pixel, lambda y: y.argmax(1), "pixel_agreement"),
        ):
            labels = classes_of(run(self.export(model, inputs), inputs)[0])
            np.savez(self.folder / "samples.npz", **inputs, label=labels)
            self.shrink("--only", "width", "--limit", "macs=120k", out=label)
            (best,) = self.read(f"{label}/best.csv")
            self.assertEqual(best["accuracy"], best[label])
            found = classes_of(run(self.folder / label / "best.onnx", inputs)[0])
            self.assertAlmostEqual(float(best[label]), 100 * np.mean(found == labels), delta=10)

    def test_folders_of_images_give_samples_and_classes(self):
        self.export(Convolutional(), pictures(2))
        self.write_images("images", 10, side=40)
        self.shrink("--mean", 0.5, "--std", 0.25, data="images")
        self.assertTrue(0 <= float(self.read("run/front.csv")[0]["accuracy"]) <= 100)

    def test_a_command_gives_labels_of_the_users_own(self):
        self.encoder()
        self.shrink("--score", 'echo "{\\"kb\\": $(($(wc -c <{}) / 1000))}"', "--at-least", "kb=100", *ON_BOARD)
        self.assertEqual(
            int(self.read("run/best.csv")[0]["kb"].split(".")[0]),
            (self.folder / "run/best.onnx").stat().st_size // 1000,
        )
        self.assertIn("status 3", self.shrink("--score", "exit 3 {}", out="other", status=2).stderr)

    def test_python_takes_dicts_and_a_function(self):
        file, inputs = self.encoder(), sentences(60)
        wanted = run(file, inputs)[0]

        def score(session):
            return {"error": np.abs(session.run(None, inputs)[0] - wanted).mean()}

        calls = ({name: array[at : at + 1] for name, array in inputs.items()} for at in range(60))
        result = archcast.shrink(
            file, calls, limits={"error": 0.2}, score=score, budget=24, out=self.folder / "run", verbose=False
        )
        self.assertAlmostEqual(np.abs(run(result.file, inputs)[0] - wanted).mean(), result.best["error"], places=5)
        self.assertLessEqual(result.best["error"], 0.2)
        self.assertIn("best.onnx", str(result))
        self.assertIn("error_pred", result.model.predict(result.front))
        with self.assertRaises(ZeroDivisionError):
            archcast.shrink(file, inputs, score=lambda _: 1 / 0, out=self.folder / "other", verbose=False)

    def test_a_device_run_predicts_and_the_board_times_only_a_few(self):
        self.encoder()
        shipped = ("--latency-from", "models/onnx-latency.safetensors", "--hardware", "nano_cpu", "--budget", 60)
        self.assertIn("Nothing was timed", self.shrink("--speedup", 1.3, *shipped, out="predicted").stdout)
        self.shrink("--speedup", 1.5, *shipped, *ON_BOARD)
        roles = [row["role"] for row in self.read("run/subnets.csv")]
        self.assertLess(3 * roles.count("timed"), roles.count("predicted"))
        self.assertGreaterEqual(self.macs("model.onnx") / self.macs("run/best.onnx"), 1.5)

    def test_it_goes_on_after_a_kill(self):
        self.encoder()
        slow = ("--score", "sleep 0.1; echo '{\"one\": 1}' # {}")
        command = [
            os.environ["ARCHCAST_BINARY"],
            "shrink",
            "model.onnx",
            "--data",
            "samples.npz",
            "--threads",
            "1",
            "--out",
            "run",
            *slow,
        ]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (
                (self.folder / "run/subnets.csv").exists() and len(self.read("run/subnets.csv")) > 10
            ):
                time.sleep(0.01)
            process.send_signal(signal.SIGKILL)
        earlier = self.read("run/subnets.csv")
        self.assertFalse((self.folder / "run/front.csv").exists())
        self.assertIn("--resume", self.shrink(status=2).stderr)
        self.shrink("--resume", "--budget", 30, *slow)
        later = self.read("run/subnets.csv")
        self.assertEqual([row["distortion"] for row in later[: len(earlier)]], [row["distortion"] for row in earlier])
        self.assertGreater(len(later), len(earlier))
        np.savez(self.folder / "samples.npz", **sentences(200, seed=1))
        self.assertIn("samples", self.shrink("--resume", status=2).stderr)

    def test_its_folder_is_a_run_of_an_ordinary_space_wherever_it_moves(self):
        self.encoder()
        self.shrink("--budget", 50, out="first")
        shutil.move(self.folder / "first", self.folder / "run")
        (self.folder / "model.onnx").unlink()
        self.archcast("predict", "run", "run/front.csv", "-o", "predicted.csv")
        self.assertIn("agreement_pred", self.read("predicted.csv")[0])
        self.assertIn("cosine", self.archcast("explain", "run").stdout)
        self.archcast("search", "run", "--maximize", "cosine", "--limit", "macs=200k", "-n", 2, "-o", "found.csv")
        self.archcast("build", "found.csv", "--space", "run", "--out", "networks")
        self.assertLessEqual(self.macs("networks/net001.onnx"), 200_000)
        self.archcast("build", "run/front.csv", "--out", "again")
        first = self.read("run/front.csv")[0]["file"]
        self.assertEqual((self.folder / "again/net001.onnx").read_bytes(), (self.folder / "run" / first).read_bytes())

        self.archcast(
            "measure", "networks", "--space", "run", "-n", 20, "--threads", 1, "--no-memory", "-o", "timed.csv"
        )
        (self.folder / "own.yaml").write_text(
            "space: {kind: subnets, supernet: run/supernet}\ndata: {table: timed.csv}\n"
        )
        self.archcast("train", "own.yaml", "--out", "own")
        size = "os.path.getsize(json.loads(input())['file'])"
        trial = f'{sys.executable} -c "import json, os; print(json.dumps(dict(size={size})))"'
        self.archcast(
            "optimize", "--space", "run", "--command", trial, "--minimize", "size", "--budget", 4, "--out", "tried"
        )
        self.assertEqual([row["state"] for row in self.read("tried/trials.csv")], ["complete"] * 4)
        self.archcast(
            "optimize",
            "run",
            "--runtime",
            "onnxruntime",
            "--threads",
            1,
            "--minimize",
            "latency_ms",
            "--at-least",
            "cosine=0.8",
            "--budget",
            3,
            "--out",
            "fast",
        )

    def test_a_stored_supernet_of_version_1_gives_the_same_subnets(self):
        stored = ROOT / "tests/fixtures/subnets_v1"
        expected = np.load(stored / "expected.npz")
        self.archcast("build", stored / "front.csv", "--out", "networks")
        given = [run(file, {"x": expected["x"]})[0] for file in sorted((self.folder / "networks").glob("*.onnx"))]
        np.testing.assert_allclose(given, expected["outputs"], atol=1e-4)

    def test_a_subnet_that_gives_nan_for_any_sample_is_never_chosen(self):
        class Fragile(nn.Linear):
            """Its root is of exactly zero or more, until a weight is rounded."""

            def forward(self, x):
                return (super().forward(x) - x[:, :1] * self.weight[:, 0]).add(1e-3).sqrt()

        model, values = Fragile(8, 3, bias=False), np.random.default_rng(0).uniform(1, 2, (200, 8)).astype(np.float32)
        model.weight.data = model.weight.abs()
        values[::5, 1:] = 0
        self.export(model, {"x": values})
        done = self.shrink("--limit", "weight_bytes=95", status=2)
        self.assertIn("gives NaN", done.stderr)
        self.assertFalse((self.folder / "run/best.onnx").exists())

    def test_what_cannot_be_varied_is_named(self):
        layers = nn.Sequential(nn.Linear(16, 32), nn.LayerNorm(32), nn.Linear(32, 16))

        class Normed(nn.Module):
            def __init__(self):
                super().__init__()
                self.branch = layers

            def forward(self, x):
                return x + self.branch(x)

        self.export(Normed(), {"x": np.random.default_rng(0).normal(size=(40, 16)).astype(np.float32)})
        self.assertIn("(LayerNormalization)", self.shrink().stdout)

    def test_bad_input_is_refused_before_anything_is_written(self):
        file, inputs = self.encoder(), sentences(200)

        def refusal(*flags, **samples):
            np.savez(self.folder / "bad.npz", **samples or inputs)
            message = self.shrink(*flags, data="bad.npz", status=2).stderr
            self.assertFalse((self.folder / "run").exists())
            return message

        self.assertIn("19 distinct calls", refusal(**sentences(19)))
        self.assertIn(
            "2 distinct calls", refusal(**{name: np.tile(array[:2], (50, 1)) for name, array in inputs.items()})
        )
        self.assertIn('array "mask": it has 150 samples', refusal(ids=inputs["ids"], mask=inputs["mask"][:150]))
        self.assertIn("label 9", refusal(**inputs, label=np.full(200, 9)))
        self.assertIn("in percent", refusal("--at-least", "agreement=0.97"))
        self.assertIn("accuracy needs labels", refusal("--at-least", "accuracy=90"))
        self.assertIn('did you mean "depth"', refusal("--only", "dept"))

        message = onnx.load(file)
        quantize_dynamic(message, file)
        self.assertIn("quantised already", refusal())
        self.export(Encoder(), inputs)
        onnx.save(onnx.load(file), file, save_as_external_data=True, location="weights")
        (self.folder / "weights").unlink()
        self.assertIn("weights are absent", refusal())

        values = np.random.default_rng(0).uniform(1, 2, (40, 4)).astype(np.float32)

        class Root(nn.Linear):
            def forward(self, x):
                return super().forward(x.sqrt())

        self.export(Root(4, 3), {"x": values})
        values[6, 0] = np.nan
        self.assertIn('bad.npz, sample 7, array "x": it holds NaN', refusal(x=values))
        self.assertIn("the model itself gives NaN", refusal(x=-np.nan_to_num(values)))


if __name__ == "__main__":
    unittest.main()
