"""Tasks that numbers describe, on labels from a known formula: larger tasks want deeper networks."""

import json
import math
import random
import shutil
import unittest

import numpy as np
import pandas as pd
import torch
from model_support import ModelCase
from scipy.stats import kendalltau
from support import ROOT, nb201_string

import archcast

SPACE = {"depth": list(range(1, 9)), "width": [16, 32, 64, 128], "dropout": {"low": 0.0, "high": 0.5}}
SETTINGS = [
    "space=" + json.dumps({"kind": "columns", "variables": SPACE}),
    "data.table=tasks.csv",
    "data.labels={score: {better: higher}}",
    "data.task_features=[instances, classes]",
]
SMALL, LARGE = {"instances": 200, "classes": 5}, {"instances": 50000, "classes": 5}


def points(count):
    return [
        {"depth": random.randint(1, 8), "width": random.choice(SPACE["width"]), "dropout": random.uniform(0, 0.5)}
        for _ in range(count)
    ]


def score(row):
    size = math.log10(row["instances"]) - 2  # From 0 to 3.
    best_depth = 1 + 7 * size / 3
    return 60 + 8 * size - (row["depth"] - best_depth) ** 2 / 4 + math.log2(row["width"]) - 2 * row["dropout"]


def labelled(rows, **task):
    return [row | task | {"score": score(row | task) + random.gauss(0, 0.1)} for row in rows]


def known_rows(tasks=12, each=40):
    descriptions = [
        {"task": f"t{at}", "instances": round(10 ** (2 + 3 * at / (tasks - 1))), "classes": 2 + 5 * at % 9}
        for at in range(tasks)
    ]
    return [row for task in descriptions for row in labelled(points(each), **task)]


def spelled(description):
    return ",".join(f"{name}={value}" for name, value in description.items())


def tau(predicted, rows, description):
    return kendalltau([float(value) for value in predicted], [score(row | description) for row in rows]).statistic


class DescribedCase(ModelCase):
    def setUp(self):
        super().setUp()
        self.known, self.fresh = known_rows(), points(150)
        self.write("tasks.csv", self.known)

    def scores(self, *flags, run="run", rows=None):
        return [float(row["score"]) for row in self.predict(rows or self.fresh, *flags, run=run)]

    def check_described_exports(self, description, run="run"):
        texts = [{name: str(value) for name, value in row.items()} for row in self.fresh]
        numbers = torch.tensor([description["instances"], description["classes"]])
        return self.check_exports(
            self.fresh, texts, "score", "--task", spelled(description), run=run, task_features=numbers
        )


