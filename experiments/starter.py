"""The quickstart's meta-predictor on the starter data: unseen tasks, and tasks of only unseen classes."""

import statistics
from collections import defaultdict
from pathlib import Path

from common import ROOT, Row, archcast, column, marked, mean, overall, predict, read_rows, show, train, work, write_rows
from scipy.stats import spearmanr


def within(runs: list[Row], baseline: str = "") -> list[float]:
    scores = [run["labels"]["accuracy"]["within"] for run in runs]
    return [(score["baselines"][baseline] if baseline else score["model"])["spearman"] for score in scores]


def within_without_task(run: Row) -> float:
    """The same for a model that has the same rows and no task input."""
    rows = [row for row in read_rows(Path(run["run"]) / "split.csv") if row["accuracy"]]
    keys = ("arch", "resolution", "accuracy")
    learned = write_rows(
        "starter/blind.csv", [{key: row[key] for key in keys} for row in rows if row["split"] in ("train", "valid")]
    )
    blind = train(f"starter/{Path(run['run']).name}-blind", "accuracy", f"data.table={learned}", "split.test=0")
    held_out = [{key: row[key] for key in keys} | {"of": row["classes"]} for row in rows if row["split"] == "test"]
    tasks = defaultdict(list)
    for row in predict(blind["run"], held_out):
        tasks[row["of"]].append(row)
    return statistics.fmean(
        spearmanr(column(own, "accuracy"), column(own, "accuracy_pred")).statistic
        for own in tasks.values()
        if len(own) > 2
    )


def noise(rows: list[Row]) -> tuple[float, float]:
    """A label's deviation from the truth, and the within-task Spearman that the truth itself would reach."""
    tasks = defaultdict(list)
    for row in rows:
        tasks[row["task"]].append(row)
    halves = [(column(own, "half1"), column(own, "half2")) for own in tasks.values()]
    agreement = statistics.fmean(spearmanr(*pair).statistic for pair in halves)
    deviation = statistics.fmean((float(row["half1"]) - float(row["half2"])) ** 2 / 4 for row in rows) ** 0.5
    return deviation, (2 * agreement / (1 + agreement)) ** 0.5  # Spearman and Brown's step from halves to the whole


def main() -> None:
    archcast("data", "export", ROOT / "datasets/cifar100-accuracy.h5", "-o", work("starter/labels.csv"))
    rows = read_rows(work("starter/labels.csv"))
    apart = sorted({name for row in rows if row["task"].startswith("apart") for name in row["classes"].split()})
    protocols = {"tasks": [], "classes": [f"split={{by: class, held_out: [{', '.join(apart)}], test: 0.25}}"]}
    lines = []
    for name, settings in protocols.items():
        runs = [
            train(f"starter/{name}-{seed}", "quickstart", "models=[predictor]", f"seed={seed}", *settings)
            for seed in range(3)
        ]
        errors = [overall(runs, "accuracy", "rmse", baseline) for baseline in ("", "classes_macs")]
        ratio = mean((ours / theirs for ours, theirs in zip(*errors, strict=True)), 2)
        coverage = mean(overall(runs, "accuracy", "coverage"), 2)
        latency = [mean(overall(runs, "latency_ms", "mape", baseline), 1) for baseline in ("", "macs")]
        lines.append(
            [
                name,
                *(mean(e, 2) for e in errors),
                ratio,
                mean(within(runs)),
                mean(map(within_without_task, runs)),
                mean(within(runs, "macs")),
                coverage,
                marked(runs, "accuracy"),
                *latency,
            ]
        )
    header = [
        "RMSE",
        "Class count and MACs",
        "Ratio",
        "Within-task Spearman",
        "No task input",
        "MACs",
        "90% coverage",
        "Marked",
        "Latency MAPE",
        "MACs",
    ]
    show(["Unseen architectures and", *header], lines)
    print("Label noise {:.2f} points, which caps the within-task Spearman at {:.3f}".format(*noise(rows)))


if __name__ == "__main__":
    main()
