"""`optimize` beside Optuna's samplers. A trial is one distinct architecture.

Arguments: nb201, limits, others, goals, warm, asking or machine; the default is all. With --development, `others` and
`warm` run archcast alone, with other seeds and on NAS-Bench-Graph's validation accuracies. Those choose settings.
"""

import json
import os
import random
import shutil
import statistics
import sys
import time
from collections.abc import Sequence

import numpy as np
import objectives
import optuna
import transfer
import tuners
from common import ROOT, Row, archcast, column, mean, read_rows, show, train, work, write_rows
from objectives import Hartmann, Objective

DEVELOPMENT = "--development" in sys.argv
METHODS = ["archcast"] if DEVELOPMENT else ["archcast", *tuners.SAMPLERS]
RUNS = 20


def optimize(objective: Objective, budget: int, seed: int, *runs: object) -> list[float]:
    out = work(f"optimizing/run-{os.getpid()}")
    archcast("optimize", *runs, *objective.flags(), "--budget", budget, "--seed", seed, "--out", out)
    rows = read_rows(out / "trials.csv")
    shutil.rmtree(out)
    if len(rows) < budget or any(row["state"] != "complete" for row in rows):
        sys.exit(f"a trial of {objective.name} could not be looked up")
    return [
        float(row[objective.label]) if float(row.get("latency_ms", 0)) <= objective.limit else np.nan for row in rows
    ]


def regrets(objective: Objective, method: str, budget: int, seed: int, *runs: object) -> np.ndarray:
    """After each trial, how far the best within the limit lies below the optimum."""
    kept = work(f"optimizing/{method}/{objective.name}-{budget}-{seed}.json")
    if not kept.exists():
        is_ours = method not in tuners.SAMPLERS
        values = optimize(objective, budget, seed, *runs) if is_ours else tuners.tune(objective, method, budget, seed)
        kept.write_text(json.dumps(values))
    return objective.optimum - np.fmax.accumulate(json.loads(kept.read_text()))


