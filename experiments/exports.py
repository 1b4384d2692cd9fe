"""Exports under other PyTorch versions, through micromamba. Arguments: conda-forge's versions, or `newest`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import ROOT, Row, archcast, read_rows, show, train, work, write_rows


def python_with(version: str) -> Path:
    prefix = work(f"exports/torch-{version}")
    python = prefix / "bin/python"
    packages = ["python=3.12", "pip"] if version == "newest" else [f"pytorch={version}=cpu*", "mkl<2024.1"]
    if not python.exists():
        create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", "-p", str(prefix)]
        subprocess.run(create + packages, check=True)
    if version == "newest":
        subprocess.run([python, "-m", "pip", "install", "-qU", "--root-user-action=ignore", "torch"], check=True)
    return python


def adapted_layer_model() -> Path:
    train("exports/layers", "layers", "layers.train.steps=200")
    rows = [row for row in read_rows(ROOT / "datasets/ofa-mbv3-cpu-latency.csv") if row["hardware"].endswith("4")]
    if not work("exports/adapted").exists():
        archcast("adapt", work("exports/layers"), write_rows("ten.csv", rows[:10]), "--out", work("exports/adapted"))
    return work("exports/adapted/predictor.pt")


def probe(python: Path | str) -> Row:
    command = [python, ROOT / "experiments/export_probe.py", ROOT / "models", adapted_layer_model()]
    done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else {"error": done.stderr.strip()[-300:]}


def follow_manual(python: Path) -> str:
    """Runs the Python of docs/exports.md as it is written."""
    train("exports/runs/acc", "accuracy", "split.train=50")
    if not (models := work("exports/models")).exists():
        models.symlink_to(ROOT / "models")
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/exports.md").read_text(), re.MULTILINE | re.DOTALL)
    archs = ["_".join(["2-3-3_2-5-6_0-0-0_0-0-0"] * 5)]
    done = subprocess.run(
        [python, "-c", "\n".join([f"archs = {archs}", *blocks])], cwd=models.parent, capture_output=True, text=True
    )
    return "runs" if done.returncode == 0 else repr(done.stderr.strip()[-300:])


def main() -> None:
    expected = probe(sys.executable)["values"]
    lines = []
    for version in sys.argv[1:] or ["1.9.1", "newest"]:
        python = python_with(version)
        result = probe(python)
        if "error" in result:
            lines.append([version, repr(result["error"])])
            continue
        gaps = [
            np.abs(np.subtract(result["values"][key], ours)).max() / np.abs(ours).max()
            for key, ours in expected.items()
        ]
        lines.append([result["version"], f"{max(gaps):.0e}", follow_manual(python)])
    show(["PyTorch", "Largest relative difference from the pinned version", "The manual's Python"], lines)


if __name__ == "__main__":
    main()