class Commands(DescribedCase):
    def test_a_description_changes_the_ranking_and_the_level(self):
        self.train("accuracy", *SETTINGS, "split.test=0")
        for description in (SMALL, LARGE):
            found = self.predict(self.fresh, "--task", spelled(description))
            values = [float(row["score"]) for row in found]
            self.assertGreater(tau(values, self.fresh, description), 0.85)
            self.assertLess(tau(self.scores(), self.fresh, description), 0.65)
            truth = [score(row | description) for row in self.fresh]
            self.assertLess(np.mean(np.abs(np.subtract(values, truth))), 1.5)  # The typical task is off by 10.
            inside = [float(row["score_lo"]) < y < float(row["score_hi"]) for row, y in zip(found, truth, strict=True)]
            self.assertGreater(np.mean(inside), 0.8)
            self.assertEqual(self.scores(rows=[row | description for row in self.fresh]), values)
            model = self.check_described_exports(description)
        self.assertEqual(model.task_features, ["instances", "classes"])

        beyond = {"instances": 10**7, "classes": 5}
        self.assertEqual({row["score_outside"] for row in self.predict(self.fresh, "--task", spelled(beyond))}, {"1"})
        self.assertLess(np.mean([row["score_outside"] == "1" for row in found]), 0.1)
        self.check_described_exports(beyond)

    def test_search_says_what_the_task_changed_and_explain_shows_why(self):
        self.train("accuracy", *SETTINGS, "split.test=0")
        search = ["search", "run", "--maximize", "score", "-n", 3, "--budget", 1000, "-o", "best.csv"]
        for description, depths in ((SMALL, "12"), (LARGE, "78")):
            change = self.json(*search, "--task", spelled(description))["task_change"]
            self.assertIn(self.read("best.csv")[0]["depth"], depths)
            self.assertLess(change["kendall"], 0.7)
            self.assertEqual(change["changed_results"], 3)
        self.assertIn("the task changed 3 of 3 results", (self.folder / "best.html").read_text())
        self.assertIsNone(self.json(*search)["task_change"])

        explained = self.json("explain", "run")["labels"][0]
        width = next(variable for variable in explained["variables"] if variable["name"] == "width")
        self.assertGreater(width["choices"][-1]["lo"], 0)  # Every task gains from width, whatever its level.
        first, *others = explained["by_task"]
        self.assertEqual(first["name"], "depth")
        self.assertGreater(first["share"], 10 * max(other["share"] for other in others))
        best = {task: int(entry["choice"]) for entry in first["best"] for task in entry["tasks"]}
        self.assertLess(best["t0"] + 4, best["t11"])

    def test_search_says_so_if_the_task_changes_nothing(self):
        rows = [row | {"score": row["depth"] + row["classes"] + random.gauss(0, 0.01)} for row in self.known]
        self.write("tasks.csv", rows)
        self.train("accuracy", *SETTINGS, "split.test=0")
        self.write("candidates.csv", [{"depth": depth, "width": 32, "dropout": 0.2} for depth in range(1, 9)])
        search = ["search", "run", "--maximize", "score", "--candidates", "candidates.csv", "-n", 3, "-o", "best.csv"]
        self.assertIn("the task did not change the results", self.archcast(*search, "--task", spelled(LARGE)).stderr)

    def test_adapting_starts_from_the_description_and_leaves_known_tasks_alone(self):
        self.train("accuracy", *SETTINGS, "split.test=0")
        self.write("new.csv", [row | {"score": score(row | LARGE) / 100} for row in points(3)])
        self.archcast("adapt", "run", "new.csv", "--task", f"birds,{spelled(LARGE)}", "--out", "adapted")
        self.assertGreater(tau(self.scores("--task", "birds", run="adapted"), self.fresh, LARGE), 0.8)
        for flags in ([], ["--task", "t3"], ["--task", spelled(SMALL)]):
            self.assertEqual(self.predict(self.fresh, *flags, run="adapted"), self.predict(self.fresh, *flags))
        self.archcast("adapt", "adapted", "new.csv", "--task", "birds", "--update", "--out", "updated")
        self.assertEqual(self.scores("--task", "birds", run="updated"), self.scores("--task", "birds", run="adapted"))

    def test_a_study_starts_from_the_description(self):
        self.train("accuracy", *SETTINGS, "split.test=0")
        for description, depths in ((SMALL, "123"), (LARGE, "678")):
            self.archcast(
                "suggest", "run", "--maximize", "score", "--task", spelled(description), "-n", 1, "-o", "p.csv"
            )
            self.assertIn(self.read("p.csv")[0]["depth"], depths)

    def test_whole_tasks_are_held_out_and_predicted_from_their_descriptions(self):
        self.archcast("init", "tasks.csv", "--task-features", "instances,classes")
        self.archcast("train", "config.yaml", "--out", "run")
        rows = self.read("run/split.csv")
        held_out = {row["task"] for row in rows if row["split"] == "test"}
        self.assertTrue(held_out)
        self.assertFalse(held_out & {row["task"] for row in rows if row["split"] != "test"})
        self.assertGreater(self.json("eval", "run")["labels"]["score"]["within"]["model"]["kendall"], 0.8)

    def test_bad_descriptions(self):
        def refusal(rows):
            self.write("tasks.csv", rows)
            flags = [word for setting in SETTINGS for word in ("--set", setting)]
            return self.archcast("train", ROOT / "configs/accuracy.yaml", *flags, "--out", "bad", status=2).stderr

        changed = [*self.known[:45], self.known[45] | {"instances": 7}, *self.known[46:]]
        self.assertRegex(
            refusal(changed), 'line 47, column "instances": the task "t1" has 7 here, and 187 in .*line 42'
        )
        blank = [row | {"instances": ""} if row["task"] == "t1" else row for row in self.known]
        self.assertIn('no row of the task "t1" gives its instances', refusal(blank))
        self.assertIn("only one task", refusal(self.known[:40]))
        self.assertFalse((self.folder / "bad").exists())

        # One row of a task is enough to describe it.
        sparse = [row | {"instances": "", "classes": ""} if at % 40 else row for at, row in enumerate(self.known)]
        self.write("tasks.csv", sparse)
        self.train("accuracy", *SETTINGS, "split.test=0")
        self.write("query.csv", self.fresh)
        for task, message in {
            "instances=300": "its classes is not given",
            "instances=many,classes=2": "instances needs a number",
            "instance=300,classes=2": 'did you mean "instances"',
            "birds instances=300,classes=2": "put a comma between",
            "instances=5,000,classes=2": "a comma ends a number",
            "t1,instances=5,classes=7": 'knows the task "t1" with instances 187, and not 5',
            "birds": "or a description such as classes=2,instances=100",
        }.items():
            done = self.archcast("predict", "run", "query.csv", "--task", task, "-o", "-", status=2)
            self.assertIn(message, done.stderr)


