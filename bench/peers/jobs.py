"""Times whole jobs, from files on disk to the result, with their peak memory.

    jobs.py DATA [--ours]

DATA holds the sets of docs/data.md. Some are also run at ten times their size, through links.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np


def run(command: list[str], repeats: int) -> tuple[float, float]:
    """The median time in seconds, and the peak memory in MB as GNU time finds it."""
    results = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        # 1 is neuma's status for a folder with an unreadable file in it, which the corpora have.
        if done.returncode > (1 if {"train", "analyze", "map", "inspect"} & set(command) else 0):
            sys.exit(f"{shlex.join(command)}: {done.stderr.decode(errors='replace')}")
        results.append((time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000))
    return sorted(results)[len(results) // 2]


def tenfold(folder: Path, target: Path) -> None:
    for path in filter(Path.is_file, folder.glob("*/**/*")):
        for copy in range(10):
            link = target / path.relative_to(folder).with_stem(f"{path.stem} {copy}")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.resolve())


def two_hours(path: Path) -> None:
    minute = np.random.default_rng(0).integers(-9000, 9000, 2 * 44100 * 60, np.int16).tobytes()
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        for _ in range(120):
            file.writeframesraw(minute)


def converted(clips: list[Path], scratch: Path) -> None:
    """The clips in stereo at 44.1 kHz, as WAV and as MP3, with ten links to each."""
    for ending in "wav", "mp3":
        (scratch / ending / "pop").mkdir(parents=True)
        for clip in clips:
            target = scratch / ending / "pop" / f"{clip.stem}.{ending}"
            subprocess.check_call(
                ["ffmpeg", "-v", "error", "-i", clip, "-ar", "44100", "-ac", "2", target]
            )
        tenfold(scratch / ending, scratch / f"{ending}_clips")


def prepare(data: Path, scratch: Path) -> None:
    for name in "ishkur", "composers", "songs":
        tenfold(data / name, scratch / f"{name}_x10")
        (scratch / name).symlink_to(data / name)
    two_hours(scratch / "two_hours.wav")
    converted(sorted(data.glob("emotify/pop/*"))[:4], scratch)
    for name, pattern in {
        "clip.ogg": "emotify/pop/*",
        "piece.mid": "composers/Chopin/*.mid",
        "tune.mid": "chorales/test/*",
    }.items():
        (scratch / name).symlink_to(min(data.glob(pattern)))


# The call, its repeats, and the Python pipeline's recipe and data. Some read what another wrote.
JOBS: list[tuple[str, int, list[str]]] = [
    ("neuma train genre ishkur -o model", 3, []),
    ("neuma train genre-mlp ishkur -o mlp.safetensors", 3, ["genre-mlp", "ishkur"]),
    ("neuma train genre-mlp ishkur_x10 -o model", 1, []),
    ("neuma eval mlp.safetensors ishkur", 3, []),
    ("neuma export mlp.safetensors -o mlp.h", 5, []),
    ("neuma train composer-svm composers -o svm.safetensors", 3, ["composer-svm", "composers"]),
    ("neuma train composer-svm composers_x10 -o model", 1, []),
    ("neuma reproduce svm.safetensors composers", 3, []),
    ("neuma train melody-lda songs --labels songs/melody.tsv -o model", 3, ["melody-lda", "songs"]),
    ("neuma inspect songs", 3, []),
    ("neuma analyze songs", 3, []),
    ("neuma analyze songs_x10", 1, []),
    ("neuma map composers -o composers.map", 3, []),
    ("neuma map composers_x10 -o composers_x10.map", 1, []),
    ("neuma map composers_x10.map --like tune.mid", 11, []),
    ("neuma features beat two_hours.wav -o beats.npy", 3, []),
    ("neuma features beat wav_clips -o beats.npy", 3, []),
    ("neuma features beat mp3_clips -o beats.npy", 3, []),
    ("neuma predict composer piece.mid", 11, []),
    ("neuma predict genre clip.ogg", 5, []),
    ("neuma explain composer piece.mid", 5, []),
    ("neuma explain genre clip.ogg", 3, []),
    ("neuma melody piece.mid", 11, []),
    ("neuma notes piece.mid -o notes.csv", 11, []),
    ("neuma render piece.mid -o piece.wav", 3, []),
    ("neuma harmonize tune.mid -o chorale.mid", 3, []),
    ("neuma continue piece.mid --at 30 --seconds 30 -o longer.mid", 3, []),
    ("examples/genre_mlp", 3, []),
]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--ours", action="store_true", help="leave out the Python pipelines")
    options = parser.parse_args()
    data = options.data.resolve()
    pipelines = [sys.executable, str(Path(__file__).with_name("pipelines.py"))]
    with tempfile.TemporaryDirectory() as scratch:
        prepare(data, Path(scratch))
        print("\n| Job | Seconds | MB | Python: seconds | MB | Ratio |\n|---|--:|--:|--:|--:|--:|")
        for call, repeats, peer in JOBS:
            program, *words = call.split()
            seconds, memory = run(
                ["env", "-C", scratch, str(Path(program).resolve()), *words], repeats
            )
            cells = [f"`{call}`", f"{seconds:.3g}", f"{memory:.0f}", "", "", ""]
            if peer and not options.ours:
                slow, large = run([*pipelines, peer[0], str(data / peer[1])], 1)
                cells[3:] = [f"{slow:.3g}", f"{large:.0f}", f"{slow / seconds:.1f}x"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
