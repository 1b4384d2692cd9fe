"""Turns what users have into the library's tables of text, and those into DataFrames."""

import hashlib
import json
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from archcast import _core


@runtime_checkable
class OnnxModel(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...


PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = pd.DataFrame | PathLike | OnnxModel | bytes | Mapping[str, Any] | Iterable[Any]

# The cells of these columns are names, even if they look like numbers.
NAMES = {"arch", "task", "classes", "hardware", "context", "network", "name", "inputs", "outputs", "input_shape"}
ESTIMATE_ENDINGS = ("_pred", "_lo", "_hi")


def as_frame(data: Data) -> pd.DataFrame | None:
    """None for a path. A dict is one row, and any other item stands in the column `arch`."""
    if isinstance(data, str | os.PathLike):
        return None
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        is_one_row = data.index.inferred_type == "string" and data.name != "arch"
        return pd.DataFrame([data.to_dict()]) if is_one_row else data.to_frame("arch")
    if isinstance(data, OnnxModel | bytes | Mapping):
        return as_frame([data])
    if not isinstance(data, Iterable):
        raise TypeError(f"expected a DataFrame, a list, a path or an ONNX model, not {type(data).__name__}")
    return pd.DataFrame([dict(row) if isinstance(row, Mapping) else {"arch": row} for row in data])


def as_path(path: PathLike) -> str:
    return os.path.expanduser(path)


def header_of(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def as_json(value: object) -> str:
    """JSON is YAML too, so this also writes the values of a config."""

    def plain(other: Any) -> object:  # noqa: ANN401
        if isinstance(other, os.PathLike):
            return as_path(other)
        if isinstance(other, Mapping):
            return dict(other)
        return other.tolist() if hasattr(other, "tolist") else list(other)

    return json.dumps(value, default=plain, ensure_ascii=False)


class TableConverter:
    """Between users' rows and the library's tables.

    ONNX models in memory are written to temporary files, which last as long as this does. `variables` is the JSON of a
    space of columns, which gives those columns their types.
    """

    def __init__(self, variables: str = "{}") -> None:
        self.variables: dict[str, dict[str, Any]] = json.loads(variables)
        self.models: dict[str, OnnxModel | bytes] = {}  # By their files.
        self.folder: str | None = None
        self.lock = threading.Lock()

    def to_input(self, data: Data | None) -> _core.Input:
        if data is None:
            return _core.Input()
        frame = as_frame(data)
        if frame is None:
            assert isinstance(data, str | os.PathLike)
            return _core.Input(_core.find_shipped(as_path(data)))
        columns = [self.cells_of(column) for _, column in frame.items()]
        return _core.Input("DataFrame", [header_of(label) for label in frame.columns], columns)

    def cells_of(self, column: "pd.Series[Any]") -> list[str]:
        filled = column.notna()
        if column.dtype != object:
            return column.astype(str).where(filled, "").tolist()
        if column.name == "classes":
            column = column.map(lambda cell: " ".join(map(str, cell)) if isinstance(cell, list | tuple) else cell)
        return [self.text_of(cell) if has_value else "" for cell, has_value in zip(column, filled, strict=True)]

    def text_of(self, cell: object) -> str:
        if isinstance(cell, str | int | float):
            return str(cell)
        if getattr(cell, "ndim", None) == 0 and not isinstance(cell, np.generic):  # Such as a tensor of one number.
            return str(cell.item())  # type: ignore[attr-defined]
        if isinstance(cell, Mapping | list | tuple | np.ndarray):
            return as_json(cell)
        return self.file_of(cell) if isinstance(cell, OnnxModel | bytes) else str(cell)

    def file_of(self, model: OnnxModel | bytes) -> str:
        content = model if isinstance(model, bytes) else model.SerializeToString()
        # A model's family is told by the start of its file's name.
        name = re.sub(r"[^A-Za-z0-9]+", "_", getattr(getattr(model, "graph", None), "name", ""))[:60] or "network"
        with self.lock:
            if self.folder is None:
                self.folder = tempfile.mkdtemp(prefix="archcast-")
                weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
            file = os.path.join(self.folder, f"{name}-{hashlib.sha256(content).hexdigest()[:12]}.onnx")
            if file not in self.models:
                Path(file).write_bytes(content)
            self.models[file] = model
        return file

    def to_frame(self, table: _core.Table) -> pd.DataFrame:
        return pd.DataFrame({header: self.column_of(table, at) for at, header in enumerate(table.headers())})

    def column_of(self, table: _core.Table, position: int) -> "pd.Series[Any]":
        header = table.headers()[position]
        if header in self.variables:
            return variable_column(table.texts(position), self.variables[header])
        numbers = None if header in NAMES else table.numbers(position)
        if numbers is None:
            return pd.Series([self.models.get(text, text or None) for text in table.texts(position)])
        known = numbers[~np.isnan(numbers)]
        is_whole = len(known) > 0 and bool(np.all((known == np.round(known)) & (np.abs(known) < 2**53)))
        return (
            as_whole(pd.Series(numbers)) if is_whole and not header.endswith(ESTIMATE_ENDINGS) else pd.Series(numbers)
        )


def as_whole(numbers: "pd.Series[float]") -> "pd.Series[int]":
    return numbers.astype("Int64") if numbers.hasnans else numbers.astype("int64")


def choice_value(text: str) -> object:
    """The library keeps every choice as text."""
    if re.fullmatch(r"true|false|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", text, re.IGNORECASE):
        return json.loads(text.lower())
    return text or None


def variable_column(texts: list[str], variable: dict[str, Any]) -> "pd.Series[Any]":
    """Its type depends on the variable alone, and not on which of its values these are."""
    types = {type(choice_value(choice)) for choice in variable.get("choices", [])}
    if not types <= {int, float}:
        return pd.Series([choice_value(text) for text in texts], dtype=None if len(types) == 1 else object)
    numbers = pd.Series([float(text or "nan") for text in texts], dtype=float)
    return as_whole(numbers) if variable.get("integer") or types == {int} else numbers


def frame_with_numbers(table: _core.Table, integers: list[str], reals: list[str]) -> pd.DataFrame:
    """A table whose columns are known. All others stay text, even if they look like numbers."""
    frame = pd.DataFrame({header: table.texts(position) for position, header in enumerate(table.headers())})
    for position, header in enumerate(table.headers()):
        if header in integers + reals:
            frame[header] = np.asarray(table.numbers(position), int if header in integers else float)
    return frame
