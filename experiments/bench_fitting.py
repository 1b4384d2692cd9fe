"""Fitting: from few labels, in memory, from millions of rows, and on a busy machine."""

import statistics
import subprocess
import sys

from bench_common import Machine, label_table
from common import cost, show

# What a user would otherwise write: one-hot features, and 400 trees.
XGBOOST_SCRIPT = """
import csv, sys
import numpy as np
import xgboost
rows = list(csv.DictReader(open(sys.argv[1])))
operations = [f"{k}-{e}" for k in (3, 5, 7) for e in (3, 4, 6)]
slots = [row["arch"].split("_") for row in rows]
x = [[slot[2:] == op for slot in s for op in operations] + [int(row["resolution"])] for s, row in zip(slots, rows)]
model = xgboost.XGBRegressor(n_estimators=400, n_jobs=int(sys.argv[2]))
model.fit(np.array(x, dtype=float), [float(row["accuracy"]) for row in rows])
"""


def median_training(machine: Machine, repeats: int, *settings: str) -> float:
    return statistics.median(machine.train("run", "accuracy", *settings)["seconds"] for _ in range(repeats))


def fitting(machine: Machine) -> None:
    table = label_table("few", 50)
    ours = median_training(machine, 7, f"data.table={table}", "split.test=0")
    script = [sys.executable, "-c", XGBOOST_SCRIPT, str(table), str(machine.threads)]
    theirs = machine.median_seconds(lambda: subprocess.run(script, check=True), 7)
    show(
        ["Few labels", "archcast, s", "XGBoost script, s"],
        [
            ["train on 50, the whole process", f"{ours:.2f}", f"{theirs:.2f}"],
            ["fit() to 100, in memory", f"{machine.native('refit')['seconds']:.3f}", ""],
        ],
    )


def memory(machine: Machine) -> None:
    sizes = (200_000, 2_000_000)
    runs = [machine.train("run", "accuracy", f"data.table={label_table('large', rows)}") for rows in sizes]
    show(
        ["train, by labelled rows", "Cost"], [[f"{rows:,}", cost([run])] for rows, run in zip(sizes, runs, strict=True)]
    )


def contention(machine: Machine) -> None:
    """The two settings take turns, so that a slow spell of the machine falls on both."""
    lines = []
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            for rows in (500, 2000):
                settings = f"data.table={label_table('labels', rows)}", "train.patience=0"
                sides = machine, Machine(machine.device, 1)
                turns = [[median_training(side, 1, *settings) for side in sides] for _ in range(5)]
                lines.append([rows, *(f"{statistics.median(times):.2f}" for times in zip(*turns, strict=True))])
        finally:
            busy.kill()
    show(["train beside one busy process, by rows", f"{machine.threads} threads, s", "1 thread, s"], lines)
