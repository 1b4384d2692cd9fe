"""`optimize` and `suggest` with a goal, on formulas whose best points are known."""

import json
import math
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import onnx
from onnx_support import small_cnn
from support import ROOT, Case, ofa_dict, ofa_string

SPACE = """
space:
  kind: columns
  variables:
    act: [relu, gelu]
    depth: {low: 2, high: 9, integer: true}
    lr: {low: 1e-5, high: 1, log: true}
"""
# The best is 1, with gelu at a depth of 6 and a rate of 0.001.
SCORE = "(p['act'] == 'gelu') - (p['depth'] - 6) ** 2 / 8 - (math.log10(p['lr']) + 3) ** 2"
SMALL_SPACE = "{kind: chain, positions: 3, choices: [a, b]}"
PRETRAINED = ROOT / "models/ofa-imagenet.safetensors"


def score(row):
    return eval(SCORE, {"math": math, "p": row | {"depth": int(row["depth"]), "lr": float(row["lr"])}})


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class OptimizeCase(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "space.yaml").write_text(SPACE)

    def script(self, body):
        """The command that runs it, with the architecture as `p`."""
        head = "import json, math, os, random, sys, time\np = json.load(sys.stdin)\nprint('epoch 1')\n"
        (self.folder / "trial.py").write_text(head + body)
        return f"{shlex.quote(sys.executable)} -S trial.py"

    def optimize(self, body, budget, *flags, out="run", space="space.yaml", status=0):
        goal = [] if "--minimize" in flags else ["--maximize", "score"]
        common = ["--space", space, "--command", self.script(body), "--budget", budget, "--out", out]
        return self.archcast("optimize", *common, *goal, *flags, status=status)


