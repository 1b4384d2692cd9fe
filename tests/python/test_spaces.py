"""Columns, cells and known features through every command, on labels from known formulas."""

import math
import random
import unittest

import numpy as np
import torch
import yaml
from model_support import ModelCase
from scipy.stats import kendalltau
from support import nb201_string

VARIABLES = ["act", "depth", "k3", "lr"]
CELLS = "space={kind: cell, operations: [conv, pool, skip], max_nodes: 6, max_edges: 8}"
FEW_SCORE_STEPS = ["models=[predictor, score]", "score.train={steps: 400, batch: 64}"]


def trial():
    depth = random.randint(1, 4)
    return {
        "act": random.choice(["relu", "gelu", 'a "b", c']),
        "depth": depth,
        "k3": random.choice([3, 5, 7]) if depth >= 3 else "",
        "lr": 10 ** random.uniform(-4, -1),
    }


def quality(point):
    """It is best at a learning rate of 0.003, and at the depth of 4, where most trials fail."""
    return (point["act"] == "gelu") + int(point["depth"]) / 2 - (math.log10(float(point["lr"])) + 2.5) ** 2


def optuna_row(number):
    point = trial()
    failed = point["depth"] == 4 and random.random() < 0.9
    return {
        "": number,
        "number": number,
        "value": "" if failed else quality(point) + random.gauss(0, 0.05),
        "datetime_start": f"2026-01-01 10:00:{number / 10:06.3f}",
        "duration": f"0 days 00:00:{random.random():09.6f}",
        **{f"params_{name}": value for name, value in point.items()},
        "user_attrs_seconds": random.random(),
        "state": "FAIL" if failed else "COMPLETE",
    }


def random_cell(operations=("conv", "pool", "skip")):
    """A chain with a few further edges."""
    ops = ["input", *random.choices(operations, k=random.randint(2, 4)), "output"]
    pairs = [(a, b) for b in range(len(ops)) for a in range(b - 1)]
    return ops, [(node, node + 1) for node in range(len(ops) - 1)] + random.sample(pairs, random.randint(0, 3))


def spelled(ops, edges):
    return " ".join(ops) + "|" + " ".join(f"{a}>{b}" for a, b in edges)


def renumbered(ops, edges):
    order = random.sample(range(len(ops)), len(ops))
    return [ops[node] for node in order], [(order.index(a), order.index(b)) for a, b in edges]


def cell_accuracy(ops, edges):
    """The step at two convolutions after a direct edge suits trees."""
    step = 6 * (ops.count("conv") >= 2 and (0, len(ops) - 1) in edges)
    return 70 + sum("conv" in op for op in ops) + len(edges) / 2 + step + random.gauss(0, 0.1)


