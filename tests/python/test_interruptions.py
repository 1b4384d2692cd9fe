"""Commands that are killed, run out of room, or meet another process lose nothing, and finish the same later.

ARCHCAST_KILLS sets how many times each command is killed.
"""

import fcntl
import os
import random
import resource
import shutil
import subprocess
import time
import unittest

from support import CONFIGS, Case, ofa_dict, ofa_string

KILLS = int(os.environ.get("ARCHCAST_KILLS", 3))
SMALL = ["train={steps: 300, patience: 300}", "model={inducing: 16, network: always}", "data.table=t.csv"]
TRAIN = ["train", CONFIGS / "latency.yaml", "--resume", *(word for key in SMALL for word in ("--set", key))]


class Interruptions(Case):
    def setUp(self):
        super().setUp()
        self.write("t.csv", self.rows(60))

    @staticmethod
    def rows(count):
        nets = [ofa_dict() for _ in range(count)]
        return [{"arch": ofa_string(net), "latency_ms": sum(net["d"]) + random.random()} for net in nets]

    def start(self, command, **options):
        words = [os.environ["ARCHCAST_BINARY"], *map(str, command)]
        return subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)

    def files(self, out):
        return {
            path: path.read_bytes()
            for path in self.folder.rglob("*")
            if path.is_file() and out not in str(path.relative_to(self.folder))
        }

    def predictions(self, run):
        self.archcast("predict", run, "t.csv", "--hardware", "t", "-o", "out.csv")
        return self.read("out.csv")

    def withstand(self, command, out, result, check_stopped=lambda: None):
        """`result` reads what the command made. `check_stopped` looks at what a stopped one left."""
        target = self.folder / out
        before = target.read_bytes() if target.is_file() else None

        def reset():
            shutil.rmtree(target, ignore_errors=True)
            if before is not None:
                target.write_bytes(before)

        def finish():
            self.assertEqual(self.files("out"), inputs)
            check_stopped()
            if not (command[0] == "adapt" and target.exists()):
                self.archcast(*command)
            self.assertEqual(result(), expected)
            self.assertEqual(list(self.folder.rglob("*.partial")), [])

        inputs, started = self.files("out"), time.monotonic()
        self.archcast(*command)
        seconds, expected = time.monotonic() - started, result()
        largest = max(path.stat().st_size for path in [target, *target.rglob("*")] if path.is_file())

        killed = 0
        while killed < KILLS:
            reset()
            with self.start(command) as process:
                time.sleep(random.uniform(0, seconds))
                process.kill()
            killed += process.returncode != 0
            finish()

        for room in (100, largest // 5, largest * 4 // 5):  # a limit on file size fails writes as a full disk does
            reset()
            limit = (resource.RLIMIT_FSIZE, (room, room))
            with self.start(command, preexec_fn=lambda limit=limit: resource.setrlimit(*limit)) as process:
                self.assertIn(b"cannot write", process.stderr.read())
            self.assertEqual(process.returncode, 1)
            if before is not None:
                self.assertEqual(target.read_bytes(), before)
            finish()

        reset()
        if command[0] == "train":
            target.mkdir()
        held = os.open(
            target if target.is_dir() else self.folder / f".{out}.lock",
            os.O_RDONLY | os.O_CREAT * (command[0] != "train"),
        )
        fcntl.flock(held, fcntl.LOCK_EX)
        self.assertIn("another archcast process", self.archcast(*command, status=2).stderr)
        os.close(held)

        with self.start(command) as first, self.start(command) as second:
            statuses = sorted([first.wait(), second.wait()])
        self.assertIn(statuses, ([0, 0], [0, 2]))
        self.assertEqual(result(), expected)

    def test_train(self):
        self.write("t.csv", [row | {"hardware": "t"} for row in self.rows(60)])
        command = [*TRAIN, "--out", "out", "--threads", 1, "--device", "cpu"]
        self.withstand(command, "out", lambda: self.predictions("out"))

    def test_adapt(self):
        self.write("known.csv", [row | {"hardware": "known"} for row in self.rows(60)])
        self.archcast(*TRAIN, "--set", "data.table=known.csv", "--out", "run")
        self.write("t.csv", self.rows(12))
        command = ["adapt", "run", "t.csv", "--out", "out", "--threads", 1, "--device", "cpu"]
        self.withstand(command, "out", lambda: self.predictions("out"))

    def test_import_over_a_store(self):
        self.write("large.csv", self.rows(30_000))
        self.archcast("data", "import", "t.csv", "-o", "out.h5")

        def stored():
            self.archcast("data", "export", "out.h5", "-o", "out.csv")
            return (self.folder / "out.csv").read_text()

        command = ["data", "import", "large.csv", "-o", "out.h5"]
        self.withstand(command, "out.h5", stored, lambda: self.assertIn(stored().count("\n"), (61, 30_001)))

    def test_measure_into_a_table(self):
        measure = ["measure", "networks", "--resolution", 32, "--repeats", 3, "--threads", 1, "-o", "out.csv", "-n"]
        self.archcast(*measure, 3)
        earlier = self.read("out.csv")

        def measured():  # times differ between runs
            self.assertEqual(self.read("out.csv")[:3], earlier)
            return [row["arch"] for row in self.read("out.csv") if float(row["latency_ms"]) > 0]

        self.withstand([*measure, 12], "out.csv", measured, measured)


if __name__ == "__main__":
    unittest.main()
