"""Timing in ONNX Runtime and by a command, profiles, and `search --verify`."""

import json
import random
import sys
import unittest
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import helper
from onnx_support import OnnxCase, floats, model_of, small_cnn, small_cnn_macs
from support import CONFIGS

# It prints a hundredth of a millisecond for each million MACs of its file, times a factor.
STAND_IN = """
import json, os, subprocess, sys
found = subprocess.run([os.environ["ARCHCAST_BINARY"], "data", "inspect", sys.argv[2], "--json"], capture_output=True)
print("warming up")
print(float(sys.argv[1]) * json.loads(found.stdout)["macs"] / 1e8)
"""


class Measuring(OnnxCase):
    def measure(self, *arguments, out="t.csv"):
        return self.json("measure", "networks", *arguments, "-o", out)

    def stand_in(self, factor=1):
        (self.folder / "board.py").write_text(STAND_IN)
        return f"{sys.executable} -S board.py {factor} {{}}"

    def test_files_and_architectures_are_timed_in_onnx_runtime(self):
        self.save(small_cnn(8, 8), "models/small.onnx")
        self.save(small_cnn(64, 64, 4), "models/large.onnx")
        refused = model_of([helper.make_node("Snake", ["x"], ["y"], domain="mine")], [floats("x", 1)])
        self.save(refused, "models/refused.onnx")
        (self.folder / "models/cut.onnx").write_bytes(b"\x08")
        done = self.measure("models", "--threads", 1, "--repeats", 3, out="out/t.csv")
        self.assertEqual((done["measured"], done["failed"]), (2, 2))
        large, small = self.read("out/t.csv")
        self.assertEqual(
            [large[key] for key in ("arch", "threads", "provider")],
            ["../models/large.onnx", "1", "CPUExecutionProvider"],
        )
        self.assertGreater(float(large["latency_ms"]), float(small["latency_ms"]))
        self.assertEqual(self.measure("models", "--threads", 1, out="out/t.csv")["known"], 2)
        self.save(small_cnn(9, 8), "models/small.onnx")
        self.assertIn(
            "another graph now", self.refused("measure", "networks", "models", "--threads", 1, "-o", "out/t.csv")
        )
        self.assertIn("another graph now", self.refused("data", "inspect", "out/t.csv"))
        self.assertIn(
            "ONNX Runtime refused it", self.refused("measure", "networks", "models/refused.onnx", "-o", "b.csv")
        )

        for space in ("ofa-mbv3", "nb201"):
            flags = ["--space", space, "--resolution", 32, "--runtime", "onnxruntime", "--repeats", 1]
            self.assertEqual(self.measure("-n", 3, *flags, out=f"{space}.csv")["measured"], 3)

    def test_a_build_of_ones_own(self):
        name = self.save(small_cnn())
        library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
        self.assertEqual(self.measure(name, "--onnxruntime", library, "--repeats", 1)["measured"], 1)
        self.assertIn("--onnxruntime", self.refused("measure", "networks", name, "--onnxruntime", name, "-o", "b.csv"))
        self.assertIn(
            "CPUExecutionProvider", self.refused("measure", "networks", name, "--provider", "npu", "-o", "b.csv")
        )

    def test_a_file_name_stays_text_however_the_command_quotes_it(self):
        name = self.save(small_cnn(), "a b'\"$(touch made);`touch made`.onnx")
        for index, form in enumerate(("{}", "'{}'", '"{}"')):
            self.measure(name, "--command", f"eval {self.stand_in().replace('{}', form)}", out=f"{index}.csv")
            (row,) = self.read(f"{index}.csv")
            self.assertEqual((row["arch"], float(row["latency_ms"])), (name, small_cnn_macs() / 1e8))
        self.assertFalse((self.folder / "made").exists())

    def test_a_command_that_fails_or_hangs_costs_only_its_row(self):
        for name in ("good", "fails", "hangs", "mumbles"):
            self.save(small_cnn(), f"{name}.onnx")
        command = """case {} in
            *fails*) echo no board >&2; exit 3;;
            *hangs*) sleep 99 & echo $! >pid; wait;;
            *mumbles*) echo ok;;
            *) echo 2.5;;
        esac"""
        done = self.archcast("measure", "networks", ".", "--command", command, "--timeout", 1, "-o", "t.csv")
        self.assertEqual([(row["arch"], row["latency_ms"]) for row in self.read("t.csv")], [("good.onnx", "2.5")])
        for reason in ("fails.onnx: .*status 3.*no board", "hangs.onnx: .*within 1 s", 'mumbles.onnx: .*"ok"'):
            self.assertRegex(done.stderr, reason)
        state = Path(f"/proc/{(self.folder / 'pid').read_text().strip()}/stat")
        self.assertTrue(not state.exists() or " Z " in state.read_text())

    def test_a_row_gets_the_median_or_the_fastest_pass(self):
        name, counting = self.save(small_cnn()), "echo {} >>calls; wc -l <calls"
        self.measure(name, "--command", counting, "--repeats", 5)
        self.measure(name, "--command", counting, "--repeats", 5, "--fastest", out="fastest.csv")
        self.assertEqual([self.read(out)[0]["latency_ms"] for out in ("t.csv", "fastest.csv")], ["3", "6"])

    def test_profiles_alone_train_a_model(self):
        for index in range(4):
            self.save(small_cnn(16 * (index + 1), 32, 2), f"models/m{index}.onnx")
        self.measure("models", "--profile", "--repeats", 2, "--hardware", "here")
        rows = [row for row in self.read("t.operators.csv") if "Conv" in row["operator"]]
        self.assertEqual((len(rows), {row["hardware"] for row in rows}), (12, {"here"}))

        # Times that follow a known rule take the place of the measured ones.
        for row in rows:
            channels, inputs, height, width = map(int, row["inputs"].split()[1].split("x"))
            row["latency_ms"] = 1e-6 * 32 * 32 * channels * inputs * height * width
        self.write("made_up.csv", rows)
        done = self.archcast("train", CONFIGS / "latency.yaml", "--set", "data.table=made_up.csv", "--out", "run")
        self.assertNotIn("warning", done.stderr)
        self.archcast("predict", "run", self.save(small_cnn(40, 32, 5)), "-o", "out.csv")
        self.assertAlmostEqual(
            float(self.read("out.csv")[0]["latency_ms_pred"]) / small_cnn_macs(40, 32, 5) / 1e-6, 1, delta=0.1
        )
        self.archcast("adapt", "run", "made_up.csv", "--hardware", "there", "--out", "adapted")

    def test_a_layer_table_trains_the_same_model(self):
        layers = [
            {
                "op": "conv2d",
                "in_h": random.randint(8, 64),
                "in_c": random.randint(3, 64),
                "out_c": random.randint(8, 64),
                "kernel": 3,
                "padding": "same",
                "activation": "relu",
            }
            for _ in range(60)
        ]
        self.write(
            "layers.csv", [row | {"latency_ms": 9e-6 * row["in_h"] ** 2 * row["in_c"] * row["out_c"]} for row in layers]
        )
        self.archcast(
            "train", CONFIGS / "layers.yaml", "--set", "space=onnx", "--set", "data.layers=layers.csv", "--out", "run"
        )
        self.archcast("predict", "run", self.save(small_cnn(40, 32, 5)), "-o", "out.csv")
        self.assertAlmostEqual(
            float(self.read("out.csv")[0]["latency_ms_pred"]) / small_cnn_macs(40, 32, 5) / 1e-6, 1, delta=0.1
        )

    def test_onnx_runtimes_own_profile_is_imported(self):
        name = self.save(small_cnn(16, 32), "board/net.onnx")
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, str(self.folder / "board/net")
        session = onnxruntime.InferenceSession(self.folder / name, options)
        for _ in range(4):
            session.run(None, {"x": np.zeros((1, 3, 32, 32), "float32")})
        events = [
            event
            for event in json.loads(Path(session.end_profiling()).read_text())
            if event["name"].endswith("_kernel_time")
        ]
        rows = self.exported("board")
        self.assertEqual(len(rows), len(events) // 4)
        for row in rows:
            later = [event["dur"] for event in events if event["name"] == row["name"] + "_kernel_time"][1:]
            self.assertEqual(
                (float(row["latency_ms"]), row["network"], row["hardware"]), (np.median(later) / 1000, name, "board")
            )

    def test_search_keeps_only_what_really_meets_the_limit(self):
        self.measure("-n", 16, "--resolution", 224, "--command", self.stand_in())
        self.write("t.csv", [row | {"accuracy": 60 + float(row["latency_ms"])} for row in self.read("t.csv")])
        self.train("latency", "data.table=t.csv", "data.labels=[accuracy, latency_ms]", "split.test=0")
        search = [
            "search",
            "run",
            "--maximize",
            "accuracy",
            "--limit",
            "latency_ms=3.2",
            "-n",
            3,
            "--budget",
            500,
            "-o",
            "best.csv",
        ]
        # The board has become a tenth slower, so the first results all break the limit.
        self.assertGreater(self.json(*search, "--verify", "command", "--command", self.stand_in(1.1))["timed"], 3)
        rows = self.read("best.csv")
        self.assertEqual(len(rows), 3)
        for row in rows:
            self.assertAlmostEqual(float(row["latency_ms"]), 1.1 * float(row["macs"]) / 1e8, 4)
            self.assertTrue(2.9 < float(row["latency_ms"]) <= 3.2, row)
        self.assertIn("no result meets", self.refused(*search, "--verify", "command", "--command", self.stand_in(50)))


if __name__ == "__main__":
    unittest.main()