class Columns(ModelCase):
    def train_study(self, *settings):
        self.write("trials.csv", [optuna_row(number) for number in range(150)])
        self.archcast("init", "trials.csv", "-o", "mine.yaml")
        flags = [word for key in ("data.labels={value: {better: higher}}", *settings) for word in ("--set", key)]
        self.archcast("train", "mine.yaml", "--out", "run", *flags)

    def check_valid(self, name, count):
        rows = self.read(name)
        self.assertEqual(len(rows), count)
        for row in rows:
            self.assertEqual(row["k3"] == "", int(row["depth"]) < 3)
            self.assertTrue(1e-4 <= float(row["lr"]) <= 0.1)
        return rows

    def test_an_optuna_study_goes_through_every_command(self):
        self.train_study(*FEW_SCORE_STEPS)
        variables = yaml.safe_load((self.folder / "mine.yaml").read_text())["space"]["variables"]
        self.assertEqual(list(variables), VARIABLES)
        self.assertEqual(variables["k3"]["when"], {"depth": [3, 4]})
        self.assertTrue(variables["lr"]["log"])
        self.assertGreater(self.json("eval", "run")["labels"]["value"]["overall"]["model"]["kendall"], 0.8)

        for method in ("auto", "diffusion"):
            self.archcast("search", "run", "--maximize", "value", "--method", method, "-n", 5, "-o", "best.csv")
            for row in self.check_valid("best.csv", 5):
                self.assertEqual((row["act"], row["depth"]), ("gelu", "3"))
                self.assertGreater(quality(row), 2.2)
        self.archcast("suggest", "run", "-n", 6, "-o", "next.csv")
        self.check_valid("next.csv", 6)
        self.assertGreater(self.json("generate", "run", "-n", 100, "-o", "samples.csv")["validity"], 0.8)
        self.check_valid("samples.csv", 100)

        rows = [{name: str(value) for name, value in trial().items()} for _ in range(40)]
        model = self.check_exports(rows, rows, "value")
        self.check_score_export(rows)
        with self.assertRaisesRegex(torch.jit.Error, "lr 5 is outside"):
            model.encode([rows[0] | {"lr": "5"}])

    def test_adapts_to_a_new_task(self):
        self.train_study("data.labels={value: {better: higher, per: task}}")
        self.write("new.csv", [point | {"value": 50 + 3 * quality(point)} for point in (trial() for _ in range(12))])
        self.archcast("adapt", "run", "new.csv", "--task", "other", "--out", "adapted")
        self.archcast("eval", "adapted")
        (self.folder / "run").rename(self.folder / "first")
        (self.folder / "adapted").rename(self.folder / "run")
        rows = [{name: str(value) for name, value in trial().items()} for _ in range(40)]
        found = [float(row["value"]) for row in self.predict(rows, "--task", "other")]
        self.assertLess(np.median(np.abs(np.subtract(found, [50 + 3 * quality(row) for row in rows]))), 0.6)
        self.check_exports(rows, rows, "value", "--task", "other", task_name="other")

    def test_init_takes_only_the_settings_of_a_wandb_export(self):
        rows = [
            {
                "Name": f"run-{at}",
                "State": "finished",
                "Created": f"2026-01-01T10:00:{at:02}.000Z",
                "Runtime": random.randint(9, 999),
            }
            | {"ID": f"{random.getrandbits(32):08x}", "optimizer": "adam", **point}
            | {"_step": 10 + at % 3, "val/loss": 5 - quality(point), "val/accuracy": 0.5 + quality(point) / 10}
            for at, point in enumerate(trial() for _ in range(50))
        ]
        self.write("wandb.csv", rows)
        self.assertIn('only one value: "optimizer"', self.archcast("init", "wandb.csv", "-o", "mine.yaml").stdout)
        config = yaml.safe_load((self.folder / "mine.yaml").read_text())
        self.assertEqual(list(config["space"]["variables"]), VARIABLES)
        self.assertEqual(config["data"]["labels"], {"val_loss": {}, "val_accuracy": {}})
        self.archcast("train", "mine.yaml", "--out", "run")

    def test_a_logged_setting_does_not_replace_the_chosen_one(self):
        points = [{"lr": 10 ** random.uniform(-4, -1), "depth": random.randint(2, 9)} for _ in range(20)]
        rows = [{"config": repr(point), "summary": repr({"lr": 0.0, "loss": point["depth"]})} for point in points]
        self.write("runs.csv", rows)
        self.archcast("init", "runs.csv", "-o", "mine.yaml")
        variables = yaml.safe_load((self.folder / "mine.yaml").read_text())["space"]["variables"]
        self.assertGreater(float(variables["lr"]["high"]), 1e-3)

    def test_an_unknown_state_does_not_hide_the_pruned_trials(self):
        states = ["COMPLETE"] * 30 + ["PRUNED"] * 5 + ["evicted"]
        points = [trial() for _ in states]
        rows = [point | {"state": state, "score": quality(point)} for point, state in zip(points, states, strict=True)]
        self.write("study.csv", rows)
        self.archcast("init", "study.csv", "-o", "mine.yaml")
        messages = self.archcast("train", "mine.yaml", "--out", "run").stderr
        self.assertRegex(messages, 'line 37.*the state "evicted" is unknown')
        self.assertIn("6 trials that did not run to the end", messages)

    def test_a_value_outside_its_variable_names_the_row(self):
        self.train_study()
        self.write("bad.csv", [trial(), trial() | {"lr": 3}])
        error = self.archcast("predict", "run", "bad.csv", "-o", "p.csv", status=2).stderr
        self.assertRegex(error, "bad.csv, line 3.*lr 3 is not from")
        self.assertFalse((self.folder / "p.csv").exists())