def spread_over[T](tasks: Sequence[T]) -> list[tuple[T, int]]:
    """Each task with equally many seeds, so that there are at least 20 runs. No two have the same seed."""
    count = len(tasks) * -(-RUNS // len(tasks))
    return [(tasks[run % len(tasks)], run + 1000 * DEVELOPMENT) for run in range(count)]


def mean_and_error(values: Sequence[float], digits: int) -> str:
    return f"{statistics.fmean(values):.{digits}f} ± {statistics.stdev(values) / len(values) ** 0.5:.{digits}f}"


def percent_of_range(objective: Objective, regret: float) -> float:
    return 100 * regret / (objective.optimum - objective.median)


def nb201() -> None:
    lines = []
    for objective in map(objectives.nb201, objectives.NB201_DATA_SETS):
        curves = [
            np.array([regrets(objective, method, 80, seed) for _, seed in spread_over([objective])])
            for method in METHODS
        ]
        for trials in (50, 80):
            bests = [mean_and_error([*(objective.optimum - curve[:, trials - 1])], 2) for curve in curves]
            lines.append([objective.name, trials, *bests, f"{objective.optimum:.2f}"])
    show(["Best accuracy", "Trials", *METHODS, "Optimum"], lines)


def limits() -> None:
    runs = spread_over(objectives.nb201_within_limits())
    figures = [
        mean_and_error([regrets(objective, method, 60, seed)[-1] for objective, seed in runs], 3) for method in METHODS
    ]
    show(["Points below the optimum", *METHODS], [[f"60 trials, {len(runs)} runs", *figures]])


def others() -> None:
    groups: dict[str, Sequence[Objective]] = {
        "TransNAS macro": objectives.transnas(),
        "NAS-Bench-Graph": objectives.graph("val_acc" if DEVELOPMENT else "test_acc"),
    } | ({} if DEVELOPMENT else {"Hartmann-6": [Hartmann()]})
    lines = []
    for title, tasks in groups.items():
        runs = spread_over(tasks)
        shares = [
            [percent_of_range(task, regrets(task, method, 50, seed)[-1]) for task, seed in runs] for method in METHODS
        ]
        lines.append([title, len(runs), *(mean_and_error(own, 1) for own in shares)])
    show(["Regret after 50 trials, % of the optimum less the median", "Runs", *METHODS], lines)


def hypervolume(points: np.ndarray) -> float:
    """What the points dominate in the unit cube, where less is better. It is summed in slices along the first goal."""
    points, volume = points[np.argsort(points[:, 0])], 0.0
    front = np.empty((0, 2))
    for point, end in zip(points, [*points[1:, 0], 1], strict=True):
        if not (front <= point[1:]).all(1).any():
            front = np.vstack([front[~(front >= point[1:]).all(1)], point[1:]])
            front = front[np.argsort(front[:, 0])]
        volume += (end - point[0]) * np.diff(front[:, 0], append=1) @ (1 - front[:, 1])
    return volume


def goals() -> None:
    """Accuracy and two devices. The volume is measured from the median accuracy and the highest latencies."""
    cells, timed = objectives.nb201("CIFAR10"), objectives.nb201_within_limits()
    losses = np.column_stack([np.negative(cells.values), timed[0].latencies, timed[-1].latencies])

    ends = [np.median(losses[:, 0]), *losses[:, 1:].max(0)]
    scaled = np.minimum((losses - losses.min(0)) / (ends - losses.min(0)), 1)
    best, figures = hypervolume(scaled), []
    for method in ("archcast", "TPE", "NSGA-II"):
        found = [tuners.tried_for_goals(cells, losses, method, 60, seed) for _, seed in spread_over([cells])]
        figures.append(mean_and_error([100 * (1 - hypervolume(scaled[rows]) / best) for rows in found], 2))
    show(["Hypervolume regret, %", "archcast", "TPE", "NSGA-II"], [["60 trials", *figures]])


def warm() -> None:
    """Each task starts from a model of 300 labels on each of the other six."""
    runs = spread_over(list(zip(objectives.transnas(), transfer.transnas(), strict=True)))
    cold = [percent_of_range(task, regrets(task, "archcast", 50, seed)[-1]) for (task, _), seed in runs]
    curves = [
        [percent_of_range(task, regret) for regret in regrets(task, "warm", 20, seed, known.run)]
        for (task, known), seed in runs
    ]
    figures = [mean_and_error([curve[trials - 1] for curve in curves], 1) for trials in (1, 5, 10, 20)]
    show(["Regret %, 50 cold trials", "1 warm", "5", "10", "20"], [[mean_and_error(cold, 1), *figures]])


def seconds_of_gp_sampler(objective: Objective, points: list[Sequence[object]], values: list[float]) -> float:
    study, variables = tuners.new_study("GP", 0), tuners.distributions(objective)
    for point, value in zip(points, values, strict=True):
        study.add_trial(
            optuna.trial.create_trial(
                params=dict(zip(variables, point, strict=True)), distributions=variables, value=value
            )
        )
    times = []
    for _ in range(3):
        start = time.perf_counter()
        trial = study.ask(variables)
        times.append(time.perf_counter() - start)
        study.tell(trial, statistics.fmean(values))
    return statistics.median(times)


def asking() -> None:
    """archcast's time is that of the whole `suggest` process, and Optuna's that of one call."""
    cells, hartmann, rng, lines = objectives.nb201("CIFAR10"), Hartmann(), random.Random(0), []
    for count in (100, 1000):
        picks = rng.sample(range(len(cells.values)), count)
        points = [[round(rng.random(), 3) for _ in range(6)] for _ in range(count)]
        histories: list[tuple[Objective, list[Row], list[Sequence[object]], list[float]]] = [
            (
                cells,
                [cells.architectures[at] for at in picks],
                [cells.variables[at] for at in picks],
                [cells.values[at] for at in picks],
            ),
            (
                hartmann,
                [{f"x{at + 1}": x for at, x in enumerate(point)} for point in points],
                [*points],
                [*map(hartmann.value, points)],
            ),
        ]
        for objective, rows, variables, values in histories:
            name = f"optimizing/asking-{objective.name}-{count}"
            source = write_rows(
                f"{name}.csv", [row | {objective.label: value} for row, value in zip(rows, values, strict=True)]
            )
            settings = [
                f"space={objective.flags()[1]}",
                f"data.table={source}",
                f"data.labels=[{objective.label}]",
                "model.network=if_needed",
            ]
            flags = [
                train(name, "accuracy", *settings)["run"],
                "--maximize",
                objective.label,
                "-n",
                1,
                "-o",
                work("picks.csv"),
            ]
            ours = statistics.median(archcast("suggest", *flags)["seconds"] for _ in range(3))
            lines.append(
                [objective.name, count, f"{ours:.2f}", f"{seconds_of_gp_sampler(objective, variables, values):.2f}"]
            )
    show(["Seconds for one more trial", "After", "archcast", "GP"], lines)


def machine() -> None:
    """The whole job on this machine, three times. The best three of each are timed twice more."""
    limit, lines, changes = 14, [], []
    for seed in range(3):
        shutil.rmtree(out := work("optimizing/machine"), ignore_errors=True)
        goal = ["--maximize", "accuracy", "--limit", f"latency_ms={limit}", "--budget", 25, "-n", 3, "--seed", seed]
        done = archcast(
            "optimize", ROOT / "models/ofa-imagenet.safetensors", "--runtime", "onnxruntime", *goal, "--out", out
        )
        winners = write_rows(
            "optimizing/winners.csv", [{key: row[key] for key in ("arch", "resolution")} for row in done["best"]]
        )
        again = []
        for repeat in (out / "again-1.csv", out / "again-2.csv"):
            archcast("measure", "networks", winners, "--runtime", "onnxruntime", "--repeats", 21, "-o", repeat)
            again.append(column(read_rows(repeat), "latency_ms"))
        changes += [100 * abs(second / first - 1) for first, second in zip(*again, strict=True)]
        timings = [" ".join(f"{value:.2f}" for value in own) for own in (column(done["best"], "latency_ms"), *again)]
        lines.append([seed, f"{done['seconds']:.0f}", mean(column(done["best"], "accuracy_pred"), 2), *timings])
    show(["Seed", "Seconds", "Predicted accuracy", "Measured ms", "Again", "Once more"], lines)
    print(f"Two timings of a winner differ by {statistics.fmean(changes):.1f}%, and at most {max(changes):.1f}%\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nb201, limits, others, goals, warm, asking, machine)}
    for chosen in [word for word in sys.argv[1:] if not word.startswith("--")] or parts:
        parts[chosen]()
