"""Small files that claim to be huge are refused, in little memory. Each would otherwise take gigabytes."""

import io
import os
import resource
import struct
import subprocess
import sys
import unittest
import zipfile
import zlib

import h5py
from support import Case, nb201_string

# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)
"""


def zipped(pickle):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/data.pkl", pickle)
    return buffer.getvalue()


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))) + chunk(b"IEND", b"")


def aliases(first, opening, item, closing):
    levels = [f"a{n}: &a{n} {opening}{', '.join(item(n - 1, i) for i in range(9))}{closing}" for n in range(1, 12)]
    return "\n".join([f"a0: &a0 {first}", *levels]).encode()


LISTS = b"K\x01q\x00" + b"".join(b"](" + (b"h" + bytes([n])) * 9 + b"eq" + bytes([n + 1]) for n in range(14))
SOURCES = {
    "string.pt": (b"\x80\x04\x8d" + struct.pack("<Q", 2**36), "ends too soon"),
    "zip.pt": (zipped(b"\x80\x02" + b"N" * 200_000_000), "may unpack to only"),
    "values.pt": (zipped(b"\x80\x02" + b"]" * 4_000_000), "far more than the size"),
    "lists.pt": (b"\x80\x02}U\x0bx_none2zero" + b"]0" + LISTS + b"q\xff" + b"0" * 15 + b"h\xffs.", "repeats itself"),
    "deep.pt": (b"\x80\x02}U\x0bx_none2zeroK\x01" + b"\x85" * 200_000 + b"s.", "too deeply"),
    "deep.json": (b'{"a":' * 10_000 + b"[" * 200_000, "nested more than"),
    "keys.json": (b"{" + b"".join(b'"%d":0,' % n for n in range(45_000)) + b"}", "keys"),
    "deep.csv": (b"arch,accuracy\n{" + b"[" * 1_000_000 + b",70\n", "nested more than"),
    "wide.csv": (b"arch" + b",a" * 5_000_000 + b"\n", "columns"),
    "cells.csv": (b"arch\nx" + b"," * 10_000_000 + b"\n", "cells"),
    "ragged.csv": (b"arch" + b"".join(b",c%d" % n for n in range(4000)) + b"\nx" * 100_000 + b"\n", "far shorter"),
    "1_lookup_table.yaml": (b"[" * 200_000, "not valid YAML"),
}
CONFIGS = {
    "maps.yaml": (aliases("{x: 1}", "{", lambda n, i: f"k{i}: *a{n}", "}"), "too large"),
    "lists.yaml": (aliases("[x]", "[", lambda n, _: f"*a{n}", "]"), "plain values"),
    "loop.yaml": (b"a: &a {b: *a}", "too deeply"),
    "deep.yaml": (b"a: " + b"{a: " * 100_000, "not valid YAML"),
    "long.yaml": (b"#" * 1_000_000, "over the limit"),
}


class Limits(Case):
    def assert_refused(self, name, cause, *arguments):
        with self.subTest(name):
            command = [sys.executable, "-S", "-c", MEASURE, os.environ["ARCHCAST_BINARY"], *arguments]
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            status, megabytes, seconds = map(float, done.stdout.split()[-3:])
            print(f"{name}: {megabytes:.0f} MB, {seconds:.2f} s")
            self.assertEqual(status, 2, done.stderr)
            self.assertIn(name, done.stderr)
            self.assertIn(cause, done.stderr)
            if "CUDA" not in self.archcast("--version").stdout:  # whose libraries take more by themselves
                self.assertLess(megabytes, 500)

    def test_sources_and_configs(self):
        for files, command in ((SOURCES, ["data", "inspect"]), (CONFIGS, ["train"])):
            for name, (content, cause) in files.items():
                (self.folder / name).write_bytes(content)
                self.assert_refused(name, cause, *command, name)

    def test_files_without_end(self):
        self.assert_refused("/dev/zero", "over the limit", "data", "inspect", "/dev/zero")
        with open(self.folder / "sparse.csv", "wb") as file:
            file.truncate(2**36)
        self.assert_refused("sparse.csv", "over the limit", "data", "inspect", "sparse.csv")

    def test_a_store_whose_data_sets_were_never_written(self):
        self.write("t.csv", [{"arch": nb201_string(), "accuracy": 70}])
        for name, shape, kind in (("labels/arch", 900, "S9000000"), ("provenance", 10**7, "S900")):
            self.archcast("data", "import", "t.csv", "-o", "s.h5")
            with h5py.File(self.folder / "s.h5", "a") as store:
                del store[name]
                store.create_dataset(name, (shape,), kind)
            self.assert_refused("s.h5", "claims more than it holds", "data", "inspect", "s.h5")

    def test_running_out_of_memory_takes_one_line(self):
        with open(self.folder / "large.csv", "wb") as file:
            file.truncate(2**31)
        done = subprocess.run(
            [os.environ["ARCHCAST_BINARY"], "data", "inspect", "large.csv"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        )
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"\A[^\n]*out of memory[^\n]*\n\Z")

    def test_images(self):
        for side, cause in ((60_000, "100 million"), (9_999, "too short")):
            for name in "ab":
                (self.folder / f"images/{name}").mkdir(parents=True, exist_ok=True)
                (self.folder / f"images/{name}/huge.png").write_bytes(png(side))
            config = ["configs/supernet.yaml", "--set", "data.images=images", "--out", f"run{side}"]
            self.assert_refused("huge.png", cause, "train", *config)


if __name__ == "__main__":
    unittest.main()
