"""music21 reads the MusicXML of `harmonize` and `continue` back to the notes of their MIDI files."""

import os
import subprocess
import tempfile
from fractions import Fraction
from pathlib import Path

import mido
import music21

DATA, SHARED = Path(os.environ["DATA"]), Path(os.environ["SHARED"])

# The end of each note by its start and pitch, in quarter notes from the first note.
Notes = dict[tuple[Fraction, int], Fraction]


def from_first(notes: list[tuple[Fraction, int, Fraction]]) -> Notes:
    """Of two notes in unison, the longer counts."""
    first = min(notes)[0]
    return {(start - first, pitch): end - first for start, pitch, end in sorted(notes)}


def midi_notes(path: Path) -> Notes:
    file = mido.MidiFile(path)
    notes = []
    for track in file.tracks:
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
                notes.append((starts.pop(0), message.note, now))
    return from_first(notes)


def sheet_notes(path: Path) -> Notes:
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
                    notes.append((start, pitch, end))
    return from_first(notes)


def compare(folder: Path, *call: str | Path) -> None:
    for ending in ("mid", "musicxml"):
        subprocess.run(["./neuma", *call, "-o", folder / f"out.{ending}"], check=True)
    played, written = midi_notes(folder / "out.mid"), sheet_notes(folder / "out.musicxml")
    assert played.keys() == written.keys(), (call, sorted(played.keys() ^ written.keys()))
    for note, end in played.items():
        # A note that is let go between the eighths may be rounded.
        allowed = 0 if end.denominator <= 2 else 1
        assert abs(written[note] - end) <= allowed, (call, note, end, written[note])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for tune in ("birthday", "triplets_jesu"):
            compare(folder, "harmonize", SHARED / f"cases/harmony/{tune}.mid")
        compare(folder, "harmonize", DATA / "tunes/essen_007.mid")
        compare(folder, "harmonize", "--bars", "4", "--key", "G#m")
        for prompt in ("waltz", "maple"):
            compare(folder, "continue", DATA / f"prompts/{prompt}.mid", "--at", "10", "--bars", "4")


if __name__ == "__main__":
    main()
