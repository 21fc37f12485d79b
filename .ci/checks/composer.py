"""The 26 features and the composer recipes, on real files."""

import csv
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(os.environ["DATA"])
PIECES = DATA / "composers"
Row = dict[str, Any]


def neuma(*words: object) -> list[Row]:
    output = subprocess.check_output(["./neuma", *map(str, words), "--json"])
    return [json.loads(line) for line in output.splitlines()]


def expect(name: str, value: float, least: float) -> None:
    print(f"{name}: {value:.3f}")
    assert value >= least, f"{name} is below {least}"


def rows_of(path: Path, delimiter: str) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def check_features(folder: Path) -> None:
    neuma("features", "composer", PIECES, "-o", folder / "features.csv")
    ours = {row["file"]: row for row in rows_of(folder / "features.csv", ",")}
    expected = rows_of(PIECES / "features.tsv", "\t")
    names = expected[0].keys() - {"file", "seconds"}
    assert len(names) == 26
    equal = 0
    for row in expected:
        found = ours[str(PIECES / row["file"])]
        equal += all(abs(float(found[name]) - float(row[name])) <= 1e-4 for name in names)
    expect("rows with pretty_midi's features", equal / len(expected), 0.99)


def check_random_split(folder: Path, recipe: str, seeds: int, least: float) -> None:
    call = ["train", recipe, PIECES, "--split", "random", "-o", folder / "model"]
    scores = [neuma(*call, "--seed", seed + 1)[-1]["accuracy"] for seed in range(seeds)]
    expect(f"{recipe}, random split", sum(scores) / seeds, least)


def check_folds() -> None:
    score = neuma("train", "composer", PIECES, "--folds", PIECES / "folds.tsv")[-1]
    expect("composer, accuracy on the folds", score["accuracy"], 0.945)
    expect("composer, macro-F1 on the folds", score["macro_f1"], 0.91)


def check_performances() -> None:
    composers = {
        str(DATA / "maestro" / row["midi_filename"]): row["canonical_composer"].split()[-1]
        for row in rows_of(DATA / "maestro/maestro-v3.0.0.csv", ",")
        if "/" not in row["canonical_composer"]  # An arrangement.
    }
    rows = [
        row for row in neuma("predict", "composer", DATA / "maestro") if row["file"] in composers
    ]
    own = [row for row in rows if composers[row["file"]] in row["scores"]]
    assert len(own) == 96
    right = sum(row["label"] == composers[row["file"]] for row in own)
    expect("the shipped model, on performances", right / len(own), 0.97)
    expect("of those, familiar", sum(not row["unfamiliar"] for row in own) / len(own), 0.92)

    heard = {path.name for path in (DATA / "others").iterdir()} | own[0]["scores"].keys()
    heard |= {"Albéniz", "Rachmaninoff", "Scriabin"}  # Their folders are spelled otherwise.
    new = [row for row in rows if composers[row["file"]] not in heard]
    assert len(new) == 77
    marked = [row for row in new if row["unfamiliar"]]
    expect("composers new to it, unfamiliar", len(marked) / len(new), 0.6)
    assert all(row["scores"][row["label"]] <= 0.63 for row in marked)


with tempfile.TemporaryDirectory() as temporary:
    check_features(Path(temporary))
    check_random_split(Path(temporary), "composer-svm", 5, 0.86)
    check_random_split(Path(temporary), "composer-lstm", 1, 0.80)
    check_random_split(Path(temporary), "composer-cnn", 1, 0.86)
    check_random_split(Path(temporary), "composer", 5, 0.96)
check_folds()
check_performances()
