"""The supernet's training on several ranks of this machine."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

import torch
from support import CONFIGS, Case

BINARY = os.environ["ARCHCAST_BINARY"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


class Ranks(Case):
    def setUp(self):
        super().setUp()
        self.write_images("images", 10)

    def command(self, out, steps, *more):
        loop = f"steps: {steps}, batch: 9, check_every: 2, learning_rate: 0.0001"
        supernet = f"supernet={{resolutions: [16], subnets: 1, freeze_norms: true, train: {{{loop}}}}}"
        flags = ["--set", "data.images=images", "--set", supernet, "--threads", "1", "--device", "cpu", "--json"]
        return ["train", str(CONFIGS / "supernet.yaml"), "--out", out, *flags, *more]

    def launch(self, *command):
        environment = os.environ | {"MASTER_PORT": free_port()}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=200)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def start_as_srun_does(self, commands):
        step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NODELIST": "localhost"}
        step |= {"SLURM_STEP_NUM_TASKS": str(len(commands)), "MASTER_PORT": free_port()}
        ranks = []
        for rank, command in enumerate(commands):
            environment = os.environ | step | {"SLURM_PROCID": str(rank)}
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            ranks.append(
                self.enterContext(subprocess.Popen([BINARY, *command], cwd=self.folder, env=environment, **pipes))
            )
            self.addCleanup(ranks[-1].kill)
        return ranks

    def checkpoint(self, run):
        return torch.load(self.folder / run / "checkpoint-supernet.pt", weights_only=False)

    def wait_for_steps(self, run, ranks):
        while not (self.folder / run / "checkpoint-supernet.pt").exists() or self.checkpoint(run)["step"] < 2:
            self.assertEqual([rank.poll() for rank in ranks], [None] * len(ranks))
            time.sleep(0.1)

    def test_two_ranks_have_the_gradient_of_one_and_only_the_first_speaks(self):
        (self.folder / "images/red/broken.png").write_text("no image")
        alone = self.archcast(*self.command("one", 1))
        expected = self.checkpoint("one")
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--master-addr=127.0.0.1",
            f"--master-port={free_port()}",
        ]
        launchers = {
            "mpirun": [Path(sys.executable).with_name("mpirun"), "-n", "2"],
            "torchrun": [*torchrun, "--nproc-per-node=2", "--no-python"],
        }
        for name, launcher in launchers.items():
            together = self.launch(*launcher, BINARY, *self.command(name, 1))
            self.assertEqual(json.loads(together.stdout)["images"], json.loads(alone.stdout)["images"])
            self.assertEqual(together.stderr.count("broken.png"), 1)
            self.assertNotIn("alone", together.stderr)
            # After one step the first moment is a tenth of the gradient.
            found = self.checkpoint(name)
            self.assertGreater(expected["first_moment"].abs().max(), 1e-3)
            torch.testing.assert_close(10 * found["first_moment"], 10 * expected["first_moment"], atol=1e-5, rtol=0)
            torch.testing.assert_close(found["log"], expected["log"], atol=1e-3, rtol=1e-3)

    def test_a_lost_rank_ends_the_job_which_resumes_on_another_number(self):
        first, second = self.start_as_srun_does([self.command("run", 10_000)] * 2)
        self.wait_for_steps("run", [first, second])
        second.kill()
        self.assertIn("another rank was lost", first.communicate(timeout=60)[1])
        self.assertEqual(first.returncode, 1)

        reached = int(self.checkpoint("run")["step"])
        ranks = self.start_as_srun_does([self.command("run", reached + 2, "--resume")] * 3)
        outputs = [rank.communicate(timeout=200) for rank in ranks]
        self.assertEqual([rank.returncode for rank in ranks], [0, 0, 0], outputs)
        self.assertIn(f"resuming the supernet at step {reached}", outputs[0][1])
        self.assertEqual([out for out, _ in outputs[1:]], ["", ""])
        self.assertEqual(self.checkpoint("run")["step"], reached + 2)

    def test_a_signal_to_any_rank_stops_all_and_saves(self):
        ranks = self.start_as_srun_does([self.command("run", 10_000)] * 2)
        self.wait_for_steps("run", ranks)
        ranks[1].send_signal(signal.SIGTERM)
        message = ranks[0].communicate(timeout=60)[1]
        self.assertIn(f"stopped at step {int(self.checkpoint('run')['step'])} and saved", message)

    def test_ranks_with_folders_of_their_own_train_alone(self):
        ranks = self.start_as_srun_does([self.command(out, 1) for out in ("a", "b")])
        for rank, out in zip(ranks, ("a", "b"), strict=True):
            self.assertIn("each trains alone", rank.communicate(timeout=200)[1])
            self.assertTrue((self.folder / out / "supernet.safetensors").exists())


if __name__ == "__main__":
    unittest.main()
