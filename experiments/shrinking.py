"""Shrinks pretrained models, and judges the files in ONNX Runtime's Python, on data that `shrink` never saw.

Arguments: any of text, mobile, resnet, decoder, vision, variables and optimisers. The default is all.
"""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import optuna
import shrinking_models as models
import torch
from common import Row, archcast, cost, mean, read_rows, show, work
from onnxruntime import quantization
from shrinking_models import Call

import archcast as package

SEEDS = range(3)
KINDS = ["depth", "width", "heads", "precision", "resolution"]


def shrunk(name: str, model: Path, samples: Path, *flags: object) -> Row:
    """The command's result, with the paths of its files."""
    out, result = work(f"shrinking/runs/{name}"), work(f"shrinking/runs/{name}.json")
    if not result.exists():
        result.write_text(
            json.dumps(archcast("shrink", model, "--data", samples, "--threads", 1, "--out", out, "--resume", *flags))
        )
    found: Row = json.loads(result.read_text())
    return found | {"file": out / "best.onnx", "files": [out / row["file"] for row in reversed(found["front"])]}


def session(file: Path, threads: int = 0) -> Any:  # noqa: ANN401
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(file, options)


def taken_by(runner: Any, calls: Sequence[Call]) -> list[Call]:  # noqa: ANN401
    return [{wanted.name: call[wanted.name] for wanted in runner.get_inputs()} for call in calls]


def outputs(file: Path, calls: Sequence[Call]) -> np.ndarray:
    runner = session(file)
    return np.concatenate([runner.run(None, call)[0] for call in calls])


def speedups(work_by_file: Sequence[tuple[Path, Sequence[Call]]]) -> list[float]:
    """Over the first, on one thread. They take seven turns, and each is judged by its median ratio."""
    runners = [(runner := session(file, 1), taken_by(runner, calls)) for file, calls in work_by_file]
    seconds = np.zeros((7, len(runners)))
    for turn, at in np.ndindex(seconds.shape):
        runner, calls = runners[at]
        runner.run(None, calls[0])
        start = time.perf_counter()
        for call in calls:
            runner.run(None, call)
        seconds[turn, at] = time.perf_counter() - start
    return list(np.median(seconds[:, :1] / seconds, axis=0))


def agreement(original: np.ndarray, other: np.ndarray) -> float:
    return float(100 * np.mean(original.argmax(-1) == other.argmax(-1)))


def cosine(original: np.ndarray, other: np.ndarray) -> float:
    return float(
        np.mean((original * other).sum(-1) / np.linalg.norm(original, axis=-1) / np.linalg.norm(other, axis=-1))
    )


def dynamic_int8(file: Path) -> Path:
    out = file.with_suffix(".dynamic.onnx")
    if not out.exists():
        quantization.quantize_dynamic(file, out, op_types_to_quantize=["MatMul", "Gather"])
    return out


def static_int8(file: Path) -> Path:
    """In QDQ form, with a scale for each channel, from 100 images."""
    out = file.with_suffix(".static.onnx")
    if not out.exists():
        calls = iter(models.image_calls(models.images("shrinking"))[::6])
        reader = type("Reader", (), {"get_next": lambda _: next(calls, None)})()
        quantization.quantize_static(file, out, reader, per_channel=True, activation_type=quantization.QuantType.QUInt8)
    return out


def sentences() -> Path:
    return models.saved("sst2", lambda: models.tokenised(models.DISTILBERT, models.training_sentences(0, 1000)))


def text() -> None:
    original, (calls, labels) = models.distilbert(), models.sst2_dev()
    runs = {
        "`--speedup 8`": [
            shrunk(f"distilbert-{seed}", original, sentences(), "--speedup", 8, "--seed", seed) for seed in SEEDS
        ],
        "`--speedup 3.1`, in float": [
            shrunk("distilbert-float", original, sentences(), "--speedup", 3.1, "--only", "depth,width,heads")
        ],
    }
    files = {"The original": [original], "`quantize_dynamic`": [dynamic_int8(original)]}
    files |= {name: [run["file"] for run in own] for name, own in runs.items()}
    everything = [file for own in files.values() for file in own]
    speed = dict(zip(everything, speedups([(file, calls[::8]) for file in everything]), strict=True))
    logits = {file: outputs(file, calls) for file in everything}
    lines = [
        [
            name,
            mean((100 * np.mean(logits[file].argmax(1) == labels) for file in own), 2),
            mean((agreement(logits[original], logits[file]) for file in own), 1),
            mean((speed[file] for file in own), 2),
            mean((file.stat().st_size / 1e6 for file in own), 0),
            cost(runs[name]) if name in runs else "",
        ]
        for name, own in files.items()
    ]
    show(["DistilBERT", "Accuracy", "Agreement", "Speed-up", "MB", "The command"], lines)


