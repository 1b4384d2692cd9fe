"""Public NAS benchmarks as tables. Run alone, it writes those that it converts to $ARCHCAST_DATA, unless they exist."""

import ast
import csv
import json
import re
import tarfile
import zipfile
from collections import defaultdict

from common import Row, data, read_rows

GRAPH_CELLS = {
    "kind": "cell",
    "operations": ["gat", "gcn", "gin", "cheb", "sage", "arma", "graph", "fc", "skip"],
    "max_nodes": 6,
}
GRAPH_SPACE = "space=" + json.dumps(GRAPH_CELLS)
TRANSNAS_VARIABLES = {f"module{at}": {"choices": [1, 2, 3, 4], "optional": at > 4} for at in range(1, 7)}
TRANSNAS_SPACE = "space=" + json.dumps({"kind": "columns", "variables": TRANSNAS_VARIABLES})


def plain_features(row: Row) -> Row:
    """What baselines see: each column, a cell's operations and edges, a subnet's sizes, and each part of a choice."""
    features: Row = {}
    for name, value in row.items():
        text = str(value)
        if name == "arch" and ">" in text:
            operations, edges = (half.split() for half in text.split("|"))
            features |= {f"node{at}": op for at, op in enumerate(operations)} | dict.fromkeys(edges, 1)
        elif name == "arch" and "|" not in text:
            features |= {f"block{at}": int(number) for at, number in enumerate(re.split("[-_]", text))}
        elif name == "arch":
            features |= {f"edge{at}": op for at, op in enumerate(text.replace("|+", "").strip("|").split("|"))}
        elif text[:1].isalpha() or text.startswith("["):
            features |= {
                f"{name} {at}": int(part) if part.isdigit() else part for at, part in enumerate(text.split("-"))
            }
        elif text:
            features[name] = float(text)
    return features


def accel_nasbench() -> list[Row]:
    rows = []
    with tarfile.open(data("accel-nasbench/anb_dataset_jsons.tar.gz")) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                record = json.load(file)
                number = int(member.name.removesuffix(".json").rpartition("_")[2])
                variables = {name: int(value) for name, value in record["architecture"].items()}
                results = {"val_top1": record["metrics"]["val_top1"], "macs": record["model_info"]["macs"]}
                rows.append({"id": number, **variables, **results})
    return sorted(rows, key=lambda row: row["id"])


def flexibert() -> list[Row]:
    """A layer is its type, variant, heads, feed-forward width and feed-forward count, joined by dashes."""
    parts = [
        "operation_type",
        "operation_parameter",
        "num_operation_heads",
        "feed_forward_dimension",
        "num_feed_forward",
    ]
    rows = []
    for record in json.loads(data("flexibert/BERT_benchmark.json").read_text()):
        model = record["hparams"]["model_hparam_overrides"]
        layers = ["-".join(str(layer[part]) for part in parts) for layer in model["nas_config"]["encoder_layers"]]
        columns = {f"layer{at + 1}": layers[at] if at < len(layers) else "" for at in range(4)}
        rows.append(
            {"hidden": model["hidden_size"], "layers": len(layers), **columns, "glue": record["scores"]["glue"]}
        )
    return rows


def transnas_macro() -> dict[str, list[Row]]:
    """By task. A network has 4 to 6 modules, and the archive pads them with zeros."""
    values: dict[str, dict[tuple[int, ...], float]] = defaultdict(dict)
    with zipfile.ZipFile(data("transnas101/tnb101_macro_zen.zip")) as archive:
        for name in archive.namelist():
            for record in json.loads(archive.read(name)) if name.endswith(".json") else []:
                values[name.split("--")[2]][ast.literal_eval(record["arch"])] = record["val_accuracy"]
    return {
        task: [
            {f"module{at + 1}": module or "" for at, module in enumerate((*modules, 0, 0)[:6])} | {"value": value}
            for modules, value in sorted(networks.items())
        ]
        for task, networks in sorted(values.items())
    }


def nas_bench_graph(label: str = "test_acc") -> dict[str, list[Row]]:
    """By task, as cells. Each of four nodes has one parent, and those that feed no other feed the output."""
    tasks = defaultdict(list)
    for row in read_rows(data("nas-bench-graph/accuracies.csv")):
        parents = [int(parent) for parent in row["links"].split("-")]
        edges = [f"{parent}>{node + 1}" for node, parent in enumerate(parents)]
        edges += [f"{node}>5" for node in range(1, 5) if node not in parents]
        operations = " ".join(row[f"op{node}"] for node in range(1, 5))
        tasks[row["task"]].append({"arch": f"input {operations} output|{' '.join(edges)}", "accuracy": row[label]})
    return tasks


def nb101() -> list[Row]:
    return [{"arch": row["arch"], "accuracy": row["accuracy"]} for row in read_rows(data("nb101/nb101.csv"))]


def nb201(data_set: str) -> list[Row]:
    rows = read_rows(data("nb201/nats_bench.csv"))
    return [{"arch": row["ArchitectureString"], "accuracy": row[f"{data_set}TestAccuracy200Epochs"]} for row in rows]


def nb201_scores() -> dict[str, Row]:
    """The zero-cost scores of each cell that has them."""
    rows = read_rows(data("nb201-proxies/nb201_zc_proxies.csv"))
    return {row["net_str"]: {name: row[name] for name in row if not name.startswith("net")} for row in rows}


if __name__ == "__main__":
    tables = {
        ("accel-nasbench", "accel_nasbench.csv"): accel_nasbench,
        ("flexibert", "flexibert.csv"): flexibert,
        ("transnas101", "macro.csv"): lambda: [
            {"task": task} | row for task, rows in transnas_macro().items() for row in rows
        ],
    }
    for (source, name), convert in tables.items():
        path = data(source) / name
        if not path.exists():
            converted = convert()
            with open(path, "w", newline="") as table:
                writer = csv.DictWriter(table, converted[0].keys())
                writer.writeheader()
                writer.writerows(converted)
        print(path)
