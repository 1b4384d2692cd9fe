"""archcast's optimiser as a searcher and a scheduler for Ray Tune."""

import copy
import math
import pickle
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ray.tune import schedulers, search
from ray.tune.search import sample
from ray.tune.search.variant_generator import assign_value, parse_spec_vars

from archcast import _core, _tuning
from archcast._calls import whole_number
from archcast._options import Goal, as_names
from archcast._parameters import Choices, Parameter, Range

__all__ = ["Scheduler", "Searcher"]

_Names = str | Sequence[str] | None
_Bounds = Mapping[str, float] | None


class _Study:
    """Ray's results as trials. Its metrics may have any names, so their labels are numbered."""

    def __init__(self, metric: _Names, mode: _Names, limits: _Bounds, at_least: _Bounds, time_attr: str) -> None:
        self.metrics, self.modes = as_names(metric or []), as_names(mode or [])
        self.limits, self.at_least, self.time_attr = dict(limits or {}), dict(at_least or {}), time_attr
        self.trials: dict[str, _tuning.Trial] = {}

    def complete_goal(self, metric: str | None, mode: str | None) -> None:
        self.metrics, self.modes = self.metrics or as_names(metric or []), self.modes or as_names(mode or [])

    def labels(self) -> dict[str, str]:
        return {
            name: f"metric_{at}" for at, name in enumerate(dict.fromkeys([*self.metrics, *self.limits, *self.at_least]))
        }

    def goal(self) -> Goal:
        if not self.metrics or len(self.modes) != len(self.metrics) or not set(self.modes) <= {"min", "max"}:
            raise ValueError('give a `metric`, with a `mode` of "min" or "max" for each, here or in the TuneConfig')
        labels = self.labels()
        goal: Any = {"verbose": False, "threads": 1}
        for metric, mode in zip(self.metrics, self.modes, strict=True):
            goal.setdefault("minimize" if mode == "min" else "maximize", []).append(labels[metric])
        goal["limits"] = {labels[name]: bound for name, bound in self.limits.items()}
        goal["at_least"] = {labels[name]: bound for name, bound in self.at_least.items()}
        return Goal(**goal)

    def add(self, trial_id: str, result: Mapping[str, Any]) -> _tuning.Trial:
        trial = self.trials.setdefault(trial_id, _tuning.Trial())
        reading = {label: float(result[name]) for name, label in self.labels().items() if result.get(name) is not None}
        if reading and self.time_attr in result:
            # A trial that was restarted from a checkpoint repeats its later steps.
            step = int(result[self.time_attr])
            trial.readings = {earlier: own for earlier, own in trial.readings.items() if earlier < step} | {
                step: reading
            }
            trial.seconds = result.get("time_total_s", math.nan)
        return trial

    def end(self, trial_id: str, state: _tuning.State) -> None:
        trial = self.trials.setdefault(trial_id, _tuning.Trial())
        trial.state = state if trial.readings else "failed"
        if trial.state == "complete":
            trial.labels = {label: value for reading in trial.readings.values() for label, value in reading.items()}


