#!/usr/bin/env python3
"""Check that ONNX Runtime gives neuma's outputs, within 1e-4, on synthetic inputs.

    python tests/oracles/onnx_runtime.py [MODEL...]

Run it from the repository's root, after `make`. It checks random networks that between them have
every built-in layer, then each network of the given models. `scripts/same_bits.py --keep` writes a
model of every recipe.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from safetensors import safe_open
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(1)


def layer(kind: str, *inputs: int, **settings: Any) -> dict[str, Any]:
    return {"kind": kind, "inputs": list(inputs), "settings": settings}


def graph(inputs: list[list[int | None]], *layers: dict[str, Any]) -> str:
    return json.dumps({"inputs": inputs, "layers": layers})


def random_networks() -> list[str]:
    """The rows of the layers' tests, and the graphs that a row cannot say."""
    rows = re.findall(r'"([^"]+)"', Path("tests/support/layer_cases.h").read_text())
    return [
        *rows,
        "globalavg, batchnorm, prelu 6, layernorm 0.01, slice 1 5, max, pad 1 1 edge, softmax",
        "elman 5 reverse, lstm 4 both, gru 4 reverse last",
        "conv 5 4 same stride=2, conv 4 3 same dilation=2, maxpool 3 1",
        "dense 8, lstm 2 projected, dense 3, elman 3 projected",
        "primedlstm 5, primedlstm 3 last",
        graph([[3]], layer("embedding", 0, symbols=9, units=4)),
        graph([[None, 1]], layer("projected_embedding", 0, symbols=9, width=3, units=6)),
        graph([[None, 7], [None, 12]], layer("scatter", 0, 1, units=6)),
        graph(
            [[8, 3], [8, 3], [2]],
            layer("dense", 0, units=3),
            layer("dense", 1, units=3) | {"shares": 3},
            layer("add", 0, 3, 4),
            layer("flatten", 5),
            layer("concatenate", 2, 6, 2),
        ),
    ]


def inputs_for(part: dict[str, Any], time: int) -> list[Any]:
    """Symbols for an embedding, triples for a scatter, else values such as the scaler expects."""
    description = part["settings"]
    arrays = []
    for number, sample in enumerate(description["inputs"]):
        shape = [3, *(size or time for size in sample)]
        x: Any = RANDOM.normal(size=shape)
        if number == 0 and "scaler" in part:
            x = x * part["scaler"]["deviation"] + part["scaler"]["mean"]
        for entry in description["layers"]:
            if entry["kind"].endswith("embedding") and entry["inputs"] == [number]:
                least = -1 if entry["kind"] == "embedding" else 0
                x = RANDOM.integers(least, entry["settings"]["symbols"], shape)
            if entry["kind"] == "scatter" and entry["inputs"][1] == number:
                x = RANDOM.choice([-1, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 5], shape)
        arrays.append(x.astype(np.float32))
    return arrays


def networks_of(model: Path) -> list[dict[str, Any]]:
    with safe_open(model, "numpy") as file:
        return [p for p in json.loads(file.metadata()["parts"]) if p["kind"] == "network"]


def run(*words: object) -> None:
    subprocess.run([*map(str, words)], check=True, stdout=subprocess.DEVNULL)


def check(name: str, model: Path, part: dict[str, Any], work: Path) -> None:
    run("./neuma", "export", model, "--part", part["name"], "-o", work / "model.onnx")
    onnx.checker.check_model(work / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(work / "model.onnx", options)
    for time in (31, 70):
        arrays = inputs_for(part, time)
        save_file({str(n): x for n, x in enumerate(arrays)}, work / "x")
        run(work / "network_outputs", model, part["name"], work / "x", work / "y")
        theirs = session.run(None, {i.name: x for i, x in zip(session.get_inputs(), arrays)})[0]
        difference = np.abs(theirs.ravel() - np.fromfile(work / "y", np.float32)).max()
        assert difference < 1e-4, f"{name}: the outputs differ by {difference}"
    print(f"{name}: {difference:.1e}")


def built_in_kinds(work: Path) -> set[str]:
    """The error for an unknown layer lists them."""
    call = ["./neuma", "import", "x", "--layers", "?", "-o", str(work / "none.safetensors")]
    message = subprocess.run(call, capture_output=True, text=True, check=False).stderr
    return set(re.findall(r"\w+", message.split("the layers are")[1]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        source = Path(__file__).with_name("network_outputs.cpp")
        flags = ["-std=c++20", "-Ibuild/include", "-o", work / "network_outputs"]
        run(*compiler, source, "build/libneuma.a", *flags)
        covered = set()
        for text in random_networks():
            model = work / "random.safetensors"
            run(work / "network_outputs", model, text)
            part = networks_of(model)[0]
            covered |= {entry["kind"] for entry in part["settings"]["layers"]}
            check(text, model, part, work)
        assert covered == built_in_kinds(work), covered ^ built_in_kinds(work)
        for model in map(Path, sys.argv[1:]):
            for part in networks_of(model):
                check(f"{model.stem}, {part['name']}", model, part, work)


if __name__ == "__main__":
    main()
