"""PyTorch models of the sizes and habits of DiffusionNAG's (An et al., 2024), to time archcast against."""

import torch
import torch.nn.functional as F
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


class EncoderLayer(nn.Module):
    """A pre-norm transformer layer.

    nn.TransformerEncoderLayer would compute the same, but the fused path that it takes without gradients is slower on
    a CPU than these operators when there is a mask.
    """

    def __init__(self, heads: int, feedforward: int, width: int = 64) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.mix, self.dropout = nn.Linear(width, width), nn.Dropout(0.1)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, feedforward),
            nn.ReLU(inplace=True),
            nn.Dropout(0.1),
            nn.Linear(feedforward, width),
        )

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        q, k, v = self.qkv(self.before_attention(x)).unflatten(-1, (3 * self.heads, -1)).transpose(1, 2).chunk(3, 1)
        attended = F.scaled_dot_product_attention(q, k, v, visible, self.dropout.p if self.training else 0)
        x = x + self.dropout(self.mix(attended.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feedforward(x))


class NodeEncoder(nn.Module):
    """A pre-norm transformer with a sinusoidal time embedding, which gives every layer's output for each node."""

    def __init__(self, layers: int, heads: int, feedforward: int) -> None:
        super().__init__()
        self.embed, self.positions = nn.Linear(9, 64), nn.Parameter(torch.randn(20, 64))
        self.time = nn.Sequential(nn.Linear(64, 256), nn.SiLU(), nn.Linear(256, 64))
        self.layers = nn.ModuleList(EncoderLayer(heads, feedforward) for _ in range(layers))
        self.visible = torch.ones(20, 20, dtype=torch.bool).triu()

    def forward(self, nodes: Tensor, t: Tensor) -> Tensor:
        angles = 999 * t[:, None] * torch.logspace(0, -4, 32)
        x = self.embed(nodes) + self.positions + self.time(torch.cat([angles.sin(), angles.cos()], 1))[:, None]
        outputs = []
        for layer in self.layers:
            x = layer(x, self.visible)
            outputs.append(x)
        return torch.cat(outputs, -1)


def mlp(*widths: int) -> nn.Sequential:
    layers = [
        part for a, b in zip(widths, widths[1:], strict=False) for part in (nn.Linear(a, b), nn.SiLU(inplace=True))
    ]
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
