"""The public sets of labels that the panel is made of. Each has two halves: one chooses settings, and one is reported.

A set of several tasks is halved by task, and any other by row.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import benchmarks
import numpy as np
import pandas as pd
from common import ROOT, Row, data, table

import archcast


@dataclass(frozen=True)
class Task:
    """One label of some architectures. `rows` has only their variables."""

    rows: pd.DataFrame
    values: np.ndarray
    space: str | Row
    label: str = "accuracy"
    better: str = "higher"
    sizes: pd.DataFrame | None = None  # Each row's `macs` and `depth`, where those are known.

    def select(self, positions: np.ndarray) -> "Task":
        sizes = None if self.sizes is None else self.sizes.iloc[positions]
        return replace(self, rows=self.rows.iloc[positions], values=self.values[positions], sizes=sizes)

    @cached_property
    def matrix(self) -> np.ndarray:
        """What the baselines see, from 0 to 1: each number on its own scale, and an indicator for each other choice."""
        columns = self.rows.copy()
        for name, variable in self.space.items() if isinstance(self.space, dict) else ():
            if isinstance(variable, dict) and variable.get("log"):
                columns[name] = np.log(columns[name])
        plain = pd.DataFrame([benchmarks.plain_features(dict(row)) for _, row in columns.fillna("").iterrows()])
        numbers = pd.get_dummies(plain, dtype=float).fillna(0).to_numpy(float)
        numbers = numbers[:, np.ptp(numbers, axis=0) > 0]
        return (numbers - numbers.min(0)) / np.ptp(numbers, axis=0)


def space_of(rows: pd.DataFrame, logarithmic: Sequence[str] = ()) -> Row:
    """A column of many distinct numbers is a range, and any other a list of choices."""
    space: Row = {}
    for name, cells in rows.items():
        values = sorted(cells.dropna().unique().tolist())
        if len(values) > 30 and not isinstance(values[0], str):
            space[str(name)] = {"low": values[0], "high": values[-1], "log": name in logarithmic}
        else:
            space[str(name)] = {"choices": values, "optional": bool(cells.isna().any())}
    return space


def task_of(
    rows: pd.DataFrame | list[Row], source: str, space: str | Row, label: str = "accuracy", better: str = "higher"
) -> Task:
    """The label is the column `source`. Rows that lack it, and repeats, are left out."""
    frame = pd.DataFrame(rows).replace("", None).dropna(subset=source)
    is_columns = isinstance(space, dict) and "kind" not in space
    variables = list(space) if is_columns else [name for name in ("arch", "resolution") if name in frame]
    frame = frame.drop_duplicates(variables)
    sizes = frame[["macs", "depth"]].astype(float) if "depth" in frame else None
    return Task(frame[variables], frame[source].to_numpy(float), space, label, better, sizes)


def lcbench() -> Iterator[Task]:
    configs = pd.read_csv(data("lcbench/configs.csv"), index_col="config")
    space = space_of(configs, ["batch_size", "max_units", "learning_rate"])
    for _, finals in pd.read_csv(data("lcbench/finals.csv.gz")).groupby("task"):
        yield task_of(finals.join(configs, on="config"), "val_accuracy", space)


def taskset() -> Iterator[Task]:
    """The label is each curve's last finite loss. The betas vary on the log scale of what they lack of 1."""
    configs = pd.read_csv(data("taskset/configs.csv"), index_col="config")
    configs = configs.assign(beta1=1 - configs["beta1"], beta2=1 - configs["beta2"])
    space = space_of(configs, list(configs.columns))
    for _, curves in pd.read_csv(data("taskset/curves.csv.gz")).dropna().groupby("task"):
        yield task_of(curves.groupby("config").last().join(configs), "valid_loss", space, label="loss", better="lower")


def quicktune() -> Iterator[Task]:
    """The fine-tunings that reached epoch 50."""
    configs = pd.read_csv(data("quicktune/configs.csv"), index_col=["task", "config"])
    configs = configs.drop(columns=["source_id", "epochs"])
    space = space_of(configs)
    for _, last in pd.read_csv(data("quicktune/curves.csv.gz")).query("epoch == 50").groupby("task"):
        yield task_of(last.join(configs, on=["task", "config"]), "top1", space)


def darts() -> Iterator[Task]:
    rows = pd.read_csv(data("darts/archs.csv"))
    yield task_of(rows, "accuracy", space_of(rows.filter(regex="_(op|from)$")))


