"""The speed of the evaluators of `formula`, beside Operon's (Burlacu et al., 2020)."""

import importlib.util
import random

from bench_common import Machine
from common import show


def random_infix(size: int, elementary: bool) -> str:
    """As bench.cpp draws its programs."""
    if size == 1:
        return "1.5" if random.randrange(5) == 0 else f"X{random.randint(1, 5)}"
    if elementary and (size == 2 or random.randrange(4) == 0):
        return f"{random.choice(['sin', 'cos', 'tanh', 'square'])}({random_infix(size - 1, elementary)})"
    left = 1 + 2 * random.randrange((size - 1) // 2)
    return f"({random_infix(left, elementary)} {random.choice('+*/')} {random_infix(size - 1 - left, elementary)})"


def operon_rate(machine: Machine, elementary: bool) -> float:
    """On one thread. It only evaluates, where archcast's figures include the fitness."""
    import numpy as np
    import pyoperon  # A GPU node may not have it.

    rows = pyoperon.Dataset(np.asfortranarray(0.5 + np.random.rand(4096, 6)))
    names = {variable.Name: variable.Hash for variable in rows.Variables}
    trees = [pyoperon.InfixParser.Parse(random_infix(31, elementary), names) for _ in range(1000)]
    table, span = pyoperon.DispatchTable(), pyoperon.Range(0, 4096)

    def evaluate() -> None:
        for tree in trees:
            pyoperon.Evaluate(table, tree, rows, span)

    return 4096 * sum(tree.Length for tree in trees) / machine.median_seconds(evaluate, 5)


def evaluators(machine: Machine) -> None:
    random.seed(0)
    ours = machine.native("formulas")
    lines = []
    for kind in ("arithmetic", "elementary"):
        rates = ours[kind]
        if importlib.util.find_spec("pyoperon"):
            rates["operon"] = operon_rate(machine, kind == "elementary")
        cells = [
            f"{rates[key] / 1e9:.2f}" if key in rates else "" for key in ("scalar", "one", "all", "cuda", "operon")
        ]
        lines.append([kind, *cells, f"{rates['one'] / rates['scalar']:.0f}×", f"{rates['all'] / rates['one']:.2f}×"])
    header = [
        "Scalar",
        ours["instruction_set"],
        f"On {machine.threads} threads",
        "CUDA",
        "Operon",
        "SIMD gain",
        "Thread gain",
    ]
    show(["10⁹ instructions/s", *header], lines)
