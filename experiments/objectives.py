"""What `optimizing` optimises: public tables and a test function, each with a command that looks a trial up."""

import json
import shlex
import statistics
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import benchmarks
import numpy as np
from common import Row, data, read_rows, table, train, work, write_rows

NB201_DATA_SETS = ("CIFAR10", "CIFAR100", "ImageNet")
DEVICES = ("fpga", "gold_6226", "pixel2")


@dataclass
class Tabular:
    name: str
    space: str
    label: str
    architectures: list[Row]  # As a command gets them. One may stand in several rows, which are then equal.
    variables: list[tuple[object, ...]]  # For each row, the choices that Optuna makes.
    values: list[float]
    listed: bool = True  # The table lacks some points of the space, so its rows are the candidates.
    latencies: list[float] = field(default_factory=list)
    limit: float = np.inf

    def meets_limit(self, row: int) -> bool:
        return not self.latencies or self.latencies[row] <= self.limit

    @property
    def optimum(self) -> float:
        return max(value for row, value in enumerate(self.values) if self.meets_limit(row))

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def flags(self) -> list[object]:
        lookup = work(f"optimizing/tables/{self.name}.txt")
        if not lookup.exists():
            timings = [{"latency_ms": latency} for latency in self.latencies] or [{}] * len(self.values)
            lines = [
                f"{json.dumps(arch, separators=(',', ':'))}\t{json.dumps({self.label: value} | timing)}\n"
                for arch, value, timing in zip(self.architectures, self.values, timings, strict=True)
            ]
            write_rows(f"optimizing/tables/{self.name}.csv", self.architectures)
            lookup.write_text("".join(lines))
        flags: list[object] = ["--space", self.space, "--maximize", self.label]
        flags += ["--command", f"grep -F -m 1 -f - {shlex.quote(str(lookup))} | cut -f 2"]
        flags += ["--candidates", lookup.with_suffix(".csv")] if self.listed else []
        return flags + (["--limit", f"latency_ms={self.limit}"] if self.latencies else [])


class Hartmann:
    """Hartmann's function of six variables, which is a sum of four bumps. Its sign is such that more is better."""

    name, label, limit, optimum, median = "hartmann", "value", np.inf, 3.32237, 0.0
    HEIGHTS = (1.0, 1.2, 3.0, 3.2)
    STEEPNESS = (
        (10, 3, 17, 3.5, 1.7, 8),
        (0.05, 10, 17, 0.1, 8, 14),
        (3, 3.5, 1.7, 10, 17, 8),
        (17, 8, 0.05, 10, 0.1, 14),
    )
    CENTRES = (
        (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886),
        (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991),
        (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650),
        (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381),
    )

    def value(self, point: list[float]) -> float:
        return float(np.exp(-(np.array(self.STEEPNESS) * (np.array(point) - self.CENTRES) ** 2).sum(1)) @ self.HEIGHTS)

    def flags(self) -> list[object]:
        """The command is awk, to which the values of {"x1":0.5,"x2":0.1} are the fields 2, 4 and so on."""
        bumps = [
            f"{height} * exp(-({' + '.join(f'{steepness[at]} * (${2 * at + 2} - {centre[at]})^2' for at in range(6))}))"
            for height, steepness, centre in zip(self.HEIGHTS, self.STEEPNESS, self.CENTRES, strict=True)
        ]
        program = f'{{printf "{{\\"value\\": %.9g}}\\n", {" + ".join(bumps)}}}'
        space = json.dumps({"kind": "columns", "variables": {f"x{at + 1}": {"low": 0, "high": 1} for at in range(6)}})
        return ["--space", space, "--maximize", "value", "--command", f"awk -F '[:,}}]' {shlex.quote(program)}"]


type Objective = Tabular | Hartmann


@cache
def nb201(data_set: str) -> Tabular:
    rows = benchmarks.nb201(data_set)
    edges: list[tuple[object, ...]] = [tuple(edge for edge in row["arch"].split("|") if "~" in edge) for row in rows]
    values = [float(row["accuracy"]) for row in rows]
    return Tabular(
        f"nb201-{data_set}", "nb201", "accuracy", [{"arch": row["arch"]} for row in rows], edges, values, False
    )


def nb201_within_limits() -> list[Tabular]:
    """CIFAR-10, under each quartile of each device's latency."""
    whole, objectives = nb201("CIFAR10"), []
    for device in DEVICES:
        rows = [row for row in table("help/nasbench201", "--keep-repeats") if row["hardware"] == device]
        latency = {row["arch"]: float(row["latency_ms"]) for row in rows}
        latencies = [latency[arch["arch"]] for arch in whole.architectures]
        for quartile, limit in enumerate(np.quantile(latencies, [0.25, 0.5, 0.75])):
            name = f"nb201-{device}-{quartile + 1}"
            objectives.append(replace(whole, name=name, latencies=latencies, limit=float(limit)))
    return objectives


def transnas() -> list[Tabular]:
    space = benchmarks.TRANSNAS_SPACE.removeprefix("space=")
    objectives = []
    for task, rows in benchmarks.transnas_macro().items():
        modules = [{name: choice or None for name, choice in row.items() if name != "value"} for row in rows]
        variables: list[tuple[object, ...]] = [tuple(choice or 0 for choice in row.values()) for row in modules]
        objectives.append(
            Tabular(f"transnas-{task}", space, "value", modules, variables, [row["value"] for row in rows])
        )
    return objectives


def graph(label: str) -> list[Tabular]:
    """Rows that are one cell, but for the order of its nodes, get their mean."""
    choices = defaultdict[str, list[tuple[object, ...]]](list)
    for row in read_rows(data("nas-bench-graph/accuracies.csv")):
        choices[row["task"]].append((*row["links"].split("-"), *(row[f"op{node}"] for node in range(1, 5))))
    tasks = benchmarks.nas_bench_graph(label)
    # A run's split.csv has the canonical string of each row.
    spellings = sorted({row["arch"] for rows in tasks.values() for row in rows})
    source = write_rows(
        "optimizing/cells.csv", [{"arch": arch, "accuracy": 50 + at % 7} for at, arch in enumerate(spellings)]
    )
    run = train(
        "optimizing/cells", "accuracy", benchmarks.GRAPH_SPACE, f"data.table={source}", "split={train: 20, test: 0}"
    )
    canonical = dict(zip(spellings, (row["arch"] for row in read_rows(Path(run["run"]) / "split.csv")), strict=True))

    objectives = []
    for task, rows in tasks.items():
        repeats = defaultdict(list)
        for row in rows:
            repeats[canonical[row["arch"]]].append(float(row["accuracy"]))
        cells = [{"arch": canonical[row["arch"]]} for row in rows]
        values = [statistics.fmean(repeats[cell["arch"]]) for cell in cells]
        space = benchmarks.GRAPH_SPACE.removeprefix("space=")
        objectives.append(Tabular(f"graph-{label}-{task}", space, "accuracy", cells, choices[task], values))
    return objectives
