"""`measure device`, the runtimes, memory, and timing on a busy machine."""

import os
import subprocess
import sys
import unittest

import numpy as np
from onnx_support import OnnxCase, parsed, small_cnn, small_cnn_macs, weights

import archcast

# A board that takes 0.1 ms for a call, 1 ms for 10 million MACs and 1 ms for 5 MB of traffic. It is gone while the
# file `outage` exists, which it makes itself after so many calls.
BOARD = """
echo >>calls
test "$(wc -l <calls)" != "$2" || touch outage
test ! -e outage || { echo no route >&2; exit 1; }
"$ARCHCAST_BINARY" data inspect "$1" --json | tr ',' '\\n' |
  awk -F: '/"macs"/ {macs = $2} /"traffic_bytes"/ {bytes = $2} END {print 0.1 + macs / 1e7 + bytes / 5e6}'
"""


def dense(width):
    return parsed(f"(float[1,{width}] x) => (float[] y) {{ y = MatMul(x, w) }}", weights("w", width, width))


class Device(OnnxCase):
    def test_a_board_is_learned_through_a_command_and_after_an_outage(self):
        (self.folder / "board.sh").write_text(BOARD)
        learn = ["measure", "device", "--hardware", "board", "--seconds", 25, "--out", "run", "--command"]
        self.assertIn("no route", self.refused(*learn, "sh board.sh {} 20"))
        earlier = self.read("run/probes.csv")
        (self.folder / "outage").unlink()
        (self.folder / "temporary").mkdir()
        self.archcast(*learn, "sh board.sh {} 0", TMPDIR=str(self.folder / "temporary"))
        later = self.read("run/probes.csv")
        self.assertTrue(10 < len(earlier) < len(later))
        self.assertEqual([row["probe"] for row in later[: len(earlier)]], [row["probe"] for row in earlier])
        self.assertEqual(list((self.folder / "temporary").iterdir()), [])
        self.assertIn("GMAC/s", (self.folder / "run/report.html").read_text())

        name = self.save(small_cnn(48, 40, 5))
        self.archcast("predict", "run", name, "-o", "out.csv")
        truth = 0.1 + small_cnn_macs(48, 40, 5) / 1e7 + self.inspect(name)["traffic_bytes"] / 5e6
        self.assertAlmostEqual(np.log(float(self.read("out.csv")[0]["latency_ms_pred"]) / truth), 0, delta=0.3)
        self.assertIn("run", self.refused(*learn[:3], "other", *learn[4:], "sh board.sh {} 0"))

    def test_this_machine_is_learned_from_python_with_its_memory(self):
        model = archcast.measure_device(hardware="here", threads=1, seconds=8)
        small, large = (self.folder / self.save(dense(width), f"{width}.onnx") for width in (64, 4000))
        predicted = model.predict([small, large])
        self.assertLess(10 * predicted.latency_ms_pred[0], predicted.latency_ms_pred[1])
        self.assertGreater(predicted.peak_rss_bytes_pred[1], 4 * 4000**2 / 2)


class Runtimes(OnnxCase):
    def test_openvino_times_open_sizes_too(self):
        name = self.save(small_cnn(32, "side", 2))
        flags = ["--input-shape", "side=8,128", "--runtime", "openvino", "--threads", 1, "--repeats", 1]
        self.archcast("measure", "networks", name, *flags, "-o", "t.csv")
        small, large = self.read("t.csv")
        self.assertEqual((small["runtime"], small["provider"]), ("openvino", "CPU"))
        self.assertRegex(small["library"], r"OpenVINO 20\d\d")
        self.assertGreater(float(large["latency_ms"]), 10 * float(small["latency_ms"]))
        absent = self.archcast("measure", "networks", name, *flags, "-o", "b.csv", status=2, ARCHCAST_PYTHON="false")
        self.assertIn("pip install openvino", absent.stderr)

    def test_a_provider_that_runs_nothing_is_an_error(self):
        measure = ["measure", "networks", self.save(small_cnn()), "-o", "t.csv"]
        self.assertIn("no device", self.refused(*measure, "--runtime", "openvino", "--provider", "auto"))
        self.assertIn("no execution provider", self.refused(*measure, "--provider", "qnn"))
        self.assertFalse((self.folder / "t.csv").exists())

    def test_peak_memory_is_that_of_the_model_alone(self):
        self.save(dense(16), "models/a.onnx")
        self.save(dense(4000), "models/b.onnx")
        self.archcast("measure", "networks", "models", "--repeats", 1, "--threads", 1, "-o", "t.csv")
        small, large = (float(row["peak_rss_bytes"]) for row in self.read("t.csv"))
        self.assertLess(small, 30e6)
        self.assertTrue(64e6 < large < 4 * 64e6, large)

    def test_a_busy_machine_is_noticed(self):
        core = {min(os.sched_getaffinity(0))}
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, core)
        rival = self.enterContext(subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]))
        self.addCleanup(rival.kill)
        name = self.save(small_cnn(64, 96, 4))
        done = self.archcast("measure", "networks", name, "--threads", 1, "--no-memory", "-o", "t.csv")
        self.assertIn("the machine is busy", done.stderr)


class Limits(OnnxCase):
    def test_bytes_limit_a_search(self):
        limits = ["--limit", "weight_bytes=20MB", "--limit", "peak_memory_bytes=5MB"]
        search = ["search", "models/ofa-imagenet.safetensors", "--maximize", "accuracy", "-n", 2, "--budget", 2000]
        self.archcast(*search, *limits, "-o", "best.csv")

        rows = self.read("best.csv")
        self.assertEqual(len(rows), 2)
        for row in rows:
            self.assertTrue(17e6 < float(row["weight_bytes"]) <= 20e6, row)
            self.assertLessEqual(float(row["peak_memory_bytes"]), 5e6)


if __name__ == "__main__":
    unittest.main()
