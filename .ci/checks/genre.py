"""The `genre` recipe over the folds: accuracy, changes of speed and form, and unfamiliar music."""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

DATA = Path(os.environ["DATA"])

with tempfile.TemporaryDirectory() as folder:
    program = f"{folder}/genre_folds"
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    sources = [
        ".ci/checks/genre_folds.cpp",
        "tests/support/audio_transformations.cpp",
        "build/libneuma.a",
    ]
    subprocess.check_call(
        [*compiler, "-std=c++20", "-O1", "-Ibuild/include", *sources, "-o", program]
    )
    for name, classes, least, others in [
        ("ishkur", "house,jungle", 0.965, [DATA / "emotify/classical"]),
        ("ishkur", "ambient,house,jungle,techno,trance", 0.70, []),
        ("emotify", "classical,electronic,pop,rock", 0.73, []),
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
        assert figures["flagged"] <= 0.1
        assert not others or figures["others_flagged"] >= 0.8

    # What one file's work frees must serve the next.
    command = ["./neuma", "train", "genre", f"{DATA}/ishkur", "--threads", "2", "-o", os.devnull]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    print(f"training peaks at {usage.ru_maxrss // 1024} MB")
    assert status == 0
    assert usage.ru_maxrss < 100 * 1024
