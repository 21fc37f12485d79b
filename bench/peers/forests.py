"""Times trees on synthetic tables beside LightGBM, scikit-learn and shap: forests.py [REGEX]

neuma's time is its whole command. A peer's is reading, fitting and scoring, within a running
Python. Both learn from the same rows, and are scored on the same others, by accuracy or R2.
"""

import json
import os
import re
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from sklearn import ensemble
from threadpoolctl import threadpool_limits

FOLDER = Path(os.environ.get("TABLES", "build/compare/forests"))
ROUNDS = int(os.environ.get("ROUNDS", "3"))
FOREST, PRUNED_FOREST = 2, 16  # Trees. Time is in proportion to them, and scikit-learn's is long.
LEAF_ROWS = 50  # Of a pruned forest, whose accuracy LightGBM's can reach.


class Kind(NamedTuple):
    rows: int
    columns: int
    classes: int  # Zero for regression.
    rounds: int = 100
    categories: tuple[int, ...] = ()  # With these, it is a CSV file, and has gaps too.


KINDS = {
    "two_classes": Kind(1_000_000, 28, 2),
    "five_classes": Kind(1_000_000, 10, 5, rounds=30),
    "regression": Kind(1_000_000, 20, 0),
    "wide": Kind(200_000, 200, 2, rounds=50),
    "categories": Kind(1_000_000, 10, 2, categories=(4, 8, 12, 30)),
}
Job = Callable[[], float]  # Gives its score.


def files_of(name: str, part: str) -> list[Path]:
    endings = [".csv"] if KINDS[name].categories else ["_x.npy", "_y.npy"]
    return [FOLDER / f"{name}_{part}{ending}" for ending in endings]


def write_table(name: str) -> None:
    """The answer is that of a random network on the first 20 columns, plus noise."""
    rows, columns, classes, _, categories = KINDS[name]
    random = np.random.default_rng(1)
    total, used, outputs = rows + rows // 10, min(columns, 20), max(classes, 1)
    x = random.standard_normal((total, columns), np.float32)
    weights = random.standard_normal((used, 16)) * (random.random((used, 16)) < 0.3) * 2 / used**0.5
    scores = np.tanh(x[:, :used] @ weights + random.standard_normal(16) / 2)
    scores = scores @ random.standard_normal((16, outputs))
    scores += random.standard_normal(scores.shape) / 2
    table = pd.DataFrame(x).add_prefix("f")
    for i, count in enumerate(categories):
        codes = random.integers(count, size=total)
        scores += random.standard_normal((count, outputs))[codes] / 2
        table[f"c{i}"] = np.array([f"kind{k}" for k in range(count)])[codes]
        table.loc[random.random(total) < 0.1, f"f{i}"] = np.nan
    y = (scores - scores.mean(0)).argmax(1) if classes else scores[:, 0].astype(np.float32)
    for part, some in (("train", slice(rows)), ("test", slice(rows, None))):
        paths = files_of(name, part)
        if categories:
            table.assign(label=y)[some].to_csv(paths[0], index=False)
        else:
            np.save(paths[0], x[some])
            np.save(paths[1], y[some])


def neuma(*words: object) -> Any:
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def ours(name: str, threads: int, *flags: object) -> float:
    train, test = files_of(name, "train"), files_of(name, "test")
    labels = ["--labels", train[1], "--test-labels", test[1]] if len(train) > 1 else []
    output = ["-o", os.devnull, "--threads", threads]
    result = neuma("train", "table", train[0], "--test", test[0], *labels, *output, *flags)[-1]
    return float(result["accuracy" if KINDS[name].classes else "r2"])


def theirs(name: str, threads: int, make: Callable[[], Any], one_hot: bool = False) -> float:
    def read(part: str) -> tuple[Any, Any]:
        paths = files_of(name, part)
        if len(paths) > 1:
            return np.load(paths[0]), np.load(paths[1])
        table = pd.read_csv(paths[0], dtype={f"c{i}": "category" for i in range(9)})
        y = table.pop("label")
        return pd.get_dummies(table) if one_hot else table, y

    with threadpool_limits(threads):
        return float(make().fit(*read("train")).score(*read("test")))


