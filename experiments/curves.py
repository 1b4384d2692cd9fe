"""Early stopping beside Optuna's pruners, and forecasts of where a curve ends.

Arguments: any of taskset, quicktune, lcbench, warm and ends. The default is all. The figures are of every second task.
With --development, archcast runs alone on the others, and settings are chosen on those.
"""

import json
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any

import curve_tables
import numpy as np
import optuna
import pandas as pd
import torch
from common import Row, mean, show, work
from curve_tables import STEPS, CurveTask
from optimizing import DEVELOPMENT, mean_and_error, spread_over
from optuna import pruners, samplers
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import kendalltau

import archcast
from archcast.optuna import Pruner, Sampler

TABLES = {"taskset": curve_tables.taskset, "quicktune": curve_tables.quicktune, "lcbench": curve_tables.lcbench}
IN_OPTUNA = "archcast's sampler and pruner"
# Each gives a sampler for a seed, a pruner, and the step at which every trial ends.
TUNERS: dict[str, tuple[Callable[..., samplers.BaseSampler], pruners.BasePruner, int]] = {
    IN_OPTUNA: (Sampler, Pruner(STEPS), STEPS),
    "TPE, Hyperband": (samplers.TPESampler, pruners.HyperbandPruner(1, STEPS), STEPS),
    "TPE, median pruner": (samplers.TPESampler, pruners.MedianPruner(), STEPS),
    "TPE, all stopped at step 5": (samplers.TPESampler, pruners.NopPruner(), 5),
    "GP sampler": (samplers.GPSampler, pruners.NopPruner(), STEPS),
}
AMONG_ROWS, WARM = "`Optimizer`, with the rows as candidates", "The same from other tasks' curves"


class Spending:
    """Looks steps up, and keeps what had been spent at each."""

    def __init__(self, task: CurveTask, budget: float) -> None:
        self.task, self.budget, self.spent = task, budget, 0.0
        self.seen: list[tuple[float, float]] = []

    def loss(self, row: int, step: int) -> float:
        self.spent += self.task.costs[row, step - 1] - (self.task.costs[row, step - 2] if step > 1 else 0)
        self.seen.append((self.spent, float(self.task.losses[row, step - 1])))
        return self.seen[-1][1]

    def is_over(self) -> bool:
        return self.spent >= self.budget


def distribution_of(variable: Row | list[Any]) -> BaseDistribution:
    if isinstance(variable, list):
        return CategoricalDistribution(variable)
    return (IntDistribution if variable["integer"] else FloatDistribution)(
        variable["low"], variable["high"], log=variable["log"]
    )


