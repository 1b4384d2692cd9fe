"""Judges the model of labels on every public set of them. Run it for any change to the statistics.

Arguments: sets, cuts or failures; the default is all. With --development, it uses the half of each set on which
settings are chosen, and which no reported figure has.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from multiprocessing import get_context

import numpy as np
import pandas as pd
import panel_models
from common import Row, show
from panel_models import Predicted
from panel_sets import SETS, Task, half_of
from scipy.stats import kendalltau
from threadpoolctl import threadpool_limits
from tqdm import tqdm

SEEDS = range(10)
SIZES = (20, 50, 200)
FEWEST_HELD_OUT, MOST_HELD_OUT = 25, 500
# So that the panel stays quick, each seed takes only so many of a set's tasks, and the seeds take them in turn.
TASKS_FOR_A_SEED = 6
MODELS = {"archcast": panel_models.ours, "baseline": panel_models.baseline, "XGBoost": panel_models.xgboost}


@cache
def tasks_of(name: str) -> list[Task]:
    return half_of(name, "--development" in sys.argv)


def score(task: Task, learned: np.ndarray, wanted: np.ndarray, predicted: Predicted) -> Row:
    """The median error is also given over that of the learned rows' median.

    The interval score (Gneiting and Raftery, 2007) is taken on the labels' percentile ranks in the whole task. It stays
    proper there, and one loss of 10³⁴ cannot decide it.
    """
    truth = task.values[wanted]
    scores = {
        "tau": np.nan_to_num(kendalltau(predicted.value, truth).statistic),
        "error": np.median(abs(predicted.value - truth)),
        "constant": np.median(abs(np.median(task.values[learned]) - truth)),
        "named": predicted.named,
    }
    if predicted.low is None or predicted.high is None:
        return scores
    levels, counts = np.unique(task.values, return_counts=True)
    percentiles = 100 * (counts.cumsum() - counts / 2) / counts.sum()
    low, high, rank = (np.interp(values, levels, percentiles) for values in (predicted.low, predicted.high, truth))
    return scores | {
        "coverage": np.mean((predicted.low <= truth) & (truth <= predicted.high)),
        "width": np.mean(predicted.high - predicted.low),
        "interval": np.mean(high - low + 20 * (np.maximum(low - rank, 0) + np.maximum(rank - high, 0))),
    }


def in_parallel(work: Callable[[tuple], list[Row]], jobs: Sequence[tuple]) -> pd.DataFrame:
    """The workers are forked, and so have the tasks that were read before."""
    with threadpool_limits(1), get_context("fork").Pool() as pool:
        results = tqdm(pool.imap(work, jobs), desc=work.__name__, total=len(jobs), disable=None)
        return pd.DataFrame([row for rows in results for row in rows])


def draw(task: Task, labels: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(len(task.values))
    return order[:labels], order[labels : labels + MOST_HELD_OUT]


def at_random(job: tuple) -> list[Row]:
    name, index, labels, seed = job
    task = tasks_of(name)[index]
    learned, wanted = draw(task, labels, seed)
    about = {"set": name, "task": index, "labels": labels}
    return [
        about | {"model": title} | score(task, learned, wanted, model(task, learned, wanted, seed))
        for title, model in MODELS.items()
    ]


def sets() -> None:
    jobs = []
    for name in SETS:
        for labels in SIZES:
            large = [at for at, task in enumerate(tasks_of(name)) if len(task.values) >= labels + FEWEST_HELD_OUT]
            count = min(len(large), TASKS_FOR_A_SEED)
            jobs += [
                (name, large[(seed * count + at) % len(large)], labels, seed) for seed in SEEDS for at in range(count)
            ]
    scores = in_parallel(at_random, jobs)
    # Where most of a task's labels are equal, a constant has no error to compare with.
    scores["error"] /= scores["constant"].where(scores["constant"] > 0)
    lines = []
    for (title, size), group in scores.groupby(["set", "labels"], sort=False):
        by_model = group.groupby("model", sort=False)
        figures = {
            "{:.3f}": by_model["tau"].mean(),
            "{:.2f}": by_model["error"].median(),
            "{:.1%}": by_model["coverage"].mean().dropna(),
            "{:.1f}": by_model["interval"].mean().dropna(),
        }
        cells = [" / ".join(map(form.format, values)) for form, values in figures.items()]
        lines.append([title, size, *cells, f"{by_model['named'].mean()['archcast'] / int(str(size)):.1%}"])
    print("Each cell has " + " / ".join(MODELS))
    show(["Set", "Labels", "τ", "Median error", "Coverage", "Interval score", "Named"], lines)


def across(job: tuple) -> list[Row]:
    """Learns from up to 200 rows of the quarter at one end, and predicts the quarter at the other."""
    name, cut, start, seed = job
    task, rng = tasks_of(name)[0], np.random.default_rng(seed)
    assert task.sizes is not None
    key = task.values if cut == "label" else task.sizes[cut].to_numpy()
    order = np.lexsort((rng.random(len(key)), key if start == "low" else -key))
    quarter = len(order) // 4
    learned, wanted = rng.permutation(order[:quarter])[:200], order[-quarter:]
    log_macs = np.log(task.sizes["macs"].to_numpy())
    line = np.polyval(np.polyfit(log_macs[learned], task.values[learned], 1), log_macs[wanted])
    scores = score(task, learned, wanted, panel_models.ours(task, learned, wanted, seed))
    return [{"set": name, "cut": cut, "start": start, "line": np.median(abs(line - task.values[wanted]))} | scores]


def cuts() -> None:
    names = [name for name in SETS if tasks_of(name)[0].sizes is not None]
    ends = [(cut, start) for cut in ("macs", "depth", "label") for start in ("low", "high")]
    scores = in_parallel(across, [(name, *end, seed) for name in names for end in ends for seed in SEEDS])
    means = scores.groupby(["set", "cut", "start"], sort=False).mean().reset_index()
    lines = [
        [row.set, f"{row.start} {row.cut}", f"{row.coverage:.0%}", f"{row.error:.3g}", f"{row.line:.3g}"]
        + [f"{row.width:.3g}"]
        for row in means.itertuples()
    ]
    show(["Set", "Learned from", "Coverage", "Median error", "That of a line in log MACs", "Mean width"], lines)


def spoiled(job: tuple) -> list[Row]:
    """The same 200 rows, clean and with ten of their labels replaced by that of a failed run."""
    name, failed, seed = job
    task = tasks_of(name)[0]
    learned, wanted = draw(task, 200, seed)
    values = task.values.copy()
    values[learned[:10]] = failed
    return [
        {"set": name, "table": title} | score(task, learned, wanted, panel_models.ours(version, learned, wanted, seed))
        for title, version in (("clean", task), ("spoiled", replace(task, values=values)))
    ]


def failures() -> None:
    failed = dict.fromkeys(("DyNAS-T", "MOOFA", "Accel-NASBench", "NAS-Bench-101", "FlexiBERT"), 10)
    failed |= dict.fromkeys(("HW-GPT-Bench perplexity", "HELP on OFA"), 9999)
    for name in failed:
        tasks_of(name)
    scores = in_parallel(spoiled, [(name, value, seed) for name, value in failed.items() for seed in SEEDS])
    means = scores.groupby(["table", "set"]).mean()
    clean, bad = means.loc["clean"], means.loc["spoiled"]
    ratios = bad / clean
    lines = [
        [name, *(f"{ratios.at[name, key]:.2f}×" for key in ("error", "width"))]
        + [f"{table.at[name, 'named']:.1f}" for table in (bad, clean)]
        for name in failed
    ]
    show(["10 of 200 labels failed", "Median error", "Mean width", "Rows named", "Named if clean"], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, cuts, failures)}
    for wanted in [word for word in sys.argv[1:] if not word.startswith("--")] or parts:
        parts[wanted]()
