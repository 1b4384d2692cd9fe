"""Training steps, against the same models and against DiffusionNAG's."""

from collections.abc import Callable
from typing import Any, cast

import reference_models
import torch
import torch.nn.functional as F
from bench_common import Machine, label_table, meta_settings
from common import show, work
from same_models import Model, Predictor, ScoreModel
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

# A model, its loss, and what draws a batch for that.
Case = tuple[Model, Callable[..., Tensor], Callable[[], tuple[Any, ...]]]


def same(ours: Tensor, theirs: Tensor) -> None:
    torch.testing.assert_close(ours.cpu(), theirs.cpu(), rtol=1e-3, atol=1e-4)


def random_nodes(count: int, device: str) -> tuple[Tensor, Tensor]:
    choices = torch.randint(10, (count, 20), device=device)
    return choices, F.one_hot(choices, 10)[:, :, 1:].float()


def predictor(machine: Machine, meta: bool) -> Case:
    data = meta_settings("meta", 200, 60) if meta else [f"data.table={label_table('small', 200)}"]
    machine.train(
        "run", "meta" if meta else "accuracy", *data, "train.steps=5", "model={inducing: 16, network: always}"
    )
    export = torch.jit.load(work("bench/run/predictor.pt"))
    model, device, batch = (
        Predictor(export.network.named_buffers(), machine.device),
        machine.device,
        128 if meta else 64,
    )
    nodes, sides = random_nodes(2000, device)[1], torch.randint(128, 225, (2000,), device=device).float()
    images = F.normalize(torch.rand(600, 50, 512, device=device), dim=2)
    members, statistics = torch.rand(2000, 600, device=device).argsort(1)[:, :20], torch.rand(2000, 7, device=device)

    code = export.network.encode_task(export.network.encode_classes(images[:20].cpu())) if meta else torch.zeros(1, 1)
    task = (images[:20], torch.arange(20, device=device).expand(8, -1), code[:, 32:39].expand(8, -1).to(device))
    features = export.network.features(nodes[:8].cpu(), export.adjacency, sides[:8].cpu(), code.expand(8, -1))
    # With a task, its statistics and a hidden layer follow the network's own prediction.
    following = statistics.shape[1] + len(model.w["hidden_bias"]) if meta else 0
    theirs = features[:, -1 - following, None]
    same(model(nodes[:8], sides[:8], task if meta else None), theirs)

    def draw() -> tuple[Any, ...]:
        rows = torch.randint(2000, (batch,), device=device)
        if not meta:
            return nodes[rows], sides[rows], None
        picks = torch.randint(50, (600, 8), device=device) + 50 * torch.arange(600, device=device)[:, None]
        return nodes[rows], sides[rows], (F.embedding(picks, images.flatten(0, 1)), members[rows], statistics[rows])

    return model, lambda *x: F.smooth_l1_loss(model(*x), x[1][:, None] / 224, beta=0.2), draw


def score_model(machine: Machine) -> Case:
    machine.train("run", "score", "score={samples: 2000, train: {steps: 5}}")
    export = torch.jit.load(work("bench/run/score.pt"))
    model, device = ScoreModel(export.named_buffers(recurse=False), machine.device), machine.device
    ops, nodes = random_nodes(2000, device)
    sides = torch.randint(25, (2000,), device=device)
    states, choices = (
        2 * torch.cat([nodes.flatten(1), F.one_hot(sides, 25)], 1) - 1,
        torch.cat([ops, sides[:, None]], 1),
    )

    def draw() -> tuple[Any, ...]:
        rows, noise = torch.randint(2000, (256,), device=device), export.noise(torch.rand(256, device=device))
        return states[rows], states[rows] + noise[:, None] * torch.randn(256, 205, device=device), noise, choices[rows]

    _, noisy, noise, _ = draw()
    same(model.expected(*model.posterior(noisy, noise)), export.denoise(noisy.cpu(), export.adjacency, noise.cpu()))
    return model, model.loss, draw


