"""The results of `formula`, beside Operon's (Burlacu et al., 2020)."""

import math
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from bench_common import Machine
from common import Row, data, mean, read_rows, show, work, write_rows
from pyoperon.sklearn import SymbolicRegressor
from sklearn.linear_model import QuantileRegressor

LAWS: dict[str, Callable[[float, float, float], float]] = {
    "2.5 x y / z + 3": lambda x, y, z: 2.5 * x * y / z + 3,
    "max(x y, 4 z) + 0.5": lambda x, y, z: max(x * y, 4 * z) + 0.5,
    "sqrt(x² + y²)": lambda x, y, z: math.hypot(x, y),
    "x sin(1.7 y) + log z": lambda x, y, z: x * math.sin(1.7 * y) + math.log(z),
    "x exp(-y / 2) / (y + z)": lambda x, y, z: x * math.exp(-y / 2) / (y + z),
}


def evolve(machine: Machine, table: Path, *flags: object) -> Row:
    shutil.rmtree(work("bench/formula"), ignore_errors=True)
    return machine.run("formula", table, "--out", work("bench/formula"), *flags)


def baselines(machine: Machine, inputs: list[str], seconds: float, seed: int) -> list[float]:
    """On archcast's split: a linear fit to the four costs for relative error, and Operon on labels and on logs."""
    rows = read_rows(work("bench/formula/rows.csv"))
    x, y = (
        np.array([[float(row[name]) for name in inputs] for row in rows]),
        np.array([float(row["measured"]) for row in rows]),
    )
    train, valid, test = (np.array([row["split"] == part for row in rows]) for part in ("train", "valid", "test"))
    x = x / x[train].mean(0)

    def mape(predicted: np.ndarray, part: np.ndarray) -> float:
        return float(100 * np.nan_to_num(np.abs(predicted[part] / y[part] - 1), nan=np.inf).mean())

    costs = x[:, [inputs.index(name) for name in ("macs", "bytes_in", "bytes_out", "weights")]]
    errors = [mape(QuantileRegressor(alpha=0).fit(costs[train], y[train], 1 / y[train]).predict(costs), test)]
    for forward, back in ((np.asarray, np.asarray), (np.log, np.exp)):
        model = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,fmin,fmax,log,sqrt,square,constant,variable",
            objectives=["r2", "length"],
            max_length=32,
            optimizer_iterations=3,
            generations=10**6,
            max_evaluations=10**12,
            max_time=math.ceil(seconds),
            n_threads=machine.threads,
            random_state=seed,
        ).fit(x[train], forward(y[train]))
        with np.errstate(all="ignore"):
            front = [back(model.evaluate_model(entry["tree"], x)) for entry in model.pareto_front_]
        errors.append(mape(min(front, key=lambda predicted: mape(predicted, valid)), test))
    return errors


def formulas(machine: Machine) -> None:
    random.seed(0)
    lines = []
    for title, law in LAWS.items():
        points = [[random.uniform(0.5, 5) for _ in range(3)] for _ in range(500)]
        table = write_rows("bench/law.csv", [dict(zip("xyzf", [*point, law(*point)], strict=True)) for point in points])
        result = evolve(machine, table, "--label", "f", "--seconds", 20)
        lines.append(
            [title, result["pick"]["expression"], f"{result['pick']['test_error']:.0e}", f"{result['seconds']:.1f}"]
        )
    show(["Law", "Found", "Held-out error", "Seconds"], lines)

    rows = []
    for seed in range(3):
        start = time.perf_counter()
        result = evolve(
            machine, data("gpu-layers/gtx_1080ti.csv"), "--where", "op=conv2d", "--seconds", 60, "--seed", seed
        )
        seconds = time.perf_counter() - start
        print(result["pick"]["expression"])
        rows.append(
            [
                seconds,
                result["pick"]["size"],
                result["pick"]["test_error"],
                *baselines(machine, result["inputs"], seconds, seed),
            ]
        )
    header = ["Seconds", "Instructions", "MAPE %", "Linear in the costs", "Operon", "Operon on logs"]
    show(header, [[mean(column, 1) for column in zip(*rows, strict=True)]])
