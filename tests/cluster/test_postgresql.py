"""Four processes share a study through a PostgreSQL server, which this starts on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import optuna
from optuna.trial import TrialState

PROGRAMS = Path(sys.executable).parent
# The server refuses to run as root. In a namespace of its own, root has another number and can still read its files.
AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
WORKER = """
import os, signal, sys, time, optuna
from archcast.optuna import Pruner, Sampler

def objective(trial):
    # All four pick their first trial at the same moment, and later ones side by side.
    while len(trial.study.trials) < 4:
        time.sleep(0.01)
    loss = (trial.suggest_int("a", 0, 11) - 3) ** 2 + (trial.suggest_int("b", 0, 11) - 8) ** 2
    for step in range(1, 11):
        trial.report(loss + 1 / step, step)
        if sys.argv[2] == "dies" and trial.number > 3:
            os.kill(os.getpid(), signal.SIGKILL)
        if trial.should_prune():
            raise optuna.TrialPruned
    return loss

study = optuna.load_study(study_name="shared", storage=sys.argv[1], sampler=Sampler(seed=0), pruner=Pruner(10))
study.optimize(objective, n_trials=15)
"""


class SharedStudy(unittest.TestCase):
    def start_server(self):
        folder, password = Path(tempfile.mkdtemp()), secrets.token_hex()
        self.addCleanup(shutil.rmtree, folder)
        (folder / "password").write_text(password)
        options = ["--username=archcast", "--auth=scram-sha-256", f"--pwfile={folder}/password", "--no-sync"]
        subprocess.run(
            [*AS_USER, PROGRAMS / "initdb", *options, folder / "data"], check=True, stdout=subprocess.DEVNULL
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = ["-h", "127.0.0.1", "-p", port := str(free.getsockname()[1])]
        server = subprocess.Popen([*AS_USER, PROGRAMS / "postgres", "-D", folder / "data", *address, "-k", "", "-F"])
        self.addCleanup(server.wait)
        self.addCleanup(server.send_signal, signal.SIGINT)
        while subprocess.run([PROGRAMS / "pg_isready", "--quiet", *address]).returncode != 0:
            self.assertIsNone(server.poll())
            time.sleep(0.05)
        return f"postgresql+psycopg2://archcast:{password}@127.0.0.1:{port}/postgres"

    def test_no_trial_is_picked_twice_and_a_killed_worker_costs_only_its_own(self):
        storage = self.start_server()
        study = optuna.create_study(study_name="shared", storage=storage)
        workers = [subprocess.Popen([sys.executable, "-c", WORKER, storage, fate]) for fate in ("dies", *["lives"] * 3)]
        self.assertEqual([worker.wait() for worker in workers], [-signal.SIGKILL, 0, 0, 0])
        states = [trial.state for trial in study.trials]
        self.assertEqual((len(states), states.count(TrialState.RUNNING), states.count(TrialState.FAIL)), (47, 1, 0))
        self.assertGreater(states.count(TrialState.PRUNED), 10)
        self.assertEqual(len({(trial.params["a"], trial.params["b"]) for trial in study.trials}), 47)
        self.assertLessEqual(study.best_value, 1)  # The best may be the one that was killed.


if __name__ == "__main__":
    unittest.main()
