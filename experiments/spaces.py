"""Rank correlation in spaces of cells and columns, beside XGBoost on the same rows.

Arguments: nb101, encoder, accel, others, nb201 or score; the default is all. With --development, it uses the rows on
which settings are chosen, and which no reported figure has.
"""

import json
import random
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import benchmarks
import numpy as np
from common import ROOT, Row, archcast, column, cost, mean, predict, show, train, work, write_rows
from scipy.stats import kendalltau
from sklearn.feature_extraction import DictVectorizer
from xgboost import XGBRegressor

DEVELOPMENT = "--development" in sys.argv
FOLDER = "spaces-development" if DEVELOPMENT else "spaces"
SEEDS = range(5)


def reported(rows: list[Row], kept_back: int) -> list[Row]:
    """The last rows are kept back for development."""
    return rows[-kept_back:] if DEVELOPMENT else rows[:-kept_back]


@dataclass
class Benchmark:
    name: str
    rows: list[Row]
    config: Path
    settings: list[str] = field(default_factory=list)
    label: str = "accuracy"

    @cached_property
    def matrix(self) -> np.ndarray:
        unlabelled = [{name: value for name, value in row.items() if name != self.label} for row in self.rows]
        return DictVectorizer(sparse=False).fit_transform(map(benchmarks.plain_features, unlabelled))

    def run(self, labels: int, seed: int) -> Row:
        """Both models learn from the same random rows, validation included, and rank up to 5,000 others."""
        name = f"{FOLDER}/{self.name}-{labels}-{seed}"
        result = work(f"{name}.json")
        if not result.exists():
            order = random.Random(seed).sample(range(len(self.rows)), len(self.rows))
            learned, held_out = order[:labels], order[labels : labels + 5000]
            truth = np.array(column(self.rows, self.label))
            table = write_rows(f"{name}.csv", [self.rows[row] for row in learned])
            settings = [*self.settings, f"data.table={table}", "split.test=0", f"seed={seed}"]
            flags = [word for setting in settings for word in ("--set", setting)]
            outcome = archcast("train", self.config, "--out", work(name), "--resume", *flags)
            queries = [{key: value for key, value in self.rows[row].items() if key != self.label} for row in held_out]
            answers = predict(work(name), queries)
            ours, low, high = (np.array(column(answers, self.label + end)) for end in ("_pred", "_lo", "_hi"))
            trees = XGBRegressor(n_estimators=300, learning_rate=0.05, max_depth=5, subsample=0.8, colsample_bytree=0.8)
            # Ranks keep a few failed networks from ruling the squared error.
            trees.fit(self.matrix[learned], truth[learned].argsort().argsort())
            outcome |= {
                "tau": kendalltau(ours, truth[held_out]).statistic,
                "xgboost": kendalltau(trees.predict(self.matrix[held_out]), truth[held_out]).statistic,
                "coverage": np.mean((low <= truth[held_out]) & (truth[held_out] <= high)),
            }
            result.write_text(json.dumps(outcome))
        return json.loads(result.read_text())


def inferred(name: str, rows: list[Row], label: str) -> Benchmark:
    """With the config that `init` writes, and only the label's direction set."""
    config = work(f"{FOLDER}/{name}.yaml")
    if not config.exists():
        archcast("init", write_rows(f"{FOLDER}/{name}.csv", rows), "-o", config)
    return Benchmark(name, rows, config, [f"data.labels={{{label}: {{better: higher}}}}"], label)


def line(title: str, tasks: Sequence[Benchmark], labels: int) -> list[object]:
    """Each seed gives the mean over the tasks."""
    runs = [[task.run(labels, seed) for task in tasks] for seed in SEEDS]
    figures = [mean(statistics.fmean(column(seed, key)) for seed in runs) for key in ("tau", "xgboost", "coverage")]
    return [title, labels, *figures, cost([run for seed in runs for run in seed])]


