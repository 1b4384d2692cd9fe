"""The C and Python that `formula` writes, against what it reports."""

import ctypes
import json
import math
import os
import random
import runpy
import subprocess
import unittest

from support import FIXTURES, Case


class Formula(Case):
    def evolve(self, *arguments, status=0):
        return self.archcast("formula", *arguments, "--population", 2048, "--generations", 30, "--json", status=status)

    def sources(self, stem, count):
        library = self.folder / f"{stem}.so"
        flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        subprocess.run(
            [os.environ.get("CC", "cc"), *flags, self.folder / f"{stem}.c", "-lm", "-o", library], check=True
        )
        function = ctypes.CDLL(str(library)).predict
        function.argtypes, function.restype = [ctypes.c_double] * count, ctypes.c_double
        return function, runpy.run_path(str(self.folder / f"{stem}.py"))["predict"]

    def check_front(self, out, result, error):
        rows = self.read(f"{out}/rows.csv")
        held_out = [row for row in rows if row["split"] == "test"]
        inputs = result["inputs"]
        for entry in result["front"]:
            for function in self.sources(f"{out}/front/size{entry['size']}", len(inputs)):
                errors = [
                    error(function(*(float(row[name]) for name in inputs)), float(row["measured"])) for row in held_out
                ]
                self.assertAlmostEqual(100 * sum(errors) / len(errors), entry["test_error"], 6, entry["expression"])
        _, predict = self.sources(f"{out}/formula", len(inputs))
        for row in rows:
            self.assertAlmostEqual(predict(**{name: float(row[name]) for name in inputs}), float(row["predicted"]), 6)

    def test_the_summary_keeps_what_version_1_had(self):
        self.write("table.csv", [{"x": x, "y": 2 * x + 1} for x in range(1, 60)])
        self.evolve("table.csv", "--label", "y", "--out", "out")
        old, new = (json.loads((folder / "formula.json").read_text()) for folder in (FIXTURES, self.folder / "out"))
        self.assertLessEqual(old.keys(), new.keys())
        self.assertLessEqual(old["front"][0].keys(), new["front"][0].keys())

    def test_every_entry_of_a_front_matches_its_sources(self):
        rows = []
        for _ in range(300):
            a, b = random.uniform(1, 9), random.uniform(1, 9)
            y = 9 + math.sin(a) + max(a, b) * math.log(b) + (a > 5) + random.gauss(0, 0.01)
            rows.append({"name": "<b>", "In Size": a, "lambda": b, "version": 3, "y": y})
        self.write("table.csv", rows)
        for index, operations in enumerate(
            ["add,mul,div,neg,min,max,square,sqrt", "add,greater,less,equal,sin,cos,exp,log,tanh"]
        ):
            done = self.evolve("table.csv", "--label", "y", "--operations", operations, "--out", index)
            self.assertIn('not numeric: "name"', done.stderr)
            self.assertIn('constant: "version"', done.stderr)
            result = json.loads(done.stdout)
            self.assertEqual(result["inputs"], ["In_Size", "lambda_"])
            self.check_front(index, result, lambda found, measured: abs(found / measured - 1))
        self.assertIn(
            'line 2, column "name"',
            self.evolve("table.csv", "--label", "y", "--inputs", "name", "--out", "x", status=2).stderr,
        )

    def test_classifies_lists_of_numbers(self):
        points = [(random.uniform(-2, 2), random.uniform(-2, 2)) for _ in range(400)]
        (self.folder / "x.txt").write_text("2\n" + "\n".join(f"{a} {b}" for a, b in points))
        (self.folder / "y.txt").write_text(" ".join(str(int(a * a + b * b < 2)) for a, b in points))
        result = json.loads(self.evolve("x.txt", "--labels", "y.txt", "--out", "out").stdout)
        self.assertLess(result["pick"]["test_error"], 6)
        self.check_front("out", result, lambda found, measured: found != measured)
        (self.folder / "y.txt").write_text("1 0 1")
        self.assertIn("3 labels", self.evolve("x.txt", "--labels", "y.txt", "--out", "other", status=2).stderr)

    def test_layer_tables_offer_their_costs(self):
        rows = []
        for _ in range(200):
            side, width, out = random.randint(4, 64), random.randint(3, 64), random.randint(3, 64)
            shape = {
                "in_h": side,
                "in_w": side,
                "in_c": width,
                "out_c": out,
                "kernel": 3,
                "stride": 1,
                "padding": "same",
            }
            rows.append(
                {"hardware": "a", "op": "conv2d", **shape, "latency_ms": 0.5 + 2e-7 * side * side * width * out * 9}
            )
        self.write("layers.csv", rows)
        self.assertEqual(
            json.loads(self.evolve("layers.csv", "--out", "out").stdout)["pick"]["expression"], "2e-07 * macs + 0.5"
        )
        self.assertLess(
            json.loads(self.evolve("layers.csv", "--at-most", 2, "--out", "budget").stdout)["pick"]["test_error"], 6
        )


if __name__ == "__main__":
    unittest.main()
