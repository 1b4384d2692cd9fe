"""New tasks from their descriptions, and from ten labels too. Tasks are held out in five folds.

Arguments: lcbench or quicktune; the default is both. With --development, it uses the rows on which settings are chosen,
and which no reported figure has.
"""

import random
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import Row, data, mean, show
from panel_sets import Task, space_of
from scipy.stats import kendalltau, rankdata
from sklearn.ensemble import ExtraTreesRegressor
from xgboost import XGBRegressor

import archcast

DEVELOPMENT = "--development" in sys.argv
SEEDS = range(1 if DEVELOPMENT else 2)
FOLDS = 5
DRAWS = 3
LABELS = 10
LABEL = {"score": {"better": "higher", "per": "task"}}


@dataclass
class Family:
    """Tasks in one space. `rows` has the variables, `task` and `score`, in a random order within each task."""

    space: Row
    rows: pd.DataFrame
    descriptions: pd.DataFrame  # By task.
    known_rows: int | None = None  # How many of each known task's are learned from. None for all.
    judged_rows: int | None = None  # The first so many of a new task are judged, and never learned. None for all.

    def known(self, tasks: list[str], seed: int) -> pd.DataFrame:
        groups = [own.iloc[self.judged_rows :] for task, own in self.rows.groupby("task") if task in tasks]
        return pd.concat(
            own.sample(self.known_rows or len(own), random_state=1000 * seed + at) for at, own in enumerate(groups)
        )


def lcbench() -> Family:
    configs = pd.read_csv(data("lcbench/configs.csv"), index_col="config")
    order, kept_back = random.Random(0).sample(range(len(configs)), len(configs)), 800
    finals = pd.read_csv(data("lcbench/finals.csv.gz")).rename(columns={"val_balanced_accuracy": "score"})
    chosen = pd.DataFrame({"config": order[:kept_back] if DEVELOPMENT else order[kept_back:]})
    rows = chosen.merge(finals[["config", "task", "score"]]).join(configs, on="config").drop(columns="config")
    tasks = pd.read_csv(data("lcbench/tasks.csv"), index_col="task")[["instances", "classes", "features"]]
    space = space_of(configs, ["batch_size", "max_units", "learning_rate"])
    return Family(space, rows, tasks, 200, 300 if DEVELOPMENT else 500)


def quicktune() -> Family:
    """The label is that of epoch 50. For development it is that of epoch 1, in the rows that never got to 50."""
    configs = pd.read_csv(data("quicktune/configs.csv"), index_col=["task", "config"], keep_default_na=False)
    settings = configs.drop(columns=["source_id", "epochs"])
    settings = settings.loc[:, settings.nunique() > 1]
    curves = pd.read_csv(data("quicktune/curves.csv.gz")).join(configs["epochs"], on=["task", "config"])
    last = curves.query("epoch == 1 and epochs < 50" if DEVELOPMENT else "epoch == 50").rename(
        columns={"top1": "score"}
    )
    rows = last[["task", "config", "score"]].join(settings, on=["task", "config"]).drop(columns="config")
    rows = rows.drop_duplicates(["task", *settings]).sample(frac=1, random_state=0)
    tasks = pd.read_csv(data("quicktune/tasks.csv"), index_col="task")[["images", "classes"]]
    return Family(space_of(settings), rows[rows.groupby("task")["task"].transform("size") > 2 * LABELS], tasks)


def description_of(task: str, descriptions: pd.DataFrame) -> Row:
    return {name: descriptions[name][task] for name in descriptions.columns}


def tau(predicted: object, rows: pd.DataFrame) -> float:
    return float(np.nan_to_num(kendalltau(predicted, rows["score"]).statistic))


