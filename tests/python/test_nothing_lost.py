"""No output replaces what the user did not name, and a saved model holds only what it used."""

import pickle
import random
import unittest

from support import Case

import archcast

SPACE = "{kind: columns, variables: {depth: {low: 1, high: 40, integer: true}}}"


class NothingLost(Case):
    def optimize(self, budget, *flags):
        script = """sed 's/.*:/{"loss":/'"""
        goal = ["--minimize", "loss", "--budget", budget]
        return self.archcast("optimize", "--space", SPACE, "--command", script, *goal, "--out", "run", *flags)

    def test_no_output_replaces_a_file_of_a_run(self):
        self.optimize(6)
        before = {path: path.read_bytes() for path in (self.folder / "run").iterdir() if path.is_file()}
        for name in ("trials.csv", "best.csv"):
            done = self.archcast("search", "run", "--minimize", "loss", "-o", f"run/{name}", status=2)
            self.assertIn("own files", done.stderr)
        self.archcast("explain", "run", "-o", "run/report.html", status=2)
        self.archcast("search", "run", "--minimize", "loss", "-o", "run/report.csv")
        self.assertEqual({path: path.read_bytes() for path in before}, before)

    def test_no_output_replaces_the_table_that_a_run_learned_from(self):
        self.write("mine.csv", [{"depth": n % 9, "loss": random.random()} for n in range(30)])
        before = self.read("mine.csv")
        self.archcast("init", "mine.csv")
        self.archcast("train", "config.yaml", "--out", "run")
        self.archcast("search", "run", "--minimize", "loss", "-o", "mine.csv", status=2)
        self.assertEqual(self.read("mine.csv"), before)

    def test_a_page_beside_the_output_replaces_only_its_own_kind(self):
        self.optimize(6)
        (self.folder / "best.html").write_text("mine")
        for _ in range(2):
            self.assertIn("best-2.html", self.archcast("search", "run", "--minimize", "loss", "-o", "best.csv").stdout)
        self.assertEqual((self.folder / "best.html").read_text(), "mine")

    def test_a_refit_that_fails_leaves_no_older_model(self):
        self.optimize(6)
        self.assertTrue((self.folder / "run/model.safetensors").exists())
        self.write("run/trials.csv", self.read("run/trials.csv")[:2])
        self.optimize(3, "--resume")
        self.assertFalse((self.folder / "run/model.safetensors").exists())

    def test_a_model_holds_no_column_that_it_did_not_use(self):
        rows = [{"depth": n % 9, "loss": random.random(), "api_token": "hush-hush"} for n in range(30)]
        model = archcast.fit(rows, verbose=False)
        model.save(self.folder / "saved")
        files = [path.read_bytes() for path in (self.folder / "saved").iterdir()]
        self.assertTrue(any(b"depth" in content for content in files))
        for content in [pickle.dumps(model), *files]:
            self.assertNotIn(b"hush-hush", content)


if __name__ == "__main__":
    unittest.main()
