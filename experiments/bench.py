"""Times archcast beside PyTorch baselines, on the CPU with the same threads. Figures are medians."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable

import torch
from common import BUILD, show
from reference_models import MetaPredictor


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def reference_meta_step() -> float:
    """128 tasks of 20 classes with 20 samples each, gathered from 600 classes of 50 images."""
    model = MetaPredictor()
    optimiser = torch.optim.Adam(model.parameters())
    bank = torch.rand(600, 50, 512)
    tasks = [torch.randperm(600)[:20].tolist() for _ in range(128)]

    def step() -> None:
        batch = torch.stack([torch.stack([bank[c][torch.randperm(50)[:20]] for c in task]) for task in tasks])
        loss = (model(torch.randn(128, 20, 9), torch.rand(128), batch) - torch.randn(128)).square().mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()

    return median_seconds(step, 7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    threads = parser.parse_args().threads
    torch.set_num_threads(threads)
    ours = json.loads(subprocess.check_output([BUILD / "archcast_bench", str(threads)]))
    theirs = reference_meta_step()
    titles = {
        "meta_reference": "Meta-predictor step at the reference's sizes",
        "meta_default": "The same with configs/meta.yaml",
    }
    lines = [
        [title, f"{1000 * ours[key]:.1f}", f"{1000 * theirs:.0f}", f"{theirs / ours[key]:.1f}×"]
        for key, title in titles.items()
    ]
    show([f"Work, on {threads} threads", "archcast, ms", "PyTorch, ms", "Speed-up"], lines)


if __name__ == "__main__":
    main()
