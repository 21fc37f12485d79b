"""neuma import, on files that the safetensors library wrote.

tests/oracles/pytorch_import.py recorded the weights and PyTorch's outputs.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

FIXTURE = "tests/fixtures/state_dicts.safetensors"


def neuma(*words: object) -> list[Any]:
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def check(name: str, flags: list[str], work: Path) -> None:
    arrays, prefix = load_file(FIXTURE), f"{name}.weights."
    weights = {key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)}
    np.save(work / "x.npy", arrays[f"{name}.x"])
    for precision, tolerance in (("float32", 1e-5), ("float64", 1e-5), ("float16", 2e-2)):
        cast = {k: x.astype(precision) if x.dtype.kind == "f" else x for k, x in weights.items()}
        save_file(cast, work / "weights.safetensors")
        neuma("import", work / "weights.safetensors", *flags, "-o", work / "model")
        rows = neuma("predict", work / "model", work / "x.npy")
        scores = np.array([list(row["scores"].values()) for row in rows])
        difference = np.abs(scores - arrays[f"{name}.y"]).max()
        print(f"{name}, {precision}: {difference:.1e}")
        assert difference < tolerance


with safe_open(FIXTURE, "numpy") as file, tempfile.TemporaryDirectory() as folder:
    for case, words in sorted(file.metadata().items()):
        check(case, json.loads(words), Path(folder))
