"""The Python package, beside the command. tests/wheel runs these on the wheel too, so they need no PyTorch."""

import contextlib
import copy
import doctest
import io
import itertools
import math
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import unittest
import unittest.mock
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pandas as pd
from onnx_support import small_cnn
from support import ROOT, Case, nb201_string, ofa_dict, ofa_string

import archcast
from archcast import _calls

PRETRAINED = "models/ofa-imagenet.safetensors"
VARIABLES = {
    "act": ["relu", "gelu"],
    "depth": {"low": 1, "high": 6, "integer": True},
    "lr": {"low": 1e-4, "high": 0.1, "log": True},
    "residual": [True, False],
    "heads": {"choices": [2, 4], "when": {"depth": [5, 6]}},
}


def subnets(count, offset=60):
    nets = [ofa_dict() for _ in range(count)]
    return pd.DataFrame(
        {"arch": ofa_string(net), "accuracy": offset + sum(net["d"]) / 2 + random.random() / 10} for net in nets
    )


def score_of(trial):
    return trial["depth"] - (math.log10(trial["lr"]) + 2.5) ** 2 + (trial["act"] == "gelu")


class PackageCase(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.folder))
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", archcast.ArchcastWarning)
        self.notes = self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def command(self, *arguments):
        self.archcast(*arguments, "-o", "out.csv")
        return pd.read_csv("out.csv", float_precision="round_trip")

    def assert_same(self, ours, theirs):
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, check_exact=True)


class BesideTheCommand(PackageCase):
    def test_predict_search_and_suggest_give_its_tables(self):
        model, rows = archcast.load("ofa-imagenet"), subnets(30).assign(resolution=160)
        rows.to_csv("rows.csv", index=False)
        expected = self.command("predict", PRETRAINED, "rows.csv", "--hardware", "v100_1_w1.2")
        for given in (rows, rows.to_dict("records"), "rows.csv", self.folder / "rows.csv"):
            self.assert_same(model.predict(given, hardware="v100_1_w1.2"), expected)
        self.assert_same(
            model.search(4, maximize="accuracy", limits={"macs": 3e8}, budget=300),
            self.command("search", PRETRAINED, "--maximize=accuracy", "--limit=macs=300M", "-n4", "--budget=300"),
        )
        self.assert_same(
            model.suggest(3, candidates=rows), self.command("suggest", PRETRAINED, "-n", 3, "--candidates", "rows.csv")
        )

    def test_fit_and_adapt_give_its_models(self):
        rows, new, queries = subnets(40), subnets(6, offset=40), subnets(5)
        for name, frame in (("rows.csv", rows), ("new.csv", new), ("queries.csv", queries)):
            frame.to_csv(name, index=False)
        self.archcast("train", "configs/accuracy.yaml", "--set", "data.table=rows.csv", "--out", "run")
        with unittest.mock.patch.dict(os.environ, ARCHCAST_DATA=""):  # The config's own table lies there.
            model = archcast.fit(rows, config="configs/accuracy.yaml")
        self.assert_same(model.predict(queries), self.command("predict", "run", "queries.csv"))
        self.assert_same(model.evaluate(), archcast.load("run").evaluate())

        self.archcast("adapt", "run", "new.csv", "--task", "hard", "--out", "adapted")
        adapted = model.adapt(new, task="hard")
        self.assert_same(
            adapted.predict(queries, task="hard"), self.command("predict", "adapted", "queries.csv", "--task", "hard")
        )
        adapted.save("saved")
        self.assert_same(pd.read_csv("saved/split.csv"), pd.read_csv("adapted/split.csv"))

    def test_errors_and_warnings_have_its_words(self):
        model = archcast.load("ofa-imagenet")
        rows = subnets(2).assign(resolution=[224, 64])
        with self.assertWarnsRegex(archcast.ArchcastWarning, "outside") as caught:
            self.assertEqual(model.predict(rows)["accuracy_outside"].tolist(), [0, 1])
        self.assertEqual(caught.filename, __file__)
        for call, message in (
            (lambda: model.predict(rows.assign(arch=[rows["arch"][0], "3-3"])), 'DataFrame, row 2, column "arch"'),
            (lambda: model.predict(rows, hardware="v10"), "v100_1_w1.2|2080ti"),
            (lambda: model.predict([]), "no rows"),
            (lambda: model.search(), "`maximize` or `minimize`"),
            (lambda: model.search(0, maximize="accuracy"), "`n` must be"),
            (lambda: model.search(maximize="accuracy", limits={"macs": math.nan}), "limit on macs"),
            (lambda: model.search(maximize="accuracy", method="best"), "`method` takes auto"),
            (lambda: model.evaluate(), "no test split"),
            (lambda: model.save("model.pt"), "archcast export"),
            (lambda: archcast.load("nowhere"), "nowhere: there is no such run"),
            (lambda: archcast.fit(subnets(9), settings={"model.inducin": 4}), "inducing"),
        ):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                call()
        with self.assertRaisesRegex(TypeError, "hardwar"):
            model.predict(rows, hardwar="v100")


