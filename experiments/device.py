"""Learns this machine with `measure device`, and judges that on real models.

Arguments: the runtimes, of which the default is onnxruntime and openvino, and `--development` for the sets that
settings may be chosen on. The run starts from no other device, since the shipped model may know this very machine.
"""

import statistics
import sys
from pathlib import Path

import device_sets
from common import Row, archcast, column, predict, read_rows, show, work, write_rows


def learned_device(runtime: str) -> Path:
    run = work(f"device/{runtime}")
    if not (run / "report.html").exists():
        learned = archcast(
            "measure",
            "device",
            "--hardware",
            runtime,
            "--runtime",
            runtime,
            "--threads",
            1,
            "--start",
            "none",
            "--out",
            run,
        )
        print(f"{runtime}: {learned['probes']} probes in {learned['seconds']:.0f} s")
    return run


def timed(name: str, rows: list[Row], runtime: str, *flags: object) -> list[Row]:
    out = work(f"device/{name}-{runtime}.csv")
    if not out.exists():
        table = write_rows(f"device/{name}.csv", rows)
        archcast(
            "measure",
            "networks",
            table,
            "--runtime",
            runtime,
            "--hardware",
            runtime,
            "--threads",
            1,
            "--repeats",
            3,
            "-o",
            out,
            *flags,
        )
    return read_rows(out)


def figures(rows: list[Row], label: str) -> list[str]:
    truth, value, low, high = (column(rows, label + ending) for ending in ("", "_pred", "_lo", "_hi"))
    errors = [abs(one / real - 1) for one, real in zip(value, truth, strict=True)]
    covered = [below <= real <= above for below, real, above in zip(low, truth, high, strict=True)]
    half_widths = [(above - below) / one / 2 for below, one, above in zip(low, value, high, strict=True)]
    shares = [statistics.fmean(errors), statistics.fmean(covered), statistics.median(half_widths)]
    return [str(len(rows)), *(f"{100 * share:.1f}" for share in shares)]


def spread(rows: list[Row]) -> str:
    """With three passes, the interquartile range is about the mean difference between two of them."""
    return f"{100 * statistics.fmean(float(row['spread_ms']) / float(row['latency_ms']) for row in rows):.1f}"


def judge(runtime: str, development: bool) -> list[list[str]]:
    run, prefix = learned_device(runtime), "development-" if development else ""
    models = device_sets.transformer_rows() if development else device_sets.hub_rows()
    hub = predict(run, timed(prefix + "hub", models, runtime))
    timm = predict(run, timed(prefix + "timm", device_sets.timm_rows(development), runtime, "--no-memory"))
    groups = {
        "hub, float": [row for row in hub if "int8" not in row["arch"]],
        "hub, int8": [row for row in hub if "int8" in row["arch"]],
        "hub, all": hub,
        "timm": timm,
    }
    lines = [[runtime, name, *figures(rows, "latency_ms"), spread(rows)] for name, rows in groups.items()]
    return [*lines, [runtime, "hub, peak_rss_bytes", *figures(hub, "peak_rss_bytes"), ""]]


if __name__ == "__main__":
    runtimes = [word for word in sys.argv[1:] if word != "--development"] or ["onnxruntime", "openvino"]
    results = [line for name in runtimes for line in judge(name, "--development" in sys.argv)]
    show(["Runtime", "Set", "Rows", "MAPE %", "Covered %", "Median half-width %", "Spread of repeats %"], results)
