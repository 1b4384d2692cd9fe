"""Runs the commands and the Python that the manual shows, on small made-up stand-ins for the reader's files."""

import contextlib
import json
import os
import random
import re
import shlex
import shutil
import sys
import unittest

import numpy as np
import onnx
import timm
import torch
from onnx_support import small_cnn
from PIL import Image
from safetensors.torch import save_file
from support import FIXTURES, ROOT, Case, nb201_string, ofa_dict, ofa_string

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("*/README.md")), *sorted(ROOT.glob("docs/*.md"))]
TUTORIALS = sorted(ROOT.glob("docs/tutorial-*.md"))  # test_tutorials.py follows these.
CLASSES = [f"c{index}" for index in range(36)]
# These build, need the network or a cluster, or have tests of their own.
ELSEWHERE = (
    r"(ARCHCAST_FLAVOUR|\./run (test|install|package|wheel|data fetch \w)"
    r"|pip|cmake|hf|srun|.*\.shard-|export|micromamba)"
)
FEW_STEPS = {
    "supernet": ["supernet.train={steps: 2, batch: 8}"],
    "layers": ["layers.train.steps=20"],
    "score": ["score.train.steps=50"],
    "quickstart": ["train.steps=20", "score.train.steps=50", "model.inducing=8"],
}
LESS = {
    "data embed": {"--size": "32"},
    "measure accuracy": {"--calibration": "8"},
    "measure device": {"--seconds": "3"},
    "measure layers": {"--resolution": "32", "--repeats": "1"},
    "measure networks": {"--resolution": "32", "--repeats": "1"},
    "search models": {"--budget": "200"},
    "search runs/accuracy": {"--budget": "200"},
    "build best.csv": {"--calibration": "8"},
    "search runs/meta": {"--budget": "200"},
    "search models/ofa-imagenet.safetensors": {"--budget": "200"},
    "search models/gpt.safetensors": {"--budget": "400"},
    "search models/onnx-latency.safetensors": {"--budget": "400"},
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shrunk(words):
    """The same command with less to do."""
    if words[0] == "train":
        keys = FEW_STEPS.get(
            words[1].removeprefix("configs/").removesuffix(".yaml"), ["train.steps=20", "model.inducing=8"]
        )
        return words + [word for key in keys for word in ("--set", key)]
    if words[0] == "measure" and "-n" in words:
        words[words.index("-n") + 1] = "12"
    if words[0] == "shrink":  # A toy has little to gain in speed.
        return [{"1.5": "0.5"}.get(word, word) for word in words] + ["--budget", "20"]
    if words[0] == "optimize":
        words[words.index("--budget") + 1] = "8"
    for flag, value in LESS.get(" ".join(words[:2]), {}).items():
        is_of_files = flag == "--resolution" and words[2] in ("zoo", "to_time.csv", "found.csv")
        words += [] if flag in words or is_of_files else [flag, value]
    return words


class Manual(Case):
    def make_images(self):
        rng = np.random.default_rng(0)
        for part in ("train", "test"):
            for name in CLASSES:
                (folder := self.folder / "images" / part / name).mkdir(parents=True)
                for index in range(2):
                    Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).save(folder / f"{index}.png")
        for name, target in (("cifar100", "images"), ("all_classes", "images/train"), ("my_images", "images/test")):
            (self.folder / name).symlink_to(target)
        model = self.folder / "hub/models--timm--resnet18.a1_in1k"
        (model / "snapshots/a").mkdir(parents=True)
        (model / "refs").mkdir()
        (model / "refs/main").write_text("a")
        save_file(timm.create_model("resnet18").state_dict(), model / "snapshots/a/model.safetensors")

    def make_tables(self):
        nets = [ofa_dict() for _ in range(60)]
        rows = [{"arch": ofa_string(net), "accuracy": 60 + sum(net["d"]) + random.random()} for net in nets]
        for name in ("mine.csv", "candidates.csv", "archs.csv"):
            self.write(name, rows)
        self.write("tasks.csv", [row | {"task": "abc"[at % 3]} for at, row in enumerate(rows)])
        described = [{"task": "abc"[at], "instances": 10 ** (3 + at), "classes": 2 + 8 * at} for at in range(3)]
        self.write("described.csv", [row | described[at % 3] for at, row in enumerate(rows)])
        self.write("new_task.csv", rows[:5])
        self.write("accuracies.csv", [row | {"classes": " ".join(random.sample(CLASSES, 4))} for row in rows])
        self.write(
            "trials.csv", [{"params_lr": 2**-at, "params_depth": at % 3, "value": at % 3 - at} for at in range(12)]
        )
        layer = {"op": "conv2d", "in_h": 8, "in_c": 16, "out_c": 16, "kernel": 3, "network": "mine"}
        self.write("cnn.csv", [layer])
        self.write("monday.csv", [layer | {"hardware": "a", "latency_ms": 1}])
        for name in ("profiles", "logs", "ofa/latency"):
            (self.folder / name).mkdir(parents=True)
        self.write("profiles/whole.csv", [{"network": "mine", "hardware": "a", "latency_ms": 2}])
        self.write("logs/l.csv", [layer | {"hardware": "a", "backend": b, "latency_ms": 1} for b in ("ansor", "cudnn")])

        torch.save({"arch": [net | {"r": [224]} for net in nets]}, self.folder / "ofa/ofa_archs.pt")
        torch.save([sum(net["e"]) / 7 for net in nets], self.folder / "ofa/latency/v100_1.pt")
        self.write("new.csv", [{"arch": row["arch"], "latency_ms": row["accuracy"] / 9} for row in rows[:10]])
        meta = {"str": [nb201_string() for _ in nets], "acc": [row["accuracy"] for row in rows], "task": [*range(60)]}
        torch.save(meta, self.folder / "meta_train_tasks_predictor.pt")
        torch.save([random.sample(range(1, 9), 3) for _ in nets], self.folder / "meta_train_task_lst.pt")
        for name in ("imgnet32", "cifar10"):
            torch.save([[torch.rand(2, 512)] for _ in range(8)], self.folder / f"{name}bylabel.pt")

    def make_onnx_files(self):
        (self.folder / "zoo").mkdir()
        for index in range(9):
            onnx.save(small_cnn(8 + 8 * index, 16 + 4 * index, 1 + index % 3), self.folder / f"zoo/net{index}.onnx")
        onnx.save(small_cnn(), self.folder / "model.onnx")
        (self.folder / "samples").symlink_to("images/train")

    def make_trial_files(self):
        page = ROOT / "docs/optimizing.md"
        (self.folder / "space.yaml").write_text(blocks(page, "yaml")[0])
        (self.folder / "trial.py").write_text(blocks(page, "python")[0])
        (self.folder / "epochs.py").write_text(blocks(ROOT / "docs/curves.md", "python")[0])

    def make_space_files(self):
        page = ROOT / "docs/networks.md"
        (self.folder / "my_space.yaml").write_text(blocks(page, "yaml")[0])
        (self.folder / "my_network.py").write_text(blocks(page, "python")[1])
        points = [(8, 1), (8, 4), (16, 2), (16, 3), (32, 1), (32, 3), (64, 1), (64, 2), (8, 2), (16, 4)]
        self.write("my_trials.csv", [{"width": w, "depth": d, "accuracy": 60 + w / 8 + d} for w, d in points])
        (self.folder / "gpt.yaml").write_text(blocks(ROOT / "docs/transformers.md", "yaml")[0])
        (self.folder / "config.json").write_text('{"model_type": "gpt2", "n_layer": 2}')

    def follow(self, line):
        words = shlex.split(line, comments=True)
        self.assertEqual(words[0], "./run", "the manual shows a command that nothing runs")
        for flag in ("-o", "--out"):  # an earlier page may have used the name
            if flag in words:
                out = self.folder / words[words.index(flag) + 1]
                shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        if "--check" in words:  # stands in for the other runtime
            shutil.copy(FIXTURES / "ops.h5", self.folder / "theirs.h5")
            shutil.copy(self.folder / "theirs.h5", self.folder / "ops.h5")
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        self.archcast(*shrunk(words[1:]), HF_HUB_CACHE=str(self.folder / "hub"), PATH=path)

    def follow_python(self, page):
        for block in blocks(page, "python"):
            if block.startswith("import archcast"):
                with self.subTest(page=page.name, block=block), contextlib.chdir(self.folder):
                    exec(block, {})

    def test_commands_and_python(self):
        self.make_images()
        self.make_tables()
        self.make_onnx_files()
        self.make_trial_files()
        self.make_space_files()
        (self.folder / "models").symlink_to(ROOT / "models")
        for page in (page for page in PAGES if page not in TUTORIALS):
            for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
                if line and not re.match(ELSEWHERE, line):
                    with self.subTest(page=page.name, line=line):
                        self.follow(line)
            if page.name not in ("README.md", "python.md"):  # test_package_full.py runs those.
                self.follow_python(page)
        names = {"json": json, "archs": [ofa_string(ofa_dict())]}
        with contextlib.chdir(self.folder):
            for block in blocks(ROOT / "docs/exports.md", "python"):
                exec(block, names)
        self.assertEqual(names["score"].shape, (1, 20, 9))

    def test_links_lead_to_a_file_and_a_heading(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page}: {name}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], page)

    def test_every_help_has_an_example_of_its_command(self):
        pending, seen = [[]], 0
        while pending:
            command = pending.pop()
            text = self.archcast(*command, "--help").stdout
            self.assertIn(" ".join(["Example:\n  archcast", *command]), text)
            listed = text.partition("SUBCOMMANDS:")[2].partition("Example:")[0]
            pending += [[*command, name] for name in re.findall(r"^  (\w+)", listed, re.MULTILINE)]
            seen += 1
        self.assertGreater(seen, 20)


if __name__ == "__main__":
    unittest.main()
