"""Small networks of the kinds that people shrink, as ONNX files with samples."""

import json
import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import numpy_helper
from support import Case
from torch import nn


class Attention(nn.Module):
    """With separate projections, or with one that is taken apart as timm or GPT-2 does."""

    def __init__(self, width, heads, style):
        super().__init__()
        self.heads, self.style = heads, style
        count = 3 if style == "separate" else 1
        self.projections = nn.ModuleList(nn.Linear(width, 3 * width // count) for _ in range(count))
        self.mix = nn.Linear(width, width)

    def forward(self, x, mask):
        batch, tokens, width = x.shape
        if self.style == "timm":
            query, key, value = self.projections[0](x).reshape(batch, tokens, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        else:
            parts = (
                self.projections[0](x).split(width, 2) if self.style == "split" else [p(x) for p in self.projections]
            )
            query, key, value = (
                part.view(batch, -1, self.heads, width // self.heads).transpose(1, 2) for part in parts
            )
        scores = query @ key.transpose(2, 3) / 3
        scores = scores.masked_fill((mask == 0)[:, None, None, :].expand_as(scores), -1e4)
        return self.mix((scores.softmax(-1) @ value).transpose(1, 2).reshape(batch, tokens, width))


class Gated(nn.Module):
    def __init__(self, width, inner):
        super().__init__()
        self.up, self.down = nn.Linear(width, 2 * inner, bias=False), nn.Linear(inner, width, bias=False)

    def forward(self, x):
        gate, value = self.up(x).chunk(2, -1)
        return self.down(nn.functional.silu(gate) * value)


class Encoder(nn.Module):
    def __init__(self, styles=("separate", "timm", "split"), width=32, pooled=True):
        super().__init__()
        self.embedding, self.head, self.pooled = nn.Embedding(50, width), nn.Linear(width, 5), pooled
        self.attentions = nn.ModuleList(Attention(width, 4, style) for style in styles)
        plain = [nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)) for _ in styles[1:]]
        self.mlps = nn.ModuleList([Gated(width, 2 * width), *plain])
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2 * len(styles)))

    def forward(self, ids, mask):
        x = self.embedding(ids)
        for at, (attention, mlp) in enumerate(zip(self.attentions, self.mlps, strict=True)):
            x = x + attention(self.norms[2 * at](x), mask)
            x = self.norms[2 * at + 1](mlp(x) + x)
        return self.head(x[:, 0] if self.pooled else x)


class Convolutional(nn.Module):
    """A bottleneck with a projection, one with groups, and an inverted one with squeeze-and-excitation."""

    def __init__(self):
        super().__init__()

        def bottleneck(inputs, groups):
            layers = [nn.Conv2d(inputs, 16, 1), nn.Conv2d(16, 16, 3, padding=1, groups=groups), nn.Conv2d(16, 24, 1)]
            return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])

        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2))
        self.first, self.projection, self.second = bottleneck(8, 1), nn.Conv2d(8, 24, 1), bottleneck(24, 4)
        self.expand = nn.Sequential(
            nn.Conv2d(24, 64, 1), nn.SiLU(), nn.Conv2d(64, 64, 3, padding=1, groups=64), nn.Hardswish()
        )
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(64, 4, 1), nn.ReLU(), nn.Conv2d(4, 64, 1), nn.Sigmoid()
        )
        self.project, self.head = nn.Conv2d(64, 24, 1), nn.Linear(24, 3)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, image):
        x = self.stem(image)
        x = (self.first(x) + self.projection(x)).relu()
        x = (x + self.second(x)).relu()
        wide = self.expand(x)
        return self.head((x + self.project(wide * self.excite(wide))).mean((2, 3)))


def sentences(count, tokens=12, seed=0):
    """Padded to one length."""
    rng = np.random.default_rng(seed)
    mask = (np.arange(tokens) < rng.integers(4, tokens + 1, (count, 1))).astype(np.int64)
    return {"ids": rng.integers(1, 50, (count, tokens)) * mask, "mask": mask}


def pictures(count, seed=0):
    """Smooth ones, which keep their look at a lower resolution."""
    coarse = torch.from_numpy(np.random.default_rng(seed).normal(size=(count, 3, 2, 2)).astype(np.float32))
    return {"image": nn.functional.interpolate(coarse, 32, mode="bilinear").numpy()}


