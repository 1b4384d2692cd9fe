"""`explain`, `eval --against` and the verdict, on labels from formulas that the tests know."""

import json
import math
import random
import re
import unittest

from onnx_support import OnnxCase, small_cnn
from scipy import stats
from support import CONFIGS, ROOT, nb201_string, ofa_dict, ofa_string

SPACE = """space={kind: columns, variables: {act: [relu, gelu, tanh], depth: {low: 1, high: 5, integer: true},
  lr: {low: 1e-4, high: 0.1, log: true}, colour: [red, blue], gate: {choices: [x, y], when: {act: [tanh]}}}}"""
ACT = {"relu": -1, "gelu": 2, "tanh": -1}


def trial(noise=0.1):
    row = {"act": random.choice(list(ACT)), "depth": random.randint(1, 5), "lr": 10 ** random.uniform(-4, -1)}
    row |= {"colour": random.choice(["red", "blue"]), "gate": random.choice("xy") if row["act"] == "tanh" else ""}
    gate = {"x": -0.5, "y": 0.5, "": 0}[row["gate"]]
    accuracy = 70 + ACT[row["act"]] + 0.5 * row["depth"] - (math.log10(row["lr"]) + 2.5) ** 2 + gate
    return row | {"accuracy": accuracy + random.gauss(0, noise)}


class FormulaCase(OnnxCase):
    def fit(self, rows, *settings, out="run", config="accuracy"):
        self.write(f"{out}.csv", rows)
        flags = [word for setting in (f"data.table={out}.csv", *settings) for word in ("--set", setting)]
        return self.archcast("train", CONFIGS / f"{config}.yaml", "--out", out, *flags).stdout

    def effects(self, *arguments):
        (label,) = self.json("explain", "run", *arguments)["labels"]
        by_name = {one["name"]: {choice["choice"]: choice for choice in one["choices"]} for one in label["variables"]}
        return label, by_name


