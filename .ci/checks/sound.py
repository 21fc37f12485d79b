"""The recipe `sound` on an unheard speaker: its accuracy, other rates, ONNX Runtime and a stream."""

import json
import os
import subprocess
import tempfile
import wave
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

DIGITS = Path(os.environ["DATA"]) / "digits"
SPEAKER = "theo"  # The quietest.
Samples = NDArray[np.float32]


def neuma(*words: object) -> list[dict[str, Any]]:
    call = ["./neuma", *map(str, words), "--json", "--threads", "1"]
    done = subprocess.run(call, capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read(path: Path) -> Samples:
    with wave.open(str(path)) as file:
        return (np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768).astype(np.float32)


def pcm(samples: Samples) -> bytes:
    return bytes(np.round(32768 * samples).astype("<i2").tobytes())


def write(path: Path, samples: Samples, rate: int) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm(samples))
    return path


def check_other_rate(model: Path, clips: list[Path], work: Path) -> None:
    """NumPy resamples, so that an error of our own resampler cannot cancel."""
    copies = []
    for clip in clips:
        x = np.pad(read(clip), 400)
        y = 6 * np.fft.irfft(np.fft.rfft(x), 6 * len(x))
        copies.append(write(work / clip.name, y.astype(np.float32), 48000))
    pairs = zip(neuma("predict", model, *clips), neuma("predict", model, *copies), strict=True)
    kept = np.mean([a["label"] == b["label"] for a, b in pairs])
    print(f"labels kept at 48 kHz: {kept:.2f}")
    assert kept >= 0.9


def check_onnx(model: Path, clips: list[Path], work: Path) -> None:
    a, b = read(clips[0]), read(clips[-1])
    silence = np.zeros(8000, np.float32)
    hiss = np.random.default_rng(1).normal(0, 1e-3, 8000).astype(np.float32)
    made = [np.r_[silence, a, silence, b], a + 0.1, np.r_[hiss, b, hiss], hiss, silence]
    paths = clips + [write(work / f"{n}.wav", x, 8000) for n, x in enumerate(made)]
    neuma("export", model, "-o", work / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(work / "model.onnx"), options)
    worst = 0.0
    for path, answer in zip(paths, neuma("predict", model, *paths), strict=True):
        ours = np.array(list(answer["scores"].values())) * (answer["label"] is not None)
        x = read(path)
        batch = np.stack([np.pad(x, (0, 77)), np.pad(x, (77, 0))])
        for rows in [x[None]] if abs(x.mean()) > 0.05 else [x[None], batch]:
            worst = max(worst, np.abs(session.run(None, {"input": rows})[0] - ours).max())
    print(f"ONNX Runtime differs by {worst:.1e}")
    assert worst < 1e-4


def check_c_and_stream(model: Path, clip: Path) -> None:
    label = neuma("predict", model, clip)[0]["label"]
    said = subprocess.check_output(["examples/embed", model, clip], text=True)
    assert said.startswith(f"{clip}: {label} "), said
    heard = subprocess.check_output(["examples/stream", model, "8000", "1"], input=pcm(read(clip)))
    assert f"so far: {label} " in heard.decode().splitlines()[-1], heard


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for clip in DIGITS.glob("*/*.wav"):
            folder = work / ("unheard" if SPEAKER in clip.name else "heard") / clip.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / clip.name).symlink_to(clip.resolve())
        model = work / "model.safetensors"
        score = neuma("train", "sound", work / "heard", "--test", work / "unheard", "-o", model)[0]
        print(f"accuracy for {SPEAKER}: {score['accuracy']:.3f}")
        assert score["accuracy"] >= 0.9
        clips = sorted(DIGITS.glob(f"*/*_{SPEAKER}_[0-2].wav"))
        check_other_rate(model, clips, work)
        check_onnx(model, clips, work)
        check_c_and_stream(model, clips[0])


main()
