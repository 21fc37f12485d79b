"""Times the Python package: a call beside the same call from C, and reading beside symusic and librosa.

    make python && PYTHONPATH=python python bench/peers/from_python.py DATA

All run on one thread. Each figure is the median of 15 rounds or more, in which the sides take turns.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import ctypes
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import symusic

import neuma

# It calls into the package's own copy of the library.
LOOPS = """
#include <neuma/neuma.h>
void run(neuma_runner* runner, const float* x, size_t size, int count) {
  const float* y;
  size_t outputs;
  while (count--) neuma_run(runner, x, size, &y, &outputs);
}
void process(neuma_runner* runner, const float* x, size_t size, int count) {
  float y[64];
  size_t outputs;
  while (count--) neuma_process(runner, x, size, y, 64, &outputs);
}
void predict(neuma_model* model, const float* x, size_t size, int count) {
  const neuma_memory memory[] = {{NEUMA_MODEL, "m", model}, {NEUMA_SAMPLES, "x.wav", x, 4 * size, 16000, 1}};
  neuma_result* result;
  while (count--) {
    neuma_call("{\\"command\\":\\"predict\\",\\"arguments\\":[\\"m\\",\\"x.wav\\"]}", memory, 2, 0, 0, &result);
    neuma_result_free(result);
  }
}
"""

Job = Callable[[int], object]  # Does its work so many times.


def repeated(work: Callable[..., object], *arguments: Any, **settings: Any) -> Job:
    def job(count: int) -> None:
        for _ in range(count):
            work(*arguments, **settings)

    return job


def microseconds(*jobs: Job, rounds: int = 15) -> list[float]:
    def timed(job: Job, count: int) -> float:
        start = time.process_time()
        job(count)
        return (time.process_time() - start) / count * 1e6

    counts = [(timed(job, 1), 1 + int(3_000 / timed(job, 1)))[1] for job in jobs]
    times = [list(map(timed, jobs, counts)) for _ in range(rounds)]
    return list(map(statistics.median, zip(*times, strict=True)))


def calls(data: Path) -> None:
    library = str(Path(neuma.__file__).with_name("libneuma.so"))
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-shared", "-fPIC", "-Ibuild/include", "-o", f"{folder}/loops.so"]
        subprocess.run(["cc", *flags, "-x", "c", "-"], input=LOOPS.encode(), check=True)
        core = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        loops = ctypes.CDLL(f"{folder}/loops.so")
    core.neuma_use_front_ends()

    def in_c(name: str, model: neuma.Model, x: np.ndarray) -> Job:
        file, handle, runner = bytes(model), ctypes.c_void_p(), ctypes.c_void_p()
        assert not core.neuma_load_bytes(file, ctypes.c_size_t(len(file)), ctypes.byref(handle))
        zero, one, size = map(ctypes.c_size_t, (0, 1, x.size))
        assert not core.neuma_runner_new(handle, zero, one, ctypes.byref(runner))
        first = handle if name == "predict" else runner
        return lambda count: getattr(loops, name)(first, x.ctypes, size, count)

    def row(name: str, ours: Job, theirs: Job) -> None:
        python, c = microseconds(ours, theirs, rounds=201)
        print(f"| {name} | {python:.1f} | {c:.1f} | {python - c:.1f} |")

    print("| Call | Python, µs | C, µs | More |")
    x = np.random.default_rng(1).normal(size=(64, 768)).astype(np.float32)
    y = x[:, 0] > 0
    for name, width, flags_of_model in [
        ("8-64-64-2 network", 8, {"epochs": 1}),
        ("768-300-1 network", 768, {"epochs": 1, "layers": "dense 300, relu, dense 1"}),
        ("SVM", 8, {"learner": "svm"}),
    ]:
        model = neuma.train("table", x[:, :width], labels=y, **flags_of_model).model  # type: ignore[arg-type]
        row(f"`run`, {name}", repeated(model.run, x[0, :width]), in_c("run", model, x[0, :width]))
    steps = x[:, :32].reshape(64, 4, 8)
    model = neuma.train("table", steps, labels=y, epochs=1, layers="gru 16 last, dense 2").model
    row(
        "`push`, a step of a GRU",
        repeated(model.stream().push, x[0, :8]),
        in_c("process", model, x[0, :8]),
    )
    model = neuma.train("sound", data / "digits", classes=["0", "1"], epochs=1, report=False).model
    word = neuma.read_audio(data / "digits/1/1_theo_0.wav", rate=16000).samples
    row(
        "`predict`, a spoken word",
        repeated(model.predict, word, 16000),
        in_c("predict", model, word),
    )


def versus(name: str, ours: Job, theirs: Job) -> None:
    own, peer = microseconds(ours, theirs)
    print(f"| {name} | {own:,.1f} | {peer:,.1f} | {peer / own:.1f}x |")


def symusic_arrays(path: str) -> object:
    score: Any = symusic.Score(path, ttype="second")
    return [track.notes.numpy() for track in score.tracks]


def midi(data: Path) -> None:
    print("| MIDI file | neuma, µs | symusic, µs | Ratio |")
    for folder in ("tunes", "chorales", "pop909", "maestro"):
        paths = sorted((data / folder).rglob("*.mid*"), key=lambda path: path.stat().st_size)
        path = str(paths[-1 if folder == "maestro" else len(paths) // 2])
        size = f"{os.path.getsize(path) / 1000:.1f} kB"
        versus(size, repeated(neuma.read_midi, path), repeated(symusic.Score, path))
        notes = repeated(lambda path: neuma.read_midi(path).notes, path)
        versus(f"{size}, to arrays in seconds", notes, repeated(symusic_arrays, path))


def librosa_mel(source: str | np.ndarray) -> object:
    samples = librosa.load(source)[0] if isinstance(source, str) else source
    return librosa.feature.melspectrogram(y=samples, sr=22050)


def mel(data: Path) -> None:
    import soundfile

    print("| Mel spectrogram of | neuma, µs | librosa, µs | Ratio |")
    clip = sorted((data / "ishkur/house").glob("*.ogg"))[0]
    for seconds in (1, 30, 300):
        samples = np.resize(neuma.read_audio(clip, rate=22050, mono=True).samples, 22050 * seconds)
        ours = repeated(neuma.features, "mel", samples, 22050)
        versus(f"{seconds} s of samples", ours, repeated(librosa_mel, samples))
        with tempfile.NamedTemporaryFile(suffix=".wav") as file:
            soundfile.write(file.name, np.resize(samples, (44100 * seconds, 2)), 44100)
            ours = repeated(neuma.features, "mel", file.name)
            versus(f"{seconds} s of CD audio, WAV", ours, repeated(librosa_mel, file.name))


if __name__ == "__main__":
    logging.getLogger("neuma").setLevel(logging.ERROR)
    for part in sys.argv[2:] or ["calls", "midi", "mel"]:
        {"calls": calls, "midi": midi, "mel": mel}[part](Path(sys.argv[1]))
