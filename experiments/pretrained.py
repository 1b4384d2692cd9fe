"""Remakes the pretrained models in models/, and prints the held-out figures of their cards.

Arguments: ofa, onnx, gpt or devices; the default is all. `time` times the graphs of datasets/timm-cpu-latency.csv anew.
"""

import json
import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import device as device_experiment
import gpt_bench
import numpy as np
import onnx_models
import pandas as pd
from common import ROOT, Row, archcast, column, data, mean, predict, read_rows, show, table, train, work, write_rows
from scipy.stats import kendalltau

MODELS = ROOT / "models"
OUR_TIMINGS = ROOT / "datasets/timm-cpu-latency.csv"
TIMM_TABLES = {
    "i7_12700h_pytorch": "fp32-nchw-pt240-cpu-i7_12700h-dynamo",
    "rtx3090_per_image": "amp-nchw-pt240-cu124-rtx3090",
    "rtx4090_per_image": "amp-nchw-pt240-cu124-rtx4090",
}
DRAWS = 20


def note10_rows() -> list[Row]:
    """Sums of the lookup tables' blocks. A layer model looks measured blocks up, whatever it has learned."""
    run = train(
        "pretrained/note10", "layers", f"data.layers={data('ofa-note10')}", "split.test=0", "layers.train.steps=20"
    )
    rng = random.Random(0)
    subnets = {row["arch"]: None for row in table("help/ofa", "--keep-repeats")}
    rows = [{"arch": arch, "resolution": rng.randrange(160, 225, 4)} for arch in list(subnets)[:2000]]
    return [
        row | {"hardware": "note10_w1.2", "latency_ms": row["latency_ms_pred"]} for row in predict(run["run"], rows)
    ]


def ofa_rows() -> list[Row]:
    """HELP's GPUs and the Note10 ran the same choices at width 1.2, and their names say so."""
    gpus = [
        row | {"hardware": row["hardware"] + "_w1.2"}
        for row in table("help/ofa", "--keep-repeats")
        if int(row["index"]) < 2500
    ]
    accuracies = [*table("dynast"), *read_rows(data("moofa/mit_ofa.csv"))]
    rows = [*accuracies, *gpus, *note10_rows(), *read_rows(ROOT / "datasets/ofa-mbv3-cpu-latency.csv")]
    return [
        {key: row.get(key, "") for key in ("arch", "resolution", "accuracy", "hardware", "latency_ms")} for row in rows
    ]


def show_offset(run: str, rows: list[Row]) -> None:
    """How far DyNAS-T's level lies from the trend of MOOFA's three resolutions, for the same subnets."""
    subnets = [row for row in rows if row["accuracy"]][::10]
    sides = np.array([128, 160, 192, 224])
    levels = [
        np.mean(column(predict(run, [row | {"resolution": side} for row in subnets]), "accuracy_pred"))
        for side in sides
    ]
    curves = {
        "quadratic in log resolution": np.log(sides),
        "quadratic in 1 / resolution": 1 / sides,
        "quadratic in 1 / area": 1 / sides**2,
    }
    trends = {name: np.polyval(np.polyfit(x[:3], levels[:3], 2), x[3]) for name, x in curves.items()}
    print("Mean accuracy by resolution:", dict(zip(sides.tolist(), np.round(levels, 2).tolist(), strict=True)))
    show(
        ["Trend", "At 224", "DyNAS-T's offset"],
        [[name, f"{value:.2f}", f"{levels[3] - value:+.2f}"] for name, value in trends.items()],
    )


def ofa() -> None:
    """The file itself is judged, on the tenth of the subnets that it has not learned from."""
    settings = [
        f"data.table={write_rows('pretrained/ofa.csv', ofa_rows())}",
        "data.labels={accuracy: {transform: linear}, latency_ms: {per: hardware}}",
    ]
    run = train("pretrained/ofa", "accuracy", *settings, "split.test=0.1", "model.network=if_needed")
    file = MODELS / "ofa-imagenet.safetensors"
    archcast("export", run["run"], "--compact", "-o", file)
    held_out = [row for row in read_rows(Path(run["run"]) / "split.csv") if row["split"] == "test"]
    groups = defaultdict(list)
    for row in predict(file, held_out):
        groups[("accuracy", row["resolution"]) if row["accuracy"] else ("latency_ms", row["hardware"])].append(row)
    lines = []
    for (label, name), rows in sorted(groups.items()):
        truth, value, low, high = (np.array(column(rows, label + end)) for end in ("", "_pred", "_lo", "_hi"))
        error = np.sqrt(np.mean((value - truth) ** 2)) if label == "accuracy" else 100 * np.mean(abs(value / truth - 1))
        baseline = (
            run["labels"][label]
            .get("groups", {})
            .get(name, {})
            .get("baselines", {})
            .get("macs", {})
            .get("mape", np.nan)
        )
        figures = [error, kendalltau(value, truth).statistic, np.mean((low <= truth) & (truth <= high)), baseline]
        lines.append([label, name, len(rows), *(f"{figure:.3f}" for figure in figures)])
    show(["Label", "Of", "Rows", "RMSE or MAPE %", "τ", "90% coverage", "MAPE of MACs"], lines)
    print("RMSE of accuracy from MACs:", run["labels"]["accuracy"]["overall"]["baselines"]["macs"]["rmse"])
    show_offset(str(file), held_out)
    print(f"{file.name}: {file.stat().st_size / 1e6:.2f} MB\n")


