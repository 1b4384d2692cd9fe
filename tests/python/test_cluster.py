"""Runs the tests of tests/cluster, and those of Optuna, in the Python that has Ray, PostgreSQL and Optuna 5."""

import os
import subprocess
import unittest

from support import ROOT

PYTHON = os.environ.get("ARCHCAST_CLUSTER_PYTHON")
# A race in Ray 2.54's task manager now and then aborts the whole process with these words, which judge nothing of ours.
RAY_ABORTED = "You have likely discovered a bug in Ray"


@unittest.skipUnless(PYTHON, "`./run test` installs what it needs")
class Cluster(unittest.TestCase):
    def passes(self, script):
        for _ in range(4):
            done = subprocess.run([PYTHON, "-B", ROOT / "tests" / script], capture_output=True, text=True)
            if RAY_ABORTED not in done.stderr:
                break
        self.assertEqual(done.returncode, 0, done.stdout[-3000:] + done.stderr[-9000:])
        self.assertNotIn("skipped", done.stderr.splitlines()[-1])

    def test_optuna_5(self):
        self.passes("python/test_package_optuna.py")

    def test_postgresql(self):
        self.passes("cluster/test_postgresql.py")

    def test_ray(self):
        self.passes("cluster/test_ray.py")


if __name__ == "__main__":
    unittest.main()
