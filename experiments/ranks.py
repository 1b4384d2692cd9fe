"""How the supernet's training gains from a second rank, and how its memory grows with the images.

Speed and memory do not depend on what the images show, so they are noise.
"""

import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from common import BUILD, ROOT, archcast, show, work
from PIL import Image

BATCHES = (96, 384)


def images(count: int, side: int) -> Path:
    folder = work(f"ranks/images-{count}-{side}")
    rng = np.random.default_rng(0)
    for index in range(count):
        file = folder / f"class{index % 10}" / f"{index}.jpg"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(256, size=(side, side, 3), dtype=np.uint8)).save(file)
    return folder


def arguments(folder: Path, supernet: str) -> list[str]:
    shutil.rmtree(work("ranks/run"), ignore_errors=True)
    settings = ["--set", f"data.images={folder}", "--set", f"supernet={{{supernet}}}"]
    return ["train", str(ROOT / "configs/supernet.yaml"), "--out", str(work("ranks/run")), *settings]


def train(ranks: int, steps: int, batch: int) -> list[tuple[int, float]]:
    """Returns each step that the progress names, with the time at which it did so."""
    command = arguments(images(1000, 48), f"freeze_norms: true, train: {{steps: {steps}, batch: {batch}}}")
    mpirun = [str(Path(sys.executable).with_name("mpirun")), "-n", str(ranks), str(BUILD / "archcast")]
    with subprocess.Popen(
        [*mpirun, *command, "--threads", "1"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as job:
        reports = (re.match(r"training the supernet: (\d+)/", line) for line in job.stderr or [])
        progress = [(int(report[1]), time.perf_counter()) for report in reports if report]
    if job.returncode != 0:
        sys.exit(f"training on {ranks} ranks failed")
    return progress


def images_a_second(ranks: int, batch: int) -> float:
    """Leaves out the start, and the last step, which includes validation."""
    steps = 4800 * ranks // batch
    (first_step, start), *_, (last_step, end) = (report for report in train(ranks, steps, batch) if report[0] < steps)
    return (last_step - first_step) * batch / (end - start)


def first_gradient(ranks: int) -> torch.Tensor:
    """After one step, AdamW's first moment is a tenth of it."""
    train(ranks, 1, BATCHES[0])
    return 10 * torch.load(work("ranks/run/checkpoint-supernet.pt"), weights_only=False)["first_moment"]


def speed() -> None:
    for batch in BATCHES:
        # They take turns, so that a slow spell of the machine falls on both.
        turns = [(images_a_second(1, batch), images_a_second(2, batch)) for _ in range(3)]
        one, two = map(statistics.mean, zip(*turns, strict=True))
        gains = ", ".join(f"{pair / alone:.2f}×" for alone, pair in turns)
        show(
            ["Batch", "One rank, images/s", "Two", "Gain", "In each turn"],
            [[batch, f"{one:.0f}", f"{two:.0f}", f"{two / one:.2f}×", gains]],
        )


def gradients() -> None:
    one, two = first_gradient(1), first_gradient(2)
    gaps = [f"{(one - two).abs().max():.1e}", f"{(one - two).norm() / one.norm():.1e}"]
    show(["Largest gap in the gradient", "Relative gap"], [gaps])


def memory() -> None:
    settings = "resolutions: [96], subnets: 1, valid: 0.01, train: {steps: 3, batch: 16}"
    few, many = (archcast(*arguments(images(count, 96), settings))["megabytes"] for count in (2000, 20_000))
    show(["Peak MB on 2,000 images", "On 20,000", "Growth"], [[f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}×"]])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, gradients, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
