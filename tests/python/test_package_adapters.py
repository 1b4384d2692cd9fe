"""The regressor for scikit-learn."""

import pickle
import unittest

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_package import PackageCase, subnets

import archcast
from archcast.sklearn import Regressor


class Regressing(PackageCase):
    def test_in_a_pipeline_and_in_cross_validation(self):
        X = np.random.default_rng(0).normal(size=(90, 3))
        y = np.sin(X[:, 0]) + X[:, 1] / 2
        self.assertGreater(cross_val_score(make_pipeline(StandardScaler(), Regressor()), X, y, cv=3).min(), 0.9)

        rows = subnets(60)
        regressor = clone(Regressor("ofa-mbv3", label="accuracy"))
        self.assertGreater(cross_val_score(regressor, rows[["arch"]], rows["accuracy"], cv=2, n_jobs=2).min(), 0.9)
        fitted = pickle.loads(pickle.dumps(Regressor().fit(list(rows["arch"]), rows["accuracy"])))
        low, high = fitted.predict_interval(list(rows["arch"])).T
        self.assertGreater(np.mean((low <= rows["accuracy"]) & (rows["accuracy"] <= high)), 0.8)

    def test_new_values_get_a_warning_and_other_columns_an_error(self):
        X = pd.DataFrame({"act": ["relu", "gelu"] * 15, "task": np.arange(30.0), "bias": [True, False, False] * 10})
        fitted = Regressor().fit(
            X, pd.Series(X["task"].to_numpy() + 5 * (X["act"] == "gelu").to_numpy(), range(50, 80))
        )
        self.assertAlmostEqual(fitted.predict(X.iloc[[11]])[0], 16, delta=0.2)
        for changed in (X.assign(act="tanh"), X.assign(task=1e6)):
            with self.assertWarnsRegex(archcast.ArchcastWarning, "unlike any in training"):
                fitted.predict(changed)
        with self.assertRaisesRegex(ValueError, "feature names"):
            fitted.predict(X[["task", "act", "bias"]])


if __name__ == "__main__":
    unittest.main()
