"""Writes tests/nn/classic/expected.safetensors: scikit-learn's results on small synthetic data."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.svm import SVC, SVR, LinearSVC

Arrays = dict[str, NDArray[np.float64]]

rng = np.random.default_rng(0)
TRAINING, UNSEEN = 240, 40
all_labels = rng.choice(3, TRAINING + UNSEEN, p=[0.5, 0.3, 0.2])
centres = rng.normal(size=(3, 5)) * [1.5, 1, 1, 0.3, 0]
rows = (
    (centres[all_labels] + rng.normal(size=(len(all_labels), 5))).astype(np.float32).astype(float)
)
x, unseen, labels = rows[:TRAINING], rows[TRAINING:], all_labels[:TRAINING]
targets = 50 + 10 * np.sin(x[:, 0]) + 4 * x[:, 1] + rng.normal(size=TRAINING)


def machines() -> Arrays:
    found = {}
    for kernel in ("rbf", "linear"):
        svc = SVC(
            C=2, kernel=kernel, class_weight="balanced", decision_function_shape="ovo", tol=1e-6
        )
        found[f"svm_{kernel}"] = svc.fit(x, labels).decision_function(unseen)
        found[f"votes_{kernel}"] = svc.predict(unseen)
        svr = SVR(C=2, kernel=kernel, tol=1e-6).fit(x, (targets - targets.mean()) / targets.std())
        found[f"svr_{kernel}"] = svr.predict(unseen) * targets.std() + targets.mean()
    decisions = []
    for a, b in ((0, 1), (0, 2), (1, 2)):
        pair = np.isin(labels, (a, b))
        linear = LinearSVC(C=0.5, loss="hinge", tol=1e-6, max_iter=10**6, random_state=0)
        decisions.append(
            linear.fit(x[pair].clip(0), labels[pair] == a).decision_function(unseen.clip(0))
        )
    return found | {"sparse_svm": np.stack(decisions, axis=1)}


def projections() -> Arrays:
    lda = LinearDiscriminantAnalysis().fit(x, labels)
    pca = PCA(3).fit(x)
    return {
        "lda_coefficients": lda.coef_,
        "lda_intercepts": lda.intercept_,
        "lda": lda.predict_proba(unseen),
        "pca": pca.transform(unseen),
        "pca_shares": pca.explained_variance_ratio_,
    }


def trees() -> Arrays:
    forest = RandomForestClassifier(3000, random_state=0).fit(x, labels)
    found = {
        "forest": forest.predict_proba(unseen),
        "forest_importance": forest.feature_importances_,
    }
    found["forest_values"] = (
        RandomForestRegressor(3000, random_state=0).fit(x, targets).predict(unseen)
    )
    # Boosting draws nothing at random, and with under 256 rows the bins lose nothing.
    for name, y in (("boosted_3", labels), ("boosted_2", labels == 1)):
        boosted = HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=3, l2_regularization=1)
        found[name] = boosted.fit(x, y).predict_proba(x[:UNSEEN])
    regressor = GradientBoostingRegressor(
        n_estimators=8, max_leaf_nodes=4, min_samples_leaf=20, random_state=0
    )
    found["boosted_values"] = regressor.fit(x, targets).predict(unseen)
    return found


if __name__ == "__main__":
    arrays = {"x": x, "unseen": unseen, "labels": labels, "targets": targets}
    arrays |= machines() | projections() | trees()
    save_file(
        {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()},
        Path(__file__).parents[1] / "nn/classic/expected.safetensors",
    )