class Searcher(search.Searcher):  # type: ignore[misc]
    """Picks each trial by expected improvement for each second, in the `param_space` of the tuner.

    metric, mode: By default those of the TuneConfig. With lists, it finds the front of several goals.
    limits, at_least: Bounds on any metrics.
    noisy: Repeats of a trial differ, so one may be picked again.
    time_attr: The metric that counts a trial's steps.
    """

    def __init__(
        self,
        metric: _Names = None,
        mode: _Names = None,
        *,
        limits: _Bounds = None,
        at_least: _Bounds = None,
        noisy: bool = False,
        seed: int | None = None,
        time_attr: str = "training_iteration",
    ) -> None:
        super().__init__(metric, mode)
        self._study = _Study(metric, mode, limits, at_least, time_attr)
        self._noisy = noisy
        self._seed = random.SystemRandom().getrandbits(32) if seed is None else seed
        self._config: dict[str, Any] = {}
        self._cut: set[str] = set()  # The trials that Ray ended, whether early or at their last step.

    def set_search_properties(
        self, metric: str | None, mode: str | None, config: dict[str, Any], **spec: object
    ) -> bool:
        self._study.complete_goal(metric, mode)
        self._metric: _Names = self.metric or metric
        self._mode: _Names = self.mode or mode
        self._config = copy.deepcopy(config)
        for name, (_, domain) in self._domains().items():
            _parameter_of(name, domain)
        return True

    def _domains(self) -> dict[str, tuple[tuple[Any, ...], sample.Domain]]:
        """Each with its path in the config."""
        _, domains, grids = parse_spec_vars(self._config)
        if grids:
            raise ValueError(f"{'/'.join(map(str, grids[0][0]))} is a grid_search; make it a tune.choice")
        return {"/".join(map(str, path)): (path, domain) for path, domain in domains}

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        if not (domains := self._domains()):
            raise ValueError("the tuner's `param_space` has nothing to search, such as a tune.uniform")
        parameters = {name: _parameter_of(name, domain) for name, (_, domain) in domains.items()}
        varied = {name: own for name, own in parameters.items() if isinstance(own, Choices) or own.low < own.high}
        trials = self._trials()
        values: dict[str, float] = {}
        goal: Goal = {**self._study.goal(), "seed": self._seed}
        for group in _tuning.in_groups(varied):
            if not (picked := _tuning.Picker(group, trials, goal, self._noisy, self._last_step()).pick_all()):
                may_repeat_later = self._noisy and any(trial.state == "running" for trial in trials)
                return None if may_repeat_later else str(self.FINISHED)
            values |= picked
        self._study.trials[trial_id] = _tuning.Trial(values)
        config = copy.deepcopy({path[0]: self._config[path[0]] for path, _ in domains.values()})
        for name, (path, domain) in domains.items():
            assign_value(config, path, _setting_of(domain, values[name]) if name in values else domain.sample())
        return config

    def _trials(self) -> list[_tuning.Trial]:
        """Only later trials may show that one was cut short."""
        last_step = self._last_step()
        return [
            replace(trial, state="stopped", labels={})
            if name in self._cut and trial.state == "complete" and max(trial.readings) < last_step
            else trial
            for name, trial in self._study.trials.items()
        ]

    def _last_step(self) -> int:
        return max((max(trial.readings, default=0) for trial in self._study.trials.values()), default=0)

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._study.add(trial_id, result)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        # Ray withholds from `on_trial_result` the result at which it stops a trial.
        seen = set(self._study.trials[trial_id].readings)
        if self._study.add(trial_id, result or {}).readings.keys() != seen:
            self._cut.add(trial_id)
        self._study.end(trial_id, "failed" if error else "complete")

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).write_bytes(pickle.dumps(vars(self)))

    def restore(self, checkpoint_path: str) -> None:
        self.__dict__.update(pickle.loads(Path(checkpoint_path).read_bytes()))


class Scheduler(schedulers.FIFOScheduler):  # type: ignore[misc]
    """Stops a trial whose learning curve promises too little, beside what a new trial would, and any at `steps`.

    Its other arguments are those of `Searcher`.
    """

    def __init__(
        self,
        steps: int,
        metric: _Names = None,
        mode: _Names = None,
        *,
        limits: _Bounds = None,
        at_least: _Bounds = None,
        time_attr: str = "training_iteration",
    ) -> None:
        super().__init__()
        self._steps = whole_number("steps", steps, 1, _core.MOST_STEPS)
        self._study = _Study(metric, mode, limits, at_least, time_attr)

    def set_search_properties(self, metric: str | None, mode: str | None, **spec: object) -> bool:
        self._study.complete_goal(metric, mode)
        self._study.goal()
        return True

    def on_trial_result(self, tune_controller: object, trial: Any, result: dict[str, Any]) -> str:  # noqa: ANN401
        own = self._study.add(trial.trial_id, result)
        if result.get(self._study.time_attr, 0) >= self._steps:
            return str(self.STOP)
        others = (other for other in self._study.trials.values() if other is not own)
        if not _tuning.is_due(own, self._steps) or _tuning.goes_on(own, others, self._study.goal(), self._steps):
            return str(self.CONTINUE)
        own.state = "stopped"
        return str(self.STOP)

    def on_trial_complete(self, tune_controller: object, trial: Any, result: dict[str, Any]) -> None:  # noqa: ANN401
        if self._study.add(trial.trial_id, result).state != "stopped":
            self._study.end(trial.trial_id, "complete")

    def on_trial_error(self, tune_controller: object, trial: Any) -> None:  # noqa: ANN401
        self._study.end(trial.trial_id, "failed")

    def debug_string(self) -> str:
        return "Stopping trials by archcast's model of learning curves."


def _parameter_of(name: str, domain: sample.Domain) -> Parameter:
    if isinstance(domain, sample.Categorical):
        return Choices.of(domain.categories)
    sampler = domain.get_sampler()
    step = sampler.q if isinstance(sampler, sample.Quantized) else None
    sampler = sampler.get_sampler() if step else sampler
    if not isinstance(domain, sample.Float | sample.Integer) or not isinstance(
        sampler, sample.Uniform | sample.LogUniform
    ):
        raise ValueError(f"{name} must be a choice, or uniform within bounds on a plain or a logarithmic scale")
    low, high = domain.lower, domain.upper
    if step:
        low, high = math.ceil(low / step - 1e-9) * step, math.floor(high / step + 1e-9) * step
    elif isinstance(domain, sample.Integer):
        step, high = 1, high - 1
    return Range(float(low), float(high), isinstance(sampler, sample.LogUniform), step)


def _setting_of(domain: sample.Domain, value: float) -> object:
    if isinstance(domain, sample.Categorical):
        return domain.categories[int(value)]
    return round(value) if isinstance(domain, sample.Integer) else value
