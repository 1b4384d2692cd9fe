"""What the Python package does only in the full build, and the notebook and the manual, which need more packages."""

import re
import subprocess
import sys
import unittest

import nbclient
import nbformat
import onnx
from onnx_support import small_cnn
from support import ROOT
from test_package import PackageCase, subnets

import archcast


class FullBuild(PackageCase):
    def test_a_meta_predictor_and_a_score_model(self):
        few = {"train.steps": 20, "score.train.steps": 50, "model.inducing": 8}
        model = archcast.fit(
            "datasets/cifar100-accuracy.h5",
            tasks="datasets/cifar100-features.h5",
            labels="accuracy",
            score=True,
            settings=few,
        )
        best = model.search(2, maximize="accuracy", task="apple orange pear tulip rose", method="diffusion", budget=64)
        easy, hard = (
            model.predict(best, task=task)["accuracy_pred"][0]
            for task in ("apple bus sea", "boy girl man woman baby seal otter shrew mouse")
        )
        self.assertGreater(easy, hard + 10)
        model.save("meta.safetensors")
        self.archcast("generate", "meta.safetensors", "-n", 2, "-o", "samples.csv")

    def test_the_stub_of_the_extension_has_its_names(self):
        stub = (ROOT / "src/python/archcast/_core.pyi").read_text()
        for name, value in vars(archcast._core).items():
            members = [name, *vars(value)] if isinstance(value, type) else [name]
            for member in (member for member in members if not member.startswith("_")):
                self.assertRegex(stub, rf"\s{member}\b")

    def test_users_code_is_type_checked(self):
        lines = [
            "import archcast",
            "model = archcast.load('x')",
            "model.predict([]).head()",
            "model.search(maximise='a')",
        ]
        (self.folder / "mine.py").write_text("\n".join(lines))
        command = [
            sys.executable,
            "-m",
            "mypy",
            "--follow-imports=silent",
            "--cache-dir",
            ROOT / ".mypy_cache/users",
            "mine.py",
        ]
        errors = subprocess.run(command, capture_output=True, text=True).stdout
        self.assertEqual(re.findall(r"mine.py:(\d): error", errors), ["4"], errors)

    def test_the_notebook(self):
        notebook = nbformat.read(ROOT / "examples/tour.ipynb", 4)
        notebook.cells.append(
            nbformat.v4.new_code_cell("assert len(ranked) > 20 and forecast['latency_ms_pred'][0] > 0")
        )
        nbclient.execute(notebook, cwd=self.folder)

    def test_the_manual(self):
        subnets(30).to_csv("mine.csv", index=False)
        onnx.save(small_cnn(), "model.onnx")
        names = {"train_and_score": lambda **trial: 80 + trial["depth"]}
        for page in ("README.md", "docs/python.md"):
            for block in re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL):
                with self.subTest(block):
                    exec(block.replace("n=20", "n=4, resolution=32"), names)
        self.assertEqual(len(names["optimizer"].trials()), 20)


if __name__ == "__main__":
    unittest.main()