def gpt_subnets() -> tuple[pd.DataFrame, Row]:
    rows = pd.read_csv(data("hw-gpt-bench/gpt_s_architectures.csv"))
    rows = rows.merge(pd.read_csv(data("hw-gpt-bench/gpt_s_latency.csv")), on="arch_id")
    rows = rows.assign(macs=rows["linear_macs_per_sequence"], depth=rows["layers"])
    return rows, space_of(rows.filter(regex="^(embed_dim|layers|bias|heads_|mlp_ratio_)"))


def gpt_perplexity() -> Iterator[Task]:
    rows, space = gpt_subnets()
    yield task_of(rows, "perplexity", space, label="perplexity", better="lower")


def gpt_latency() -> Iterator[Task]:
    rows, space = gpt_subnets()
    for device in ("h100", "a100", "rtx3080", "rtx2080", "cpu_mlgpu", "cpu_alldlc"):
        yield task_of(rows, f"latency_{device}_ms", space, label="latency_ms", better="lower")


def ofa_accuracies(*sources: str) -> Iterator[Task]:
    for source in sources:
        rows = pd.DataFrame(table(source))[["arch", "resolution", "accuracy"]].astype({"resolution": int})
        with warnings.catch_warnings(action="ignore"):  # Only the exact costs are read.
            costs = archcast.load(ROOT / "models/ofa-imagenet.safetensors").search(
                minimize="macs", candidates=rows.drop(columns="accuracy"), n=len(rows), explore=True, verbose=False
            )
        rows = rows.merge(costs[["arch", "resolution", "macs"]], on=["arch", "resolution"])
        yield task_of(rows.assign(depth=20 - rows["arch"].str.count("0-0-0")), "accuracy", "ofa-mbv3")


def help_latency(source: str, space: str) -> Iterator[Task]:
    for _, rows in pd.DataFrame(table(source, "--keep-repeats")).groupby("hardware"):
        yield task_of(rows, "latency_ms", space, label="latency_ms", better="lower")


def nb201() -> Iterator[Task]:
    for data_set in ("CIFAR100", "CIFAR10", "ImageNet"):
        yield task_of(benchmarks.nb201(data_set), "accuracy", "nb201")


def nb101() -> Iterator[Task]:
    yield task_of(benchmarks.nb101(), "accuracy", "nb101")


def nas_bench_graph() -> Iterator[Task]:
    for rows in benchmarks.nas_bench_graph().values():
        yield task_of(rows, "accuracy", benchmarks.GRAPH_CELLS)


def accel_nasbench() -> Iterator[Task]:
    rows = pd.DataFrame(benchmarks.accel_nasbench())
    rows["depth"] = rows.filter(regex="_l$").sum(axis=1)
    yield task_of(rows, "val_top1", space_of(rows.filter(like="block")))


def flexibert() -> Iterator[Task]:
    rows = pd.DataFrame(benchmarks.flexibert()).replace("", None)
    yield task_of(rows, "glue", space_of(rows.drop(columns="glue")), label="glue")


def transnas() -> Iterator[Task]:
    for rows in benchmarks.transnas_macro().values():
        yield task_of(rows, "value", benchmarks.TRANSNAS_VARIABLES, label="value")


SETS: dict[str, Callable[[], Iterator[Task]]] = {
    "LCBench": lcbench,
    "TaskSet": taskset,
    "Quick-Tune": quicktune,
    "DARTS": darts,
    "HW-GPT-Bench perplexity": gpt_perplexity,
    "HW-GPT-Bench latency": gpt_latency,
    "DyNAS-T": lambda: ofa_accuracies("dynast"),
    "MOOFA": lambda: ofa_accuracies("moofa/compofa.csv", "moofa/mit_ofa.csv"),
    "HELP on OFA": lambda: help_latency("help/ofa", "ofa-mbv3"),
    "HELP on NAS-Bench-201": lambda: help_latency("help/nasbench201", "nb201"),
    "NAS-Bench-201": nb201,
    "NAS-Bench-101": nb101,
    "NAS-Bench-Graph": nas_bench_graph,
    "Accel-NASBench": accel_nasbench,
    "FlexiBERT": flexibert,
    "TransNAS": transnas,
}


def half_of(name: str, development: bool) -> list[Task]:
    """Every second task, or every second of the shuffled rows. A task keeps at most 3,000 rows."""
    tasks = list(SETS[name]())
    half = slice(0 if development else 1, None, 2)
    by_row = len(tasks) == 1
    orders = [np.random.default_rng(0).permutation(len(task.values)) for task in tasks]
    chosen = [task.select((order[half] if by_row else order)[:3000]) for task, order in zip(tasks, orders, strict=True)]
    return chosen if by_row else chosen[half]
