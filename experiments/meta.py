"""The meta-predictor on MetaD2A's NAS-Bench-201 accuracies, beside the same model with no task input."""

import random
import statistics
from pathlib import Path

from common import Row, column, cost, data, features, mean, overall, predict, read_rows, show, table, train, write_rows
from scipy import stats

SEEDS = range(3)
EMBED = ["--size", "64", "--per-class", "20"]  # the images are 32×32
# These are the head and the scale that configs/meta.yaml comes to. With a skewed scale, the baseline would rank worse.
SAME_HEAD = ["space=nb201", "model.inducing=384", "data.labels={accuracy: {transform: linear}}"]
TARGETS = {"cifar10": ("cifar10", "CIFAR10"), "cifar100": ("cifar100/train", "CIFAR100")}


def with_tasks(name: str, rows: list[Row], *settings: str) -> list[Row]:
    tasks = features("imagenet32", "imagenet32", *EMBED)
    shared = ["space=nb201", f"data.table={write_rows(f'meta/{name}.csv', rows)}", f"data.tasks={tasks}", *settings]
    return [train(f"meta/{name}-{seed}", "meta", *shared, f"seed={seed}") for seed in SEEDS]


def without_tasks(name: str, runs: list[Row]) -> list[Row]:
    """Learns from the same rows as each run, and is judged on each of its test rows."""
    results = []
    for seed, run in enumerate(runs):
        rows = [
            {key: row[key] for key in ("arch", "accuracy", "split")}
            for row in read_rows(Path(run["run"]) / "split.csv")
        ]
        learned = write_rows(
            "meta/blind.csv", [row | {"split": "train"} for row in rows if row["split"] in ("train", "valid")]
        )
        blind = train(f"meta/{name}-blind-{seed}", "accuracy", *SAME_HEAD, f"data.table={learned}", f"seed={seed}")
        results.append(blind | {"pearson": pearson(blind, [row for row in rows if row["split"] == "test"])})
    return results


def pearson(run: Row, rows: list[Row]) -> float:
    answer = predict(run["run"], rows)
    return stats.pearsonr(column(answer, "accuracy"), column(answer, "accuracy_pred")).statistic


def with_other_features(run: Row, rows: list[Row], seed: int) -> float:
    tasks = sorted({row["classes"] for row in rows})
    random.Random(seed).shuffle(tasks)
    other = dict(zip(tasks, tasks[1:] + tasks[:1], strict=True))
    return pearson(run, [row | {"classes": other[row["classes"]]} for row in rows])


def transfer(runs: list[Row], truth: str, *flags: object) -> list[str]:
    """Spearman over all 15,625 cells, and the mean and the best true accuracy of the five predicted best."""
    cells = read_rows(data("nb201/nats_bench.csv"))
    rows = [{"arch": cell["ArchitectureString"], "truth": cell[f"{truth}TestAccuracy200Epochs"]} for cell in cells]
    answers = [sorted(predict(run["run"], rows, *flags), key=lambda row: -float(row["accuracy_pred"])) for run in runs]
    return [
        mean(stats.spearmanr(column(answer, "truth"), column(answer, "accuracy_pred")).statistic for answer in answers),
        *(mean((pick(column(answer[:5], "truth")) for answer in answers), 2) for pick in (statistics.fmean, max)),
    ]


def main() -> None:
    rows = table("diffusionnag-nb201")
    marked = [row | {"split": "test" if int(row["task"]) % 5 == 0 else "train"} for row in rows]
    by_task = with_tasks("tasks", marked)
    by_class = with_tasks("classes", rows, "split.by=class")
    blind = {"tasks": without_tasks("tasks", by_task), "classes": without_tasks("classes", by_class)}
    held_out = [row for row in marked if row["split"] == "test"]
    lines = [
        [title, mean(overall(runs, "accuracy", "pearson")), mean(column(blind[name], "pearson")), cost(runs)]
        for title, name, runs in (("Unseen tasks", "tasks", by_task), ("Unseen classes", "classes", by_class))
    ]
    swapped = mean(with_other_features(run, held_out, seed) for seed, run in enumerate(by_task))
    show(
        ["Held out", "Pearson", "No task input", "Cost"],
        [*lines, ["Unseen tasks, given others' features", swapped, "", ""]],
    )

    lines = []
    for name, (below, truth) in TARGETS.items():
        task = features(name, below, *EMBED)
        lines.append([name, "With the task, trained by task", *transfer(by_task, truth, "--task", task)])
        lines.append([name, "With the task, trained by class", *transfer(by_class, truth, "--task", task)])
        lines.append([name, "No task input", *transfer(blind["tasks"], truth)])
    show(["Images", "Model", "Spearman", "Mean of the top 5", "Best of the top 5"], lines)


if __name__ == "__main__":
    main()
