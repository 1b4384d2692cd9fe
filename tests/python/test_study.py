"""`study` against scikit-learn and XGBoost, and what it writes against openpyxl."""

import json
import random
import unittest
from xml.etree import ElementTree

import openpyxl
from counterparts import MODELS, fit
from support import CONFIGS, Case, ofa_dict, ofa_string

NAME = "=A1<b>|"


def layer(hardware, op="conv2d"):
    side, width, out, kernel = (
        random.randint(8, 32),
        random.randint(8, 32),
        random.randint(8, 32),
        random.choice([1, 3]),
    )
    time = (0.3 + 1e-6 * side * side * width * out * kernel) * random.uniform(0.97, 1.03)
    shape = {
        "in_h": side,
        "in_w": side,
        "in_c": width,
        "out_c": out if op == "conv2d" else width,
        "kernel": kernel,
        "stride": 1,
        "padding": "same",
    }
    return {"hardware": hardware, "op": op, **shape, "latency_ms": time}


class Study(Case):
    def study(self, *settings, out="out", status=0):
        flags = [word for setting in settings for word in ("--set", setting)]
        return self.archcast("study", CONFIGS / "study.yaml", "--out", out, "--json", *flags, status=status)

    def test_regressors_match_their_counterparts(self):
        self.write("layers.csv", [layer("a") for _ in range(1000)])
        for features in ("costs", "raw"):
            self.study(
                "data.layers=layers.csv",
                f"study={{features: {features}, sizes: [700], models: [{', '.join(MODELS)}]}}",
                out=features,
            )
            for row in self.read(f"{features}/results.csv"):
                expected = fit(self.folder / features / "samples/1.csv", row["model"], 700, features == "costs")
                with self.subTest(features=features, model=row["model"]):
                    self.assertGreater(float(row["r2"]), expected["r2"] - 0.02)
                    for key in expected if row["model"] in ("xgboost", "linear", "svr") else []:
                        self.assertAlmostEqual(float(row[key]) / expected[key], 1, delta=0.02, msg=key)

    def test_names_stay_text_and_a_study_resumes(self):
        self.write("layers.csv", [layer(NAME) for _ in range(200)] + [layer(NAME, "max_pool2d") for _ in range(5)])
        settings = ["data.layers=layers.csv", "study.sizes=4", "layers.train.steps=60"]
        first = self.study(*settings, "study.models=[linear, knn]")
        self.assertIn(f"skipped latency_ms of max_pool2d on {NAME}: too few rows", first.stderr)
        before = self.read("out/results.csv")
        second = self.study(*settings, "study.models=[linear, knn, archcast]")
        self.assertIn("8 of 12 fits are done", second.stderr)
        rows = self.read("out/results.csv")
        self.assertEqual(rows[:8], before)
        (summary,) = json.loads(second.stdout)["groups"]
        best = min(rows[3::4], key=lambda row: float(row["mape"]))
        self.assertEqual((summary["best"], summary["hardware"]), (best["model"], NAME))
        curve = [row for row in rows if row["model"] == best["model"] and int(row["samples"]) >= summary["enough"]]
        self.assertLessEqual(max(float(row["mape"]) for row in curve), 1.1 * float(best["mape"]))
        self.assertIn("another study", self.study(*settings, "seed=1", status=2).stderr)

        self.assertEqual(rows[0]["hardware"], "'" + NAME)
        sheet = openpyxl.load_workbook(self.folder / "out/results.xlsx")["results"]
        self.assertEqual(
            (sheet["A2"].value, sheet["A2"].data_type, sheet["G2"].value), (NAME, "s", float(rows[0]["r2"]))
        )
        for name in ("report.html", "results.md"):
            self.assertNotIn("<b>", (self.folder / "out" / name).read_text())
        self.assertIn("=A1&lt;b&gt;\\|", (self.folder / "out/results.md").read_text())

    def test_label_tables(self):
        nets = [ofa_dict() for _ in range(80)]
        self.write("labels.csv", [{"arch": ofa_string(net), "accuracy": 60 + sum(net["d"])} for net in nets])
        self.study("data.table=labels.csv", "train.steps=20", "study={sizes: [10, 60], models: [knn, archcast]}")
        errors = [float(row["mae"]) for row in self.read("out/results.csv")]
        self.assertLess(errors[3], min(errors[:3]))

    def test_compare(self):
        base = [layer("gpu") | {"layer": name, "network": "net"} for name in (NAME, "b", "c")]
        fast = [
            row | {"backend": "fast", "latency_ms": row["latency_ms"] / factor}
            for row, factor in zip(base, (2, 8), strict=False)
        ]
        self.write("layers.csv", [row | {"backend": "base"} for row in base] + fast)
        result = json.loads(
            self.archcast("compare", "layers.csv", "--baseline", "Base", "-o", "out.csv", "--json").stdout
        )
        self.assertAlmostEqual(result["means"][0]["geometric_mean"], 4)
        self.assertEqual([row["speedup"] for row in self.read("out.csv")], ["1", "2", "1", "8", "1", ""])
        macs = base[0]["in_h"] ** 2 * base[0]["in_c"] * base[0]["out_c"] * base[0]["kernel"] ** 2
        self.assertAlmostEqual(
            float(self.read("out.csv")[0]["baseline_gflops"]), 2e-6 * macs / base[0]["latency_ms"], 4
        )
        self.assertIn(NAME, ElementTree.parse(self.folder / "out.svg").getroot().itertext())
        self.assertIn(
            'did you mean "base"',
            self.archcast("compare", "layers.csv", "--baseline", "bsae", "-o", "x.csv", status=2).stderr,
        )


if __name__ == "__main__":
    unittest.main()
