"""Other tuners' parameters as variables of a space. A tuner's value is a number, and a cell is what the space has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

SAMPLES = 300


@dataclass(frozen=True)
class Choices:
    """The value of a choice is its position."""

    cells: tuple[Any, ...]

    @staticmethod
    def of(choices: Sequence[object]) -> "Choices":
        """Numbers stay themselves, so that their order is known."""
        numbers = {
            one for one in choices if type(one) in (int, float) and isinstance(one, int | float) and abs(one) < 1e15
        }
        return Choices(tuple(choices if len(numbers) == len(choices) else (f"c{at}" for at in range(len(choices)))))

    def setting(self) -> dict[str, Any]:
        return {"choices": list(self.cells)}

    def levels(self) -> int:
        return len(self.cells)

    def is_discrete(self) -> bool:
        return True

    def holds(self, value: float) -> bool:
        return value in range(len(self.cells))

    def cell(self, value: float) -> object:
        return self.cells[int(value)]

    def value(self, cell: object) -> float:
        return self.cells.index(cell)

    def samples(self, rng: np.random.Generator) -> list[float]:
        return [float(value) for value in rng.permutation(len(self.cells))[:SAMPLES]]

    def joined(self, earlier: "Parameter") -> "Parameter | None":
        """One that holds the values of both. None if they do not go together."""
        return self if earlier == self else None


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    step: float | None = None  # Values lie so far apart, from `low` on.

    def is_plain(self) -> bool:
        """Whether a space can have its very numbers. Otherwise it has their positions."""
        fits = max(-self.low, self.high) <= 1e15 and (self.low if self.log else self.high - self.low) >= 1e-30
        return fits and (self.step is None or (self.step == 1 and self.low == round(self.low)))

    def is_discrete(self) -> bool:
        return self.step is not None and (
            self.is_plain() or (not self.log and (self.high - self.low) / self.step <= 1e15)
        )

    def setting(self) -> dict[str, Any]:
        return {
            "low": self.cell(self.low),
            "high": self.cell(self.high),
            "integer": self.is_discrete(),
            "log": self.log and self.is_plain(),
        }

    def levels(self) -> int:
        return 16

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high and math.isclose(self.snapped(value), value)

    def snapped(self, value: float) -> float:
        if self.step is not None:
            value = self.low + round((value - self.low) / self.step) * self.step
        return min(max(value, self.low), self.high)

    def cell(self, value: float) -> float:
        if self.is_plain():
            return round(value) if self.step else value
        if self.step and self.is_discrete():
            return round((value - self.low) / self.step)
        low, own, high = (math.log(number) if self.log else number / 2 for number in (self.low, value, self.high))
        return (own - low) / (high - low)

    def value(self, cell: float) -> float:
        if self.is_plain():
            return float(cell)
        return self.snapped(self.low + cell * self.step) if self.step and self.is_discrete() else self.at(cell)

    def at(self, share: float) -> float:
        if self.log:
            return self.snapped(math.exp((1 - share) * math.log(self.low) + share * math.log(self.high)))
        return self.snapped((1 - share) * self.low + share * self.high)

    def samples(self, rng: np.random.Generator) -> list[float]:
        return list({self.at(share) for share in (0, 1, *rng.random(SAMPLES))})

    def joined(self, earlier: "Parameter") -> "Parameter | None":
        if not isinstance(earlier, Range) or (self.log and earlier.low <= 0):
            return None
        low, high = min(self.low, earlier.low), max(self.high, earlier.high)
        if self.step is not None:
            low = self.low - math.ceil((self.low - low) / self.step - 1e-9) * self.step
        return replace(self, low=low, high=high)


Parameter: TypeAlias = Choices | Range