class Fold:
    """The models of some known tasks, and their scores on new ones."""

    def __init__(self, family: Family, tasks: list[str], seed: int) -> None:
        self.family, self.seed = family, seed
        self.known = family.known(tasks, seed)
        self.model = self.fit(family.descriptions)
        self.shuffled = family.descriptions.set_axis(np.random.default_rng(seed).permutation(family.descriptions.index))
        self.misled = self.fit(self.shuffled)
        plain = Task(family.rows[list(family.space)], family.rows["score"].to_numpy(), family.space).matrix
        self.matrix = pd.DataFrame(
            np.c_[plain, np.log(family.descriptions.loc[family.rows["task"]])], family.rows.index
        )

    def fit(self, descriptions: pd.DataFrame) -> archcast.Model:
        rows, features = self.known.join(descriptions, on="task"), list(descriptions.columns)
        return archcast.fit(
            rows, space=self.family.space, labels=LABEL, task_features=features, seed=self.seed, verbose=False
        )

    def trees(self, new: pd.DataFrame) -> dict[str, pd.Series]:
        """They learn each task's ranks from the variables, and the logs of its description."""
        ranks = self.known.groupby("task")["score"].transform(lambda own: rankdata(own) / len(own))
        boosted = XGBRegressor(n_estimators=400, learning_rate=0.05, subsample=0.8, random_state=self.seed)
        extra = ExtraTreesRegressor(200, min_samples_leaf=3, max_features=0.6, random_state=self.seed)
        variables = self.matrix.iloc[:, : -self.family.descriptions.shape[1]]
        baselines = {
            "XGBoost with descriptions": (boosted, self.matrix),
            "XGBoost without them": (boosted, variables),
            "Extra trees with descriptions": (extra, self.matrix),
        }
        return {
            name: pd.Series(trees.fit(inputs.loc[self.known.index], ranks).predict(inputs.loc[new.index]), new.index)
            for name, (trees, inputs) in baselines.items()
        }

    def without_labels(self, task: str, judged: pd.DataFrame) -> dict[str, float]:
        queries = judged[list(self.family.space)]
        described = self.model.predict(queries, task=description_of(task, self.family.descriptions))
        misled = self.misled.predict(queries, task=description_of(task, self.shuffled))
        return {
            "The shared ranking": tau(self.model.predict(queries)["score_pred"], judged),
            "From the description": tau(described["score_pred"], judged),
            "From shuffled descriptions": tau(misled["score_pred"], judged),
            "90% coverage from the description": judged["score"]
            .between(described["score_lo"], described["score_hi"])
            .mean(),
        }

    def with_labels(
        self, task: str, labelled: pd.DataFrame, judged: pd.DataFrame, described: bool
    ) -> tuple[float, float]:
        description = description_of(task, self.family.descriptions) if described else {}
        adapted = self.model.adapt(labelled.assign(task="new", **description), seed=self.seed, verbose=False)
        answers = adapted.predict(judged[list(self.family.space)], task="new")
        return tau(answers["score_pred"], judged), judged["score"].between(
            answers["score_lo"], answers["score_hi"]
        ).mean()

    def judge(self, task: str, rows: pd.DataFrame) -> dict[str, float]:
        first = self.family.judged_rows
        scores = defaultdict(list)
        for draw in range(DRAWS):
            labelled = rows.iloc[first:].sample(LABELS, random_state=DRAWS * self.seed + draw)
            if labelled["score"].nunique() == 1:
                continue
            judged = rows.iloc[:first].drop(labelled.index, errors="ignore")
            both, coverage = self.with_labels(task, labelled, judged, True)
            scores["From ten labels and the description"].append(both)
            scores["90% coverage from both"].append(coverage)
            scores["From ten labels"].append(self.with_labels(task, labelled, judged, False)[0])
        if first:
            picks = self.model.suggest(LABELS, candidates=rows.iloc[first:][list(self.family.space)], explore=True)
            labelled = picks[["learning_rate", "momentum"]].merge(rows)
            scores["From ten suggested labels and the description"].append(
                self.with_labels(task, labelled, rows.iloc[:first], True)[0]
            )
        return self.without_labels(task, rows.iloc[:first]) | {
            name: float(np.mean(own)) for name, own in scores.items()
        }


def scores_of(family: Family, seed: int) -> pd.Series:
    """Means over the tasks."""
    tasks = sorted(set(family.rows["task"]))
    random.Random(seed).shuffle(tasks)
    found = []
    for new in (tasks[at::FOLDS] for at in range(FOLDS)):
        fold = Fold(family, [task for task in tasks if task not in new], seed)
        rows = family.rows[family.rows["task"].isin(new)]
        by_trees = fold.trees(rows)
        for task, own in rows.groupby("task"):
            judged = own.iloc[: family.judged_rows]
            found.append(
                {name: tau(all_rows[judged.index], judged) for name, all_rows in by_trees.items()}
                | fold.judge(str(task), own)
            )
        print(f"{len(found)} of {len(tasks)} tasks", file=sys.stderr)
    return pd.DataFrame(found).mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (lcbench, quicktune)}
    for name in [word for word in sys.argv[1:] if not word.startswith("--")] or parts:
        family = parts[name]()
        by_seed = pd.DataFrame(scores_of(family, seed) for seed in SEEDS)
        show([name, "Kendall τ"], [[title, mean(values)] for title, values in by_seed.items()])
