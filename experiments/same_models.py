"""archcast's default OFA models in PyTorch, over the weights of an export, so that like is timed against like."""

import math
from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor


class Model:
    """`w` has the export's tensors by name. Those that training changes need gradients."""

    def __init__(self, weights: Iterable[tuple[str, Tensor]], device: str) -> None:
        self.w = {name: tensor.clone().to(device) for name, tensor in weights}
        learned = [tensor for name, tensor in self.w.items() if name.endswith(("_weight", "_bias", "_positions"))]
        self.parameters = [tensor.requires_grad_() for tensor in learned]
        ones = torch.ones(20, 20, device=device)
        views = torch.stack([ones.tril(), ones.triu(), ones.tril(1).triu(-1), ones])
        self.graph_bias = -1e4 * (1 - views[None])

    def linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.w[f"{name}_weight"], self.w[f"{name}_bias"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self.w[f"{name}_weight"], self.w[f"{name}_bias"])

    def transformer(self, name: str, x: Tensor, bias: Tensor | None = None) -> Tensor:
        for block in range(sum(key.startswith(f"{name}_qkv") for key in self.w) // 2):
            qkv = self.linear(f"{name}_qkv{block}", self.norm(f"{name}_before_attention{block}", x))
            q, k, v = qkv.unflatten(-1, (12, -1)).transpose(1, 2).chunk(3, 1)
            mixed = F.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2)
            x = x + self.linear(f"{name}_mix{block}", mixed)
            wide = self.linear(f"{name}_widen{block}", self.norm(f"{name}_before_feedforward{block}", x))
            x = x + self.linear(f"{name}_narrow{block}", F.silu(wide))
        return self.norm(f"{name}_norm", x)

    def encode_graph(self, nodes: Tensor, condition: Tensor) -> Tensor:
        shared = self.linear("encoder_condition_out", F.silu(self.linear("encoder_condition_in", condition)))
        x = self.linear("encoder_embed", 2 * nodes - 1) + self.w["encoder_positions"] + shared[:, None]
        return self.transformer("encoder_transformer", x, self.graph_bias)


class Predictor(Model):
    def standardise(self, name: str, x: Tensor) -> Tensor:
        return ((x - self.w[f"{name}_centre"]) * self.w[f"{name}_scale"]).clamp(-6, 6)

    def structure(self, nodes: Tensor, resolution: Tensor) -> Tensor:
        sides = (resolution[:, None] / self.w["structure_strides"]).ceil()
        areas = F.pad(sides[:, 1:].square(), (1, 0), value=1)[:, :, None]
        parts = [nodes.flatten(1), sides.log()]
        for table in range(6):  # two of costs, slot sizes, two of sums, and counts
            sums = F.pad(parts[0], (0, 1), value=1) @ self.w[f"structure_sum{table}"]
            sums = (sums.unflatten(1, (6, -1)) * areas).sum(1) if table < 2 else sums
            parts.append(sums if table in (2, 5) else sums.clamp_min(1).log())
        return torch.cat(parts, 1)

    def encode_set(self, name: str, items: Tensor) -> Tensor:
        x = self.transformer(f"{name}_transformer", items)
        return self.linear(f"{name}_out", (self.linear(f"{name}_score", x).softmax(1) * x).sum(1))

    def encode_tasks(self, unit_features: Tensor, members: Tensor) -> Tensor:
        """[classes, samples, 512] and [tasks, ways] -> [tasks, width]. Each class is encoded once."""
        weight = self.w["tasks_project_weight"] * math.sqrt(512)
        projected = F.linear(unit_features, weight, self.w["tasks_project_bias"] - weight @ self.w["tasks_centre"])
        return self.encode_set("tasks_across", F.embedding(members, self.encode_set("tasks_within", projected)))

    def join(self, nodes: Tensor, resolution: Tensor) -> Tensor:
        noise = torch.zeros_like(resolution)[:, None]
        encoded = self.encode_graph(nodes, torch.cat([4 * (resolution[:, None] / 224).log(), noise], 1)).mean(1)
        structure = self.standardise("scale_structure", self.structure(nodes, resolution))[:, 180:]
        return self.linear("join", torch.cat([structure, noise, encoded], 1))

    def __call__(self, nodes: Tensor, resolution: Tensor, task: tuple[Tensor, Tensor, Tensor] | None = None) -> Tensor:
        joined = self.join(nodes, resolution)
        if task is None:
            return self.linear("outputs", joined + self.linear("hidden", F.silu(joined)))
        code = torch.cat([self.encode_tasks(*task[:2]), self.standardise("scale_statistics", task[2])], 1)
        joined = joined + self.linear("join_task", code)
        return self.linear("outputs", joined + self.linear("task_hidden", F.silu(joined)))


class ScoreModel(Model):
    def posterior(self, noisy: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        evidence = 2 * noisy / noise.square()[:, None]
        nodes, resolution = F.pad(evidence[:, :180].unflatten(1, (20, 9)), (1, 0)), evidence[:, 180:]
        nodes = (nodes + self.w["operation_shares"]).log_softmax(2)
        resolution = (resolution + self.w["resolution_shares"]).log_softmax(1)
        operations = nodes.clamp_min(-30).exp()[:, :, 1:]
        phases = noise.log()[:, None] * self.w["frequencies"]
        condition = torch.cat([phases.sin(), phases.cos(), resolution.exp()], 1)
        x = self.encode_graph(operations, condition)
        resolution = resolution + self.linear("resolution", x.mean(1))
        use = torch.cat([nodes[:, :, 0], operations.sum(2).log()], 1).clamp_min(-20) / 4
        prior = self.linear("head0", x) + F.pad(self.linear("emptiness", use)[:, :, None], (0, 9))
        return (nodes + prior).log_softmax(2), resolution.log_softmax(1)

    @staticmethod
    def expected(nodes: Tensor, resolution: Tensor) -> Tensor:
        return 2 * torch.cat([nodes[:, :, 1:].flatten(1), resolution], 1).exp() - 1

    def loss(self, clean: Tensor, noisy: Tensor, noise: Tensor, choices: Tensor) -> Tensor:
        nodes, resolution = self.posterior(noisy, noise)
        matching = ((self.expected(nodes, resolution) - clean).square().sum(1) / noise.square()).sum()
        picked = nodes.gather(2, choices[:, :20, None]).sum() + resolution.gather(1, choices[:, 20:]).sum()
        return (matching - picked) / choices.numel()
