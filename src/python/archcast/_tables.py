"""Turns what users have into the library's frames, and those into DataFrames."""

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

Value: TypeAlias = bool | int | float | str | None

# By the letters of NumPy's kinds.
NUMBER_TYPES = {"b": _core.Type.truth, "i": _core.Type.integer, "u": _core.Type.integer, "f": _core.Type.real}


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
        if hasattr(other, "tolist"):
            return other.tolist()
        return list(other) if isinstance(other, Iterable) else str(other)

    return json.dumps(value, default=plain, ensure_ascii=False)


class TableConverter:
    """Between users' rows and the library's tables.

    ONNX models in memory are written to temporary files, which last as long as this does.
    """

    def __init__(self) -> None:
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
        return self.to_table(frame).as_input()

    def to_table(self, frame: pd.DataFrame) -> _core.Frame:
        table = _core.Frame.of_rows("DataFrame", len(frame))
        for label, column in frame.items():
            self.add_column(table, header_of(label), column)
        return table

    def add_column(self, table: _core.Frame, header: str, column: "pd.Series[Any]") -> None:
        number_type = NUMBER_TYPES.get(column.dtype.kind)
        if number_type is not None:
            # The float32 that prints as 0.1 stands for 0.1, and not for the 0.10000000149 that widening gives.
            is_narrow = number_type == _core.Type.real and getattr(column.dtype, "itemsize", 8) < 8
            wide = column.astype(str).where(column.notna()).astype(float) if is_narrow else column
            table.add_numbers(header, np.ascontiguousarray(wide.to_numpy(float, na_value=np.nan)), number_type)
            return
        if header == "classes":
            column = column.map(lambda cell: " ".join(map(str, cell)) if isinstance(cell, list | tuple) else cell)
        cells = np.where(column.notna(), column.to_numpy(object), np.array(None)).tolist()
        table.add_values(header, [cell if type(cell) is str else self.value_of(cell) for cell in cells])

    def value_of(self, cell: Any) -> Value:  # noqa: ANN401
        if isinstance(cell, np.floating):
            return float(str(cell))
        if getattr(cell, "ndim", None) == 0:  # Such as a NumPy integer, or a tensor of one number.
            cell = cell.item()
        if cell is None or isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= 2**53):
            return cell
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

    def to_frame(self, table: _core.Frame) -> pd.DataFrame:
        return pd.DataFrame({header: self.column_of(table, at) for at, header in enumerate(table.headers())})

    def column_of(self, table: _core.Frame, position: int) -> "pd.Series[Any]":
        """A column of several types, such as the choices 1 and 0.5, holds objects, so that each keeps its own."""
        shared = table.type(position)
        if shared in (_core.Type.integer, _core.Type.real):
            numbers = pd.Series(table.numbers(position))
            return numbers if shared == _core.Type.real else numbers.astype("Int64" if numbers.hasnans else "int64")
        values: list[Any] = table.values(position)
        if self.models:
            values = [self.models.get(value, value) for value in values]
        return pd.Series(values, dtype=object if shared is None else None)