class Finding(OptimizeCase):
    def test_it_finds_the_best_and_leaves_a_run(self):
        self.optimize(f"print(json.dumps({{'Score': {SCORE}, 'epochs': 3, 'note': 'fine'}}))", 30)
        trials, best = self.read("run/trials.csv"), self.read("run/best.csv")
        self.assertEqual([int(row["trial"]) for row in trials], list(range(1, 31)))
        self.assertEqual(len({(row["act"], row["depth"], row["lr"]) for row in trials}), 30)
        for row in trials:
            self.assertAlmostEqual(float(row["score"]), score(row))
        self.assertGreater(score(best[0]), 0.98)  # One random trial in 300 is as good.
        self.assertEqual(trials[int(best[0]["trial"]) - 1]["score"], max(trials, key=score)["score"])
        self.assertEqual(trials[0]["epochs"], "3")
        self.assertIn("epoch 1", (self.folder / "run/trials/30.out").read_text())
        self.assertIn("best so far", (self.folder / "run/report.html").read_text())
        self.archcast("predict", "run", "run/best.csv", "-o", "p.csv")
        self.assertAlmostEqual(float(self.read("p.csv")[0]["score_pred"]), 1, delta=0.3)

    def test_a_measured_limit_and_failures_with_workers(self):
        body = "assert p['lr'] < 0.05, 'diverged'\n"
        body += f"print({{'loss': 2 - ({SCORE}), 'memory_mb': 100 * p['depth']}})"
        done = self.optimize(body, 40, "--minimize", "loss", "--limit", "memory_mb=450", "--workers", 3)
        trials, best = self.read("run/trials.csv"), self.read("run/best.csv")
        self.assertEqual((best[0]["act"], best[0]["depth"]), ("gelu", "4"))
        self.assertLess(float(best[0]["loss"]), 1.6)
        self.assertTrue(all(float(row["memory_mb"]) <= 450 for row in best))
        failed = [row for row in trials if row["state"] == "failed"]
        self.assertEqual(failed, [row for row in trials if float(row["lr"]) >= 0.05])
        self.assertTrue(0 < len(failed) < 9)  # Of 40 random ones, over 10 would fail.
        self.assertIn("| AssertionError: diverged", done.stderr)

    def test_two_goals_give_the_front(self):
        self.optimize(
            f"print(json.dumps({{'score': {SCORE}, 'latency_ms': p['depth']}}))", 40, "--pareto", "latency_ms"
        )
        front = self.read("run/best.csv")
        self.assertEqual([row["depth"] for row in front[-4:]], ["5", "4", "3", "2"])
        self.assertLess(max(score(row | {"act": "gelu", "lr": 1e-3}) - score(row) for row in front), 0.3)
        self.assertIn("The front", (self.folder / "run/report.html").read_text())

    def test_it_repeats_only_noisy_trials(self):
        body = (
            "random.seed(os.environ['ARCHCAST_TRIAL'])\nprint({'score': p['arch'].count('b') + random.gauss(0, 0.7)})"
        )
        self.assertIn("stopped after 8 trials", self.optimize(body, 30, space=SMALL_SPACE).stderr)
        self.optimize(body, 30, "--noisy", space=SMALL_SPACE, out="noisy")
        archs = [row["arch"] for row in self.read("noisy/trials.csv")]
        self.assertEqual(self.read("noisy/best.csv")[0]["arch"], "b|b|b")
        self.assertGreater(archs.count("b|b|b"), 3 * max(1, archs.count("a|a|a")))

    def random_rows(self, count):
        return [
            {"act": random.choice(["relu", "gelu"]), "depth": random.randint(2, 9), "lr": 10 ** random.uniform(-5, 0)}
            for _ in range(count)
        ]

    def train_on(self, rows, labels):
        self.write("known.csv", rows)
        (self.folder / "c.yaml").write_text(f"{SPACE}data: {{table: known.csv, labels: {labels}}}\n")
        self.archcast("train", "c.yaml", "--out", "known")

    def test_it_starts_from_a_table_or_from_other_tasks(self):
        body = f"print({{'score': {SCORE}}})"
        rows = [
            row | {"task": task, "score": scale * score(row)}
            for task, scale in (("a", 1), ("b", 30))
            for row in self.random_rows(50)
        ]
        self.train_on(rows, "{score: {per: task, better: higher}}")
        self.assertIn("choose one with --task", self.optimize(body, 4, "--table", "known.csv", status=2).stderr)
        self.optimize(body, 4, "--table", "known.csv", "--task", "a")
        self.optimize(body, 4, "known", "--task", "new", out="warm")
        for run in ("run", "warm"):
            self.assertEqual(len(self.read(f"{run}/trials.csv")), 4)
            self.assertGreater(max(map(score, self.read(f"{run}/trials.csv"))), 0.7)
        self.archcast("predict", "warm", "warm/best.csv", "--task", "new", "-o", "p.csv")

    def test_suggest_heads_for_the_goal_and_knows_what_is_running(self):
        rows = [row | {"score": score(row)} for row in self.random_rows(30)]
        self.train_on(rows, "[score]")
        self.archcast("suggest", "known", "--maximize", "score", "-n", 5, "-o", "picks.csv")
        picks = self.read("picks.csv")
        self.assertGreater(min(map(score, picks)), -1)  # The mean of the space is -2.5.
        self.assertGreater(max(map(score, picks)), max(map(score, rows)))
        self.write("more.csv", rows + [row | {"score": ""} for row in picks])
        done = self.archcast(
            "suggest", "known", "--maximize", "score", "--measured", "more.csv", "-n", 5, "-o", "next.csv"
        )
        self.assertIn("given 30 already measured", done.stdout)
        self.assertFalse([row for row in self.read("next.csv") if row in picks])
        flags = ["suggest", "known", "--maximize", "score", "-n", 1, "-o", "new.csv"]
        self.assertNotIn("30 already measured", self.archcast(*flags, "--task", "new").stdout)
        self.assertIn("neither a goal nor limited", self.archcast(*flags, "--label", "scor", status=2).stderr)
        self.assertIn(
            'did you mean "score"',
            self.archcast("suggest", "known", "--maximize", "scor", "-n", 1, "-o", "-", status=2).stderr,
        )

    def test_a_runtime_measures_the_limit_and_a_model_predicts_the_goal(self):
        flags = ["--maximize", "accuracy", "--limit", "latency_ms=1000", "--limit", "macs=100M", "--threads", 1]
        done = self.archcast(
            "optimize", PRETRAINED, "--runtime", "onnxruntime", *flags, "--budget", 5, "-n", 1, "--out", "run"
        )
        best = self.read("run/best.csv")[0]
        self.assertTrue(95e6 < float(best["macs"]) <= 100e6 and float(best["accuracy_pred"]) > 70)
        self.assertEqual(best["latency_ms"], self.read("run/trials.csv")[int(best["trial"]) - 1]["latency_ms"])
        self.archcast(*shlex.split(done.stdout.splitlines()[-1])[1:])
        self.assertEqual(len(list(self.folder.glob("run/networks/*.onnx"))), 1)
        self.archcast(
            "predict", "run", "run/best.csv", "--hardware", self.read("run/trials.csv")[0]["hardware"], "-o", "p.csv"
        )

    def test_it_keeps_to_a_narrowed_space_and_needs_what_its_table_has(self):
        space = json.dumps({"kind": "ofa-mbv3", "resolutions": [160]})
        body = "print({'latency_ms': p['resolution'] / 20})"
        goal = [PRETRAINED, "--maximize", "accuracy", "--limit", "latency_ms=20", "--hardware", "board"]
        common = ["--space", space, "--command", self.script(body), "--budget", 4]
        self.archcast("optimize", *goal, *common, "--out", "run")
        self.assertEqual({row["resolution"] for row in self.read("run/trials.csv")}, {"160"})

        self.write("old.csv", [{"arch": ofa_string(ofa_dict()), "resolution": 160, "accuracy": 75}])
        done = self.archcast("optimize", *goal, *common, "--table", "old.csv", "--out", "other", status=2)
        self.assertIn("no number for accuracy", done.stderr)

    def test_a_label_may_be_called_parameters(self):
        self.optimize("print({'parameters': 10 * p['depth']})", 12, "--minimize", "parameters")
        self.assertEqual(float(self.read("run/best.csv")[0]["parameters"]), 20)

    def test_it_picks_among_onnx_files(self):
        (self.folder / "zoo").mkdir()
        for index in range(9):
            onnx.save(small_cnn(8 + 8 * index, 16), self.folder / f"zoo/net{index}.onnx")
        body = "print({'score': os.path.getsize(p['arch'])})"
        self.optimize(body, 4, "--candidates", "zoo", space="onnx")
        self.optimize(body, 8, "--candidates", "zoo", "--resume", space="onnx")
        self.assertEqual(len({row["arch"] for row in self.read("run/trials.csv")}), 8)
        self.assertEqual(self.read("run/best.csv")[0]["arch"], "../zoo/net8.onnx")


