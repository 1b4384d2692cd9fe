"""Latency of ONNX models: `onnx_models [reading] [nano] [few] [here]`. With no part, it runs all."""

import random
import re
import statistics
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

import onnx
from common import Row, archcast, column, data, mean, predict, read_rows, show, train, work, write_rows

FOLDS = 5
HEADERS = ["MAPE", "median", "within 10%", "covered", "outside"]


def graphs() -> dict[str, Path]:
    """timm's graphs by name. They have no weights."""
    folder = work("onnx/graphs")
    if not folder.exists():
        with tarfile.open(data("timm/graphs.tar.xz")) as archive:
            archive.extractall(folder.parent, filter="data")
    return {path.stem: path for path in sorted(folder.glob("*.onnx"))}


def family(name: str) -> str:
    return re.split("[^a-z]", re.sub("^(tf|legacy)_", "", name))[0]


def nano_rows(device: str) -> list[Row]:
    """Deeplite's timings of the models that have a graph. Those that differ only in their weights are averaged."""
    files, seconds = graphs(), defaultdict(list)
    for row in read_rows(data(f"deeplite/imagenet_nano_{device}_ort.csv")):
        model, side = row["model_name"].rsplit("_", 1)
        if (name := f"{model.split('.')[0]}_{side}") in files and row["mean_latency"]:
            seconds[name].append(float(row["mean_latency"]))
    return [
        {
            "arch": files[name],
            "family": family(name),
            "hardware": f"nano_{device}",
            "latency_ms": 1000 * statistics.fmean(values),
        }
        for name, values in sorted(seconds.items())
    ]


def folds_by_family() -> dict[str, int]:
    families = sorted({row["family"] for device in ("cpu", "gpu") for row in nano_rows(device)})
    random.Random(0).shuffle(families)
    return {name: place % FOLDS for place, name in enumerate(families)}


def scores(rows: list[Row]) -> Row:
    errors = [abs(float(row["latency_ms_pred"]) / float(row["latency_ms"]) - 1) for row in rows]
    return {
        "MAPE": 100 * statistics.fmean(errors),
        "median": 100 * statistics.median(errors),
        "within 10%": 100 * statistics.fmean(error <= 0.1 for error in errors),
        "covered": 100
        * statistics.fmean(
            float(row["latency_ms_lo"]) <= float(row["latency_ms"]) <= float(row["latency_ms_hi"]) for row in rows
        ),
        "outside": 100 * statistics.fmean(column(rows, "latency_ms_outside")),
    }


def figures(rows: list[Row]) -> list[str]:
    return [f"{value:.1f}" for value in scores(rows).values()]


def fit(name: str, rows: list[Row], *settings: str) -> Row:
    return train(f"onnx/{name}", "latency", f"data.table={write_rows(f'onnx/{name}.csv', rows)}", *settings)


