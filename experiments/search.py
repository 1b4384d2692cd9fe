"""The score model and searches. Arguments: ofa, best, nb201 or guided; the default is all."""

import statistics
import sys
from pathlib import Path

import numpy as np
from common import Row, archcast, column, data, mean, predict, read_rows, show, table, train, work, write_rows

CIFAR10 = "CIFAR10TestAccuracy200Epochs"
DEVICES = ["fpga", "gold_6226", "pixel2"]
METHODS = ["hybrid", "diffusion", "evolution", "random"]
SEEDS = range(3)


def cells(label: str = CIFAR10) -> dict[str, float]:
    return {row["arch"]: float(row["accuracy"]) for row in table("nb201", "--column", f"accuracy={label}")}


def score_model(name: str, *settings: str) -> Path:
    train(f"search/{name}", "score", *settings)
    return work(f"search/{name}")


def generate(run: Path, seed: int) -> tuple[Row, list[Row]]:
    result = archcast("generate", run, "-n", 1000, "-o", work("samples.csv"), "--seed", seed)
    return result, read_rows(work("samples.csv"))


def search(*arguments: object) -> tuple[Row, list[Row]]:
    return archcast("search", *arguments, "-o", work("found.csv")), read_rows(work("found.csv"))


def ofa() -> None:
    run = train("search/ofa", "score")
    results = [generate(work("search/ofa"), seed)[0] for seed in range(5)]
    shares = [mean((100 * r[key] for r in results), 2) for key in ("validity", "uniqueness", "novelty")]
    distances = [mean(r["distance"][key] for r in results) for key in ("operations", "depths")]
    header = ["Validity %", "Uniqueness %", "Novelty %", "Operations", "Depths", "Loss", "Independent", "Training"]
    losses = [f"{score['loss']:.3f}" for score in (run["score"], run["score"]["baselines"]["independent"])]
    show(header, [[*shares, *distances, *losses, f"{run['seconds']:.0f} s"]])


def best() -> None:
    accuracy = cells()
    ranked = sorted(accuracy, key=lambda arch: -accuracy[arch])
    source = write_rows("search/tenth.csv", [{"arch": arch} for arch in ranked[: len(ranked) // 10]])
    fifth = set(ranked[: len(ranked) // 5])
    shares = []
    for seed in SEEDS:
        run = score_model(
            f"tenth-{seed}", "space=nb201", f"data.table={source}", f"seed={seed}", "score.train.steps=2000"
        )
        result, rows = generate(run, seed)
        shares.append(
            (100 * result["validity"] * statistics.fmean(row["arch"] in fifth for row in rows), result["novelty"])
        )
    show(["In the best fifth, %", "Novelty"], [[mean((s for s, _ in shares), 1), mean(n for _, n in shares)]])


def by_prediction(runs: list[str], archs: list[str], hardware: str) -> list[Row]:
    """All cells with their predictions, best first. No search can do more than look at these."""
    rows = predict(work(runs[1]), predict(work(runs[0]), [{"arch": arch} for arch in archs]), "--hardware", hardware)
    return sorted(rows, key=lambda row: -float(row["accuracy_pred"]))


def nb201(label: str = CIFAR10) -> None:
    accuracy = cells(label)
    measured = [row for row in table("help/nasbench201", "--keep-repeats") if row["hardware"] in DEVICES]
    latency = {name: {r["arch"]: float(r["latency_ms"]) for r in measured if r["hardware"] == name} for name in DEVICES}
    source = write_rows("search/latency.csv", measured)
    score = score_model("nb201", "space=nb201", "score.train.steps=500")
    regrets: dict[str, list[float]] = {method: [] for method in [*METHODS, "every cell"]}
    broken: list[bool] = []
    for seed in SEEDS:
        common = ["space=nb201", f"seed={seed}"]
        runs = [f"search/{label}-{seed}", f"search/latency-{seed}"]
        train(
            runs[0],
            "accuracy",
            *common,
            f"data.table={data('nb201')}",
            f"data.columns.accuracy={label}",
            "split.train=156",
        )
        train(runs[1], "latency", *common, f"data.table={source}", "split.train=900")
        for name, times in latency.items():
            ranked = by_prediction(runs, list(accuracy), name)
            for limit in np.quantile(list(times.values()), [0.25, 0.5, 0.75]):
                optimum = max(accuracy[arch] for arch, time in times.items() if time <= limit)
                flags = ["--maximize", "accuracy", "--limit", f"latency_ms={limit}", "--hardware", name, "--seed", seed]
                flags += ["--budget", 1536, "-n", 5]
                found = {method: search(*map(work, runs), score, *flags, "--method", method)[1] for method in METHODS}
                broken += [times[row["arch"]] > limit for rows in found.values() for row in rows]
                found["every cell"] = [row for row in ranked if float(row["latency_ms_pred"]) <= limit][:5]
                for method, rows in found.items():
                    kept = [accuracy[row["arch"]] for row in rows if times[row["arch"]] <= limit]
                    regrets[method].append(optimum - max(kept) if kept else np.nan)
    lines = [[method, f"{np.nanmean(v):.3f}", f"{np.isnan(v).sum()} of {len(v)}"] for method, v in regrets.items()]
    show(["Method", "Points below the optimum", "Failures"], lines)
    print(f"{statistics.fmean(broken):.0%} of the results truly break their limit\n")


def guided() -> None:
    train("search/dynast", "accuracy", f"data.table={data('dynast')}")
    runs = [work("search/dynast"), score_model("ofa")]
    variants = {"auto": [], "diffusion": [], "diffusion, unguided": ["--guidance", "0"], "evolution": [], "random": []}
    lines = []
    for title, flags in variants.items():
        goal = ["--maximize", "accuracy", "--limit", "macs=300M", "--method", title.split(",")[0], "-n", "100"]
        done = [
            search(*runs, *goal, *flags, "--seed", seed) for seed in range(20 if title in ("auto", "evolution") else 3)
        ]
        predicted = [column(rows, "accuracy_pred") for _, rows in done]
        seconds = statistics.median(result["seconds"] for result, _ in done)
        lines.append([title, mean(map(max, predicted)), mean(map(statistics.fmean, predicted)), f"{seconds:.2f}"])
    show(["Under 300 M MACs", "Best predicted accuracy", "Mean of the best 100", "Seconds"], lines)


if __name__ == "__main__":
    parts = {"ofa": ofa, "best": best, "nb201": nb201, "guided": guided}
    for part in sys.argv[1:] or parts:
        parts[part]()
