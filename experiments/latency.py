"""HELP's nine known GPU settings in one run: 4,000 OFA networks to learn from, and the last 1,000 held out."""

from common import Row, cost, marked, show, table, train, write_rows

KNOWN = [f"{gpu}_{batch}" for gpu in ("2080ti", "titan_xp", "v100") for batch in (1, 32, 64)]


def help_run(name: str, space: str, source: str, known: list[str], learned: int, until: int) -> Row:
    rows = [
        row | {"split": "train" if int(row["index"]) < learned else "test"}
        for row in table(source, "--keep-repeats")
        if row["hardware"] in known and int(row["index"]) < until
    ]
    return train(
        f"latency/{name}", "latency", f"space={space}", f"data.table={write_rows(f'latency/{name}.csv', rows)}"
    )


def ofa_run() -> Row:
    return help_run("ofa", "ofa-mbv3-w1.2", "help/ofa", KNOWN, 4000, 5000)


if __name__ == "__main__":
    run = ofa_run()
    result = run["labels"]["latency_ms"]
    lines = [
        [name, *(f"{s['mape']:.2f}" for s in (g["model"], g["baselines"]["ridge"], g["baselines"]["macs"]))]
        + [f"{g['model']['spearman']:.4f}", f"{g['model']['coverage']:.3f}"]
        for name, g in (result["groups"] | {"Mean": result["within"]}).items()
    ]
    show(["Hardware", "MAPE %", "Ridge", "MACs", "Spearman", "90% coverage"], lines)
    print(f"{cost([run])}; marked outside: {marked([run], 'latency_ms')}")
