"""HW-GPT-Bench (Sukthanker et al., 2024) in the space `transformer`."""

from typing import Any

import pandas as pd
from common import data

GPUS = ["h100", "a100", "a40", "a6000", "rtx3080", "rtx2080", "v100", "p100"]
SUPERNETS: dict[str, dict[str, list[int]]] = {
    "s": {"embed_dim": [192, 384, 768], "layers": [10, 11, 12], "heads": [4, 8, 12]},
    "m": {"embed_dim": [256, 512, 1024], "layers": [22, 23, 24], "heads": [8, 12, 16]},
    "l": {"embed_dim": [320, 640, 1280], "layers": [34, 35, 36], "heads": [8, 16, 20]},
}
BATCHES = {"s": 8, "m": 4, "l": 1}
DESIGN = {
    "mlp_ratio": [2, 3, 4],
    "bias": [False, True],
    "gated": True,
    "vocabulary": 50254,
    "positions": "rotary",
    "tied": False,
}


def space(sizes: str) -> dict[str, Any]:
    """The subnets of these supernets, and no mixtures of them."""
    chosen = [SUPERNETS[size] for size in sizes]
    union = {key: sorted({value for own in chosen for value in own[key]}) for key in chosen[0]}
    lines = [
        " or ".join(f"layers in {own['layers']} and {key} in {own[key]}" for own in chosen)
        for key in ("embed_dim", "heads")
    ]
    return {"kind": "transformer", **union, **DESIGN, "require": lines if len(sizes) > 1 else []}


def subnets(size: str) -> pd.DataFrame:
    """With their perplexities, which are blank in part."""
    table = pd.read_csv(data(f"hw-gpt-bench/gpt_{size}_architectures.csv"), index_col="arch_id")
    return table.filter(regex="^(embed_dim|layers|bias|heads_.*|mlp_ratio_.*|perplexity)$")


def measured(size: str, gpu: str) -> pd.DataFrame:
    """With `latency_ms` and `energy_wh`, at the batch that they were measured at."""
    latency, energy = (
        pd.read_csv(data(f"hw-gpt-bench/gpt_{size}_{name}.csv"), index_col="arch_id") for name in ("latency", "energy")
    )
    return (
        subnets(size)
        .drop(columns="perplexity")
        .assign(
            batch=BATCHES[size],
            hardware=gpu,
            latency_ms=latency[f"latency_{gpu}_ms"],
            energy_wh=energy[f"energy_{gpu}_wh"],
        )
    )
