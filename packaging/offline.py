"""Builds archcast from an offline kit and this Python's PyTorch, runs the device tests, and writes the benchmark.

With no GPU it does the same on the CPU. Only a failed build stops the later steps.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build/offline"
CORES = len(os.sched_getaffinity(0))

ASK_FOR_CARD = """
import torch
if torch.cuda.is_available():
    print("{}{}".format(*torch.cuda.get_device_capability()), torch.cuda.get_device_name())
"""


class Steps:
    """Each public method is a step, which says whether it succeeded."""

    ORDER = ("build", "test", "sanitize", "training", "sampling", "evaluators")

    def __init__(self, kit: Path, out: Path, torch: Path) -> None:
        self.kit, self.out, self.torch = kit, out, torch
        answer = subprocess.check_output([sys.executable, "-c", ASK_FOR_CARD], text=True)
        self.capability, _, self.card = answer.strip().partition(" ")
        self.log = out / "build.txt"
        # pip puts CMake and Ninja beside Python, and nvcc beside PyTorch.
        tools = [sysconfig.get_path("scripts"), *torch.parent.glob("nvidia/*/bin"), "/usr/local/cuda/bin"]
        self.environment = os.environ | {
            "PATH": os.pathsep.join([os.environ["PATH"], *map(str, tools)]),
            "ARCHCAST_BUILD": str(BUILD),
            "ARCHCAST_PYTHON": sys.executable,
        }

    def _find(self, program: str) -> str | None:
        return shutil.which(program, path=self.environment["PATH"])

    def _run(self, *command: object) -> bool:
        with self.log.open("a") as log:
            words = list(map(str, command))
            if self._find(words[0]) is None:
                print(f"{words[0]} was not found", file=log)
                return False
            return subprocess.run(words, stdout=log, stderr=log, env=self.environment, cwd=ROOT).returncode == 0

    def build(self) -> bool:
        BUILD.mkdir(parents=True, exist_ok=True)
        settings = {"ARCHCAST_KIT": BUILD / "kit", "ARCHCAST_TORCH": self.torch}
        options = [f"-D{key}={value}" for key, value in settings.items()]
        if nvcc := self._find("nvcc"):
            options += [f"-DCMAKE_CUDA_COMPILER={nvcc}", f"-DCMAKE_CUDA_ARCHITECTURES={self.capability or 90}"]
        elif self.card:
            self.log.write_text("nvcc was not found; put its folder on the PATH\n")
            return False
        if self._find("ninja"):
            options += ["-G", "Ninja"]
        targets = ("archcast", "archcast_bench", "stand_in_tests", "tensor_tests", "formula_tests")
        # Unpacking keeps the files' times, so a build that was stopped goes on where it was.
        return (
            self._run("tar", "--extract", "--no-same-owner", "--file", self.kit, "--directory", BUILD)
            and self._run("cmake", "-S", ROOT, "-B", BUILD, *options)
            and self._run("cmake", "--build", BUILD, "--parallel", CORES, "--target", *targets)
        )

    def test(self) -> bool:
        names = r"^On/|^StandIn\.|^python\.test_devices$"
        flags = ["--output-on-failure", "--no-tests=error", "--timeout", 300, "--parallel", max(2, CORES // 4)]
        passed = self._run("ctest", "--test-dir", BUILD, "--tests-regex", names, *flags)
        # CTest counts a skip as a success.
        return passed and not (self.card and re.search(r"/cuda .*Skipped", self.log.read_text(errors="replace")))

    def sanitize(self) -> bool | None:
        """Checks the formula kernel, which is archcast's only one. None says that there is no GPU to do it on."""
        if not self.card:
            return None
        command = ["--error-exitcode", 1, BUILD / "formula_tests", "--gtest_filter=*/cuda"]
        results = [self._run("compute-sanitizer", "--tool", tool, *command) for tool in ("memcheck", "racecheck")]
        return all(results)

    def _bench(self, part: str) -> bool:
        threads = 2 if part == "evaluators" else CORES  # The formula kernel is compared with two threads.
        flags = ["--device", "cuda" if self.card else "cpu", "--threads", threads]
        return self._run(sys.executable, "-B", ROOT / "experiments/bench.py", part, *flags)

    def training(self) -> bool:
        return self._bench("steps")

    def sampling(self) -> bool:
        return self._bench("sampling")

    def evaluators(self) -> bool:
        return self._bench("evaluators")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run offline", description=__doc__)
    parser.add_argument("kit", type=Path, help="the file that `./run offline-kit` wrote")
    parser.add_argument("steps", nargs="*", help=f"some of {', '.join(Steps.ORDER)}; the default is all")
    parser.add_argument("--out", type=Path, default=BUILD / "results", help="the folder for each step's output")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(Steps.ORDER):
        parser.error(f"there is no step {min(unknown)}; use {', '.join(Steps.ORDER)}")
    if not options.kit.is_file():
        parser.error(f"{options.kit}: there is no such file; make it with `./run offline-kit` where there is a network")
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        parser.error(f"{sys.executable} has no PyTorch; put a python3 that has it first on the PATH")

    options.out.mkdir(parents=True, exist_ok=True)
    steps = Steps(options.kit.resolve(), options.out, Path(torch.origin).parent)
    print(f"On {steps.card or 'the CPU, since PyTorch finds no GPU'}", flush=True)
    failed = False
    for name in options.steps or Steps.ORDER:
        steps.log = options.out / f"{name}.txt"
        steps.log.write_text("")
        print(f"{name}: writing {steps.log}", flush=True)
        start = time.monotonic()
        result = getattr(steps, name)()
        verdict = {True: "passed", False: "FAILED", None: "skipped with no GPU"}[result]
        print(f"{name}: {verdict}, {time.monotonic() - start:.0f} s", flush=True)
        if result is False:
            failed = True
            print(*steps.log.read_text(errors="replace").splitlines()[-20:], sep="\n")
            if name == "build":
                break
    sys.exit(failed)


if __name__ == "__main__":
    main()
