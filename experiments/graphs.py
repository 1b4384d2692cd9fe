"""What a space gains from its graphs, as means over ten seeds.

Arguments: nb201, accel, search, perplexity, latency, darts or proxies; the default is all. With --development, it uses
rows or labels on which settings are chosen, and which no reported figure has.
"""

import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import gpt_bench
import graph_networks
import numpy as np
import pandas as pd
from common import data, mean, show
from scipy.stats import kendalltau, spearmanr
from xgboost import XGBRegressor

import archcast

DEVELOPMENT = "--development" in sys.argv
SEEDS = range(10)
NB201_SPACE = dict.fromkeys(graph_networks.NB201_EDGES, graph_networks.NB201_OPERATIONS)

# From rows with the label, it ranks rows without.
Ranker = Callable[[pd.DataFrame, pd.DataFrame], Any]


def reported(rows: pd.DataFrame) -> pd.DataFrame:
    """A fifth of the rows are kept back for development."""
    shuffled = rows.sample(frac=1, random_state=0)
    return shuffled[: len(rows) // 5] if DEVELOPMENT else shuffled[len(rows) // 5 :]


def ours(label: str = "accuracy", keep: str = "", **options: Any) -> Ranker:  # noqa: ANN401
    def rank(learned: pd.DataFrame, asked: pd.DataFrame) -> "pd.Series[float]":
        learned, asked = (rows.filter(regex=f"{keep}|^{label}$") if keep else rows for rows in (learned, asked))
        return archcast.fit(learned, labels=label, verbose=False, **options).predict(asked, verbose=False)[
            f"{label}_pred"
        ]

    return rank


def xgboost(label: str = "accuracy", keep: str = "") -> Ranker:
    def rank(learned: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
        columns = pd.get_dummies(pd.concat([learned.drop(columns=label), asked]).filter(regex=keep or "."))
        trees = XGBRegressor(
            n_estimators=300, learning_rate=0.05, max_depth=5, subsample=0.8, colsample_bytree=0.8, n_jobs=1
        )
        return trees.fit(columns[: len(learned)], learned[label].rank()).predict(columns[len(learned) :])

    return rank


def compare(
    name: str, rows: pd.DataFrame, counts: list[int], rankers: Mapping[str, Ranker], label: str = "accuracy"
) -> None:
    """Kendall's τ on up to 1,000 other rows."""
    lines = []
    for count in counts:
        taus: dict[str, list[float]] = {key: [] for key in rankers}
        for seed in SEEDS:
            order = rows.sample(frac=1, random_state=seed)
            learned, held_out = order[:count], order[count : count + 1000]
            for key, rank in rankers.items():
                taus[key].append(kendalltau(rank(learned, held_out.drop(columns=label)), held_out[label]).statistic)
        lines.append([count, *map(mean, taus.values())])
    show([f"{name}: labels", *rankers], lines)


def nb201_rows() -> pd.DataFrame:
    table = pd.read_csv(data("nb201/nats_bench.csv"))
    edges = table["ArchitectureString"].str.findall(r"(\w+)~").tolist()
    return pd.DataFrame(edges, columns=list(NB201_SPACE)).assign(
        arch=table["ArchitectureString"], accuracy=table["CIFAR10TestAccuracy200Epochs"]
    )


def nb201() -> None:
    edges = "|".join(NB201_SPACE)
    rankers = {
        "with a function": ours(keep=edges, space=NB201_SPACE, network=graph_networks.nb201),
        "as columns": ours(keep=edges, space=NB201_SPACE),
        "the space nb201": ours(keep="arch", space="nb201"),
        "XGBoost": xgboost(keep=edges),
    }
    rows = reported(nb201_rows())
    # Columns whose names differ only in a number are learned as a family.
    numbered = {f"edge{at}": rows[name] for at, name in enumerate(NB201_SPACE)}
    rankers["as numbered columns"] = ours(keep="edge", space=dict.fromkeys(numbered, graph_networks.NB201_OPERATIONS))
    compare("NAS-Bench-201", rows.assign(**numbered), [39, 78], rankers)


def accel_rows() -> tuple[pd.DataFrame, dict[str, list[int]]]:
    table = pd.read_csv(data("accel-nasbench/accel_nasbench.csv"))
    variables = table.filter(like="block")
    return variables.assign(accuracy=table["val_top1"]), {str(name): sorted(set(variables[name])) for name in variables}


def accel() -> None:
    rows, space = accel_rows()
    rankers = {
        "with a function": ours(space=space, network=graph_networks.accel),
        "as columns": ours(space=space),
        "XGBoost": xgboost(),
    }
    compare("Accel-NASBench", reported(rows), [20, 100], rankers)


def search() -> None:
    """The best that a model of 78 labels finds under a limit, with the graphs that this takes."""
    rows = nb201_rows().drop(columns="arch")
    device = archcast.load("onnx-latency")
    lines = []
    for label, limit in (("macs", 40e6), ("latency_ms", 12)):
        graphs, within, found, possible = [], [], [], []
        for seed in SEEDS:
            calls: list[object] = []

            def network(point: dict[str, Any], calls: list[object] = calls) -> bytes:
                calls.append(point)
                return graph_networks.nb201(point)

            model = archcast.fit(
                reported(rows).sample(78, random_state=seed), space=NB201_SPACE, network=network, verbose=False
            )
            calls.clear()
            aim: Any = {
                "maximize": "accuracy",
                "limits": {label: limit},
                "others": [device],
                "hardware": "nano_cpu",
                "seed": seed,
            }
            best = model.search(10, **aim, verbose=False)[list(NB201_SPACE)]
            graphs.append(len(calls))
            real = device.predict(
                best, space=NB201_SPACE, network=graph_networks.nb201, hardware="nano_cpu", verbose=False
            )
            within.append((real["macs" if label == "macs" else "latency_ms_pred"] <= limit).mean())
            found.append(best.merge(rows)["accuracy"].mean())
            plain = archcast.fit(reported(rows).sample(78, random_state=seed), space=NB201_SPACE, verbose=False)
            possible.append(
                plain.search(10, **aim, network=graph_networks.nb201, verbose=False)[list(NB201_SPACE)]
                .merge(rows)["accuracy"]
                .mean()
            )
        lines.append(
            [f"{label} ≤ {limit:g}", mean(graphs, 0), max(graphs), mean(within, 2), mean(found, 2), mean(possible, 2)]
        )
    show(
        ["Limit", "graphs built", "at most", "share within it", "accuracy of the ten", "trained without graphs"], lines
    )


def perplexity() -> None:
    rows = gpt_bench.subnets("s").dropna(subset="perplexity")
    columns = {name: sorted(set(rows[name])) for name in rows.drop(columns="perplexity")}
    rankers = {
        "transformer": ours("perplexity", space=gpt_bench.space("s")),
        "as columns": ours("perplexity", space=columns),
        "XGBoost": xgboost("perplexity"),
    }
    compare("HW-GPT-Bench's small perplexities", reported(rows), [10, 20], rankers, "perplexity")


def latency() -> None:
    """From 100 small subnets on each GPU."""
    errors: dict[str, list[list[float]]] = {size: [] for size in gpt_bench.SUPERNETS}
    for gpu in gpt_bench.GPUS:
        tables = {size: reported(gpt_bench.measured(size, gpu).drop(columns="energy_wh")) for size in errors}
        for seed in SEEDS[: 2 if DEVELOPMENT else None]:
            order = {size: rows.sample(300, random_state=seed) for size, rows in tables.items()}
            model = archcast.fit(order["s"][:100], space=gpt_bench.space("sml"), labels="latency_ms", verbose=False)
            costs = model.predict(order["s"][:100], verbose=False)
            line = np.polyfit(np.log(costs["macs"].astype(float)), np.log(costs["latency_ms"]), 1)
            for size, rows in order.items():
                result = model.predict(rows[100:], verbose=False)
                true = result["latency_ms"]
                by_macs = np.exp(np.polyval(line, np.log(result["macs"].astype(float))))
                covered = true.between(result["latency_ms_lo"], result["latency_ms_hi"]).mean()
                width = (100 * (result["latency_ms_hi"] - result["latency_ms_lo"]) / 2 / true).median()
                errors[size].append(
                    [
                        *(100 * (guess / true - 1).abs().mean() for guess in (result["latency_ms_pred"], by_macs)),
                        covered,
                        width,
                    ]
                )
    lines = [[size, *(f"{value:.2f}" for value in np.mean(own, axis=0))] for size, own in errors.items()]
    show(["Supernet", "MAPE %", "from MACs", "90% coverage", "half-width %"], lines)


def darts() -> None:
    """The cheap training is the one that takes the least time. Development learns another cheap one's accuracy."""
    rows = pd.read_csv(data("darts/archs.csv"), index_col="arch").rename(columns={"genotype": "arch"})
    cheap = pd.read_csv(data("darts/proxies.csv")).pivot_table(index="arch", columns="setting", values="accuracy")
    hours = pd.read_csv(data("darts/settings.csv"), index_col="setting")["mean_gpu_hours"]
    rows = rows.assign(
        cheap=cheap[hours.idxmin()], accuracy=cheap[hours.idxmax()] if DEVELOPMENT else rows["accuracy"]
    ).dropna()
    edges = "_op$|_from$"
    columns = {name: sorted(set(rows[name])) for name in rows.filter(regex=edges)}
    for features in ([], ["cheap"]):
        also = "|cheap" if features else ""
        rankers = {
            "darts": ours(keep="arch" + also, space="darts", features=features),
            "without graph features": ours(
                keep="arch" + also, space="darts", features=features, settings={"model.graph_features": False}
            ),
            "as columns": ours(keep=edges + also, space=columns, features=features),
            "XGBoost": xgboost(keep=edges + also),
        }
        compare("DARTS" + (" with a cheap training" if features else ""), rows, [60], rankers)


def proxies() -> None:
    published = reported(pd.read_csv(data("nb201-proxies/nb201_zc_proxies.csv")))[:100].rename(
        columns={"net_str": "arch", "nwot": "naswot"}
    )
    cells = nb201_rows().merge(published[["arch"]]).set_index("arch").loc[published["arch"]].reset_index()
    by_layers = archcast.measure_proxies(cells[["arch"]], verbose=False)
    by_file = archcast.measure_proxies(
        cells[list(NB201_SPACE)], space=NB201_SPACE, network=graph_networks.nb201, verbose=False
    )
    lines = []
    for name in ("synflow", "naswot", "grad_norm"):
        agreements = [spearmanr(own[name], published[name]).statistic for own in (by_layers, by_file)]
        merits = [spearmanr(own[name], cells["accuracy"]).statistic for own in (by_layers, by_file, published)]
        lines.append([name, *(f"{value:.3f}" for value in agreements + merits)])
    show(
        [
            "Spearman",
            "nb201, with published",
            "a function, with published",
            "nb201, with accuracy",
            "a function, with accuracy",
            "published, with accuracy",
        ],
        lines,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", archcast.ArchcastWarning)
    parts = {part.__name__: part for part in (nb201, accel, search, perplexity, latency, darts, proxies)}
    for chosen in [word for word in sys.argv[1:] if word != "--development"] or parts:
        parts[chosen]()