class BadTrials(OptimizeCase):
    def test_five_failures_at_the_start_stop_it(self):
        cases = {
            "sys.exit('no GPU')": r"ended with status 1\n  \| no GPU",
            "": r'must be a JSON object of labels.*"epoch 1"',
            "print({'scor': 1})": 'no number for score; did you mean "scor"',
            "print(json.dumps({'score': math.nan}))": "the command's last line",
            "print({'score': 1e200})": "too large to be a measurement",
        }
        for index, (body, message) in enumerate(cases.items()):
            done = self.optimize(body, 20, out=f"run{index}", status=2)
            self.assertRegex(done.stderr, f"error: no trial has succeeded, and 5 failed in a row.*{message}")
            self.assertEqual([row["state"] for row in self.read(f"run{index}/trials.csv")], ["failed"] * 5)
        self.optimize("print({'score': p['depth']})", 12, "--resume", out="run0")
        self.assertEqual([row["state"] for row in self.read("run0/trials.csv")], ["cancelled"] * 5 + ["complete"] * 12)

    def test_an_outage_stops_it_and_bars_nothing(self):
        body = "assert os.path.exists('mended') or int(os.environ['ARCHCAST_TRIAL']) not in (2, *range(7, 99))\n"
        body += "print({'score': p['arch'].count('b')})"
        space = "{kind: chain, positions: 4, choices: [a, b]}"
        self.assertIn("trials failed in a row", self.optimize(body, 16, space=space, status=2).stderr)
        self.assertLess(len(self.read("run/trials.csv")), 15)
        (self.folder / "mended").touch()
        for flags, complete in (((), 15), (("--retry",), 16)):
            self.optimize(body, 16, "--resume", *flags, space=space)
            self.assertEqual(
                len({row["arch"] for row in self.read("run/trials.csv") if row["state"] == "complete"}), complete
            )

    def test_other_numbers_and_long_lines_do_no_harm(self):
        self.optimize("print({'score': 1, 'accuracy': 101, 'memory_mb': 0, 'x': math.inf, 'log': 'a' * 200_000})", 2)
        self.assertEqual([row["state"] for row in self.read("run/trials.csv")], ["complete"] * 2)

    def test_quick_failures_wait_for_a_slow_trial_that_succeeds(self):
        body = (
            "number = int(os.environ['ARCHCAST_TRIAL'])\n"
            "assert not 2 <= number <= 6\n"
            "while number == 1 and not (os.path.exists('run/trials.csv')"
            " and open('run/trials.csv').read().count('failed') == 5):\n"
            "    time.sleep(0.05)\n"
            "time.sleep(0.3 * (number == 1))\n"
            "print({'score': p['depth']})"
        )
        self.optimize(body, 10, "--workers", 2)
        self.assertEqual(len(self.read("run/trials.csv")), 10)

    def test_a_goal_that_could_be_predicted_still_fails_as_null(self):
        body = "print(json.dumps({'accuracy': None, 'latency_ms': 3}))"
        flags = ["--maximize", "accuracy", "--limit", "latency_ms=9", "--budget", 1, "--out", "run"]
        done = self.archcast("optimize", PRETRAINED, "--command", self.script(body), *flags, status=2)
        self.assertIn("no number for accuracy", done.stderr)

    def test_a_trial_that_hangs_is_stopped(self):
        body = "open('pid', 'w').write(str(os.getpid()))\ntime.sleep(60)"
        self.assertIn("did not end within 0.5 s", self.optimize(body, 1, "--timeout", 0.5, status=2).stderr)
        self.assertFalse(is_running((self.folder / "pid").read_text()))

    def test_values_reach_the_command_only_as_json(self):
        choices = ["$(touch hacked)", "'; touch hacked; '", "=1+1"]
        space = json.dumps({"kind": "columns", "variables": {"state": choices, "bias": [True, False]}})
        body = "assert p['bias'] in (True, False)\nprint({'score': len(p['state']) + p['bias']})"
        self.optimize(body, 3, space=space)
        self.optimize(body, 6, "--resume", space=space)
        self.assertEqual(sorted(float(row["score"]) for row in self.read("run/trials.csv")), [4, 5, 15, 16, 18, 19])
        self.assertFalse((self.folder / "hacked").exists())

    def test_mistakes_are_found_before_any_trial(self):
        start = ["optimize", "--budget", 3, "--out", "run", "--maximize"]
        for flags, message in (
            (["score", "--command", "true"], "give --space"),
            (["score", "--space", "nb201"], "either --command or --runtime"),
            (["depth", "--space", "space.yaml", "--command", "true"], "is no label"),
            (["macs", "--space", "nb201", "--command", "true"], "need no trials"),
            (["accuracy", "--space", "nb201", "--runtime", "onnxruntime"], "no run predicts"),
            (["accuracy", PRETRAINED, "--space", "nb201", "--command", "true"], "its space is ofa-mbv3"),
            (
                ["accuracy", "--space", "nb201", "--command", "true", "--limit", "macs=1"],
                "no architecture that was found meets",
            ),
        ):
            self.assertIn(message, self.archcast(*start, *flags, status=2).stderr)
            self.assertFalse((self.folder / "run").exists())