class NearestRow(samplers.RandomSampler):
    """Moves another sampler's proposal to the nearest untried row."""

    def __init__(self, task: CurveTask, sampler: samplers.BaseSampler) -> None:
        super().__init__()
        self.task, self.sampler, self.places = task, sampler, task.positions(task.rows)
        self.variables = {name: distribution_of(variable) for name, variable in task.space.items()}
        self.tried: list[int] = []

    def infer_relative_search_space(
        self, study: optuna.Study, trial: optuna.trial.FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self.variables

    def sample_relative(
        self, study: optuna.Study, trial: optuna.trial.FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> Row:
        proposal = self.sampler.sample_relative(study, trial, self.sampler.infer_relative_search_space(study, trial))
        for name, own in search_space.items():
            if name not in proposal:
                proposal[name] = self.sampler.sample_independent(study, trial, name, own)
        distances = ((self.places - self.task.positions(pd.DataFrame([proposal]))) ** 2).sum(1)
        distances[self.tried] = np.inf
        self.tried.append(int(distances.argmin()))
        return {str(name): value for name, value in self.task.rows.iloc[self.tried[-1:]].to_dict("records")[0].items()}


def tune_in_optuna(spending: Spending, method: str, seed: int) -> None:
    sampler, pruner, last_step = TUNERS[method]
    picker = NearestRow(spending.task, sampler(seed=seed))
    study = optuna.create_study(study_name=str(seed), sampler=picker, pruner=pruner)
    while not spending.is_over() and len(picker.tried) < len(spending.task.rows):
        trial, best = study.ask(picker.variables), np.inf
        for step in range(1, last_step + 1):
            loss = spending.loss(picker.tried[-1], step)
            best = np.fmin(best, loss)
            trial.report(loss if np.isnan(loss) else best, step)
            if np.isnan(loss) or (step < last_step and trial.should_prune()):
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, best)


@cache
def model_of_other_tasks(table: str, name: str) -> archcast.Model:
    """From 60 curves of each."""
    rng, others = np.random.default_rng(0), [task for task in TABLES[table]() if task.name != name]
    curves = pd.concat(task.curves(rng.permutation(len(task.rows))[:60]).assign(task=task.name) for task in others)
    labels = {"loss": {"per": "task", "better": "lower"}}
    return archcast.fit(curves, space=others[0].space, labels=labels, step="step", threads=1, verbose=False)


def tune_among_rows(spending: Spending, seed: int, start: Sequence[archcast.Model]) -> None:
    task = spending.task
    optimizer = archcast.Optimizer(
        task.space,
        minimize="loss",
        steps=STEPS,
        candidates=task.rows,
        start=start,
        task=task.name,
        seed=seed,
        threads=1,
        verbose=False,
    )
    numbers = {tuple(row.values()): at for at, row in enumerate(task.rows.to_dict("records"))}
    while not spending.is_over() and (trials := optimizer.ask().to_dict("records")):
        row = numbers[tuple(trials[0][name] for name in task.rows)]
        for step in range(1, STEPS + 1):
            timing: dict[Any, float] = {} if task.seconds is None else {"trial_seconds": task.seconds[row, step - 1]}
            if not optimizer.report({**trials[0], **timing, "step": step, "loss": spending.loss(row, step)}):
                break


def regrets(table: str, index: int, method: str, seed: int, budgets: Sequence[float]) -> list[float]:
    task = TABLES[table]()[index]
    kept = work(f"curves/{method}/{task.name}-{max(budgets)}-{seed}.json")
    if not kept.exists():
        spending = Spending(task, max(budgets))
        if method in TUNERS:
            tune_in_optuna(spending, method, seed)
        else:
            tune_among_rows(spending, seed, [model_of_other_tasks(table, task.name)] if method == WARM else [])
        kept.write_text(json.dumps(spending.seen))
    spent, losses = np.array(json.loads(kept.read_text())).T
    return [task.regret(np.nanmin(losses[spent <= budget + 1e-9])) for budget in budgets]


def chosen_half(table: str) -> list[int]:
    count = len(TABLES[table]())
    return list(range(0 if DEVELOPMENT else 1, count, 2)) if count > 1 else [0]


def compare(table: str, budgets: Sequence[float], methods: Sequence[str] = ()) -> None:
    runs, lines = spread_over(chosen_half(table)), []
    with ProcessPoolExecutor(2) as pool:
        for method in methods or ([AMONG_ROWS] if DEVELOPMENT else [AMONG_ROWS, *TUNERS]):
            # The sampler fits anew for each of many hundred trials, so it is spared the longest budget.
            own_budgets = budgets[:-1] if method == IN_OPTUNA else budgets
            jobs = [pool.submit(regrets, table, index, method, seed, own_budgets) for index, seed in runs]
            lines.append(
                [method, *(mean_and_error(own, 1) for own in zip(*(job.result() for job in jobs), strict=True))]
            )
    show([f"{table}, {len(runs)} runs", *map(str, budgets)], lines)


def warm() -> None:
    compare("taskset", (2.5, 5, 10), [WARM])
    compare("quicktune", (1.5, 2.5, 5), [WARM])


def forecast(table: str, index: int, seed: int) -> list[float]:
    """From half of the rows, or 200. The others are forecast if they end in a number."""
    task, seen = TABLES[table]()[index], STEPS // 5
    order = np.random.default_rng(seed).permutation(len(task.rows))
    known, others = np.split(order[:500], [min(200, len(order) // 2)])
    others = others[np.isfinite(task.losses[others]).all(1)]
    model = archcast.fit(
        task.curves(known), space=task.space, labels="loss", step="step", seed=seed, threads=1, verbose=False
    )
    found = model.predict(task.curves(others, seen)).query(f"step == {seen}")
    ends = task.losses[others, -1]
    guesses = (found["loss_pred"], found["loss"], model.predict(task.rows.iloc[others])["loss_pred"])
    return [
        100 * np.mean((found["loss_lo"] <= ends) & (ends <= found["loss_hi"])),
        *(kendalltau(own, ends)[0] for own in guesses),
    ]


def ends() -> None:
    lines = []
    with ProcessPoolExecutor(2) as pool:
        for table in TABLES:
            large_enough = [index for index in chosen_half(table) if len(TABLES[table]()[index].rows) >= 20]
            jobs = [pool.submit(forecast, table, index, seed) for index, seed in spread_over(large_enough)]
            coverages, *taus = zip(*(job.result() for job in jobs), strict=True)
            lines.append([table, mean(coverages, 1), *map(mean, taus)])
    show(
        [
            "From the first fifth",
            "90% coverage",
            "Kendall τ",
            "τ of the last value seen",
            "τ from the architecture alone",
        ],
        lines,
    )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    parts: dict[str, Callable[[], None]] = {
        "taskset": lambda: compare("taskset", (5, 10, 20)),
        "quicktune": lambda: compare("quicktune", (3, 5, 10)),
        "lcbench": lambda: compare("lcbench", (3, 5, 10)),
        "warm": warm,
        "ends": ends,
    }
    for chosen in [word for word in sys.argv[1:] if not word.startswith("--")] or parts:
        parts[chosen]()
