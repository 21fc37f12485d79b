"""Files to a trained and scored model, as one would write it in Python: pipelines.py RECIPE DATA

Files are read in one process for each core. The features are those of neuma's recipes.
"""

import csv
import os
import sys
import warnings
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np


def read_all(read: Callable[[Path], Any], paths: list[Path]) -> list[tuple[Path, Any]]:
    with Pool(len(os.sched_getaffinity(0))) as pool:
        return [
            (path, row) for path, row in zip(paths, pool.map(read, paths, 8)) if row is not None
        ]


def scaled_split(x: Any, y: Any) -> tuple[Any, Any, Any, Any]:
    held = np.random.default_rng(0).random(len(x)) < 0.2
    x = (x - x[~held].mean(0)) / (x[~held].std(0) + 1e-8)
    return x[~held], y[~held], x[held], y[held]


CORNERS = 700 * np.expm1(np.linspace(np.log1p(30 / 700), np.log1p(8000 / 700), 26))
BANDS = np.asarray(
    [np.interp(np.arange(513) * 22050 / 1024, CORNERS[b : b + 3], [0, 1, 0]) for b in range(24)],
    np.float32,
)
EDGES, LINES = 0.25 * 60 ** (np.arange(33) / 32) * 1024 / 30, np.arange(513)[:, None]
OVERLAPS = (np.minimum(LINES + 0.5, EDGES[1:]) - np.maximum(LINES - 0.5, EDGES[:-1])).clip(0)
WINDOW = np.float32(np.hanning(736)[:-1] / 367.5)


def beat_matrix(path: Path) -> Any:
    import scipy.fft
    import soundfile  # What librosa.load reads with; the clips are already mono at 22,050 Hz.

    samples = soundfile.read(path, dtype="float32")[0][:661500]
    frames = samples[: len(samples) // 735 * 735].reshape(-1, 735)
    energy = np.resize(np.abs(scipy.fft.rfft(frames * WINDOW, 1024)) ** 2 @ BANDS.T, (900, 24))
    levels = (energy / max(energy.mean(), 1e-12)) ** 0.25
    power = np.abs(scipy.fft.rfft((levels - levels.mean(0)).T, 1024)) ** 2 / 900
    return np.log(np.sqrt(power @ OVERLAPS / OVERLAPS.sum(0)) + 0.01).ravel()


def genre_mlp(data: Path) -> float:
    rows = read_all(beat_matrix, sorted(data.rglob("*.ogg")))
    import torch

    labels, y = np.unique([path.parent.name for path, _ in rows], return_inverse=True)
    x, y, x_test, y_test = map(
        torch.tensor, scaled_split(np.array([row for _, row in rows], np.float32), y)
    )
    nn, targets = torch.nn, torch.eye(len(labels))[y]
    model = nn.Sequential(
        nn.Linear(768, 350), nn.Sigmoid(), nn.Linear(350, len(labels)), nn.Sigmoid()
    )
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, fused=True)
    for _ in range(40):
        for batch in torch.randperm(len(x)).split(32):
            optimizer.zero_grad()
            (model(x[batch]) - targets[batch]).square().sum(1).mean().backward()
            optimizer.step()
    return float((model(x_test).argmax(1) == y_test).float().mean())


def pitched(path: Path) -> tuple[Any, list[Any]]:
    import pretty_midi

    warnings.simplefilter("ignore")
    try:
        midi = pretty_midi.PrettyMIDI(str(path))
    except Exception:  # noqa: BLE001 - its parser raises many kinds.
        return None, []
    return midi, [part for part in midi.instruments if not part.is_drum and part.notes]


