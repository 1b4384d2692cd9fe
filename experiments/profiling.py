"""The layer model. Arguments: phones, note10, machine or import; the default is all."""

import json
import random
import shutil
import statistics
import sys
from collections import defaultdict

import numpy as np
from common import ROOT, archcast, column, cost, data, mean, overall, predict, read_rows, show, table, train, work

RATES = "model.latency=rates"


def mape(truth: list[float], guess: list[float]) -> float:
    return 100 * statistics.fmean(abs(b / a - 1) for a, b in zip(truth, guess, strict=True))


def phones() -> None:
    """Five folds by model family. Each figure is over all folds' rows, and then a mean over the six GPUs."""
    families = sorted({row["family"] for row in table("mobile-ml-benchmark", "--table", "networks")})
    random.Random(0).shuffle(families)
    source = f"data.layers={data('mobile-ml-benchmark')}"
    splits = [f"split={{by: family, held_out: {json.dumps(families[fold::5])}}}" for fold in range(5)]
    runs = [train(f"profiling/phones-{fold}", "layers", source, split) for fold, split in enumerate(splits)]
    rates = [train(f"profiling/rates-{fold}", "layers", source, split, RATES) for fold, split in enumerate(splits)]
    lines = []
    for kind in ("layers", "unseen_layers", "networks"):
        parts = [run[kind]["latency_ms"]["within"] for run in runs]
        weights = column(parts, "rows")
        scores = [[part["model"] for part in parts]]
        scores += [[part["baselines"].get(name, {"mape": np.nan}) for part in parts] for name in ("ridge", "sum")]
        # The latency head looks no layer up, so it has no figure for the unseen ones alone.
        scores += [[run[kind]["latency_ms"]["within"]["model"] if kind in run else {"mape": np.nan} for run in rates]]
        figures = [f"{statistics.fmean(column(score, 'mape'), weights):.2f}" for score in scores]
        lines.append(
            [kind, int(sum(weights)), *figures, f"{statistics.fmean(column(scores[0], 'coverage'), weights):.3f}"]
        )
    show(["Phone GPUs", "Rows", "MAPE %", "Ridge", "Plain sum", "Rates alone", "90% coverage"], lines)
    print(cost(runs))


def note10() -> None:
    whole = train("profiling/note10", "layers", f"data.layers={data('ofa-note10')}", "split.test=0")
    answer = predict(whole["run"], [row for row in read_rows(data("reference/ofa_costs.csv")) if row["note10_ms"]])
    worst = max(abs(float(row["latency_ms_pred"]) / float(row["note10_ms"]) - 1) for row in answer)
    print(f"All tables: the largest error over {len(answer)} reference networks is {100 * worst:.4f}%")

    # That run gives the tables' sums, so it supplies the truth at the other resolutions.
    known = [160, 176, 192, 208, 224]
    files = json.dumps([str(data(f"ofa-note10/{side}_lookup_table.yaml")) for side in known])
    archs = [row["arch"] for row in read_rows(ROOT / "datasets/ofa-mbv3-cpu-repeat.csv")]
    rows = [{"arch": arch, "resolution": side} for arch in archs for side in range(160, 225, 4)]
    sums = np.reshape(column(predict(whole["run"], rows), "latency_ms_pred"), (len(archs), -1))
    unseen = np.array([side not in known for side in range(160, 225, 4)])
    truth = sums[:, unseen].ravel().tolist()
    between = np.array([np.interp(range(160, 225, 4), known, row[~unseen]) for row in sums])
    errors = []
    for seed in range(3):
        run = train(f"profiling/note10-five-{seed}", "layers", f"data.layers={files}", "split.test=0", f"seed={seed}")
        guess = np.reshape(column(predict(run["run"], rows), "latency_ms_pred"), sums.shape)
        errors.append(mape(truth, guess[:, unseen].ravel().tolist()))
    print(f"Five tables: MAPE {mean(errors, 2)}% at the other twelve resolutions")
    print(f"Interpolating the five tables: {mape(truth, between[:, unseen].ravel().tolist()):.2f}%\n")


def machine() -> None:
    hardware = "epyc_1thread_batch1"
    networks = ROOT / "datasets/ofa-mbv3-cpu-latency.csv"
    shared = [f"data.table={networks}", f"data.hardware={hardware}", "split.train=20"]
    lines: list[list[str]] = []
    for title, name, config, own in (
        ("Layers and 20 networks", "layers", "layers", []),
        ("The same, by rates alone", "rates", "layers", [RATES]),
        ("The 20 networks alone", "latency", "latency", []),
    ):
        runs = [train(f"profiling/machine-{name}-{seed}", config, *shared, *own, f"seed={seed}") for seed in range(3)]
        lines.append(
            [title, mean(overall(runs, "latency_ms", "mape"), 2), mean(overall(runs, "latency_ms", "coverage"))]
        )
    times: defaultdict[str, list[float]] = defaultdict(list)
    for row in read_rows(networks) + read_rows(ROOT / "datasets/ofa-mbv3-cpu-repeat.csv"):
        if row["hardware"] == hardware:
            times[row["arch"]].append(float(row["latency_ms"]))
    first, second = map(list, zip(*(pair for pair in times.values() if len(pair) == 2), strict=True))
    drift = statistics.median(b / a for a, b in zip(first, second, strict=True))
    lines.append(["A second measurement", f"{mape(first, second):.2f}", ""])
    lines.append(
        [f"The same, less its drift of {100 * (drift - 1):.1f}%", f"{mape(first, [b / drift for b in second]):.2f}", ""]
    )
    show(["This machine", "MAPE %", "90% coverage"], lines)


def import_speed() -> None:
    """200,000 copies of the sample records, in folders of 4,000."""
    records = [path.read_bytes() for path in sorted(data("tvm-profiling/dataset").rglob("*")) if path.is_file()]
    for index in range(200_000):
        work(f"many/hardware{index // 4000}/conv2d/{index}.json").write_bytes(records[index % len(records)])
    outcome = archcast("data", "import", work("many"), "-o", work("many.h5"))
    shutil.rmtree(work("many"))
    print(f"Imported {outcome['kept']} records in {cost([outcome])}")


if __name__ == "__main__":
    parts = {"phones": phones, "note10": note10, "machine": machine, "import": import_speed}
    for name in sys.argv[1:] or parts:
        parts[name]()
