"""What ONNX models are called with."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from archcast import _core

InputShape: TypeAlias = str | Mapping[str, Sequence[int] | Sequence[Sequence[int]] | int | str]
InputValues: TypeAlias = str | Mapping[str, ArrayLike]
Samples: TypeAlias = str | os.PathLike[str] | Mapping[str, ArrayLike] | Iterable[Mapping[str, ArrayLike]]

MOST_CALLS = 1000  # Of an iterable, which may never end.
# Tables name their samples by path, and may outlive the call that made them. So these last as long as the process.
_sample_folders: list[tempfile.TemporaryDirectory[str]] = []


def model_inputs(options: dict[str, Any]) -> _core.ModelInputs:
    """Takes the keywords `input_shape`, `input`, `data`, `mean` and `std` out of the options."""
    shapes, values = options.pop("input_shape", ""), options.pop("input", "")
    if not isinstance(shapes, str):
        shapes = " ".join(f"{name}={shape_text(shape)}" for name, shape in shapes.items())
    if not isinstance(values, str):
        values = " ".join(f"{name}={number_list(value)}" for name, value in values.items())
    mean, std = (number_list(options.pop(keyword, ())) for keyword in ("mean", "std"))
    return _core.ModelInputs(shapes, values, samples_path(options.pop("data", None)), mean, std)


def shape_text(shape: Any) -> str:  # noqa: ANN401
    """A list of numbers is one shape, and a list of those is several."""
    if isinstance(shape, str) or np.ndim(shape) == 0:
        return str(shape)
    return ("x" if np.ndim(shape) == 1 else ",").join(map(shape_text, shape))


def number_list(numbers: ArrayLike) -> str:
    return ",".join(map(str, np.ravel(numbers).tolist()))


def samples_path(samples: Samples | None) -> str:
    """A dict is as an .npz file, and an iterable of dicts as a folder of them."""
    if samples is None or isinstance(samples, str | os.PathLike):
        return os.path.expanduser(samples or "")
    _sample_folders.append(tempfile.TemporaryDirectory(prefix="archcast-"))
    folder = Path(_sample_folders[-1].name)
    if isinstance(samples, Mapping):
        return save_arrays(samples, folder / "samples.npz")
    for number, call in zip(range(1, MOST_CALLS + 1), samples, strict=False):
        save_arrays(call, folder / f"call{number:04}.npz")
    return str(folder)


def save_arrays(arrays: Mapping[str, ArrayLike], file: Path) -> str:
    if not isinstance(arrays, Mapping):
        raise TypeError(f"each sample of `data` must be a dict of arrays by input, not {type(arrays).__name__}")
    named: dict[str, Any] = {name: np.asarray(array) for name, array in arrays.items()}
    np.savez(file, **named)
    return str(file)
