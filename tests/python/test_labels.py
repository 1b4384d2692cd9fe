"""Messy labels, such as tuning gives: trainings that collapse or diverge, bounds, units, and rows beyond the data."""

import json
import math
import unittest
import warnings

import numpy as np
import pandas as pd
from support import ROOT, Case, nb201_string, ofa_dict, ofa_string

import archcast

SPACE = {
    "act": ["relu", "gelu"],
    "depth": {"low": 2, "high": 6, "integer": True},
    "lr": {"low": 1e-5, "high": 3, "log": True},
}
PRETRAINED = ROOT / "models/ofa-imagenet.safetensors"


def trials(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = {"act": rng.choice(SPACE["act"], count), "depth": rng.integers(2, 7, count)}
    return pd.DataFrame(rows | {"lr": 10 ** rng.uniform(-5, 0.47, count)}), rng


def peak(rows, width):
    """1 at a learning rate of 0.01, and near 0 from a few widths on, in decades."""
    return np.exp(-(((np.log10(rows["lr"]) + 2) / width) ** 2))


def subnets(count):
    """With their MACs, the smallest first."""
    rows = pd.DataFrame({"arch": [ofa_string(ofa_dict()) for _ in range(count)]})
    found = archcast.load(PRETRAINED).search(count, minimize="macs", candidates=rows, explore=True, verbose=False)
    return found[["arch", "macs"]]


class Labels(Case):
    def setUp(self):
        super().setUp()
        self.caught = self.enterContext(warnings.catch_warnings(record=True))
        warnings.simplefilter("always")

    def fit(self, rows, label, space=SPACE, **options):
        return archcast.fit(rows, space=space, labels=label, verbose=False, **options)

    def named(self):
        return "".join(str(warning.message) for warning in self.caught if "accident" in str(warning.message))

    def test_the_few_good_trials_among_collapsed_ones_are_believed(self):
        for seed in range(4):
            rows, rng = trials(30, seed)
            rows["accuracy"] = 10 + 86 * peak(rows, 0.35) * rng.uniform(0.85, 1, 30) + rng.normal(0, 1, 30)
            best = self.fit(rows, "accuracy").predict(rows.nlargest(2, "accuracy"))
            np.testing.assert_allclose(best["accuracy_pred"], best["accuracy"], atol=10)
        self.assertEqual(self.named(), "")

    def test_the_crowded_trials_of_a_study_still_show_what_matters(self):
        rows, rng = trials(60)
        rows.loc[10:, "lr"] = 10 ** rng.normal(-2, 0.15, 50)
        rows.loc[10:, "act"] = "gelu"
        rows.loc[0, "lr"] = 3
        rows["value"] = 0.1 + 0.85 * peak(rows, 2) * (rows["lr"] < 1) + 0.003 * rows["depth"] + rng.normal(0, 0.002, 60)
        model = self.fit(rows, "value")
        self.assertLess(model.predict(rows.head(1))["value_pred"][0], 0.3)
        shares = model.explain().groupby("variable")["share"].first()
        self.assertGreater(shares["lr"], 0.4)

    def test_one_cell_with_no_path_speaks_for_the_others(self):
        cells = pd.Series([nb201_string() for _ in range(120)])
        cells = cells[~cells.str.contains(r"\+\|none~0\|[^|]*~1\|[^|]*~2\|$")].head(77)  # These all have a path.
        accuracies = 86 + cells.str.count("conv") + np.random.default_rng(0).normal(0, 0.5, 77)
        dead = {"arch": "|none~0|+|none~0|none~1|+|none~0|nor_conv_1x1~1|skip_connect~2|", "accuracy": 10}
        rows = pd.concat([pd.DataFrame({"arch": cells, "accuracy": accuracies}), pd.DataFrame([dead])])
        other = {"arch": "|nor_conv_3x3~0|+|nor_conv_3x3~0|nor_conv_3x3~1|+|none~0|none~1|none~2|"}
        self.assertAlmostEqual(self.fit(rows, "accuracy", "nb201").predict([other])["accuracy_pred"][0], 10, delta=1)

    def rarely_poor(self, which):
        rows, rng = trials(60)
        rows["accuracy"] = 80 + rows["depth"] + rng.normal(0, 0.2, 60)
        poor = rows.sort_values("lr").index[which]
        rows.loc[poor, "accuracy"] = 10
        return rows, poor

    def test_a_rare_collapse_at_the_end_of_a_range_is_predicted(self):
        rows, poor = self.rarely_poor([-1, -2])
        predicted = self.fit(rows, "accuracy").predict(rows)
        self.assertLess(predicted.loc[poor, "accuracy_pred"].max(), 20)
        self.assertLess((predicted["accuracy_pred"] - rows["accuracy"]).drop(poor).abs().median(), 0.3)
        self.assertEqual(self.named(), "")

    def test_a_collapse_amid_good_rows_is_named_and_leaves_their_intervals_narrow(self):
        rows, poor = self.rarely_poor([30])
        predicted = self.fit(rows, "accuracy").predict(rows)
        self.assertIn(f"row {poor[0] + 1}: 10", self.named())
        self.assertLess((predicted["accuracy_hi"] - predicted["accuracy_lo"]).max(), 2)

    def test_a_collapsed_repeat_does_not_drag_its_architecture_down(self):
        rows, _ = self.rarely_poor([])
        repeat = rows.iloc[[7]].assign(accuracy=10)
        predicted = self.fit(pd.concat([rows, repeat]), "accuracy").predict(repeat)
        self.assertAlmostEqual(predicted["accuracy_pred"].iloc[0], rows["accuracy"][7], delta=0.5)
        self.assertIn("row 61: 10", self.named())

    def test_small_subnets_are_extrapolated_soberly_from_large_ones(self):
        rows = subnets(800)
        rows["accuracy"] = 80 - 1.4e9 / rows["macs"] + np.random.default_rng(0).normal(0, 0.05, 800)
        predicted = self.fit(rows.tail(200), "accuracy", "ofa-mbv3").predict(rows.head(20))
        np.testing.assert_allclose(predicted["accuracy_pred"], predicted["accuracy"], atol=3)
        self.assertTrue(predicted["accuracy"].between(predicted["accuracy_lo"], predicted["accuracy_hi"]).all())
        self.assertTrue(predicted["accuracy_outside"].all())

    def diverging(self, count, seed):
        rows, rng = trials(count, seed)
        rows["loss"] = 2.3 - 1.7 * peak(rows, 1) + rng.normal(0, 0.03, count)
        rows["loss"] += np.where(rows["lr"] > 0.7, 10 ** rng.uniform(0, 36, count), 0)
        return rows

    def test_diverged_losses_spoil_no_other_prediction(self):
        learned, new = self.diverging(200, 0), self.diverging(500, 1)
        predicted = self.fit(learned, "loss").predict(new)
        self.assertTrue(predicted["loss_pred"].between(learned["loss"].min() - 0.1, learned["loss"].max()).all())
        self.assertLess((predicted["loss_pred"] - new["loss"])[new["lr"] < 0.3].abs().max(), 0.3)
        self.assertGreater(predicted["loss_pred"][new["lr"] > 1.5].min(), 3)

    def test_many_diverged_losses_leave_the_good_end_its_own_scale(self):
        rows = self.diverging(60, 0)
        rows.loc[rows["lr"] > 0.05, "loss"] = 1e20
        self.assertGreater(self.fit(rows, "loss").search(5, minimize="loss", explore=True)["loss_lo"].min(), -5)

    def test_a_collapse_of_a_bounded_label_shows_its_whole_effect(self):
        rows, _ = self.rarely_poor(list(range(-8, 0)))
        self.assertLess(self.fit(rows, "accuracy").explain().query("variable == 'lr'")["effect"].min(), -45)

    def test_a_percentage_among_fractions_is_refused(self):
        rows, _ = self.rarely_poor([])
        rows.loc[1:, "accuracy"] /= 100
        with self.assertRaisesRegex(ValueError, "row 1.*looks like a percentage"):
            self.fit(rows, "accuracy")

    def test_diverged_losses_do_not_swamp_the_effects(self):
        effects = self.fit(self.diverging(200, 0), "loss").explain().query("variable == 'lr'")
        best = effects.loc[effects["effect"].idxmin()]
        self.assertAlmostEqual(math.log10(float(best["choice"])), -2, delta=0.6)
        self.assertTrue(-2.5 < best["effect_lo"] < best["effect_hi"] < -0.5, best)

    def test_a_search_promises_no_more_than_a_perfect_accuracy(self):
        rows, _ = trials(30)
        rows["val_acc"] = (0.1 + peak(rows, 1) * rows["depth"] / 5).clip(upper=0.99)
        self.assertLessEqual(self.fit(rows, "val_acc").search(5, maximize="val_acc")["val_acc_hi"].max(), 1)

    def test_only_a_label_that_is_known_to_be_positive_is_held_above_zero(self):
        rows, rng = trials(80)
        rows["score"] = rows["depth"] + np.log10(rows["lr"]) + rng.normal(0, 0.03, 80)
        rows, low = rows[rows["score"] > 0.2], [{"act": "relu", "depth": 2, "lr": 1e-3}]
        self.assertAlmostEqual(self.fit(rows, "score").predict(low)["score_pred"][0], -1, delta=0.5)
        self.assertGreaterEqual(self.fit(rows, {"score": {"low": 0}}).predict(low)["score_lo"][0], 0)
        with self.assertRaisesRegex(ValueError, "not within the bounds of score"):
            self.fit(rows, {"score": {"high": 1}})

    def test_results_do_not_depend_on_offset_or_scale(self):
        rows, rng = trials(100)
        label, new = rows["depth"] + peak(rows, 1) + rng.normal(0, 0.05, 100), trials(200, 1)[0]

        def predicted(offset, scale):
            answer = self.fit(rows.assign(y=offset + scale * label), "y").predict(new)
            return (answer[["y_pred", "y_lo", "y_hi"]] - offset) / scale

        for offset, scale in ((1e7, 1), (-50, 1), (1e-12, 1e-12), (0, 1e20)):
            np.testing.assert_allclose(predicted(offset, scale), predicted(0, 1), atol=0.01)

    def test_fractions_stay_fractions_in_every_call(self):
        rows, _ = self.rarely_poor([])
        fractions = rows.assign(accuracy=rows["accuracy"] / 100)
        model, in_percent = self.fit(fractions, "accuracy"), self.fit(rows, "accuracy")
        ends = ["accuracy_pred", "accuracy_lo", "accuracy_hi"]
        np.testing.assert_allclose(100 * model.predict(rows)[ends], in_percent.predict(rows)[ends], atol=0.02)
        self.assertLess(archcast.fit(fractions, verbose=False).predict(rows)["accuracy_hi"].max(), 1)
        self.assertLess(model.evaluate(rows, verbose=False)["rmse"][0], 0.005)
        self.assertLess(in_percent.evaluate(fractions, verbose=False)["rmse"][0], 0.5)

        pretrained = archcast.load(PRETRAINED)
        known = pretrained.predict(subnets(40)[["arch"]], hardware=pretrained.labels["latency_ms"][0])
        mine = known[["arch"]].assign(task="mine", accuracy=known["accuracy_pred"] / 100 - 0.1)
        adapted = pretrained.adapt(mine[::4], verbose=False).predict(mine, hardware=pretrained.labels["latency_ms"][0])
        np.testing.assert_allclose(adapted["accuracy_pred"], mine["accuracy"], atol=0.005)

    def test_a_row_with_no_resolution_gets_one_that_the_run_has_seen(self):
        import torch

        rows = subnets(30)[["arch"]].assign(resolution=[16, 32, 48] * 10)
        rows["latency_ms"] = rows["resolution"] * np.linspace(1, 2, 30)
        self.write("rows.csv", rows.to_dict("records"))
        self.train("latency", "data.table=rows.csv")
        model, first = archcast.load(self.folder / "run"), rows.head(1)
        expected = model.predict(first.assign(resolution=32))["latency_ms_pred"][0]
        self.assertEqual(model.predict(first[["arch"]])["latency_ms_pred"][0], expected)
        scripted = torch.jit.load(self.folder / "run/predictor.pt")
        self.assertAlmostEqual(scripted(*scripted.encode(list(first["arch"]))[:2])["latency_ms"].item(), expected, 2)


class Studies(Case):
    def test_a_limit_of_zero_is_met_as_any_other_is(self):
        space = dict.fromkeys("abcd", {"low": 0, "high": 1})
        feasible = 0
        for seed in range(4):
            optimizer = archcast.Optimizer(space, maximize="score", limits={"excess": 0}, seed=seed, verbose=False)
            for _ in range(40):
                trial = optimizer.ask()
                excess = ((trial - 0.8) ** 2).sum(axis=1) - 0.05
                optimizer.tell(trial.assign(score=-trial.sum(axis=1), excess=excess))
                if excess[0] <= 0:
                    feasible += 1
                    break
        self.assertEqual(feasible, 4)

    def test_fewer_trials_fail_than_in_a_random_search(self):
        # Of random learning rates, 36% lie outside these two.
        failures = 0
        for seed in range(4):
            optimizer = archcast.Optimizer(SPACE, minimize="loss", seed=seed, verbose=False)
            for _ in range(30):
                trial = optimizer.ask()
                failed = not 3e-5 < trial["lr"][0] < 0.1
                failures += failed
                optimizer.tell(trial.assign(loss=math.nan if failed else (np.log10(trial["lr"]) + 1.5) ** 2 + 0.1))
        self.assertLess(failures, 0.25 * 4 * 30)

    def test_trials_that_print_fractions_end_in_a_model(self):
        (self.folder / "trial.sh").write_text("""awk -F '[:}]' '{printf "{\\"accuracy\\": %f}\\n", $2 / 50}'""")
        space = json.dumps({"kind": "columns", "variables": {"depth": {"low": 1, "high": 40, "integer": True}}})
        goal = ["--maximize", "accuracy", "--budget", 12, "--out", "run"]
        self.archcast("optimize", "--space", space, "--command", "sh trial.sh", *goal)
        predicted = archcast.load(self.folder / "run").predict([{"depth": 25}])
        self.assertAlmostEqual(predicted["accuracy_pred"][0], 0.5, delta=0.03)


if __name__ == "__main__":
    unittest.main()
