"""Sets each learner of `train table` beside scikit-learn, on a table with categories and gaps.

    python tests/oracles/mixed_table.py ./neuma penguins.csv species

Both get the same five stratified folds. The exit status is 1 if they differ by over two points.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

PEERS = {
    "network": MLPClassifier((64, 64), max_iter=1000, random_state=0),
    "svm": SVC(),
    "sparse-svm": LinearSVC(),
    "lda": LinearDiscriminantAnalysis(),
    "forest": RandomForestClassifier(random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
}


def pipeline(inputs: pd.DataFrame, learner: Any) -> Any:
    numbers = list(inputs.select_dtypes("number").columns)
    words = [name for name in inputs.columns if name not in numbers]
    encoding = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    )
    return make_pipeline(encoding, learner)


def main() -> int:
    neuma, path, target = sys.argv[1:]
    table = pd.read_csv(path)
    inputs, labels = table.drop(columns=target), table[target]
    folds: Any = np.zeros(len(table), dtype=int)
    splitter = StratifiedKFold(5, shuffle=True, random_state=0)
    for fold, (_, held_out) in enumerate(splitter.split(inputs, labels)):
        folds[held_out] = fold

    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "folds.npy"
        np.save(saved, folds)
        for name, peer in PEERS.items():
            call = [neuma, "train", "table", path, "--target", target, "--learner", name]
            output = subprocess.run(
                [*call, "--folds", str(saved), "--json"], check=True, capture_output=True
            )
            ours = json.loads(output.stdout)["accuracy"]
            answers = cross_val_predict(
                pipeline(inputs, peer), inputs, labels, cv=PredefinedSplit(folds)
            )
            theirs = float(np.mean(answers == labels))
            worst = max(worst, abs(ours - theirs))
            print(f"| `{name}` | {ours:.3f} | `{type(peer).__name__}` | {theirs:.3f} |")
    return int(worst > 0.02)


if __name__ == "__main__":
    sys.exit(main())
