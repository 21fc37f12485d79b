"""One `neuma_call`: Python's values on the way in, and progress and Ctrl-C while it runs."""

import csv
import io
import json
import logging
import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from ctypes import c_size_t, string_at
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import array_of, pointer_to, samples_of, whole
from ._library import (
    ARRAY,
    FILE,
    MODEL,
    OUTPUT,
    SAMPLES,
    Error,
    Listener,
    Memory,
    ResultFields,
    ResultHandle,
    UsageError,
    fail,
    lib,
    with_keywords,
)

Path: TypeAlias = str | os.PathLike[str]
log = logging.getLogger("neuma")

# The settings that name a file of data, so that a list or an array is that data.
_DATA_SETTINGS = {"labels", "test_labels", "folds", "test", "background", "like", "against"}
_GAP = "NaN"  # A row of empty cells would be taken for an empty line.


class Progress(NamedTuple):
    """A stage such as "reading" or "training" is `done` of `total` through."""

    stage: str
    done: int
    total: int
    detail: str


class _Callback:
    """A listener for one call at a time, which keeps what is raised in it for after the call."""

    def __init__(self) -> None:
        self.progress: Callable[[Progress], object] | None = None
        self.raised: BaseException | None = None
        listening = self._listen()
        next(listening)
        self.listener = Listener(listening.send)

    # Python raises KeyboardInterrupt as soon as it runs again. A function would not have reached
    # its `try` by then, and ctypes would drop the exception. A generator wakes within its own.
    def _listen(self) -> Generator[int, Any, None]:
        try:
            while True:
                fields = (yield 0).contents
                if self.progress is not None and fields.stage:
                    stage, detail = fields.stage.decode(), fields.detail.decode(errors="replace")
                    self.progress(Progress(stage, fields.done, fields.total, detail))
        except GeneratorExit:
            raise
        except BaseException as error:
            self.raised = error
        yield 1


_idle_callbacks: list[_Callback] = []


def path_of(path: Path) -> str:
    """As the library takes it. A leading ~ is the home folder, as in a shell."""
    return os.path.expanduser(os.fsdecode(path))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind == "f":
        return float(str(value))  # A float32's 0.1 is 0.1.
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"found {type(value).__name__}")


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode
_quote = json.encoder.encode_basestring
_decode = json.JSONDecoder().raw_decode


