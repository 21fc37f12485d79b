"""The classic learners, explain and map, on real files.

The peers' figures are those that tests/oracles/classic_on_composers.py prints.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(os.environ["DATA"])
COMPOSERS = DATA / "composers"


def neuma(*words: object) -> list[Any]:
    """Status 1 is allowed: some files are meant to be refused."""
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=False)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def at_least(name: str, value: float, least: float) -> None:
    print(f"{name}: {value:.4f}")
    assert value >= least, f"{name} is below {least}"


def nearest_first(points: Any) -> Any:
    squares = (points**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    return distances.argsort(axis=1)


def trustworthiness(x: Any, places: Any, k: int = 15) -> float:
    """1, less a penalty for each neighbour on the map by how far it is from being one in `x`."""
    ranks = np.take_along_axis(
        nearest_first(x).argsort(axis=1) + 1, nearest_first(places)[:, :k], 1
    )
    return float(1 - 2 * (ranks - k).clip(0).sum() / (len(x) * k * (2 * len(x) - 3 * k - 1)))


def check_learners_and_umap(work: Path) -> None:
    header, *rows = [
        line.split("\t")[:27]
        for line in (COMPOSERS / "features.tsv").read_text("utf-8").splitlines()
    ]
    table = work / "features.tsv"
    labelled = [[*header, "label"]] + [[*row, row[0].split("/")[0]] for row in rows]
    table.write_text("".join("\t".join(row) + "\n" for row in labelled), "utf-8")
    for learner, peer, slack in (
        ("svm", 0.9074, 0.005),
        ("lda", 0.8928, 0.005),
        ("forest", 0.9128, 0.015),
        ("boosting", 0.9028, 0.015),
    ):
        result = neuma(
            "train", "table", table, "--learner", learner, "--folds", COMPOSERS / "folds.tsv"
        )
        at_least(learner, result[-1]["accuracy"], peer - slack)

    x = np.array([row[1:] for row in rows], float)
    places = np.array([[line["x"], line["y"]] for line in neuma("map", table)])
    at_least("UMAP", trustworthiness((x - x.mean(axis=0)) / x.std(axis=0), places), 0.9647 - 0.02)


def check_explanations(work: Path) -> None:
    for recipe in ("composer-forest", "composer-svm"):
        model = work / "model.safetensors"
        neuma("train", recipe, COMPOSERS, "-o", model)
        explained = neuma("explain", model, COMPOSERS / "Chopin")[:-1]
        worst = max(
            abs(line["base"][label] + sum(line["shap"][label]) - score)
            for line, prediction in zip(
                explained, neuma("predict", model, COMPOSERS / "Chopin"), strict=True
            )
            for label, score in prediction["scores"].items()
        )
        print(f"{recipe}: SHAP values add up to within {worst:.1e}")
        assert worst < 1e-5


def check_page(work: Path) -> None:
    at_least(
        "songs mapped",
        sum("x" in line for line in neuma("map", DATA / "songs", "--report", work / "map.html")),
        2889,
    )
    assert (work / "map.html").stat().st_size < 5e6


with tempfile.TemporaryDirectory() as folder:
    check_learners_and_umap(Path(folder))
    check_explanations(Path(folder))
    check_page(Path(folder))