class Frames(PackageCase):
    def test_a_frame_keeps_its_index_and_columns(self):
        rows = subnets(3).set_axis([7, 7, 2]).assign(day=pd.Timestamp("2026-01-01"), code="007", accuracy_pred=0)
        before = rows.copy()
        result = archcast.load("ofa-imagenet").predict(rows)
        self.assert_same(rows, before)
        pd.testing.assert_frame_equal(result[["arch", "day", "code"]], rows[["arch", "day", "code"]])
        self.assertTrue((result["accuracy_pred"] > 70).all())

    def test_every_spelling_of_a_row_is_the_same_row(self):
        model, net = archcast.load("ofa-imagenet"), ofa_dict()
        text, arrays = ofa_string(net), {key: np.array(value) for key, value in net.items()}
        row = pd.Series({"arch": text, "resolution": 224})
        spellings = ([text], np.array([text]), pd.Series([text]), row, net, [net | {"r": [224]}], [{"arch": arrays}])
        self.assertEqual(len({model.predict(given)["accuracy_pred"][0] for given in spellings}), 1)

    def test_encode(self):
        cell = "|nor_conv_3x3~0|+|none~0|skip_connect~1|+|none~0|none~1|avg_pool_3x3~2|"
        model = archcast.fit([{"arch": nb201_string(), "accuracy": 50 + at} for at in range(8)])
        nodes, adjacency = model.encode([cell, nb201_string()])
        self.assertEqual((model.space, len(nodes), nodes.dtype), ("nb201", 2, np.float32))
        self.assertEqual(adjacency.shape, (2, nodes.shape[1], nodes.shape[1]))
        self.assertTrue((nodes.sum(2) == 1).all())
        self.assertEqual(sorted(np.bincount(nodes[0].argmax(1)))[-1], 3)
        self.assertEqual(adjacency[0].sum(), np.triu(adjacency[0], 1).sum())

    def test_variables_are_guessed_and_named_labels_are_none_of_them(self):
        rng = np.random.default_rng(0)
        trials = pd.DataFrame(rng.uniform(size=(60, 2)).astype(np.float32), columns=["a", "b"])
        trials = trials.assign(y=trials["a"] - 2 * trials["b"], train_loss=rng.uniform(size=60))
        model = archcast.fit(trials.assign(depth=np.arange(60) % 3), labels="y", ignore="depth")
        self.assertIn("Taken for variables: a, b", self.notes.getvalue())
        self.assertAlmostEqual(model.predict({"a": 0.5, "b": 0.5})["y_pred"][0], -0.5, delta=0.02)

    def test_search_keeps_a_rate_positive_and_says_what_it_leaves_out(self):
        trials = [{"lr": lr, "loss": lr} for lr in np.linspace(1e-4, 0.1, 30)]
        self.assertGreater(archcast.fit(trials).search(1, minimize="loss", explore=True)["lr"][0], 0)
        with self.assertWarnsRegex(archcast.ArchcastWarning, "lr is searched only from"):
            archcast.fit(trials, space={"lr": {"low": 0, "high": 1}}, labels="loss").search(1, minimize="loss")

    def test_a_scale_is_remembered(self):
        rows = subnets(30)
        fractions = rows.assign(accuracy=rows["accuracy"] / 100).rename(columns={"accuracy": "top1"})
        model = archcast.fit(fractions, columns={"accuracy": "top1"}, scale={"accuracy": 100})
        self.assertLess(pickle.loads(pickle.dumps(model)).evaluate(fractions)["rmse"][0], 0.5)

    def test_a_model_is_shrunk_to_a_limit(self):
        images = np.random.default_rng(0).normal(size=(40, 3, 16, 16)).astype(np.float32)
        result = archcast.shrink(
            small_cnn(32, 16, 2), {"x": images}, limits={"macs": "3M"}, budget=20, out="small", verbose=False
        )
        shapes = [tensor.dims for tensor in onnx.load(result.file).graph.initializer if len(tensor.dims) == 4]
        self.assertEqual(len(shapes), 3)
        self.assertEqual(16 * 16 * sum(map(math.prod, shapes)), result.best["macs"])
        self.assertLessEqual(result.best["macs"], 3e6)

    def test_onnx_models_in_memory(self):
        nets = [small_cnn(8 + 8 * at, 16 + 4 * at, 1 + at % 3) for at in range(8)]
        onnx.save(nets[0], "first.onnx")
        prior = archcast.load("onnx-latency")
        estimates = [
            prior.predict(given, hardware="nano_cpu")["latency_ms_pred"][0]
            for given in (nets[0], [nets[0].SerializeToString()], "first.onnx", ["first.onnx"])
        ]
        self.assertEqual(len(set(estimates)), 1)
        self.assertEqual(prior.predict(nets[0], hardware="nano_cpu", per_layer=True)["operator"][0], "Conv")

        timings = archcast.measure(nets, hardware="here", threads=1)
        self.assertIs(timings["arch"][3], nets[3])
        adapted = pickle.loads(pickle.dumps(prior.adapt(timings.assign(latency_ms=np.arange(1.0, 9) ** 2))))
        self.assertGreater(*adapted.predict([nets[7], nets[0]], hardware="here")["latency_ms_pred"])
        with self.assertWarnsRegex(archcast.ArchcastWarning, "learned from 8 of these 8"):
            adapted.evaluate(timings)

    def test_built_networks_can_be_timed(self):
        with self.assertWarnsRegex(archcast.ArchcastWarning, "weights are random"):
            built = archcast.build(subnets(1), "nets", resolution=32)
        self.assertEqual(onnx.load(built["file"][0]).graph.input[0].type.tensor_type.shape.dim[2].dim_value, 32)
        self.assertEqual(archcast.measure(built["file"], command="echo 2.5 # {}")["latency_ms"].tolist(), [2.5])


