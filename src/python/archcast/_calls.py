"""Runs a call of the library as Python users expect: with progress, warnings, ValueError and Ctrl-C."""

import inspect
import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TypedDict, TypeVar

from archcast import _core
from archcast._graphs import Network, NetworkWriter

Result = TypeVar("Result")

POLL_SECONDS = 0.1
# How long Ctrl-C waits for the work to stop. After that, the work goes on stopping in the background.
STOP_SECONDS = 0.5
QUIET_SECONDS = 1  # Shorter work shows no progress.
# The library names an option as the command line does. These have another name here.
KEYWORDS = {
    "column": "columns",
    "limit": "limits",
    "onnxruntime": "$ARCHCAST_ONNXRUNTIME",
    "set": "settings",
}


class ArchcastWarning(UserWarning):
    """A result may be wrong, or some input was not used."""


class Compute(TypedDict, total=False):
    """The keywords that every call takes. `Runner` has their meanings."""

    threads: int
    device: str
    verbose: bool
    network_timeout: float


@dataclass(frozen=True)
class Runner:
    threads: int = 0  # 0 for every core.
    device: str = "auto"  # auto, cpu, cuda or cuda:N. Only networks use it.
    verbose: bool = True  # Progress and notes go to standard error.
    network: Network | None = None  # It makes the network of a point, which gives a space of columns its graphs.
    network_timeout: float = 120  # Seconds after which a call of that counts as failed.

    def run(self, work: Callable[[_core.Call], Result]) -> Result:
        """The work gets a thread of its own, which leaves this one free to report, and to hear Ctrl-C."""
        if not (self.network is None or callable(self.network)) or not self.network_timeout > 0:
            raise ValueError("`network` must be a function of a point, and `network_timeout` above zero")
        writer = None if self.network is None else NetworkWriter(self.network, self.network_timeout)
        call = _core.Call(self.device, whole_number("threads", self.threads, 0, 1024), writer)
        reporter = Reporter(call, self.verbose)
        future: Future[Result] = Future()
        threading.Thread(target=fulfil, args=(future, lambda: work(call)), name="archcast").start()
        try:
            while not wait([future], POLL_SECONDS).done:
                reporter.report()
            reporter.report()
        except BaseException:
            call.cancel()
            wait([future], STOP_SECONDS)
            raise
        finally:
            reporter.draw("")
        try:
            return future.result()
        except _core.UserError as error:
            raise ValueError(with_keywords(str(error))) from None


def fulfil(future: Future[Result], work: Callable[[], Result]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


class Reporter:
    """Passes a call's messages on. Its progress is one line that is drawn over, in a terminal or a notebook."""

    def __init__(self, call: _core.Call, verbose: bool) -> None:
        self.call = call
        self.verbose = verbose and sys.stderr is not None
        self.can_redraw = self.verbose and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self.start = time.monotonic()
        self.line = ""

    def report(self) -> None:
        for is_warning, message in self.call.take_messages():
            self.draw("")
            if is_warning:
                warn(with_keywords(message))
            elif self.verbose:
                print(with_keywords(message), file=sys.stderr)
        seconds = time.monotonic() - self.start
        if self.can_redraw and seconds > QUIET_SECONDS:
            stage = self.call.stage()
            doing = "{}: {}/{}".format(*stage) if stage else "working"
            self.draw(f"{doing}, {seconds:.0f} s")

    def draw(self, line: str) -> None:
        if line != self.line:
            print(f"\r{line:{len(self.line)}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self.line = line


def warn(message: str) -> None:
    """Warns at the user's line that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ArchcastWarning, stacklevel=level)


def with_keywords(message: str) -> str:
    return re.sub(
        r"the option `([\w-]+)`", lambda name: f"`{KEYWORDS.get(name[1], name[1].replace('-', '_'))}`", message
    )


def whole_number(keyword: str, value: int, least: int, most: int) -> int:
    if not (least <= value <= most and value == int(value)):
        raise ValueError(f"`{keyword}` must be a whole number from {least} to {most}, not {value!r}")
    return int(value)
