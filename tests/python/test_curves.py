"""Learning curves: stopping trials early, and saying where a training will end."""

import json
import math
import os
import pickle
import random
import shutil
import subprocess
import unittest

import numpy as np
import pandas as pd
from support import ROOT
from test_optimize import OptimizeCase, is_running, wait_until
from test_package import PackageCase

import archcast

VARIABLES = {"lr": {"low": 1e-5, "high": 1, "log": True}, "depth": {"low": 2, "high": 9, "integer": True}}
# It falls to its best, 0.1 + 1 / 20, at a rate of 0.001 and a depth of 6.
LOSS = "0.1 + (math.log10(p['lr']) + 3) ** 2 / 4 + (p['depth'] - 6) ** 2 / 30 + 1 / step"
TRAINING = (
    f"for step in range(1, 21):\n    print(json.dumps({{'step': step, 'loss': {LOSS}}}))\n    print('{{logging')\n"
)
FLAGS = ("--minimize", "loss", "--steps", 20)


def loss(trial, step):
    return eval(LOSS, {"math": math, "p": trial, "step": step})


def train(optimizer, steps, labels=lambda trial, step: {"loss": loss(trial, step)}):
    while steps > 0:
        trial = optimizer.ask().to_dict("records")[0]
        step = 1
        while optimizer.report(trial | {"step": step} | labels(trial, step)):
            step += 1
        steps -= step