def compile_for(machine: Machine, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """On a GPU it uses CUDA graphs, as archcast does."""
    return torch.compile(function, mode="default" if machine.device == "cpu" else "reduce-overhead")


@torch.no_grad()
def time_sampling_step(machine: Machine, model: ScoreModel, compiled: bool) -> float:
    """The score model's pass over 1,024 samples, and the sampler's move."""

    def move(state: Tensor, noise: Tensor) -> Tensor:
        return torch.lerp(state, model.expected(*model.posterior(state, noise)), 0.1) + 0.1 * torch.randn_like(state)

    step = compile_for(machine, move) if compiled else move
    state, noise = torch.randn(1024, 205, device=machine.device), torch.ones(1024, device=machine.device)
    return machine.median_seconds(lambda: step(state, noise), 30)


def time_step(machine: Machine, case: Case, compiled: bool) -> float:
    """With what archcast's step has too: gathering, clipping, AdamW and the moving average."""
    model, loss, draw = case
    loss = compile_for(machine, loss) if compiled else loss
    optimiser = torch.optim.AdamW(model.parameters, fused=True)
    average = [tensor.detach().clone() for tensor in model.parameters]

    def step() -> None:
        optimiser.zero_grad()
        loss(*draw()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters, 1, foreach=True)
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(average, model.parameters, 0.01)

    return machine.median_seconds(step, 60)


def gigaflop(case: Case) -> float:
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        case[1](*case[2]()).backward()
    return counter.get_total_flops() / 1e9


def reference_meta_step(machine: Machine) -> float:
    """128 tasks of 20 classes with 20 samples each, gathered from 600 classes of 50 images."""
    with torch.device(machine.device):
        model = reference_models.MetaPredictor()
        optimiser = torch.optim.Adam(model.parameters())
        bank = torch.rand(600, 50, 512)
        nodes, t, labels = torch.randn(128, 20, 9), torch.rand(128), torch.randn(128)
    tasks = [torch.randperm(600)[:20].tolist() for _ in range(128)]

    def step() -> None:
        batch = torch.stack([torch.stack([bank[c][torch.randperm(50)[:20]] for c in task]) for task in tasks])
        optimiser.zero_grad()
        (model(nodes, t, batch) - labels).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()

    return machine.median_seconds(step, 5)


def compared(ours: float, eager: float, compiled: float) -> list[str]:
    times = [f"{1000 * seconds:.2f}" for seconds in (ours, eager, compiled)]
    return [*times, f"{eager / ours:.1f}×", f"{min(eager, compiled) / ours:.1f}×"]


def steps(machine: Machine) -> None:
    ours = machine.native("steps")
    square = torch.rand(2048, 2048, device=machine.device)
    peak = max(ours["peak"], 2 * 2048**3 / 1e9 / machine.median_seconds(lambda: square @ square, 5))
    lines = []
    cases = {"predictor": predictor(machine, False), "meta": predictor(machine, True), "score": score_model(machine)}
    for name, case in cases.items():
        theirs = [time_step(machine, case, compiled) for compiled in (False, True)]
        lines.append([name, *compared(ours[name], *theirs), f"{gigaflop(case) / ours[name]:.0f} of {peak:.0f}"])
    denoiser = cast(ScoreModel, cases["score"][0])
    theirs = [time_sampling_step(machine, denoiser, compiled) for compiled in (False, True)]
    lines.append(["sampling", *compared(ours["sampling"], *theirs), ""])
    show(["Step", "archcast, ms", "Eager", "Compiled", "Over eager", "Over the faster", "GFLOP/s"], lines)

    reference = reference_meta_step(machine)
    titles = {"meta_reference": "At the reference's sizes", "meta": "With configs/meta.yaml"}
    lines = [
        [title, f"{1000 * ours[key]:.1f}", f"{1000 * reference:.0f}", f"{reference / ours[key]:.0f}×"]
        for key, title in titles.items()
    ]
    show(["Meta-predictor step", "archcast, ms", "The reference's", "Speed-up"], lines)
