"""archcast's optimiser as a sampler and a pruner for Optuna."""

import datetime
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from archcast import _core, _tuning
from archcast._calls import warn, whole_number
from archcast._options import Goal
from archcast._parameters import Choices, Parameter, Range

__all__ = ["Pruner", "Sampler"]

_STATES: dict[TrialState, _tuning.State] = {
    TrialState.COMPLETE: "complete",
    TrialState.FAIL: "failed",
    TrialState.PRUNED: "stopped",
}
# Optuna keeps the list from `constraints_func` under this key, and those of `set_constraint` under "constraints:NAME".
_CONSTRAINTS = "constraints"
# What was proposed for a trial, so that other workers know it before the trial has asked for all its parameters.
_PROPOSAL = "archcast:proposal"
# How often a worker picks again, when another has just picked the same.
_ATTEMPTS = 8


class Sampler(BaseSampler):
    """Picks each trial by expected improvement, from all that the study's storage holds.

    It keeps nothing between trials, so any number of processes may share a study. Parameters may be conditional, and
    their ranges may change.

    constraints_func: Gives a trial's constraints, each of which is met at 0 or below, as for Optuna's samplers. Those
        of `trial.set_constraint` count too.
    noisy: Repeats of a trial differ, so one may be picked again.
    independent_sampler: Draws a parameter that no trial has had yet. It is random by default.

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
        self._independent = independent_sampler
        self._threads = threads

    def reseed_rng(self) -> None:
        if self._independent:
            self._independent.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """There is none, since only a trial itself shows which parameters it has, and in which ranges."""
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:  # noqa: ANN401
        """The first parameter that a trial asks for has all of them picked together."""
        proposal: dict[str, float] = study._storage.get_trial_system_attrs(trial._trial_id).get(_PROPOSAL, {})
        if not _parameter_of(param_distribution).holds(proposal.get(param_name, math.nan)):
            proposal = self._claim(study, trial, param_name, param_distribution, proposal)
        value = param_distribution.to_external_repr(proposal[param_name])
        # A float is too coarse for the ends of the widest ranges of integers.
        if isinstance(param_distribution, IntDistribution):
            return min(max(value, param_distribution.low), param_distribution.high)
        return value

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if self._constraints_func is not None and state == TrialState.COMPLETE:
            constraints = [float(value) for value in self._constraints_func(trial)]
            if any(map(math.isnan, constraints)):
                raise ValueError(f"a constraint of trial {trial.number} is NaN")
            study._storage.set_trial_system_attr(trial._trial_id, _CONSTRAINTS, constraints)
        if self._independent:
            self._independent.after_trial(study, trial, state, values)

    def _claim(
        self, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution, before: Mapping[str, float]
    ) -> dict[str, float]:
        """Each worker writes its proposal before it reads the others', so one of two that clash will see it."""
        others = _other_trials(study, trial)
        for attempt in range(_ATTEMPTS):
            seed = random.Random(f"{self._seed} {trial.number} {name} {attempt}").getrandbits(32)
            proposal = self._pick(study, trial, others, name, _parameter_of(distribution), before, seed)
            if name not in proposal:
                drawn = (self._independent or RandomSampler(seed)).sample_independent(study, trial, name, distribution)
                proposal[name] = distribution.to_internal_repr(drawn)
            study._storage.set_trial_system_attr(trial._trial_id, _PROPOSAL, proposal)
            seen = {other.number for other in others if other.state.is_finished()}
            others = _other_trials(study, trial)
            if not any(proposal.items() <= _values_of(other).items() for other in others if other.number not in seen):
                break
            time.sleep(0.02 * random.SystemRandom().random())
        return proposal

    def _pick(
        self,
        study: Study,
        trial: FrozenTrial,
        others: Sequence[FrozenTrial],
        name: str,
        allowed: Parameter,
        before: Mapping[str, float],
        seed: int,
    ) -> dict[str, float]:
        """The trial's values. `name` has none if nothing is known of it, or if all that it allows have been tried."""
        fixed = {own: trial.distributions[own].to_internal_repr(value) for own, value in trial.params.items()}
        proposal = {**before, **fixed}
        proposal.pop(name, None)
        parameters, usable = _parameters_of(
            others, {name: allowed} | {own: _parameter_of(one) for own, one in trial.distributions.items()}
        )
        if not any(name in other.distributions for other in usable):
            return proposal
        trials, goal = _trials_and_goal(study, usable)
        steps = (
            study.pruner.steps
            if isinstance(study.pruner, Pruner)
            else max(max(one.readings, default=0) for one in trials)
        )
        for group in _tuning.in_groups(parameters):
            picker = _tuning.Picker(
                group,
                trials,
                {**goal, "seed": seed, "threads": self._threads},
                self._noisy,
                min(steps, _core.MOST_STEPS),
            )
            if not before:
                proposal = picker.pick_all() | proposal
            if name in group and not allowed.holds(proposal.get(name, math.nan)):
                proposal.pop(name, None)
                rest = {own: value for own, value in proposal.items() if own in group and group[own].holds(value)}
                if (value := picker.pick_one(name, allowed, rest)) is not None:
                    proposal[name] = allowed.snapped(value) if isinstance(allowed, Range) else value
        return proposal


