"""Public tables of learning curves, as tasks on which a trial is looked up step by step."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from common import Row, data

STEPS = 50


@dataclass
class CurveTask:
    name: str
    space: dict[str, Any]
    rows: pd.DataFrame
    losses: np.ndarray  # [row, step]. Less is better, and a curve that has diverged is NaN.
    seconds: np.ndarray | None = None  # Up to each step, if the budget goes by them.

    @cached_property
    def costs(self) -> np.ndarray:
        """Up to each step, in whole trainings. By seconds, that is the mean of the rows."""
        steps = np.broadcast_to(np.arange(1, STEPS + 1), self.losses.shape) if self.seconds is None else self.seconds
        return np.asarray(steps / steps[:, -1].mean())

    @cached_property
    def best_and_median(self) -> tuple[float, float]:
        bests = np.nan_to_num(np.fmin.reduce(self.losses, 1), nan=np.inf)
        return bests.min(), float(np.median(bests))

    def regret(self, loss: float) -> float:
        best, median = self.best_and_median
        return 100 * (loss - best) / (median - best)

    def positions(self, rows: pd.DataFrame) -> np.ndarray:
        """Ranges and ordered choices go from 0 to 1, and two other choices lie 1 apart."""
        columns = []
        for name, variable in self.space.items():
            if isinstance(variable, dict):
                scale = np.log if variable.get("log") else np.asarray
                low, high = scale(variable["low"]), scale(variable["high"])
                columns.append((scale(rows[name].to_numpy(float)) - low) / (high - low))
            elif isinstance(variable[0], str):
                columns += [(rows[name] == choice).to_numpy() / 2**0.5 for choice in variable]
            else:
                columns.append(np.searchsorted(variable, rows[name]) / (len(variable) - 1))
        return np.column_stack(columns)

    def curves(self, rows: np.ndarray, steps: int = STEPS) -> pd.DataFrame:
        table = self.rows.iloc[np.repeat(rows, steps)].reset_index(drop=True)
        return table.assign(step=np.tile(np.arange(1, steps + 1), len(rows)), loss=self.losses[rows, :steps].ravel())


def ranges_of(rows: pd.DataFrame, logarithmic: list[str]) -> Row:
    return {
        str(name): {
            "low": own.min().item(),
            "high": own.max().item(),
            "log": name in logarithmic,
            "integer": own.dtype.kind == "i",
        }
        for name, own in rows.items()
    }


def by_step(curves: pd.DataFrame, step: str, label: str) -> pd.DataFrame:
    return curves.pivot(index="config", columns=step, values=label).reindex(columns=range(1, STEPS + 1))


@cache
def taskset() -> list[CurveTask]:
    rows = pd.read_csv(data("taskset/configs.csv"), index_col="config")
    rows[["beta1", "beta2"]] = 1 - rows[["beta1", "beta2"]]
    space = ranges_of(rows, list(rows.columns))
    tasks = pd.read_csv(data("taskset/curves.csv.gz")).groupby("task")
    return [CurveTask(str(name), space, rows, by_step(own, "step", "valid_loss").to_numpy()) for name, own in tasks]


@cache
def lcbench() -> list[CurveTask]:
    rows = pd.read_csv(data("lcbench/configs.csv"), index_col="config")
    losses = by_step(pd.read_csv(data("lcbench/curves.csv.gz")), "epoch", "val_cross_entropy")
    return [
        CurveTask("lcbench", ranges_of(rows, ["batch_size", "max_units", "learning_rate"]), rows, losses.to_numpy())
    ]


@cache
def quicktune() -> list[CurveTask]:
    """The rows that have all their epochs. The loss is the error in percent."""
    configs = pd.read_csv(data("quicktune/configs.csv"), keep_default_na=False).drop(columns=["source_id", "epochs"])
    settings = configs.drop(columns=["task", "config"])
    space = {str(name): sorted(set(own.tolist())) for name, own in settings.items() if own.nunique() > 1}
    tasks = []
    for name, own in pd.read_csv(data("quicktune/curves.csv.gz")).groupby("task"):
        accuracies = by_step(own, "epoch", "top1").dropna()
        rows = configs[configs["task"] == name].set_index("config").loc[accuracies.index, list(space)].drop_duplicates()
        seconds = by_step(own, "epoch", "seconds").loc[rows.index].to_numpy().cumsum(1)
        tasks.append(CurveTask(str(name), space, rows, 100 - accuracies.loc[rows.index].to_numpy(), seconds))
    return tasks
