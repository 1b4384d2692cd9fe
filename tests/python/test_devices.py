"""Every objective, sampler, export and checkpoint, on the stand-in device and on a GPU. It needs no packages."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from support import CONFIGS, ROOT, Case, ofa_dict, ofa_string

BINARY = Path(os.environ["ARCHCAST_BINARY"])
STAND_IN = {"LD_PRELOAD": str(BINARY.with_name("libstand_in.so"))}
LATENCY = [f"data.table={ROOT / 'datasets/ofa-mbv3-cpu-latency.csv'}", "data.hardware=[epyc_1thread_batch1]"]


def set_flags(*settings):
    return [word for setting in settings for word in ("--set", setting)]


class OnDevice:
    def on_device(self, *arguments):
        """Returns the waits and the uploads, if the device counts them."""
        done = self.archcast(*arguments, "--device", self.device, **self.environment)
        self.assertNotIn("could not be captured", done.stderr)
        return [
            int(count) for found in re.findall(r"stand-in: (\d+) waits, (\d+) uploads", done.stderr) for count in found
        ]

    def check_steps(self, command, steps=(5, 25), uploads_each=0):
        """`command` gives the arguments for so many steps. A fault would add to the counts in each further step."""
        few, many = (self.on_device(*command(count)) for count in steps)
        if self.device == "standin":
            further = steps[1] - steps[0]
            self.assertLess(many[0] - few[0], further / 2, "waits")
            self.assertLess(many[1] - few[1], further * (uploads_each + 0.5), "uploads")

    def check_training(self, config, section, *settings, **keywords):
        """Leaves the longer run in "run", which then goes on on the CPU and once more on the device."""

        def command(steps):
            flags = set_flags(*settings, f"{section}.steps={steps}", f"{section}.check_every=1000")
            first = steps == keywords.get("steps", (5,))[0]
            return ["train", CONFIGS / f"{config}.yaml", "--out", "short" if first else "run", *flags]

        self.check_steps(command, **keywords)
        self.assertIn("resuming", self.archcast(*command(27), "--resume", "--device", "cpu").stderr)
        self.on_device(*command(29), "--resume")

    def check_predictions(self, *flags):
        """Both exports that the device wrote give on the CPU what the run gives on the device."""
        self.write("subnets.csv", [{"arch": ofa_string(ofa_dict()), "resolution": 32} for _ in range(20)])
        self.on_device("predict", "run", "subnets.csv", *flags, "-o", "device.csv")
        for model in ("run/predictor.pt", "run/model.safetensors"):
            self.archcast("predict", model, "subnets.csv", *flags, "--device", "cpu", "-o", "cpu.csv")
            for ours, theirs in zip(self.read("device.csv"), self.read("cpu.csv"), strict=True):
                column = next(name for name in ours if name.endswith("_pred"))
                self.assertAlmostEqual(float(ours[column]) / float(theirs[column]), 1, delta=2e-3)

    def check_guidance(self, *arguments):
        search = ["search", *arguments, "--method", "diffusion", "--budget", 16, "-o", "found.csv"]
        self.check_steps(lambda steps: [*search, "--steps", steps], steps=(10, 50))

    def test_the_predictor(self):
        self.check_training("latency", "train", *LATENCY, "model.network=always", "train.loss=both", "split.train=100")
        self.check_predictions()

    def test_the_meta_predictor_and_its_guidance(self):
        self.check_training(
            "quickstart", "train", "split.train=300", "score={samples: 500, train: {steps: 60, batch: 64}}"
        )
        task = ["--task", "apple bear bee"]
        self.check_predictions(*task)
        self.check_guidance("run", "--maximize", "accuracy", "--limit", "macs=30M", *task)

    def test_a_network_that_reads_task_features(self):
        nets = [ofa_dict() for _ in range(120)]
        rows = [
            {"arch": ofa_string(net), "images": 2 ** (at % 6), "accuracy": 50 + sum(net["d"]) + at % 6}
            for at, net in enumerate(nets)
        ]
        self.write("tasks.csv", rows)
        settings = ["data.table=tasks.csv", "data.task_features=[images]", "model.network=always"]
        self.check_training("accuracy", "train", *settings)
        self.check_predictions("--task", "images=5")

    def test_the_layer_model_and_its_guidance(self):
        self.check_training("layers", "layers.train", *LATENCY)
        self.check_predictions()
        self.on_device(
            "train",
            CONFIGS / "score.yaml",
            "--out",
            "score",
            *set_flags("score={samples: 500, train: {steps: 60, batch: 64}}"),
        )
        self.check_guidance("run", "score", "--minimize", "latency_ms")

    def test_the_score_model_and_each_sampler(self):
        self.check_training("score", "score.train", "score.samples=500", "score.train.batch=64")
        for flags in (["--sampler", "fast"], ["--sampler", "euler"], ["--corrector", 1]):
            generate = ["generate", "run/score.pt", "-n", 200, *flags, "-o", "samples.csv"]
            self.check_steps(lambda steps, generate=generate: [*generate, "--steps", steps], steps=(20, 60))

    def test_cells_with_their_own_edges(self):
        self.check_training("score", "score.train", "space=nb101", "score.samples=500", "score.train.batch=32")
        self.on_device("generate", "run", "-n", 60, "-o", "cells.csv")
        self.write("cells.csv", [row | {"accuracy": 80 + row["arch"].count("1")} for row in self.read("cells.csv")])
        flags = set_flags("data.table=cells.csv", "model.network=always", "train.check_every=1000")
        train = ["train", CONFIGS / "nb101.yaml", *flags]
        self.check_steps(lambda steps: [*train, "--set", f"train.steps={steps}", "--out", f"cells{steps}"])

    def test_the_supernet(self):
        self.write_images("images/train", 8)
        self.write_images("images/test", 3)
        settings = ["data.images=images", "supernet={resolutions: [8, 16], subnets: 1, train: {batch: 4}}"]
        # Its images and labels come from the disk, so each step starts two copies. It waits for neither.
        self.check_training("supernet", "supernet.train", *settings, steps=(21, 25), uploads_each=2)
        self.on_device("measure", "accuracy", "--supernet", "run", "--images", "images", "-n", 1, "-o", "labels.csv")


class OnStandIn(OnDevice, Case):
    device, environment = "standin", STAND_IN

    def test_auto_takes_the_cpu_if_the_device_cannot_run_the_build(self):
        command = ["train", CONFIGS / "score.yaml", *set_flags("score={samples: 100, train: {steps: 1}}")]
        broken = STAND_IN | {"STAND_IN_FAULT": "no kernel image is available"}
        self.assertNotIn("stand-in: 0 waits", self.archcast(*command, **STAND_IN).stderr)
        self.assertRegex(self.archcast(*command, **broken).stderr, "using the CPU, since standin:0 .* no kernel image")
        self.assertIn("use --device cpu", self.archcast(*command, "--device", "standin", status=2, **broken).stderr)


def has_gpu():
    asked = subprocess.run([BINARY, "measure", "ops", "--device", "cuda"], capture_output=True, text=True)
    return not re.search("no GPU can be used|CUDA finds (no|0) GPU", asked.stderr)


@unittest.skipUnless(has_gpu(), "there is no GPU, or LibTorch has no CUDA")
class OnGpu(OnDevice, Case):
    device, environment = "cuda", {}


class ChoosingCuda(Case):
    def choose(self, cards):
        (self.folder / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{cards}'\n")
        (self.folder / "nvidia-smi").chmod(0o755)
        environment = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        done = subprocess.run([ROOT / "cmake/choose_cuda.sh"], env=environment, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else f"refused: {done.stderr}"

    def test_follows_the_driver_and_the_oldest_card(self):
        self.assertEqual(self.choose(r"580.65.06, 7.5\n"), "13")
        self.assertEqual(self.choose(r"590.1, 12.0\n590.1, 9.0\n590.1, 9.0\n"), "13")
        self.assertEqual(self.choose(r"535.104.05, 9.0\n"), "12")
        self.assertEqual(self.choose(r"580.65.06, 8.0\n580.65.06, 7.0\n"), "12")
        self.assertRegex(self.choose(r"515.48, 8.0\n"), "refused: .*driver is 515")
        self.assertRegex(self.choose(r"535.1, 3.7\n"), "refused: .*capability 3.7")
        self.assertRegex(self.choose("Field is not valid"), "refused: .*driver 525")


if __name__ == "__main__":
    unittest.main()
