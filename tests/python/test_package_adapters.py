"""The sampler for Optuna, and the regressor for scikit-learn."""

import math
import pickle
import subprocess
import sys
import unittest

import numpy as np
import optuna
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_package import PackageCase, subnets

import archcast
from archcast.optuna import Sampler
from archcast.sklearn import Regressor

optuna.logging.set_verbosity(optuna.logging.ERROR)

WORKER = """
import time, optuna
from archcast.optuna import Sampler

def objective(trial):
    # The first trial waits for the other worker's, so that the two run side by side.
    while len(trial.study.trials) < 2:
        time.sleep(0.01)
    return (trial.suggest_int("a", 0, 99) - 30) ** 2 + (trial.suggest_int("b", 0, 99) - 60) ** 2

optuna.load_study(study_name="s", storage="sqlite:///s.db", sampler=Sampler()).optimize(objective, n_trials=15)
"""


def mixed(trial):
    lr = trial.suggest_float("opt.lr", 1e-5, 1, log=True)
    width = trial.suggest_int("Opt lr", 8, 64, step=8)
    dropout = trial.suggest_float("state", 0, 0.5, step=0.1)
    norm = trial.suggest_categorical("norm", [None, "batch", True])
    trial.suggest_int("fixed", 3, 3)
    if norm == "batch":
        trial.suggest_float("momentum", 0.5, 1)
    if lr > 0.3:
        raise optuna.TrialPruned
    return math.inf if lr < 2e-5 else (math.log10(lr) + 3) ** 2 + abs(width - 40) / 16 + dropout + (norm is not None)


class Sampling(PackageCase):
    def best(self, sampler, seed):
        study = optuna.create_study(sampler=sampler(seed=seed))
        study.optimize(mixed, n_trials=30)
        return study.best_value

    def test_it_beats_random_search_on_every_kind_of_parameter(self):
        ours = [self.best(Sampler, seed) for seed in range(3)]
        self.assertLess(2 * sum(ours), sum(self.best(optuna.samplers.RandomSampler, seed) for seed in range(3)))
        self.assertEqual(self.best(Sampler, 0), ours[0])

    def test_constraints_and_two_objectives(self):
        sampler = Sampler(seed=0, constraints_func=lambda trial: [trial.params["x"] - 0.6])
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=20)
        self.assertTrue(0.57 < study.best_value <= 0.6, study.best_value)

        def both(trial):
            x, waste = trial.suggest_float("x", 0, 1), trial.suggest_float("waste", 0, 1)
            return x, x * x + waste

        study = optuna.create_study(directions=["maximize", "minimize"], sampler=Sampler(seed=0))
        study.optimize(both, n_trials=25)
        self.assertLess(np.median([trial.params["waste"] for trial in study.trials[15:]]), 0.1)

    def test_running_trials_are_not_picked_again(self):
        study = optuna.create_study(sampler=Sampler(seed=0))
        study.optimize(lambda trial: trial.suggest_int("a", 0, 11) + 0 * trial.suggest_int("b", 0, 1), n_trials=8)
        trials = [study.ask() for _ in range(16)]
        for trial in trials:
            trial.suggest_int("a", 0, 11)
        picks = {(trial.params["a"], trial.suggest_int("b", 0, 1)) for trial in trials}
        self.assertEqual(len(picks | {tuple(trial.params.values()) for trial in study.trials[:8]}), 24)

    def test_two_processes_share_a_storage(self):
        study = optuna.create_study(study_name="s", storage="sqlite:///s.db")
        workers = [subprocess.Popen([sys.executable, "-c", WORKER], stderr=subprocess.PIPE) for _ in range(2)]
        for worker in workers:
            errors = worker.communicate()[1]
            self.assertEqual(worker.returncode, 0, errors)
        self.assertEqual([trial.state.name for trial in study.trials], ["COMPLETE"] * 30)
        self.assertLess(study.best_value, 100)


class Regressing(PackageCase):
    def test_in_a_pipeline_and_in_cross_validation(self):
        X = np.random.default_rng(0).normal(size=(90, 3))
        y = np.sin(X[:, 0]) + X[:, 1] / 2
        self.assertGreater(cross_val_score(make_pipeline(StandardScaler(), Regressor()), X, y, cv=3).min(), 0.9)

        rows = subnets(60)
        regressor = clone(Regressor("ofa-mbv3", label="accuracy"))
        self.assertGreater(cross_val_score(regressor, rows[["arch"]], rows["accuracy"], cv=2, n_jobs=2).min(), 0.9)
        fitted = pickle.loads(pickle.dumps(Regressor().fit(list(rows["arch"]), rows["accuracy"])))
        low, high = fitted.predict_interval(list(rows["arch"])).T
        self.assertGreater(np.mean((low <= rows["accuracy"]) & (rows["accuracy"] <= high)), 0.8)

    def test_new_values_get_a_warning_and_other_columns_an_error(self):
        X = pd.DataFrame({"act": ["relu", "gelu"] * 15, "task": np.arange(30.0), "bias": [True, False, False] * 10})
        fitted = Regressor().fit(
            X, pd.Series(X["task"].to_numpy() + 5 * (X["act"] == "gelu").to_numpy(), range(50, 80))
        )
        self.assertAlmostEqual(fitted.predict(X.iloc[[11]])[0], 16, delta=0.2)
        for changed in (X.assign(act="tanh"), X.assign(task=1e6)):
            with self.assertWarnsRegex(archcast.ArchcastWarning, "unlike any in training"):
                fitted.predict(changed)
        with self.assertRaisesRegex(ValueError, "feature names"):
            fitted.predict(X[["task", "act", "bias"]])


if __name__ == "__main__":
    unittest.main()
