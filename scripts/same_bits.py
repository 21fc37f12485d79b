#!/usr/bin/env python3
"""Train every recipe briefly on synthetic data, and check that all models are byte-identical.

    scripts/same_bits.py ./neuma "qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/neuma"

Each program trains at each number of threads. It needs only Python's standard library.
"""

from __future__ import annotations

import argparse
import math
import random
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

PIANIST = "--epochs 1 --steps 3 --units 32 --crop 64"
CHORALE = "--epochs 1 --samples 256 --validation-samples 64 --batch 128"
RUNS = [  # A recipe, its data, and the flags that make it brief. @ is the data's folder.
    "genre audio",
    "genre-mlp audio --epochs 3",
    "genre-elman audio --epochs 3",
    "sound audio --epochs 1",
    "beats midi --epochs 1 --steps 2 --batch 2 --channels 16 --synthetic 6",
    "effect clean.wav --target @clipped.wav --epochs 1 --steps 9 --channels 4",
    "effect clean.wav --target @clipped.wav --epochs 1 --steps 20 --network lstm --units 4",
    "melody-lda midi",
    "melody midi --trees 10",
    "composer midi",
    "composer-svm midi",
    "composer-forest midi --trees 10",
    "composer-lstm midi --epochs 1",
    "composer-cnn midi --epochs 1",
    f"chorale midi {CHORALE} --width 48",
    f"deepbach midi {CHORALE} --lstm 16,16 --dense 16 --timesteps 4",
    f"pianist midi {PIANIST}",
    f"pianist midi {PIANIST} --cell lstm --layers 1 --attention 1 --encoding roll",
    f"bars midi {PIANIST}",
    "table rows.csv --epochs 3 --balance smote",
    "table rows.csv --target x0 --ignore label --epochs 3",
    "table rows.csv --learner svm",
    "table rows.csv --learner lda",
    "table rows.csv --learner forest --trees 10",
    "table rows.csv --learner boosting --trees 10",
]


def write_audio(path: Path, style: int, chance: random.Random, most: float = math.inf) -> None:
    """Six seconds of a pulsing tone in noise, at a rate that has to be resampled."""
    rate, pulse, pitch = 16000, 2 + 3 * style + chance.random(), chance.uniform(200, 900)
    samples = [
        (1 - pulse * i / rate % 1) * 9000 * math.sin(math.tau * pitch * i / rate)
        + 2000 * (chance.random() - 0.5)
        for i in range(6 * rate)
    ]
    samples = [max(-most, min(most, sample)) for sample in samples]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{len(samples)}h", *map(round, samples)))


def write_midi(path: Path, style: int, chance: random.Random) -> None:
    """Four voices that wander along a scale, at 48 ticks a beat. The top one is named the melody."""
    scale = [pitch for pitch in range(128) if pitch % 12 in (0, 2, 4, 5, 7, 9, 11)]
    data = b"MThd" + struct.pack(">IHHH", 6, 1, 4, 48)
    for voice, name in enumerate([b"Melody", b"Alto", b"Tenor", b"Bass"]):
        track = bytes([0, 0xFF, 3, len(name)]) + name
        home, ticks = 42 - 4 * voice, 0
        while ticks < 48 * 48:
            length = chance.choice([12, 24, 48, 48, 96][style : 4 + style])
            pitch = scale[home + chance.randint(-2, 2)]
            track += bytes([0, 0x90 + voice, pitch, chance.randint(50, 100)])
            track += bytes([length, 0x80 + voice, pitch, 0])
            ticks += length
        track += bytes([0, 0xFF, 0x2F, 0])
        data += b"MTrk" + struct.pack(">I", len(track)) + track
    path.write_bytes(data)


def write_data(folder: Path) -> None:
    chance = random.Random(1)
    for kind, ending, count, write in (
        ("audio", "wav", 4, write_audio),
        ("midi", "mid", 10, write_midi),
    ):
        for style, label in enumerate(["first", "second"]):
            (folder / kind / label).mkdir(parents=True)
            for n in range(count):
                write(folder / kind / label / f"{n}.{ending}", style, chance)
    write_audio(folder / "clean.wav", 0, random.Random(2))
    write_audio(folder / "clipped.wav", 0, random.Random(2), 3000)
    rows = [[chance.gauss(0, 1) for _ in range(20)] for _ in range(400)]
    lines = [",".join(f"x{n}" for n in range(20)) + ",label"]
    lines += [",".join(map(str, x)) + "," + "abc"[(x[0] > 0) + (x[1] > 0.5)] for x in rows]
    (folder / "rows.csv").write_text("\n".join(lines))


def train(words: list[str], limit: float) -> None:
    """The output goes to a file: Wine's services inherit a pipe, and hold it open after the run."""
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.call(
                words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=limit
            )
            if status == 0:
                return
            fault = f"ended with {status}"
        except subprocess.TimeoutExpired:
            fault = f"was stopped after {limit:g} s"
        output.seek(0)
        sys.exit(f"{shlex.join(words)} {fault}:\n{output.read().decode(errors='replace')}")


def check_all_recipes_run(program: list[str]) -> None:
    """The error for an unknown recipe lists them all."""
    done = subprocess.run([*program, "train", "?"], capture_output=True, text=True, check=False)
    recipes = set(re.findall(r"[\w-]+", done.stderr.split("there are")[1]))
    if missing := recipes - {run.split()[0] for run in RUNS}:
        sys.exit(f"same_bits.py has no run of {', '.join(sorted(missing))}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", nargs="+", help="each with any emulator in front")
    parser.add_argument("--threads", default="1,2,5")
    parser.add_argument("--only", default="", help="a regular expression that picks runs")
    parser.add_argument("--limit", type=float, default=300, help="the seconds that a run may take")
    parser.add_argument("--keep", type=Path, help="a folder for the data and a model of each run")
    options = parser.parse_args()
    check_all_recipes_run(shlex.split(options.programs[0]))
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_data(folder)
        for number, run in enumerate(RUNS):
            if not re.search(options.only, run):
                continue
            recipe, data, *flags = run.split()
            flags = [str(folder / flag[1:]) if flag[0] == "@" else flag for flag in flags]
            model = folder / f"{number}-{recipe}.safetensors"
            makers: dict[bytes, list[str]] = {}
            start = time.monotonic()
            for program in options.programs:
                for threads in options.threads.split(","):
                    model.unlink(missing_ok=True)
                    call = ["train", recipe, str(folder / data), *flags, "-o", str(model)]
                    train([*shlex.split(program), *call, "--threads", threads], options.limit)
                    maker = f"{program.split()[-1]} on {threads}"
                    makers.setdefault(model.read_bytes(), []).append(maker)
            verdict = "same" if len(makers) == 1 else "DIFFERENT"
            print(f"{verdict:9} {time.monotonic() - start:4.0f} s  {run}", flush=True)
            if len(makers) > 1:
                failures += 1
                print(
                    *("    one model: " + ", ".join(group) for group in makers.values()), sep="\n"
                )
        if options.keep:
            shutil.copytree(folder, options.keep, dirs_exist_ok=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
