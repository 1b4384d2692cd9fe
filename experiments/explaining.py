"""Whether the intervals of `explain` hold, on labels from a known formula."""

import math
import random
import shutil
import statistics
from pathlib import Path
from typing import Any

import pandas as pd
from common import ROOT, archcast, show, work

SEEDS = 20
ACTIVATIONS = {"relu": -1, "gelu": 2, "tanh": -1}
SPACE = """{kind: columns, variables: {act: [relu, gelu, tanh], depth: {low: 1, high: 5, integer: true},
  lr: {low: 1e-4, high: 0.1, log: true}, colour: [red, blue]}}"""


def true_effect(variable: str, choice: str) -> float:
    """Each variable's effects average to 0."""
    if variable == "lr":
        return 0.75 - (math.log10(float(choice)) + 2.5) ** 2
    if variable == "depth":
        return 0.5 * (float(choice) - 3)
    return ACTIVATIONS.get(choice, 0)


def write_trials(name: str, count: int, rng: random.Random) -> Path:
    rows = []
    for _ in range(count):
        row: dict[str, Any] = {"act": rng.choice(list(ACTIVATIONS)), "depth": rng.randint(1, 5)}
        row |= {"lr": 10 ** rng.uniform(-4, -1), "colour": rng.choice(["red", "blue"])}
        effects = sum(true_effect(variable, str(choice)) for variable, choice in row.items())
        rows.append(row | {"accuracy": 70 + effects + rng.gauss(0, 0.3)})
    pd.DataFrame(rows).to_csv(file := work(f"explaining/{name}.csv"), index=False)
    return file


def train(name: str, count: int, rng: random.Random) -> Path:
    shutil.rmtree(run := work(f"explaining/{name}"), ignore_errors=True)
    settings = [f"space={SPACE}", f"data.table={write_trials(name, count, rng)}", "split.test=0"]
    archcast("train", ROOT / "configs/accuracy.yaml", "--out", run, *(f"--set={setting}" for setting in settings))
    return run


def coverage(count: int) -> list[object]:
    covered, widths = [], []
    for seed in range(SEEDS):
        (label,) = archcast("explain", train("run", count, random.Random(seed)), "--seed", seed)["labels"]
        for effect in (effect for variable in label["variables"] for effect in variable["choices"]):
            covered.append(effect["lo"] <= true_effect(effect["variable"], effect["choice"]) <= effect["hi"])
            widths.append(effect["hi"] - effect["lo"])
    return [count, f"{statistics.mean(covered):.2f}", f"{statistics.mean(widths):.2f}"]


if __name__ == "__main__":
    show(["Labels", "90% coverage", "Mean width, points"], [coverage(count) for count in (20, 50, 200)])