class Command(OptimizeCase):
    def test_poor_trials_are_stopped_and_the_budget_counts_steps(self):
        self.optimize(TRAINING, 10, *FLAGS)
        trials, curves, best = (self.read(f"run/{name}.csv") for name in ("trials", "curves", "best"))
        self.assertEqual(sum(int(row["trial_steps"]) for row in trials), 200)
        self.assertEqual(len(curves), 200)
        self.assertGreater(sum(row["state"] == "stopped" for row in trials), 20)
        self.assertLess(float(best[0]["loss"]), 0.16)  # One random trial in 100 is as good.
        self.assertEqual(best[0]["trial_best_step"], "20")
        self.assertIn("where it was stopped", (self.folder / "run/report.html").read_text())

        self.write("start.csv", [row for row in curves if row["trial"] == best[0]["trial"]][:4])
        self.archcast("predict", "run", "start.csv", "-o", "ends.csv")
        self.assertAlmostEqual(float(self.read("ends.csv")[-1]["loss_pred"]), 0.15, delta=0.05)

        self.optimize(TRAINING, 12, *FLAGS, "--resume", "--workers", 3)
        self.assertEqual(self.read("run/curves.csv")[:200], curves)
        self.assertEqual(len(self.read("run/curves.csv")), 240)
        self.assertIn("another run", self.optimize(TRAINING, 12, *FLAGS[:3], 30, "--resume", status=2).stderr)

        self.optimize(TRAINING, 2, *FLAGS, "--table", "run/curves.csv", out="next")
        self.assertLess(
            np.median([float(row["loss"]) for row in self.read("next/curves.csv") if row["step"] == "1"]), 1.2
        )

    def test_a_trial_has_its_best_step_and_its_last_line(self):
        body = "for step in range(1, 21):\n    print({'step': step, 'loss': abs(step - 7) + 1, 'memory_mb': None})\n"
        self.optimize(body + "print({'memory_mb': 5})\nprint({'memory_mb': 9})", 1, *FLAGS, "--limit", "memory_mb=10")
        best = self.read("run/best.csv")[0]
        self.assertEqual((best["loss"], best["memory_mb"], best["trial_best_step"]), ("1", "9", "7"))

    def test_mistaken_flags_do_not_burn_the_budget(self):
        self.assertIn("so it was ended there", self.optimize(TRAINING, 1, *FLAGS[:3], 10).stderr)
        self.assertEqual(
            [(row["state"], row["trial_steps"]) for row in self.read("run/trials.csv")], [("complete", "10")]
        )
        done = self.optimize(TRAINING, 50, *FLAGS, "--limit", "sise=1", out="typo", status=2)
        self.assertRegex(done.stderr, "error: .*no number for sise")
        self.assertEqual([row["state"] for row in self.read("typo/trials.csv")].count("failed"), 2)

    def test_a_bad_trial_costs_only_itself(self):
        faults = {
            "print({'step': 0.5, 'loss': 1})": "must be a whole number",
            "print({'step': 21, 'loss': 1})": "beyond the 20 of --steps",
            "print({'step': 20, 'loss': 1}); print({'step': 1, 'loss': 1})": "goes back from 20 to 1",
            "print(json.dumps({'step': 1, 'loss': math.inf})); time.sleep(60)": 'no number for loss, but "Infinity"',
            "print({'step': 1, 'loss': math.nan}); time.sleep(60)": 'no number for loss, but "nan"',
            "print('{\"step\": 1, loss')\n    print({'epoch': 1, 'loss': 1})": "no line of JSON with a step",
        }
        for index, (fault, message) in enumerate(faults.items()):
            body = f"if os.environ['ARCHCAST_TRIAL'] == '1':\n    {fault}\n    sys.exit()\n{TRAINING}"
            self.assertIn(message, self.optimize(body, 2, *FLAGS, out=f"run{index}").stderr)
            states = [row["state"] for row in self.read(f"run{index}/trials.csv")]
            self.assertEqual((states[0], states.count("failed")), ("failed", 1))
        self.optimize(TRAINING, 2, *FLAGS, "--resume", "--retry", out="run0")
        first, *_, last = self.read("run0/trials.csv")
        self.assertEqual((first["state"], first["lr"]), ("cancelled", last["lr"]))

    def test_a_stopped_trial_that_ignores_sigterm_is_killed(self):
        body = (
            "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nopen('pid', 'w').write(str(os.getpid()))\n"
            "if os.environ['ARCHCAST_TRIAL'] == '1':\n    print({'step': 1, 'loss': 1})\n    sys.exit()\n"
            "print({'step': 19, 'loss': 9})\ntime.sleep(60)"
        )
        self.optimize(body, 1, *FLAGS)
        self.assertEqual([row["state"] for row in self.read("run/trials.csv")], ["complete", "stopped"])
        self.assertFalse(is_running((self.folder / "pid").read_text()))

    def test_a_stopped_trial_has_time_to_save_behind_a_pipe(self):
        body = (
            "import signal\n"
            "signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.3), open('saved', 'w'), os._exit(0)))\n"
            "print({'step': 1, 'loss': math.nan})\ntime.sleep(60)"
        )
        flags = ["--space", "space.yaml", "--command", self.script(body) + " 2>&1 | cat", *FLAGS[:3], 1]
        self.archcast("optimize", *flags, "--budget", 1, "--out", "run", status=2)
        self.assertTrue((self.folder / "saved").exists())

    def test_the_folder_shows_a_running_trial(self):
        body = "for step in range(1, 1000):\n    print({'step': step, 'loss': 1 / step})\n    time.sleep(0.1)"
        flags = ["--space", "space.yaml", "--command", self.script(body), "--minimize", "loss", "--steps", "1000"]
        with subprocess.Popen(
            [os.environ["ARCHCAST_BINARY"], "optimize", *flags, "--budget", "1", "--out", "run"], cwd=self.folder
        ) as process:
            is_shown = wait_until((self.folder / "run/report.html").exists)
            process.kill()
        self.assertTrue(is_shown)
        self.assertIn("1 still running", (self.folder / "run/report.html").read_text())
        self.assertEqual({row["state"] for row in self.read("run/curves.csv")}, {"running"})
        self.optimize("print({'step': 1000, 'loss': 2})", 1, *FLAGS[:3], 1000, "--resume")
        *killed, last = self.read("run/curves.csv")
        self.assertEqual(({row["state"] for row in killed}, last["trial"]), ({"cancelled"}, "2"))

    def test_a_stored_folder_goes_on(self):
        shutil.copytree(ROOT / "tests/fixtures/optimize_steps_v1", self.folder / "run")
        before = self.read("run/curves.csv")
        self.archcast("predict", "run", "run/curves.csv", "-o", "ends.csv")
        stored = pd.read_csv(self.folder / "run/expected.csv")["loss_pred"]
        np.testing.assert_allclose(pd.read_csv(self.folder / "ends.csv")["loss_pred"], stored, 1e-5)
        self.optimize(TRAINING, 11, *FLAGS, "--resume")
        self.assertEqual(self.read("run/curves.csv")[:-20], before)