def judge_images(title: str, original: Path, files: dict[str, list[Path]], sides: dict[str, int] | None = None) -> None:
    """A file with a side gets images that were resized beforehand, at no cost to it."""
    calls = models.image_calls(models.images("test"))

    def calls_for(name: str) -> list[Call]:
        if name not in (sides or {}):
            return calls
        resized = (
            torch.nn.functional.interpolate(torch.from_numpy(call["image"]), (sides or {})[name], mode="bilinear")
            for call in calls
        )
        return [{"image": image.numpy()} for image in resized]

    wanted, lines = outputs(original, calls), []
    for name, own in files.items():
        inputs = calls_for(name)
        speeds = speedups([(original, calls[:10]), *((file, inputs[:10]) for file in own)])[1:]
        lines.append([name, mean((agreement(wanted, outputs(file, inputs)) for file in own), 1), mean(speeds, 2)])
    show([title, "Agreement", "Speed-up"], lines)


def mobile() -> None:
    for name in ("efficientnet", "mobilenet"):
        original = models.image_model(name)
        runs = [
            shrunk(f"{name}-{seed}", original, models.images("shrinking"), "--speedup", 1.4, "--seed", seed)
            for seed in SEEDS
        ]
        judge_images(
            name,
            original,
            {"`quantize_static`": [static_int8(original)], "`--speedup 1.4`": [run["file"] for run in runs]},
        )


def with_open_sides(file: Path) -> Path:
    model = onnx.load(file)
    for size in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        size.dim_param = "side"
    del model.graph.value_info[:]
    onnx.save(model, out := file.with_suffix(".open.onnx"))
    return out


def resnet() -> None:
    original = models.image_model("resnet50")
    run = shrunk("resnet50", original, models.images("shrinking"), "--at-least", "agreement=94")
    quantised = with_open_sides(static_int8(original))
    sides = {f"`quantize_static` at {side}": side for side in (224, 208, 192, 176, 160)}
    files = {name: [quantised] for name in sides} | {"`--at-least agreement=94`": [run["file"]]}
    judge_images("resnet50", original, files | {f"Its front: {file.name}": [file] for file in run["files"][-4:]}, sides)


def perplexity(file: Path, calls: Sequence[Call]) -> float:
    runner, losses = session(file), []
    for call in taken_by(runner, calls):
        logits = torch.from_numpy(runner.run(["logits"], call)[0][0, :-1])
        losses.append(torch.nn.functional.cross_entropy(logits, torch.from_numpy(call["input_ids"][0, 1:])).item())
    return float(np.exp(statistics.fmean(losses)))


def fewer_layers(export: Any, counts: Sequence[int]) -> dict[str, Path]:  # noqa: ANN401
    files = {f"{count} layers": export(count) for count in counts}
    return files | {f"{name}, `quantize_dynamic`": dynamic_int8(file) for name, file in files.items()}


def decoder() -> None:
    step = [models.decoder_call([1], 128)]
    samples, timed = models.saved("wikitext", lambda: models.wikitext("valid", 160)), models.saved("step", lambda: step)
    run = shrunk("gpt2", models.gpt2(), samples, "--time-on", timed)
    files = fewer_layers(models.gpt2, (12, 10)) | {f"Front: {file.name}": file for file in run["files"]}
    test = models.wikitext("test", 32)
    speeds = speedups([(file, step * 8) for file in files.values()])
    lines = [
        [name, f"{perplexity(file, test):.1f}", f"{speed:.2f}"]
        for (name, file), speed in zip(files.items(), speeds, strict=True)
    ]
    show([f"GPT-2 ({cost([run])})", "Perplexity", "Speed-up"], lines)


def vision() -> None:
    run = shrunk("dinov2", models.dinov2(), models.images("shrinking"), "--budget", 60)
    files = fewer_layers(models.dinov2, (12, 11, 9)) | {f"Front: {file.name}": file for file in run["files"]}
    calls = models.image_calls(models.images("test"))[::4]
    wanted = outputs(models.dinov2(), calls)
    speeds = speedups([(file, calls[:2]) for file in files.values()])
    lines = [
        [name, f"{cosine(wanted, outputs(file, calls)):.3f}", f"{speed:.2f}"]
        for (name, file), speed in zip(files.items(), speeds, strict=True)
    ]
    show([f"DINOv2 ({cost([run])})", "Cosine", "Speed-up"], lines)


