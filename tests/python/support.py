"""Runs the binary in a temporary folder, and makes up small tables."""

import csv
import os
import random
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
FIXTURES = ROOT / "tests/fixtures/v1"
NB201_OPS = ["none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3"]


def ofa_dict():
    return {
        "ks": random.choices([3, 5, 7], k=20),
        "e": random.choices([3, 4, 6], k=20),
        "d": random.choices([2, 3, 4], k=5),
    }


def ofa_string(net):
    depths = [net["d"][slot // 4] for slot in range(20)]
    slots = zip(depths, net["ks"], net["e"], strict=True)
    return "_".join(f"{d}-{k}-{e}" if slot % 4 < d else "0-0-0" for slot, (d, k, e) in enumerate(slots))


def nb201_string():
    return "|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|".format(*random.choices(NB201_OPS, k=6))


def randomised(supernet):
    """With kernel transforms and batch norms that are far from the identity."""
    import torch  # Most tests need none, and it is slow to load.

    torch.manual_seed(0)
    for name, tensor in supernet.eval().state_dict().items():
        if tensor.dim() > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5)
        elif tensor.dim() == 1:
            tensor.uniform_(*((0.7, 1.5) if name.endswith(("weight", "var")) else (-0.3, 0.3)))
    return supernet


class Case(unittest.TestCase):
    def setUp(self):
        random.seed(0)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def archcast(self, *arguments, status=0, **environment):
        command = [os.environ["ARCHCAST_BINARY"], *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, env=os.environ | environment)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def train(self, config, *settings, out="run"):
        flags = [word for setting in ("train.steps=40", *settings) for word in ("--set", setting)]
        self.archcast("train", CONFIGS / f"{config}.yaml", "--out", out, *flags)

    def write(self, name, rows):
        with open(self.folder / name, "w", newline="") as file:
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            writer.writerows(rows)

    def read(self, name):
        with open(self.folder / name, newline="") as file:
            return list(csv.DictReader(file))

    def exported(self, source):
        self.archcast("data", "export", source, "--keep-repeats", "-o", "exported.csv")
        return self.read("exported.csv")

    def write_images(self, folder, count, classes=("blue", "green", "red"), side=16):
        """Noisy PNGs of one colour for each class. It needs no imaging package, which a GPU node may lack."""

        def chunk(kind, content):
            return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

        header = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
        for channel, name in enumerate(classes):
            (self.folder / folder / name).mkdir(parents=True)
            for index in range(count):
                lines = [
                    [0, *(random.randrange(128) + 127 * (at % 3 == channel) for at in range(3 * side))]
                    for _ in range(side)
                ]
                pixels = chunk(b"IDAT", zlib.compress(b"".join(map(bytes, lines))))
                (self.folder / folder / name / f"{index}.png").write_bytes(header + pixels + chunk(b"IEND", b""))