class Optimizing(PackageCase):
    def test_it_finds_the_best_within_a_limit_though_trials_fail(self):
        optimizer = archcast.Optimizer(VARIABLES, maximize="score", limits={"memory_mb": 450})
        for _ in range(15):
            trials = optimizer.ask(2).to_dict("records")
            for trial in trials:
                self.assertIs(type(trial["residual"]), bool)
                self.assertEqual(trial["heads"] is None or pd.isna(trial["heads"]), trial["depth"] < 5)
                failed = trial["lr"] > 0.03
                trial |= {
                    "score": math.nan if failed else score_of(trial),
                    "memory_mb": math.nan if failed else 100 * trial["depth"],
                }
                optimizer.tell(trial)
        best = optimizer.best().iloc[0]
        self.assertEqual((best["depth"], best["act"]), (4, "gelu"))
        self.assertGreater(best["score"], 4.9)

    def test_a_variable_has_one_type_whatever_its_value(self):
        space = {"share": [0.5, 1.0], "kind": ["sqrt", 0.5, "007"], "outputs": [1, 2]}
        optimizer = archcast.Optimizer(space, minimize="loss")
        picks = {repr(optimizer.ask().to_dict("records")[0]) for _ in range(12)}
        self.assertEqual(
            picks, {repr(dict(zip(space, row, strict=True))) for row in itertools.product(*space.values())}
        )

    def test_trials_may_give_fractions_or_diverge(self):
        optimizer = archcast.Optimizer({"width": [8, 16, 32, 64]}, maximize="accuracy", limits={"memory_mb": 9})
        optimizer.tell({"width": 64, "accuracy": math.nan, "memory_mb": 5})
        with warnings.catch_warnings(action="error"):
            for width in (8, 16, 32):
                optimizer.tell({"width": width, "accuracy": width / 100, "memory_mb": 5})
        self.assertEqual(optimizer.best(9)["accuracy"].tolist(), [0.32, 0.16, 0.08])

    def test_a_bad_row_tells_nothing_and_a_space_runs_out(self):
        optimizer = archcast.Optimizer({"width": [8, 16, 32]}, minimize="loss")
        with self.assertRaisesRegex(ValueError, "row 2.*not one of its choices"):
            optimizer.tell([{"width": 8, "loss": 1}, {"width": 9, "loss": 1}])
        self.assertTrue(optimizer.best().empty)
        self.assertEqual(sorted(optimizer.ask(5)["width"]), [8, 16, 32])
        self.assertTrue(optimizer.ask().empty)


