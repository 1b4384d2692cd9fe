"""Exports, loaded with nothing but PyTorch, give what `predict` gives."""

import json
import random
import unittest

import torch
from support import Case, nb201_string, ofa_dict, ofa_string

ODD_NAME = 'say "hi"\\ {0} é'


class Export(Case):
    def assert_matches(self, result, rows, label):
        for key, column in ((label, "_pred"), (f"{label}_lo", "_lo"), (f"{label}_hi", "_hi")):
            expected = torch.tensor([float(row[label + column]) for row in rows])
            torch.testing.assert_close(result[key], expected, rtol=1e-4, atol=0)

    def test_accuracy_and_latency_at_several_batch_sizes(self):
        rows = []
        for index in range(130):
            net, side = ofa_dict(), random.choice([128, 160, 224])
            row = {"arch": ofa_string(net), "resolution": side, "hardware": [ODD_NAME, "b"][index % 2]}
            rows.append(row | {"accuracy": 60 + sum(net["d"]) + side / 100, "latency_ms": side * sum(net["e"]) / 999})
        self.write("t.csv", rows)
        self.train("quickstart", "data.table=t.csv")
        self.archcast("predict", "run", "t.csv", "--hardware", ODD_NAME, "-o", "p.csv")
        model = torch.jit.load(self.folder / "run/predictor.pt")
        self.assertEqual(json.loads(model.metadata)["space"]["name"], "ofa-mbv3")

        for size in (1, 2, 7, 130, 1, 33):
            batch = self.read("p.csv")[:size]
            nodes, adjacency = model.encode([row["arch"] for row in batch])
            self.assertEqual((nodes.shape, adjacency.shape), ((size, 20, 9), (size, 20, 20)))
            resolution = torch.tensor([int(row["resolution"]) for row in batch])
            result = model(nodes, adjacency, resolution=resolution, hardware=ODD_NAME)
            self.assert_matches(result, batch, "accuracy")
            self.assert_matches(result, batch, "latency_ms")

        usual = [row for row in self.read("p.csv") if row["resolution"] == "224"]
        self.assert_matches(model(*model.encode([row["arch"] for row in usual])), usual, "accuracy")
        with self.assertRaisesRegex(torch.jit.Error, "known: b"):
            model(nodes, adjacency, hardware="c")
        for bad in ("2-3-3", "2-9-3" + rows[0]["arch"][5:], "0-0-0" + rows[0]["arch"][5:]):
            with self.assertRaisesRegex(torch.jit.Error, "token"):
                model.encode([bad])

    def test_a_task_as_a_tensor(self):
        torch.manual_seed(0)
        torch.save([[torch.rand(3, 512)] for _ in range(12)], self.folder / "trainbylabel.pt")
        rows = []
        for _ in range(80):
            classes = random.sample(range(1, 13), random.randint(2, 5))
            rows.append({"arch": nb201_string(), "classes": " ".join(map(str, classes)), "accuracy": 30 + sum(classes)})
        self.write("t.csv", rows)
        self.train("meta", "space=nb201", "data.table=t.csv", "data.tasks=trainbylabel.pt")
        model = torch.jit.load(self.folder / "run/predictor.pt")
        for shape in ((2, 1, 512), (10, 20, 512), (100, 3, 512)):
            task = torch.rand(shape)
            torch.save([[images] for images in task], self.folder / "newbylabel.pt")
            self.archcast("predict", "run", "t.csv", "--task", "newbylabel.pt", "-o", "p.csv")
            nodes, adjacency = model.encode([row["arch"] for row in rows])
            self.assert_matches(model(nodes, adjacency, task=task), self.read("p.csv"), "accuracy")
        with self.assertRaisesRegex(torch.jit.Error, "512"):
            model(nodes, adjacency, task=torch.rand(3, 2, 100))


if __name__ == "__main__":
    unittest.main()
