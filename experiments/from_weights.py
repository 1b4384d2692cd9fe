"""The default OFA predictor without tasks, computed from a safetensors export alone."""

import json
import math
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file
from same_models import Predictor
from torch import Tensor


def part(tensors: dict[str, Tensor], name: str) -> dict[str, Tensor]:
    return {key.removeprefix(f"{name}."): value for key, value in tensors.items() if key.startswith(f"{name}.")}


def predict_gaussian(head: dict[str, Tensor], features: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and deviation of a head's Gaussian process."""
    variance, noise = head["variances"].tolist()
    x = features[:, head["columns"]].double() - head["centre"]
    distance = math.sqrt(3) * torch.cdist(x[:, : len(head["kernel_scale"])] * head["kernel_scale"], head["inducing"])
    smooth = ((1 + distance) * (-distance).exp()) @ head["whiten"]
    basis = F.pad(torch.cat([x * head["linear_scale"], smooth * math.sqrt(variance)], 1), (0, 1), value=1)
    unsure = noise + variance * (1 - smooth.square().sum(1)).clamp_min(0)
    for factor in (value for key, value in head.items() if key.startswith("factor")):
        unsure += (basis[:, : len(factor)] @ factor.double()).square().sum(1)
    return basis @ head["mean"], unsure.sqrt()


def structure_features(tables: dict[str, Tensor], nodes: Tensor, resolution: Tensor) -> Tensor:
    """The node matrix, the log sides of the image and its feature maps, and OFA's six tables of sums over nodes."""
    sides = (resolution[:, None] / torch.tensor([1, 2, 4, 8, 16, 32])).ceil()
    areas = F.pad(sides[:, 1:].square(), (1, 0), value=1)
    chosen = F.pad(nodes.flatten(1), (0, 1), value=1)
    costs, stage_costs, slot_sizes, stage_sums, sums, counts = (chosen @ tables[f"sum{n}"] for n in range(6))
    costs, stage_costs = ((table.unflatten(1, (6, -1)) * areas[:, :, None]).sum(1) for table in (costs, stage_costs))
    costs, stage_costs, stage_sums, sums = (x.clamp_min(1).log() for x in (costs, stage_costs, stage_sums, sums))
    return torch.cat([nodes.flatten(1), sides.log(), costs, stage_costs, slot_sizes, stage_sums, sums, counts], 1)


def in_units(z: Tensor, rule: dict[str, Any]) -> Tensor:
    knots, bends = (z.new_tensor(rule[key]) for key in ("knots", "bends"))
    x = rule["offset"] + rule["slope"] * z + ((z[..., None] - knots).relu() * bends).sum(-1)
    return (x.exp() if rule["logarithm"] else x).clamp(rule["least"], rule["most"])


@torch.no_grad()
def predict(file: Path, archs: list[str], resolutions: list[int]) -> dict[str, Tensor]:
    """LABEL, LABEL_lo and LABEL_hi for canonical strings, from a run that has one head for each label."""
    tensors = load_file(file)
    with safe_open(file, "pt") as opened:
        about, operations, rules = (
            json.loads(opened.metadata()[k]) for k in ("archcast", "operations", "normalisation")
        )
    nodes = torch.tensor([[[float(slot[2:] == op) for op in operations] for slot in arch.split("_")] for arch in archs])
    resolution = torch.tensor(resolutions).float()

    features = structure_features(part(tensors, "features"), nodes, resolution)
    if about["network"]:
        network = Predictor(part(tensors, "network").items(), "cpu")
        joined = network.join(nodes, resolution)
        hidden = joined + network.linear("hidden", F.silu(joined))
        features = torch.cat([features, hidden, network.linear("outputs", hidden)], 1)
    result: dict[str, Tensor] = {}
    for index, entry in enumerate(about["heads"]):
        head = part(tensors, f"head{index}")
        mean, deviation = predict_gaussian(head, features)
        values = in_units(mean + deviation * head["spread"][:, None], rules["heads"][f"head{index}"])
        result |= zip((entry["label"] + ending for ending in ("", "_lo", "_hi")), values, strict=True)
    return result
