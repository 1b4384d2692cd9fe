"""archcast's sampler beside Optuna's, on small studies whose parameters are awkward. Less is better in all."""

import math
import statistics
import warnings
from collections.abc import Callable

import optuna
from common import show
from optuna import Trial
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from archcast.optuna import Sampler

type Kind = Callable[..., BaseSampler]


def losses(sampler: BaseSampler, *phases: tuple[Callable[[Trial], float], int]) -> list[float]:
    study = optuna.create_study(sampler=sampler)
    for objective, trials in phases:
        study.optimize(objective, trials)
    return [trial.values[0] for trial in study.trials]


def conditional(kind: Kind, seed: int) -> float:
    """A rate for each optimiser: the median of the last 20 of 50"""

    def loss(trial: Trial) -> float:
        name = trial.suggest_categorical("optimiser", ["sgd", "adam"])
        return (math.log10(trial.suggest_float(f"{name}_rate", 1e-6, 1, log=True)) + {"sgd": 1, "adam": 3}[name]) ** 2

    return statistics.median(losses(kind(seed=seed), (loss, 50))[-20:])


def widened(kind: Kind, seed: int) -> float:
    """A range that is widened after 10 trials: the median of the last 20 of 60"""

    def up_to(high: float) -> Callable[[Trial], float]:
        return lambda trial: (trial.suggest_float("x", 0, high) - 1.5) ** 2

    return statistics.median(losses(kind(seed=seed), (up_to(1), 10), (up_to(5), 50))[-20:])


def dependent(kind: Kind, seed: int) -> float:
    """A range that starts at another parameter: the best of 40"""

    def loss(trial: Trial) -> float:
        narrow = trial.suggest_int("narrow", 16, 256)
        return abs(narrow - 64) + abs(trial.suggest_int("wide", narrow, 512) - 200)

    return min(losses(kind(seed=seed), (loss, 40)))


def fine(kind: Kind, seed: int) -> float:
    """An optimum at 0.0003 of a range: the best of 40"""
    return min(losses(kind(seed=seed), (lambda trial: abs(trial.suggest_float("x", 0, 1) - 3e-4), 40)))


def constrained(kind: Kind, seed: int) -> float:
    """A constraint that is 1 or −∞: how far the best of 30 lies from its edge"""
    limit = (
        {}
        if kind is RandomSampler
        else {"constraints_func": lambda trial: [1 if trial.params["x"] < 0.5 else -math.inf]}
    )
    values = losses(kind(seed=seed, **limit), (lambda trial: trial.suggest_float("x", 0, 1), 30))
    return min(value - 0.5 for value in values if value >= 0.5)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    lines = [
        [
            study.__doc__,
            *(
                f"{statistics.fmean(study(kind, seed) for seed in range(20)):.2g}"
                for kind in (Sampler, TPESampler, RandomSampler)
            ),
        ]
        for study in (conditional, widened, dependent, fine, constrained)
    ]
    show(["Loss", "archcast", "TPE", "Random"], lines)
