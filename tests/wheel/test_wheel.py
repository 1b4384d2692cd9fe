"""Installs what `./run wheel` made outside the checkout, and uses it there. `./run wheel-test` runs this."""

import os
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Nothing of the checkout or of its environments is within reach.
BARE = {name: value for name, value in os.environ.items() if not name.startswith(("ARCHCAST", "PYTHON", "LD_"))}

WITH_ONLY_PANDAS = """
import archcast
best = archcast.load("ofa-imagenet").search(maximize="accuracy", limits={"macs": 300e6}, n=5)
assert best["accuracy_pred"].min() > 76
built = archcast.build(best[:1], "networks")
assert archcast.load("onnx-latency").predict(built["file"], hardware="nano_cpu")["latency_ms_pred"][0] > 1
assert archcast.fit("datasets/cifar100-accuracy.h5", labels="accuracy", settings={"split.train": 200}).labels
for call, remedy in (
    (lambda: archcast.measure(n=1), "pip install onnxruntime"),
    (lambda: archcast.fit("datasets/cifar100-latency.csv", score=True), "conda package"),
):
    try:
        call()
        raise AssertionError(remedy)
    except ValueError as error:
        assert remedy in str(error), error
"""

OTHERS = "import torch, onnxruntime, onnx, h5py, xgboost"
BESIDE_OTHERS = """
assert archcast.__file__.startswith(sys.argv[1])
torch.onnx.export(torch.nn.Conv2d(3, 8, 3), torch.zeros(1, 3, 32, 32), "conv.onnx", dynamo=False, input_names=["x"])
assert archcast.measure(onnx.load("conv.onnx"))["latency_ms"][0] > 0
assert archcast.fit("datasets/cifar100-accuracy.h5", labels="accuracy", settings={"split.train": 200}).labels
assert onnxruntime.InferenceSession("conv.onnx").run(None, {"x": torch.ones(1, 3, 32, 32).numpy()})[0].any()
h5py.File("other.h5", "w").close()
"""


def wheel_for(version):
    return max(ROOT.glob(f"build/wheels/archcast-*-cp{version.replace('.', '')}-*.whl"), key=os.path.getmtime)


class Wheel(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_there(self, *command, **environment):
        done = subprocess.run(
            [*map(str, command)], cwd=self.folder, env=BARE | environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def install(self, version):
        self.run_there(os.environ[f"ARCHCAST_PYTHON_{version.replace('.', '')}"], "-m", "venv", "venv")
        self.run_there("venv/bin/pip", "install", "--no-compile", wheel_for(version))
        # A symbol that the bundling broke is then missed at once, and not on some rare path.
        self.run_there("venv/bin/python", "-c", WITH_ONLY_PANDAS, LD_BIND_NOW="1")
        self.assertIn("the light build", self.run_there("venv/bin/archcast", "--version", LD_BIND_NOW="1"))

    def test_for_python_311(self):
        self.install("3.11")

    def test_the_package_passes_its_own_tests_with_pips_packages(self):
        self.install("3.12")
        self.run_there("venv/bin/pip", "install", "--no-compile", "onnx", "onnxruntime", "optuna", "scikit-learn")
        self.run_there("venv/bin/archcast", "measure", "networks", "networks/net001.onnx", "-o", "timed.csv")
        for name in ("test_package.py", "test_package_adapters.py", "test_package_optuna.py"):
            self.run_there(
                "venv/bin/python",
                "-B",
                ROOT / "tests/python" / name,
                ARCHCAST_BINARY=str(self.folder / "venv/bin/archcast"),
            )

    def test_beside_pytorch_imported_before_or_after(self):
        site = self.folder / "site"
        self.run_there(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel_for("3.12"))
        ours = "import sys, archcast; archcast.load('onnx-latency')"
        for first, second in ((OTHERS, ours), (ours, OTHERS)):
            self.run_there(sys.executable, "-c", f"{first}\n{second}\n{BESIDE_OTHERS}", site, PYTHONPATH=str(site))

    def test_its_name_size_and_notices(self):
        self.assertRegex(wheel_for("3.12").name, r"-cp312-abi3-manylinux_2_28_")
        self.assertLess(wheel_for("3.12").stat().st_size, 56e6)
        names = zipfile.ZipFile(wheel_for("3.12")).namelist()
        for package in ("hdf5", "libprotobuf", "libstdcxx", "openssl", "eigen", "nanobind"):
            self.assertTrue(any(name.endswith(f"licenses/{package}/LICENSE") for name in names), package)


if __name__ == "__main__":
    unittest.main()