def contests(name: str, threads: int) -> dict[str, dict[str, Job]]:
    _, columns, classes, rounds, categories = KINDS[name]
    role = "Classifier" if classes else "Regressor"
    light = partial(getattr(lightgbm, f"LGBM{role}"), n_jobs=threads, verbose=-1)
    boosted = partial(getattr(ensemble, f"HistGradientBoosting{role}"), early_stopping=False)
    forest = partial(getattr(ensemble, f"RandomForest{role}"), FOREST, n_jobs=threads)
    bagged = partial(
        light,
        boosting_type="rf",
        n_estimators=PRUNED_FOREST,
        num_leaves=1 << 14,
        min_child_samples=LEAF_ROWS,
        subsample=0.632,
        subsample_freq=1,
        feature_fraction_bynode=(columns + len(categories)) ** -0.5 if classes else 1,
    )
    peer = partial(partial, theirs, name, threads)
    own = partial(partial, ours, name, threads, "--learner")
    return {
        "boosting": {
            "neuma": own("boosting", "--trees", rounds),
            "LightGBM": peer(partial(light, n_estimators=rounds)),
            "LightGBM-int": peer(partial(light, n_estimators=rounds, use_quantized_grad=True)),
            "LightGBM-GOSS": peer(partial(light, n_estimators=rounds, data_sample_strategy="goss")),
            "scikit-learn": peer(partial(boosted, max_iter=rounds)),
        },
        "pruned_forest": {
            "neuma": own("forest", "--trees", PRUNED_FOREST, "--leaf-rows", LEAF_ROWS),
            "LightGBM": peer(bagged),
        },
        "forest": {
            "neuma": own("forest", "--trees", FOREST),
            "scikit-learn": peer(forest, one_hot=True),
        },
    }


def trees_for_shap(path: Path) -> dict[str, Any]:
    """A model of two classes, as `shap.TreeExplainer` takes it. Its output is that of class 1."""
    data = path.read_bytes()
    (length,) = struct.unpack("<Q", data[:8])
    arrays = {
        key.split(".")[1]: np.frombuffer(
            data[8 + length :][slice(*entry["data_offsets"])],
            {"I32": np.int32, "F32": np.float32}[entry["dtype"]],
        )
        for key, entry in json.loads(data[8 : 8 + length]).items()
        if "." in key
    }
    leaves = arrays["features"] < 0
    values = np.zeros((len(leaves), 1))
    values[leaves] = arrays["values"].reshape(leaves.sum(), -1)[:, -1:]
    left = np.where(leaves, -1, arrays["next"])
    nodes = {
        "children_left": left,
        "children_right": np.where(leaves, -1, left + 1),
        "children_default": left,
        "features": arrays["features"],
        "thresholds": arrays["thresholds"].astype(float),
        "values": values,
        "node_sample_weight": arrays["covers"].astype(float),
    }
    ends = arrays["sizes"].cumsum()
    spans = [slice(end - size, end) for end, size in zip(ends, arrays["sizes"], strict=True)]
    return {"trees": [{key: column[span] for key, column in nodes.items()} for span in spans]}


def explanations(learner: str, trees: int, threads: int) -> dict[str, Job]:
    """Both explain the same trees on 10,000 rows. The score is the sum of the mean |SHAP|."""
    x, y = (np.load(path)[:10_000] for path in files_of("two_classes", "test"))
    rows, labels, model = FOLDER / "x.npy", FOLDER / "y.npy", FOLDER / f"{learner}.safetensors"
    np.save(rows, x)
    np.save(labels, y)
    flags = ["--learner", learner, "--trees", trees, "--test-share", 0]
    neuma("train", "table", rows, "--labels", labels, *flags, "-o", model)

    def own() -> float:
        command = ["./neuma", "explain", str(model), str(rows), "--json", f"--threads={threads}"]
        last = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]
        return float(sum(json.loads(last)["mean_abs_shap"]))

    import shap  # It takes seconds to load.

    def peer() -> float:
        values = shap.TreeExplainer(trees_for_shap(model)).shap_values(x, check_additivity=False)
        return float(np.abs(values).mean(0).sum())

    return {"neuma": own, "shap": peer}


def compare(title: str, make: Callable[[], dict[str, Job]], sides: list[str]) -> None:
    wanted = [side for side in sides if re.search((sys.argv[1:] or [""])[0], f"{title} {side}")]
    jobs = make() if wanted else {}
    times: dict[str, list[float]] = {side: [] for side in wanted}
    scores = {}
    for side in wanted * ROUNDS:
        start = time.perf_counter()
        scores[side] = jobs[side]()
        times[side].append(time.perf_counter() - start)
    for side, seconds in times.items():
        figures = f"{statistics.median(seconds):7.2f} s, score {scores[side]:.4f}"
        print(f"{title:32}{side:14}{figures}", flush=True)


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in KINDS:
        if not files_of(name, "test")[-1].exists():
            write_table(name)
    for threads in (1, 2):
        for name in KINDS:
            for learner, jobs in contests(name, threads).items():
                compare(f"{learner} {name} {threads}", jobs.copy, list(jobs))
        for learner, trees in (("boosting", 100), ("forest", 4)):
            make = partial(explanations, learner, trees, threads)
            compare(f"explain {learner} {threads}", make, ["neuma", "shap"])


main()