def _flag(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def _request(command: str, settings: str, wants_scores: bool, *arguments: str) -> bytes:
    text = f'"command":{_quote(command)},"arguments":[{",".join(map(_quote, arguments))}]'
    text += f',"settings":{{{settings}}},"scores":{_encode(wants_scores)}'
    try:
        return f"{{{text}}}".encode(errors="surrogateescape")
    except UnicodeError as error:
        raise UsageError(str(error)) from None


def _csv(names: Iterable[Any], rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    for row in rows:
        cells = list(row)
        writer.writerow(cells if any(cell is not None for cell in cells) else [_GAP] * len(cells))
    return text.getvalue()


def _as_table(value: Any, what: str) -> str | None:
    """A DataFrame, a dict of columns, or rows with names, as CSV. None for anything else."""
    if hasattr(value, "to_csv") and hasattr(value, "columns"):
        gap = _GAP if value.isna().all(axis=1).any() else ""
        return str(value.to_csv(index=value.index.names != [None], na_rep=gap))
    if isinstance(value, Mapping):
        columns = [array_of(column, f"{what}: {name}") for name, column in value.items()]
        if len({column.shape for column in columns}) != 1 or columns[0].ndim != 1:
            raise UsageError(f"{what}: expected columns of one length")
        return _csv(value, zip(*(column.tolist() for column in columns), strict=True))
    if isinstance(value, np.ndarray) and value.dtype.names and value.ndim == 1:
        return _csv(value.dtype.names, value.tolist())
    if isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        names = dict.fromkeys(name for row in value for name in row)
        return _csv(names, ([row.get(name) for name in names] for row in value))
    return None


class Call:
    """Gathers what a command borrows. Each method returns the name that then stands for it."""

    def __init__(self) -> None:
        self._memory: list[Any] = []  # For each, the fields of a `neuma_memory`.
        self._borrowed: list[object] = []

    def _add(self, kind: int, name: str, *rest: Any) -> str:
        self._memory.append((kind, name.encode(errors="surrogateescape"), *rest))
        return name

    def file(self, name: str, data: bytes) -> str:
        return self._add(FILE, name, data, len(data))

    def output(self, name: str) -> str:
        return self._add(OUTPUT, name)

    def model(self, handle: Any) -> str:
        self._borrowed.append(handle)
        self._memory.append((MODEL, b"<model>", handle.value))
        return "<model>"

    def samples(self, name: str, values: Any, rate: Any) -> str:
        samples = samples_of(values)
        channels = samples.shape[1] if samples.ndim == 2 else 1
        if channels > 2 and channels > len(samples):
            raise UsageError(
                f"samples: expected [frames, channels], found {samples.shape}; pass its transpose"
            )
        self._borrowed.append(samples)
        rate = whole(rate, "rate")
        return self._add(
            SAMPLES, name + ".wav", pointer_to(samples), samples.nbytes, rate, channels
        )

    def array(self, name: str, values: Any) -> str:
        array = array_of(values, name)
        if array.ndim == 0:
            raise UsageError(f"{name}: expected a path or data, found {type(values).__name__}")
        if array.dtype.kind in "OT":  # As pandas keeps text.
            array = array_of(np.where(np.equal(array, None), "", array).tolist(), name)  # type: ignore[call-overload]
        array = np.require(array, requirements=("C", "A"))
        self._borrowed.append(array)
        layout = array.dtype.str.encode(), (c_size_t * array.ndim)(*array.shape), array.ndim
        return self._add(ARRAY, f"{name}.npy", pointer_to(array), array.nbytes, 0, 0, *layout)

    def lend(self, name: str, value: Any) -> str:
        """A path as it is, or any of the package's objects, a table, an array or (samples, rate)."""
        if is_path(value):
            return path_of(value)
        if hasattr(type(value), "_lend_to"):
            return str(value._lend_to(self, name))
        if isinstance(value, bytes):
            return self.file(name + (".mid" if value.startswith(b"MThd") else ".wav"), value)
        if is_sound(value):
            return self.samples(name, *value)
        if isinstance(value, Mapping) and value and all(map(is_music, value.values())):
            for label, pieces in value.items():
                for number, piece in enumerate(pieces, 1):
                    self.lend(f"{name}/{label}/{number}", piece)
            return name
        table = _as_table(value, name)
        if table is not None:
            return self.file(f"{name}.csv", table.encode(errors="surrogateescape"))
        return self.array(name, value)

    def _setting(self, keyword: str, value: Any) -> str:
        if keyword == "test" and isinstance(value, list) and value and all(map(is_path, value)):
            value = self.file(
                "<test>.txt", b"".join(os.fsencode(path_of(path)) + b"\n" for path in value)
            )
        elif is_path(value) and os.fsdecode(value).startswith(("~/", "~" + os.sep)):
            value = path_of(value)
        elif keyword == "target" and hasattr(value, "__array__") and not np.isscalar(value):
            raise UsageError("`target` takes a column's name or an Audio; pass values as `labels`")
        elif keyword in _DATA_SETTINGS or is_sound(value) or hasattr(type(value), "_lend_to"):
            value = (
                value if value is None or np.isscalar(value) else self.lend(f"<{keyword}>", value)
            )
        elif keyword == "search" and isinstance(value, Mapping):
            value = {_flag(str(name)): choices for name, choices in value.items()}
        elif isinstance(value, Mapping):  # NAME=1x576
            value = [f"{name}={'x'.join(map(str, np.ravel(x)))}" for name, x in value.items()]
        try:
            return f"{_quote(_flag(keyword))}:{_encode(value)}"
        except (TypeError, ValueError) as error:
            raise UsageError(f"`{keyword}` takes text or finite numbers: {error}") from None

    def run(
        self,
        command: str,
        arguments: Sequence[str],
        settings: Mapping[str, Any],
        progress: Callable[[Progress], object] | None = None,
        wants_scores: bool = False,
    ) -> "Reply":
        pairs = ",".join([self._setting(*pair) for pair in settings.items()]) if settings else ""
        request = _request(command, pairs, wants_scores, *arguments)
        if progress is not None and not callable(progress):
            raise UsageError(f"`progress` takes a function, not {progress!r}")

        return _send(request, (Memory * len(self._memory))(*self._memory), progress)


def _send(request: bytes, memory: Any, progress: Callable[[Progress], object] | None) -> "Reply":
    handle = ResultHandle()
    try:
        callback = _idle_callbacks.pop()
    except IndexError:
        callback = _Callback()
    callback.progress = progress
    status = lib.neuma_call(request, memory, len(memory), callback.listener, None, handle)
    callback.progress = None
    if callback.raised is not None:
        raise callback.raised
    _idle_callbacks.append(callback)
    if status:
        fail(status)
    return Reply(handle)


_PREDICT = _request("predict", "", False, "<model>", "<samples>.wav")
_idle_pairs: list[Any] = []  # The model and the samples, as an array and one by one.


def predict_mono(model: Any, values: NDArray[Any], rate: int) -> dict[str, Any]:
    """What a `Call` would give, in half its time, which counts for a sound of a moment."""
    x = samples_of(values)
    try:
        pair, lent_model, sound = idle = _idle_pairs.pop()
    except IndexError:
        pair = (Memory * 2)(
            Memory(MODEL, b"<model>"), Memory(SAMPLES, b"<samples>.wav", channels=1)
        )
        _, lent_model, sound = idle = pair, *pair
    lent_model.data, sound.data = model.value, pointer_to(x)
    sound.size, sound.rate = x.nbytes, whole(rate, "rate")
    record = _send(_PREDICT, pair, None).records[0]
    _idle_pairs.append(idle)
    return record


def is_path(value: Any) -> bool:
    return isinstance(value, str) or hasattr(type(value), "__fspath__")


def is_sound(value: Any) -> bool:
    """Whether it is (samples, rate)."""
    pair = isinstance(value, tuple) and len(value) == 2
    return (
        pair
        and isinstance(value[0], np.ndarray | list)
        and not is_path(value[1])
        and np.isscalar(value[1])
    )


def is_music(value: Any) -> bool:
    """Whether it is a list of recordings or scores in memory."""
    return (
        isinstance(value, list)
        and len(value) > 0
        and all(is_sound(x) or isinstance(x, bytes) or hasattr(x, "_lend_to") for x in value)
    )


class Reply:
    """A `neuma_result`. It raises if all inputs failed, and logs notes and other failures."""

    def __init__(self, handle: ResultHandle) -> None:
        self._handle = handle
        self.fields = ResultFields.from_address(handle.value or 0)
        text = self.fields.json.decode()
        self.facts: dict[str, Any] = _decode(text)[0]
        self.records: list[dict[str, Any]] = self.facts["records"]
        self.failures: list[dict[str, Any]] = []
        if '"error":' in text or "notes" in self.facts:
            self._tell()

    def _tell(self) -> None:
        self.failures = [row for row in self.records if "error" in row and len(row) == 2]
        self.records = [row for row in self.records if not ("error" in row and len(row) == 2)]
        errors = [with_keywords(f"{row['file']}: {row['error']}") for row in self.failures]
        if errors and not self.records:
            more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
            raise Error(errors[0] + more)
        self.facts["notes"] = [with_keywords(note) for note in self.facts.get("notes", [])]
        for message in dict.fromkeys(self.facts["notes"] + errors):
            log.warning("%s", message)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        about = self.facts["values"]
        data = (self.fields.values, False)
        return {"version": 3, "typestr": about["type"], "shape": (*about["shape"],), "data": data}

    def values(self) -> NDArray[Any]:
        """The library's own memory, which the array keeps alive."""
        about = self.facts["values"]
        return np.asarray(self) if self.fields.values else np.empty(about["shape"], about["type"])

    def take(self, field: str) -> int | None:
        """The address of the model or the score, which is then the caller's to free."""
        address: int | None = getattr(self.fields, field)
        setattr(self.fields, field, None)
        return address

    def file(self, name: str) -> bytes | None:
        size = c_size_t()
        data = lib.neuma_result_file(self._handle, name.encode(), size)
        return string_at(data, size.value) if data else None
