"""archcast's optimiser as a sampler for Optuna."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.search_space import intersection_search_space
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from archcast import Optimizer
from archcast._options import variable_names

__all__ = ["Sampler"]

# A pruned trial was a poor one, so later picks keep away from it as from one that failed.
_STATES = {TrialState.COMPLETE: "complete", TrialState.FAIL: "failed", TrialState.PRUNED: "failed"}
# Optuna's own samplers keep a trial's constraints under this key, where its plots and `best_trial` look for them.
_CONSTRAINTS = "constraints"
# What was proposed for a trial, so that other workers know it before the trial has asked for all its parameters.
_PROPOSAL = "archcast:proposal"


class _Variable:
    """One of Optuna's parameters as a variable of archcast. Choices and steps go by their positions."""

    def __init__(self, column: str, distribution: BaseDistribution) -> None:
        self.column = column
        self.distribution = distribution
        self.choices: list[Any] = []
        self.step: float | None = None
        self.setting: object
        if isinstance(distribution, CategoricalDistribution):
            self.choices = list(distribution.choices)
            are_numbers = all(type(choice) in (int, float) and math.isfinite(choice) for choice in self.choices)
            # Numbers stay themselves, so that their order is known.
            is_ordered = are_numbers and len(set(self.choices)) == len(self.choices)
            self.codes = self.choices if is_ordered else [f"c{position}" for position in range(len(self.choices))]
            self.setting = self.codes
            return
        assert isinstance(distribution, FloatDistribution | IntDistribution)
        self.low, self.high = distribution.low, distribution.high
        is_whole = isinstance(distribution, IntDistribution)
        if distribution.step is None or (is_whole and distribution.step == 1):
            self.setting = {"low": self.low, "high": self.high, "log": distribution.log, "integer": is_whole}
        else:
            self.step = distribution.step
            self.setting = {"low": 0, "high": round((self.high - self.low) / self.step), "integer": True}

    def cell(self, stored: float) -> object:
        """From the number by which Optuna stores the value. None if that lies outside the distribution."""
        if self.choices:
            return self.codes[int(stored)]
        if not self.low <= stored <= self.high:
            return None
        return round((stored - self.low) / self.step) if self.step else stored

    def stored(self, cell: Any) -> float:  # noqa: ANN401
        if self.choices:
            return self.codes.index(cell)
        return float(np.clip(self.low + cell * self.step if self.step else cell, self.low, self.high))


class Sampler(BaseSampler):
    """Picks each trial by expected improvement, from all that the study's storage holds.

    It keeps nothing between trials, so any number of processes may share a study. The parameters that every complete
    trial has are picked together, and any others by `independent_sampler`, which is random by default.

    constraints_func: Gives a trial's constraints, each of which is met at 0 or below, as for Optuna's samplers.
    noisy: Repeats of a trial differ, so one may be picked again.

    >>> import optuna
    >>> study = optuna.create_study(sampler=Sampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=20)
    >>> round(study.best_params["x"])
    2
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        noisy: bool = False,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        independent_sampler: BaseSampler | None = None,
        threads: int = 1,
    ) -> None:
        self._seed = random.SystemRandom().getrandbits(32) if seed is None else seed
        self._noisy = noisy
        self._constraints_func = constraints_func
        self._independent = independent_sampler or RandomSampler(seed=seed)
        self._threads = threads

    def reseed_rng(self) -> None:
        self._independent.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: distribution for name, distribution in shared.items() if not distribution.single()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:  # noqa: ANN401
        return self._independent.sample_independent(study, trial, param_name, param_distribution)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        columns = dict(zip(search_space, variable_names(search_space), strict=True))
        variables = {name: _Variable(columns[name], distribution) for name, distribution in search_space.items()}
        others = [other for other in study.get_trials(deepcopy=False) if other.number != trial.number]
        trials = _table(others, variables, study.directions)
        optimizer = Optimizer(
            {"kind": "columns", "variables": {own.column: own.setting for own in variables.values()}},
            maximize=_goals(study.directions),
            limits={str(column): 0 for column in trials if str(column).startswith("excess")},
            noisy=self._noisy,
            seed=(self._seed << 24) % 2**62 + trial.number,
            threads=self._threads,
            verbose=False,
        )
        if _goals(study.directions)[0] in trials:
            optimizer.tell(trials)
        picks = optimizer.ask()
        if picks.empty:
            return {}
        proposal = {name: own.stored(picks[own.column][0]) for name, own in variables.items()}
        study._storage.set_trial_system_attr(trial._trial_id, _PROPOSAL, proposal)
        return {name: search_space[name].to_external_repr(stored) for name, stored in proposal.items()}

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if self._constraints_func is not None and state == TrialState.COMPLETE:
            constraints = [float(value) for value in self._constraints_func(trial)]
            if any(map(math.isnan, constraints)):
                raise ValueError(f"a constraint of trial {trial.number} is NaN")
            study._storage.set_trial_system_attr(trial._trial_id, _CONSTRAINTS, constraints)
        self._independent.after_trial(study, trial, state, values)


def _goals(directions: Sequence[StudyDirection]) -> list[str]:
    """The labels of the objectives. A minimised one is negated."""
    return [f"objective_{position}" for position in range(len(directions))]


def _table(
    trials: list[FrozenTrial], variables: dict[str, _Variable], directions: Sequence[StudyDirection]
) -> pd.DataFrame:
    """A row for each trial that has a value for every variable."""
    rows = []
    for trial in trials:
        stored = trial.system_attrs.get(_PROPOSAL, {}) | {
            name: own.distribution.to_internal_repr(trial.params[name])
            for name, own in variables.items()
            if trial.distributions.get(name) == own.distribution
        }
        row = {own.column: own.cell(stored[name]) if name in stored else None for name, own in variables.items()}
        if None in row.values():
            continue
        if trial.state == TrialState.COMPLETE:
            for goal, direction, value in zip(_goals(directions), directions, trial.values, strict=True):
                row[goal] = value if direction == StudyDirection.MAXIMIZE else -value
            row |= {f"excess{at}": value for at, value in enumerate(trial.system_attrs.get(_CONSTRAINTS) or ())}
        rows.append(row | {"state": _STATES.get(trial.state, "running")})

    table = pd.DataFrame(rows)
    labels = [column for column in table if str(column).startswith(("objective", "excess"))]
    # Optuna allows values beyond any measurement, such as infinity. A trial with one has diverged.
    diverged = (table[labels].abs() > 1e30).any(axis=1)
    if diverged.any():
        table.loc[diverged, labels] = np.nan
        table.loc[diverged, "state"] = "failed"
    return table.dropna(axis=1, how="all")
