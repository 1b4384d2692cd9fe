"""Makes a trained ONNX model faster."""

import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import pandas as pd

from archcast import _core
from archcast._calls import whole_number
from archcast._inputs import Samples, samples_path
from archcast._model import Model, load
from archcast._options import Limits, Sampling, as_names, as_seed, make_bounds, make_runtime, split_calling
from archcast._tables import OnnxModel, PathLike, TableConverter, as_path

Score: TypeAlias = Callable[[Any], Mapping[str, float]]


@dataclass(frozen=True, repr=False)
class Shrunk:
    """What `shrink` found. Printing it gives the command's account."""

    folder: Path
    front: pd.DataFrame  # The rows of front.csv. The column `file` has their paths.
    best: "pd.Series[Any] | None"  # The row of best.csv. None if there was no goal.
    account: str

    @property
    def file(self) -> Path | None:
        """best.onnx, if there was a goal."""
        return None if self.best is None else Path(self.best["file"])

    @property
    def model(self) -> Model:
        """The predictor of its subnets' labels, to `predict`, `explain` and `search` with."""
        return load(self.folder)

    def __repr__(self) -> str:
        return self.account


def labels_of_file(score: Score, file: Path) -> dict[str, float]:
    session = importlib.import_module("onnxruntime").InferenceSession(file, providers=["CPUExecutionProvider"])
    labels = score(session)
    if not isinstance(labels, Mapping):
        raise TypeError(f'`score` must return a dict of labels, such as {{"f1": 0.9}}, not {type(labels).__name__}')
    return {str(name): float(value) for name, value in labels.items()}


def shrink(
    model: PathLike | OnnxModel,
    data: Samples,
    *,
    out: PathLike,
    speedup: float | None = None,
    limits: Limits | None = None,
    at_least: Limits | None = None,
    maximize: str = "",
    minimize: str = "",
    only: str | Sequence[str] = (),
    budget: int = 80,
    score: Score | None = None,
    time_on: Samples | None = None,
    runtime: str = "",
    provider: str = "",
    command: str = "",
    timeout: float = 600,
    latency_from: PathLike = "",
    hardware: str = "",
    resume: bool = False,
    seed: int = 0,
    **options: Unpack[Sampling],
) -> Shrunk:
    """Finds the subnet of a trained ONNX model that serves the goal best, from samples of its inputs.

    With `speedup` or `limits` on costs, it stays as close to the original as it can. With `at_least`, it is as fast as
    it can be. With neither, it gives the front. `score` gets an `onnxruntime.InferenceSession`, and returns labels of
    your own. The rest are the flags of `archcast shrink`. If the goal cannot be met, it writes the front and the report
    into `out`, and raises a ValueError that names the nearest subnet.
    """
    if speedup is not None and not speedup > 0:
        raise ValueError(f"`speedup` must be above zero, not {speedup!r}")
    tables, request = TableConverter(), _core.Shrinking()
    request.model = as_path(model) if isinstance(model, str | os.PathLike) else tables.file_of(model)
    request.inputs, runner = split_calling({**options, "data": data})
    request.timed_samples, request.out, request.resume = samples_path(time_on), as_path(out), resume
    request.speedup, request.bounds = speedup or 0, make_bounds(limits, True) + make_bounds(at_least, False)
    goals = {_core.Direction.maximize: maximize, _core.Direction.minimize: minimize}
    request.objectives = [_core.Objective(label, direction) for direction, label in goals.items() if label]
    request.only = [kind for kinds in as_names(only) for kind in kinds.split(",")]
    request.budget, request.seed = whole_number("budget", budget, 20, 100_000), as_seed(seed)
    if score is not None:
        request.score = lambda file: labels_of_file(score, file)
    request.runtime = make_runtime(runtime or "onnxruntime", command, timeout, provider)
    request.runtime.name = runtime
    request.device, request.hardware = as_path(latency_from), hardware

    front, best, account, miss = runner.run(lambda call: _core.shrink(call, request))
    folder = Path(request.out)
    if miss:
        raise ValueError(f"{folder}: {miss}")

    def with_paths(table: _core.Frame) -> pd.DataFrame:
        rows = tables.to_frame(table)
        return rows.assign(file=[str(folder / name) for name in rows["file"]])

    winners = with_paths(best)
    return Shrunk(folder, with_paths(front), None if winners.empty else winners.iloc[0], account)
