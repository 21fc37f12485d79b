"""Python's safetensors opens our model files, and NumPy gets our scores from what it finds there."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from safetensors import safe_open


def neuma(*words: object) -> str:
    return subprocess.check_output(["./neuma", *map(str, words)], text=True)


for shipped in Path("tasks").glob("*/*.safetensors"):
    with safe_open(shipped, "numpy") as file:
        assert sum(file.get_tensor(name).size for name in file.keys()) > 0, shipped

data = Path(os.environ["DATA"], "ishkur")
clip = min((data / "house").glob("*.ogg"))
with tempfile.TemporaryDirectory() as folder:
    model, features = Path(folder, "model.safetensors"), Path(folder, "beat.npy")
    neuma("train", "genre-mlp", data, "--classes", "house,jungle", "--epochs", 2, "-o", model)
    neuma("features", "beat", clip, "-o", features)
    with safe_open(model, "numpy") as file:
        scaler = json.loads(file.metadata()["parts"])[0]["scaler"]
        x = (np.load(features).ravel() - scaler["mean"]) / scaler["deviation"]
        for layer in "network.0", "network.2":
            z = file.get_tensor(f"{layer}.weight") @ x + file.get_tensor(f"{layer}.bias")
            x = 1 / (1 + np.exp(-z))
    ours = json.loads(neuma("predict", model, clip, "--json"))["scores"]["jungle"]
assert abs(x[0] - ours) < 1e-5, (x[0], ours)