def nb101(name: str = "nb101", *settings: str) -> Benchmark:
    return Benchmark(name, reported(benchmarks.nb101(), 8000), ROOT / "configs/nb101.yaml", list(settings))


def few_cells() -> list[list[object]]:
    return [line("NAS-Bench-101", [nb101()], labels) for labels in (100, 172, 424)]


def encoder() -> list[list[object]]:
    variants = {
        "NAS-Bench-101": nb101(),
        "with no graph encoder": nb101("nb101-no-encoder", "model.encoder.layers=0"),
    }
    return [line(title, [benchmark], 4236) for title, benchmark in variants.items()]


def accel() -> list[list[object]]:
    distinct = {}
    for row in reported(benchmarks.accel_nasbench(), 1500):
        variables = {name: value for name, value in row.items() if name.startswith("block")}
        distinct[tuple(variables.values())] = variables | {"accuracy": row["val_top1"]}
    benchmark = Benchmark("accel", list(distinct.values()), ROOT / "configs/columns.yaml", ["data.columns={}"])
    return [line("Accel-NASBench", [benchmark], labels) for labels in (50, 200)]


def others() -> list[list[object]]:
    if DEVELOPMENT:
        return []
    bert = inferred("flexibert", benchmarks.flexibert(), "glue")
    macro = [inferred(f"transnas-{task}", rows, "value") for task, rows in benchmarks.transnas_macro().items()]
    graphs = [
        Benchmark(f"graph-{task}", rows, ROOT / "configs/nb101.yaml", [benchmarks.GRAPH_SPACE])
        for task, rows in benchmarks.nas_bench_graph().items()
    ]
    lines = [line("FlexiBERT", [bert], labels) for labels in (50, 200)]
    return [*lines, line("TransNAS macro", macro, 100), line("NAS-Bench-Graph", graphs, 100)]


def nb201() -> list[list[object]]:
    rows, scores = benchmarks.nb201("CIFAR100" if DEVELOPMENT else "CIFAR10"), benchmarks.nb201_scores()
    scored = [row for row in rows if row["arch"] in scores]
    config, features = ROOT / "configs/accuracy.yaml", ", ".join(scores[scored[0]["arch"]])
    variants = {
        "NAS-Bench-201": Benchmark("nb201", rows, config, ["space=nb201"]),
        "its cells that have scores": Benchmark("nb201-scored", scored, config, ["space=nb201"]),
        "with those scores": Benchmark(
            "nb201-scores",
            [row | scores[row["arch"]] for row in scored],
            config,
            ["space=nb201", f"data.features=[{features}]"],
        ),
    }
    return [line(title, [benchmark], labels) for title, benchmark in variants.items() for labels in (39, 78)]


def score() -> None:
    rows = sorted(reported(benchmarks.nb101(), 8000), key=lambda row: -float(row["accuracy"]))
    table = write_rows(f"{FOLDER}/best.csv", rows[: len(rows) // 10])
    runs, samples = [], []
    for seed in range(3):
        name = f"{FOLDER}/score-{seed}"
        runs.append(train(name, "score", "space=nb101", f"data.table={table}", f"seed={seed}"))
        samples.append(archcast("generate", work(name), "-n", 2000, "--seed", seed, "-o", work(f"{name}.csv")))
    shares = [mean(column(samples, key)) for key in ("validity", "uniqueness", "novelty")]
    show(["Cells", "Valid", "Unique", "Novel", "Training"], [[len(rows) // 10, *shares, cost(runs)]])


if __name__ == "__main__":
    parts = {"nb101": few_cells, "encoder": encoder, "accel": accel, "others": others, "nb201": nb201}
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")] or [*parts, "score"]
    lines = [entry for name, part in parts.items() if name in wanted for entry in part()]
    if lines:
        show(["Benchmark", "Labels", "τ", "XGBoost τ", "90% coverage", "Training"], lines)
    if "score" in wanted:
        score()
