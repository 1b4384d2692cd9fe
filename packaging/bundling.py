"""Copies the shared libraries that the wheel links into it, so that they cannot meet any others in the process.

auditwheel will not do, since it leaves libstdc++ out, and ours is newer than that of old systems. A second libstdc++,
protobuf or HDF5 in a process is only safe if no symbol of one can bind to the other, and PyTorch loads some of its
libraries for all to see. So each bundled library, and each symbol that it defines, gets a name of archcast's own.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

NEWEST_GLIBC = (2, 28)
# What every system with that glibc has, and the newest version of each family of their symbols.
SYSTEM_LIBRARIES = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libresolv.", "libgcc_s.", "ld-linux")
NEWEST_VERSIONS = {"GLIBC": NEWEST_GLIBC, "GCC": (7, 0, 0)}
LIBGCC = "libgcc_s.so.1"
PREFIX = "archcast_"


def patchelf(*arguments: object) -> str:
    return subprocess.run(["patchelf", *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(file: Path) -> list[str]:
    return [name for name in patchelf("--print-needed", file).split() if not name.startswith(SYSTEM_LIBRARIES)]


def find_libraries(programs: list[Path], prefix: Path) -> dict[str, Path]:
    """All that the programs need, directly or not, by the names that they ask for."""
    found: dict[str, Path] = {}
    waiting = list(programs)
    while waiting:
        for name in needed_by(waiting.pop()):
            if name not in found:
                found[name] = (prefix / "lib" / name).resolve(strict=True)
                waiting.append(found[name])
    return found


def defined_symbols(file: Path) -> set[str]:
    """Those that others can bind to. The absolute ones only name versions."""
    with file.open("rb") as stream:
        table = next(ELFFile(stream).iter_sections("SHT_DYNSYM"))
        return {
            own.name for own in table.iter_symbols() if own.name and own["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")
        }


def too_new_versions(file: Path) -> list[str]:
    """What the file needs of the system beyond what the wheel's tag says."""
    found = []
    with file.open("rb") as stream:
        for section in ELFFile(stream).iter_sections("SHT_GNU_verneed"):
            for library, versions in section.iter_versions():
                for version in versions if library.name.startswith(SYSTEM_LIBRARIES) else ():
                    family, _, number = version.name.partition("_")
                    is_numbered = number.replace(".", "").isdigit()
                    if not is_numbered or tuple(map(int, number.split("."))) > NEWEST_VERSIONS[family]:
                        found.append(version.name)
    return found


def add_prefix(symbols: set[str], file: Path) -> None:
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} {PREFIX}{name}\n" for name in sorted(symbols))
        renames.flush()
        patchelf("--rename-dynamic-symbols", renames.name, file)


def bundle(package: Path, prefix: Path) -> list[Path]:
    """Changes the package's folder in place, and returns the files of `prefix` that it copied."""
    programs = [package / "archcast", *package.glob("*.so")]
    libraries = find_libraries(programs, prefix)
    libgcc = libraries[LIBGCC] = (prefix / "lib" / LIBGCC).resolve(strict=True)
    (package / "libs").mkdir()
    copies = [Path(shutil.copy(file, package / "libs" / (PREFIX + name))) for name, file in libraries.items()]
    # Our own files export some C++ templates too. Their entry points have plain names, which must stay.
    symbols = {name for file in libraries.values() if file != libgcc for name in defined_symbols(file)}
    symbols |= {name for file in programs for name in defined_symbols(file) if name.startswith("_Z")}

    strip = prefix / "bin" / f"{platform.machine()}-conda-linux-gnu-strip"
    for file in [*programs, *copies]:
        file.chmod(0o755)
        subprocess.run([strip, "--strip-unneeded", file], check=True)
        # Exceptions must go through the system's libgcc. Highway throws none, and needs a newer one's arithmetic.
        has_own_libgcc = file.name.startswith((PREFIX + "libhwy.", PREFIX + LIBGCC))
        add_prefix(symbols | defined_symbols(libgcc) if has_own_libgcc else symbols, file)
        for name in needed_by(file) + [LIBGCC] * has_own_libgcc:
            patchelf("--replace-needed", name, PREFIX + name, file)
        if file in copies:
            patchelf("--set-soname", file.name, file)
        # Unlike RUNPATH, RPATH comes before the user's LD_LIBRARY_PATH.
        patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/{os.path.relpath(package / 'libs', file.parent)}", file)
        if versions := too_new_versions(file):
            sys.exit(f"{file.name} needs {versions[0]}, which is too new for the wheel")
    return list(libraries.values())
