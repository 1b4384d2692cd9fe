"""Times archcast beside baselines, on one device with the same threads. Figures are medians."""

import argparse
import importlib
import sys

import torch
from bench_common import Machine

# The module of each. It is imported only if its part runs, since a GPU node has few packages.
PARTS = {
    "fitting": "bench_fitting",
    "predicting": "bench_commands",
    "memory": "bench_fitting",
    "contention": "bench_fitting",
    "steps": "bench_steps",
    "sampling": "bench_commands",
    "scaling": "bench_commands",
    "evaluators": "bench_evaluators",
    "formulas": "bench_formulas",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="the default is all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    if options.device != "cpu" and not torch.cuda.is_available():
        sys.exit("This Python's PyTorch finds no GPU.")
    torch.set_num_threads(options.threads)
    instructions = Machine("cpu", 1).native("refit")["instruction_set"]
    where = "the CPU" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    print(f"On {where}, with {options.threads} threads and {instructions}\n")
    for name in options.parts or PARTS:
        getattr(importlib.import_module(PARTS[name]), name)(Machine(options.device, options.threads))


if __name__ == "__main__":
    main()