class Reporting(PackageCase):
    def test_three_goals_with_a_limit_give_the_front(self):
        optimizer = archcast.Optimizer(
            VARIABLES, minimize=["loss", "size"], maximize="speed", limits={"size": 5}, steps=20
        )
        train(
            optimizer,
            400,
            lambda trial, step: {"loss": loss(trial, step), "size": trial["depth"], "speed": -trial["depth"]},
        )
        front = optimizer.best()
        self.assertEqual(front["depth"].tolist(), [5, 4, 3, 2])
        self.assertLess(max(row["loss"] - loss(row | {"lr": 1e-3}, 20) for row in front.to_dict("records")), 0.05)
        self.assertGreater(sum(optimizer.trials()["state"] == "stopped"), 15)

    def test_it_goes_on_from_its_folder_and_from_a_pickle(self):
        optimizer = archcast.Optimizer(VARIABLES, minimize="loss", steps=20, out="run")
        train(optimizer, 100)
        running = optimizer.ask().to_dict("records")[0]
        optimizer.report(running | {"step": 1, "loss": 0.01})
        copy = pickle.loads(pickle.dumps(optimizer))
        for table in ("trials", "curves", "best"):
            pd.testing.assert_frame_equal(getattr(copy, table)(), getattr(optimizer, table)(), check_dtype=False)
        with self.assertRaisesRegex(ValueError, "goes back from 2 to 1"):
            for step in (2, 1):
                copy.report(running | {"step": step, "loss": 0.01})

        again = archcast.Optimizer(VARIABLES, minimize="loss", steps=20, out="run")
        pd.testing.assert_frame_equal(again.trials(), optimizer.trials()[:-1], check_dtype=False)
        with self.assertRaisesRegex(ValueError, "closed"):
            optimizer.ask()

    def test_a_folder_keeps_its_hardware_its_steps_and_trials_that_no_longer_fit(self):
        space = {"depth": [1, 2, 3], "heads": {"choices": [2, 4], "when": {"depth": [3]}}}
        rows = [
            {"depth": 2, "latency_ms": math.nan},
            {"depth": 3, "heads": 4, "latency_ms": 5},
            {"depth": 1, "latency_ms": 6},
        ]
        archcast.Optimizer(space, minimize="latency_ms", out="run").tell([row | {"hardware": "a"} for row in rows])
        before = self.read("run/trials.csv")
        space["heads"]["when"]["depth"] = [2]
        archcast.Optimizer(space, minimize="latency_ms", out="run").tell({"depth": 3, "latency_ms": 7})
        self.assertEqual(self.read("run/trials.csv")[:-1], before)
        with self.assertRaisesRegex(ValueError, "another run"):
            archcast.Optimizer(space, minimize="latency_ms", steps=9, out="run")

    def test_a_stored_pickle_goes_on(self):
        optimizer = pickle.loads((ROOT / "tests/fixtures/pickle_v1/optimizer.pkl").read_bytes())
        curves = optimizer.curves()
        np.testing.assert_allclose(curves["loss"], [loss(row, row["step"]) for row in curves.to_dict("records")])
        train(optimizer, 1)
        self.assertEqual(optimizer.trials()["trial"].max(), curves["trial"].max() + 1)

    def test_a_trial_that_ends_by_itself_keeps_its_best_step(self):
        optimizer = archcast.Optimizer({"depth": [1]}, minimize="loss", steps=5)
        for step, value in enumerate((0.9, 0.3, 0.6), start=1):
            optimizer.report({"depth": 1, "step": step, "loss": value})
        optimizer.tell({"depth": 1, "loss": 0.6})
        self.assertEqual(
            optimizer.best().to_dict("records"), [{"depth": 1, "loss": 0.3, "trial": 1, "trial_best_step": 2}]
        )

    def test_what_ends_a_trial(self):
        optimizer = archcast.Optimizer(VARIABLES, minimize="loss", limits={"memory_mb": 9}, steps=2)
        diverged, waiting, early = optimizer.ask(3).to_dict("records")
        self.assertFalse(optimizer.report(diverged | {"step": 1, "loss": math.nan}))
        optimizer.tell(diverged | {"loss": 0.1, "memory_mb": 1})
        self.assertFalse(optimizer.report(waiting | {"step": 2, "loss": 3}))
        optimizer.tell(waiting | {"memory_mb": 5})
        optimizer.report(early | {"step": 1, "loss": 2.5})
        optimizer.tell(early | {"loss": 2, "memory_mb": 10})
        self.assertEqual(optimizer.trials()["state"].tolist(), ["failed", "complete", "complete"])
        self.assertEqual(optimizer.best()[["loss", "memory_mb"]].to_numpy().tolist(), [[3, 5]])
        stopped = optimizer.ask().to_dict("records")[0]
        self.assertFalse(optimizer.report(stopped | {"step": 1, "loss": 50}))
        optimizer.tell(stopped | {"loss": 0, "memory_mb": 1})
        self.assertEqual(optimizer.best(9)["loss"].tolist(), [3, 50])
        optimizer.retry()
        self.assertEqual(optimizer.ask().to_dict("records"), [diverged])
        with self.assertRaisesRegex(ValueError, "count from 1"):
            optimizer.report(diverged | {"step": 0, "loss": 1})


