"""HELP's protocols for new hardware, as means over 20 draws of the measured rows.

Arguments: tuning, help, suggest, kinds or across; the default is all. Settings are chosen on `tuning` alone.
"""

import json
import random
import shutil
import statistics
import sys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from common import Row, archcast, read_rows, show, table, work, write_rows
from latency import KNOWN, help_run
from scipy import stats

DRAWS = 20
GPUS = ("1080ti_1", "1080ti_32", "1080ti_256")
PHONES = ("samsung_a50", "pixel3", "essential_ph_1", "samsung_s7")


@dataclass(frozen=True)
class Protocol:
    name: str
    space: str
    source: str
    known: tuple[str, ...]
    learned: int  # the first rows, from which the measured ones are also drawn
    new: tuple[str, ...]
    rows: int
    resolution: str = ""  # if set, the measured rows are drawn from this one alone


OFA = Protocol("ofa", "ofa-mbv3-w1.2", "help/ofa", tuple(KNOWN), 4000, ("titan_rtx_64",), 10)
NB201 = Protocol(
    "nb201",
    "nb201",
    "help/nasbench201",
    (*GPUS, "silver_4114", "silver_4210r", *PHONES),
    900,
    ("titan_rtx_256", "gold_6226", "fpga", "pixel2", "raspi4", "eyeriss"),
    20,
)


@cache
def measurements(source: str) -> dict[str, list[Row]]:
    by_hardware: dict[str, list[Row]] = {}
    for row in table(source, "--keep-repeats"):
        by_hardware.setdefault(row["hardware"], []).append(row)
    return by_hardware


def known_run(protocol: Protocol) -> str:
    until = 5000 if protocol.source == OFA.source else protocol.learned
    return help_run(protocol.name, protocol.space, protocol.source, list(protocol.known), protocol.learned, until)[
        "run"
    ]


def suggested(protocol: Protocol, draw: int) -> list[int]:
    """Picks among a random half of the rows that may be measured, so that draws differ."""
    rows = random.Random(draw).sample(
        measurements(protocol.source)[protocol.new[0]][: protocol.learned], protocol.learned // 2
    )
    picks = work(f"adaptation/{protocol.name}-picks-{draw}.csv")
    if not picks.exists():
        candidates = write_rows("adaptation/candidates.csv", rows)
        archcast(
            "suggest", known_run(protocol), "-n", protocol.rows, "--candidates", candidates, "-o", picks, "--seed", draw
        )
    index = {(row["arch"], row.get("resolution")): int(row["index"]) for row in rows}
    return [index[row["arch"], row.get("resolution")] for row in read_rows(picks)]


def evaluate(protocol: Protocol, choose: bool = False) -> dict[str, np.ndarray]:
    """For each new hardware: Spearman, trimmed Spearman, MAPE, coverage and the share marked outside.

    Each draw is hardware of its own."""
    data = measurements(protocol.source)
    first = data[protocol.new[0]][: protocol.learned]
    pool = [index for index, row in enumerate(first) if protocol.resolution in ("", row.get("resolution"))]
    rows = []
    for draw in range(DRAWS):
        picks = suggested(protocol, draw) if choose else random.Random(draw).sample(pool, protocol.rows)
        rows += [data[name][index] | {"hardware": f"{name}#{draw}"} for name in protocol.new for index in picks]
    out = work("adaptation/run")
    shutil.rmtree(out, ignore_errors=True)
    archcast("adapt", known_run(protocol), write_rows("adaptation/rows.csv", rows), "--out", out)

    # The export's own heads are called, so that the known hardware's predictions are made once for all draws.
    model = torch.jit.load(out / "predictor.pt")
    held_out = data[protocol.new[0]][protocol.learned :]
    nodes, adjacency = model.encode([row["arch"] for row in held_out])
    sides = torch.tensor([float(row.get("resolution", 32)) for row in held_out])
    codes = torch.zeros(len(nodes), 1)
    features = model.features(nodes, adjacency[:1], sides, codes)
    quantities = model.quantities(nodes, sides, codes)
    known = torch.stack([model.run_head(head, features, nodes, sides)[:, 0] for head in range(len(protocol.known))], 1)
    truths = {
        name: np.array([float(row["latency_ms"]) for row in data[name][protocol.learned :]]) for name in protocol.new
    }
    scores: dict[str, list[list[float]]] = {name: [] for name in protocol.new}
    for index, head in enumerate(json.loads(model.metadata)["heads"]):
        if head["sources"]:
            name = head["context"].split("#")[0]
            estimates = getattr(model, f"head{index}")(known, nodes, sides)
            value, low, high, outside = model.mark(index, estimates, quantities).numpy().T
            truth = truths[name]
            middle = np.argsort(truth[:1000], kind="stable")[100:900]
            ranks = [stats.spearmanr(truth[part], value[part]).statistic for part in (slice(None), middle)]
            scores[name].append(
                [
                    *ranks,
                    100 * np.mean(abs(value / truth - 1)),
                    np.mean((low <= truth) & (truth <= high)),
                    outside.mean(),
                ]
            )
    return {name: np.mean(draws, 0) for name, draws in scores.items()}