class Pruner(BasePruner):
    """Stops a trial whose learning curve promises too little, beside what a new trial would.

    steps: Those of a whole trial, which may count them from 0 or from 1.
    """

    def __init__(self, steps: int) -> None:
        self.steps = whole_number("steps", steps, 1, _core.MOST_STEPS)

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        if (trial.last_step or 0) > self.steps:
            warn(f"trials report steps beyond the pruner's {self.steps}, where they are not judged; raise its `steps`")
        if not _tuning.is_due(_trial_of(trial, study.directions), self.steps):
            return False
        (*others, own), goal = _trials_and_goal(study, [*_other_trials(study, trial), trial])
        return not _tuning.goes_on(own, others, goal, self.steps)


def _other_trials(study: Study, trial: FrozenTrial) -> list[FrozenTrial]:
    return [
        other
        for other in study._storage.get_all_trials(study._study_id, deepcopy=False)
        if other.number != trial.number
    ]


def _parameter_of(distribution: BaseDistribution) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        return Choices.of(distribution.choices)
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    return Range(float(distribution.low), float(distribution.high), distribution.log, distribution.step)


def _parameters_of(
    trials: Sequence[FrozenTrial], latest: Mapping[str, Parameter]
) -> tuple[dict[str, Parameter], list[FrozenTrial]]:
    """Each is wide enough for all the trials that go with its latest kind. Those trials are returned too."""
    parameters, usable = dict(latest), []
    known: dict[str, BaseDistribution] = {}
    for trial in reversed(trials):
        changed = {name: _parameter_of(one) for name, one in trial.distributions.items() if known.get(name) != one}
        joined = {name: parameters.get(name, own).joined(own) for name, own in changed.items()}
        if None not in joined.values():
            parameters |= {name: own for name, own in joined.items() if own is not None}
            known |= trial.distributions
            usable.append(trial)
    varied = {name: own for name, own in sorted(parameters.items()) if isinstance(own, Choices) or own.low < own.high}
    return varied, usable[::-1]


def _values_of(trial: FrozenTrial) -> dict[str, float]:
    """Until it has a result, a trial is expected to take all that was proposed."""
    has_result = trial.state == TrialState.COMPLETE or trial.intermediate_values
    proposal: dict[str, float] = {} if has_result else trial.system_attrs.get(_PROPOSAL, {})
    return proposal | {name: trial.distributions[name].to_internal_repr(value) for name, value in trial.params.items()}


def _trial_of(trial: FrozenTrial, directions: Sequence[StudyDirection]) -> _tuning.Trial:
    """A minimised objective is negated."""

    def gains(values: Sequence[float]) -> _tuning.Labels:
        signed = (
            value if direction == StudyDirection.MAXIMIZE else -value
            for value, direction in zip(values, directions, strict=True)
        )
        return {f"objective_{at}": value for at, value in enumerate(signed)}

    end = trial.datetime_complete or datetime.datetime.now()
    return _tuning.Trial(
        _values_of(trial),
        _STATES.get(trial.state, "running"),
        gains(trial.values) if trial.state == TrialState.COMPLETE else {},
        {step: gains([value]) for step, value in trial.intermediate_values.items() if len(directions) == 1},
        (end - (trial.datetime_start or end)).total_seconds(),
    )


def _constraints_of(trial: FrozenTrial) -> dict[str, float]:
    listed = {f"{_CONSTRAINTS}:{at}": value for at, value in enumerate(trial.system_attrs.get(_CONSTRAINTS) or ())}
    return listed | {key: value for key, value in trial.system_attrs.items() if key.startswith(f"{_CONSTRAINTS}:")}


def _trials_and_goal(study: Study, frozen: Sequence[FrozenTrial]) -> tuple[list[_tuning.Trial], Goal]:
    trials = [_trial_of(trial, study.directions) for trial in frozen]
    constraints = [_constraints_of(trial) for trial in frozen]
    limits = {}
    for at, key in enumerate(sorted({key for own in constraints for key in own})):
        limits[label := f"excess_{at}"] = 0.0
        values = [(trial, own[key]) for trial, own in zip(trials, constraints, strict=True) if key in own]
        # An infinite constraint says only whether it is met, so it counts as the largest of the others.
        reach = max((abs(value) for _, value in values if 0 < abs(value) <= _tuning.LARGEST), default=1.0)
        for trial, value in values:
            trial.labels[label] = min(max(value, -reach), reach)
    goals = [f"objective_{at}" for at in range(len(study.directions))]
    return trials, {"maximize": goals, "limits": limits, "verbose": False}