class Cells(ModelCase):
    def test_cells_go_through_every_command_in_any_numbering(self):
        cells = [random_cell() for _ in range(200)]
        rows = [
            {"arch": spelled(*form), "accuracy": cell_accuracy(*cell)}
            for cell in cells
            for form in (cell, renumbered(*cell))
        ]
        self.write("cells.csv", rows)
        self.train("nb101", CELLS, "data.table=cells.csv", "model.network=always", *FEW_SCORE_STEPS)
        parts = {}
        for row in self.read("run/split.csv"):
            self.assertEqual(parts.setdefault(row["arch"], row["split"]), row["split"])
        self.assertLessEqual(len(parts), len(cells))
        self.assertGreater(self.json("eval", "run")["labels"]["accuracy"]["overall"]["model"]["kendall"], 0.75)

        fresh = [random_cell() for _ in range(30)]
        queries = [{"arch": spelled(*cell)} for cell in fresh]
        model = self.check_exports(queries, [spelled(*renumbered(*cell)) for cell in fresh], "accuracy")
        plain, with_dead_node = model(
            *model.encode(["input conv output|0>1 1>2", "input pool conv output|0>1 0>2 2>3"])
        )["accuracy"]
        self.assertAlmostEqual(plain.item(), with_dead_node.item(), 3)
        for text, message in (
            ("input conv pool output|0>1 1>2 2>1 2>3", "cycle"),
            ("input conv output|0>1", "no path"),
        ):
            with self.assertRaisesRegex(torch.jit.Error, message):
                model(*model.encode([text]))
            self.write("bad.csv", [queries[0], {"arch": text}])
            self.assertRegex(
                self.archcast("predict", "run", "bad.csv", "-o", "p.csv", status=2).stderr, f"line 3.*{message}"
            )

        for method in ("auto", "diffusion"):
            self.archcast("search", "run", "--maximize", "accuracy", "--method", method, "-n", 3, "-o", "best.csv")
            self.assertTrue(all(row["arch"].count("conv") >= 2 for row in self.read("best.csv")))
        self.archcast("suggest", "run", "-n", 5, "-o", "next.csv")
        self.archcast("generate", "run", "-n", 50, "-o", "samples.csv")
        samples = [row["arch"] for row in self.read("samples.csv")]
        self.assertGreater(len({arch.split("|")[1] for arch in samples}), 10)
        self.check_score_export(samples)

    def test_nb101_is_built_timed_and_adapted(self):
        flags = ["--space", "nb101", "--repeats", 1, "--hardware", "here"]
        self.archcast("measure", "networks", "-n", 10, *flags, "-o", "timed.csv")
        self.train("latency", "space=nb101", "data.table=timed.csv")
        rows = self.read("timed.csv")
        self.write("new.csv", [{"arch": row["arch"], "latency_ms": 2 * float(row["latency_ms"])} for row in rows])
        (self.folder / "run").rename(self.folder / "first")
        self.archcast("adapt", "first", "new.csv", "--hardware", "slow", "--out", "run")
        archs = [row["arch"] for row in rows]
        self.check_exports(
            [{"arch": arch} for arch in archs], archs, "latency_ms", "--hardware", "slow", hardware="slow"
        )
        self.train(
            "latency",
            "space=nb101",
            "data.table=timed.csv",
            "model.latency=layers",
            "layers.train.steps=20",
            out="layers",
        )
        self.assertTrue(all(float(row["latency_ms"]) > 0 for row in self.predict([{"arch": archs[0]}], run="layers")))
        self.assertIn("as safetensors", self.archcast("export", "layers", "-o", "x.pt", status=2).stderr)


class KnownFeatures(ModelCase):
    def test_a_feature_tells_what_the_architecture_does_not(self):
        archs = list({nb201_string(): None for _ in range(200)})
        rows = [
            {"arch": arch, "proxy": math.exp(random.gauss(0, 3)), "note": f"n{at}"} for at, arch in enumerate(archs)
        ]
        truth = [80 + math.log(row["proxy"]) for row in rows]
        self.write("t.csv", [row | {"accuracy": value} for row, value in zip(rows[:80], truth, strict=False)])
        self.train("accuracy", "space=nb201", "data.table=t.csv", "data.features=[proxy]")
        candidates = rows[80:]
        found = [float(row["accuracy"]) for row in self.predict(candidates)]
        self.assertGreater(kendalltau(found, truth[80:]).statistic, 0.85)
        known = torch.tensor([[row["proxy"]] for row in candidates], dtype=torch.float64)
        self.check_exports(candidates, archs[80:], "accuracy", known=known)

        search = ["search", "run", "--maximize", "accuracy", "-n", 3, "-o", "best.csv"]
        self.assertIn("--candidates", self.archcast(*search, status=2).stderr)
        self.archcast(*search, "--candidates", "query.csv", "--explore")
        self.assertEqual(self.read("best.csv")[0]["note"], candidates[np.argmax(found)]["note"])
        self.write("bare.csv", [{"arch": archs[0]}])
        self.assertIn('"proxy"', self.archcast("predict", "run", "bare.csv", "-o", "p.csv", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
