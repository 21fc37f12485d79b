"""The event encoding, the shipped pianist's loss and its continuations, on MAESTRO; and
continuations in bars, on `prompts`.

With the argument `validation` and flags of `continue`, it measures those on the validation pieces.
With the argument `bars`, it measures only the continuations in bars.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import mido
import numpy as np

MAESTRO = Path(os.environ["DATA"], "maestro")
AT, SECONDS = 30, 30


class Note(NamedTuple):
    start: float
    pitch: int
    velocity: int
    end: float


def neuma(*words: object) -> list[dict[str, Any]]:
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def pieces(part: str) -> list[Path]:
    with (MAESTRO / "maestro-v3.0.0.csv").open(encoding="utf-8") as file:
        return [MAESTRO / r["midi_filename"] for r in csv.DictReader(file) if r["split"] == part]


def sounding_notes(path: Path, until: float = np.inf, pedalled: bool = True) -> list[Note]:
    """The notes with the pedal applied, message by message. One that never ends lasts for ever."""
    notes: list[Note] = []
    sounding: dict[int, int] = {}
    down: set[int] = set()
    now, pedal = 0.0, False
    for message in mido.MidiFile(path):
        now += message.time
        if now > until:
            break
        strikes = message.type == "note_on" and message.velocity > 0
        if message.is_cc(64):
            pedal = pedalled and message.value >= 64
        elif message.type in ("note_on", "note_off") and not strikes:
            down.discard(message.note)
        for pitch in list(sounding):
            if (strikes and pitch == message.note) or not (pedal or pitch in down):
                index = sounding.pop(pitch)
                notes[index] = notes[index]._replace(end=now)
        if strikes:
            down.add(message.note)
            sounding[message.note] = len(notes)
            notes.append(Note(now, message.note, message.velocity, np.inf))
    return notes


def decoded(events: list[int]) -> list[Note]:
    notes, started, now, velocity = [], {}, 0, 0
    for event in events:
        if event < 128:
            started[event] = (now, velocity)
        elif event < 256:
            start, struck = started.pop(event - 128)
            notes.append(Note(start / 100, event - 128, struck, now / 100))
        elif event < 356:
            now += event - 255
        else:
            velocity = event - 356
    assert not started
    return notes


def check_encoding(originals: dict[Path, list[Note]]) -> None:
    for part, expected in ("train", 4_643_607), ("validation", 466_191), ("test", 421_036):
        found = sum(r["rows"] for r in neuma("features", "events", *pieces(part), "-o", NPY))
        print(f"{part}: {found} events, against {expected}")
        assert abs(found - expected) <= expected / 1000
    worst, count = 0.0, 0
    for path, notes in originals.items():
        ours = decoded([int(row[0]) for row in neuma("features", "events", path)[0]["values"]])
        kept = {(n.pitch, int(n.start * 100 + 0.5 + 1e-6)): n for n in notes}
        assert len(ours) == len(kept), path
        for note in ours:
            true = kept[note.pitch, round(note.start * 100)]
            assert note.velocity == true.velocity // 4
            # A note is at least a tick long, and one that never ends stops with the file.
            end = max(true.end, note.start + 0.01) if true.end < np.inf else note.end
            if abs(note.end - end) > 0.01:
                print(path.name, true, note)
            worst = max(worst, abs(note.start - true.start), abs(note.end - end))
        count += len(ours)
    print(f"{count} notes come back within {1000 * worst:.1f} ms")
    assert worst <= 0.01


def longest_loop(pitches: list[int]) -> int:
    """The most notes in a row that repeat a figure of up to 64 notes at least three times more."""
    longest = 0
    for period in range(1, 65):
        run = 0
        for a, b in zip(pitches, pitches[period:]):
            run = run + 1 if a == b else 0
            longest = max(longest, run if run >= 3 * period else 0)
    return longest


def check_continuations(paths: list[Path], flags: list[str]) -> None:
    def play(path: Path) -> list[Note]:
        out = Path(FOLDER.name, path.name)
        neuma("continue", path, "--at", AT, "--seconds", SECONDS, "-o", out, *flags)
        assert max(n.end for n in sounding_notes(out)) <= AT + SECONDS + 0.01
        return sounding_notes(out, pedalled=False)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(play, paths))
    originals = [sounding_notes(path, AT + 1, pedalled=False) for path in paths]
    prompts = [[n for n in notes if n.start < AT - 1e-6] for notes in originals]
    played = [notes[len(prompt) :] for prompt, notes in zip(prompts, results)]
    for prompt, notes in zip(prompts, results):
        for old, new in zip(prompt, notes, strict=False):
            assert np.allclose(old[:3], new[:3], atol=1e-6, rtol=0), (old, new)
            assert abs(new.end - old.end) < 1e-6 or min(new.end, old.end) > AT - 1e-6, (old, new)
    assert all(notes[0].start > AT - 1e-6 for notes in played)

    held = max(n.end - n.start for notes in played for n in notes)
    pause = max(np.diff([AT, *(n.start for n in notes), AT + SECONDS]).max() for notes in played)
    loop = max(longest_loop([n.pitch for n in notes]) for notes in played)
    print(f"longest note {held:.2f} s, pause {pause:.2f} s, loop {loop} notes")
    assert held <= 9 and pause <= 2.6 and loop <= 24

    def pitch_classes(notes: list[Note]) -> Any:
        return np.bincount([n.pitch % 12 for n in notes], minlength=12) / len(notes)

    def density(notes: list[Note]) -> Any:
        return np.log([len(notes)])

    for measure in pitch_classes, density:
        distance = np.array([[abs(measure(a) - measure(b)).sum() for b in prompts] for a in played])
        others = len(prompts) * (len(prompts) - 1)
        share = (distance.diagonal()[:, None] < distance).sum() / others
        print(f"{measure.__name__}: closer to its own prompt in {share:.3f} of comparisons")
        assert share >= 0.8 or flags


def written_notes(path: Path) -> tuple[list[tuple[float, float, int]], float]:
    """Each note's start and end in quarter notes, and its pitch; and the length of a bar."""
    file = mido.MidiFile(path)
    notes, bar = [], 4.0
    for track in file.tracks:
        now = 0
        down: dict[tuple[int, int], float] = {}
        for message in track:
            now += message.time
            if message.type == "time_signature":
                bar = 4 * message.numerator / message.denominator
            elif message.type in ("note_on", "note_off"):
                key, time = (message.channel, message.note), now / file.ticks_per_beat
                if key in down:
                    notes.append((down.pop(key), time, message.note))
                if message.type == "note_on" and message.velocity > 0:
                    down[key] = time
    return sorted(notes), bar


