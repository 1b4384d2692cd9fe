"""Times archcast beside baselines, on one device with the same threads. Figures are medians."""

import argparse
import sys

import torch
from bench_commands import predicting, sampling, scaling
from bench_common import Machine
from bench_fitting import contention, fitting, memory
from bench_formulas import evaluators, formulas
from bench_steps import steps

PARTS = {
    part.__name__: part
    for part in (fitting, predicting, memory, contention, steps, sampling, scaling, evaluators, formulas)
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
    print(f"On {options.device}, with {options.threads} threads and {instructions}\n")
    for name in options.parts or PARTS:
        PARTS[name](Machine(options.device, options.threads))


if __name__ == "__main__":
    main()
