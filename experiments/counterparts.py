"""The study's regressors in scikit-learn and XGBoost, on the samples that `archcast study` writes."""

import csv
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import max_error, mean_absolute_percentage_error, median_absolute_error, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

MODELS = {
    "xgboost": lambda: XGBRegressor(n_jobs=1),
    "extra_trees": lambda: ExtraTreesRegressor(175, random_state=0),
    "decision_tree": lambda: DecisionTreeRegressor(criterion="absolute_error", random_state=0),
    "linear": LinearRegression,
    "knn": lambda: KNeighborsRegressor(3, weights="distance"),
    "svr": SVR,
    "mlp": lambda: MLPRegressor(hidden_layer_sizes=(100, 400, 200, 100), random_state=0),
}


def fit(samples: Path, model: str, size: int, logarithmic: bool) -> dict[str, float]:
    with open(samples, newline="") as file:
        rows = list(csv.reader(file))[1:]
    values = np.array([row[1:] for row in rows], dtype=float)
    train, test = values[:size], values[[row[0] == "test" for row in rows]]
    pipeline = make_pipeline(RobustScaler(), MODELS[model]())
    with warnings.catch_warnings(action="ignore"):
        pipeline.fit(train[:, 1:], np.log(train[:, 0]) if logarithmic else train[:, 0])
    predicted = pipeline.predict(test[:, 1:])
    pair = test[:, 0], np.exp(predicted) if logarithmic else predicted
    return {
        "r2": r2_score(*pair),
        "mape": 100 * mean_absolute_percentage_error(*pair),
        "median_error": median_absolute_error(*pair),
        "max_error": max_error(*pair),
    }