def reading() -> None:
    """MACs against PyTorch's count, and the time that reading and predicting take."""
    models = archcast("data", "inspect", *graphs().values())["models"]
    counted = {row["graph"]: float(row["macs"]) for row in read_rows(data("timm/macs.csv"))}
    ratios = {Path(model["file"]).stem: model["macs"] / counted[Path(model["file"]).stem] for model in models}
    apart = {name: f"{ratio:.3f}" for name, ratio in ratios.items() if abs(ratio - 1) > 0.01}
    unknown = sum(bool(model["unknown_operators"]) for model in models)
    print(f"{len(models)} graphs, {unknown} with an unknown operator or shape")
    print(f"MACs within 1% for {len(models) - len(apart)}; the others' ratios are {apart}")

    run = fit("reading", nano_rows("cpu")[::10], "split.test=0")["run"]
    by_size = sorted(graphs().values(), key=lambda path: path.stat().st_size)
    middle = by_size[len(by_size) // 2 - 20 : len(by_size) // 2 + 21]

    def seconds(*files: Path) -> float:
        return statistics.median(
            archcast("predict", run, *files, "--threads", 1, "-o", work("answer.csv"))["seconds"] for _ in range(3)
        )

    one = seconds(middle[20])
    further = 1000 * (seconds(*middle) - one) / (len(middle) - 1)
    print(f"One command on one graph: {one:.2f} s. Each further graph of median size: {further:.1f} ms")
    print(f"Each of all graphs, on average: {1000 * (seconds(*by_size) - one) / (len(by_size) - 1):.1f} ms")
    large = archcast("predict", run, gigabyte_model(), "-o", work("answer.csv"))
    print(f"A model of 1 GB: {large['seconds']:.2f} s, {large['megabytes']:.0f} MB\n")
    work("onnx/large.onnx").unlink()


def gigabyte_model() -> Path:
    side, layers = 2048, 64
    weights = [
        onnx.helper.make_tensor(f"w{at}", onnx.TensorProto.FLOAT, [side, side], bytes(4 * side * side), raw=True)
        for at in range(layers)
    ]
    nodes = [onnx.helper.make_node("MatMul", [f"x{at}", f"w{at}"], [f"x{at + 1}"]) for at in range(layers)]
    first, last = (
        onnx.helper.make_tensor_value_info(f"x{at}", onnx.TensorProto.FLOAT, [1, side]) for at in (0, layers)
    )
    onnx.save(
        onnx.helper.make_model(onnx.helper.make_graph(nodes, "large", [first], [last], weights)),
        work("onnx/large.onnx"),
    )
    return work("onnx/large.onnx")


def nano() -> None:
    """Five folds by family, with and without the edges, beside a line in three log costs."""
    fold_of, lines = folds_by_family(), []
    for device in ("cpu", "gpu"):
        rows = nano_rows(device)
        for edges in ("true", "false"):
            predicted, baseline, novel = [], [], []
            for fold in range(FOLDS):
                split = [row | {"split": "test" if fold_of[row["family"]] == fold else "train"} for row in rows]
                run = fit(f"{device}-{edges}-{fold}", split, f"model.edges={edges}")
                held_out = [row for row in split if row["split"] == "test"]
                results = predict(run["run"], held_out)
                predicted += results
                # A few graphs stand in two families, such as resnet50 and gluon_resnet50_v1b.
                graph_of = {row["arch"]: row["graph"] for row in read_rows(Path(run["run"]) / "split.csv")}
                learned = {graph_of[str(row["arch"])] for row in split if row["split"] == "train"}
                novel += [row for row in results if graph_of[row["arch"]] not in learned]
                baseline += [run["labels"]["latency_ms"]["overall"]["baselines"]["costs"]["mape"]] * len(held_out)
            lines.append([device, len(rows), edges, *figures(predicted), f"{statistics.fmean(baseline):.1f}"])
            if edges == "true":
                lines.append([f"{device}, no twin learned", len(novel), edges, *figures(novel), ""])
    show(["Nano", "models", "edges", *HEADERS, "MAPE of three costs"], lines)


def few() -> None:
    """A few random timings of one device, alone and added to a run of the other. All other models are predicted."""
    lines = []
    for device, other in (("cpu", "gpu"), ("gpu", "cpu")):
        source = fit(f"{other}-all", nano_rows(other), "split.test=0")["run"]
        for count in (10, 30):
            results = defaultdict(list)
            for seed in range(5):
                rows, name = nano_rows(device), f"{device}-{count}-{seed}"
                random.Random(seed).shuffle(rows)
                results["alone"].append(scores(predict(fit(name, rows[:count], "split.test=0")["run"], rows[count:])))
                if not (adapted := work(f"onnx/{name}-adapted")).exists():
                    archcast("adapt", source, work(f"onnx/{name}.csv"), "--out", adapted)
                results[f"from the {other}"].append(scores(predict(adapted, rows[count:])))
            lines += [
                [device, count, start, *(mean(column(runs, key), 1) for key in HEADERS)]
                for start, runs in results.items()
            ]
    show(["Nano", "timings", "start", *HEADERS], lines)


def here() -> None:
    """Profiles 20 models in ONNX Runtime, and predicts 100 of other families, whose faster of two timings counts."""
    macs = {row["graph"]: float(row["macs"]) for row in read_rows(data("timm/macs.csv"))}
    names = [name for name in graphs() if macs[name] <= 4e9]  # Larger ones would only take longer.
    random.Random(0).shuffle(names)
    known = random.Random(0).sample(sorted({family(name): name for name in names}.values()), 20)
    # Equal MACs are taken for one graph under two names.
    others = {
        macs[name]: name
        for name in names
        if family(name) not in map(family, known) and macs[name] not in map(macs.get, known)
    }
    unseen = list(others.values())[:100]

    def measure(name: str, models: list[str], *flags: object) -> Path:
        files = [graphs()[model] for model in models]
        archcast(
            "measure",
            "networks",
            *files,
            "--threads",
            1,
            "--fastest",
            "--hardware",
            "here",
            "-o",
            work(f"onnx/{name}.csv"),
            *flags,
        )
        return work(f"onnx/{name}.csv")

    table, operators = measure("known", known, "--profile", "--repeats", 15), work("onnx/known.operators.csv")
    first, second = (read_rows(measure(f"unseen-{seed}", unseen, "--repeats", 4, "--seed", seed)) for seed in (0, 1))
    again = {row["arch"]: float(row["latency_ms"]) for row in second}
    fastest = [row | {"latency_ms": min(float(row["latency_ms"]), again[row["arch"]])} for row in first]
    sources = {
        "whole timings": [f"data.table={table}"],
        "profiles": [f"data.table={operators}"],
        "both": [f"data.table={table}", f"data.layers={operators}"],
        "both, without edges": [f"data.table={table}", f"data.layers={operators}", "model.edges=false"],
    }
    runs = {
        name: train(f"onnx/here-{name}", "latency", "split.test=0", *settings) for name, settings in sources.items()
    }
    show(["from 20 models", *HEADERS], [[name, *figures(predict(run["run"], fastest))] for name, run in runs.items()])
    baseline = archcast("eval", runs["both"]["run"], write_rows("onnx/unseen.csv", fastest))["labels"]["latency_ms"][
        "overall"
    ]["baselines"]
    noise = 100 * statistics.fmean(abs(again[row["arch"]] / float(row["latency_ms"]) - 1) for row in first)
    print(f"{len(first)} models. MAPE of three costs: {baseline['costs']['mape']:.1f}")
    print(f"MAPE of one timing against the other: {noise:.1f}\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reading, nano, few, here)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
