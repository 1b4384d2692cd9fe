"""The supernet against the `ofa` package, and `measure accuracy` under mpirun."""

import json
import math
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import torch
from ofa.imagenet_classification.elastic_nn.networks import OFAMobileNetV3
from ofa.imagenet_classification.elastic_nn.utils import set_running_statistics
from PIL import Image
from safetensors.torch import load_file, save_file
from support import CONFIGS, FIXTURES, Case, ofa_dict, randomised
from torchvision import transforms

COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "grey": (120, 120, 120), "red": (200, 40, 40)}


def ofa_network(classes, width=1.0):
    choices = {"ks_list": [3, 5, 7], "expand_ratio_list": [3, 4, 6], "depth_list": [2, 3, 4]}
    return OFAMobileNetV3(n_classes=classes, width_mult=width, dropout_rate=0, **choices)


class Supernet(Case):
    def images(self, noise, counts):
        """Noisy squares of one colour for each class, as files and as normalised tensors."""
        rng = np.random.default_rng(0)
        tensors = {}
        for part, count in counts.items():
            pixels = np.clip(
                rng.normal(np.reshape(list(COLOURS.values()), (4, 1, 1, 1, 3)), noise, (4, count, 16, 16, 3)), 0, 255
            ).astype(np.uint8)
            for name, images in zip(COLOURS, pixels, strict=True):
                (self.folder / "images" / part / name).mkdir(parents=True)
                for index, image in enumerate(images):
                    Image.fromarray(image).save(self.folder / "images" / part / name / f"{index:02}.png")
            scaled = (torch.tensor(pixels).flatten(0, 1) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
                [0.229, 0.224, 0.225]
            )
            tensors[part] = scaled.permute(0, 3, 1, 2)
        return tensors

    def test_subnets_give_the_logits_of_the_ofa_package(self):
        for space, width in (("ofa-mbv3", 1.0), ("ofa-mbv3-w1.2", 1.2)):
            network = randomised(ofa_network(1000, width))
            # The official files have the names of an early release.
            state = {
                k.replace(".conv.", ".mobile_inverted_conv.", k.startswith("blocks")): v
                for k, v in network.state_dict().items()
            }
            torch.save({"state_dict": state}, self.folder / "ofa", _use_new_zipfile_serialization=False)
            subnets = [ofa_dict() for _ in range(3)]
            self.write("subnets.csv", [{"arch": json.dumps(subnet)} for subnet in subnets])
            self.archcast(
                "measure",
                "networks",
                "subnets.csv",
                "--supernet",
                "ofa",
                "--emit",
                space,
                "--space",
                space,
                "--resolution",
                64,
            )
            images = torch.randn(2, 3, 64, 64)
            for index, subnet in enumerate(subnets):
                network.set_active_subnet(**subnet)
                ours = torch.jit.load(self.folder / space / f"net{index + 1:03}.pt")
                torch.testing.assert_close(ours(images), network(images), rtol=1e-3, atol=1e-4)
        error = self.archcast("measure", "networks", "-n", 1, "--supernet", "ofa", "--emit", "wrong", status=2).stderr
        self.assertIn("first_conv.conv.weight has the shape [24, 3, 3, 3]", error)

    def test_trains_and_scores_as_the_ofa_package_does(self):
        tensors = self.images(200, {"train": 40, "test": 25})
        settings = [
            "data.images=images",
            "supernet={resolutions: [16], subnets: 1, train: {steps: 60, batch: 32, warmup: 5, learning_rate: 0.001}}",
        ]
        self.archcast(
            "train", CONFIGS / "supernet.yaml", "--out", "run", *(word for s in settings for word in ("--set", s))
        )
        subnets = [ofa_dict() for _ in range(2)]
        self.write("subnets.csv", [{"arch": json.dumps(subnet)} for subnet in subnets])
        self.write("tasks.csv", [{"task": "all", "classes": " ".join(COLOURS)}, {"task": "two", "classes": "red grey"}])
        self.archcast(
            "measure",
            "accuracy",
            "subnets.csv",
            "--supernet",
            "run",
            "--images",
            "images",
            "--task-table",
            "tasks.csv",
            "-o",
            "labels.csv",
        )

        network = ofa_network(4)
        network.load_state_dict(load_file(self.folder / "run/supernet.safetensors"))
        truth = torch.arange(4).repeat_interleave(25)
        expected = []
        for subnet in subnets:
            network.set_active_subnet(**subnet)
            extracted = network.get_active_subnet()
            set_running_statistics(extracted, [(tensors["train"], None)])
            logits = extracted.eval()(tensors["test"])
            expected += [
                (logits.argmax(1) == truth).float().mean(),
                (logits[50:, 2:].argmax(1) + 2 == truth[50:]).float().mean(),
            ]
        found = [float(row["accuracy"]) for row in self.read("labels.csv")]
        np.testing.assert_allclose(found, 100 * np.array(expected), atol=0.01)
        self.assertGreater(found[0], 40)  # chance is 25

        torch.save(network.state_dict(), self.folder / "plain.pt")
        self.check_preprocessing_of_official_checkpoints(network, subnets[0])
        self.archcast(
            "train",
            CONFIGS / "supernet.yaml",
            "--out",
            "tuned",
            "--set",
            settings[0],
            "--set",
            "supernet={start: plain.pt, resolutions: [16], train: {steps: 0}}",
        )
        tuned = load_file(self.folder / "tuned/supernet.safetensors")
        for name, parameter in network.named_parameters():
            self.assertTrue(torch.equal(tuned[name], parameter), name)

        shutil.rmtree(self.folder / "images/test/grey")
        error = self.archcast(
            "measure", "accuracy", "-n", 1, "--supernet", "run", "--images", "images", "-o", "x.csv", status=2
        ).stderr
        self.assertIn("no images of the supernet's class grey", error)

    def check_preprocessing_of_official_checkpoints(self, network, subnet):
        """A bare state dict is scored on images that are resized and cropped for each resolution, as OFA does."""
        self.write("one.csv", [{"arch": json.dumps(subnet)}])
        flags = ["--supernet", "plain.pt", "--images", "images", "--resolution", "12,20", "-o", "official.csv"]
        self.archcast("measure", "accuracy", "one.csv", *flags)
        normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        for row in self.read("official.csv"):
            side = int(row["resolution"])
            steps = [
                transforms.Resize(math.ceil(side / 0.875)),
                transforms.CenterCrop(side),
                transforms.ToTensor(),
                normalise,
            ]
            train, test = (
                torch.stack(
                    [
                        transforms.Compose(steps)(Image.open(file))
                        for file in sorted(self.folder.glob(f"images/{part}/*/*"))
                    ]
                )
                for part in ("train", "test")
            )
            network.set_active_subnet(**subnet)
            extracted = network.get_active_subnet()
            set_running_statistics(extracted, [(train, None)])
            right = extracted.eval()(test).argmax(1) == torch.arange(4).repeat_interleave(25)
            self.assertAlmostEqual(float(row["accuracy"]), 100 * right.float().mean().item(), delta=1.01)

    def test_two_ranks_and_a_resumed_run_give_the_table_of_one_process(self):
        self.images(60, {"train": 10, "val": 10})
        # The weights are too large to keep, so the fixture of version 1 is the metadata alone.
        metadata = json.loads((FIXTURES / "supernet.json").read_text())
        save_file(randomised(ofa_network(4)).state_dict(), self.folder / "ofa.safetensors", metadata)
        command = [
            "measure",
            "accuracy",
            "--supernet",
            "ofa.safetensors",
            "--images",
            "images",
            "--resolution",
            "16,24",
            "--tasks",
            "5",
            "--classes",
            "2,3",
            "--halves",
        ]
        self.archcast(*command, "-n", 2, "-o", "one.csv")
        self.assertIn("3 new subnets", self.archcast(*command, "-n", 5, "-o", "one.csv").stdout)
        self.assertIn(
            "other settings", self.archcast(*command, "-n", 6, "--calibration", 8, "-o", "one.csv", status=2).stderr
        )

        mpirun = shutil.which("mpirun", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        if mpirun is None:
            self.skipTest("there is no mpirun")
        subprocess.run(
            [mpirun, "-n", "2", os.environ["ARCHCAST_BINARY"], *command, "-n", "5", "--threads", "1", "-o", "two.csv"],
            cwd=self.folder,
            check=True,
        )
        error = self.archcast("data", "merge", "two.shard-1-of-2.csv", "-o", "all.h5", status=2).stderr
        self.assertIn("two.shard-0-of-2.csv is missing", error)
        self.archcast("data", "merge", "two.shard-1-of-2.csv", "two.shard-0-of-2.csv", "-o", "all.h5")
        merged = [{key: cell for key, cell in row.items() if key != "source"} for row in self.exported("all.h5")]
        self.assertEqual(merged, self.exported("one.csv"))
        self.assertEqual(len(merged), 25)


if __name__ == "__main__":
    unittest.main()