class Explain(FormulaCase):
    def test_effects_and_shares_are_those_of_the_formula(self):
        self.fit([trial() for _ in range(200)], SPACE)
        label, effects = self.effects()
        self.assertEqual(list(effects), ["act", "depth", "lr", "gate", "colour"])
        # The variances of the formula's terms are 2, 0.5, 0.45 and 1/12.
        self.assertAlmostEqual(label["variables"][0]["share"], 2 / 3.033, delta=0.04)
        self.assertGreater(label["additive_share"], 0.98)
        expected = {"act": ACT, "gate": {"x": -0.5, "y": 0.5}, "colour": {"red": 0, "blue": 0}}
        expected["depth"] = {str(depth): 0.5 * (depth - 3) for depth in range(1, 6)}
        expected["lr"] = {lr: 0.75 - (math.log10(float(lr)) + 2.5) ** 2 for lr in effects["lr"]}
        for name, choices in expected.items():
            for choice, truth in choices.items():
                found = effects[name][choice]
                self.assertAlmostEqual(found["effect"], truth, delta=0.15, msg=found)
                self.assertTrue(found["effect"] - 0.3 < found["lo"] < found["effect"] < found["hi"], found)

    def test_exact_labels_still_leave_the_error_of_the_average_architecture(self):
        self.fit([trial(noise=0.001) for _ in range(200)], SPACE)
        gelu = self.effects()[1]["act"]["gelu"]
        # That average is of 2,000 samples, and the variance of this term is 2.
        self.assertAlmostEqual(gelu["hi"] - gelu["effect"], 1.645 * math.sqrt(2 / 2000), delta=0.01)

    def test_a_rows_parts_add_up_to_its_prediction(self):
        self.fit([trial() for _ in range(100)], SPACE)
        self.write("one.csv", [{"act": "gelu", "depth": 1, "lr": 0.003, "colour": "red", "gate": ""}])
        label, _ = self.effects("one.csv")
        (row,) = label["rows"]
        self.archcast("predict", "run", "one.csv", "-o", "p.csv")
        total = label["typical"] + sum(part["effect"] for part in row["parts"]) + row["interactions"]
        self.assertAlmostEqual(total, float(self.read("p.csv")[0]["accuracy_pred"]), places=4)
        self.assertEqual([part["variable"] for part in row["parts"]], ["act", "depth", "lr", "colour"])
        self.assertAlmostEqual(row["parts"][1]["effect"], -1, delta=0.15)

    def test_variables_that_always_moved_together_get_wide_intervals(self):
        rows = [{"a": (value := random.choice("xy")), "b": value, "c": random.random()} for _ in range(60)]
        rows = [row | {"accuracy": 70 + 2 * (row["a"] == "x") + row["c"] + random.gauss(0, 0.05)} for row in rows]
        self.fit(rows, "space={kind: columns, variables: {a: [x, y], b: [x, y], c: {low: 0, high: 1}}}")
        _, effects = self.effects()
        # The rows cannot tell whether a or b has the effect of 1.
        self.assertLess(effects["b"]["x"]["lo"], 0.1)
        self.assertGreater(effects["a"]["x"]["hi"], 0.9)

    def test_a_latencys_effects_are_in_percent_and_for_each_block(self):
        def latency(net):
            kernels = net["ks"][4 : 4 + net["d"][1]]
            return 10 * 1.2 ** net["d"][3] * 1.1 ** kernels.count(7)

        nets = [ofa_dict() for _ in range(300)]
        self.fit([{"arch": ofa_string(net), "latency_ms": latency(net)} for net in nets], config="latency")
        label, effects = self.effects()
        ratio = lambda name, a, b: (100 + effects[name][a]["effect"]) / (100 + effects[name][b]["effect"])  # noqa: E731
        self.assertEqual((label["unit"], label["constants"]), ("percent", ["resolution"]))
        self.assertEqual(list(effects)[:2], ["stage 4 depth", "stage 2 kernel"])
        self.assertAlmostEqual(ratio("stage 4 depth", "4", "2"), 1.44, delta=0.02)
        self.assertAlmostEqual(ratio("stage 2 kernel", "7", "3"), 1.1, delta=0.01)

    def test_a_cells_operations_and_edges(self):
        cells = [nb201_string() for _ in range(150)]
        rows = [{"arch": cell, "accuracy": 80 + 3 * cell.startswith("|nor_conv_3x3")} for cell in cells]
        self.fit([row | {"accuracy": row["accuracy"] + random.gauss(0, 0.1)} for row in rows], "space=nb201")
        _, effects = self.effects()
        self.assertAlmostEqual(effects["edge 0→1"]["nor_conv_3x3"]["effect"], 2.4, delta=0.2)

        chains = [random.choices(["conv", "pool"], k=random.randint(1, 5)) for _ in range(80)]
        arcs = lambda ops: " ".join(f"{at}>{at + 1}" for at in range(len(ops) + 1))  # noqa: E731
        rows = [
            {"arch": f"input {' '.join(ops)} output|{arcs(ops)}", "accuracy": 80 + ops.count("conv")} for ops in chains
        ]
        self.fit(rows, "space={kind: cell, operations: [conv, pool], max_nodes: 7, max_edges: 9}", out="chains")
        # A model of chains alone could only guess at branches, so it picks cells of all shapes to learn from.
        self.archcast("suggest", "chains", "-n", 80, "--explore", "-o", "picks.csv")
        rows = [row | {"accuracy": 80 + row["arch"].count("conv")} for row in self.read("picks.csv")]
        self.fit(rows, "space={kind: cell, operations: [conv, pool], max_nodes: 7, max_edges: 9}", out="cells")
        (label,) = self.json("explain", "cells")["labels"]
        conv, pool = next(one for one in label["variables"] if one["name"] == "operation")["choices"]
        self.assertAlmostEqual(conv["effect"] - pool["effect"], 1, delta=0.1)

    def test_an_onnx_models_nodes_add_up_to_its_latency(self):
        model = ROOT / "models/onnx-latency.safetensors"
        self.save(small_cnn(64, 56, 2))
        (found,) = self.json("explain", model, "m.onnx", "--hardware", "nano_cpu")["models"]
        self.archcast("predict", model, "m.onnx", "--hardware", "nano_cpu", "-o", "p.csv")
        total = float(self.read("p.csv")[0]["latency_ms_pred"])
        for parts in ("operators", "nodes"):
            self.assertAlmostEqual(sum(part["pred"] for part in found[parts]) / total, 1, places=4)
        self.assertEqual(
            {one["operator"]: one["nodes"] for one in found["operators"]}, {"Conv": 3, "Relu": 3, "(call)": 1}
        )
        self.assertEqual({node["name"] for node in found["nodes"][:2]}, {"conv1", "conv2"})
        self.assertEqual(len(self.json("explain", model, "m.onnx")["models"]), 8)
        self.assertIn("name one to explain", self.refused("explain", model))

    def test_mistakes_are_named_and_write_nothing(self):
        self.fit([trial() for _ in range(30)], SPACE)
        self.write("bad.csv", [trial() | {"act": "swish"}])
        self.write("many.csv", [trial() for _ in range(1001)])
        self.assertIn("bad.csv, line 2", self.refused("explain", "run", "bad.csv", "-o", "x.html"))
        self.assertIn("at most 1000", self.refused("explain", "run", "many.csv", "-o", "x.html"))
        self.assertIn("hardware", self.refused("explain", "run", "--hardware", "phone", "-o", "x.html"))
        self.assertIn(".html", self.refused("explain", "run", "-o", "x.csv"))
        self.refused("explain", "run", "-o", "run/report.html")
        self.assertFalse((self.folder / "x.html").exists())


