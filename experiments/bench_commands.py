"""Whole commands, from the start of the process to its end."""

import shutil
import subprocess
from pathlib import Path

import reference_models
import torch
from bench_common import Machine, label_table, meta_settings
from common import BUILD, Row, cost, show, work


def median_run(machine: Machine, *arguments: object) -> Row:
    return sorted((machine.run(*arguments) for _ in range(5)), key=lambda run: run["seconds"])[2]


@torch.no_grad()
def predicting(machine: Machine) -> None:
    with torch.device(machine.device):
        model, inputs = (
            reference_models.MetaPredictor().eval(),
            (torch.randn(256, 20, 9), torch.rand(256), torch.rand(256, 56)),
        )
    rate = 256 / machine.median_seconds(lambda: model.score(*inputs), 20)
    labels, many, one = label_table("labels", 2000), label_table("many", 100_000), label_table("one", 1)
    lines = []
    for inducing, network in ((384, "auto"), (512, "auto"), (512, "always")):
        settings = f"data.table={labels}", f"model.inducing={inducing}", f"model.network={network}"
        machine.train("run", "accuracy", *settings)
        large, single = (
            median_run(machine, "predict", work("bench/run"), t, "-o", work("bench/out.csv")) for t in (many, one)
        )
        ours = 100_000 / large["seconds"]
        speeds = [f"{ours:,.0f}", f"{ours / rate:.1f}× of {rate:,.0f}"]
        lines.append([f"{inducing}, {network}", *speeds, f"{large['megabytes']:.0f}", f"{single['seconds']:.3f}"])
    header = ["predict, by inducing points and model.network", "Rows/s", "Over the reference's forward pass"]
    show([*header, "MB", "One row, s"], lines)

    # The light build is the same program with no neural library beside it.
    machine.train("run", "accuracy", f"data.table={labels}", "model.network=if_needed")
    command = [shutil.copy(BUILD / "archcast", work("bench/light/bin/archcast")), "predict", work("bench/run"), one]
    seconds = machine.median_seconds(lambda: subprocess.check_output([*command, "-o", work("bench/out.csv")]), 30)
    show(["The light build", "Seconds"], [["predict on one row, the whole process", f"{seconds:.3f}"]])


@torch.no_grad()
def sampling(machine: Machine) -> None:
    with torch.device(machine.device):
        model, inputs = reference_models.ScoreModel().eval(), (torch.randn(1000, 20, 9), torch.rand(1000))
    theirs = 1000 * machine.median_seconds(lambda: model(*inputs), 3)
    machine.train("run", "score", "score.train.steps=600")
    ours = median_run(machine, "generate", work("bench/run"), "-n", 1000, "-o", work("bench/out.csv"))["seconds"]
    show(
        ["1,000 samples", "archcast, s", "The reference's 1,000 steps", "Speed-up"],
        [["generate", f"{ours:.2f}", f"{theirs:.0f}", f"{theirs / ours:.0f}×"]],
    )

    table, store = label_table("half-million", 500_000), work("bench/half-million.h5")
    runs = [
        machine.run("data", "import", table, "-o", store),
        machine.train("run", "score", f"data.table={store}", "score.train.steps=1"),
    ]
    show(
        ["500,000 architectures", "Cost"],
        zip(["data import", "train for one step, export and judge"], (cost([r]) for r in runs), strict=True),
    )


def commands_on(machine: Machine, config: str, settings: list[str], new: Path) -> dict[str, Row]:
    table, run, out = settings[0].partition("=")[2], work("bench/run"), work("bench/adapted")
    shutil.rmtree(out, ignore_errors=True)
    return {
        "train": machine.train("run", config, *settings, "train.steps=200", "model.inducing=128"),
        "predict": machine.run("predict", run, table, "-o", work("bench/out.csv")),
        "eval": machine.run("eval", run, table),
        "adapt": machine.run("adapt", run, new, "--out", out),
        "data import": machine.run("data", "import", table, "-o", work("bench/out.h5")),
    }


def scaling(machine: Machine) -> None:
    def on_hardware(count: int) -> list[str]:
        table = label_table("scaled", 150 * count, "latency_ms", lambda row: {"hardware": f"h{row % count}"})
        return [f"data.table={table}"]

    cases = {
        "rows, from 3,000": ("accuracy", lambda k: [f"data.table={label_table('scaled', 3000 * k)}"]),
        "tasks, from 200": ("meta", lambda k: meta_settings("scaled", 200 * k, 100, 5)),
        "classes, from 300": ("meta", lambda k: meta_settings("scaled", 500, 300 * k)),
        "hardware, from 4": ("latency", lambda k: on_hardware(4 * k)),
    }
    lines = []
    for title, (config, settings) in cases.items():
        new = label_table("new", 20, "latency_ms" if config == "latency" else "accuracy")
        small, large = (commands_on(machine, config, settings(factor), new) for factor in (1, 10))
        ratios = [[large[name][key] / small[name][key] for key in ("seconds", "megabytes")] for name in small]
        lines.append([title, *(f"{time:.1f}, {memory:.1f}" for time, memory in ratios)])
    show(["Time and memory, for ten times the", *small], lines)