def composer_features(path: Path) -> Any:
    midi, parts = pitched(path)
    if not parts:
        return None
    notes = [
        np.array(sorted((n.start, n.pitch, n.end, n.velocity) for n in part.notes))
        for part in parts
    ]
    start, pitch, end, velocity = np.concatenate(notes).T
    steps = np.abs(np.concatenate([np.diff(part[:, 1]) for part in notes] + [[0]]))
    times = np.concatenate([start, end])
    order = times.argsort()
    sounding, spans = np.repeat([1, -1], len(start))[order].cumsum()[:-1], np.diff(times[order])
    total, heard = end.max(), max(spans[sounding > 0].sum(), 1e-9)
    changes, tempos = midi.get_tempo_changes()
    key = midi.key_signature_changes[0].key_number if midi.key_signature_changes else -1
    return [
        tempos @ np.diff(np.minimum(changes, total), append=total) / total,
        *(
            len(parts),
            key,
            len(pitch) / total,
            pitch.var(),
            velocity.mean(),
            velocity.max(),
            velocity.var(),
        ),
        *((end - start).sum() / heard, len(np.unique(start)) / total, steps.mean()),
        *(spans[sounding > 2].sum() / heard, (steps > 0).mean(), (end - start).mean()),
        *np.bincount(pitch.astype(int) % 12, minlength=12) / len(pitch),
    ]


def composer_svm(data: Path) -> float:
    rows = read_all(
        composer_features, [p for p in sorted(data.glob("*/**/*")) if p.suffix.lower() == ".mid"]
    )
    from sklearn.neighbors import NearestNeighbors
    from sklearn.svm import SVC

    labels = np.array([path.relative_to(data).parts[0] for path, _ in rows])
    x, y, x_test, y_test = scaled_split(np.array([row for _, row in rows]), labels)
    random, (names, counts) = np.random.default_rng(0), np.unique(y, return_counts=True)
    for name, count in zip(names, counts):  # SMOTE
        members, missing = x[y == name], counts.max() - count
        chosen = random.integers(count, size=missing)
        near = (
            NearestNeighbors(n_neighbors=5)
            .fit(members)
            .kneighbors()[1][chosen, random.integers(5, size=missing)]
        )
        made = members[chosen] + random.random((missing, 1)) * (members[near] - members[chosen])
        x, y = np.concatenate([x, made]), np.concatenate([y, [name] * missing])
    return float(SVC().fit(x, y).score(x_test, y_test))


def part_features(path: Path) -> Any:
    midi, parts = pitched(path)
    rows = []
    for part in parts:
        beats = np.array([midi.time_to_tick(note.start) for note in part.notes]) / midi.resolution
        pitch = np.array([note.pitch for note in part.notes])
        bars = np.zeros(int(beats.max() / 4) + 1, int)
        np.bitwise_or.at(bars, (beats / 4).astype(int), 1 << (beats * 6 + 0.5).astype(int) % 24)
        tops = np.zeros(int(beats.max() * 2) + 1, int)
        np.maximum.at(tops, (beats * 2).astype(int), pitch)
        moves = np.bincount(np.digitize(np.abs(np.diff(tops[tops > 0])), [1, 4]), minlength=3)
        rows.append([part.program, len(set(bars) - {0}), *moves, pitch.mean()])
    return rows or None


def melody_lda(data: Path) -> float:
    """pretty_midi drops channel numbers, so the highest part stands in for the label: the time is
    what counts here, and the score means nothing."""
    with open(data / "melody.tsv", encoding="utf-8") as table:
        paths = [
            data / row["file"]
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]
    files = [np.array(rows) for _, rows in read_all(part_features, paths)]
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    x, y = (
        np.concatenate(files),
        np.concatenate([rows[:, -1] == rows[:, -1].max() for rows in files]),
    )
    programs = x[:, 0].astype(int)
    x[:, 0] = (np.bincount(programs, y) / np.bincount(programs).clip(1))[programs]
    x, y, x_test, y_test = scaled_split(x, y)
    return float(LinearDiscriminantAnalysis().fit(x, y).score(x_test, y_test))


if __name__ == "__main__":
    recipes = {"genre-mlp": genre_mlp, "composer-svm": composer_svm, "melody-lda": melody_lda}
    print(recipes[sys.argv[1]](Path(sys.argv[2])))