def musicianship(path: Path) -> dict[str, list[float]]:
    """The cases of each measure, for the seconds after AT against those before."""
    notes, bar = written_notes(path)
    seconds = sorted(note.start + 1e-6 for note in sounding_notes(path, pedalled=False))
    cut, end = (int(np.searchsorted(seconds, time)) for time in (AT, AT + SECONDS))
    new = notes[cut:end]

    def figures(part: list[tuple[float, float, int]]) -> list[tuple[int, ...]]:
        chords = groupby(part, lambda note: round(24 * note[0]))
        steps = np.diff([max(note[2] for note in chord) for _, chord in chords])
        return [tuple(steps[i : i + 4]) for i in range(len(steps) - 3)]

    bars: list[set[tuple[int, int]]] = [set() for _ in range(int(notes[-1][0] / bar) + 2)]
    for start, _, pitch in notes:
        number, place = divmod(round(12 * start), round(12 * bar))
        bars[number].add((place, pitch))
    rhythms = [{place for place, _ in each} for each in bars]
    first = int(np.ceil(new[0][0] / bar))
    whole = range(first, int(new[-1][0] / bar))
    old = [rhythm for rhythm in rhythms[: int(new[0][0] / bar)] if rhythm]
    known = set(figures(notes[:cut]))
    starts = {note[0] for note in new}
    return {
        "on grid": [any(abs(t - round(n * t) / n) <= 1 / 32 for n in (3, 4)) for t in starts],
        "downbeats": [0 in rhythms[n] for n in whole],
        "groove": [max(len(rhythms[n] & r) / len(rhythms[n] | r) for r in old) for n in whole],
        "motifs": [figure in known for figure in figures(new)],
        "copies": [bars[n] in bars[:n] for n in whole],
        "most keys": [max(len({p for a, b, p in new if a <= t < b}) for t in starts)],
    }


def check_bars() -> None:
    paths = sorted(Path(os.environ["DATA"], "prompts").glob("*.mid"))
    real, ours, closes = [], [], []
    for path in paths:
        out = Path(FOLDER.name, path.name)
        assert neuma("continue", path, "--at", AT, "-o", out)[0]["model"] == "bars"
        real.append(musicianship(path))
        ours.append(musicianship(out))
        key = neuma("continue", path, "--at", AT, "--ending", "-o", out)[0]["key"]
        tonic = "C D EF G A B".index(key[0]) + {"#": 1, "b": -1, ":": 0}[key[1]]
        notes = written_notes(out)[0]
        chord = [(pitch - tonic) % 12 for start, _, pitch in notes if start == notes[-1][0]]
        closes.append(chord[0] == 0 and any(set(chord) <= {0, third, 7} for third in (3, 4)))
    theirs, found = (
        {name: np.mean([x for each in side for x in each[name]]) for name in side[0]}
        for side in (real, ours)
    )
    for name in found:
        print(f"{name}: {found[name]:.3f}, against the composers' {theirs[name]:.3f}")
    print(f"{sum(closes)} of {len(closes)} endings are on the tonic")
    assert found["on grid"] >= 0.97 and found["copies"] <= 0.5 and np.mean(closes) >= 0.9
    for name, share in ("downbeats", 0.93), ("groove", 0.9), ("motifs", 0.6):
        assert found[name] >= share * theirs[name], name
    assert found["most keys"] <= 4 / 3 * theirs["most keys"]


FOLDER = tempfile.TemporaryDirectory()
NPY = Path(FOLDER.name, "events.npy")
if sys.argv[1:] == ["bars"]:
    check_bars()
elif len(sys.argv) > 1:
    check_continuations(pieces(sys.argv[1]), sys.argv[2:])
else:
    with ThreadPoolExecutor(1) as background:
        scoring = background.submit(neuma, "eval", "pianist", MAESTRO)
        check_encoding({path: sounding_notes(path) for path in pieces("test")})
        check_continuations(pieces("test"), [])
        check_bars()
        score = scoring.result()[0]
    print(f"nll {score['nll']:.4f} over {score['events']} events")
    assert score["pieces"] == 25 and score["nll"] <= 2.1
