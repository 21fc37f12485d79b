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


def graph(inputs: list[list[int | None]], *layers: dict[str, Any]) -> dict[str, Any]:
    """A layer that names no input takes the value before it."""
    wired = [e | {"inputs": e["inputs"] or [len(inputs) + n - 1]} for n, e in enumerate(layers)]
    return {"inputs": inputs, "layers": wired}


def random_graphs() -> dict[str, dict[str, Any]]:
    plain = [layer("dense", units=7), layer("batchnorm"), layer("gelu"), layer("dropout")]
    plain += [layer("layernorm", epsilon=0.01), layer("tanh"), layer("dense", units=5)]
    plain += [layer("relu"), layer("sigmoid"), layer("softmax")]
    graphs = {
        "vectors": graph([[6]], *plain),
        "sequences": graph([[None, 6]], *plain),
        "embedding": graph([[3]], layer("embedding", symbols=9, units=4)),
        "attention": graph(
            [[None, 1]],
            layer("projected_embedding", symbols=9, width=3, units=6),
            layer("attention", heads=2, window=5),
            layer("attention", heads=3, window=100),
            layer("unflatten", steps=2),
            layer("dense", units=2),
            layer("last_step"),
        ),
        "branches": graph(
            [[8, 3], [8, 3], [2]],
            layer("dense", 0, units=3),
            layer("dense", 1, units=3) | {"shares": 3},
            layer("add", 0, 3, 4),
            layer("flatten"),
            layer("concatenate", 2, 6, 2),
        ),
        "scatter": graph([[None, 7], [None, 12]], layer("scatter", 0, 1, units=6)),
    }
    for cell, gates in (("elman", 1), ("lstm", 4), ("gru", 3)):
        graphs[f"{cell} projected"] = graph(
            [[None, 4 * gates]], layer(cell, units=4, projected=True)
        )
        for way in ("forward", "reverse", "both"):
            graphs[f"{cell} {way}"] = graph(
                [[None, 3]],
                layer(cell, units=5, direction=way),
                layer(cell, units=4, direction=way, output="last"),
            )
    for padding in ("same", "valid", "causal"):
        for pool in ("max", "avg"):
            graphs[f"conv {padding} {pool}"] = graph(
                [[None, 3]],
                layer("conv", filters=5, width=4, padding=padding, stride=2),
                layer("conv", filters=4, width=3, padding=padding, dilation=2),
                layer(f"{pool}pool", width=2),
                layer(f"{pool}pool", width=3, stride=1),
                layer(f"global{pool}"),
            )
    return graphs


def inputs_for(part: dict[str, Any], time: int) -> list[Any]:
    """Symbols for an embedding, triples for a scatter, else values such as the scaler expects."""
    description = part["settings"]
    arrays = []
    for number, sample in enumerate(description["inputs"]):
        shape = [3, *(size or time for size in sample)]
        x = RANDOM.normal(size=shape)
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
    call = ["./neuma", "import", "x", "--layers", "?", "-o", str(work / "none")]
    message = subprocess.run(call, capture_output=True, text=True, check=False).stderr
    return set(re.findall(r"\w+", message.split("the layers are")[1]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        source = Path(__file__).with_name("network_outputs.cpp")
        flags = ["-std=c++20", "-Ibuild/include", "-o", work / "network_outputs"]
        run(*compiler, source, "build/libneuma.a", *flags)
        graphs = random_graphs()
        covered = {entry["kind"] for each in graphs.values() for entry in each["layers"]}
        assert covered == built_in_kinds(work), covered ^ built_in_kinds(work)
        for name, description in graphs.items():
            model = work / "random.safetensors"
            run(work / "network_outputs", model, json.dumps(description), "", "")
            check(name, model, networks_of(model)[0], work)
        for model in map(Path, sys.argv[1:]):
            for part in networks_of(model):
                check(f"{model.stem}, {part['name']}", model, part, work)


if __name__ == "__main__":
    main()