def time() -> None:
    """The distinct graphs of up to 3 GMACs, on one thread of this machine."""
    by_macs = {
        float(row["macs"]): row["graph"] for row in read_rows(data("timm/macs.csv")) if float(row["macs"]) <= 3e9
    }
    files = [onnx_models.graphs()[name] for name in sorted(by_macs.values())]
    out = work("pretrained/timed.csv")
    archcast("measure", "networks", *files, "--threads", 1, "--fastest", "--repeats", 3, "-o", out)
    rows = [{"graph": Path(row["arch"]).stem, "latency_ms": row["latency_ms"]} for row in read_rows(out)]
    shutil.copy(write_rows("pretrained/ours.csv", sorted(rows, key=lambda row: row["graph"])), OUR_TIMINGS)


def probe_rows(runtime: str) -> list[Row]:
    """What `measure device` timed on this machine. Each probe is a family of its own."""
    run = device_experiment.learned_device(runtime)
    return [
        {
            "arch": run / row["graph"],
            "family": row["graph"],
            "hardware": f"probed_{runtime}",
            "latency_ms": row["latency_ms"],
        }
        for row in read_rows(run / "split.csv")
    ]


def onnx_rows() -> dict[str, list[Row]]:
    """By device. timm timed its GPUs at batches of hundreds, so those are milliseconds for each image."""
    files = onnx_models.graphs()
    timings = {"xeon_1thread": {row["graph"]: float(row["latency_ms"]) for row in read_rows(OUR_TIMINGS)}}
    for device, name in TIMM_TABLES.items():
        rows = read_rows(data(f"timm/benchmark-infer-{name}.csv"))
        timings[device] = {
            f"{row['model']}_{row['infer_img_size']}": 1000 / float(row["infer_samples_per_sec"]) for row in rows
        }
    devices = {f"nano_{device}": onnx_models.nano_rows(device) for device in ("cpu", "gpu")}
    devices |= {f"probed_{runtime}": probe_rows(runtime) for runtime in ("onnxruntime", "openvino")}
    return devices | {
        device: [
            {"arch": files[name], "family": onnx_models.family(name), "hardware": device, "latency_ms": latency}
            for name, latency in own.items()
            if name in files
        ]
        for device, own in timings.items()
    }


def onnx_run() -> Row:
    rows = [row for own in onnx_rows().values() for row in own]
    return train(
        "pretrained/onnx",
        "latency",
        f"data.table={write_rows('pretrained/onnx.csv', rows)}",
        "split={by: family, test: 0.1}",
    )


def onnx() -> None:
    """The file itself is judged, on the tenth of the families that it has not learned from."""
    run, file = onnx_run(), MODELS / "onnx-latency.safetensors"
    archcast("export", run["run"], "--compact", "-o", file)
    held_out = {row["arch"] for row in read_rows(Path(run["run"]) / "split.csv") if row["split"] == "test"}
    lines = []
    for device, rows in onnx_rows().items():
        answers = predict(file, [row for row in rows if str(row["arch"]) in held_out])
        baseline = run["labels"]["latency_ms"]["groups"][device]["baselines"]["costs"]["mape"]
        lines.append([device, len(rows), len(answers), *onnx_models.figures(answers), f"{baseline:.1f}"])
    show(["Device", "Models", "Held out", *onnx_models.HEADERS, "MAPE of three costs"], lines)
    print(f"{file.name}: {file.stat().st_size / 1e6:.2f} MB\n")


