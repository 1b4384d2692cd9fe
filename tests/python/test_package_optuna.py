"""The sampler and the pruner for Optuna. test_cluster.py runs these on Optuna 5 too."""

import math
import unittest
import warnings

import numpy as np
import optuna

from archcast.optuna import Pruner, Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


def run(objective, trials, study=None, **options):
    study = study or optuna.create_study(sampler=Sampler(seed=0, **options))
    study.optimize(objective, n_trials=trials)
    return study


def late_median(study):
    return np.median([trial.value for trial in study.trials[-10:]])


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


class Sampling(unittest.TestCase):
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

    def test_conditional_parameters(self):
        def loss(trial):
            name = trial.suggest_categorical("optimiser", ["sgd", "adam"])
            rate = trial.suggest_float(f"{name}_rate", 1e-6, 1, log=True)
            widths = [trial.suggest_int(f"width{at}", 1, 9) for at in range(trial.suggest_int("layers", 1, 3))]
            return (math.log10(rate) + (3 if name == "adam" else 1)) ** 2 + abs(widths[-1] - 5) / 10

        study = optuna.create_study(sampler=Sampler(seed=0))
        study.enqueue_trial({"layers": 4})
        with warnings.catch_warnings(action="ignore"):
            run(loss, 50, study)
        self.assertLess(late_median(study), 0.3)  # Random trials have 3.

    def test_ranges_that_change(self):
        study = None
        for low, high, best in ((0, 1, 1), (0, 5, 1.5), (2, 3, 2)):
            study = run(lambda trial, ends=(low, high): (trial.suggest_float("x", *ends) - 1.5) ** 2, 15, study)
            self.assertLess(min(abs(trial.params["x"] - best) for trial in study.trials[-15:]), 0.005)

        def loss(trial):
            first = trial.suggest_int("first", 16, 256)
            return abs(first - 64) + abs(trial.suggest_int("second", first, 512) - 200)

        self.assertLess(run(loss, 40).best_value, 8)

    def test_a_float_is_not_held_to_a_grid(self):
        self.assertLess(run(lambda trial: abs(trial.suggest_float("decay", 0, 0.1) - 3e-5), 40).best_value, 1e-5)

    def test_constraints_that_are_infinite_or_come_late(self):
        study = run(lambda trial: trial.suggest_float("x", 0, 1), 3, optuna.create_study(sampler=Sampler(seed=1)))
        study.sampler = Sampler(seed=0, constraints_func=lambda trial: [1 if trial.params["x"] < 0.5 else -math.inf])
        run(lambda trial: trial.suggest_float("x", 0, 1), 25, study)
        feasible = [trial.value for trial in study.trials[-20:] if trial.value >= 0.5]
        self.assertLess(min(feasible), 0.51)
        self.assertGreater(len(feasible), 11)

    @unittest.skipUnless(hasattr(optuna.Trial, "set_constraint"), "it came with Optuna 5")
    def test_constraints_that_the_trial_sets(self):
        def loss(trial):
            x = trial.suggest_float("x", 0, 1)
            trial.set_constraint("large enough", 0.5 - x)
            return x

        self.assertTrue(0.5 <= run(loss, 20).best_value < 0.51)

    def test_no_parameter_ends_a_study(self):
        def loss(trial):
            trial.suggest_categorical("word", [f"w{at}" for at in range(9000)])
            trial.suggest_categorical("odd", [1, 1.0, math.inf, "", None])
            trial.suggest_categorical("only", ["one"])
            trial.suggest_float("tiny", 1e-300, 1e-200, log=True)
            trial.suggest_float("huge", -1e300, 1e300)
            self.assertLess(trial.suggest_int("seed", 0, 2**63 - 1), 2**63)
            return sum(trial.suggest_categorical(f"keep{at}", [0, 1]) for at in range(300))

        self.assertEqual(len(run(loss, 8).get_trials(states=[optuna.trial.TrialState.COMPLETE])), 8)


class Pruning(unittest.TestCase):
    def test_poor_and_diverged_trials_are_pruned(self):
        def loss(trial):
            rate = trial.suggest_float("rate", 1e-5, 1, log=True)
            for step in range(20):
                trial.report(value := math.nan if rate > 0.3 else (math.log10(rate) + 3) ** 2 + 1 / (step + 1), step)
                if trial.should_prune():
                    raise optuna.TrialPruned
            return value

        for sampler, most in ((Sampler(seed=0), 0.052), (optuna.samplers.RandomSampler(seed=0), 0.1)):
            study = run(loss, 30, optuna.create_study(sampler=sampler, pruner=Pruner(20)))
            self.assertLess(study.best_value, most)
            self.assertLess(sum(len(trial.intermediate_values) for trial in study.trials), 0.6 * 30 * 20)
            self.assertFalse(study.get_trials(states=[optuna.trial.TrialState.FAIL]))


if __name__ == "__main__":
    unittest.main()
