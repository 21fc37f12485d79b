"""Models that take their input as it comes. Each stream serves one thread at a time."""

import threading
from collections.abc import Sequence
from ctypes import c_float, c_size_t
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import FLOAT, Floats, floats_of, pointer_to, samples_of, whole
from ._library import (
    MAY_BLOCK,
    Answer,
    AudioStreamHandle,
    ModelHandle,
    NoteStreamHandle,
    RunnerHandle,
    UsageError,
    check,
    lib,
)
from ._records import Prediction

_NOTE = np.dtype(  # neuma_note
    [("start", "f8"), ("end", "f8")]
    + [(name, "i4") for name in ("pitch", "velocity", "channel", "program")]
)


def _prediction(labels: Sequence[str], scores: Sequence[float], answer: Answer) -> Prediction:
    return Prediction(
        label=labels[answer.label] if answer.has_label else None,
        scores=dict(zip(labels, scores, strict=True)),
        unfamiliar=bool(answer.unfamiliar),
    )


class Stream:
    """A network on an endless sequence. However that is cut, the outputs have the same bits."""

    def __init__(self, model: ModelHandle, part: int, about: dict[str, Any]) -> None:
        self._lock = threading.Lock()
        self._handle = RunnerHandle()
        check(lib.neuma_runner_new(model, part, 1, self._handle))
        self._step = tuple(about["input"][1:])
        self._count = c_size_t()
        output = about["output"] or ()
        self._is_sequence = len(output) > 1
        self._output = tuple(output[1:])
        self._make_room(1)
        self._process(np.empty(0, FLOAT))  # Throws if it cannot step.

    def push(self, x: ArrayLike) -> Floats:
        """Takes [steps, channels], and gives the steps that they complete.

        One step may be given as [channels], and steps of one channel as [steps]. A network that
        reduces a sequence to one vector gives that of all the steps so far.
        """
        x = floats_of(x, "x")
        is_signal = x.ndim <= 1 and self._step == (1,)
        is_step = x.shape == self._step and not is_signal
        if not (is_signal or is_step or x.shape[1:] == self._step):
            raise UsageError(f"x: expected steps of the shape {self._step}, found {x.shape}")
        steps = x.size if is_signal else 1 if is_step else len(x)
        with self._lock:
            if steps > self._steps:
                self._make_room(steps)
            y = self._process(x)
        if not self._is_sequence or (is_signal and self._output == (1,)):
            return y
        return y.reshape(self._output if is_step and len(y) else (-1, *self._output))

    def _make_room(self, steps: int) -> None:
        self._room = np.empty(lib.neuma_output_size(self._handle, steps) + 1, FLOAT)
        self._address, self._steps = self._room.ctypes.data, steps

    def _process(self, x: Floats) -> Floats:
        room, count = self._room, self._count
        check(
            lib.neuma_process(self._handle, pointer_to(x), x.size, self._address, len(room), count)
        )
        return room[: count.value].copy()

    def reset(self) -> None:
        """Starts a new sequence."""
        with self._lock:
            lib.neuma_reset(self._handle)


class AudioStream:
    """Labels audio as it comes, with the scores that `predict` gives for the whole."""

    def __init__(self, model: ModelHandle, labels: list[str], rate: int, channels: int) -> None:
        self._lock = threading.Lock()
        self._labels, self._channels = labels, whole(channels, "channels")
        self._handle = AudioStreamHandle()
        sizes = whole(rate, "rate"), self._channels
        check(lib.neuma_audio_stream_new(model, *sizes, MAY_BLOCK, self._handle))

    def push(self, samples: ArrayLike) -> Prediction:
        """Takes [frames] or [frames, channels], and gives the answer for the recording so far.

        It also has `blocks`, the number scored, and `latest`, the scores of the last alone.
        """
        x = samples_of(samples)
        if (x.shape[1] if x.ndim == 2 else 1) != self._channels:
            raise UsageError(f"samples: expected [frames, {self._channels}], found {x.shape}")
        if not np.isfinite(x).all():
            raise UsageError("samples: expected finite numbers, found NaN or infinity")
        with self._lock:
            check(lib.neuma_audio_push(self._handle, pointer_to(x), len(x)))
            return self._answer()

    def flush(self) -> Prediction:
        """Scores what is left of the recording. The next sample starts another."""
        with self._lock:
            check(lib.neuma_audio_flush(self._handle))
            return self._answer()

    def reset(self) -> None:
        """Forgets the recording."""
        with self._lock:
            lib.neuma_audio_reset(self._handle)

    def _answer(self) -> Prediction:
        read, labels = lib.neuma_audio_read(self._handle), self._labels
        found = _prediction(labels, read.mean[: len(labels)], lib.neuma_audio_answer(self._handle))
        found["blocks"] = read.blocks
        found["latest"] = dict(zip(labels, read.latest[: len(labels)], strict=True))
        return found


class NoteStream:
    """Labels a piece as its notes come."""

    def __init__(self, model: ModelHandle, labels: list[str], bpm: float, most_notes: int) -> None:
        self._lock = threading.Lock()
        self._labels = labels
        self._handle = NoteStreamHandle()
        if not isinstance(bpm, int | float | np.integer | np.floating):
            raise UsageError(f"`bpm` takes a number, not {bpm!r}")
        check(lib.neuma_note_stream_new(model, bpm, whole(most_notes, "most_notes"), self._handle))

    def push(self, notes: Any) -> Prediction:
        """Takes notes, and gives the answer for the piece so far.

        They are a `Score`, a slice of its `notes`, or any table with the columns `start`, `end`,
        `pitch` and `velocity`, and perhaps `channel` (from 1) and `program`.
        """
        try:
            rows = np.zeros(np.size(notes["start"]), _NOTE)
            names = getattr(getattr(getattr(notes, "notes", notes), "dtype", None), "names", notes)
            with np.errstate(invalid="raise"):
                for name in ("start", "end", "pitch", "velocity", "channel", "program"):
                    if name not in ("channel", "program") or name in names:
                        rows[name] = np.asarray(notes[name], float) - (name == "channel")
        except (TypeError, LookupError, ValueError, FloatingPointError) as error:
            raise UsageError(f"notes: expected start, end, pitch and velocity ({error})") from None
        scores, answer = (c_float * len(self._labels))(), Answer()
        with self._lock:
            check(lib.neuma_notes_push(self._handle, pointer_to(rows), len(rows)))
            check(lib.neuma_notes_answer(self._handle, scores, len(scores), answer))
        return _prediction(self._labels, list(scores), answer)

    def reset(self) -> None:
        """Starts a new piece."""
        with self._lock:
            lib.neuma_notes_reset(self._handle)
