"""The learners of `neuma train table`, as estimators of scikit-learn.

from neuma.sklearn import Classifier

Classifier(learner="svm", cost=10).fit(X, y).predict_proba(unseen)
Classifier(layers="dense 64, relu, dense 3").fit(X, y)
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._commands import train
from ._library import Error

__all__ = ["Classifier", "Regressor"]

_INPUTS = {"dtype": (np.float64, np.float32), "allow_nd": True}


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        learner: str = "network",
        *,
        layers: str | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch: int | None = None,
        rate: float | None = None,
        precision: str | None = None,
        kernel: str | None = None,
        cost: float | None = None,
        gamma: float | None = None,
        trees: int | None = None,
        leaf_rows: int | None = None,
        balance: str | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.learner = learner
        self.layers = layers
        self.epochs = epochs
        self.patience = patience
        self.batch = batch
        self.rate = rate
        self.precision = precision
        self.kernel = kernel
        self.cost = cost
        self.gamma = gamma
        self.trees = trees
        self.leaf_rows = leaf_rows
        self.balance = balance
        self.seed = seed
        self.threads = threads

    def _train(self, X: NDArray[Any], y: NDArray[Any], task: str) -> None:
        # The caller has chosen the rows and the columns, so none is held out or left out.
        settings = self.get_params() | dict(
            test_share=0, split="random", columns=range(X.shape[-1])
        )
        result = train("table", X, labels=y, task=task, report=False, **settings)
        self.model_, self.history_ = result.model, result.history

    def _scores(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **_INPUTS)
        return self.model_.scores(rows, threads=self.threads)


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Any learner: "network", "svm", "sparse-svm", "lda", "forest" or "boosting".

    The parameters are the flags of `neuma train table`, and None is a flag's default. X is
    [samples, columns], or [samples, steps, columns] for `layers` that take sequences.
    After `fit`, `model_` is the `neuma.Model`, whose labels are the places in `classes_`, and
    `history_` has a network's learning curve.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns from all the rows."""
        rows, labels = validate_data(self, X, y, **_INPUTS)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise Error("y has only one class, and training needs two")
        self._train(rows, numbers, "classify")
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """[samples, classes]"""
        scores = self._scores(X)
        scores /= scores.sum(axis=1, keepdims=True)  # They sum to 1 only as closely as floats do.
        return scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each sample."""
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """The learners "network", "svm", "forest" and "boosting". A network may have several targets.

    The parameters and attributes are those of `Classifier`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns from all the rows."""
        several = self.learner == "network"
        rows, targets = validate_data(self, X, y, multi_output=several, y_numeric=True, **_INPUTS)
        self._train(rows, targets.astype(np.float64), "regress")
        self._target_shape = targets.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The targets, in the shape that `fit` was given."""
        return self._scores(X).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.learner == "network"
        return tags
