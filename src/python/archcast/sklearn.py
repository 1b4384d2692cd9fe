"""archcast's predictor as a regressor for scikit-learn."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

import archcast
from archcast._calls import warn
from archcast._options import Space, variable_names

__all__ = ["Regressor"]


class Regressor(RegressorMixin, BaseEstimator):
    """X is a table of variables, or has the architectures in a column `arch`, or is a list of them.

    space: As for `archcast.fit`. By default, architectures are in the space that they look like. Otherwise each column
        of numbers becomes a range well beyond those of training, and any other a list of choices.
    label: What y is. As "accuracy" or "latency_ms", it gets their units, bounds and scales.
    settings: Any keys of a config.

    After `fit`, `model_` is the `archcast.Model`.

    >>> from sklearn.model_selection import cross_val_score
    >>> X = np.random.default_rng(0).uniform(size=(60, 2))
    >>> bool(cross_val_score(Regressor(), X, np.sin(3 * X[:, 0]) + X[:, 1], cv=3).mean() > 0.95)
    True
    """

    def __init__(
        self,
        space: Space | None = None,
        *,
        label: str = "target",
        settings: dict[str, Any] | None = None,
        seed: int = 0,
        threads: int = 0,
    ) -> None:
        self.space = space
        self.label = label
        self.settings = settings
        self.seed = seed
        self.threads = threads

    def fit(self, X: ArrayLike | pd.DataFrame, y: ArrayLike) -> Self:
        rows = self._frame(X, fitting=True)
        check_consistent_length(rows, y)
        self.variables_: dict[str, dict[str, Any]] = {}
        if self.space is None and "arch" not in rows:
            self.variables_ = {str(name): _variable(column) for name, column in _renamed(rows).items()}
        self.model_ = archcast.fit(
            self._in_space(rows).assign(**{self.label: column_or_1d(y, warn=True)}),
            space=self.variables_ or self.space,
            labels=[self.label],
            settings=self.settings,
            seed=self.seed,
            threads=self.threads,
            verbose=False,
        )
        return self

    def predict(self, X: ArrayLike | pd.DataFrame) -> NDArray[np.float64]:
        return self._estimates(X)[:, 0]

    def predict_interval(self, X: ArrayLike | pd.DataFrame) -> NDArray[np.float64]:
        """For each row, the ends of its 90% interval."""
        return self._estimates(X)[:, 1:]

    def _estimates(self, X: ArrayLike | pd.DataFrame) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        rows = self._in_space(self._frame(X, fitting=False))
        predicted = self.model_.predict(rows, threads=self.threads, verbose=False)
        label = next(name for name in self.model_.labels if name != "failure_chance")
        return predicted[[label + ending for ending in ("_pred", "_lo", "_hi")]].to_numpy(float)

    def _frame(self, X: Any, fitting: bool) -> pd.DataFrame:  # noqa: ANN401
        rows = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X).infer_objects()
        if np.ndim(X) == 1 and list(rows.columns) in ([0], [getattr(X, "name", 0)]):
            if pd.api.types.is_numeric_dtype(rows.iloc[:, 0]):
                raise ValueError("X must have two dimensions, unless it is a list of architectures")
            rows.columns = pd.Index(["arch"])
        validate_data(self, rows, reset=fitting, skip_check_array=True)
        return rows

    def _in_space(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Other folds may have values that training did not. They become the nearest number, or a blank choice."""
        if not self.variables_:
            return rows
        given, rows = rows.columns, _renamed(rows)
        for header, (name, variable) in zip(given, self.variables_.items(), strict=True):
            column = rows[name]
            if "choices" in variable:
                column = column.astype(str).where(column.notna())
                strange = column.notna() & ~column.isin(variable["choices"])
                rows[name] = column.mask(strange)
            else:
                strange = (column < variable["low"]) | (column > variable["high"])
                rows[name] = column.astype(float).clip(variable["low"], variable["high"])
            if strange.any():
                example = f"such as {column[strange].iloc[0]}"
                warn(f"column {header!r}: {strange.sum()} values are unlike any in training, {example}")
        return rows


def _renamed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.set_axis(variable_names(rows.columns), axis=1)


def _variable(column: "pd.Series[Any]") -> dict[str, Any]:
    known = column.dropna()
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column) or known.empty:
        return {"choices": sorted(set(known.astype(str))) or ["none"], "optional": True}
    low, high = float(known.min()), float(known.max())
    if low > 0 and high > 100 * low and known.median() < high / 10:
        return {"low": low / 10, "high": high * 10, "log": True, "optional": True}
    margin = (high - low) or abs(high) or 1
    return {"low": low - margin, "high": high + margin, "optional": True}
