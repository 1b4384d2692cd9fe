"""Which columns of people's tables `init` takes for variables and for results."""

import random
import re
import unittest

import pandas as pd
import yaml
from sklearn.datasets import make_regression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor
from support import Case

import archcast


def settings():
    return {"act": random.choice(["relu", "gelu"]), "lr": round(10 ** random.uniform(-4, -1), 6)}


def prefixed(prefix, row):
    return {prefix + name: value for name, value in row.items()}


class Roles(Case):
    def drafted(self, rows, *flags):
        if rows is not None:
            self.write("trials.csv", rows)
        config = yaml.safe_load(self.archcast("init", "trials.csv", "-o", "-", *flags).stdout)
        return config["space"]["variables"], config["data"]["labels"]

    def check(self, rows, variables, labels, *flags):
        self.assertEqual([set(found) for found in self.drafted(rows, *flags)], [variables, labels])

    def test_scikit_learn(self):
        grid = {"max_depth": [1, 2, 4, None], "min_samples_leaf": [1, 5, 30, 60]}
        search = GridSearchCV(DecisionTreeRegressor(random_state=0), grid, scoring="neg_mean_squared_error", cv=3)
        search.fit(*make_regression(300, 3, random_state=0))
        pd.DataFrame(search.cv_results_).to_csv(self.folder / "trials.csv")
        variables, labels = self.drafted(None)
        self.assertEqual(set(variables), set(grid))
        self.assertEqual(labels, {"mean_test_score": {"better": "higher"}})
        best = archcast.fit(pd.DataFrame(search.cv_results_), verbose=False).search(1, maximize="mean_test_score")
        self.assertTrue(best["max_depth"].isna().all())

    def test_mlflow_runs_as_a_dataframe(self):
        rows = [
            {
                "run_id": f"{n:x}f",
                "status": "FINISHED",
                "metrics.width": random.random(),
                "tags.mlflow.user": "ab"[n % 2],
            }
            | prefixed("params.", settings() | {"loss_scale": random.random()})
            for n in range(30)
        ]
        self.check(rows, {"act", "lr", "loss_scale"}, {"width"})

    def test_mlflow_runs_as_a_download(self):
        rows = [
            {"Start Time": f"2026-01-{n + 1:02} 10:00", "Duration": f"{n % 4}.5s", "Run ID": f"{n:x}f"}
            | {"Status": "FINISHED", **settings(), "val_acc": random.random()}
            for n in range(30)
        ]
        self.check(rows, {"act", "lr"}, {"val_acc"})

    def test_ray_tune(self):
        rows = [
            {"quality": random.random(), "training_iteration": n % 3, "trial_id": f"a_{n}", "time_total_s": n / 7}
            | prefixed("config/", settings() | {"max_error": random.random()})
            for n in range(30)
        ]
        self.check(rows, {"act", "lr", "max_error"}, {"quality"})

    def test_a_choice_between_none_and_one_value(self):
        rows = [{"number": n, "value": random.random(), "params_norm": "batch" * (n % 2)} for n in range(30)]
        self.assertEqual(self.drafted(rows)[0], {"norm": {"choices": ["batch"], "optional": True}})

    def test_one_odd_cell_changes_no_role(self):
        for column in ("lr", "accuracy"):
            for odd in ("n/a", "-", ""):
                rows = [settings() | {"accuracy": 100 * random.random()} for _ in range(30)]
                rows[7][column] = odd
                self.check(rows, {"act", "lr"}, {"accuracy"})

    def test_it_asks_where_nothing_tells(self):
        rows = [settings() | {"flux": random.random(), "val_loss": random.random()} for _ in range(30)]
        self.write("trials.csv", rows)
        self.assertRegex(self.archcast("init", "trials.csv", status=2).stderr, '"flux".*--variables.*--labels')
        self.assertFalse((self.folder / "config.yaml").exists())
        self.check(rows, {"act", "lr", "flux"}, {"val_loss"}, "--variables", "flux")
        self.check(rows, {"act", "lr"}, {"flux", "val_loss"}, "--labels", "flux,val_loss")
        with self.assertRaisesRegex(ValueError, "`variables`"):
            archcast.fit(rows, verbose=False)

    def test_letter_case_and_a_fence_change_nothing(self):
        clean = self.drafted([settings() | {"loss": random.random()} for _ in range(30)])
        text = (self.folder / "trials.csv").read_text()
        for changed in (re.sub("gelu", "GELU", text, count=2), f"```csv\n{text}```\n"):
            (self.folder / "trials.csv").write_text(changed)
            self.assertEqual(self.drafted(None), clean)

    def test_other_spellings_of_a_choice_units_and_totals_change_nothing(self):
        clean = self.drafted(
            [settings() | {"time (ms)": random.random(), "city": "Köln" if n % 2 else "Bonn"} for n in range(30)]
        )
        text = (self.folder / "trials.csv").read_text()
        respelled = [text.replace(*pair, 1) for pair in (("gelu", "gelu."), ("gelu", "\uff47elu"), ("ö", "o\u0308"))]
        for changed in (*respelled, text.replace("\n", "\n,-,ms,\n", 1), text + "Total,0.4,15.1,\n"):
            (self.folder / "trials.csv").write_text(changed)
            self.assertEqual(self.drafted(None), clean)

    def test_a_tuners_variable_is_ignored_by_its_plain_name(self):
        rows = [
            {"number": n, "value": random.random()} | prefixed("params_", settings() | {"seed": n % 3})
            for n in range(30)
        ]
        self.check(rows, {"act", "lr"}, {"value"}, "--ignore", "seed")
        self.assertIn('"sede"', self.archcast("init", "trials.csv", "--ignore", "sede", status=2).stderr)

    def test_a_count_and_a_share_stay_two_choices(self):
        features = pd.Series([1, 1.0, 0.5] * 8, dtype=object)
        rows = pd.DataFrame(
            {
                "max_features": features,
                "metrics.loss": [3.0, 1.0, 2.0] * 8,
                "depth": range(24),
                "steps": [[DecisionTreeRegressor()]] * 24,
            }
        )
        model = archcast.fit(rows, labels=["metrics.loss"], verbose=False)
        best = model.search(1, minimize="metrics.loss")["max_features"].tolist()
        self.assertEqual(repr(best), "[1.0]")
        self.assertGreater(model.predict({"max_features": 1, "depth": 5})["metrics_loss_pred"][0], 2.5)

    def test_an_encoding_is_named_and_can_be_chosen(self):
        (self.folder / "trials.csv").write_bytes("city,loss\nŁódź,1\nPoznań,2\nŁódź,1.5\n".encode("cp1250"))
        self.assertIn("--encoding", self.archcast("init", "trials.csv", "-o", "-").stderr)
        self.assertEqual(set(self.drafted(None, "--encoding", "windows-1250")[0]["city"]), {"Łódź", "Poznań"})


if __name__ == "__main__":
    unittest.main()
