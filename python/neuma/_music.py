"""Recordings and MIDI files in memory."""

import os
from collections.abc import Iterator
from ctypes import c_size_t, string_at
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Floats
from ._call import Call, Path, Reply, path_of
from ._library import ScoreHandle, UsageError, check, fail, lib
from ._records import Record, framed


class Note(NamedTuple):
    """Times are in seconds. `channel`, `track` and `port` count from 1."""

    start: float
    end: float
    pitch: int
    velocity: int
    program: int
    channel: int
    track: int
    port: int
    is_drum: bool


_NOTE = np.dtype(  # neuma_score_note
    list(zip(Note._fields, "f8 f8 i2 i2 i2 i2 i4 i2 ?".split(), strict=True)), align=True
)


def _player(music: Any, height: int) -> str:
    call = Call()
    report = call.output("<play>.html")
    page = call.run("play", [call.lend("<music>", music)], {"report": report}).file(report)
    return framed((page or b"").decode(), height)


class Audio(NamedTuple):
    """A recording: [frames] or [frames, channels], with full scale at -1 and 1. A notebook plays it."""

    samples: Floats
    rate: int

    def save(self, path: Path) -> None:
        """Writes a .wav file of floats."""
        call = Call()
        call.run("write", [call.lend("<audio>", self)], {"output": path})

    def _repr_html_(self) -> str:
        return _player(self, 240)


def read_audio(
    source: Path | bytes, *, rate: int | None = None, mono: bool = False, strict: bool = False
) -> Audio:
    """Decodes a file, or its bytes: `samples, rate = neuma.read_audio("song.wav")`.

    `rate` resamples, `mono` mixes down as the models do, and `strict` refuses a damaged file.
    One channel gives an array of one dimension.
    """
    call = Call()
    settings = {"rate": rate, "mono": mono, "strict": strict}
    return audio_of(call.run("decode", [call.lend("<audio>", source)], settings))


def audio_of(reply: Reply) -> Audio:
    samples = reply.values()
    return Audio(samples[:, 0] if samples.shape[1] == 1 else samples, reply.records[0]["rate"])


class Score:
    """A MIDI file, read. `bytes(score)` is the file, and a notebook plays it.

    It acts as its notes: `len(score)`, `score["pitch"]`, `for note in score`, `DataFrame(score)`.
    """

    facts: Record | None = None
    """Of music that neuma wrote: the command's record, with such as its `key`."""
    _notes: NDArray[np.void] | None = None

    def __init__(self, handle: ScoreHandle) -> None:
        self._handle = handle

    @property
    def notes(self) -> NDArray[np.void]:
        """A read-only structured array with the fields of `Note`, by start and then by pitch."""
        if self._notes is None:
            self._notes = self._list(sustain=False)
            self._notes.setflags(write=False)  # A change would not reach the file.
        return self._notes

    def sustained(self) -> NDArray[np.void]:
        """The notes as the sustain and sostenuto pedals hold them."""
        return self._list(sustain=True)

    def _list(self, sustain: bool) -> NDArray[np.void]:
        notes = np.empty(len(self), _NOTE)
        check(lib.neuma_score_notes(self._handle, sustain, notes.ctypes.data, len(notes)))
        return notes

    def render(self, **settings: Any) -> Audio:
        """Its sound, with the settings of `neuma render`."""
        call = Call()
        output = call.output("<sound>.wav")
        reply = call.run("render", [self._lend_to(call, "<score>")], settings | {"output": output})
        return read_audio(reply.file(output) or b"")

    def save(self, path: Path) -> None:
        """Writes a .mid or .wav file, or sheet music as .musicxml. Aftertouch is not kept."""
        call = Call()
        call.run("write", [self._lend_to(call, "<score>")], {"output": path})

    def __bytes__(self) -> bytes:
        size = c_size_t()
        return string_at(lib.neuma_score_bytes(self._handle, size), size.value)

    def __len__(self) -> int:
        return int(lib.neuma_score_size(self._handle))

    def __getitem__(self, key: Any) -> Any:
        return self.notes[key]

    def __iter__(self) -> Iterator[Note]:
        return map(Note._make, self.notes.tolist())

    def __reduce__(self) -> tuple[Any, ...]:
        return read_midi, (bytes(self),), {"facts": self.facts}

    def __repr__(self) -> str:
        return f"<neuma.Score: {len(self)} notes, {self.notes['end'].max(initial=0):.1f} s>"

    def _repr_html_(self) -> str:
        return _player(self, 640)

    def _lend_to(self, call: Call, name: str) -> str:
        return call.file(f"{name}.mid", bytes(self))


def read_midi(source: Path | bytes, *, strict: bool = False) -> Score:
    """Reads a MIDI file, or its bytes. With `strict`, one that needs a repair is refused."""
    handle = ScoreHandle()
    if isinstance(source, bytes):
        status = lib.neuma_read_midi_bytes(source, len(source), bool(strict), handle)
    else:
        try:
            is_plain = type(source) is str and source.isascii() and source[:1] != "~"
            path = str(source).encode() if is_plain else os.fsencode(path_of(source))
        except (TypeError, UnicodeError) as error:
            raise UsageError(f"read_midi: {error}") from None
        if 0 in path:
            raise UsageError("a path holds the character NUL")
        status = lib.neuma_read_midi(path, bool(strict), handle)
    if status:
        fail(status)
    return Score(handle)


Source: TypeAlias = Path | bytes | Score | Audio | tuple[ArrayLike, int] | ArrayLike
"""A file or folder, a file's bytes, notes, or samples."""