class Manners(PackageCase):
    def test_a_model_is_shared_between_threads_and_copied(self):
        model, rows = archcast.fit(subnets(30)), subnets(200)
        expected = model.predict(rows)
        models = [model] * 6 + [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
        with ThreadPoolExecutor(4) as pool:
            for result in pool.map(lambda own: own.predict(rows), models):
                self.assert_same(result, expected)

    def test_a_stored_pickle_opens(self):
        fixture = ROOT / "tests/fixtures/pickle_v1"
        expected = pd.read_csv(fixture / "expected.csv")
        model = pickle.loads((fixture / "model.pkl").read_bytes())
        np.testing.assert_allclose(model.predict(expected["arch"])["accuracy_pred"], expected["accuracy_pred"], 1e-5)
        self.assertEqual(model.evaluate()["rows"][0], 4)

    def test_ctrl_c_stops_the_work_and_its_command(self):
        """The signal comes from a Python thread once the command runs, so the GIL must be free."""
        os.mkfifo("started")
        # A job that a shell starts in the background ignores the signal.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))

        def interrupt():
            (self.folder / "started").read_text()
            signal.raise_signal(signal.SIGINT)

        threading.Thread(target=interrupt, daemon=True).start()
        with self.assertRaises(KeyboardInterrupt):
            archcast.measure(small_cnn(), command="echo $$ > pid; echo > started; exec sleep 500 # {}")
        for thread in threading.enumerate():
            if thread.name.startswith("archcast"):
                thread.join()
        self.assertFalse(os.path.exists(f"/proc/{int((self.folder / 'pid').read_text())}"))

    def test_long_work_shows_progress_unless_it_is_quiet(self):
        self.notes.isatty = lambda: True
        self.enterContext(unittest.mock.patch.object(_calls, "QUIET_SECONDS", 0))
        slow = {"command": "sleep 0.3; echo 1 # {}", "n": 2, "resolution": 32}
        archcast.measure(**slow, verbose=False)
        self.assertEqual(self.notes.getvalue(), "")
        archcast.measure(**slow)
        self.assertRegex(self.notes.getvalue(), r"\r[a-z ]+: \d/\d, \d+ s.*\r +\r$")

    def test_importing_and_using_it_change_nothing(self):
        script = """
import ctypes, locale, logging, os, re, signal, sys, warnings, numpy, pandas
def state():
    variables = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    status = re.findall(r"(?:SigIgn|SigBlk|Umask).*", open("/proc/thread-self/status").read())
    return ([*iter(iter(variables).__next__, None)], status, [*map(signal.getsignal, range(1, 32))],
            warnings.filters[:], locale.setlocale(locale.LC_ALL), sys.getdlopenflags(), logging.root.handlers[:],
            numpy.float32(1e-40) * 2 > 0)
before = state()
import archcast
archcast.load("ofa-imagenet").search(maximize="accuracy", budget=100)
assert state() == before, (state(), before)
assert not {"torch", "onnx", "onnxruntime", "optuna", "sklearn"} & set(sys.modules)
"""
        subprocess.run([sys.executable, "-c", script], check=True)

    def test_the_examples_in_docstrings(self):
        for name in ("", "._model", "._fitting", "._optimizer", "._networks", ".optuna", ".sklearn"):
            module = __import__(f"archcast{name}", fromlist=["*"])
            tests = doctest.DocTestFinder().find(module)
            if (
                name == "._model"
            ):  # It says that it is of the package itself, whose tests would lack this module's names.
                tests += doctest.DocTestFinder().find(archcast.Model, module=False, globs=vars(module))
            examples = [test for test in tests if test.examples and (name or test.name == "archcast")]
            self.assertTrue(examples, name)
            for test in examples:
                with self.subTest(test.name):
                    self.assertEqual(doctest.DocTestRunner(verbose=False).run(test).failed, 0)


if __name__ == "__main__":
    unittest.main()
