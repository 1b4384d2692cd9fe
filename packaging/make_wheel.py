"""Makes a manylinux wheel in build/wheels, for the Python that runs this. `./run wheel` calls it.

Its argument is the environment that has the light build's compiler and libraries.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from bundling import NEWEST_GLIBC, bundle
from notices import write_notices

ROOT = Path(__file__).parents[1]


def run_module(*arguments: object, **environment: str) -> None:
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, env=os.environ | environment)


def compile_wheel(prefix: Path, folder: Path) -> Path:
    """This wheel still needs the libraries in `prefix`."""
    compiler = prefix / "bin" / f"{platform.machine()}-conda-linux-gnu"
    settings = {
        "build-dir": ROOT / f"build/wheel-{sys.version_info.major}.{sys.version_info.minor}",
        "cmake.define.CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "cmake.define.CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH": "OFF",
        "cmake.define.CMAKE_MAKE_PROGRAM": prefix / "bin/ninja",
    }
    flags = [f"--config-settings={key}={value}" for key, value in settings.items()]
    run_module(
        *("pip", "wheel", "--verbose", "--no-build-isolation", "--no-deps", "--wheel-dir", folder, *flags, ROOT),
        CC=f"{compiler}-gcc",
        CXX=f"{compiler}-g++",
        CMAKE_PREFIX_PATH=str(prefix),
        CMAKE_BUILD_PARALLEL_LEVEL=str(len(os.sched_getaffinity(0))),
    )
    return next(folder.glob("*.whl"))


def main(prefix: Path) -> None:
    out = ROOT / "build/wheels"
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as name:
        scratch = Path(name)
        run_module("wheel", "unpack", "--dest", scratch / "unpacked", compile_wheel(prefix, scratch / "plain"))
        tree = next((scratch / "unpacked").iterdir())
        libraries = bundle(tree / "archcast", prefix)
        write_notices(libraries, prefix, next(tree.glob("*.dist-info")) / "licenses")
        run_module("wheel", "pack", "--dest-dir", scratch, tree)
        tag = "manylinux_{}_{}_{}".format(*NEWEST_GLIBC, platform.machine())
        run_module("wheel", "tags", "--remove", "--platform-tag", tag, next(scratch.glob("*.whl")))
        wheel = next(scratch.glob("*.whl"))
        wheel.replace(out / wheel.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
