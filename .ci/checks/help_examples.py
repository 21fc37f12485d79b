"""Every command's example runs as `--help` prints it, through a shell, in the overview's order."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

DATA = Path(os.environ["DATA"])
os.environ["PATH"] = f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"


def help_of(*command: str) -> str:
    return subprocess.check_output(["neuma", *command, "--help"], text=True)


def fill(folder: Path) -> None:
    """What a user is taken to have. Models come from the examples that run earlier."""
    for label in ["house", "jungle"]:
        (folder / "music" / label).mkdir(parents=True)
        for clip in sorted((DATA / "ishkur" / label).iterdir())[:6]:
            shutil.copy(clip, folder / "music" / label)
    (folder / "songs").mkdir()
    for song in sorted((DATA / "pop909").rglob("*.mid"))[:10]:
        shutil.copy(song, folder / "songs")
    shutil.copy(song, folder / "song.mid")
    for name in ["piece.mid", "prelude.mid"]:
        shutil.copy(min((DATA / "maestro").rglob("*.midi")), folder / name)
    shutil.copy(DATA / "networks/nam/input.wav", folder / "clean.wav")
    shutil.copy(DATA / "networks/nam/wavenet.nam", folder / "amp.nam")
    shapes = {"0.weight": (64, 5), "0.bias": (64,), "2.weight": (3, 64), "2.bias": (3,)}
    state_dict = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    save_file(state_dict, folder / "weights.safetensors")
    rows = "".join(f"clip {n},{n % 2},{n % 3 % 2}\n" for n in range(20))
    for name in ["svm.csv", "forest.csv"]:
        (folder / name).write_text("file,truth,prediction\n" + rows)


commands = re.findall(r"^  (\w+) ", help_of(), re.MULTILINE)
assert len(commands) >= 16, commands
with tempfile.TemporaryDirectory() as name:
    fill(Path(name))
    for command in commands:
        (example,) = re.findall(rf"^example: (neuma {command} .*)$", help_of(command), re.MULTILINE)
        print(example, flush=True)
        subprocess.run(example, shell=True, cwd=name, check=True, stdout=subprocess.DEVNULL)
        for output in re.findall(r" (?:-o|--report) (\S+)", example):
            assert (Path(name) / output).stat().st_size > 0, output