def run(file, inputs):
    return onnxruntime.InferenceSession(file).run(None, inputs)


def interface(file):
    graph = onnx.load(file, load_external_data=False).graph
    return [(value.name, value.type) for value in [*graph.input, *graph.output]]


class ShrinkCase(Case):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def export(self, model, inputs, axes=None, outputs=("out",), opset=17, dynamo=False):
        """As model.onnx, with the samples in samples.npz. The batch is open, and so is any second axis of integers."""
        axes = axes or {
            name: {0: "batch"} | ({1: "tokens"} if array.dtype == np.int64 else {}) for name, array in inputs.items()
        }
        sizes = {"dynamic_shapes": tuple(axes.values())} if dynamo else {"dynamic_axes": axes}
        examples = tuple(torch.from_numpy(array[:2]) for array in inputs.values())
        names = {"input_names": list(inputs), "output_names": list(outputs)}
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model.eval(),
                examples,
                self.folder / "model.onnx",
                opset_version=opset,
                dynamo=dynamo,
                verbose=False,
                **names,
                **sizes,
            )
        np.savez(self.folder / "samples.npz", **inputs)
        return self.folder / "model.onnx"

    def shrink(self, *flags, out="run", status=0, data="samples.npz"):
        budget = () if "--budget" in flags else ("--budget", 24)
        return self.archcast(
            "shrink", "model.onnx", "--data", data, "--threads", 1, "--out", out, *budget, *flags, status=status
        )

    def blocks(self):
        return json.loads((self.folder / "run/supernet/structure.json").read_text())["structure"]["blocks"]

    def whole_row(self):
        row = self.read("run/subnets.csv")[0]
        return {
            name: cell
            for name, cell in row.items()
            if name.split("_")[0] in ("heads", "width", "keep", "precision", "resolution")
        }

    def built(self, *rows):
        self.write("rows.csv", rows)
        out = f"built{len(list(self.folder.glob('built*')))}"
        self.archcast("build", "rows.csv", "--space", "run", "--out", out)
        return [self.folder / out / row["file"] for row in self.read(f"{out}/networks.csv")]

    def cut_in_pytorch(self, model, row):
        """Zeroes what the row cuts, and gives the layers behind that the supernet's refitted weights."""
        supernet = onnx.load(self.folder / "run/supernet/model.onnx").graph
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in supernet.initializer}
        stored |= {
            node.output[0]: stored[node.input[0]]
            for node in supernet.node
            if node.op_type == "Transpose" and node.input[0] in stored
        }
        by_sum = {
            (own.weight.numel(), round(own.weight.double().sum().item(), 6)): own
            for own in model.modules()
            if isinstance(own, nn.Linear | nn.Conv2d)
        }

        def layer_of(node):
            weights = stored[supernet.node[node].input[1]]
            layer = by_sum[weights.size, round(weights.sum(dtype=np.float64), 6)]
            if layer.bias is None:
                layer.bias = nn.Parameter(torch.zeros(len(layer.weight)))
            return layer

        for number, block in enumerate(self.blocks(), 1):
            size = int(
                next(
                    (row[name] for noun in ("heads", "width", "keep") if (name := f"{noun}_{number}") in row),
                    block["sizes"][-1],
                )
            )
            if size == 0:
                weighted = [
                    at
                    for at in block["nodes"]
                    if at < block["join"] and supernet.node[at].op_type in ("MatMul", "Gemm", "Conv")
                ]
                means = stored["archcast/means/" + supernet.node[block["join"]].input[block["join_position"]]]
                layer = layer_of(weighted[-1])
                layer.weight.data, layer.bias.data = torch.zeros_like(layer.weight), torch.tensor(means).flatten()
            for group in block["groups"] if 0 < size < block["sizes"][-1] else []:
                units = group["units"] * size // block["sizes"][-1]
                for cut in (cut for cut in group["cuts"] if cut["kind"] == 0):
                    layer, name = layer_of(cut["node"]), f"archcast/refit/{cut['node']}/{units}"
                    weights = torch.tensor(stored[name + "/weights"])
                    kept = [at for at, unit in enumerate(cut["units"]) if unit in group["order"][:units]]
                    layer.weight.data = torch.zeros_like(layer.weight)
                    layer.weight.data[:, kept] = weights if weights.dim() > 2 else weights.T
                    layer.bias.data += torch.tensor(stored[name + "/shift"])
        return model
