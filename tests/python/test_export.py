"""Exports, loaded with nothing but PyTorch, give what `predict` gives."""

import json
import random
import shutil
import unittest

import torch
from from_weights import predict
from safetensors import safe_open
from support import FIXTURES, Case, nb201_string, ofa_dict, ofa_string

ODD_NAME = 'say "hi"\\ {0} é'


class Export(Case):
    def assert_matches(self, result, rows, label):
        for key, column in ((label, "_pred"), (f"{label}_lo", "_lo"), (f"{label}_hi", "_hi")):
            expected = torch.tensor([float(row[label + column]) for row in rows])
            torch.testing.assert_close(result[key], expected, rtol=1e-4, atol=0)
        if f"{label}_outside" in result:
            self.assertEqual(result[f"{label}_outside"].tolist(), [row[f"{label}_outside"] == "1" for row in rows])

    def test_rows_outside_are_marked_and_widened_as_predict_does(self):
        rows = []
        for index in range(120):
            net = ofa_dict() | {"ks": random.choices([3, 5], k=20)}
            side = 224 if index % 2 else random.choice([128, 160, 224])
            labels = {"accuracy": 60 + sum(net["d"]) + random.random(), "latency_ms": side * sum(net["e"]) / 999}
            rows.append({"arch": ofa_string(net), "resolution": side, "hardware": "ab"[index % 2]} | labels)
        self.write("t.csv", rows)
        self.train("accuracy", "data.table=t.csv", "data.labels=[accuracy, latency_ms]")
        queries = [{"arch": row["arch"], "resolution": side} for row in rows[:5] for side in (96, 160, 224)]
        queries += [{"arch": ofa_string(ofa_dict()), "resolution": 224}]
        self.write("q.csv", queries)
        model = torch.jit.load(self.folder / "run/predictor.pt")
        resolution = torch.tensor([row["resolution"] for row in queries])
        for hardware, first_marks in (("a", [True, False, False]), ("b", [True, True, False])):
            self.archcast("predict", "run", "q.csv", "--hardware", hardware, "-o", "p.csv")
            result = model(*model.encode([row["arch"] for row in queries]), resolution, hardware=hardware)
            self.assertEqual(result["latency_ms_outside"][:3].tolist(), first_marks)
            self.assertTrue(result["accuracy_outside"][-1])
            for label in ("accuracy", "latency_ms"):
                self.assert_matches(result, self.read("p.csv"), label)

    def test_accuracy_and_latency_at_several_batch_sizes(self):
        rows = []
        for index in range(130):
            net, side = ofa_dict(), random.choice([128, 160, 224])
            row = {"arch": ofa_string(net), "resolution": side, "hardware": [ODD_NAME, "b"][index % 2]}
            rows.append(row | {"accuracy": 60 + sum(net["d"]) + side / 100, "latency_ms": side * sum(net["e"]) / 999})
        self.write("t.csv", rows)
        self.train("accuracy", "data.table=t.csv", "data.labels=[accuracy, latency_ms]")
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

    def test_safetensors_hold_all_that_predicting_takes(self):
        self.check_safetensors()

    def test_safetensors_hold_the_network_too(self):
        self.check_safetensors("model.head=plain")

    def check_safetensors(self, *settings):
        rows = []
        for index in range(90):
            net, side = ofa_dict(), random.choice([128, 224])
            labels = {"accuracy": 60 + sum(net["d"]) + index % 3, "latency_ms": side * sum(net["e"]) / 999}
            rows.append({"arch": ofa_string(net), "resolution": side} | labels)
        self.write("t.csv", rows)
        self.train(
            "accuracy", "data.table=t.csv", "data.labels={accuracy: {transform: rank}, latency_ms: {}}", *settings
        )
        self.archcast("predict", "run", "t.csv", "-o", "p.csv")
        self.archcast("export", "run", "--format", "safetensors", "-o", "w")
        result = predict(self.folder / "w", [row["arch"] for row in rows], [row["resolution"] for row in rows])
        for label in ("accuracy", "latency_ms"):
            inside = [row[f"{label}_outside"] == "0" for row in self.read("p.csv")]
            rows_inside = [row for row, kept in zip(self.read("p.csv"), inside, strict=True) if kept]
            self.assert_matches({key: value.float()[inside] for key, value in result.items()}, rows_inside, label)
        with safe_open(self.folder / "w", "pt") as file:
            self.assertEqual(file.metadata()["config"], (self.folder / "run/config.yaml").read_text())
        self.archcast("predict", "w", "t.csv", "-o", "again.csv")
        self.assertEqual(self.read("again.csv"), self.read("p.csv"))

    def test_safetensors_keep_what_version_1_had(self):
        self.archcast("export", FIXTURES / "score.pt", "-o", "w.safetensors")
        with (
            safe_open(FIXTURES / "score.safetensors", "pt") as old,
            safe_open(self.folder / "w.safetensors", "pt") as new,
        ):
            self.assertEqual(json.loads(old.metadata()["archcast"])["version"], 1)
            self.assertLessEqual(old.metadata().keys(), new.metadata().keys())
            for name in old.keys():  # noqa: SIM118
                torch.testing.assert_close(new.get_tensor(name), old.get_tensor(name))

    def test_the_layer_model_and_an_adapted_head(self):
        layers = [
            {"op": "conv2d", "in_h": 8 * i, "in_c": 4 * i, "out_c": 8, "kernel": 3, "padding": "same"}
            for i in range(1, 30)
        ]
        self.write("l.csv", [row | {"hardware": "a", "latency_ms": row["in_h"] / 50, "power_w": 3} for row in layers])
        self.train("layers", "data.layers=l.csv", "layers.train.steps=30")
        rows = [{"arch": ofa_string(ofa_dict()), "resolution": 128 + 4 * i, "latency_ms": 9 + i} for i in range(9)]
        self.write("phone.csv", rows)
        self.archcast("adapt", "run", "phone.csv", "--out", "adapted")
        model = torch.jit.load(self.folder / "adapted/predictor.pt")
        for hardware in ("a", "phone"):
            self.archcast("predict", "adapted", "phone.csv", "--hardware", hardware, "-o", "p.csv")
            resolution = torch.tensor([row["resolution"] for row in rows])
            result = model(*model.encode([row["arch"] for row in rows]), resolution, hardware=hardware)
            self.assert_matches(result, self.read("p.csv"), "latency_ms")

        conv = model.layer_ops.index("conv2d")
        matrix = torch.tensor(
            [[conv, 1, r["in_h"], r["in_h"], r["in_c"], 8, 3, 1, -1, 1, 1, 0, 0, 0, 0] for r in layers]
        )
        self.archcast("predict", "adapted", "l.csv", "-o", "p.csv")
        for label in ("latency_ms", "power_w"):
            self.assert_matches(model.predict_layers(matrix), self.read("p.csv"), label)
        self.archcast("predict", "adapted", "l.csv", "--per-network", "-o", "p.csv")
        self.assert_matches(model.predict_network(matrix, "a"), self.read("p.csv"), "latency_ms")

        # Every stored form gives the same predictions and intervals, to the last digit.
        self.archcast("export", "adapted", "-o", "w.safetensors")
        for query in (["phone.csv", "--hardware", "phone"], ["l.csv", "--per-network"]):
            self.archcast("predict", "adapted", *query, "-o", "p.csv")
            for stored in ("w.safetensors", "adapted/predictor.pt"):
                self.archcast("predict", stored, *query, "-o", "again.csv")
                self.assertEqual(self.read("again.csv"), self.read("p.csv"))

    def test_a_chain_whose_choices_are_odd_text(self):
        choices = ['a"b', "c\\", "{0}"]
        archs = ["|".join(random.choices(choices, k=5)) for _ in range(60)]
        self.write("t.csv", [{"arch": arch, "accuracy": 50 + len(arch)} for arch in archs])
        self.train(
            "accuracy", "data.table=t.csv", f"space={json.dumps({'kind': 'chain', 'positions': 5, 'choices': choices})}"
        )
        self.archcast("predict", "run", "t.csv", "-o", "p.csv")
        model = torch.jit.load(self.folder / "run/predictor.pt")
        self.assert_matches(model(*model.encode(archs)), self.read("p.csv"), "accuracy")

    def test_the_score_of_a_single_architecture_is_that_of_a_gaussian(self):
        arch = ofa_string(ofa_dict())
        self.write("t.csv", [{"arch": arch}] * 50)
        t = torch.tensor([0.1, 0.3, 0.5])
        kept = torch.exp(-t * (0.1 + t * 19.9 / 2) / 2)
        for kind, scale, deviation in (("ve", 1 + 0 * t, 0.25 * 24**t), ("vp", kept, (1 - kept**2).sqrt())):
            shutil.rmtree(self.folder / "run", ignore_errors=True)
            settings = f"score={{sde: {{kind: {kind}}}, head: {{joined: true, layers: 1}}, train: {{steps: 5}}}}"
            self.train("score", "data.table=t.csv", "split={test: 0, valid: 0}", settings)
            model = torch.jit.load(self.folder / "run/score.pt")
            for size in (3, 1):
                nodes, adjacency = model.encode([arch] * size)
                z, mean, spread = torch.randn(size, 20, 9), *(x[:size, None, None] for x in (scale, deviation))
                score = model(mean * (2 * nodes - 1) + spread * z, adjacency, t[:size])
                self.assertLess((spread * score + z).abs().mean(), 0.01)

    def test_emitted_networks_run(self):
        self.archcast("measure", "networks", "-n", 2, "--resolution", 64, "--emit", "nets")
        for row in self.read("nets/measurements.csv"):
            logits = torch.jit.load(self.folder / "nets" / row["file"])(torch.randn(3, 3, 64, 64))
            self.assertEqual((logits.shape, row["latency_ms"]), ((3, 1000), ""))
            self.assertTrue(logits.isfinite().all())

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

        self.write("mine.csv", [{"arch": row["arch"], "accuracy": 80 + row["arch"].count("conv")} for row in rows[:10]])
        self.archcast("adapt", "run", "mine.csv", "--out", "adapted")
        self.archcast("predict", "adapted", "t.csv", "--task", "mine", "-o", "p.csv")
        adapted = torch.jit.load(self.folder / "adapted/predictor.pt")
        self.assert_matches(adapted(nodes, adjacency, task_name="mine"), self.read("p.csv"), "accuracy")
        torch.testing.assert_close(adapted(nodes, adjacency, task=task), model(nodes, adjacency, task=task))


if __name__ == "__main__":
    unittest.main()
