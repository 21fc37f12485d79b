"""music21 reads the MusicXML of `harmonize` and `continue` back to the notes of their MIDI files.

With a number as its argument, it keeps and plays so many seconds of each prompt, and not 8.
"""

import os
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import mido
import music21

DATA, SHARED = Path(os.environ["DATA"]), Path(os.environ["SHARED"])


class Note(NamedTuple):
    """In quarter notes."""

    start: Fraction
    pitch: int
    end: Fraction
    track: int = 0


def from_last(notes: list[Note]) -> list[Note]:
    """By pitch, and timed from the last start. Of two notes in unison, the longer counts."""
    last = max(notes).start
    longest = {(note.pitch, note.start): note for note in sorted(notes)}
    return [
        note._replace(start=note.start - last, end=note.end - last)
        for _, note in sorted(longest.items())
    ]


def midi_notes(path: Path) -> list[Note]:
    file = mido.MidiFile(path)
    notes = []
    for number, track in enumerate(file.tracks):
        now = Fraction(0)
        held: dict[tuple[int, int], list[Fraction]] = {}
        for message in track:
            now += Fraction(message.time, file.ticks_per_beat)
            if message.type not in ("note_on", "note_off"):
                continue
            starts = held.setdefault((message.channel, message.note), [])
            if message.type == "note_on" and message.velocity > 0:
                starts.append(now)
            elif starts:
                notes.append(Note(starts.pop(0), message.note, now, number))
    return from_last(notes)


def sheet_notes(path: Path) -> list[Note]:
    notes = []
    for part in music21.converter.parseFile(path, forceSource=True).getElementsByClass("Part"):
        tied: dict[tuple[Fraction, int], list[Fraction]] = {}
        for chord in part.flatten().notes:
            now = Fraction(chord.offset)
            end = now + Fraction(chord.quarterLength)
            assert chord.duration.linked, f"{path}: a note's value is not its duration"
            for note in chord.notes if chord.isChord else [chord]:
                pitch, tie = round(note.pitch.ps), note.tie.type if note.tie else None
                start = tied[now, pitch].pop() if tie in ("stop", "continue") else now
                if tie in ("start", "continue"):
                    tied.setdefault((end, pitch), []).append(start)
                else:
                    notes.append(Note(start, pitch, end))
    return from_last(notes)


def compare(folder: Path, *call: str | Path) -> None:
    """New notes are exact. So are the starts of a typed prompt, but its notes may be let go early;
    and the notes of a played one are quantized."""
    for ending in ("mid", "musicxml"):
        subprocess.run(["./neuma", *call, "-o", folder / f"out.{ending}"], check=True)
    played, written = midi_notes(folder / "out.mid"), sheet_notes(folder / "out.musicxml")
    assert [note.pitch for note in played] == [note.pitch for note in written], call
    last_track = max(note.track for note in played)
    is_typed = 20 * sum(48 % note.start.denominator != 0 for note in played) < len(played)
    for note, read in zip(played, written):
        is_new = call[0] == "harmonize" or note.track == last_track
        early = 0 if is_new else Fraction(1, 48 if is_typed else 8)
        # A length in 32nds may be rounded, or shown by a staccato dot.
        is_plain = (note.end - note.start).denominator <= 4
        late = (0 if is_plain else 0.5) if is_new else 1 if is_typed else 1.5
        assert abs(read.start - note.start) <= early, (call, note, read)
        assert abs(read.end - note.end) <= late, (call, note, read)


def main() -> None:
    seconds = sys.argv[1] if sys.argv[1:] else "8"
    cases = sorted((SHARED / "cases/harmony").glob("*.mid"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for tune in cases + sorted((DATA / "tunes").glob("*.mid"))[7::90]:
            compare(folder, "harmonize", tune, "--sweeps", "0")
        compare(folder, "harmonize", "--bars", "4", "--key", "G#m")
        for prompt in sorted((DATA / "prompts").glob("*.mid")):
            compare(folder, "continue", prompt, "--at", seconds, "--seconds", seconds)


if __name__ == "__main__":
    main()
