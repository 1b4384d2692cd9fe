"""What the adapters for other tuners share. They keep the trials, and this picks and stops trials from them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from archcast import _core
from archcast._optimizer import Optimizer
from archcast._options import Goal, split_goal, variable_names
from archcast._parameters import Parameter, Range
from archcast._tables import TableConverter

State: TypeAlias = Literal["complete", "failed", "running", "stopped"]
Labels: TypeAlias = dict[str, float]
# A tuner allows values beyond any measurement, such as infinity. A trial with one has diverged.
LARGEST = 1e30


@dataclass
class Trial:
    """Its values are numbers: a choice goes by its position."""

    values: dict[str, float] = field(default_factory=dict)
    state: State = "running"
    labels: Labels = field(default_factory=dict)
    readings: dict[int, Labels] = field(default_factory=dict)  # By step.
    seconds: float = math.nan  # Those that it took up to its last reading.

    def curve(self) -> list[tuple[int, float, Labels]]:
        """The step, the seconds and the labels of each reading, as far as they are finite."""
        steps = [step for step in sorted(self.readings) if is_finite(self.readings[step]) and step <= _core.MOST_STEPS]
        return [(step, self.seconds * step / max(steps[-1], 1), self.readings[step]) for step in steps]

    def has_diverged(self) -> bool:
        return not is_finite(self.labels) or (bool(self.readings) and not is_finite(self.readings[max(self.readings)]))

    def outcome(self) -> State:
        """One that was stopped with nothing to show was a poor one, so later picks keep away from it."""
        has_nothing = self.state == "stopped" and not self.curve()
        return "failed" if has_nothing or (self.state != "running" and self.has_diverged()) else self.state

    def for_core(self) -> _core.Trial:
        state = self.outcome()
        readings = [_core.Reading(*reading) for reading in self.curve()]
        return _core.Trial({} if state == "failed" else self.labels, _core.State[state], readings)


def is_finite(labels: Labels) -> bool:
    return all(abs(value) <= LARGEST for value in labels.values())


def is_due(trial: Trial, steps: int) -> bool:
    """Whether `goes_on` could say no. This needs none of the other trials."""
    return trial.has_diverged() or _core.is_due(steps, trial.for_core())


def goes_on(trial: Trial, others: Iterable[Trial], goal: Goal, steps: int) -> bool:
    trials = [one.for_core() for one in (*others, trial)]
    return not trial.has_diverged() and _core.goes_on(split_goal(goal, TableConverter())[0], steps, trials)


def in_groups(parameters: Mapping[str, Parameter]) -> list[dict[str, Parameter]]:
    """Each group fits into one space. A parameter that fits into none is left out."""
    groups: list[dict[str, Parameter]] = []
    for name, parameter in parameters.items():
        if not fits([parameter]):
            continue
        group = next((group for group in groups if fits([*group.values(), parameter])), None)
        if group is None:
            groups.append(group := {})
        group[name] = parameter
    return groups


def fits(parameters: Sequence[Parameter]) -> bool:
    widest = max(parameter.levels() for parameter in parameters)
    return len(parameters) <= _core.MOST_VARIABLES and len(parameters) * widest <= _core.MOST_CELLS


class Picker:
    """An optimiser for some parameters, which knows these trials."""

    def __init__(
        self, parameters: Mapping[str, Parameter], trials: Sequence[Trial], goal: Goal, noisy: bool, steps: int
    ) -> None:
        self.parameters, self.goal, self.noisy = parameters, goal, noisy
        # A trial that was enqueued by hand may lie beyond its own range.
        ranges = {name: own for name, own in parameters.items() if isinstance(own, Range)}
        self.trials = [
            trial
            for trial in trials
            if all(own.low <= trial.values.get(name, own.low) <= own.high for name, own in ranges.items())
        ]
        self.steps = steps if steps > 1 else None
        self.columns = dict(zip(parameters, variable_names(parameters), strict=True))

    def pick_all(self) -> dict[str, float]:
        """Values for the parameters that it expects the trial to have. There are none if all have been tried."""
        return self._ask(self.variables([]))

    def pick_one(self, name: str, allowed: Parameter, others: Mapping[str, float]) -> float | None:
        """The best value among the `allowed` ones, for a trial that has the `others`."""
        rng = np.random.default_rng(self.goal.get("seed"))
        rows = [self.cells({**others, name: value}) for value in allowed.samples(rng)]
        variables = self.variables(rows[:1])
        # The trial shows that these go together, whatever the trials so far suggest.
        for column, variable in variables.items():
            if column not in rows[0] or "when" in variable:
                variable["optional"] = True
            if column in rows[0]:
                variable.pop("when", None)
        return self._ask(variables, pd.DataFrame(rows)).get(name)

    def cells(self, values: Mapping[str, float]) -> dict[str, Any]:
        return {
            column: self.parameters[name].cell(values[name]) for name, column in self.columns.items() if name in values
        }

    def variables(self, further_rows: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
        """A parameter that some complete trials lack gets the condition that explains it, or else is optional."""
        variables = {self.columns[name]: parameter.setting() for name, parameter in self.parameters.items()}
        # Any trial that has come as far as a result has all its parameters.
        rows = [
            self.cells(trial.values)
            | {"state": "complete" if trial.state == "complete" or trial.readings else "running"}
            for trial in self.trials
        ]
        table = pd.DataFrame(
            [*rows, *({**row, "state": "running"} for row in further_rows)], columns=[*variables, "state"]
        )
        if not table[table["state"] == "complete"].isna().any(axis=None):
            return variables
        parents = [self.columns[name] for name, own in self.parameters.items() if own.is_discrete()]
        inferred = json.loads(
            _core.infer_variables(
                TableConverter().to_table(table), [column for column in variables if table[column].notna().any()]
            )
        )
        for column, variable in variables.items():
            found = inferred.get(column, {"optional": True})
            if isinstance(found, dict) and found.keys() & {"when", "optional"}:
                is_explained = "when" in found and set(found["when"]) <= set(parents)
                variable.update({"when": found["when"]} if is_explained else {"optional": True})
        return variables

    def _ask(self, variables: Mapping[str, Any], candidates: pd.DataFrame | None = None) -> dict[str, float]:
        goal: Goal = self.goal if candidates is None else {**self.goal, "candidates": candidates}
        optimizer = Optimizer({"kind": "columns", "variables": variables}, noisy=self.noisy, steps=self.steps, **goal)
        trials, curves = [], []
        for number, trial in enumerate(self.trials, start=1):
            labels = trial.labels if trial.outcome() in ("complete", "stopped") else {}
            trials.append(self.cells(trial.values) | labels | {"trial": number, "state": trial.outcome()})
            for step, seconds, reading in trial.curve() if self.steps else ():
                curves.append(reading | {"trial": number, "step": step, "trial_seconds": seconds})
        table = pd.DataFrame(trials)
        tables = TableConverter()
        optimizer._take_up(
            tables.to_table(table.reindex(columns=table.columns.union(list(variables)))),
            tables.to_table(pd.DataFrame(curves)),
        )
        picks = optimizer.ask().to_dict("records")
        cells = {name: picks[0][column] for name, column in self.columns.items()} if picks else {}
        return {name: self.parameters[name].value(cell) for name, cell in cells.items() if not pd.isna(cell)}
