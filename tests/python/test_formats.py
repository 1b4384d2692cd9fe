"""archcast reads what PyTorch writes, h5py reads what archcast writes, and SciPy agrees with its metrics."""

import json
import random
import unittest
from collections import OrderedDict
from fractions import Fraction

import h5py
import numpy as np
import torch
from scipy import stats
from support import Case, nb201_string, ofa_dict, ofa_string

WAYS_TO_SAVE = [{}, {"_use_new_zipfile_serialization": False}, {"pickle_protocol": 4}, {"pickle_protocol": 5}]


class Formats(Case):
    def save(self, value, name, **options):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        torch.save(value, self.folder / name, **options)

    def test_help_folders_in_every_way_of_saving(self):
        nets = [ofa_dict() for _ in range(3)]
        latencies = {
            "list": [1.5, 2, 300.0],
            "scalars": [np.float32(1.5), np.int64(2), np.float64(300)],
            "array": np.array([1.5, 2, 300], dtype=np.float16),
            "view": torch.tensor([[0, 0], [0, 1.5], [0, 2], [0, 300]], dtype=torch.bfloat16)[1:, 1],
        }
        for options in WAYS_TO_SAVE:
            archs = [net | {"r": np.int64(160)} for net in nets]
            self.save(OrderedDict(other=Fraction(1, 3), arch=archs), "help/ofa_archs.pt", **options)
            for name, values in latencies.items():
                self.save(values, f"help/latency/{name}.pt", **options)
            rows = [(r["hardware"], r["arch"], r["resolution"], r["latency_ms"]) for r in self.exported("help")]
            times = ["1.5", "2", "300"]
            self.assertEqual(
                rows, [(h, ofa_string(nets[i]), "160", times[i]) for h in sorted(latencies) for i in range(3)]
            )

            whole = (self.folder / "help/latency/view.pt").read_bytes()
            (self.folder / "help/latency/view.pt").write_bytes(whole[:-9])
            self.assertRegex(self.archcast("data", "inspect", "help", status=2).stderr, "view.pt: .*cut short")

    def test_diffusionnag_score_data(self):
        nets = [ofa_dict() for _ in range(5)]
        matrices = torch.zeros(5, 20, 9)
        for index, net in enumerate(nets):
            for slot in range(20):
                op = 3 * [3, 5, 7].index(net["ks"][slot]) + [3, 4, 6].index(net["e"][slot])
                matrices[index, slot, op] = slot % 4 < net["d"][slot // 4]
        self.save(torch.randperm(5), "score/ridx.pt")
        for data in ({"net_setting": nets}, {"x_none2zero": list(matrices)}, {"x_none2zero": matrices.tolist()}):
            self.save(data, "score/data.pt")
            self.assertEqual([row["arch"] for row in self.exported("score")], list(map(ofa_string, nets)))

    def test_diffusionnag_meta_data_names_classes_from_one(self):
        nets = [ofa_dict(), ofa_dict()]
        for classes in ([[0, 3], [1, 2]], torch.tensor([[0, 3], [1, 2]]), [np.array([0, 3]), torch.tensor([1, 2])]):
            data = {"net": nets, "acc": [70.5, 60], "flops": [1, 2], "class": classes, "mean": 65.0, "std": 5.0}
            self.save(data, "database_2_train.pt")
            rows = [(row["arch"], row["accuracy"], row["classes"]) for row in self.exported("database_2_train.pt")]
            self.assertEqual(rows, [(ofa_string(nets[0]), "70.5", "1 4"), (ofa_string(nets[1]), "60", "2 3")])

        cell = nb201_string()
        self.save({"str": [cell], "acc": [50.0], "task": [1]}, "nb/meta.pt")
        self.assertIn("meta_train_task_lst.pt", self.archcast("data", "inspect", "nb", status=2).stderr)
        self.save([[1, 2], [3, 4]], "nb/meta_train_task_lst.pt")
        self.assertEqual(self.exported("nb"), [{"arch": cell, "accuracy": "50", "task": "1", "classes": "3 4"}])

    def test_h5py_reads_a_store(self):
        images = [torch.rand(2, 512), torch.rand(1, 512)]
        self.save({0: [images[0], None], 1: [images[1], None]}, "petsbylabel.pt")
        self.write("t.csv", [{"arch": ofa_string(ofa_dict()), "latency_ms": 1.25}])
        self.archcast("data", "import", "t.csv", "petsbylabel.pt", "-o", "s.h5")
        with h5py.File(self.folder / "s.h5", "r+") as store:
            self.assertEqual(store["labels/latency_ms"][:].tolist(), [1.25])
            self.assertEqual(store["labels/latency_ms"].attrs["units"], "ms")
            self.assertEqual(store["tasks/classes"].asstr()[:].tolist(), ["1", "2"])
            np.testing.assert_array_equal(store["tasks/features"], torch.cat(images))
            store.attrs["version"] = 99
        self.assertIn("version 99 is not supported", self.archcast("data", "inspect", "s.h5", status=2).stderr)

    def test_another_runtimes_outputs_are_checked(self):
        self.archcast("measure", "ops", "-o", "ops.h5")
        with h5py.File(self.folder / "ops.h5") as fixtures, h5py.File(self.folder / "theirs.h5", "w") as theirs:
            for name, case in fixtures.items():
                x, output = torch.tensor(case["input0"][:]), case["expected"][:]
                if case.attrs["op"] == "lrn":
                    output = torch.nn.functional.local_response_norm(
                        x, int(case.attrs["size"]), k=int(case.attrs["bias"])
                    )
                theirs[f"{name}/output"] = np.asarray(output, np.float32)
        check = ["measure", "ops", "--check", "theirs.h5", "--fixtures", "ops.h5", "--json"]
        self.archcast(*check)
        with h5py.File(self.folder / "theirs.h5", "r+") as theirs:
            theirs["relu_2d/output"][0, 0] += 0.01
            theirs["tanh_2d/output"][0, 0] = np.nan
            del theirs["elu_4d"]
        self.assertEqual(
            set(json.loads(self.archcast(*check, status=1).stdout)["failed"]), {"relu_2d", "tanh_2d", "elu_4d"}
        )

    def test_metrics_equal_scipys_with_ties(self):
        nets = [ofa_dict() for _ in range(200)]
        self.write(
            "t.csv", [{"arch": ofa_string(n), "accuracy": 50 + sum(n["d"]) + random.randint(0, 3)} for n in nets]
        )
        self.train("accuracy", "data.table=t.csv", "split.test=0.5")
        self.archcast("predict", "run", "run/split.csv", "-o", "p.csv")
        rows = [row for row in self.read("p.csv") if row["split"] == "test"]
        truth, guess = (np.array([float(row[key]) for row in rows]) for key in ("accuracy", "accuracy_pred"))
        ours = json.loads((self.folder / "run/metrics.json").read_text())["labels"]["accuracy"]["overall"]["model"]
        for key, function in (
            ("spearman", stats.spearmanr),
            ("kendall", stats.kendalltau),
            ("pearson", stats.pearsonr),
        ):
            self.assertAlmostEqual(ours[key], function(truth, guess).statistic, delta=1e-5)
        self.assertAlmostEqual(ours["rmse"], np.sqrt(np.mean((truth - guess) ** 2)), delta=1e-5)


if __name__ == "__main__":
    unittest.main()
