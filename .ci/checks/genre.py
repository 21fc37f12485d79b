"""The `genre` recipe: over folds, under changes of speed and form, and on unheard sources."""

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
    for name, classes, least, most_flagged, others in [
        ("ishkur", "house,jungle", 0.965, 0.05, [DATA / "emotify/classical"]),
        ("ishkur", "ambient,house,jungle,techno,trance", 0.70, 0.1, []),
        ("emotify", "classical,electronic,pop,rock", 0.73, 0.1, []),
    ]:
        figures = json.loads(
            subprocess.check_output([program, "genre", DATA / name, classes, "10", *others])
        )
        kept = figures.pop("kept")
        print(f"{classes}:", ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
        assert sum(kept.values()) / len(kept) >= 0.97, kept
        assert kept["silence before"] == kept["opposite phase"] == 1, kept
        assert figures["accuracy"] >= least
        assert figures["accuracy"] - min(figures["slower"], figures["faster"]) < 0.03
        assert figures["flagged"] <= most_flagged
        assert not others or figures["others_flagged"] >= 0.8


def check_memory() -> None:
    """What one file's work frees must serve the next."""
    command = ["./neuma", "train", "genre", f"{DATA}/ishkur", "--threads", "2", "-o", os.devnull]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    print(f"training peaks at {usage.ru_maxrss // 1024} MB")
    assert status == 0
    assert usage.ru_maxrss < 100 * 1024


def check_sources(folder: Path) -> None:
    for name in ("digits", "emotify", "esc10", "genres", "ishkur"):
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
    check_memory()
    check_sources(Path(work))
