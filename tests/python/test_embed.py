"""`data embed` gives timm's features."""

import json
import unittest

import h5py
import numpy as np
import timm
import torch
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from safetensors.torch import load_file, save_file
from support import Case, nb201_string

NAME = "timm/resnet18.a1_in1k"
IMAGES = {
    "cat/a.png": ("RGB", 32, 32),
    "cat/b.JPG": ("RGB", 500, 333),
    "cat/c.png": ("RGBA", 61, 240),
    "cat/d.jpg": ("CMYK", 64, 48),
    "sea lion/a.jpeg": ("L", 235, 301),
    "sea lion/b.png": ("LA", 90, 70),
    "sea lion/c.png": ("P", 40, 50),
}


class Embed(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(0)
        for name, (mode, *size) in IMAGES.items():
            path = self.folder / "images" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(random.integers(0, 256, (12, 12, 4), np.uint8)).resize(size).convert(mode).save(path)
        torch.manual_seed(0)
        self.model = timm.create_model("resnet18.a1_in1k", num_classes=0, zero_init_last=False)
        self.model(torch.randn(8, 3, 64, 64))  # gives the batch norms statistics of their own
        save_file(self.model.state_dict(), self.folder / "w.safetensors")

    def assert_matches_timm(self, weights):
        done = self.archcast("data", "embed", "images", "--weights", weights, "-o", "task.h5")
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(self.model))
        batch = torch.stack([transform(Image.open(self.folder / "images" / name).convert("RGB")) for name in IMAGES])
        with h5py.File(self.folder / "task.h5") as store, torch.no_grad():
            self.assertEqual(store["tasks/classes"].asstr()[:].tolist(), ["cat", "sea_lion"])
            np.testing.assert_allclose(store["tasks/features"], self.model.eval()(batch), rtol=0, atol=1e-3)
            return store["tasks"].attrs["extractor"], done

    def test_local_weights_in_either_format(self):
        torch.save({"state_dict": self.model.state_dict()}, self.folder / "w.pt")
        self.assertEqual(self.assert_matches_timm("w.safetensors")[0], self.assert_matches_timm("w.pt")[0])

    def test_published_weights_from_the_cache(self):
        cached = try_to_load_from_cache(NAME, "model.safetensors")
        if not isinstance(cached, str):
            self.skipTest(f"run `hf download {NAME} model.safetensors` first")
        self.model.load_state_dict(load_file(cached), strict=False)
        self.assert_matches_timm(NAME)

    def test_a_folder_is_a_task_as_its_features_are(self):
        if not isinstance(try_to_load_from_cache(NAME, "model.safetensors"), str):
            self.skipTest(f"run `hf download {NAME} model.safetensors` first")
        self.write_images("known", 2)
        for folder, store in (("known", "known.h5"), ("images", "mine.h5")):
            self.archcast("data", "embed", folder, "--size", 48, "-o", store)
        tasks = ("blue green", "blue red", "green red", "blue green red")
        cells = [{"arch": nb201_string()} for _ in range(8)]
        rows = [
            cell | {"classes": task, "accuracy": 50 + len(task) + at} for task in tasks for at, cell in enumerate(cells)
        ]
        self.write("t.csv", rows)
        self.train("meta", "space=nb201", "data.table=t.csv", "data.tasks=known.h5")
        self.write("cells.csv", cells)
        answers = [
            self.archcast("predict", "run", "cells.csv", "--task", task, "-o", "-").stdout
            for task in ("images", "mine.h5", "blue red")
        ]
        self.assertEqual(answers[0], answers[1])
        self.assertNotEqual(answers[0], answers[2])

    def test_the_cache_is_found_as_huggingface_hub_finds_it(self):
        embed = ["data", "embed", "images", "--size", "32", "-o", "task.h5"]
        error = self.archcast(
            *embed, status=2, HF_HUB_CACHE="", HUGGINGFACE_HUB_CACHE="~/hub", HOME=str(self.folder)
        ).stderr
        self.assertIn(str(self.folder / "hub"), error)

    def test_bad_input(self):
        embed = ["data", "embed", "images", "--size", "32", "-o", "task.h5"]
        self.assertIn(f"hf download {NAME}", self.archcast(*embed, status=2, HF_HUB_CACHE=str(self.folder)).stderr)
        save_file({"conv1.weight": torch.zeros(3)}, self.folder / "other.safetensors")
        self.assertIn("conv1.weight", self.archcast(*embed, "--weights", "other.safetensors", status=2).stderr)

        embed += ["--weights", "w.safetensors"]
        for name in ("a.png", "b.JPG"):
            path = self.folder / "images/cat" / name
            path.write_bytes(path.read_bytes()[:700])
        done = self.archcast(*embed, "--json")
        self.assertEqual(json.loads(done.stdout)["skipped"], 2)
        self.assertIn("cat/b.JPG", done.stderr)
        (self.folder / "images/dog").mkdir()
        self.assertIn("dog: this class has no images", self.archcast(*embed, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
