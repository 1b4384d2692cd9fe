"""Starts the program that comes with the package. It lies outside the package so as not to import pandas."""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path


def onnxruntime_library() -> Path | None:
    """The shared library inside the user's `onnxruntime` package, which is not imported."""
    package = find_spec("onnxruntime")
    if package is None or package.origin is None:
        return None
    return min(Path(package.origin).parent.glob("capi/libonnxruntime.so*"), default=None)


def main() -> None:
    import ssl  # The package imports this module too, and has no need of it.

    environment = {
        "ARCHCAST_ONNXRUNTIME": onnxruntime_library(),
        "ARCHCAST_PYTHON": sys.executable,
        "SSL_CERT_FILE": ssl.get_default_verify_paths().cafile,
    }
    found = {name: str(value) for name, value in environment.items() if value}
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(__file__).with_name("archcast") / "archcast"
    os.execve(program, [str(program), *sys.argv[1:]], found | dict(os.environ))
