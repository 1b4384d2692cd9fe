"""Prints what exports compute, as JSON. It runs under old Pythons too, and needs only PyTorch."""

import json
import sys

import torch

# PyTorch 2.16 no longer offers it in torch.jit.
load = torch.jit._serialization.load


def main(models: str, layers: str) -> None:
    archs = ["_".join([stage] * 5) for stage in ("2-3-3_2-5-6_0-0-0_0-0-0", "4-7-6_4-3-4_4-5-3_4-7-4")]
    predictor, score = (load(f"{models}/{name}.pt") for name in ("predictor", "score"))
    nodes, adjacency = predictor.encode(archs)
    task = torch.arange(5 * 3 * 512.0).sin().abs().reshape(5, 3, 512)
    results = {"score": score(2 * nodes - 1, adjacency, torch.full([2], 0.5))}
    results.update(predictor(nodes, adjacency, resolution=torch.tensor([24, 48]), task=task))

    adapted = load(layers)
    for hardware in ("epyc_1thread_batch1", "epyc_2threads_batch4"):
        results[hardware] = adapted(nodes, adjacency, hardware=hardware)["latency_ms_hi"]
    conv = torch.tensor([[adapted.layer_ops.index("conv2d"), 1, 28, 28, 40, 120, 1, 1, -1, 1, 1, 1, 0, 0, 1]])
    results["layer"] = adapted.predict_layers(conv)["latency_ms"]
    results["network"] = adapted.predict_network(conv)["latency_ms"]
    values = {name: tensor.flatten().tolist() for name, tensor in results.items()}
    print(json.dumps({"version": torch.__version__, "values": values}))


if __name__ == "__main__":
    main(*sys.argv[1:])
