"""What wheel_speed.py runs in its environment. Times are medians of five."""

import os
import random
import signal
import statistics
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable

import pandas as pd

import archcast

FIRST_PREDICTION = """
import time, pandas
start = time.perf_counter()
import archcast
archcast.load("ofa-imagenet").predict([{"arch": "_".join(["2-3-3_2-3-3_0-0-0_0-0-0"] * 5), "resolution": 224}])
print(time.perf_counter() - start)
"""


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def subnet() -> str:
    depths = [depth for _ in range(5) for depth in [random.choice([2, 3, 4])] * 4]
    slots = (f"{depth}-{random.choice([3, 5, 7])}-{random.choice([3, 4, 6])}" for depth in depths)
    return "_".join(slot if at % 4 < depths[at] else "0-0-0" for at, slot in enumerate(slots))


def seconds_to_stop(work: Callable[[], object]) -> tuple[float, float]:
    """From Ctrl-C until the caller has control again, and until the work has ended too."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.perf_counter() + 0.5
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        work()
        sys.exit("the work ended before it could be stopped")
    except KeyboardInterrupt:
        returned = time.perf_counter() - start
    for thread in threading.enumerate():
        if thread.name.startswith("archcast"):
            thread.join()
    return returned, time.perf_counter() - start


def main() -> None:
    warnings.simplefilter("ignore", archcast.ArchcastWarning)
    first = [float(subprocess.check_output([sys.executable, "-c", FIRST_PREDICTION])) for _ in range(5)]
    print(f"Import, load and one prediction: {statistics.median(first):.3f} s")

    model = archcast.load("ofa-imagenet")
    rows = pd.DataFrame({"arch": [subnet() for _ in range(100_000)], "resolution": 224})
    rows.to_csv("rows.csv", index=False)
    program = os.path.join(archcast.__path__[0], "archcast")
    command = [program, "predict", "models/ofa-imagenet.safetensors", "rows.csv", "-o", "out.csv"]
    theirs, ours = (
        seconds(lambda: subprocess.run(command, capture_output=True, check=True)),
        seconds(lambda: model.predict(rows)),
    )
    equal = model.predict(rows).equals(pd.read_csv("out.csv", float_precision="round_trip"))
    print(f"100,000 rows: {ours:.2f} s, and the command {theirs:.2f} s. The tables are equal: {equal}")

    labels = pd.read_csv(os.path.join(archcast.__path__[0], "share/datasets/ofa-mbv3-cpu-repeat.csv"))
    print(f"fit on {len(labels)} labels: {seconds(lambda: archcast.fit(labels, verbose=False)):.3f} s")

    many = model.predict(rows[:20_000]).rename(columns={"accuracy_pred": "accuracy"})[["arch", "accuracy"]]
    for name, work in (
        ("fit", lambda: archcast.fit(many)),
        ("search", lambda: model.search(maximize="accuracy", budget=1_000_000)),
    ):
        print("Ctrl-C in {}: back in {:.2f} s, and all stopped in {:.2f} s".format(name, *seconds_to_stop(work)))


if __name__ == "__main__":
    main()