class Network(DescribedCase):
    def test_it_trains_on_descriptions(self):
        self.train("accuracy", *SETTINGS, "split.test=0", "model.network=always", "train.steps=200")
        for description in (SMALL, LARGE):
            self.assertGreater(tau(self.scores("--task", spelled(description)), self.fresh, description), 0.8)
            self.check_described_exports(description)
        self.assertEqual(self.scores("--task", "t0"), self.scores("--task", "instances=100,classes=2"))

    def test_images_and_numbers_guide_generation_together(self):
        torch.manual_seed(0)
        torch.save([[torch.rand(2, 512)] for _ in range(12)], self.folder / "knownbylabel.pt")
        rows = []
        for task in range(30):
            classes = " ".join(map(str, random.sample(range(1, 13), 4)))
            for arch in (nb201_string() for _ in range(12)):
                liking = (task - 14.5) / 15  # Tasks of few images dislike convolutions.
                accuracy = 70 + 2 * liking * arch.count("conv") + random.gauss(0, 0.1)
                rows.append(
                    {"arch": arch, "task": f"t{task}", "classes": classes, "images": 2**task, "accuracy": accuracy}
                )
        self.write("t.csv", rows)
        settings = ["space=nb201", "data.table=t.csv", "data.tasks=knownbylabel.pt", "data.task_features=[images]"]
        self.train(
            "meta", *settings, "models=[predictor, score]", "score={from: space, samples: 500, train: {steps: 60}}"
        )

        for images, wanted in ((2**2, range(2)), (2**27, range(5, 7))):
            self.archcast("generate", "run", "--task", f"1 2 3 4,images={images}", "-n", 5, "-o", "found.csv")
            self.assertIn(round(np.mean([row["arch"].count("conv") for row in self.read("found.csv")])), wanted)
        fresh = [{"arch": nb201_string()} for _ in range(20)]
        self.check_exports(fresh, [row["arch"] for row in fresh], "accuracy", "--task", "t3", task_name="t3")


class Package(DescribedCase):
    def test_tasks_need_no_names_and_the_space_is_guessed(self):
        rows = pd.DataFrame(self.known).drop(columns="task")
        model = archcast.fit(rows, labels="score", task_features=["instances", "classes"], verbose=False)
        self.assertGreater(tau(model.predict(self.fresh, task=LARGE)["score_pred"], self.fresh, LARGE), 0.85)
        effects = model.explain().groupby("variable")["task_share"].first()
        self.assertEqual(effects.idxmax(), "depth")
        named = pd.DataFrame(self.known).rename(columns={"task": "dataset"})
        with self.assertRaisesRegex(ValueError, '"dataset" is of one task'):
            archcast.fit(named, labels="score", task_features=["instances", "classes"], verbose=False)

    def test_shuffled_descriptions_leave_the_shared_ranking(self):
        rows = pd.DataFrame(known_rows(30, 20))
        names = sorted(set(rows["task"]))
        rows["lot"] = rows["task"].map(dict(zip(names, random.sample(range(1, 31), 30), strict=True)))
        model = archcast.fit(
            rows.drop(columns=["instances", "classes"]),
            space=SPACE,
            labels="score",
            task_features=["lot"],
            verbose=False,
        )
        shared = model.predict(self.fresh, verbose=False)["score_pred"]
        agreement = [
            kendalltau(shared, model.predict(self.fresh, task={"lot": lot + 0.5})["score_pred"]).statistic
            for lot in range(1, 30, 4)
        ]
        self.assertGreater(np.mean(agreement), 0.85)

    def test_a_model_of_version_6_predicts_as_it_did(self):
        stored = shutil.copytree(ROOT / "tests/fixtures/model_v6", self.folder / "stored")
        expected = pd.read_csv(stored / "expected.csv")
        found = archcast.load(stored / "model.safetensors").predict(expected[[*SPACE, "instances", "classes"]])
        for column in ("score_pred", "score_lo", "score_hi"):
            np.testing.assert_allclose(found[column], expected[column], rtol=1e-5)


if __name__ == "__main__":
    unittest.main()
