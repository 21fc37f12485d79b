"""The `genre` recipe: on sources that it has not heard, and under changes of speed and form."""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

DATA = Path(os.environ["DATA"]).resolve()


def build(folder: Path, name: str, *more: str) -> Path:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    sources = [f".ci/checks/{name}.cpp", *more, "build/libneuma.a"]
    flags = ["-std=c++20", "-O1", "-Ibuild/include"]
    subprocess.check_call([*compiler, *flags, *sources, "-o", folder / name])
    return folder / name


def check_folds(folder: Path) -> None:
    program = build(folder, "genre_folds", "tests/support/audio_transformations.cpp")
    words = ["genre", f"{DATA}/ishkur", "house,jungle", "10", f"{DATA}/emotify/classical"]
    with (folder / "figures.json").open("w+") as output:
        process = subprocess.Popen(
            [program, *words], stdout=output, env=os.environ | {"OMP_NUM_THREADS": "2"}
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        output.seek(0)
        figures = json.load(output)
    kept = figures.pop("kept")
    print("house, jungle:", ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
    assert sum(kept.values()) / len(kept) >= 0.97, kept
    assert kept["silence before"] == kept["opposite phase"] == 1, kept
    assert figures["accuracy"] >= 0.965
    assert figures["accuracy"] - min(figures["slower"], figures["faster"]) < 0.03
    assert figures["flagged"] <= 0.05
    assert figures["others_flagged"] >= 0.8
    # What one file's work frees must serve the next.
    print(f"it peaks at {usage.ru_maxrss // 1024} MB")
    assert usage.ru_maxrss < 100 * 1024


def check_sources(folder: Path) -> None:
    for name in ("digits", "emotify", "genres", "ishkur"):
        (folder / name).symlink_to(DATA / name)
    (folder / "music").mkdir()
    subprocess.check_call(["sh", Path("tasks/genre/gather.sh").resolve()], cwd=folder)
    call = [str(build(folder, "genre_sources")), "music", "music/clips.tsv", "sources"]
    figures = json.loads(subprocess.check_output(call, cwd=folder))
    print("left out:", ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
    assert figures["pooled"] >= 0.6
    del figures["fma"]  # It has 45 clips, and 27 are of genres that hardly any other source has.
    assert min(figures.values()) >= 0.4


with tempfile.TemporaryDirectory() as work:
    check_folds(Path(work))
    check_sources(Path(work))