def variables() -> None:
    """Each kind is left out in turn, at one speed-up."""
    jobs = {
        "minilm": (models.minilm(), sentences(), 4, models.sst2_dev()[0], KINDS[:4]),
        "mobilenet": (
            models.image_model("mobilenet"),
            models.images("shrinking"),
            1.4,
            models.image_calls(models.images("test")),
            [*KINDS[:2], *KINDS[3:]],
        ),
    }
    lines = []
    for name, (original, samples, speedup, calls, kinds) in jobs.items():
        wanted = outputs(original, calls)
        for left_out in ["nothing", *kinds]:
            only = ",".join(kind for kind in KINDS if kind != left_out)
            run = shrunk(
                f"{name}-without-{left_out}", original, samples, "--speedup", speedup, "--only", only, "--budget", 60
            )
            lines.append(
                [name, left_out, f"{cosine(wanted, outputs(run['file'], calls)):.3f}", f"{run['best']['speedup']:.2f}"]
            )
    show(["Model", "Left out", "Cosine", "Speed-up"], lines)


class SubnetJudge:
    """Builds a point of a run's space, and gives its cosine and speed-up on some calls."""

    def __init__(self, run: Path, original: Path, calls: Sequence[Call]) -> None:
        self.run, self.calls = run, calls
        self.wanted, self.seconds = self.measure(original)

    def measure(self, file: Path) -> tuple[np.ndarray, float]:
        runner = session(file, 1)
        runner.run(None, self.calls[0])
        start = time.perf_counter()
        results = [runner.run(None, call)[0] for call in self.calls]
        return np.concatenate(results), time.perf_counter() - start

    def __call__(self, point: Row) -> tuple[float, float]:
        shutil.rmtree(out := work("shrinking/trial"), ignore_errors=True)
        results, seconds = self.measure(Path(package.build([point], out, space=self.run, verbose=False)["file"][0]))
        return cosine(self.wanted, results), self.seconds / seconds


def hypervolume(points: Sequence[tuple[float, float]]) -> float:
    """The area above a cosine of 0.8, over the doublings of speed."""
    area, best = 0.0, 0.8
    for closeness, speedup in sorted(points, key=lambda point: -point[1]):
        area += max(closeness - best, 0) * max(np.log2(speedup), 0)
        best = max(best, closeness)
    return area


def optimisers() -> None:
    """Each method's front is judged again, on other sentences."""
    original = models.minilm()
    run = Path(shrunk("minilm-60", original, sentences(), "--budget", 60)["run"])
    blocks = json.loads((run / "supernet/structure.json").read_text())["structure"]["blocks"]
    rows = [row for row in read_rows(run / "subnets.csv") if row["role"] != "probe"]
    names = [name for name in rows[0] if name.startswith(("heads", "width", "precision"))]
    choices = {name: blocks[int(name.split("_")[1]) - 1]["sizes"] for name in names if not name.startswith("precision")}
    in_search = SubnetJudge(run, original, models.tokenised(models.MINILM, models.training_sentences(0, 50)))

    def point_of(trial: Any) -> Row:  # noqa: ANN401
        sizes = {name: own[trial.suggest_int(name, 0, len(own) - 1)] for name, own in choices.items()}
        return sizes | {
            name: trial.suggest_categorical(name, ["float32", "int8"]) for name in names if name not in sizes
        }

    scores = [(float(row["cosine"]), float(row["speedup"])) for row in rows]
    is_beaten = [any(other[0] > own[0] and other[1] > own[1] for other in scores) for own in scores]
    fronts = {
        "`shrink`, 60": [
            {name: row[name] for name in names} for row, beaten in zip(rows, is_beaten, strict=True) if not beaten
        ]
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for name, sampler in {
        "TPE": optuna.samplers.TPESampler(seed=0),
        "NSGA-II": optuna.samplers.NSGAIISampler(population_size=30, seed=0),
    }.items():
        study = optuna.create_study(directions=["maximize"] * 2, sampler=sampler)
        study.optimize(lambda trial: in_search(point_of(trial)), n_trials=300)
        fronts[f"{name}, 300"] = [point_of(optuna.trial.FixedTrial(trial.params)) for trial in study.best_trials]
    judge, lines = SubnetJudge(run, original, models.sst2_dev()[0][::8]), []
    for name, front in fronts.items():
        points = [judge(point) for point in front]
        fastest = [
            max((speedup for closeness, speedup in points if closeness >= least), default=1)
            for least in (0.99, 0.95, 0.9)
        ]
        lines.append([name, f"{hypervolume(points):.3f}", *(f"{speedup:.2f}" for speedup in fastest)])
    show(["MiniLM: method and subnets", "Hypervolume", "Speed-up at a cosine of 0.99", "0.95", "0.9"], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (text, mobile, resnet, decoder, vision, variables, optimisers)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
