"""Many tasks in one model, adapting, compact copies and the pretrained models, on labels from known formulas."""

import math
import random
import unittest

import numpy as np
import onnx
import torch
from model_support import ModelCase
from onnx_support import small_cnn
from safetensors.numpy import load_file
from scipy.stats import kendalltau
from support import ROOT, nb201_string, ofa_dict, ofa_string

SCORE = "data.labels={score: {per: task, better: higher}}"


def subnets(count, **columns):
    return [{"arch": ofa_string(ofa_dict()), **columns} for _ in range(count)]


def blocks(row):
    """The kernel and the expansion of each block in use."""
    return [tuple(map(int, slot.split("-")[1:])) for slot in row["arch"].split("_") if slot != "0-0-0"]


def size(row):
    """Its mean is about 65, and its deviation 9."""
    return sum(expansion for _, expansion in blocks(row))


def large_kernels(row):
    return sum(kernel - 5 for kernel, _ in blocks(row))


def labelled(rows, label, formula, noise=0.0):
    return [row | {label: formula(row) + random.gauss(0, noise)} for row in rows]


class TransferCase(ModelCase):
    def values(self, rows, label, *flags, run="run"):
        return np.array([float(row[label]) for row in self.predict(rows, *flags, run=run)])

    def tau(self, rows, label, formula, *flags, run="run"):
        return kendalltau(self.values(rows, label, *flags, run=run), [formula(row) for row in rows]).statistic

    def adapt(self, rows, *flags, run="run", out="adapted"):
        self.write(f"{out}.csv", rows)
        return self.archcast("adapt", run, f"{out}.csv", "--out", out, *flags)


class NamedTasks(TransferCase):
    def setUp(self):
        """Each task has its own architectures and unit. One has tried only large networks, and one only four."""
        super().setUp()
        large = sorted(subnets(160, task="loss"), key=size)[-40:]
        self.write(
            "tasks.csv",
            labelled(subnets(80, task="percent"), "score", lambda row: 60 + size(row) / 5, 0.2)
            + labelled(large, "score", lambda row: size(row) / 1000 - 1, 0.001)
            + labelled(subnets(90, task="kernels"), "score", lambda row: 900 + 4 * (size(row) + large_kernels(row)), 2)
            + labelled(subnets(4, task="tiny"), "score", lambda row: 3 * size(row), 1),
        )
        self.train("accuracy", "data.table=tasks.csv", SCORE, "split.test=0")
        self.fresh = subnets(200)

    def test_tasks_share_an_effect_and_keep_their_units_and_interactions(self):
        self.assertGreater(self.tau(self.fresh, "score", size), 0.75)
        self.assertIn(
            "the ranking that all tasks share", self.archcast("predict", "run", "query.csv", "-o", "-").stderr
        )
        tiny = self.values(self.fresh, "score", "--task", "tiny")
        self.assertLess(np.mean(abs(tiny - [3 * size(row) for row in self.fresh])), 12)  # A constant is off by 22.
        self.assertGreater(self.tau(self.fresh, "score", size, "--task", "percent"), 0.88)
        self.assertGreater(
            self.tau(self.fresh, "score", lambda row: size(row) + large_kernels(row), "--task", "kernels"), 0.88
        )
        self.assertIn(
            "unknown task", self.archcast("predict", "run", "query.csv", "--task", "tinny", "-o", "-", status=2).stderr
        )

        archs = [row["arch"] for row in self.fresh]
        self.check_exports(self.fresh, archs, "score")
        self.check_exports(self.fresh, archs, "score", "--task", "tiny", task_name="tiny")
        self.archcast("search", "run", "--maximize", "score", "-n", 1, "-o", "best.csv")
        self.assertGreater(size(self.read("best.csv")[0]), 85)

    def test_a_new_task_moves_as_far_as_its_rows_justify(self):
        before = self.tau(self.fresh, "score", size)
        few = [row for draw in range(8) for row in subnets(3, task=f"few{draw}")]
        unlike = labelled(subnets(40, task="unlike"), "score", lambda row: -large_kernels(row), 0.3)
        skewed = labelled(subnets(30, task="skewed"), "score", lambda row: -math.exp((65 - size(row)) / 6))
        warnings = self.adapt(labelled(few, "score", size, 4) + unlike + skewed).stderr
        after = [self.tau(self.fresh, "score", size, "--task", f"few{draw}", run="adapted") for draw in range(8)]
        self.assertGreater(np.mean(after), before - 0.02)
        self.assertRegex(warnings, '"unlike": no known task is like it.*leans on the architectures\' structure')
        self.assertGreater(
            self.tau(self.fresh, "score", lambda row: -large_kernels(row), "--task", "unlike", run="adapted"), 0.7
        )
        self.check_exports(
            self.fresh,
            [row["arch"] for row in self.fresh],
            "score",
            "--task",
            "skewed",
            run="adapted",
            task_name="skewed",
        )

    def test_no_count_of_rows_sets_a_new_task_back(self):
        """The task follows the shared ranking, with a step that few rows cannot show."""

        def stepped(row):
            return size(row) + 15 * (blocks(row)[0][0] == 7)

        rows = labelled(subnets(200), "score", stepped, 1)
        self.adapt([row | {"task": f"from{count}"} for count in (10, 64, 65, 200) for row in rows[:count]])
        taus = [self.tau(self.fresh, "score", stepped, "--task", f"from{n}", run="adapted") for n in (10, 64, 65, 200)]
        self.assertLess(abs(taus[1] - taus[2]), 0.03)
        self.assertGreater(taus[1], taus[0])
        self.assertGreater(taus[3], 0.93)