class Stopping(OptimizeCase):
    def test_it_resumes_after_a_kill_and_leaves_no_child(self):
        body = (
            "number = int(os.environ['ARCHCAST_TRIAL'])\n"
            "if number in (2, 5) and not os.path.exists('go'):\n"
            "    open(f'pid{number}', 'w').write(str(os.getpid()))\n"
            "    time.sleep(60)\n"
            "open('done', 'a').write(f'{number} ')\n"
            f"print({{'score': {SCORE}}})"
        )
        for stop in (signal.SIGKILL, signal.SIGINT):
            flags = ["--space", "space.yaml", "--command", self.script(body), "--maximize", "score", "--budget", "9"]
            command = [os.environ["ARCHCAST_BINARY"], "optimize", *flags, "--workers", "2", "--out", "run"]
            with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as process:
                pids = [self.folder / "pid2", self.folder / "pid5"]
                self.assertTrue(wait_until(lambda pids=pids: all(pid.exists() and pid.read_text() for pid in pids)))
                self.assertIn("another archcast process", self.optimize(body, 9, "--resume", status=2).stderr)
                process.send_signal(stop)
                self.assertEqual("with --resume" in process.communicate()[1], stop == signal.SIGINT)
            self.assertTrue(wait_until(lambda pids=pids: not any(is_running(pid.read_text()) for pid in pids), 10))
            before = self.read("run/trials.csv")
            self.assertEqual([row["trial"] for row in before], ["1", "3", "4"])

            (self.folder / "go").touch()
            self.assertIn("--resume", self.optimize(body, 9, status=2).stderr)
            self.assertIn("another run", self.optimize(body, 9, "--resume", "--minimize", "score", status=2).stderr)
            self.optimize(body, 9, "--resume")
            self.assertEqual([row for row in self.read("run/trials.csv") if row["trial"] in "134"], before)
            self.assertEqual(sorted((self.folder / "done").read_text().split()), list("123456789"))
            shutil.rmtree(self.folder / "run")
            for name in ("go", "done", "pid2", "pid5"):
                (self.folder / name).unlink()

    def test_ranges_may_change_between_runs(self):
        body = f"print({{'score': {SCORE}}})"
        for budget, depths in ((10, "low: 2, high: 9"), (20, "low: 2, high: 4"), (35, "low: 2, high: 30")):
            before = self.read("run/trials.csv") if budget > 10 else []
            (self.folder / "space.yaml").write_text(SPACE.replace("low: 2, high: 9", depths))
            self.optimize(body, budget, "--resume")
            self.assertEqual(self.read("run/trials.csv")[: len(before)], before)
            self.assertEqual(len(self.read("run/trials.csv")), budget)
            if budget == 20:
                self.assertEqual(self.read("run/best.csv")[0]["depth"], "4")
                self.assertIn("is left out", self.optimize(body, 1, "--table", "run/trials.csv", out="next").stderr)
        self.assertEqual(self.read("run/best.csv")[0]["depth"], "6")

    def test_a_folder_that_vanishes_is_written_again(self):
        body = "if os.environ['ARCHCAST_TRIAL'] == '2':\n    __import__('shutil').rmtree('run')\nprint({'score': 1})"
        self.optimize(body, 3)
        self.optimize(body, 4, "--resume")
        self.assertEqual(len(self.read("run/trials.csv")), 4)

    def test_a_stored_folder_goes_on(self):
        shutil.copytree(ROOT / "tests/fixtures/optimize_v1", self.folder / "run")
        before = self.read("run/trials.csv")
        self.optimize(f"print({{'score': {SCORE}}})", len(before) + 2, "--resume")
        self.assertEqual(self.read("run/trials.csv")[:-2], before)


