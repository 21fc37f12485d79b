"""Times whole jobs, from files on disk to the result, with their peak memory: jobs.py DATA

DATA holds the sets of docs/data.md. Each is also run at ten times its size, through links.
"""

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
        if done.returncode > (1 if {"train", "analyze"} & set(command) else 0):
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


def main() -> None:
    data = Path(sys.argv[1]).resolve()
    pipelines = [sys.executable, str(Path(__file__).with_name("pipelines.py"))]
    with tempfile.TemporaryDirectory() as scratch:
        for name in "ishkur", "composers", "songs":
            tenfold(data / name, Path(scratch, f"{name}_x10"))
        for name in "ishkur", "composers", "songs", "maestro":
            Path(scratch, name).symlink_to(data / name)
        two_hours(Path(scratch, "two_hours.wav"))
        for name, pattern in {
            "clip.ogg": "emotify/pop/*",
            "piece.mid": "composers/Chopin/*.mid",
            "tune.mid": "chorales/test/*",
        }.items():
            Path(scratch, name).symlink_to(min(data.glob(pattern)))

        # The call, its repeats, and the Python pipeline's arguments.
        jobs: list[tuple[str, int, list[str]]] = [
            ("neuma train genre-mlp ishkur -o model", 3, ["genre-mlp", str(data / "ishkur")]),
            ("neuma train genre-mlp ishkur_x10 -o model", 1, []),
            (
                "neuma train composer-svm composers -o model",
                3,
                ["composer-svm", str(data / "composers")],
            ),
            ("neuma train composer-svm composers_x10 -o model", 1, []),
            (
                "neuma train melody-lda songs --labels songs/melody.tsv -o model",
                3,
                ["melody-lda", str(data / "songs")],
            ),
            ("neuma analyze songs", 3, []),
            ("neuma analyze songs_x10", 1, []),
            ("neuma features beat two_hours.wav -o beats.npy", 3, []),
            ("neuma predict composer piece.mid", 11, []),
            ("neuma predict genre clip.ogg", 5, []),
            ("neuma melody piece.mid", 11, []),
            ("neuma harmonize tune.mid -o out.mid", 3, []),
            ("neuma continue piece.mid --at 30 --seconds 30 -o out.mid", 3, []),
            ("examples/genre_mlp", 3, []),
        ]
        print("\n| Job | Seconds | MB | Python: seconds | MB | Ratio |\n|---|--:|--:|--:|--:|--:|")
        for call, repeats, peer in jobs:
            program, *words = call.split()
            seconds, memory = run(
                ["env", "-C", scratch, str(Path(program).resolve()), *words], repeats
            )
            cells = [f"`{call}`", f"{seconds:.3g}", f"{memory:.0f}", "", "", ""]
            if peer:
                slow, large = run(pipelines + peer, 1)
                cells[3:] = [f"{slow:.3g}", f"{large:.0f}", f"{slow / seconds:.1f}x"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
