"""Checks the licence of each package whose code is in the wheel, and copies its notices there."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

# These are compiled into archcast's own files, so no shared library leads to them.
COMPILED_IN = (
    "cli11",
    "eigen",
    "highfive",
    "indicators",
    "libboost-headers",
    "nlohmann_json",
    "onnxruntime-cpp",
    "spdlog",
    "nanobind",
)
# They ask for a notice, and put no condition on archcast or on its users' programs.
PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "bzip2-1.0.6",
    "curl",
    "IJG",
    "ISC",
    "MIT",
    "Zlib",
    "zlib-acknowledgement",
}
# These allow a library that is not changed, if users are told where its source is, and a shared one can be replaced.
WITH_SOURCE = {"GCC-exception-3.1", "LGPL-2.1-only", "LGPL-2.1-or-later", "MPL-2.0"}

INTRODUCTION = """\
archcast is under the MIT licence, in LICENSE. This wheel also holds code of the packages below, as conda-forge built
them. Each has a folder here with its licence, and the recipe that says where its source is and how it was built.

The shared libraries are in archcast/libs. Only their names and those of their symbols are changed, by
packaging/bundling.py in archcast's source. To use your own build of one, put it in the build's environment and run
`./run wheel`.

This software is based in part on the work of the Independent JPEG Group.
The models and data in archcast/share are credited in the README.md of their folders.

"""


Package = dict[str, Any]  # As conda records it.


def is_allowed(licence: str) -> bool:
    """`licence` is an SPDX expression. An exception stands for the licence that it relaxes."""
    names = re.sub(r"\S+ WITH ", "", licence).replace("(", "").replace(")", "").split(" AND ")
    return all(set(choices.split(" OR ")) & (PERMISSIVE | WITH_SOURCE) for choices in names)


def packages_in_wheel(libraries: list[Path], records: list[Package], prefix: Path) -> list[Package]:
    files = {str(library.relative_to(prefix.resolve())) for library in libraries}
    found = [record for record in records if record["name"] in COMPILED_IN or files & set(record["files"])]
    unknown = (files | set(COMPILED_IN)) - {name for record in found for name in (record["name"], *record["files"])}
    if unknown:
        sys.exit(f"no package of {prefix} has {', '.join(sorted(unknown))}, so its licence is not known")
    return found


def info_of(package: Package) -> Path:
    return Path(package["extracted_package_dir"], "info")


def licence_files(package: Package, records: list[Package], prefix: Path) -> list[Path]:
    if "GCC-exception" not in package["license"]:
        return [file for file in (info_of(package) / "licenses").rglob("*") if file.is_file()]
    # GCC's libraries install their exception, and lack the GPL that it refers to. The linker has that.
    linker = next(record for record in records if record["name"].startswith("ld_impl"))
    exceptions = [prefix / name for name in package["files"] if name.startswith("share/licenses")]
    return [*exceptions, info_of(linker) / "licenses/COPYING3"]


def write_notices(libraries: list[Path], prefix: Path, folder: Path) -> None:
    records = [json.loads(file.read_text()) for file in sorted(prefix.glob("conda-meta/*.json"))]
    lines = []
    for package in packages_in_wheel(libraries, records, prefix):
        name, licence, info = package["name"], package["license"], info_of(package)
        if not is_allowed(licence):
            sys.exit(f"{name} is under {licence}. Read it, and if the wheel may hold it, add it to {__file__}")
        if not (files := licence_files(package, records, prefix)):
            sys.exit(f"{info} has no licence for {name}; if the package cache was cleaned, remove {prefix}")
        (folder / name).mkdir()
        (folder / name / "LICENSE").write_bytes(b"\n\n".join(file.read_bytes() for file in sorted(files)))
        for recipe in [*info.glob("recipe/**/meta.yaml"), *info.glob("recipe/**/recipe.yaml")]:
            shutil.copy(recipe, folder / name / "-".join(recipe.relative_to(info).parts))
        lines.append(f"{name} {package['version']}: {licence}\n")
    (folder / "NOTICES.txt").write_text(INTRODUCTION + "".join(lines))
