"""Training."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from archcast import _core
from archcast._graphs import Network
from archcast._model import Model
from archcast._options import Space, Table, as_names, space_text, split_reading
from archcast._tables import Data, PathLike, TableConverter, as_json, as_path


def fit(
    rows: Data | None = None,
    *,
    space: Space | None = None,
    labels: str | Sequence[str] | Mapping[str, Mapping[str, str]] | None = None,
    variables: str | Sequence[str] = (),
    features: Sequence[str] | None = None,
    step: str | None = None,
    network: Network | None = None,
    tasks: PathLike | Sequence[PathLike] | None = None,
    task_features: Sequence[str] | None = None,
    score: bool = False,
    test: float | None = None,
    config: PathLike = "",
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **options: Unpack[Table],
) -> Model:
    """Learns to predict the labels of measured architectures or trials.

    rows: A DataFrame, a list of dicts, or the path of a table.
    space: A name such as "ofa-mbv3", a dict as in a config, or a dict of variables. By default it is guessed from the
        rows, as `archcast init` does, and the guess is printed.
    labels: The columns to predict, or a dict such as {"loss": {"better": "lower"}}. By default they are guessed with
        the space. If that is given, they are accuracy and latency_ms.
    variables: Columns that the guess is to take for variables, where nothing tells them from results.
    features: Further columns that are known for every candidate, such as zero-cost scores.
    step: The column of steps, if the rows are learning curves. The model then says where a training will end.
    network: Makes the network of a point, which it gets as a dict: an ONNX model, its path, or a PyTorch module with
        its example inputs. The model learns from those graphs, and keeps the function.
    tasks: Files of the tasks' image features, which make it a meta-predictor. This needs the full build.
    task_features: Columns that describe each row's task by numbers. The model then predicts for a new task from those.
    score: Also trains a score model for `search`. This needs the full build.
    test: The share or count of rows to hold out for `evaluate`. By default none is, unless there is a column `split`.
    config: A YAML config to start from, in place of those defaults.
    settings: Any keys of a config, such as {"train.steps": 500}.

    >>> trials = [{"depth": depth, "act": act, "loss": 1 / depth} for depth in range(1, 13) for act in ("relu", "gelu")]
    >>> model = fit(trials, labels="loss", verbose=False)
    >>> round(float(model.predict([{"depth": 5, "act": "relu"}])["loss_pred"][0]), 1)
    0.2
    """
    if options.keys() & {"input", "data", "mean", "std"}:
        raise TypeError("`fit` takes a model's values from the columns that `measure` gives its rows")
    read, runner = split_reading({**options, "network": network})
    given = {
        "data.labels": labels if labels is None or isinstance(labels, Mapping) else as_names(labels),
        "data.features": features,
        "data.step": step,
        "data.tasks": tasks,
        "data.task_features": None if task_features is None else as_names(task_features),
        "data.columns": read.columns or None,
        "data.scale": read.scale or None,
        "data.ignore": read.ignored or None,
        "data.input_shape": read.inputs.shapes or None,
        "data.encoding": read.encoding or None,
        "models": ["predictor", "score"] if score else None,
        "split.test": test,
        "seed": seed,
    }
    chosen = {key: value for key, value in given.items() if value is not None} | dict(settings or {})
    tables = TableConverter()
    table, file = tables.to_input(rows), _core.find_shipped(as_path(config))
    arguments = (table, file if config else "", as_json(chosen), space_text(space), as_names(variables))
    return Model(runner.run(lambda call: _core.fit(call, *arguments)))
