"""`study` on a GTX 1080 Ti's convolutions, beside scikit-learn and XGBoost. Arguments: the features, costs or raw."""

import shutil
import sys
import time

from common import ROOT, archcast, data, read_rows, show, work
from counterparts import MODELS, fit
from joblib import Parallel, delayed

SIZES = [300, 3000, 100000]


def study(name: str, *settings: str) -> float:
    shutil.rmtree(work(name), ignore_errors=True)
    common = [f"data.layers={data('gpu-layers/gtx_1080ti.csv')}", "study.workloads=[conv2d]"]
    flags = [word for setting in (*common, *settings) for word in ("--set", setting)]
    return archcast("study", ROOT / "configs/study.yaml", "--out", work(name), *flags)["seconds"]


def side_by_side(features: str) -> None:
    name = f"study/{features}"
    ours = study(name, f"study.features={features}", f"study.sizes={SIZES}", f"study.models=[{','.join(MODELS)}]")
    rows = sorted(read_rows(work(f"{name}/results.csv")), key=lambda row: -int(row["samples"]))
    start = time.perf_counter()
    samples = work(f"{name}/samples/1.csv")
    theirs = Parallel(n_jobs=-1)(
        delayed(fit)(samples, r["model"], int(r["samples"]), features == "costs") for r in rows
    )
    seconds = time.perf_counter() - start
    lines = []
    for model in MODELS:
        pairs = [(row, other) for row, other in zip(rows, theirs, strict=True) if row["model"] == model]
        (row, other), gaps = pairs[0], [f"{float(a['r2']) - b['r2']:+.3f}" for a, b in reversed(pairs)]
        lines.append(
            [model, f"{float(row['mape']):.1f}", f"{other['mape']:.1f}", f"{float(row['r2']):.3f}", ", ".join(gaps)]
        )
    show([f"With {features}", "MAPE %", "Counterpart", "R²", "R² less the counterpart's, by size"], lines)
    print(f"archcast {ours:.1f} s, counterparts {seconds:.1f} s\n")


def own_model() -> None:
    lines = []
    for seed in range(3):
        study("study/own", f"study.sizes={SIZES[-1:]}", "study.models=[archcast]", f"seed={seed}")
        (row,) = read_rows(work("study/own/results.csv"))
        lines.append([seed, row["samples"], row["mape"], row["r2"]])
    show(["The layer model, seed", "Samples", "MAPE %", "R²"], lines)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["costs", "raw", "own"]:
        own_model() if part == "own" else side_by_side(part)
