"""`build` writes networks that give the same logits in ONNX Runtime and PyTorch, and the accuracy that it prints."""

import json
import unittest

import numpy as np
import onnx
import onnxruntime
import torch
from onnx_support import OnnxCase
from PIL import Image
from support import CONFIGS, nb201_string, ofa_dict, ofa_string

COLOURS = {"blue": (60, 60, 160), "green": (60, 160, 60), "red": (160, 60, 60)}


class Build(OnnxCase):
    def make_images(self):
        rng = np.random.default_rng(0)
        for part, count in (("train", 24), ("test", 9)):
            for name, colour in COLOURS.items():
                (folder := self.folder / "images" / part / name).mkdir(parents=True)
                for index in range(count):
                    pixels = rng.normal(rng.normal(colour, 40), 30, (32, 32, 3)).clip(0, 255)
                    Image.fromarray(pixels.astype("uint8")).save(folder / f"{index}.png")

    def logits(self, name, images):
        session = onnxruntime.InferenceSession(self.folder / name)
        return np.concatenate([session.run(["logits"], {"image": image[None]})[0] for image in images])

    def check_both_formats_agree(self, *arguments):
        built = self.json("build", "t.csv", *arguments, "--out", "onnx")
        scripted = self.json("build", "t.csv", *arguments, "--format", "torchscript", "--out", "script")
        for first, second in zip(built["networks"], scripted["networks"], strict=True):
            onnx.checker.check_model(self.folder / first["file"], full_check=True)
            images = torch.randn(3, 3, 32, 32)
            expected = torch.jit.load(self.folder / second["file"])(images).numpy()
            self.assertGreater(expected.std(), 1e-3)
            np.testing.assert_allclose(
                self.logits(first["file"], images.numpy()), expected, atol=1e-5 * abs(expected).max()
            )
            self.assertEqual(first["accuracy"], second["accuracy"])
        return built

    def test_nb101_drops_the_channels_that_a_node_has_too_many_of(self):
        # Three nodes share 128 channels, and the first feeds the narrowest.
        self.write(
            "t.csv", [{"arch": "input conv1x1-bn-relu maxpool3x3 conv1x1-bn-relu output|0>1 1>2 2>3 1>4 2>4 3>4"}]
        )
        self.assertEqual(len(self.check_both_formats_agree()["networks"]), 1)

    def test_random_weights_are_said_to_be_so(self):
        self.write("t.csv", [{"arch": nb201_string()} for _ in range(4)])
        self.assertEqual(self.check_both_formats_agree()["weights"], "random")
        self.assertEqual(
            [found["macs"] for found in self.inspect(*(self.folder / "onnx").glob("*1.onnx"))["models"]],
            [int(self.read("onnx/networks.csv")[0]["macs"])],
        )
        self.assertIn("weights are random", self.archcast("build", "t.csv", "--batch", 0, "--out", "open").stderr)
        self.assertEqual(self.inspect("open/net001.onnx", "--input-shape", "batch=5")["outputs"], {"logits": [5, 10]})

    def test_a_search_at_another_width_is_built_at_that_width(self):
        self.write(
            "t.csv",
            [{"arch": ofa_string(net), "accuracy": 60 + sum(net["d"])} for net in (ofa_dict() for _ in range(20))],
        )
        self.train("accuracy", "data.table=t.csv", "space=ofa-mbv3-w1.2")
        self.archcast("search", "run", "--maximize", "accuracy", "--budget", 50, "-n", 1, "-o", "best.csv")
        self.archcast("build", "best.csv", "--out", "built")
        self.assertEqual(self.inspect("built/net001.onnx")["macs"], int(self.read("best.csv")[0]["macs"]))

    def test_a_supernets_subnets_score_as_their_labels_say(self):
        self.make_images()
        settings = [
            "data.images=images",
            "supernet.resolutions=[32]",
            "supernet.train={steps: 12, batch: 16, warmup: 2, ema: 0}",
        ]
        self.archcast(
            "train",
            CONFIGS / "supernet.yaml",
            "--out",
            "supernet",
            *(word for setting in settings for word in ("--set", setting)),
        )
        self.write("t.csv", [{"arch": ofa_string(ofa_dict())} for _ in range(2)])
        flags = ["--supernet", "supernet", "--images", "images"]
        built = self.check_both_formats_agree(*flags)["networks"]
        self.archcast("measure", "accuracy", "t.csv", *flags, "-o", "labels.csv")
        self.assertEqual(
            [found["accuracy"] for found in built], [float(row["accuracy"]) for row in self.read("labels.csv")]
        )
        in_batches = self.json("build", "t.csv", *flags, "--batch", 4, "--out", "batched")["networks"]
        self.assertEqual([found["accuracy"] for found in in_batches], [found["accuracy"] for found in built])

        # The file's own metadata is enough to get that accuracy.
        about = {entry.key: entry.value for entry in onnx.load(self.folder / built[0]["file"]).metadata_props}
        self.assertIn("shorter side to 32", about["preprocessing"])
        self.assertEqual(json.loads(about["input_size"]), [3, 32, 32])
        files = sorted((self.folder / "images/test").glob("*/*.png"))
        images = (np.stack([Image.open(file) for file in files]) / 255 - json.loads(about["mean"])) / json.loads(
            about["std"]
        )
        guesses = self.logits(built[0]["file"], images.transpose(0, 3, 1, 2).astype("float32")).argmax(1)
        right = [
            json.loads(about["classes"])[guess] == file.parent.name for guess, file in zip(guesses, files, strict=True)
        ]
        self.assertAlmostEqual(100 * np.mean(right), built[0]["accuracy"], 2)
        self.assertIn("--images", self.refused("build", "t.csv", "--supernet", "supernet", "--out", "none"))


if __name__ == "__main__":
    unittest.main()