class NewResolution(TransferCase):
    def test_its_effect_does_not_bend_the_ranking(self):
        def accuracy(row):
            return 72 + size(row) / 15 - {128: 8, 160: 4, 192: 2, 224: 0}[int(row.get("resolution", 224))]

        self.write("known.csv", labelled(subnets(100), "accuracy", accuracy, 0.05))
        self.train("accuracy", "data.table=known.csv")
        rows = [row for side in (128, 160, 192) for row in subnets(4, resolution=side)]
        self.assertNotIn("no known task", self.adapt(labelled(rows, "accuracy", accuracy, 0.1), "--task", "new").stderr)
        fresh = subnets(200, resolution=160)
        self.assertGreater(self.tau(fresh, "accuracy", accuracy, "--task", "new", run="adapted"), 0.85)
        found = self.predict(fresh, "--task", "new", run="adapted")
        self.assertLess(np.mean([abs(float(row["accuracy"]) - accuracy(row)) for row in found]), 0.25)
        self.assertLess(np.mean([row["accuracy_outside"] == "1" for row in found]), 0.1)


class ImageTasks(TransferCase):
    def test_a_task_enters_by_images_labels_both_or_neither(self):
        def convolutions(row):
            return row["arch"].count("conv")

        torch.manual_seed(0)
        for name, count in (("known", 12), ("mine", 4)):
            torch.save([[torch.rand(2, 512)] for _ in range(count)], self.folder / f"{name}bylabel.pt")
        tasks = [" ".join(map(str, random.sample(range(1, 13), random.randint(2, 6)))) for _ in range(30)]
        rows = [{"arch": nb201_string(), "classes": task} for task in tasks for _ in range(6)]
        self.write(
            "t.csv",
            labelled(rows, "accuracy", lambda row: 90 - 5 * len(row["classes"].split()) + convolutions(row), 0.1),
        )
        self.train("meta", "space=nb201", "data.table=t.csv", "data.tasks=knownbylabel.pt")

        fresh = [{"arch": nb201_string()} for _ in range(60)]
        archs = [row["arch"] for row in fresh]
        self.assertGreater(self.tau(fresh, "accuracy", convolutions), 0.8)
        self.assertGreater(np.mean(self.values(fresh, "accuracy_hi") - self.values(fresh, "accuracy_lo")), 10)
        self.check_exports(fresh, archs, "accuracy")
        self.assertGreater(self.tau(fresh, "accuracy", convolutions, "--task", "minebylabel.pt"), 0.8)
        new = labelled(
            [{"arch": nb201_string()} for _ in range(4)], "accuracy", lambda row: 40 + convolutions(row), 0.1
        )
        for out, task in (("labels", "birds"), ("both", "minebylabel.pt")):
            self.adapt(new, "--task", task, out=out)
            found = self.values(fresh, "accuracy", "--task", task, run=out)
            self.assertLess(np.mean(abs(found - [40 + convolutions(row) for row in fresh])), 0.5)
            self.check_exports(fresh, archs, "accuracy", "--task", task, run=out, task_name=task)


