"""The loop that finds the best architecture in the fewest trials."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from archcast import _core
from archcast._calls import whole_number
from archcast._model import Model
from archcast._options import Goal, Reading, Space, space_text, split_goal, split_reading
from archcast._tables import Data, TableConverter


class Optimizer:
    """Chooses what to measure next, from what it has been told.

    space: A name, a dict as in a config, or a dict of variables. By default it is that of `start`.
    start: Models to start from. They also predict the labels that trials do not give.
    noisy: Repeats of a trial differ, so one may be asked for again.

    The goal and the limits are given as to `Model.search`. Threads may share an optimiser.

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
        **options: Unpack[Goal],
    ) -> None:
        self._tables = TableConverter()
        aim, self._runner = split_goal(options, self._tables)
        runs = [model._run for model in ([start] if isinstance(start, Model) else start)]
        self._study = self._runner.run(lambda call: _core.make_study(call, runs, space_text(space), aim, noisy))

    def ask(self, n: int = 1) -> pd.DataFrame:
        """The next `n` trials, which count as running until they are told. There are fewer if the space runs out."""
        count = whole_number("n", n, 1, 2000)
        return self._tables.to_frame(self._runner.run(lambda call: self._study.ask(call, count)))

    def tell(self, trials: Data, **options: Unpack[Reading]) -> None:
        """Takes rows with their labels, which need not have been asked for.

        A row with NaN for a label has failed. With a column `state`, that says whether a row is complete, failed or
        running instead.
        """
        read, runner = split_reading({"verbose": self._runner.verbose, **options})
        given = self._tables.to_input(trials)
        runner.run(lambda call: self._study.tell(call, given, read))

    def best(self, n: int = 1) -> pd.DataFrame:
        """The `n` best trials that meet the limits, or with several goals, up to `n` on the front."""
        count = whole_number("n", n, 1, 100_000)
        return self._tables.to_frame(self._runner.run(lambda call: self._study.best(call, count)))
