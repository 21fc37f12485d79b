"""Times the way from MIDI files to a trained composer SVM, in neuma and in Python.

    make && python bench/peers/composer.py FOLDER [STRIDE]

Both take every STRIDEth file of FOLDER's label folders. Times are CPU seconds on one thread.
Python's leaves out starting, importing, SMOTE and the search for copies; neuma's has them all.
"""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import mido
import numpy as np
import pretty_midi
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def features_of(path: Path) -> list[float]:
    midi = pretty_midi.PrettyMIDI(str(path))
    parts = [
        np.array(sorted((n.start, n.pitch, n.end, n.velocity) for n in instrument.notes))
        for instrument in midi.instruments
        if not instrument.is_drum
    ]
    start, pitch, end, velocity = np.concatenate(parts).T
    steps = np.abs(np.concatenate([np.diff(part[:, 1]) for part in parts]))
    length = end.max()
    changes, tempos = midi.get_tempo_changes()
    edges = np.concatenate([start, end])
    order = np.argsort(edges)
    sounding = np.cumsum(np.where(order < len(start), 1, -1))[:-1]
    passed = np.diff(edges[order])
    heard = passed[sounding >= 1].sum()
    keys = midi.key_signature_changes
    return [
        tempos @ np.diff(np.minimum([*changes, length], length)) / length,
        len(parts),
        keys[0].key_number if keys else -1,
        len(start) / length,
        pitch.var(),
        velocity.mean(),
        velocity.max(),
        velocity.var(),
        (end - start).sum() / heard,
        len(np.unique(start)) / length,
        steps.mean(),
        passed[sounding >= 3].sum() / heard,
        (steps != 0).mean(),
        (end - start).mean(),
        *np.bincount(pitch.astype(int) % 12, minlength=12) / len(pitch),
    ]


def time_python(files: dict[Path, str]) -> float:
    began = time.process_time()
    rows, labels = [], []
    for path, label in files.items():
        try:
            rows.append(features_of(path))
            labels.append(label)
        except (OSError, ValueError, EOFError, IndexError, mido.KeySignatureError) as error:
            print(f"pretty_midi refuses {path}: {error}", file=sys.stderr)
    x, test_x, y, test_y = train_test_split(rows, labels, test_size=0.2, random_state=1)
    make_pipeline(StandardScaler(), SVC()).fit(x, y).score(test_x, test_y)
    return time.process_time() - began


def time_neuma(files: dict[Path, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for number, (path, label) in enumerate(files.items()):
            Path(folder, label).mkdir(exist_ok=True)
            Path(folder, label, f"{number}.mid").symlink_to(path.resolve())
        call = ["./neuma", "train", "composer-svm", folder, "--split", "random", "--threads", "1"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*call, "-o", f"{folder}/model"], check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    warnings.simplefilter("ignore")
    folder, stride = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    paths = sorted(path for path in folder.glob("*/**/*") if path.suffix.lower() == ".mid")
    files = {path: path.relative_to(folder).parts[0] for path in paths[::stride]}
    ours, theirs = time_neuma(files), time_python(files)
    print(f"{len(files)} files: neuma {ours:.2f} s, Python {theirs:.1f} s, {theirs / ours:.0f}x")


if __name__ == "__main__":
    main()
