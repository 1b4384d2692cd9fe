"""The models that the panel compares. Each learns from some rows of a task, and predicts others."""

import warnings
from dataclasses import dataclass

import numpy as np
from panel_sets import Task
from scipy.stats import norm, rankdata
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from xgboost import XGBRegressor

import archcast


@dataclass(frozen=True)
class Predicted:
    """Medians, and the ends of 90% intervals if the model has those."""

    value: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    named: int = 0  # How many of the rows that it learned from it took for accidents.


def ours(task: Task, learned: np.ndarray, wanted: np.ndarray, seed: int) -> Predicted:
    rows = task.rows.iloc[learned].assign(**{task.label: task.values[learned]})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = archcast.fit(
            rows, space=task.space, labels={task.label: {"better": task.better}}, seed=seed, threads=1, verbose=False
        )
        answer = model.predict(task.rows.iloc[wanted], threads=1, verbose=False)
    # The warning that names rows gives each a line of its own.
    named = sum(str(warning.message).count("\n  ") for warning in caught)
    value, low, high = (answer[task.label + ending].to_numpy() for ending in ("_pred", "_lo", "_hi"))
    return Predicted(value, low, high, named)


class NormalScores:
    """Takes labels to the normal scores of their ranks, and back through the labels' own quantiles."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = labels
        self.scores = norm.ppf((rankdata(labels) - 0.5) / len(labels))

    def to_labels(self, scores: np.ndarray) -> np.ndarray:
        return np.quantile(self.labels, norm.cdf(scores))


def baseline(task: Task, learned: np.ndarray, wanted: np.ndarray, seed: int) -> Predicted:
    """The mean of extra trees and a Matérn process, with the process's deviations.

    The process has a length scale for each feature. For more than a dozen, fitting those takes minutes, so they share
    one.
    """
    scale, features = NormalScores(task.values[learned]), task.matrix[learned]
    width = features.shape[1]
    lengths = np.ones(width) if width <= 12 else np.sqrt(width)
    kernel = ConstantKernel() * Matern(lengths, (0.05, 100), nu=2.5) + WhiteKernel(0.1, (1e-5, 2))
    with warnings.catch_warnings(action="ignore"):
        process = GaussianProcessRegressor(kernel).fit(features, scale.scores)
    trees = ExtraTreesRegressor(random_state=seed).fit(features, scale.scores)
    smooth, deviation = process.predict(task.matrix[wanted], return_std=True)
    mean = (smooth + trees.predict(task.matrix[wanted])) / 2
    value, low, high = (scale.to_labels(mean + norm.ppf(share) * deviation) for share in (0.5, 0.05, 0.95))
    return Predicted(value, low, high)


def xgboost(task: Task, learned: np.ndarray, wanted: np.ndarray, seed: int) -> Predicted:
    """On normal scores too, which keep a few diverged runs from ruling its squared error."""
    scale = NormalScores(task.values[learned])
    trees = XGBRegressor(
        n_estimators=300, learning_rate=0.05, max_depth=5, subsample=0.8, colsample_bytree=0.8, n_jobs=1, seed=seed
    )
    return Predicted(scale.to_labels(trees.fit(task.matrix[learned], scale.scores).predict(task.matrix[wanted])))
