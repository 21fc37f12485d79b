"""Neural Amp Modeler's example models, against that library's own output."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

FOLDER = Path(os.environ["DATA"]) / "networks/nam"
INPUT = FOLDER / "input.wav"
UNWRITABLE = {"wavenet_a2_max", "wavenet_condition_dsp"}


def neuma(*words: object) -> None:
    subprocess.run(["./neuma", *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def samples(path: Path) -> NDArray[np.float32]:
    """Of a mono WAV file of floats."""
    data = path.read_bytes()
    return np.frombuffer(data[data.index(b"data") + 8 :], "<f4")


def played(model: Path, work: Path) -> NDArray[np.float32]:
    neuma("run", model, INPUT, "-o", work / "played.wav")
    return samples(work / "played.wav")


def check(source: Path, work: Path) -> None:
    model, written, onnx = (work / f"model.{ending}" for ending in ("safetensors", "nam", "onnx"))
    neuma("import", source, "-o", model)
    neuma("export", model, "-o", onnx)
    (by_onnx,) = onnxruntime.InferenceSession(onnx).run(
        None, {"input": samples(INPUT)[None, :, None]}
    )
    outputs = {"read": played(source, work), "saved": played(model, work), "onnx": by_onnx.ravel()}
    if source.stem not in UNWRITABLE:
        neuma("export", model, "-o", written)
        outputs["written"] = played(written, work)
    expected = samples(source.with_suffix(".wav"))
    errors = {name: np.abs(output - expected).max() for name, output in outputs.items()}
    print(source.name, *(f"{name} {error:.1e}" for name, error in errors.items()))
    assert all(error < 1e-4 for error in errors.values())


sources = sorted(FOLDER.glob("*.nam"))
assert len(sources) == 8
for each in sources:
    with tempfile.TemporaryDirectory() as folder:
        check(each, Path(folder))
