"""The models that a learned device is judged on. None of them is a probe.

The development sets are for choosing the probes and the model's features, and the others for the published figures.
"""

import random
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx_models
import torch
from common import Row, data, read_rows, work
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

MOST_MACS = 4e9  # Larger graphs would only take longer to time.


def hub_rows() -> list[Row]:
    """Piper is left out, since its weights decide its sizes and are absent."""
    table = data("onnx/hub/shapes.csv")
    rows = [row for row in read_rows(table) if "piper" not in row["arch"]]
    return [{"arch": (table.parent / row["arch"]).resolve(), "input_shape": row["input_shape"]} for row in rows]


def timm_rows(development: bool) -> list[Row]:
    """100 distinct graphs from two thirds of the families, or 60 from the others."""
    macs = {row["graph"]: float(row["macs"]) for row in read_rows(data("timm/macs.csv"))}
    names = sorted({count: name for name, count in macs.items() if count <= MOST_MACS}.values())
    families = sorted(set(map(onnx_models.family, names)))
    random.Random(1).shuffle(families)
    reported = set(families[: 2 * len(families) // 3])
    names = [name for name in names if (onnx_models.family(name) in reported) != development]
    files = onnx_models.graphs()
    chosen = random.Random(1).sample(names, min(len(names), 60 if development else 100))
    return [{"arch": files[name], "input_shape": ""} for name in chosen]


class Block(nn.Module):
    """A transformer's layer as people write it, with a cache of keys and values if it is given one."""

    def __init__(self, width: int, heads: int, ratio: int, activation: nn.Module) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, ratio * width), activation, nn.Linear(ratio * width, width))

    def forward(self, x: Tensor, mask: Tensor, past: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        normed = self.first_norm(x)
        query, key, value = (
            layer(normed).view(*x.shape[:2], self.heads, -1).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        if past:
            key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, mask)
        x = x + self.mix(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.second_norm(x)), [key, value] if past else []


class LanguageModel(nn.Module):
    def __init__(self, width: int, heads: int, layers: int, ratio: int, activation: nn.Module, words: int) -> None:
        super().__init__()
        self.embedding, self.head = nn.Embedding(words, width), nn.Linear(width, words, bias=False)
        self.blocks = nn.ModuleList(Block(width, heads, ratio, activation) for _ in range(layers))

    def forward(self, ids: Tensor, mask: Tensor, *caches: Tensor) -> tuple[Tensor, ...]:
        x, presents = self.embedding(ids), []
        for at, block in enumerate(self.blocks):
            x, present = block(x, mask[:, None, None, :], caches[2 * at : 2 * at + 2])
            presents += present
        return (self.head(x) if caches else x.mean(1), *presents)


def export(name: str, model: LanguageModel, heads: int, cached: bool, opset: int) -> list[Path]:
    """In float32, and in int8."""
    files = [work(f"device/models/{name}{ending}.onnx") for ending in ("", "-int8")]
    if not files[1].exists():
        count = 2 * len(model.blocks) if cached else 0
        caches = [torch.zeros(2, heads, 5, model.embedding.embedding_dim // heads) for _ in range(count)]
        axes = {"ids": {0: "batch", 1: "tokens"}, "mask": {0: "batch", 1: "past + tokens" if cached else "tokens"}}
        axes |= {f"cache{at}": {0: "batch", 2: "past"} for at in range(count)}
        inputs = (torch.ones(2, 3, dtype=torch.int64), torch.zeros(2, 8 if cached else 3), *caches)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model.eval(),
                inputs,
                files[0],
                input_names=list(axes),
                dynamic_axes=axes,
                opset_version=opset,
                dynamo=False,
            )
        quantize_dynamic(files[0], files[1])
    return files


def transformer_rows() -> list[Row]:
    """Encoders and decoders with random weights, in sizes that the hub's models do not have."""
    encoders = [
        *export("narrow", LanguageModel(256, 4, 10, 4, nn.GELU(), 8000), 4, False, 14),
        *export("wide", LanguageModel(640, 10, 7, 3, nn.GELU(), 20_000), 10, False, 17),
    ]
    decoders = export("decoder", LanguageModel(576, 9, 10, 4, nn.SiLU(), 32_000), 9, True, 17)
    sizes = [
        (file, f"batch={batch} tokens={tokens}")
        for file in encoders
        for batch, tokens in ((1, 12), (1, 48), (1, 200), (1, 400), (6, 40))
    ]
    steps = ((1, 1, 30), (1, 1, 700), (6, 1, 200), (1, 50, 2))
    sizes += [
        (file, f"batch={batch} tokens={tokens} past={past}") for file in decoders for batch, tokens, past in steps
    ]
    return [{"arch": file, "input_shape": shape} for file, shape in sizes]
