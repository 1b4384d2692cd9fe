"""Predicts the accuracy and latency of neural architectures from few measurements, and finds the best ones.

>>> import archcast
>>> model = archcast.load("ofa-imagenet")
>>> best = model.search(maximize="accuracy", limits={"macs": 300e6}, n=5)
>>> bool((best["macs"] <= 300e6).all())
True

`archcast.optuna` and `archcast.ray` plug the optimiser into those tuners, and `archcast.sklearn` has a regressor.
"""

import sys

from archcast import _core
from archcast._calls import ArchcastWarning
from archcast._fitting import fit
from archcast._model import Encoding, Model, load
from archcast._networks import build, measure, measure_device, measure_proxies
from archcast._optimizer import Optimizer
from archcast._shrinking import Shrunk, shrink

__all__ = [
    "ArchcastWarning",
    "Encoding",
    "Model",
    "Optimizer",
    "Shrunk",
    "build",
    "fit",
    "load",
    "measure",
    "measure_device",
    "measure_proxies",
    "shrink",
]
__version__ = _core.version()
_core.use_python(sys.executable)

# Pickles then name these classes in a way that does not depend on the package's private modules.
for _public in (ArchcastWarning, Encoding, Model):
    _public.__module__ = __name__