class Diversity(Case):
    def test_diverse_results_differ_and_are_still_good(self):
        def least_difference(rows):
            slots = [row["arch"].split("_") for row in rows]
            return min(
                sum(a != b for a, b in zip(one, other, strict=True))
                for at, one in enumerate(slots)
                for other in slots[:at]
            )

        flags = [PRETRAINED, "--maximize", "accuracy", "--limit", "macs=300M", "-n", 5]
        self.archcast("search", *flags, "-o", "usual.csv")
        self.archcast("search", *flags, "--diverse", "-o", "diverse.csv")
        usual, diverse = self.read("usual.csv"), self.read("diverse.csv")
        self.assertLessEqual(least_difference(usual), 3)
        self.assertGreaterEqual(least_difference(diverse), 8)
        self.assertGreater(float(diverse[-1]["accuracy_pred"]), float(usual[0]["accuracy_pred"]) - 0.3)

        self.write(
            "twins.csv",
            [{"arch": ofa_string(ofa_dict()), "resolution": 160}]
            + [{key: row[key] for key in ("arch", "resolution")} for row in usual],
        )
        self.archcast(
            "search", PRETRAINED, "--maximize", "accuracy", "--candidates", "twins.csv", "--diverse", "-o", "two.csv"
        )
        self.assertEqual(len(self.read("two.csv")), 2)


class PoorTrials(Case):
    def test_a_very_poor_result_is_learned_as_a_real_one(self):
        answer = "json.dumps({'accuracy': 17 if x == 0 else 90 + x / 10})"
        (self.folder / "t.py").write_text(f"import json, sys\nx = json.load(sys.stdin)['x']\nprint({answer})")
        space = "{kind: columns, variables: {x: {low: 0, high: 13, integer: true}}}"
        goal = ["--maximize", "accuracy", "--budget", 14, "--out", "run"]
        self.archcast("optimize", "--space", space, "--command", f"{sys.executable} t.py", *goal)
        self.write("x.csv", [{"x": 0}])
        self.archcast("predict", "run", "x.csv", "-o", "p.csv")
        # The other trials lie on a line that reaches 90 there.
        self.assertAlmostEqual(float(self.read("p.csv")[0]["accuracy_pred"]), 17, delta=1)


if __name__ == "__main__":
    unittest.main()
