"""The command, Python and the C++ header give the same answers to the same cases."""

import json
import math
import os
import random
import subprocess
import unittest

import numpy as np
import pandas as pd
from support import Case, nb201_string

import archcast

VARIABLES = {
    "share": [0.1, 0.5, 1.0],
    "pattern": ["010", "011", "110"],
    "torch": ["1.9", "1.10"],
    "bias": [False, True],
    "depth": {"low": 1, "high": 6, "integer": True},
    "lr": {"low": 1e-4, "high": 0.1, "log": True},
}
COLUMNS = {"kind": "columns", "variables": VARIABLES}


def trial():
    row = {name: random.choice(values) for name, values in VARIABLES.items() if isinstance(values, list)}
    row |= {"depth": random.randint(1, 6), "lr": 10 ** random.uniform(-4, -1)}
    return row | {"score": row["share"] + row["depth"] / 7 + (row["torch"] == "1.10") - math.log10(row["lr"]) ** 2 / 9}


def cell():
    arch = nb201_string()
    return {"arch": arch, "score": 80 + arch.count("conv") + random.random()}


def typed(point):
    return {name: (type(value), value) for name, value in point.items()}


class FrontEnds(Case):
    def by_header(self, space, status=0):
        command = [os.environ["ARCHCAST_FRONT_END"], "rows.csv", json.dumps(space), "score"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        if status != 0:
            return done.stderr
        answers = {}
        for call, *fields in (line.split("\t") for line in done.stdout.splitlines()):
            answers.setdefault(call, []).extend(fields if call == "ask" else map(float, fields))
        return answers

    def by_command(self):
        self.archcast("train", "config.yaml", "--out", "run")
        self.archcast("predict", "run", "rows.csv", "-o", "predicted.csv")
        self.archcast("search", "run", "--maximize", "score", "-n", 3, "-o", "best.csv")
        judged = json.loads(self.archcast("eval", "run", "rows.csv", "--json").stdout)
        script = """cat > asked.json; echo '{"score": 1}'"""
        goal = ["--maximize", "score", "--budget", 1]
        self.archcast("optimize", "--space", "config.yaml", "--command", script, *goal, "--out", "study")
        return {
            "predict": [
                float(row[f"score_{end}"]) for row in self.read("predicted.csv") for end in ("pred", "lo", "hi")
            ],
            "evaluate": [judged["labels"]["score"]["overall"]["model"]["rmse"]],
            "search": [float(row["score_pred"]) for row in self.read("best.csv")],
            "ask": json.loads((self.folder / "asked.json").read_text()),
        }

    def by_python(self, space, rows):
        model = archcast.fit(rows, space=space, labels="score", verbose=False)
        judged = model.evaluate(rows).reset_index()
        return {
            "predict": model.predict(rows)[["score_pred", "score_lo", "score_hi"]].to_numpy().ravel().tolist(),
            "evaluate": judged["rmse"].head(1).tolist(),
            "search": model.search(3, maximize="score")["score_pred"].tolist(),
            "ask": archcast.Optimizer(space, maximize="score").ask().to_dict("records")[0],
        }

    def save(self, space, rows):
        self.write("rows.csv", rows)
        config = {"space": space, "data": {"table": "rows.csv", "labels": ["score"]}, "split": {"test": 0}}
        (self.folder / "config.yaml").write_text(json.dumps(config))

    def check_agreement(self, space, rows):
        self.save(space, rows)
        command, python, header = self.by_command(), self.by_python(space, pd.DataFrame(rows)), self.by_header(space)
        for call, count in (("predict", 3 * len(rows)), ("evaluate", 1), ("search", 3)):
            self.assertEqual(len(command[call]), count)
            np.testing.assert_allclose(python[call], command[call], rtol=0, atol=1e-11, err_msg=call)
            np.testing.assert_allclose(header[call], command[call], rtol=0, atol=1e-11, err_msg=call)
        self.assertEqual(typed(python["ask"]), typed(command["ask"]))
        return command["ask"], header["ask"][0]

    def test_columns_of_every_type(self):
        by_command, by_header = self.check_agreement(COLUMNS, [trial() for _ in range(40)])
        self.assertEqual(typed(json.loads(by_header)), typed(by_command))
        self.assertEqual([type(value) for value in by_command.values()], [float, str, str, bool, int, float])

    def test_cells(self):
        by_command, by_header = self.check_agreement("nb201", [cell() for _ in range(40)])
        self.assertEqual(by_header, by_command["arch"])

    def test_a_bad_cell(self):
        rows = [trial() for _ in range(10)]
        rows[4]["pattern"] = "111"
        self.save(COLUMNS, rows)
        cause = 'pattern "111" is not one of its choices (010, 011 or 110)'
        self.assertIn(cause, self.archcast("train", "config.yaml", "--out", "run", status=2).stderr)
        self.assertIn(cause, self.by_header(COLUMNS, status=2))
        with self.assertRaises(ValueError) as raised:
            archcast.fit(rows, space=COLUMNS, labels="score", verbose=False)
        self.assertIn(cause, str(raised.exception))


class Types(Case):
    def test_every_choice_keeps_its_type(self):
        space = {"share": [0.5, 1.0], "mixed": [1, 1.5, "1.50", True], "code": ["011", "11"]}
        trials = archcast.Optimizer(space, maximize="score").ask(16)
        for name, choices in space.items():
            self.assertEqual({(type(one), one) for one in trials[name].tolist()}, {(type(one), one) for one in choices})

    def test_a_float32_at_the_end_of_a_range_is_in_it(self):
        optimizer = archcast.Optimizer({"lr": {"low": 0.001, "high": 0.1}}, minimize="loss")
        optimizer.tell(pd.DataFrame({"lr": np.float32([0.1]), "loss": [1 / 3]}))
        self.assertEqual(optimizer.best().to_dict("records"), [{"lr": 0.1, "loss": 1 / 3}])


class Goals(Case):
    def test_no_direction_is_guessed(self):
        for label in ("weights", "seconds", "nll", "loss"):
            with self.assertRaisesRegex(ValueError, "`minimize`"):
                archcast.Optimizer({"depth": [1, 2]}, maximize="accuracy", pareto=label)
        space = "{kind: columns, variables: {depth: [1, 2]}}"
        goals = ["--maximize", "accuracy", "--pareto", "weights", "--budget", 2]
        done = self.archcast("optimize", "--space", space, "--command", "touch ran", *goals, "--out", "o", status=2)
        self.assertIn("--minimize", done.stderr)
        self.assertFalse((self.folder / "ran").exists())

    def test_three_goals_give_their_front(self):
        optimizer = archcast.Optimizer(
            {"a": [0, 1, 2], "b": [0, 1, 2], "c": [0, 1]}, maximize="gain", minimize=["p", "q"]
        )
        for _ in range(18):
            rows = optimizer.ask()
            optimizer.tell(rows.assign(gain=rows.a + rows.b - rows.c, p=rows.a, q=rows.b))
        front = optimizer.best(99)
        self.assertEqual(
            sorted(zip(front.a, front.b, front.c, strict=True)), [(a, b, 0) for a in range(3) for b in range(3)]
        )


if __name__ == "__main__":
    unittest.main()