class Ends(PackageCase):
    def curves(self, count, last_step=lambda trial: 20):
        """A deep network starts worse and ends better. Each training has some luck of its own."""
        rows = []
        for _ in range(count):
            trial, luck = {"lr": 10 ** random.uniform(-5, 0), "depth": random.randint(2, 9)}, random.gauss(0, 0.2)
            for step in range(1, last_step(trial) + 1):
                value = 2 + luck - trial["depth"] / 10 + trial["depth"] / step + random.gauss(0, 0.01)
                rows.append(trial | {"epoch": step, "loss": value})
        return pd.DataFrame(rows)

    def test_first_steps_and_the_architecture_tell_the_end(self):
        model = archcast.fit(self.curves(150), labels="loss", step="epoch")
        others = self.curves(200)
        ends = others[others["epoch"] == 20]["loss"].to_numpy()
        found = pickle.loads(pickle.dumps(model)).predict(others[others["epoch"] <= 4]).query("epoch == 4")
        alone = model.predict(found[["lr", "depth"]])
        error, error_alone = (np.abs(own["loss_pred"] - ends).mean() for own in (found, alone))
        self.assertLess(error, 0.7 * error_alone)
        self.assertLess(error_alone, 0.2)  # The luck alone makes 0.16.
        every, end = model.predict(others.query("epoch < 20")), np.repeat(ends, 19)
        self.assertTrue(0.82 < np.mean((every["loss_lo"] <= end) & (end <= every["loss_hi"])) < 0.97)
        self.assertEqual(model.predict(others)["loss_pred"][19], ends[0])
        self.assertEqual(model.evaluate(others)["rows"][0], 200)

    def test_stopped_and_diverged_trainings_teach_too(self):
        curves = self.curves(150, lambda trial: 20 if trial["depth"] > 3 else 10)
        curves.loc[(curves["lr"] > 0.1) & (curves["epoch"] > 2), "loss"] = math.inf
        curves.to_csv("curves.csv", index=False)
        self.archcast("init", "curves.csv", "--step", "epoch", "-o", "c.yaml")
        self.archcast("train", "c.yaml", "--out", "run")
        self.write("new.csv", [{"lr": 1e-3, "depth": 2}, {"lr": 0.5, "depth": 5}])
        shallow, fast = json.loads(archcast.load("run").predict("new.csv").to_json(orient="records"))
        self.assertAlmostEqual(shallow["loss_pred"], 1.9, delta=0.12)
        self.assertGreater(fast["failure_chance_pred"], 0.8)

    def test_a_step_may_have_several_rows_but_one_value(self):
        curves = self.curves(8)
        apart = pd.concat([curves, curves.drop(columns="loss").assign(train_loss=1)])
        found = [
            archcast.fit(own, space=VARIABLES, labels="loss", step="epoch").predict(curves) for own in (apart, curves)
        ]
        pd.testing.assert_frame_equal(*found)
        with self.assertRaisesRegex(ValueError, "must keep one value through a training"):
            archcast.fit(curves.assign(lr=1 / curves["epoch"]), space=VARIABLES, labels="loss", step="epoch")
        with self.assertRaisesRegex(ValueError, 'row 161, column "epoch": this training has the step 1 twice'):
            archcast.fit(pd.concat([curves, curves[:1]]), space=VARIABLES, labels="loss", step="epoch")


if __name__ == "__main__":
    unittest.main()
