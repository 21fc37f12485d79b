"""Sets the classic learners and UMAP beside scikit-learn and umap-learn, on real data.

    python tests/oracles/classic_on_composers.py ./neuma composers

The folder holds features.tsv and folds.tsv. The exit status is 1 if a figure is out of bounds.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import umap
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.manifold import trustworthiness
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

Row = dict[str, str]

# neuma's flags, the peer, and whether predictions must agree or only accuracies.
LEARNERS = [
    ("svm", SVC(), True),
    ("svm --kernel linear", SVC(kernel="linear"), True),
    ("lda", LinearDiscriminantAnalysis(), True),
    ("forest", RandomForestClassifier(random_state=0), False),
    ("boosting", HistGradientBoostingClassifier(random_state=0), False),
]


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def values(rows: list[Row]) -> Any:
    return np.array([[float(v) for name, v in row.items() if name != "label"] for row in rows])


def neuma(*words: object) -> list[Any]:
    command = [sys.argv[1], *map(str, words), "--json", "--threads", "1"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def compare_learners(folds: list[list[Row]], work: Path) -> bool:
    passed = True
    truth = np.array([row["label"] for fold in folds for row in fold])
    for flags, peer, must_agree in LEARNERS:
        ours, theirs = [], []
        for test in folds:
            training = [row for fold in folds if fold is not test for row in fold]
            write(work / "training.csv", training)
            write(work / "test.csv", test)
            model = work / "model.safetensors"
            neuma(
                "train",
                "table",
                work / "training.csv",
                "--test-share",
                0,
                "-o",
                model,
                "--learner",
                *flags.split(),
            )
            ours += [line["label"] for line in neuma("predict", model, work / "test.csv")]
            fitted = make_pipeline(StandardScaler(), peer).fit(
                values(training), [row["label"] for row in training]
            )
            theirs += list(fitted.predict(values(test)))
        agreement = np.mean(np.array(ours) == theirs)
        own, other = np.mean(truth == ours), np.mean(truth == theirs)
        print(f"{flags}: accuracy {own:.4f}, scikit-learn {other:.4f}, same answer {agreement:.4f}")
        passed &= bool(agreement >= 0.995 if must_agree else own >= other - 0.015)
    return passed


def compare_umap(rows: list[Row], work: Path) -> bool:
    write(work / "all.csv", rows)
    x = StandardScaler().fit_transform(values(rows))
    umap.UMAP(random_state=0).fit(x)  # Compiles it.
    start = time.perf_counter()
    theirs = umap.UMAP(random_state=1).fit_transform(x)
    middle = time.perf_counter()
    ours = np.array([[line["x"], line["y"]] for line in neuma("map", work / "all.csv")])
    end = time.perf_counter()
    own, other = (trustworthiness(x, places, n_neighbors=15) for places in (ours, theirs))
    print(
        f"UMAP: trustworthiness {own:.4f} in {end - middle:.2f} s, umap-learn {other:.4f} in {middle - start:.2f} s"
    )
    return bool(own >= other - 0.02)


def main() -> None:
    folder = Path(sys.argv[2])
    rows = {}
    for row in read(folder / "features.tsv"):
        file = row.pop("file")
        del row["seconds"]
        rows[file] = row | {"label": file.split("/")[0]}
    folds: dict[str, list[Row]] = {}
    for entry in read(folder / "folds.tsv"):
        if entry["file"] in rows:
            folds.setdefault(entry["fold"], []).append(rows[entry["file"]])
    print(f"{len(rows)} rows, {sum(map(len, folds.values()))} of them in {len(folds)} folds")
    with tempfile.TemporaryDirectory() as work:
        passed = [
            compare_learners(list(folds.values()), Path(work)),
            compare_umap(list(rows.values()), Path(work)),
        ]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
