"""A trained model."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from ctypes import c_float, c_size_t, c_void_p
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import FLOAT, Floats, floats_of, pointer_to
from ._call import Call, Path, Progress, is_music, is_path, is_sound, path_of, predict_mono
from ._library import ModelHandle, RunnerHandle, UsageError, check, fail, lib
from ._music import Audio, Source, audio_of
from ._records import Prediction, Table
from ._session import Session
from ._streams import AudioStream, NoteStream, Stream

_LONGEST_RUN = 4096  # A runner keeps its memory, so a longer sequence gets none.


def listed(source: Any) -> Any:
    """Makes a list of a generator, or of a column of paths. Anything else stays as it is."""
    is_column = getattr(source, "ndim", 0) == 1 and len(source) > 0 and is_path(next(iter(source)))
    return list(source) if is_column or isinstance(source, Iterator) else source


def lend_all(call: Call, source: Any, rate: int | None) -> list[str]:
    """The arguments for one input, or for a list of them."""
    if rate is not None:
        if type(source) is not np.ndarray and (is_path(source) or is_music([source])):
            raise UsageError("`rate` is that of bare samples; a file or an Audio has its own")
        return [call.samples("<samples>", source, rate)]
    if isinstance(source, list | tuple) and not is_sound(source):
        if not source:
            raise UsageError("the list of inputs is empty")
        if all(is_path(item) or is_music([item]) for item in source):
            return [call.lend(f"<input {n}>", item) for n, item in enumerate(source, 1)]
    return [call.lend("<input>", source)]


def is_single(source: Any, rate: int | None) -> bool:
    """Whether it is one piece, and not a folder or a list, which may hold just one."""
    if rate is not None or is_sound(source):
        return True
    return not (
        os.path.isdir(path_of(source))
        if is_path(source)
        else isinstance(source, list | tuple | dict)
    )


def refuse_bare_samples(names: list[str]) -> None:
    if names == ["<input>.npy"]:
        raise UsageError("samples need their `rate`")


class _Runner:
    """A `neuma_runner`, with a view of the memory that it answers in."""

    def __init__(self, model: ModelHandle, part: int, steps: int) -> None:
        self.steps = 1 << (steps - 1).bit_length()
        self.handle = RunnerHandle()
        check(lib.neuma_runner_new(model, part, self.steps, self.handle))
        self.output, self.count = c_void_p(), c_size_t()
        self.place: tuple[int | None, int] | None = None
        self.view = np.empty(0, FLOAT)

    def run(self, x: Floats) -> Floats:
        if status := lib.neuma_run(self.handle, pointer_to(x), x.size, self.output, self.count):
            fail(status)
        place = self.output.value, self.count.value
        if place != self.place:
            self.place = place
            self.view = np.asarray((c_float * place[1]).from_address(place[0] or 0))
        return self.view.copy()


class _Part:
    """One network or classic learner, and the runners that no thread is using."""

    def __init__(self, model: ModelHandle, number: int, about: dict[str, Any], ports: Any) -> None:
        self.model, self.number, self.about, self.ports = model, number, about, ports
        self.shape = tuple(about["input"])  # Of a sample. None is any length.
        output = about["output"] or ()
        self.output = (-1, *output[1:]) if len(output) > 1 else None
        self.idle: list[_Runner] = []
        self.idle_sessions: list[Session] = []

    def fits(self, shape: tuple[int, ...]) -> bool:
        return shape == self.shape or (self.shape[0] is None and shape[1:] == self.shape[1:])

    def run(self, x: Floats) -> Floats:
        if not self.fits(x.shape):
            return self.run_other(x)
        steps = len(x) if x.ndim > 1 else 1
        if steps > _LONGEST_RUN or (x.ndim > 1 and self.about["output"] is None):
            return self.run_batch(x[np.newaxis])[0, ...]
        try:
            runner = self.idle.pop()
        except IndexError:
            runner = None
        if runner is None or runner.steps < steps:
            runner = _Runner(self.model, self.number, steps)
        y = runner.run(x)
        self.idle.append(runner)
        return y if self.output is None else y.reshape(self.output)

    def run_other(self, x: Floats) -> Floats:
        if x.ndim == 1 and self.shape[1:] == (1,) and self.fits((len(x), 1)):
            y = self.run(x[:, np.newaxis])
            return y[:, 0] if y.shape[1:] == (1,) else y
        if self.fits(x.shape[1:]):
            return self.run_batch(x)
        if x.ndim == 3 and (x.shape[1] * x.shape[2],) == self.shape:  # Such as beat matrices.
            return self.run_batch(x.reshape(len(x), *self.shape))
        shape = str(self.shape).replace("None", "any")
        raise UsageError(f"x: expected the shape {shape}, or a batch of such, found {x.shape}")

    def run_ports(self, x: Any) -> Any:
        try:
            session = self.idle_sessions.pop()
        except IndexError:
            session = Session(self.model, self.number, self.ports)
        is_dict = not isinstance(x, np.ndarray) and isinstance(x, Mapping)
        if any(name not in x for name in session.untied) if is_dict else len(session.untied) > 1:
            raise UsageError(f"x: expected a dict with {', '.join(session.untied)}")
        y = session.push(x)
        session.reset()
        self.idle_sessions.append(session)
        return y

    def run_batch(self, x: Floats) -> Floats:
        call = Call()
        names = [call.model(self.model), call.array("<x>", x)]
        return call.run("forward", names, {"part": self.number}).values()


class Model:
    """From `load`, or from `train`'s result. It never changes, so threads may share it; it pickles.

    `bytes(model)` is its file.
    """

    def __init__(self, handle: ModelHandle) -> None:
        self._handle = handle

    @property
    def labels(self) -> list[str]:
        """The names of its scores: the labels or, for regression, the targets."""
        count = lib.neuma_label_count(self._handle)
        return [lib.neuma_label(self._handle, n).decode(errors="replace") for n in range(count)]

    @property
    def info(self) -> dict[str, Any]:
        """Its recipe, settings, seed, data hash and score."""
        return dict(json.loads(lib.neuma_model_info(self._handle)))

    @property
    def parts(self) -> dict[str, tuple[int | None, ...]]:
        """The shape of a sample for each part, by its name. None is any length."""
        return {part.about["name"]: part.shape for part in self._parts}

    @cached_property
    def _about(self) -> dict[str, Any]:
        call = Call()
        return call.run("describe", [call.model(self._handle)], {}).records[0]

    @cached_property
    def _parts(self) -> list[_Part]:
        parts, ports = enumerate(self._about["parts"]), self._about["ports"]
        return [_Part(self._handle, number, about, ports) for number, about in parts]

    def _part(self, part: int | str) -> _Part:
        for each in self._parts if isinstance(part, (int, str)) else ():
            if part == each.number or part == each.about["name"]:
                return each
        raise UsageError(f"the model has no part {part!r}, only {', '.join(self.parts)}")

    @overload
    def predict(
        self,
        source: list[Path],
        *,
        progress: Callable[[Progress], object] | None = None,
        **settings: Any,
    ) -> Table: ...
    @overload
    def predict(
        self,
        source: Source | Any,
        rate: int | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
        **settings: Any,
    ) -> Prediction | Any: ...
    def predict(
        self,
        source: Any,
        rate: int | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
        **settings: Any,
    ) -> Prediction | Table:
        """Labels music or rows, as `neuma predict` does.

        A file, a `Score`, an `Audio`, samples with their `rate`, or one row give a `Prediction`. A
        folder, a list of inputs, a table or an array of rows give a `Table` of them.
        """
        if (
            type(source) is np.ndarray
            and source.ndim == 1
            and type(rate) is int
            and not (settings or progress)
        ):
            return Prediction(predict_mono(self._handle, source, rate))
        call, medium = Call(), self._about["medium"]
        row = self._one_row(source) if medium == "rows" else None
        source = row or (source if medium == "rows" and hasattr(source, "ndim") else listed(source))
        names = lend_all(call, source, rate)
        if medium == "audio":
            refuse_bare_samples(names)
        reply = call.run("predict", [call.model(self._handle), *names], settings, progress)
        if row or (medium != "rows" and is_single(source, rate)):
            return Prediction(reply.records[0])
        return Table(map(Prediction, reply.records))

    def _one_row(self, source: Any) -> list[Any] | None:
        """A table of just that row, if it is the cells of one: by their names, or in order."""
        if getattr(source, "ndim", 0) == 1 and hasattr(source, "to_dict"):  # A pandas Series.
            source = source.to_dict() if is_path(next(iter(source.index), 0)) else source.tolist()
        if isinstance(source, Mapping):
            return [source] if all(x is None or np.isscalar(x) for x in source.values()) else None
        if isinstance(source, list | tuple) or getattr(source, "ndim", 0) == 1:
            if len(source) > 1 and all(
                isinstance(cell, int | float | np.number) for cell in source
            ):
                is_row = len(source) == len(self.info["features"].get("inputs", ()))
                return [source] if is_row else None
        return None

    def scores(
        self, source: Source | Any, rate: int | None = None, **settings: Any
    ) -> NDArray[np.float64]:
        """Only the scores of `predict`, as [inputs, labels], which is far quicker for many rows."""
        call = Call()
        names = [call.model(self._handle), *lend_all(call, listed(source), rate)]
        return call.run("predict", names, settings, wants_scores=True).values()

    @overload
    def run(self, x: ArrayLike, part: int | str = 0) -> Floats | Any: ...
    @overload
    def run(self, x: Mapping[str, ArrayLike], part: int | str = 0) -> dict[str, Floats] | Any: ...
    def run(self, x: Any, part: int | str = 0) -> Any:
        """The output of a network or learner for one sample, or a batch. `parts` has the shapes.

        The model's scaler is applied to `x`. A sequence of one channel may be given as [steps].
        A model from ONNX takes its input, or a dict of them, and gives a dict for several outputs.
        """
        chosen = self._part(part)
        return chosen.run_ports(x) if chosen.ports else chosen.run(floats_of(x, "x"))

    def play(self, source: Source, sample_rate: int | None = None, **settings: Any) -> Audio:
        """Plays a recording, or samples at `sample_rate`, through an effect such as an amplifier."""
        call = Call()
        names = lend_all(call, source, sample_rate)
        refuse_bare_samples(names)
        if "output" in settings:
            raise UsageError('to write a file, call neuma.run("run", ..., output=...)')
        return audio_of(call.run("run", [call.model(self._handle), *names], settings))

    @overload
    def stream(self) -> Stream | Any: ...
    @overload
    def stream(self, rate: int, channels: int = 1) -> AudioStream: ...
    @overload
    def stream(self, *, bpm: float, most_notes: int = ...) -> NoteStream: ...
    @overload
    def stream(self, *, part: int | str) -> Stream: ...
    def stream(
        self,
        rate: int | None = None,
        channels: int = 1,
        *,
        bpm: float | None = None,
        most_notes: int = 100_000,
        part: int | str | None = None,
    ) -> Stream | AudioStream | NoteStream | Session:
        """A stream, whose `push` takes the input as it comes.

        A model that labels audio gives an `AudioStream`, by default for mono at 44,100 Hz. One that
        labels MIDI gives a `NoteStream`, by default at 120 bpm. Any other, or a `part`, gives a
        `Stream` of the network's own steps; but one from ONNX gives a `Session`.
        """
        medium = self._about["medium"] if part is None and self._about["has_labels"] else None
        if rate is not None or channels != 1 or (medium == "audio" and bpm is None):
            return AudioStream(self._handle, self.labels, 44100 if rate is None else rate, channels)
        if bpm is not None or medium == "notes":
            return NoteStream(self._handle, self.labels, 120 if bpm is None else bpm, most_notes)
        chosen = self._part(0 if part is None else part)
        if chosen.ports:
            return Session(self._handle, chosen.number, chosen.ports)
        return Stream(self._handle, chosen.number, chosen.about)

    def save(self, path: Path) -> None:
        """Writes its .safetensors file, which replaces no file but a model."""
        call = Call()
        call.run("save", [call.model(self._handle)], {"output": path})

    def __bytes__(self) -> bytes:
        call = Call()
        output = call.output("<model>.safetensors")
        return call.run("save", [call.model(self._handle)], {"output": output}).file(output) or b""

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (bytes(self),)

    def __repr__(self) -> str:
        return f"<neuma.Model {self.info.get('recipe', 'network')}: {self.labels or self.parts}>"

    def _lend_to(self, call: Call, name: str) -> str:
        return call.model(self._handle)


def load(source: Path | bytes, **settings: Any) -> Model:
    """A shipped model such as "genre"; a .safetensors, .onnx or .nam file; or a model's bytes.

    For ONNX it takes the settings of `neuma import`, such as `shape`.
    """
    call = Call()
    if isinstance(source, bytes):
        source = call.file("<model>.safetensors", source)
    if not is_path(source):
        raise UsageError(f"load: expected a name, a path or bytes, found {type(source).__name__}")
    return Model(ModelHandle(call.run("load", [path_of(source)], settings).take("model")))