class Hardware(TransferCase):
    @staticmethod
    def latency(row):
        return 2 + size(row) / 10 + large_kernels(row) / 20

    def train_on_phone(self):
        self.known = labelled(subnets(150, hardware="phone"), "latency_ms", self.latency, 0.03)
        self.write("known.csv", self.known)
        self.train("latency", "data.table=known.csv")

    def test_a_model_of_another_width_is_a_source(self):
        self.train_on_phone()
        rows = labelled(subnets(5, width=1.2), "latency_ms", lambda row: 1.4 * self.latency(row))
        self.assertIn("phone in ofa-mbv3", self.adapt(rows, "--hardware", "phone").stdout)
        fresh = subnets(100, width=1.2)
        ratios = self.values(fresh, "latency_ms", run="adapted") / [1.4 * self.latency(row) for row in fresh]
        self.assertLess(np.mean(abs(ratios - 1)), 0.015)
        self.check_exports(fresh, [row["arch"] for row in fresh], "latency_ms", run="adapted")
        self.archcast("search", "adapted", "--minimize", "latency_ms", "-n", 1, "-o", "best.csv")
        self.assertEqual(self.read("best.csv")[0]["space"], "ofa-mbv3-w1.2")
        refusal = self.archcast("adapt", "run", "adapted.csv", "--space", "nb201", "--out", "other", status=2)
        self.assertIn("between the widths", refusal.stderr)

    def test_a_compact_copy_predicts_alike_and_holds_no_row(self):
        def holds_a_row(name):
            """An inducing point starts with a node matrix, in which the chosen entries are the positive ones."""
            tensors = load_file(self.folder / name)
            chosen = {tuple(np.flatnonzero(point[:180] > 0)) for point in tensors["head0.inducing"]}
            nodes = torch.jit.load(self.folder / "run/predictor.pt").encode([row["arch"] for row in self.known])[0]
            return any(tuple(np.flatnonzero(matrix)) in chosen for matrix in nodes.numpy())

        self.train_on_phone()
        self.archcast("export", "run", "--compact", "-o", "small.safetensors")
        self.assertTrue(holds_a_row("run/model.safetensors"))
        self.assertFalse(holds_a_row("small.safetensors"))
        fresh = labelled(subnets(300), "truth", self.latency, 0.03)
        ratios = self.values(fresh, "latency_ms", run="small.safetensors") / self.values(fresh, "latency_ms")
        self.assertLess(np.mean(abs(ratios - 1)), 0.004)
        found = self.predict(fresh, run="small.safetensors")
        self.assertGreater(
            np.mean([float(row["latency_ms_lo"]) < float(row["truth"]) < float(row["latency_ms_hi"]) for row in found]),
            0.8,
        )
        refusal = self.archcast("export", "run", "--compact", "--hardware", "fone", "-o", "x.safetensors", status=2)
        self.assertIn("unknown hardware", refusal.stderr)

    def test_a_layer_model_adapts_to_timed_layers(self):
        def layers(count):
            sizes = [
                (random.choice([7, 14, 28, 56]), 8 * random.randint(2, 24), random.choice([1, 3, 5]))
                for _ in range(count)
            ]
            return [
                {
                    "op": "conv2d",
                    "in_h": side,
                    "in_c": width,
                    "out_c": width,
                    "kernel": kernel,
                    "padding": "same",
                    "groups": random.choice([1, width]) if kernel > 1 else 1,
                }
                for side, width, kernel in sizes
            ]

        def on_phone(row):
            return 0.01 + (row["in_h"] * row["in_c"] * row["kernel"]) ** 2 / row["groups"] / 1e7

        def on_board(row):
            return on_phone(row) * (9 if row["groups"] > 1 else 3)

        self.write("known.csv", labelled([row | {"hardware": "phone"} for row in layers(400)], "latency_ms", on_phone))
        self.train("layers", "data.layers=known.csv", "layers.train.steps=400")
        self.adapt(labelled(layers(20), "latency_ms", on_board), "--hardware", "board")
        fresh = layers(100)
        ratios = self.values(fresh, "latency_ms", "--hardware", "board", run="adapted") / [
            on_board(row) for row in fresh
        ]
        self.assertLess(np.median(abs(ratios - 1)), 0.1)
        board, phone = (
            self.values(subnets(20), "latency_ms", "--hardware", name, run="adapted").mean()
            for name in ("board", "phone")
        )
        self.assertTrue(2 < board / phone < 9)
        model = torch.jit.load(self.folder / "adapted/predictor.pt")
        with self.assertRaisesRegex(torch.jit.Error, "use model.safetensors"):
            model(*model.encode([subnets(1)[0]["arch"]]), hardware="board")


class Pretrained(TransferCase):
    def test_they_are_small_and_answer_the_readmes_questions(self):
        ofa, graphs = (ROOT / f"models/{name}.safetensors" for name in ("ofa-imagenet", "onnx-latency"))
        self.assertLessEqual(ofa.stat().st_size, 3e6)
        self.assertLessEqual(graphs.stat().st_size, 4e6)  # Half a megabyte for each device.
        self.archcast("search", ofa, "--maximize", "accuracy", "--limit", "macs=300M", "-n", 1, "-o", "best.csv")
        best = self.read("best.csv")[0]
        # The best of DyNAS-T's measured subnets under this limit lies in this range too.
        self.assertTrue(76 < float(best["accuracy_pred"]) < 77.5 and float(best["macs"]) <= 300e6)

        for name, channels in (("narrow", 16), ("wide", 128)):
            onnx.save(small_cnn(channels, 64), self.folder / f"{name}.onnx")
        self.archcast("predict", graphs, "narrow.onnx", "wide.onnx", "--hardware", "nano_cpu", "-o", "p.csv")
        narrow, wide = (float(row["latency_ms_pred"]) for row in self.read("p.csv"))
        self.assertGreater(wide, 3 * narrow)


if __name__ == "__main__":
    unittest.main()
