"""Packs the headers and libraries that a build needs beyond PyTorch, CUDA, CMake and a compiler.

`./run offline-kit` calls it with the light build's environment and the file to write. cmake/kit.cmake reads the kit.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from notices import licence_files

ROOT = Path(__file__).parents[1]
LIMIT_BYTES = 45e6
GLIBC = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libresolv.", "ld-linux")
# PyTorch brings its own, and a process must have only one.
OPENMP = "libgomp."
LINKED = """crypto curl gmock gtest gtest_main hdf5 hwy icui18n icuuc onnx onnx_proto png protobuf stdc++ svm
turbojpeg xgboost yaml-cpp z zip"""
HEADERS = """absl CLI curl eigen3/Eigen fmt gmock google gtest H5*.h hdf5.h highfive hwy indicators jconfig.h
nlohmann onnx onnxruntime/**/onnxruntime_*.h openssl png*.h spdlog svm.h turbojpeg.h unicode utf8_*.h xgboost yaml-cpp
zconf.h zip*.h zlib.h"""
# Boost chooses among these by the compiler, through macros.
WHOLE_OF_BOOST = ("config", "mpl/aux_/preprocessed/gcc", "predef", "preprocessor")


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def boost_headers(prefix: Path) -> set[Path]:
    """Those that the sources reach, which is a small part of Boost."""
    sources = [file for folder in ("src", "tests", "experiments") for file in (ROOT / folder).rglob("*.[ch]pp")]
    lines = {line for file in sources for line in re.findall(r"^#include <boost/.+>", file.read_text(), re.MULTILINE)}
    compiler = prefix / "bin" / f"{platform.machine()}-conda-linux-gnu-g++"
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        print(*sorted(lines), sep="\n", file=source, flush=True)
        reached = output_of(compiler, "-std=c++20", "-M", "-I", prefix / "include", source.name).split()
    boost = prefix / "include/boost"
    whole = {file for folder in WHOLE_OF_BOOST for file in (boost / folder).rglob("*") if file.is_file()}
    return whole | {Path(name) for name in reached if Path(name).is_relative_to(boost)}


def copy_headers(prefix: Path, folder: Path) -> list[Path]:
    """Returns the files that it copied."""
    include = prefix / "include"
    places = {file: file.relative_to(include) for file in boost_headers(prefix)}
    for found in (path for pattern in HEADERS.split() for path in include.glob(pattern)):
        for file in found.rglob("*") if found.is_dir() else [found]:
            places[file] = file.relative_to(found.parent)
    for file, place in places.items():
        if file.is_file():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / place)
    return list(places)


def copy_libraries(prefix: Path, folder: Path) -> list[Path]:
    """Each gets the name that others ask for it by, and finds those beside itself. Returns the files that it copied."""
    folder.mkdir()
    strip = prefix / "bin" / f"{platform.machine()}-conda-linux-gnu-strip"
    waiting = [f"lib{name}.so" for name in LINKED.split()]
    copied = []
    while waiting:
        name = waiting.pop()
        file = (prefix / "lib" / name).resolve(strict=True)
        copy = folder / (output_of("patchelf", "--print-soname", file).strip() or name)
        if not copy.exists():
            copied.append(file)
            shutil.copy(file, copy)
            copy.chmod(0o755)
            output_of(strip, "--strip-unneeded", copy)
            output_of("patchelf", "--set-rpath", "$ORIGIN", copy)
            needed = output_of("patchelf", "--print-needed", file).split()
            waiting += [other for other in needed if not other.startswith((*GLIBC, OPENMP))]
        if not (folder / name).exists():
            (folder / name).symlink_to(copy.name)
    return copied


def copy_licences(files: list[Path], prefix: Path, folder: Path) -> None:
    folder.mkdir()
    names = {os.path.relpath(file, prefix) for file in files}
    records = [json.loads(file.read_text()) for file in sorted(prefix.glob("conda-meta/*.json"))]
    for package in (record for record in records if names & set(record["files"])):
        texts = [file.read_bytes() for file in sorted(licence_files(package, records, prefix))]
        (folder / f"{package['name']}-{package['version']}.txt").write_bytes(b"\n\n".join(texts))


def main(prefix: Path, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        kit, packed = Path(scratch, "kit"), Path(scratch, out.name)
        files = copy_headers(prefix, kit / "include") + copy_libraries(prefix, kit / "lib")
        copy_licences(files, prefix, kit / "licenses")
        print("compressing the kit", file=sys.stderr)
        with tarfile.open(packed, "w:xz") as archive:
            archive.add(kit, "kit")
        if packed.stat().st_size > LIMIT_BYTES:
            sys.exit(f"the kit has grown to {packed.stat().st_size / 1e6:.1f} MB")
        packed.replace(out)
    print(f"{out}: {out.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
