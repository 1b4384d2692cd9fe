"""A trained model, and how to load one."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from archcast import _core
from archcast._calls import Compute, Runner, whole_number
from archcast._graphs import Network
from archcast._inputs import InputShape, model_inputs
from archcast._options import (
    Goal,
    Reading,
    Space,
    Task,
    as_seed,
    make_context,
    make_runtime,
    space_text,
    split_goal,
    split_reading,
)
from archcast._tables import Data, PathLike, TableConverter, as_frame, as_path, header_of


class Encoding(NamedTuple):
    """Architectures as the models see them."""

    nodes: NDArray[np.float32]
    """[architectures, nodes, operations], one-hot. The row of a skipped node is zero."""
    adjacency: NDArray[np.float32]
    """[architectures, nodes, nodes], where (i, j) is 1 for an arc from i to j."""


class Model:
    """A trained predictor, from `fit` or `load`. It never changes, so threads may share it, and it pickles.

    Its methods take rows as a DataFrame, a list of dicts, or the path of a table or folder. A list may also hold
    architecture strings, ONNX files or ONNX models. All but `save` take `threads`, `device` and `verbose`. Those
    that read a table take `columns`, `scale`, `ignore`, `encoding` and `input_shape` too, as the command line does.
    """

    def __init__(self, run: _core.Run) -> None:
        self._run = run

    def _run_for(self, call: _core.Call) -> _core.Run:
        return self._run.with_network(call) if call.has_network() else self._run

    @property
    def space(self) -> str:
        """The name of its search space, such as "ofa-mbv3", "columns" or "onnx"."""
        return self._run.space()

    @property
    def labels(self) -> dict[str, list[str]]:
        """What it predicts, each with the tasks or hardware that it knows by name."""
        return {label: [name for name in names if name] for label, names in self._run.contexts().items()}

    def __repr__(self) -> str:
        return f"<archcast.Model of {', '.join(self.labels) or 'no label'} in the space {self.space}>"

    def predict(
        self,
        rows: Data,
        *,
        task: Task = "",
        hardware: str = "",
        per_layer: bool = False,
        per_network: bool = False,
        space: Space | None = None,
        **options: Unpack[Reading],
    ) -> pd.DataFrame:
        """The rows, with LABEL_pred, the 90% interval from LABEL_lo to LABEL_hi, and LABEL_outside for each label.

        A DataFrame keeps its index and columns. `per_layer` gives a row for each layer or operator instead, and
        `per_network` one for each network of a layer table. `space` is that of the rows, for a model of a device.

        >>> model = load("ofa-imagenet")
        >>> largest = {"arch": {"ks": [7] * 20, "e": [6] * 20, "d": [4] * 5}, "resolution": 224}
        >>> round(float(model.predict([largest])["accuracy_pred"][0]))
        77
        """
        if per_layer and per_network:
            raise ValueError("give either `per_layer` or `per_network`")
        read, runner = split_reading(options)
        tables, frame = TableConverter(), as_frame(rows)
        given, context = tables.to_input(rows if frame is None else frame), make_context(task, hardware)
        arguments = (given, read, context, per_network, per_layer, space_text(space))
        table = runner.run(lambda call: self._run_for(call).predict(call, *arguments))
        if frame is None or per_layer or per_network or table.rows() != len(frame):  # A row for each size.
            return tables.to_frame(table)
        own = {header_of(label) for label in frame.columns}
        endings = ("_pred", "_lo", "_hi", "_outside")
        written = {"resolution", "outside", *(label + ending for label in self.labels for ending in endings)}
        result = frame.copy()
        for position, header in enumerate(table.headers()):
            if header not in own or header in written:
                result[header] = tables.column_of(table, position).array
        return result

    def evaluate(
        self,
        rows: Data | None = None,
        *,
        task: Task = "",
        hardware: str = "",
        space: Space | None = None,
        **options: Unpack[Reading],
    ) -> pd.DataFrame:
        """Scores measured rows, or with none, those that `fit` held out.

        It gives a column for each metric, and a row for each label, context and predictor. The predictor is "model"
        or a baseline.

        >>> from archcast import fit
        >>> model = fit("datasets/ofa-mbv3-cpu-repeat.csv", test=0.3, verbose=False)
        >>> scores = model.evaluate().set_index("predictor")
        >>> bool(scores.loc["model", "mape"] < scores.loc["macs", "mape"])
        True
        """
        read, runner = split_reading(options)
        tables = TableConverter()
        given, context = tables.to_input(rows), make_context(task, hardware)
        return tables.to_frame(
            runner.run(lambda call: self._run_for(call).evaluate(call, given, read, context, space_text(space)))
        )

    def compare(
        self,
        other: "Model",
        rows: Data | None = None,
        *,
        task: Task = "",
        hardware: str = "",
        **options: Unpack[Reading],
    ) -> pd.DataFrame:
        """Scores both models on the same measured rows, or with none, on held-out rows that neither learned from.

        It gives a row for each label and metric. `difference_lo` and `difference_hi` are the 95% interval of `first`,
        which is this model, less `second`. `better` is "first", "second", or "neither" if the gap could be chance.

        >>> from archcast import fit
        >>> model = fit("datasets/ofa-mbv3-cpu-repeat.csv", test=0.3, verbose=False)
        >>> set(model.compare(model)["better"])
        {'neither'}
        """
        if not isinstance(other, Model):
            raise ValueError(f"`other` must be a Model, not {other!r}; `load` makes one of a path")
        read, runner = split_reading(options)
        tables = TableConverter()
        given, context = tables.to_input(rows), make_context(task, hardware)
        return tables.to_frame(
            runner.run(lambda call: self._run_for(call).compare(call, other._run_for(call), given, read, context))
        )

    def explain(
        self,
        rows: Data | None = None,
        *,
        task: Task = "",
        hardware: str = "",
        space: Space | None = None,
        seed: int = 0,
        **options: Unpack[Reading],
    ) -> pd.DataFrame:
        """What each choice does to each label, with a 90% interval, the most important variable first.

        An `effect` is in the label's unit, or in percent where `unit` says so. With `rows`, it gives each one's
        differences from a typical architecture instead, and for ONNX models the time of each node.

        >>> effects = load("ofa-imagenet").explain(hardware="epyc_1thread_batch1")
        >>> effects.query("label == 'accuracy'")["variable"].iloc[0]
        'resolution'
        """
        read, runner = split_reading(options)
        tables = TableConverter()
        given, context = tables.to_input(rows), make_context(task, hardware)
        return tables.to_frame(
            runner.run(
                lambda call: self._run_for(call).explain(call, given, read, context, as_seed(seed), space_text(space))
            )
        )

    def adapt(
        self,
        rows: Data,
        *,
        task: Task = "",
        hardware: str = "",
        space: Space | None = None,
        update: bool = False,
        seed: int = 0,
        **options: Unpack[Reading],
    ) -> "Model":
        """A new model that also knows the hardware or tasks of these rows, from three of each or more.

        `task` and `hardware` name rows that have no such column; otherwise they go by the file's name, or "DataFrame".
        `update` allows replacing what the model knows, and
        `space` says that the rows are of another OFA width.

        >>> timings = "datasets/ofa-mbv3-cpu-repeat.csv"
        >>> adapted = load("ofa-imagenet").adapt(timings, hardware="laptop", verbose=False)
        >>> "laptop" in adapted.labels["latency_ms"]
        True
        """
        read, runner = split_reading(options)
        tables = TableConverter()
        given, context = tables.to_input(rows), make_context(task, hardware)
        return Model(
            runner.run(
                lambda call: self._run_for(call).adapt(
                    call, given, read, context, space_text(space), update, as_seed(seed)
                )
            )
        )

    def suggest(
        self,
        n: int,
        *,
        measured: Data | None = None,
        label: str = "",
        noisy: bool = False,
        input_shape: InputShape = "",
        **options: Unpack[Goal],
    ) -> pd.DataFrame:
        """The `n` architectures that are most worth measuring next, the best first.

        With `maximize` or `minimize` they are the next trials for that goal, and it takes the keywords of `search`.
        Otherwise they are those that `adapt` would learn `label` best from. `measured` has the results so far.

        >>> list(load("ofa-imagenet").suggest(10, label="latency_ms").columns)
        ['arch', 'resolution']
        """
        tables, count = TableConverter(), whole_number("n", n, 1, 2000)
        aim, runner = split_goal(options, tables)
        known, shapes = tables.to_input(measured), model_inputs({"input_shape": input_shape})
        return tables.to_frame(
            runner.run(lambda call: self._run_for(call).suggest(call, count, aim, known, shapes, label, noisy))
        )

    def search(
        self,
        n: int = 10,
        *,
        others: Sequence["Model"] = (),
        space: Space | None = None,
        input_shape: InputShape = "",
        method: str = "auto",
        budget: int = 0,
        cautious: bool = False,
        diverse: bool = False,
        verify: str = "",
        command: str = "",
        **options: Unpack[Goal],
    ) -> pd.DataFrame:
        """The `n` best architectures within the limits, by prediction.

        `maximize` and `minimize` each take a label or a list, and with several goals it gives their front. Add any of
        `limits`, `at_least`, `pareto`, `resolution`, `candidates`, `task`, `hardware`, `explore` and `seed`. `others`
        are models of further labels or of a device, or a score model. `verify` names a runtime, or `command`
        a shell command, that times the results. The rest are the flags of `archcast search`.

        >>> best = load("ofa-imagenet").search(maximize="accuracy", limits={"macs": "300M"}, n=3)
        >>> best["accuracy_pred"].is_monotonic_decreasing
        True
        """
        if "candidates" in options and (method != "auto" or budget):
            raise ValueError("every one of the `candidates` is looked at, so give no `method` or `budget`")
        tables = TableConverter()
        aim, runner = split_goal(options, tables)
        aim.input_shape = model_inputs({"input_shape": input_shape}).shapes
        count, budget = whole_number("n", n, 1, 100_000), whole_number("budget", budget, 0, 1_000_000)
        how = (count, aim, make_runtime(verify, command), method, budget, cautious, diverse, space_text(space))
        return tables.to_frame(
            runner.run(lambda call: _core.search(call, [model._run_for(call) for model in (self, *others)], *how))
        )

    def encode(self, rows: Data, **options: Unpack[Reading]) -> Encoding:
        """The one-hot node matrices and the adjacency matrices of the rows.

        >>> nodes, adjacency = load("ofa-imagenet").encode([{"arch": {"ks": [3] * 20, "e": [4] * 20, "d": [2] * 5}}])
        >>> nodes.shape, adjacency.shape
        ((1, 20, 9), (1, 20, 20))
        """
        read, runner = split_reading(options)
        tables = TableConverter()
        given = tables.to_input(rows)
        encoded = runner.run(lambda call: self._run.encode(call, given, read))
        return Encoding(encoded.nodes(), encoded.adjacency())

    def save(self, path: PathLike) -> None:
        """Writes a model file if the name ends in ".safetensors", and otherwise a new run folder.

        `load` and every command take either. A folder also has the rows that the model learned from, which `evaluate`
        and `suggest` use.

        >>> load("ofa-imagenet").save("mine.safetensors")
        """
        try:  # It starts no thread, so that it works at exit too.
            self._run.save(as_path(path))
        except _core.UserError as error:
            raise ValueError(str(error)) from None

    def __getstate__(self) -> dict[str, bytes]:
        """The files of its run folder, which every later release reads."""
        with tempfile.TemporaryDirectory() as scratch:
            self.save(folder := Path(scratch, "run"))
            return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    def __setstate__(self, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)
            self._run = Runner().run(lambda call: _core.load(call, folder))
        self._run.forget_path()


def load(source: PathLike, *, network: Network | None = None, **options: Unpack[Compute]) -> Model:
    """Reads a model file, a run folder or an export. "ofa-imagenet", "onnx-latency" and "gpt" are pretrained.

    One that learned from your function's graphs needs that again, as `network`.

    >>> load("onnx-latency")
    <archcast.Model of latency_ms in the space onnx>
    """
    path = _core.find_shipped(as_path(source))
    pretrained = _core.find_shipped(f"models/{os.fspath(source)}.safetensors")
    chosen = pretrained if not os.path.exists(path) and os.path.exists(pretrained) else path
    return Model(Runner(**options, network=network).run(lambda call: _core.load(call, chosen)))
