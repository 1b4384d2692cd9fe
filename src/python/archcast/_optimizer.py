"""The loop that finds the best architecture in the fewest trials."""

import os
import weakref
from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from archcast import _core
from archcast._calls import whole_number
from archcast._model import Model
from archcast._options import Goal, Reading, Space, space_text, split_goal, split_reading
from archcast._tables import Data, PathLike, TableConverter, as_frame, as_path

PICKLE_VERSION = 1
# A notebook's cell that is run again opens its folder while the optimiser from before is still alive.
_by_folder: "weakref.WeakValueDictionary[str, Optimizer]" = weakref.WeakValueDictionary()


class Optimizer:
    """Chooses what to measure next, from what it has been told.

    space: A name, a dict as in a config, or a dict of variables. By default it is that of `start`.
    start: Models to start from. They also predict the labels that trials do not give.
    noisy: Repeats of a trial differ, so one may be asked for again.
    steps: Those of a whole trial, if trials are to `report` as they go.
    out: A folder that keeps the trials and a page of them. If it has some, the optimiser goes on from them.

    The goal and the limits are given as to `Model.search`. Threads may share an optimiser. It pickles with its trials,
    and the copy has no folder.

    >>> optimizer = Optimizer({"depth": {"low": 1, "high": 40, "integer": True}}, minimize="loss")
    >>> for _ in range(15):
    ...     trials = optimizer.ask()
    ...     optimizer.tell(trials.assign(loss=(trials["depth"] - 17) ** 2))
    >>> optimizer.best().to_dict("records")
    [{'depth': 17, 'loss': 0.0}]
    """

    def __init__(
        self,
        space: Space | None = None,
        *,
        start: Model | Sequence[Model] = (),
        noisy: bool = False,
        steps: int | None = None,
        out: PathLike | None = None,
        **options: Unpack[Goal],
    ) -> None:
        if (candidates := options.get("candidates")) is not None and (rows := as_frame(candidates)) is not None:
            options["candidates"] = rows
        self._tables = TableConverter()
        aim, self._runner = split_goal(options, self._tables)
        models = [start] if isinstance(start, Model) else list(start)
        whole = 0 if steps is None else whole_number("steps", steps, 1, _core.MOST_STEPS)
        folder = "" if out is None else os.path.realpath(as_path(out))
        if (before := _by_folder.get(folder)) is not None:
            before._study.close()
        arguments = (space_text(space), aim, noisy, whole, folder)
        self._study: _core.Study = self._runner.run(
            lambda call: _core.make_study(call, [model._run_for(call) for model in models], *arguments)
        )
        self._settings = {"start": models, "noisy": noisy, "steps": steps, **options}
        if folder:
            _by_folder[folder] = self

    def ask(self, n: int = 1) -> pd.DataFrame:
        """The next `n` trials, which count as running until they are told. There are fewer if the space runs out."""
        count = whole_number("n", n, 1, 2000)
        return self._tables.to_frame(self._runner.run(lambda call: self._study.ask(call, count)))

    def tell(self, trials: Data, **options: Unpack[Reading]) -> None:
        """Takes rows with their labels, which need not have been asked for.

        A row with NaN for a label has failed. With a column `state`, that says whether a row is complete, failed or
        running instead. With `steps`, rows that have a column `step` are learning curves.
        """
        read, runner = split_reading({"verbose": self._runner.verbose, **options})
        given = self._tables.to_input(trials)
        runner.run(lambda call: self._study.tell(call, given, read))

    def report(self, trial: Data) -> bool:
        """Takes a trial with a `step` from 1 up and its labels there, and says whether to go on with it.

        Otherwise the trial has ended, and need not be told: it is stopped, at its last step, or has diverged to NaN.

        >>> optimizer = Optimizer({"rate": {"low": 0, "high": 1}}, minimize="loss", steps=20)
        >>> for _ in range(12):
        ...     trial = optimizer.ask().to_dict("records")[0]
        ...     for step in range(1, 21):
        ...         if not optimizer.report(trial | {"step": step, "loss": 1 / step + abs(trial["rate"] - 0.3)}):
        ...             break
        >>> sorted(set(optimizer.trials()["state"]))
        ['complete', 'stopped']
        """
        given = self._tables.to_input(trial)
        return self._runner.run(lambda call: self._study.report(call, given))

    def retry(self) -> None:
        """Has the failed trials asked for again, before any other."""
        self._runner.run(lambda _: self._study.retry())

    def best(self, n: int | None = None) -> pd.DataFrame:
        """The best trial that meets the limits, or with several goals the whole front. With `n`, up to so many."""
        count = None if n is None else whole_number("n", n, 1, 100_000)
        return self._tables.to_frame(self._runner.run(lambda call: self._study.best(call, count)))

    def trials(self) -> pd.DataFrame:
        """A row for each trial so far, with its labels and its `state`."""
        return self._tables.to_frame(self._study.tables()[0])

    def curves(self) -> pd.DataFrame:
        """A row for each step that has been reported."""
        return self._tables.to_frame(self._study.tables()[1])

    def _take_up(self, trials: _core.Frame, curves: _core.Frame) -> None:
        self._runner.run(lambda call: self._study.take_up(call, trials, curves))

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": PICKLE_VERSION,
            "space": self._study.space(),
            "settings": self._settings,
            "tables": [_core.format_csv(table) for table in self._study.tables()],
            "models": self._tables.models,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > PICKLE_VERSION:
            raise ValueError("this optimiser was pickled by a newer archcast")
        Optimizer.__init__(self, state["space"], **state["settings"])
        texts = state["tables"]
        for file, model in state["models"].items():
            texts = [text.replace(file, self._tables.file_of(model)) for text in texts]
        self._take_up(*map(_core.parse_csv, texts))