class Against(FormulaCase):
    def test_it_names_the_better_run_with_scipys_figures(self):
        self.fit([trial() for _ in range(100)], SPACE, out="many")
        self.fit([trial(2) for _ in range(15)], SPACE.replace("high: 5", "high: 6"), out="few")
        self.write("new.csv", rows := [trial() for _ in range(80)])
        self.assertIn("many is better, by more", self.archcast("eval", "few", "new.csv", "--against", "many").stdout)
        ranking, error = self.json("eval", "few", "new.csv", "--against", "many")["comparisons"]
        truths = [row["accuracy"] for row in rows]
        for run, place in (("few", "first"), ("many", "second")):
            self.archcast("predict", run, "new.csv", "-o", "p.csv")
            guesses = [float(row["accuracy_pred"]) for row in self.read("p.csv")]
            self.assertAlmostEqual(ranking[place], stats.kendalltau(truths, guesses).statistic, places=3)
            self.assertAlmostEqual(error[place], sum(map(math.dist, zip(truths), zip(guesses))) / 80, places=4)
        self.assertEqual((ranking["better"], error["better"]), ("second", "second"))
        self.assertIn("Neither is better", self.archcast("eval", "many", "--against", "many").stdout)

    def test_rows_that_either_run_learned_from_are_left_out(self):
        rows = [trial() for _ in range(100)]
        self.fit(rows, SPACE, "split.test=0.5", out="one")
        self.fit(rows, SPACE, "split.test=0.5", "seed=1", out="other")
        held_out = [
            {row["accuracy"] for row in self.read(f"{run}/split.csv") if row["split"] == "test"}
            for run in ("one", "other")
        ]
        for table in ([], ["one.csv"]):
            done = self.archcast("eval", "one", *table, "--against", "other", "--json")
            self.assertEqual(json.loads(done.stdout)["comparisons"][0]["rows"], len(held_out[0] & held_out[1]))
            self.assertIn("other has learned from", done.stderr)

        self.fit(rows, SPACE, "split.test=0", out="all")
        self.assertIn("every row was learned from", self.refused("eval", "one", "--against", "all"))
        self.assertIn(
            "does not list the rows", self.archcast("eval", "one", "--against", "all/model.safetensors").stderr
        )
        self.assertIn(
            "of the space", self.refused("eval", "one", "--against", ROOT / "models/ofa-imagenet.safetensors")
        )

    def test_learned_rows_are_known_without_their_hardwares_name(self):
        rows = [{"arch": ofa_string(ofa_dict()), "latency_ms": random.uniform(5, 9)} for _ in range(30)]
        self.fit([row | {"hardware": "pixel"} for row in rows], "split.test=0", config="latency")
        self.write("unnamed.csv", rows)
        for flags in ([], ["--hardware", "pixel"]):
            self.assertIn(
                "every row was learned", self.refused("eval", "run", "unnamed.csv", "--against", "run", *flags)
            )

    def test_a_known_feature_can_be_judged_in_either_order(self):
        rows = [trial(1) for _ in range(150)]
        rows = [row | {"early": row["accuracy"] + random.gauss(0, 0.1)} for row in rows]
        self.fit(rows, SPACE, "data.ignore=[early]", out="without")
        self.fit(rows, SPACE, "data.features=[early]", out="with")
        for runs in (("with", "without"), ("without", "with")):
            self.assertIn("with is better", self.archcast("eval", runs[0], "--against", runs[1]).stdout)


class Verdict(FormulaCase):
    def test_it_leads_with_the_ranking_within_each_hardware(self):
        # The devices' levels differ so much that any model ranks the pooled rows well.
        nets = [ofa_string(ofa_dict()) for _ in range(100)]
        rows = [
            {"arch": net, "hardware": f"device{level}", "latency_ms": 10**level * random.uniform(1, 1.5)}
            for net in nets
            for level in range(4)
        ]
        text = " ".join(self.fit(rows, config="latency").split())
        figures = json.loads((self.folder / "run/metrics.json").read_text())["labels"]["latency_ms"]
        self.assertGreater(figures["overall"]["model"]["spearman"], 0.9)
        share = round(50 * (1 + figures["within"]["model"]["kendall"]))
        lead = f"Ranking Poor. Of two architectures on the same hardware, it picks the better one {share}% of the time"
        self.assertTrue(text.startswith(f"latency_ms, judged on 80 rows {lead}"), text)
        self.assertNotIn("It beats them", text)
        page = " ".join(re.sub("<[^>]*>", " ", (self.folder / "run/report.html").read_text()).split())
        self.assertLess(page.index(lead), page.index("Predicted against measured"))

    def test_more_labels_help_a_small_table_and_not_one_at_its_noise(self):
        few = self.fit([trial() for _ in range(230)], SPACE, "split.train=30", out="few")
        rows = [trial(0.5) for _ in range(1400)]
        many = self.fit(rows, SPACE, "split.train=600", out="many")
        self.assertRegex(few, r"More labels +Would likely help\. With 1\d labels")
        self.assertRegex(many, r"More labels +Would help (a )?little")
        # A linear model cannot follow an interaction.
        crossed = [row | {"accuracy": row["accuracy"] + row["depth"] * ACT[row["act"]]} for row in rows]
        self.assertRegex(self.fit(crossed, SPACE, "split.train=600", out="crossed"), r"Baselines +It beats them")
        # Half of normal errors lie within 0.674 deviations.
        self.assertAlmostEqual(float(re.search(r"Usual error +([\d.]+) points", many)[1]), 0.337, delta=0.05)


if __name__ == "__main__":
    unittest.main()
