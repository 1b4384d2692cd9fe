"""Times the package that `./run wheel` made, in a bare virtual environment, beside the command in the same wheel."""

import os
import subprocess
import sys
import tempfile

from common import ROOT

with tempfile.TemporaryDirectory() as folder:
    wheel = max(ROOT.glob("build/wheels/*-abi3-*.whl"), key=os.path.getmtime)
    print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    subprocess.run([sys.executable, "-m", "venv", "venv"], cwd=folder, check=True)
    subprocess.run(["venv/bin/pip", "install", "--quiet", wheel], cwd=folder, check=True)
    subprocess.run(["venv/bin/python", "-I", ROOT / "experiments/wheel_probe.py"], cwd=folder, check=True)
