"""Accuracy predictors from few and from many labels. Arguments: dynast, nb201 or ablation; the default is all."""

import sys

from common import Row, cost, data, marked, mean, overall, show, train

ABLATIONS = {
    "All three": [],
    "No graph encoder": ["model.encoder.layers=0"],
    "No structure features": ["model.structure=false"],
    "No Bayesian head": ["model.head=plain"],
    "Graph encoder alone": ["model.structure=false", "model.head=plain"],
    "None: an MLP on the node matrix": ["model.structure=false", "model.head=plain", "model.encoder.layers=0"],
}


def runs(source: str, labels: int, seeds: int, changes: list[str]) -> list[Row]:
    settings = [f"data.table={data(source)}", f"split.train={labels}", *changes]
    if source == "nb201":
        settings += ["space=nb201", "data.columns.accuracy=CIFAR10TestAccuracy200Epochs"]
    name = "-".join([source, str(labels), *changes])
    return [train(f"accuracy/{name}-{seed}", "accuracy", *settings, f"seed={seed}") for seed in range(seeds)]


def headline(source: str, sizes: list[int], seeds: int) -> None:
    lines = []
    for size in sizes:
        done = runs(source, size, seeds, [])
        ours = [mean(overall(done, "accuracy", metric), 4) for metric in ("kendall", "rmse", "coverage")]
        others = [mean(overall(done, "accuracy", "kendall", baseline)) for baseline in ("ridge", "macs")]
        lines.append([size, *ours, marked(done, "accuracy"), *others, cost(done)])
    show([f"{source} labels", "τ", "RMSE", "90% coverage", "Marked", "Ridge τ", "MACs τ", "Cost"], lines)


def ablation() -> None:
    lines = []
    for title, changes in ABLATIONS.items():
        few, many = (
            runs("dynast", size, 5, ["model.inducing=384", "model.network=always", *changes]) for size in (50, 1700)
        )
        scores = [overall(few, "accuracy", "kendall"), *(overall(many, "accuracy", m) for m in ("kendall", "rmse"))]
        lines.append([title, *map(mean, scores)])
    show(["Model", "τ, 50 labels", "τ, 1,700 labels", "RMSE, 1,700 labels"], lines)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["dynast", "nb201", "ablation"]
    if "dynast" in wanted:
        headline("dynast", [50, 1700], 5)
    if "nb201" in wanted:
        headline("nb201", [156, 1563], 3)
    if "ablation" in wanted:
        ablation()
