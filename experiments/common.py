"""Runs archcast for the experiments. Results are kept in runs/experiments, so a stopped experiment goes on."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
BUILD = Path(os.environ.get("ARCHCAST_BUILD", ROOT / "build/cpu"))
WORK = Path(os.environ.get("ARCHCAST_WORK", ROOT / "runs/experiments"))

Row = dict[str, Any]


def data(name: str) -> Path:
    """A file or folder of public data."""
    path = Path(os.environ.get("ARCHCAST_DATA", "$ARCHCAST_DATA")) / name
    if not path.exists():
        source, *below = Path(name).parts
        listed = json.loads((ROOT / "datasets/catalogue.json").read_text())["sources"].get(source, {"files": []})
        fetched = any(file.startswith("/".join(below)) for file in listed["files"])
        remedy = f"run `./run data fetch {source}`" if fetched else "make it as datasets/README.md says"
        sys.exit(f"{path} is missing. Set ARCHCAST_DATA to a folder, and {remedy}.")
    return path


def work(name: str) -> Path:
    path = WORK / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def archcast(*arguments: object) -> Row:
    """A command's JSON, with its wall time and peak memory added."""
    command = [sys.executable, "-S", "-c", MEASURE, str(BUILD / "archcast"), *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"archcast {arguments[0]} failed")
    output, seconds, megabytes = done.stdout.rsplit(maxsplit=2)
    return json.loads(output) | {"seconds": float(seconds), "megabytes": float(megabytes)}


def train(name: str, config: str, *settings: str) -> Row:
    """Trains a shipped config with some keys set, unless that has been done."""
    result = work(f"{name}.json")
    if not result.exists():
        flags = [word for setting in settings for word in ("--set", setting)]
        outcome = archcast("train", ROOT / f"configs/{config}.yaml", "--out", work(name), "--resume", *flags)
        result.write_text(json.dumps(outcome))
    return json.loads(result.read_text())


def read_rows(path: Path) -> list[Row]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_rows(name: str, rows: Sequence[Row]) -> Path:
    with open(work(name), "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return work(name)


def table(source: str, *flags: str) -> list[Row]:
    """Public data as a label table."""
    path = work(f"tables/{source.replace('/', '-')}{'-'.join(flags)}.csv")
    if not path.exists():
        archcast("data", "export", data(source), "-o", path, *flags)
    return read_rows(path)


def predict(run: Path | str, rows: Sequence[Row], *flags: object) -> list[Row]:
    archcast("predict", run, write_rows("query.csv", rows), "-o", work("answer.csv"), *flags)
    return read_rows(work("answer.csv"))


def features(images: str, below: str, *flags: str) -> Path:
    """The task features of a folder in one of the image archives."""
    path = work(f"features/{images}.h5")
    if not path.exists():
        with tarfile.open(data(f"images/{images}.tar.gz")) as archive:
            archive.extractall(work("images"), [m for m in archive if m.name.startswith(below)], filter="data")
        archcast("data", "embed", work("images") / below, "-o", path, *flags)
    return path


def column(rows: Iterable[Row], name: str) -> list[float]:
    return [float(row[name]) for row in rows]


def mean(values: Iterable[float], digits: int = 3) -> str:
    """With the standard deviation, if there are several."""
    numbers = list(values)
    spread = f" ± {statistics.stdev(numbers):.{digits}f}" if len(numbers) > 1 else ""
    return f"{statistics.fmean(numbers):.{digits}f}{spread}"


def overall(runs: Iterable[Row], label: str, metric: str, baseline: str = "") -> list[float]:
    scores = [run["labels"][label]["overall"] for run in runs]
    return [(score["baselines"][baseline] if baseline else score["model"])[metric] for score in scores]


def marked(runs: Iterable[Row], label: str) -> str:
    """The share of held-out rows that lie outside what was seen."""
    scores = [run["labels"][label]["overall"] for run in runs]
    return mean(score["outside"] / score["rows"] for score in scores)


def cost(runs: Sequence[Row]) -> str:
    """That of the slowest and the largest run."""
    return f"{max(column(runs, 'seconds')):.0f} s, {max(column(runs, 'megabytes')):.0f} MB"


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table."""
    for line in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, line)) + " |")
    print(flush=True)
