"""What `cmake --install` leaves works by itself, and another CMake project can use it."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from support import ROOT, Case, ofa_dict, ofa_string


class Install(Case):
    def call(self, *command):
        done = subprocess.run([*map(str, command)], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_the_program_and_the_library_find_their_own_files(self):
        cmake, prefix = Path(os.environ["CMAKE_COMMAND"]), self.folder / "moved"
        self.call(cmake, "--install", Path(os.environ["ARCHCAST_BINARY"]).parent, "--prefix", "first")
        (self.folder / "first").rename(prefix)
        steps = ["--set", "models=[score]", "--set", "score.train.steps=2"]
        self.call(prefix / "bin/archcast", "train", "configs/quickstart.yaml", "--out", "run", *steps)
        self.assertIn(f"{prefix.resolve()}/share/archcast/datasets", (self.folder / "run/config.yaml").read_text())

        example = prefix / "share/archcast/examples/predict"
        self.call(cmake, "-S", example, "-B", "outside", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.call(cmake, "--build", "outside")
        net, task = ofa_dict() | {"r": 32}, "apple orange pear"
        lines = self.call("outside/predict", "models", net, task).splitlines()
        self.assertEqual(lines[0], f"{ofa_string(net)}: 20 nodes, 9 operations")

        self.write("one.csv", [{"arch": net}])
        self.call(prefix / "bin/archcast", "predict", "models", "one.csv", "--task", task, "-o", "p.csv")
        (row,) = self.read("p.csv")
        self.assertEqual([line.split()[0] for line in lines[1:]], ["accuracy", "latency_ms"])
        for label, *numbers in (line.split() for line in lines[1:]):
            for number, ending in zip(numbers[::2], ("pred", "lo", "hi"), strict=True):
                self.assertAlmostEqual(float(number), float(row[f"{label}_{ending}"]), delta=1e-3)

    def test_the_recipe_keeps_to_the_pinned_versions(self):
        recipe = (ROOT / "packaging/recipe.yaml").read_text()
        pins = "".join((ROOT / f"third_party/{name}.txt").read_text() for name in ("build", "cpu"))
        for name, version in re.findall(r"- (\S+) ([\d.]+)\.\*", recipe):
            self.assertIn(f"\n{name}={version}", pins)
        self.assertIn("- sysroot_linux-64 2.28.*", recipe)  # Otherwise it needs the glibc of the machine that built it.
        self.assertIn(f"archcast {re.findall(r'version: (.+)', recipe)[0]}\n", self.archcast("--version").stdout)


if __name__ == "__main__":
    unittest.main()
