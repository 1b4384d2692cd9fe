"""The keywords that several calls share, and the library's options that they stand for."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from _archcast_command import onnxruntime_library
from archcast import _core
from archcast._calls import Compute, Runner, whole_number
from archcast._graphs import Network
from archcast._inputs import InputShape, InputValues, Samples, model_inputs
from archcast._tables import Data, PathLike, TableConverter, as_json, as_path

Space: TypeAlias = PathLike | Mapping[str, Any]
Limits: TypeAlias = Mapping[str, float | str]
# A name, a folder of images, a feature file, or the task features. Among those, the key "task" may give the name.
Task: TypeAlias = PathLike | Mapping[str, float | str]


class Sampling(Compute, total=False):
    """The keywords that go with samples of an ONNX model's inputs."""

    input_shape: InputShape
    input: InputValues
    mean: float | Sequence[float]
    std: float | Sequence[float]


class Calling(Sampling, total=False):
    """The keywords that say what ONNX models are called with."""

    data: Samples


class Table(Calling, total=False):
    """The keywords of every call that reads a table. They are the command line's flags of the same names."""

    columns: Mapping[str, str]
    scale: Mapping[str, float]
    ignore: str | Sequence[str]
    encoding: str


class Reading(Table, total=False):
    """The same, for a model that may need the graphs of its rows."""

    network: Network | None


def split_reading(options: Reading) -> tuple[_core.ReadOptions, Runner]:
    rest: dict[str, Any] = dict(options)
    read = _core.ReadOptions()
    read.columns = dict(rest.pop("columns", {}))
    read.scale = dict(rest.pop("scale", {}))
    if not all(factor > 0 for factor in read.scale.values()):
        raise ValueError(f"the factors of `scale` must be above zero, not {read.scale}")
    read.ignored = as_names(rest.pop("ignore", []))
    read.inputs = model_inputs(rest)
    read.encoding = rest.pop("encoding", "")
    return read, Runner(**rest)


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def as_resolutions(resolution: int | Iterable[int] | None) -> list[int]:
    given = [] if resolution is None else resolution if isinstance(resolution, Iterable) else [resolution]
    return [whole_number("resolution", side, 1, 100_000) for side in given]


def as_seed(seed: int) -> int:
    return whole_number("seed", seed, 0, 2**63)


def split_calling(options: Calling, network: Network | None = None) -> tuple[_core.ModelInputs, Runner]:
    rest: dict[str, Any] = dict(options)
    return model_inputs(rest), Runner(**rest, network=network)


def space_text(space: Space | None) -> str:
    """A dict is as in a config, or else the variables of a space of columns."""
    if not isinstance(space, Mapping):
        return as_path(space or "")
    if (
        isinstance(space.get("variables"), Mapping)
        and space.keys() <= {"variables", "require"}
        and "low" not in space["variables"]
    ):
        space = {"kind": "columns", **space}
    is_config = isinstance(space.get("kind"), str) or isinstance(space.get("positions"), int)
    for name, values in () if is_config else space.items():
        if isinstance(values, tuple) and len(values) == 2:
            raise ValueError(f'{name}: write {list(values)} for two choices, or {{"low": …, "high": …}} for a range')
    return as_json(space if is_config else {"kind": "columns", "variables": space})


def variable_names(names: Iterable[object]) -> list[str]:
    """Distinct names that no column of archcast's has. They keep their stems, which relate width1 to width2."""
    taken: list[str] = []
    for name in names:
        plain = "_".join(["p", *re.findall("[a-z0-9]+", str(name).lower())])
        while plain in taken:
            plain += "x"
        taken.append(plain)
    return taken


def make_bounds(limits: Limits | None, upper: bool) -> list[_core.Bound]:
    bounds = []
    for label, limit in (limits or {}).items():
        value = _core.parse_bound(str(limit))
        if value is None:
            raise ValueError(f'the limit on {label} must be a number, such as 20 or "300M", not {limit!r}')
        bounds.append(_core.Bound(label, value, upper))
    return bounds


class Goal(Compute, total=False):
    """The keywords that say what is to be found."""

    maximize: str | Sequence[str]  # Labels, or costs such as "macs". With several goals, their front is found.
    minimize: str | Sequence[str]
    pareto: str  # A further goal whose direction is known.
    limits: Limits  # Upper limits, by label.
    at_least: Limits
    resolution: int | Iterable[int]
    candidates: Data  # Rows to pick from, in place of the whole space.
    task: Task
    hardware: str
    network: Network | None  # It gives a space of columns its graphs, and with them costs and a latency.
    explore: bool  # Results may lie outside what the models have seen.
    seed: int


def split_goal(options: Goal, tables: TableConverter) -> tuple[_core.Aim, Runner]:
    rest: dict[str, Any] = dict(options)
    if "candidates" in rest and "resolution" in rest:
        raise ValueError("give either `candidates` or `resolution`, since candidates have their own")
    aim = _core.Aim()
    aim.objectives = [
        _core.Objective(label, _core.Direction[keyword])
        for keyword in options
        if keyword in ("maximize", "minimize")
        for label in as_names(rest.pop(keyword) or [])
    ]
    aim.pareto = rest.pop("pareto", "")
    aim.bounds = make_bounds(rest.pop("limits", None), True) + make_bounds(rest.pop("at_least", None), False)
    aim.resolutions = as_resolutions(rest.pop("resolution", None))
    aim.candidates = tables.to_input(rest.pop("candidates", None))
    aim.context = make_context(rest.pop("task", ""), rest.pop("hardware", ""))
    aim.explore = rest.pop("explore", False)
    aim.seed = as_seed(rest.pop("seed", 0))
    return aim, Runner(**rest)


def make_context(task: Task, hardware: str) -> _core.Context:
    if isinstance(task, Mapping):
        task = ",".join(str(value) if name == "task" else f"{name}={value}" for name, value in task.items())
    return _core.Context(as_path(task), hardware)


def make_runtime(name: str, command: str, timeout: float = 600, provider: str = "") -> _core.Runtime:
    """A command takes the place of any runtime."""
    if not timeout > 0:
        raise ValueError(f"`timeout` must be above zero, not {timeout!r}")
    runtime = _core.Runtime()
    runtime.name, runtime.command, runtime.timeout_s = "command" if command else name, command, timeout
    if provider:
        runtime.onnx.provider = provider
    if runtime.name == "onnxruntime":
        runtime.onnx.library = os.environ.get("ARCHCAST_ONNXRUNTIME") or onnxruntime_library() or ""
    return runtime
