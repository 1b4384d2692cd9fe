"""What intervals cover beyond the training rows, from few rows, and with failed labels.

Arguments: tuning (other data, to check growth rates on), sizes, few, adapted or failures; the default is all.
"""

import random
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from adaptation import NB201, OFA, evaluate
from common import ROOT, Row, mean, predict, read_rows, show, table, train, write_rows

SEEDS = 5


@dataclass(frozen=True)
class Judged:
    coverage: float
    marked: float
    error: float
    width: float
    named: int


def judge(name: str, label: str, learned: Sequence[Row], held_out: Sequence[Row], seed: int) -> Judged:
    """Learns from all of one list, and predicts the other."""
    config = "accuracy" if label == "accuracy" else "latency"
    rows = write_rows(f"outside/{name}-{seed}.csv", learned)
    run = train(f"outside/{name}-{seed}", config, f"data.table={rows}", "split.test=0", f"seed={seed}")
    answer = predict(run["run"], held_out)
    truth, value, low, high, outside = (
        np.array([float(row[label + ending]) for row in answer]) for ending in ("", "_pred", "_lo", "_hi", "_outside")
    )
    covered = (low <= truth) & (truth <= high)
    return Judged(
        covered.mean(), outside.mean(), abs(value - truth).mean(), (high - low).mean(), len(run.get("failed", []))
    )


def summary(title: str, runs: Sequence[Judged]) -> list[str]:
    return [
        title,
        mean(run.coverage for run in runs),
        mean(run.marked for run in runs),
        mean((run.width for run in runs), 2),
    ]


def only(rows: Sequence[Row], *headers: str) -> list[Row]:
    return [{header: row[header] for header in headers} for row in rows]


def cpu_latencies() -> list[Row]:
    rows = [
        row for row in read_rows(ROOT / "datasets/ofa-mbv3-cpu-latency.csv") if row["hardware"] == "epyc_1thread_batch1"
    ]
    return only(rows, "arch", "resolution", "hardware", "latency_ms")


def across_quarters(name: str, label: str, ordered: Sequence[Row], seeds: int) -> list[list[str]]:
    quarter = len(ordered) // 4
    ends = {"smallest": ordered[:quarter], "largest": ordered[-quarter:]}
    return [
        summary(
            f"{name}: {start} quarter, then {end}",
            [judge(f"{name}-{start}", label, ends[start], ends[end], seed) for seed in range(seeds)],
        )
        for start, end in (("smallest", "largest"), ("largest", "smallest"))
    ]


def from_one_resolution(name: str, label: str, rows: Sequence[Row], resolution: str) -> list[str]:
    learned = [row for row in rows if row["resolution"] == resolution][:300]
    others = [row for row in rows if row["resolution"] != resolution]
    return summary(
        f"{name}: {resolution} pixels, then others", [judge(f"{name}-{resolution}", label, learned, others, 0)]
    )


HEADER = ["Learn from, then predict", "90% coverage", "Marked", "Mean width"]


def tuning() -> None:
    moofa = table("moofa/mit_ofa.csv")
    largest = str(max(int(row["resolution"]) for row in moofa))
    lines = [from_one_resolution("MOOFA", "accuracy", moofa, largest)]
    gpu = [row for row in table("help/ofa", "--keep-repeats") if row["hardware"] == "titan_rtx_32"]
    lines.append(
        from_one_resolution("titan_rtx_32", "latency_ms", only(gpu, "arch", "resolution", "latency_ms"), "224")
    )
    lines += across_quarters("CPU", "latency_ms", sorted(cpu_latencies(), key=lambda row: int(row["resolution"])), 1)
    show(HEADER, lines)


def sizes() -> None:
    ordered = sorted(table("dynast"), key=lambda row: float(row["macs"]))
    show(HEADER, across_quarters("DyNAS-T", "accuracy", only(ordered, "arch", "accuracy"), SEEDS))


def few() -> None:
    lines = []
    for name, label, rows in (
        ("DyNAS-T", "accuracy", only(table("dynast"), "arch", "accuracy")),
        ("CPU", "latency_ms", cpu_latencies()),
    ):
        for count in (6, 12, 25):
            draws = [random.Random(draw).sample(rows, 400) for draw in range(20)]
            runs = [
                judge(f"{name}-{count}", label, drawn[:count], drawn[count:], draw) for draw, drawn in enumerate(draws)
            ]
            lines.append(summary(f"{name}: {count} labels, then others", runs))
    show(HEADER, lines)


def adapted() -> None:
    gpus = replace(OFA, new=("titan_rtx_1", "titan_rtx_32", "titan_rtx_64"))
    protocols = {
        "OFA, 3 rows": replace(gpus, rows=3),
        "OFA, 10 rows at 224 pixels": replace(gpus, resolution="224"),
        # Some of raspi4's times are near zero, and `adapt` refuses three rows that hold one.
        "NAS-Bench-201, 3 rows": replace(NB201, rows=3, new=tuple(name for name in NB201.new if name != "raspi4")),
    }
    lines = []
    with torch.no_grad(), torch.jit.optimized_execution(False):
        for title, protocol in protocols.items():
            *_, coverages, marked = np.transpose(list(evaluate(protocol).values()))
            lines.append([title, f"{coverages.mean():.3f}", f"{coverages.min():.3f}", f"{marked.mean():.3f}"])
    show(["Adapt from", "90% coverage", "On the worst device", "Marked"], lines)


def failures() -> None:
    lines = []
    cases = (
        ("DyNAS-T", "accuracy", only(table("dynast"), "arch", "accuracy"), 10),
        ("CPU", "latency_ms", cpu_latencies(), 9999),
    )
    for name, label, rows, failed_value in cases:
        pairs = []
        for seed in range(SEEDS):
            drawn = random.Random(seed).sample(rows, 450)
            learned, held_out = drawn[:200], drawn[200:]
            spoiled = [row | {label: failed_value} for row in learned[:10]] + learned[10:]
            pairs.append(
                (
                    judge(f"{name}-clean", label, learned, held_out, seed),
                    judge(f"{name}-failed", label, spoiled, held_out, seed),
                )
            )
        ratios = [
            mean((getattr(bad, key) / getattr(good, key) for good, bad in pairs), 2) for key in ("error", "width")
        ]
        named = [statistics.fmean(run.named for run in runs) for runs in zip(*pairs, strict=True)]
        lines.append([name, *ratios, named[1], named[0]])
    show(["10 of 200 labels failed", "Error over clean", "Width over clean", "Rows named", "Named if clean"], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tuning, sizes, few, adapted, failures)}
    for wanted in sys.argv[1:] or parts:
        parts[wanted]()
