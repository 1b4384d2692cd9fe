"""PyTorch models of the sizes and habits of DiffusionNAG's (An et al., 2024), to time archcast against."""

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """A Set Transformer block (Lee et al., 2019), in which queries attend to a set."""

    def __init__(self, query_width: int, key_width: int, width: int = 56, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.out = nn.Linear(query_width, width), nn.Linear(width, width)
        self.key, self.value = nn.Linear(key_width, width), nn.Linear(key_width, width)

    def forward(self, queries: Tensor, items: Tensor) -> Tensor:
        q, k, v = (
            x.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for x in (self.query(queries), self.key(items), self.value(items))
        )
        mixed = (q + (q @ k.transpose(2, 3) / q.size(-1) ** 0.5).softmax(-1) @ v).transpose(1, 2).flatten(2)
        return mixed + self.out(mixed).relu()


class SetPool(nn.Module):
    """Two self-attention blocks, attention pooling and a linear layer."""

    def __init__(self, inputs: int, width: int = 56) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([Attention(inputs, inputs), Attention(width, width)])
        self.seed = nn.Parameter(torch.randn(1, 1, width))
        self.pool, self.out = Attention(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, x)
        return self.out(self.pool(self.seed.expand(len(x), -1, -1), x)).squeeze(1)


class NodeEncoder(nn.Module):
    """A pre-norm transformer with a sinusoidal time embedding, which gives every layer's output for each node."""

    def __init__(self, layers: int, heads: int, feedforward: int) -> None:
        super().__init__()
        self.embed, self.positions = nn.Linear(9, 64), nn.Parameter(torch.randn(20, 64))
        self.time = nn.Sequential(nn.Linear(64, 256), nn.SiLU(), nn.Linear(256, 64))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(64, heads, feedforward, 0.1, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.mask = torch.ones(20, 20, dtype=torch.bool).tril(-1)

    def forward(self, nodes: Tensor, t: Tensor) -> Tensor:
        angles = 999 * t[:, None] * torch.logspace(0, -4, 32)
        x = self.embed(nodes) + self.positions + self.time(torch.cat([angles.sin(), angles.cos()], 1))[:, None]
        outputs = []
        for layer in self.layers:
            x = layer(x, self.mask)
            outputs.append(x)
        return torch.cat(outputs, -1)


def mlp(*widths: int) -> nn.Sequential:
    layers = [part for a, b in zip(widths, widths[1:], strict=False) for part in (nn.Linear(a, b), nn.SiLU())]
    return nn.Sequential(*layers[:-1])


class MetaPredictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.per_node, self.graph = NodeEncoder(2, 2, 32), mlp(128, 256, 256, 9), mlp(180, 360, 360)
        self.within, self.across = SetPool(512), SetPool(56)
        self.head = nn.Sequential(nn.Linear(360 + 56, 512), nn.Tanh(), nn.Linear(512, 1))

    def forward(self, nodes: Tensor, t: Tensor, tasks: Tensor) -> Tensor:
        """tasks is [batch, classes, samples, 512], and is encoded one task at a time."""
        return self.score(nodes, t, torch.cat([self.across(self.within(task)[None]) for task in tasks]))

    def score(self, nodes: Tensor, t: Tensor, code: Tensor) -> Tensor:
        """The bare forward pass, for a task that has been encoded."""
        graph = self.graph(self.per_node(self.encoder(nodes, t)).flatten(1))
        return self.head(torch.cat([graph, code], 1)).squeeze(1)


class ScoreModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.head = NodeEncoder(12, 8, 128), mlp(768, 1536, 1536, 9)

    def forward(self, nodes: Tensor, t: Tensor) -> Tensor:
        return self.head(self.encoder(nodes, t))
