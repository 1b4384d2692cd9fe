"""What the C++ in src/python defines."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from os import PathLike
from pathlib import Path
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Path: TypeAlias = str | PathLike[str]

class UserError(ValueError): ...

class Call:
    def __init__(self, device: str, threads: int, network: Callable[[str, Path], str] | None, /) -> None: ...
    def has_network(self) -> bool: ...
    def cancel(self) -> None: ...
    def take_messages(self) -> list[tuple[bool, str]]: ...
    def stage(self) -> tuple[str, int, int] | None: ...

class Input:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, path: _Path, /) -> None: ...

class Type(Enum):
    text = 0
    truth = 1
    integer = 2
    real = 3

class Frame:
    @staticmethod
    def of_rows(name: str, rows: int, /) -> Frame: ...
    def add_numbers(self, header: str, numbers: NDArray[np.float64], type: Type, /) -> None: ...
    def add_values(self, header: str, values: Sequence[bool | int | float | str | None], /) -> None: ...
    def as_input(self) -> Input: ...
    def rows(self) -> int: ...
    def headers(self) -> list[str]: ...
    def type(self, column: int, /) -> Type | None: ...
    def numbers(self, column: int, /) -> NDArray[np.float64]: ...
    def values(self, column: int, /) -> list[bool | int | float | str | None]: ...

class Encoded:
    def nodes(self) -> NDArray[np.float32]: ...
    def adjacency(self) -> NDArray[np.float32]: ...

class ModelInputs:
    shapes: str
    def __init__(self, shapes: str, values: str, samples: _Path, mean: str, deviation: str, /) -> None: ...

class ReadOptions:
    columns: dict[str, str]
    scale: dict[str, float]
    ignored: list[str]
    inputs: ModelInputs
    encoding: str

class Context:
    def __init__(self, task: str, hardware: str, /) -> None: ...

class Bound:
    def __init__(self, label: str, value: float, upper: bool, /) -> None: ...

class Direction(Enum):
    maximize = 0
    minimize = 1

class Objective:
    def __init__(self, label: str, direction: Direction, /) -> None: ...

class Aim:
    objectives: list[Objective]
    pareto: str
    bounds: list[Bound]
    resolutions: Sequence[float]
    input_shape: str
    candidates: Input
    context: Context
    explore: bool
    seed: int

class OnnxRuntime:
    provider: str
    library: _Path

class Runtime:
    name: str
    command: str
    timeout_s: float
    onnx: OnnxRuntime

class Shrinking:
    model: _Path
    inputs: ModelInputs
    timed_samples: _Path
    out: _Path
    resume: bool
    speedup: float
    bounds: list[Bound]
    objectives: list[Objective]
    only: list[str]
    budget: int
    score: Callable[[Path], dict[str, float]]
    runtime: Runtime
    device: _Path
    hardware: str
    seed: int

class Selection:
    table: Input
    count: int
    out: _Path
    space: str
    resolutions: list[int]

class Timing(Selection):
    hardware: str
    batch: int
    fastest: bool
    repeats: int
    seed: int
    inputs: ModelInputs
    without_memory: bool
    runtime: Runtime

class Run:
    def forget_path(self) -> None: ...
    def space(self) -> str: ...
    def contexts(self) -> dict[str, list[str]]: ...
    def predict(
        self,
        call: Call,
        table: Input,
        read: ReadOptions,
        context: Context,
        per_network: bool,
        per_layer: bool,
        space: str,
        /,
    ) -> Frame: ...
    def with_network(self, call: Call, /) -> Run: ...
    def evaluate(self, call: Call, table: Input, read: ReadOptions, context: Context, space: str, /) -> Frame: ...
    def compare(self, call: Call, other: Run, table: Input, read: ReadOptions, context: Context, /) -> Frame: ...
    def explain(
        self, call: Call, table: Input, read: ReadOptions, context: Context, seed: int, space: str, /
    ) -> Frame: ...
    def adapt(
        self, call: Call, table: Input, read: ReadOptions, context: Context, space: str, update: bool, seed: int, /
    ) -> Run: ...
    def suggest(
        self, call: Call, count: int, aim: Aim, measured: Input, inputs: ModelInputs, label: str, noisy: bool, /
    ) -> Frame: ...
    def encode(self, call: Call, table: Input, read: ReadOptions, /) -> Encoded: ...
    def save(self, path: _Path, /) -> None: ...

class Study:
    def ask(self, call: Call, count: int, /) -> Frame: ...
    def tell(self, call: Call, trials: Input, read: ReadOptions, /) -> None: ...
    def report(self, call: Call, row: Input, /) -> bool: ...
    def retry(self) -> None: ...
    def best(self, call: Call, count: int | None, /) -> Frame: ...
    def close(self) -> None: ...
    def tables(self) -> tuple[Frame, Frame]: ...
    def take_up(self, call: Call, trials: Frame, curves: Frame, /) -> None: ...
    def space(self) -> str: ...

class State(Enum):
    complete = 0
    failed = 1
    running = 2
    stopped = 3

class Reading:
    def __init__(self, step: int, seconds: float, labels: Mapping[str, float], /) -> None: ...

class Trial:
    def __init__(self, labels: Mapping[str, float], state: State, readings: Sequence[Reading], /) -> None: ...

MOST_STEPS: int
MOST_VARIABLES: int
MOST_CELLS: int

def load(call: Call, path: _Path, /) -> Run: ...
def fit(call: Call, table: Input, config: _Path, settings: str, space: str, variables: Sequence[str], /) -> Run: ...
def search(
    call: Call,
    runs: Sequence[Run],
    count: int,
    aim: Aim,
    runtime: Runtime,
    method: str,
    budget: int,
    cautious: bool,
    diverse: bool,
    space: str,
    /,
) -> Frame: ...
def make_study(
    call: Call, start: Sequence[Run], space: str, aim: Aim, noisy: bool, steps: int, out: _Path, /
) -> Study: ...
def infer_variables(table: Frame, names: Sequence[str], /) -> str: ...
def is_due(steps: int, trial: Trial, /) -> bool: ...
def goes_on(aim: Aim, steps: int, trials: Sequence[Trial], /) -> bool: ...
def format_csv(table: Frame, /) -> str: ...
def parse_csv(text: str, /) -> Frame: ...
def measure(call: Call, request: Timing, /) -> Frame: ...
def build(
    call: Call,
    selection: Selection,
    format: str,
    supernet: _Path,
    images: _Path,
    batch: int,
    seed: int,
    inputs: ModelInputs,
    /,
) -> Frame: ...
def measure_proxies(call: Call, selection: Selection, inputs: ModelInputs, seed: int, /) -> Frame: ...
def measure_device(
    call: Call, hardware: str, out: _Path, runtime: Runtime, seconds: float, start: _Path, seed: int, /
) -> Run: ...
def shrink(call: Call, request: Shrinking, /) -> tuple[Frame, Frame, str, str]: ...
def use_python(program: _Path, /) -> None: ...
def find_shipped(path: _Path, /) -> Path: ...
def parse_bound(text: str, /) -> float | None: ...
def version() -> str: ...