def report(title: str, scores: dict[str, np.ndarray]) -> None:
    rows = scores | ({"Mean": np.mean(list(scores.values()), 0)} if len(scores) > 1 else {})
    lines = [
        [name, f"{s[0]:.4f}", f"{s[1]:.4f}", f"{s[2]:.2f}", f"{s[3]:.3f}", f"{s[4]:.3f}"] for name, s in rows.items()
    ]
    show([title, "Spearman", "Trimmed", "MAPE %", "90% coverage", "Marked"], lines)


def tuning() -> None:
    report("OFA, tuning", evaluate(replace(OFA, new=("titan_rtx_1", "titan_rtx_32"))))
    report("NB201, tuning", evaluate(replace(NB201, new=("titanx_1", "titanx_32", "titanx_256", "gold_6240"))))


def published() -> None:
    report("OFA, 10 rows", evaluate(OFA))
    report("NB201, 20 rows", evaluate(NB201))
    times = []
    for draw in range(3):
        shutil.rmtree(work("adaptation/run"))
        rows = write_rows("adaptation/rows.csv", measurements(OFA.source)[OFA.new[0]][10 * draw : 10 * draw + 10])
        times.append(archcast("adapt", known_run(OFA), rows, "--out", work("adaptation/run"))["seconds"])
    print(f"One adapt of the OFA run takes {statistics.median(times):.1f} s\n")


def suggest() -> None:
    report("OFA, 10 suggested rows", evaluate(OFA, choose=True))
    for choose in (False, True):
        report(f"NB201, 10 {'suggested' if choose else 'random'} rows", evaluate(replace(NB201, rows=10), choose))


def across() -> None:
    """From phones to GPUs at a batch of 1, whose timings are noisy, and back."""
    gpus = ("1080ti_1", "titanx_1")
    report("NB201, phones to batch-1 GPUs", evaluate(replace(NB201, name="phones", known=PHONES, new=gpus)))
    report("NB201, batch-1 GPUs to phones", evaluate(replace(NB201, name="batch-1", known=gpus, new=PHONES)))


def kinds() -> None:
    others = ("gold_6226", "fpga", "raspi4", "eyeriss")
    report("NB201, from GPUs", evaluate(replace(NB201, name="gpus", known=GPUS, new=(*others, "pixel2"))))
    report("NB201, from phones", evaluate(replace(NB201, name="phones", known=PHONES, new=(*others, "titan_rtx_256"))))


if __name__ == "__main__":
    parts = {"tuning": tuning, "help": published, "suggest": suggest, "kinds": kinds, "across": across}
    with torch.no_grad(), torch.jit.optimized_execution(False):
        for part in sys.argv[1:] or parts:
            parts[part]()
