"""Timing networks, and writing them to files."""

import os
from collections.abc import Iterable
from typing import Unpack

import pandas as pd

from archcast import _core
from archcast._calls import Compute, Runner, whole_number
from archcast._graphs import Network
from archcast._inputs import InputShape, model_inputs
from archcast._model import Model
from archcast._options import Calling, Space, as_resolutions, as_seed, make_runtime, space_text, split_calling
from archcast._tables import Data, PathLike, TableConverter, as_path


def measure(
    networks: Data | None = None,
    *,
    n: int = 0,
    space: Space | None = None,
    resolution: int | Iterable[int] | None = None,
    network: Network | None = None,
    hardware: str = "",
    runtime: str = "onnxruntime",
    provider: str = "",
    command: str = "",
    timeout: float = 600,
    batch: int = 1,
    repeats: int = 0,
    fastest: bool = False,
    memory: bool = True,
    seed: int = 0,
    **options: Unpack[Calling],
) -> pd.DataFrame:
    """Times ONNX models or architectures, or `n` samples of the space, and gives a table for `fit` or `adapt`.

    It uses your `onnxruntime` or `openvino` package. A `command` is run in its place, with {} for the ONNX file, and
    prints the milliseconds. `hardware` is the name that the rows get. `memory=False` leaves out `peak_rss_bytes`. The
    rest are the flags of `archcast measure networks`.

    >>> timings = measure(n=3, resolution=64, hardware="laptop")
    >>> len(timings), bool((timings["latency_ms"] > 0).all())
    (3, True)
    """
    tables, request = TableConverter(), _core.Timing()
    request.table, request.count = tables.to_input(networks), whole_number("n", n, 0, 1_000_000)
    request.space, request.resolutions = space_text(space), as_resolutions(resolution)
    request.hardware, request.runtime = hardware, make_runtime(runtime, command, timeout, provider)
    request.batch, request.repeats = whole_number("batch", batch, 1, 4096), whole_number("repeats", repeats, 0, 10_000)
    request.fastest, request.without_memory, request.seed = fastest, not memory, as_seed(seed)
    request.inputs, runner = split_calling(options, network)
    return tables.to_frame(runner.run(lambda call: _core.measure(call, request)))


def measure_proxies(
    rows: Data | None = None,
    *,
    n: int = 0,
    space: Space | None = None,
    network: Network | None = None,
    input_shape: InputShape = "",
    seed: int = 0,
    **options: Unpack[Compute],
) -> pd.DataFrame:
    """The rows, or `n` samples of the space, with the zero-cost scores `synflow`, `naswot` and `grad_norm`.

    `fit` takes those as `features`. This needs the full build.
    """
    tables, selection = TableConverter(), _core.Selection()
    selection.table, selection.count = tables.to_input(rows), whole_number("n", n, 0, 1_000_000)
    selection.space = space_text(space)
    arguments = (selection, model_inputs({"input_shape": input_shape}), as_seed(seed))
    return tables.to_frame(Runner(**options, network=network).run(lambda call: _core.measure_proxies(call, *arguments)))


def measure_device(
    hardware: str = "",
    out: PathLike = "",
    *,
    runtime: str = "onnxruntime",
    provider: str = "",
    command: str = "",
    timeout: float = 600,
    seconds: float = 180,
    start: PathLike = "",
    seed: int = 0,
    **options: Unpack[Compute],
) -> Model:
    """Times probes of archcast's own for about so many `seconds`, and gives a model of any ONNX file on this device.

    With `out`, it keeps a run folder with a report there, and goes on from one that was stopped. The rest are the flags
    of `archcast measure device`.

    >>> device = measure_device("laptop", seconds=2, threads=1, verbose=False)
    >>> "latency_ms" in device.labels
    True
    """
    if not 1 <= seconds <= 1e6:
        raise ValueError(f"`seconds` must be from 1 to a million, not {seconds!r}")
    choice = make_runtime(runtime, command, timeout, provider)
    arguments = (hardware, as_path(out), choice, seconds, as_path(start), as_seed(seed))
    return Model(Runner(**options).run(lambda call: _core.measure_device(call, *arguments)))


def build(
    rows: Data,
    out: PathLike,
    *,
    format: str = "onnx",
    supernet: PathLike = "",
    images: PathLike = "",
    space: Space | None = None,
    resolution: int | Iterable[int] | None = None,
    network: Network | None = None,
    batch: int = 1,
    input_shape: InputShape = "",
    seed: int = 0,
    **options: Unpack[Compute],
) -> pd.DataFrame:
    """Writes each distinct row as a network into the new folder `out`. The column `file` has their paths.

    The weights are random unless `supernet` and `images` are given. Those, and "torchscript", need the full build.
    If `space` is a run of `shrink`, they are the trained model's, and with `network` they are that function's.

    >>> from archcast import load
    >>> best = load("ofa-imagenet").search(maximize="accuracy", limits={"macs": 150e6}, n=1)
    >>> build(best, "networks")["file"].tolist()
    ['networks/net001.onnx']
    """
    tables, selection = TableConverter(), _core.Selection()
    folder = selection.out = as_path(out)
    selection.table, selection.space = tables.to_input(rows), space_text(space)
    selection.resolutions = as_resolutions(resolution)
    batch = whole_number("batch", batch, 0, 4096)
    how = (format, as_path(supernet), as_path(images), batch, as_seed(seed), model_inputs({"input_shape": input_shape}))
    built = tables.to_frame(Runner(**options, network=network).run(lambda call: _core.build(call, selection, *how)))
    return built.assign(file=[os.path.join(folder, name) for name in built["file"]])
