"""New tasks from a few labels, as means over 20 draws, beside the ranking before `adapt` and the same rows alone.

Arguments: transnas, graph, moofa or compofa; the default is all. With --development, it uses the rows on which settings
are chosen, and which no reported figure has.
"""

import json
import random
import shutil
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import benchmarks
import numpy as np
from common import ROOT, Row, archcast, column, data, predict, read_rows, show, train, work, write_rows
from scipy.stats import kendalltau

DEVELOPMENT = "--development" in sys.argv
FOLDER = "transfer-development" if DEVELOPMENT else "transfer"
DRAWS = 20
SIZES = (3, 10, 30)
KNOWN_ROWS = 300
JUDGED_ROWS = 1000


def reported(rows: Sequence[Row], kept_back: int) -> list[Row]:
    """The same random positions of every table are kept back for development."""
    shuffled = random.Random(0).sample(rows, len(rows))
    return shuffled[:kept_back] if DEVELOPMENT else shuffled[kept_back:]


def scores(answers: Sequence[Row], label: str) -> Row:
    """Kendall's τ is a mean over the resolutions, if there are any."""
    groups = defaultdict(list)
    for row in answers:
        groups[row.get("resolution")].append(row)
    truth, value, low, high = (np.array(column(answers, label + end)) for end in ("", "_pred", "_lo", "_hi"))
    taus = [kendalltau(column(own, label), column(own, f"{label}_pred")).statistic for own in groups.values()]
    return {
        "tau": float(np.nan_to_num(taus).mean()),
        "rmse": float(np.sqrt(np.mean((value - truth) ** 2))),
        "coverage": float(np.mean((low <= truth) & (truth <= high))),
    }


def means(results: Sequence[Row]) -> Row:
    return {key: statistics.fmean(column(results, key)) for key in results[0]}


def remembered(name: str, compute: Callable[[], Row]) -> Row:
    result = work(f"{FOLDER}/{name}.json")
    if not result.exists():
        result.write_text(json.dumps(compute()))
    return json.loads(result.read_text())


