"""A user's function that makes the network of a point."""

import json
import os
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

# It gives an ONNX model, the path of one, or a PyTorch module with its example inputs.
Network: TypeAlias = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class NetworkWriter:
    """What the library calls. It returns why it has failed, or nothing."""

    network: Network
    timeout: float

    def __call__(self, point: str, file: Path) -> str:
        future: Future[str] = Future()
        # A thread cannot be killed, so one that hangs is left behind.
        threading.Thread(target=lambda: future.set_result(self.attempt(point, file)), daemon=True).start()
        return future.result() if wait([future], self.timeout).done else f"it took over {self.timeout:g} s"

    def attempt(self, point: str, file: Path) -> str:
        try:
            write(self.network(json.loads(point)), file)
        except BaseException:  # Such as sys.exit(), which would otherwise leave the caller waiting.
            return traceback.format_exc()
        return ""


def write(result: Any, file: Path) -> None:  # noqa: ANN401
    if isinstance(result, tuple) and len(result) == 2 and hasattr(result[0], "named_parameters"):
        export(*result, file=file)
    elif isinstance(result, str | os.PathLike):
        file.symlink_to(Path(result).resolve(strict=True))  # Its external data lies beside the real file.
    elif isinstance(result, bytes) or hasattr(result, "SerializeToString"):
        file.write_bytes(result if isinstance(result, bytes) else result.SerializeToString())
    else:
        raise TypeError(f"it gave a {type(result).__name__}, and must give an ONNX model, a path, or (module, inputs)")


def export(module: Any, inputs: Any, file: Path) -> None:  # noqa: ANN401
    """By tracing, which takes a tenth of the time of `torch.export`."""
    import onnx
    import torch

    arguments = tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)
    with warnings.catch_warnings():
        # The filters are those of every thread, so archcast's own warnings must still pass.
        warnings.filterwarnings("ignore", module="torch")
        for category in (DeprecationWarning, torch.jit.TracerWarning):
            warnings.simplefilter("ignore", category)
        # Otherwise it stores equal weights once, as those of new norms are, and they would count once.
        torch.onnx.export(module, arguments, file, dynamo=False, opset_version=17, keep_initializers_as_inputs=True)
    model = onnx.load(file)
    weights = {tensor.name for tensor in model.graph.initializer}
    real_inputs = [one for one in model.graph.input if one.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(real_inputs)
    onnx.save(model, file)
