"""Follows each tutorial from start to end, with stand-ins for the reader's model, images and board."""

import contextlib
import io
import os
import re
import shlex
import sys
import unittest

import numpy as np
import onnx
import torch
from ofa.imagenet_classification.elastic_nn.networks import OFAMobileNetV3
from onnx_support import small_cnn
from PIL import Image
from support import ROOT, Case, randomised


class Tutorials(Case):
    def follow(self, name, changes=()):
        """Saves each block that starts with a file's name, and runs the others. `changes` pairs old and new text."""
        text = (ROOT / f"docs/tutorial-{name}.md").read_text()
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new)
        path = os.pathsep.join([str(self.folder / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
        printed = io.StringIO()
        for language, block in re.findall(r"^```(sh|python|yaml)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if file := re.match(r"# (\S+\.(py|yaml))\n", block):
                (self.folder / file[1]).write_text(block)
            elif language == "python":
                with contextlib.chdir(self.folder), contextlib.redirect_stdout(printed):
                    exec(block, {})
            else:
                for line in block.replace("\\\n", "").splitlines():
                    program, *words = shlex.split(line)
                    self.assertEqual(program, "./run")
                    printed.write(self.archcast(*words, PATH=path).stdout)
        return printed.getvalue()

    def test_from_a_budget_to_a_network_that_classifies_a_photo(self):
        choices = {"ks_list": [3, 5, 7], "expand_ratio_list": [3, 4, 6], "depth_list": [2, 3, 4]}
        supernet = randomised(OFAMobileNetV3(n_classes=3, **choices))
        torch.save({"state_dict": supernet.state_dict()}, self.folder / "ofa_mbv3_d234_e346_k357_w1.0")
        self.write_images("imagenet/train", 3)
        self.write_images("imagenet/val", 2)
        Image.fromarray(np.full((40, 60, 3), 200, np.uint8)).save(self.folder / "photo.png")

        # Any machine meets this limit, however busy it is.
        printed = self.follow("budget", [("latency_ms=14", "latency_ms=1000"), ("--budget 25", "--budget 8")])
        self.assertEqual(len(self.read("runs/budget/best.csv")), 5)
        self.assertEqual(
            [row["arch"] for row in self.read("networks/networks.csv")],
            [row["arch"] for row in self.read("runs/budget/best.csv")],
        )
        page = (self.folder / "why.html").read_text()
        self.assertEqual((page.count("<h2>"), page.count("<h3>Row 5")), (2, 2))
        self.assertIn(printed.splitlines()[-1], ("blue", "green", "red"))

    def test_my_model_on_my_board(self):
        onnx.save(small_cnn(32, 64, 2), self.folder / "model.onnx")
        (self.folder / "bin").mkdir()
        # The board is this folder.
        for name, script in (("scp", 'cp "$1" "${2#board:}"'), ("ssh", 'shift; exec "$@"')):
            (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / "bin" / name).chmod(0o755)

        self.assertIn("probes in your command", self.follow("board", [("--seconds 900", "--seconds 15")]))
        (row,) = self.read("latency.csv")
        self.assertTrue(0 < float(row["latency_ms_lo"]) < float(row["latency_ms_pred"]) < float(row["latency_ms_hi"]))
        self.assertIn("conv1", (self.folder / "where.html").read_text())

    def test_my_space_with_my_script(self):
        self.follow("space", [("--budget 20", "--budget 9"), ("--budget 30", "--budget 12")])
        self.assertEqual([row["state"] for row in self.read("runs/digits/trials.csv")], ["complete"] * 12)
        best = self.read("runs/digits/best.csv")[0]
        self.assertGreater(float(best["accuracy"]), 88)
        self.assertLessEqual(float(best["weights"]), 10_000)
        self.assertIn("What matters most", (self.folder / "what_matters.html").read_text())
        self.assertTrue(all(float(row["weights_pred"]) <= 2000 for row in self.read("smaller.csv")))


if __name__ == "__main__":
    unittest.main()
