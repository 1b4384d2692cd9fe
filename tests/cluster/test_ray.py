"""The searcher and the scheduler, on a local Ray that keeps to loopback and reports nothing."""

import math
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

HOME = tempfile.TemporaryDirectory(prefix="ray", dir="/tmp")  # The paths of its sockets must be short.
# Ray reads these when it is imported. With clusters off, it takes the loopback address and does not look for another.
os.environ |= {"HOME": HOME.name, "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Even with no dashboard and no statistics, Ray's API server asks the clouds' metadata addresses unless it finds this.
Path(HOME.name, "ray_bootstrap_config.yaml").write_text("{}")

import ray  # noqa: E402
from ray import tune  # noqa: E402

from archcast.ray import Scheduler, Searcher  # noqa: E402

SPACE = {
    "optimiser": {"rate": tune.loguniform(1e-5, 1)},
    "depth": tune.randint(2, 10),
    "kernel": tune.choice([[3, 3], None]),
    "steps": 20,
}


def setUpModule():
    # Tune needs no API server, so none is started. A count of 0 keeps Ray from asking a cloud which TPU this is.
    with mock.patch("ray._private.node.Node.start_api_server", lambda node, **_: setattr(node, "_webui_url", "")):
        ray.init(
            "local",
            num_cpus=2,
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            object_store_memory=10**8,
            _temp_dir=HOME.name,
        )
    unittest.addModuleCleanup(ray.shutdown)


def tuned(samples, searcher, scheduler=None, **goal):
    def train(config):
        rate = config["optimiser"]["rate"]
        assert rate < 0.5, "it crashed"
        for step in range(1, config["steps"] + 1):
            loss = (math.log10(rate) + 3) ** 2 + (config["depth"] - 6) ** 2 / 8 + (config["kernel"] is None) + 1 / step
            tune.report({"val/loss": loss, "size": config["depth"]})

    settings = tune.TuneConfig(search_alg=searcher, scheduler=scheduler, num_samples=samples, reuse_actors=True, **goal)
    return tune.Tuner(
        train, param_space=SPACE, tune_config=settings, run_config=tune.RunConfig(storage_path=HOME.name, verbose=0)
    ).fit()


class Tuning(unittest.TestCase):
    def test_ray_keeps_to_loopback(self):
        self.assertEqual([node["NodeManagerAddress"] for node in ray.nodes()], ["127.0.0.1"])

    def test_it_finds_the_best_and_stops_the_others(self):
        results = tuned(40, Searcher(seed=0), Scheduler(steps=20), metric="val/loss", mode="min")
        table = results.get_dataframe()
        self.assertLess(results.get_best_result().metrics["val/loss"], 0.3)  # One random trial in 60 is as good.
        self.assertLess(table["training_iteration"].mean(), 12)
        self.assertEqual(len({str(result.config) for result in results}), 40)

    def test_two_goals_with_a_limit_and_a_saved_searcher(self):
        goals = {"metric": ["val/loss", "size"], "mode": ["min", "min"], "limits": {"size": 5}}
        searcher = Searcher(**goals, seed=0)
        table = tuned(30, searcher, Scheduler(20, **goals)).get_dataframe()
        self.assertGreater((table["size"][-15:] <= 5).mean(), 0.75)
        searcher.save(file := f"{HOME.name}/searcher.pkl")
        (restored := Searcher()).restore(file)
        self.assertEqual(restored.suggest("next"), searcher.suggest("next"))

    def test_ranges_anywhere_in_a_config_are_filled_in(self):
        searcher = Searcher("loss", "min")
        space = {"a/b": tune.quniform(0.5, 1, 0.5), "widths": [tune.randint(1, 2), 7], "word": tune.choice(range(9000))}
        searcher.set_search_properties(None, None, space)
        config = searcher.suggest("first")
        self.assertIn(config.pop("word"), range(9000))
        self.assertIn(config, [{"a/b": value, "widths": [1, 7]} for value in (0.5, 1)])

    def test_a_space_that_it_cannot_search_is_refused(self):
        for domain, message in ((tune.grid_search([1, 2]), "is a grid_search"), (tune.randn(), "must be a choice")):
            with self.assertRaisesRegex(ValueError, f"a/b {message}"):
                Searcher().set_search_properties("loss", "min", {"a": {"b": domain}})


if __name__ == "__main__":
    unittest.main()
