"""Files that other programs write or read: gzip, OFA's configs and lookup tables, and stores that h5py holds."""

import gzip
import json
import os
import random
import subprocess
import unittest

import h5py
import torch
import yaml
from ofa.imagenet_classification.elastic_nn.networks import OFAMobileNetV3
from ofa.nas.efficiency_predictor.latency_lookup_table import MBv3LatencyTable
from support import Case, ofa_dict, ofa_string


def ofa_subnet(net, width):
    supernet = OFAMobileNetV3(width_mult=width, ks_list=[3, 5, 7], expand_ratio_list=[3, 4, 6], depth_list=[2, 3, 4])
    supernet.set_active_subnet(**net)
    return supernet.get_active_subnet(preserve_weight=False)


class PeoplesFiles(Case):
    def test_gzip_reads_as_its_content_and_a_cut_or_a_bomb_is_refused(self):
        self.write("t.csv", [{"arch": ofa_string(ofa_dict()), "accuracy": 70 + index} for index in range(20)])
        packed = gzip.compress((self.folder / "t.csv").read_bytes())
        (self.folder / "t.csv.gz").write_bytes(packed)
        self.assertEqual(self.exported("t.csv.gz"), self.exported("t.csv"))
        for content, cause in ((packed[:-20], "cut short"), (gzip.compress(b"a" * 2**26), "unpacks to over")):
            (self.folder / "bad.csv.gz").write_bytes(content)
            self.assertIn(cause, self.archcast("data", "inspect", "bad.csv.gz", status=2).stderr)

    def test_the_config_of_a_specialised_network(self):
        for width, space in ((1.0, "ofa-mbv3"), (1.2, "ofa-mbv3-w1.2")):
            net = ofa_dict()
            (self.folder / "net.config").write_text(json.dumps(ofa_subnet(net, width).config, indent=4))
            self.assertEqual(self.exported("net.config"), [{"arch": ofa_string(net)}])
            self.assertEqual(
                json.loads(self.archcast("data", "inspect", "net.config", "--json").stdout)["space"], space
            )

    def test_diffusionnags_raw_database(self):
        nets = [ofa_dict(), ofa_dict()]
        torch.save(
            [{"top1": 70.5, "net": net, "class": torch.tensor([0, 3])} for net in nets], self.folder / "database_0.pt"
        )
        rows = [(row["arch"], row["accuracy"], row["classes"]) for row in self.exported("database_0.pt")]
        self.assertEqual(rows, [(ofa_string(net), "70.5", "1 4") for net in nets])

    def test_ofa_adds_exported_lookup_tables_up_to_what_archcast_predicts(self):
        self.archcast("measure", "layers", "--resolution", 32, "--repeats", 1, "--hardware", "cpu", "-o", "layers.csv")
        self.train("layers", "data.layers=layers.csv", "layers.train.steps=20", "split.test=0")
        self.archcast("data", "export", "run", "--format", "ofa-lookup", "--resolution", "32,48", "-o", "table@cpu")
        self.assertEqual(
            sorted(os.listdir(self.folder / "table@cpu")), ["32_lookup_table.yaml", "48_lookup_table.yaml"]
        )

        lookup = object.__new__(MBv3LatencyTable)  # Its constructor would download a table.
        lookup.lut = yaml.safe_load((self.folder / "table@cpu/32_lookup_table.yaml").read_text())
        nets = [ofa_dict() for _ in range(3)]
        self.write("nets.csv", [{"arch": ofa_string(net), "resolution": 32} for net in nets])
        self.archcast("predict", "run", "nets.csv", "-o", "p.csv")
        for net, row in zip(nets, self.read("p.csv"), strict=True):
            total = lookup.predict_network_latency(ofa_subnet(net, 1.0), 32)
            self.assertAlmostEqual(total / float(row["latency_ms_pred"]), 1, delta=0.01)

        # Block rows give the same table again, whatever their order.
        blocks = self.exported("table@cpu")
        self.write("blocks.csv", random.sample(blocks, len(blocks)))
        again = self.archcast("data", "export", "blocks.csv", "--format", "ofa-lookup", "--resolution", 32, "-o", "-")
        means = {key: entry["mean"] for key, entry in yaml.safe_load(again.stdout).items()}
        self.assertEqual(means, {key: entry["mean"] for key, entry in lookup.lut.items()})

    def test_a_store_that_another_program_holds_is_called_locked(self):
        self.write("t.csv", [{"arch": ofa_string(ofa_dict()), "accuracy": 70}])
        self.archcast("data", "import", "t.csv", "-o", "s.h5")
        with h5py.File(self.folder / "s.h5", "a", locking=True):
            error = self.archcast("data", "inspect", "s.h5", status=2, HDF5_USE_FILE_LOCKING="TRUE").stderr
        self.assertIn("another program has this store locked", error)

    def test_a_failed_write_to_standard_output_is_an_error(self):
        self.write("t.csv", [{"arch": ofa_string(ofa_dict()), "accuracy": 70}])
        for arguments in (["export", "t.csv", "-o", "-"], ["inspect", "t.csv"]):
            with open("/dev/full", "w") as full:
                command = [os.environ["ARCHCAST_BINARY"], "data", *arguments]
                done = subprocess.run(command, cwd=self.folder, stdout=full, stderr=subprocess.PIPE, text=True)
            self.assertEqual(done.returncode, 1)
            self.assertIn("cannot write to standard output", done.stderr)


if __name__ == "__main__":
    unittest.main()