@dataclass
class NewTask:
    name: str
    run: Path  # It has not seen the task.
    rows: list[Row]  # The first are judged, and labels are drawn from the others.
    settings: list[str]
    label: str = "accuracy"

    @property
    def judged(self) -> list[Row]:
        return self.rows[: min(JUDGED_ROWS, len(self.rows) // 2)]

    def draws(self, size: int) -> list[list[Row]]:
        """Labels that are all equal cannot be learned from, so those are drawn again."""
        rng, found = random.Random(size), list[list[Row]]()
        while len(found) < DRAWS:
            rows = rng.sample(self.rows[len(self.judged) :], size)
            found += [rows] if len(set(column(rows, self.label))) > 1 else []
        return found

    def judge_draws(self, run: Path, context: str, size: int) -> Row:
        """Each draw is a context of its own in one run."""
        queries = [row | {context: f"draw{draw}"} for draw in range(DRAWS) for row in self.judged]
        answers, count = predict(run, queries), len(self.judged)
        shutil.rmtree(run)
        return means([scores(answers[draw * count : (draw + 1) * count], self.label) for draw in range(DRAWS)])

    def drawn_table(self, context: str, size: int) -> Path:
        rows = [row | {context: f"draw{draw}"} for draw, own in enumerate(self.draws(size)) for row in own]
        shutil.rmtree(work(f"{FOLDER}/run"), ignore_errors=True)
        return write_rows(f"{FOLDER}/rows.csv", rows)

    def before(self) -> Row:
        return remembered(f"{self.name}-before", lambda: scores(predict(self.run, self.judged), self.label))

    def adapted(self, size: int) -> Row:
        def compute() -> Row:
            archcast("adapt", self.run, self.drawn_table("task", size), "--out", work(f"{FOLDER}/run"))
            return self.judge_draws(work(f"{FOLDER}/run"), "task", size)

        return remembered(f"{self.name}-adapted-{size}", compute)

    def alone(self, size: int) -> Row:
        """As hardware, the draws share nothing. `train` needs five rows."""

        def compute() -> Row:
            own = [f"data.labels={{{self.label}: {{better: higher, per: hardware}}}}", "split={test: 0, valid: 0}"]
            settings = [*self.settings, *own, f"data.table={self.drawn_table('hardware', size)}"]
            flags = [word for setting in settings for word in ("--set", setting)]
            archcast("train", ROOT / "configs/accuracy.yaml", "--out", work(f"{FOLDER}/run"), *flags)
            return self.judge_draws(work(f"{FOLDER}/run"), "hardware", size)

        return remembered(f"{self.name}-alone-{size}", compute) if size >= 5 else {"tau": np.nan, "rmse": np.nan}


def each_in_turn(name: str, tasks: dict[str, list[Row]], kept_back: int, space: str, label: str) -> list[NewTask]:
    """The known tasks' rows are drawn from those that are not judged."""
    new = {
        task: NewTask(f"{name}-{task}", Path(), reported(rows, kept_back), [space], label)
        for task, rows in tasks.items()
    }
    for task, own in new.items():
        known = [
            row | {"task": other}
            for other in tasks
            if other != task
            for row in random.Random(task + other).sample(new[other].rows[len(own.judged) :], KNOWN_ROWS)
        ]
        path = write_rows(f"{FOLDER}/known.csv", known)
        settings = [
            space,
            f"data.table={path}",
            f"data.labels={{{label}: {{better: higher, per: task}}}}",
            "split={by: row, test: 0}",
        ]
        own.run = Path(train(f"{FOLDER}/{own.name}", "accuracy", *settings)["run"])
    return list(new.values())


def transnas() -> list[NewTask]:
    return each_in_turn("transnas", benchmarks.transnas_macro(), 900, benchmarks.TRANSNAS_SPACE, "value")


def graph() -> list[NewTask]:
    return each_in_turn("graph", benchmarks.nas_bench_graph(), 3000, benchmarks.GRAPH_SPACE, "accuracy")


def moofa() -> list[NewTask]:
    run = train(f"{FOLDER}/dynast", "accuracy", "split.test=0", "model.network=if_needed")["run"]
    return [NewTask("moofa", Path(run), reported(read_rows(data("moofa/mit_ofa.csv")), 600), [])]


def compofa() -> list[NewTask]:
    rows = reported(read_rows(data("moofa/compofa.csv")), 400)
    return [NewTask("compofa", ROOT / "models/ofa-imagenet.safetensors", rows, [])]


def lines(title: str, tasks: list[NewTask]) -> list[list[object]]:
    found: list[list[object]] = [
        [title, 0, f"{means([task.before() for task in tasks])['tau']:.3f}", "", "", "", "", ""]
    ]
    for size in SIZES:
        adapted, alone = (means([method(task, size) for task in tasks]) for method in (NewTask.adapted, NewTask.alone))
        worst = min(t.adapted(size)["tau"] - np.nanmax([t.before()["tau"], t.alone(size)["tau"]]) for t in tasks)
        errors = [f"{result['rmse']:.3f}" if len(tasks) == 1 else "" for result in (adapted, alone)]
        found.append(
            [
                title,
                size,
                f"{adapted['tau']:.3f}",
                f"{alone['tau']:.3f}",
                f"{worst:+.3f}",
                f"{adapted['coverage']:.2f}",
                *errors,
            ]
        )
    return found


if __name__ == "__main__":
    parts = {part.__name__: part for part in (transnas, graph, moofa, compofa)}
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")] or list(parts)
    header = ["Data", "Labels", "τ", "τ alone", "Worst task's gain", "90% coverage", "RMSE", "RMSE alone"]
    show(header, [line for name in wanted for line in lines(name, parts[name]())])