def gpt() -> None:
    """The file itself is judged, on subnets that it has not learned from."""
    learned, held_out = [], []
    for size in gpt_bench.SUPERNETS:
        parts = [(gpt_bench.subnets(size).dropna(subset="perplexity"), 1500)]
        for rows, count in parts + [(gpt_bench.measured(size, gpu), 150) for gpu in gpt_bench.GPUS]:
            order = rows.assign(supernet=size).sample(frac=1, random_state=0)
            learned.append(order[order.index % 10 > 0][:count])
            held_out.append(order[order.index % 10 == 0][:300])
    pd.concat(learned).drop(columns="supernet").to_csv(work("pretrained/gpt.csv"), index=False)
    labels = {
        "perplexity": {"better": "lower", "transform": "log"},
        "latency_ms": {"per": "hardware"},
        "energy_wh": {"per": "hardware", "better": "lower"},
    }
    settings = [
        f"space={json.dumps(gpt_bench.space('sml'))}",
        f"data.table={work('pretrained/gpt.csv')}",
        f"data.labels={json.dumps(labels)}",
    ]
    run, file = (
        train("pretrained/gpt", "accuracy", *settings, "split.test=0", "model.network=if_needed"),
        MODELS / "gpt.safetensors",
    )
    archcast("export", run["run"], "--compact", "-o", file)
    pd.concat(held_out).to_csv(work("pretrained/gpt-held-out.csv"), index=False)
    archcast("predict", file, work("pretrained/gpt-held-out.csv"), "-o", work("answer.csv"))
    answers, lines = pd.read_csv(work("answer.csv")), []
    for label, by in (("perplexity", "supernet"), ("latency_ms", "hardware"), ("energy_wh", "hardware")):
        for name, rows in answers.dropna(subset=label).groupby(by):
            value, truth = rows[f"{label}_pred"], rows[label]
            covered = truth.between(rows[f"{label}_lo"], rows[f"{label}_hi"]).mean()
            figures = [100 * (value / truth - 1).abs().mean(), kendalltau(value, truth).statistic, covered]
            lines.append([label, name, len(rows), *(f"{figure:.3f}" for figure in figures)])
    show(["Label", "Of", "Rows", "MAPE %", "τ", "90% coverage"], lines)
    print(f"{file.name}: {file.stat().st_size / 1e6:.2f} MB\n")


def new_device(device: str, rows: list[Row], others: list[str]) -> dict[str, list[Row]]:
    """The scores of each draw, by method. 20 models are timed, of 120 random ones, and all others are predicted."""
    prior, out = work(f"pretrained/without-{device}.safetensors"), work("pretrained/adapted")
    archcast("export", MODELS / "onnx-latency.safetensors", "--compact", "--hardware", ",".join(others), "-o", prior)
    draws = range(DRAWS if device.startswith("nano") else 5)

    def suggested(draw: int) -> list[Row]:
        if not (picks := work(f"pretrained/picks/{device}-{draw}.csv")).exists():
            candidates = write_rows("pretrained/candidates.csv", random.Random(draw).sample(rows, 120))
            archcast("suggest", prior, "--candidates", candidates, "-n", 20, "-o", picks)
        return read_rows(picks)

    def scores(pick: Callable[[int], list[Row]], adapt: bool) -> list[Row]:
        """Each draw is hardware of its own."""
        timed: list[Row] = []
        queries: list[Row] = []
        for draw in draws:
            picked = {Path(row["arch"]).name for row in pick(draw)}
            for row in rows:
                (timed if Path(row["arch"]).name in picked else queries).append(row | {"hardware": f"draw{draw}"})
        shutil.rmtree(out, ignore_errors=True)
        source = write_rows("pretrained/timings.csv", timed)
        alone = [
            "train",
            ROOT / "configs/latency.yaml",
            "--set",
            f"data.table={source}",
            "--set",
            "split={by: row, test: 0}",
        ]
        archcast(*(["adapt", prior, source] if adapt else alone), "--out", out)
        answers = predict(out, queries)
        return [onnx_models.scores([row for row in answers if row["hardware"] == f"draw{draw}"]) for draw in draws]

    return {
        "suggested": scores(suggested, True),
        "random": scores(lambda draw: random.Random(draw).sample(rows, 20), True),
        "random, alone": scores(lambda draw: random.Random(draw).sample(rows, 20), False),
    }


def devices() -> None:
    """Each device of the shipped ONNX model is left out in turn. A graph that has several names counts once."""
    graph_of = {row["arch"]: row["graph"] for row in read_rows(Path(onnx_run()["run"]) / "split.csv")}
    all_rows, lines = onnx_rows(), []
    for device in (name for name in all_rows if not name.startswith("probed")):
        rows = list({graph_of[str(row["arch"])]: row for row in all_rows[device]}.values())
        for method, results in new_device(device, rows, [other for other in all_rows if other != device]).items():
            lines.append([device, len(rows), method, *(mean(column(results, key), 1) for key in onnx_models.HEADERS)])
    show(["New device", "Graphs", "Timings", *onnx_models.HEADERS], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ofa, onnx, gpt, devices)}
    for chosen in sys.argv[1:] or parts:
        (parts | {"time": time})[chosen]()
