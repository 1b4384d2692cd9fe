"""Timing, and inputs of a given size for the benchmarks. Their values are random, as speed does not depend on them."""

import json
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from common import BUILD, ROOT, Row, archcast, work, write_rows


@dataclass
class Machine:
    device: str
    threads: int

    def run(self, *arguments: object) -> Row:
        computes = arguments[0] != "data"
        return archcast(*arguments, *(["--device", self.device, "--threads", self.threads] if computes else []))

    def train(self, name: str, config: str, *settings: str) -> Row:
        shutil.rmtree(work(f"bench/{name}"), ignore_errors=True)
        flags = [word for setting in settings for word in ("--set", setting)]
        return self.run("train", ROOT / f"configs/{config}.yaml", "--out", work(f"bench/{name}"), *flags)

    def native(self, part: str) -> Row:
        return json.loads(subprocess.check_output([BUILD / "archcast_bench", part, self.device, str(self.threads)]))

    def median_seconds(self, task: Callable[[], object], repeats: int) -> float:
        times = []
        for _ in range(repeats + 1 + repeats // 10):
            start = time.perf_counter()
            task()
            if self.device != "cpu":
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return statistics.median(times[-repeats:])


def label_table(name: str, rows: int, label: str = "accuracy", context: Callable[[int], Row] = lambda _: {}) -> Path:
    """OFA subnets with a label that rises with their size. `context` gives a row's other columns."""
    rng = random.Random(rows)
    operations = [f"{k}-{e}" for k in (3, 5, 7) for e in (3, 4, 6)]
    table = []
    for row in range(rows):
        depths = rng.choices((2, 3, 4), k=5)
        arch = "_".join(f"{d}-{rng.choice(operations)}" if slot < d else "0-0-0" for d in depths for slot in range(4))
        value = 50 + sum(depths) + arch.count("6") / 2 + rng.random()
        table.append({"arch": arch, "resolution": rng.randrange(128, 225, 4), label: f"{value:.3f}", **context(row)})
    return write_rows(f"bench/{name}.csv", table)


def meta_settings(name: str, tasks: int, classes: int, rows_each: int = 1) -> list[str]:
    """For configs/meta.yaml: tasks of 20 classes, with 10 images a class."""
    torch.manual_seed(0)
    features = work(f"bench/{name}bylabel.pt")
    torch.save({index: [torch.rand(10, 512), None] for index in range(classes)}, features)
    members = [" ".join(map(str, random.Random(task).sample(range(1, classes + 1), 20))) for task in range(tasks)]
    table = label_table(name, tasks * rows_each, context=lambda row: {"classes": members[row % tasks]})
    return [f"data.table={table}", f"data.tasks={features}"]
