"""neuma.h, as ctypes sees it. ctypes releases the GIL around each of these functions."""

import ctypes
import re
import sys
from ctypes import POINTER, Structure, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NoReturn


class Error(ValueError):
    """What neuma raises. The message names the place and the cause."""

    __module__ = "neuma"


class UsageError(Error, TypeError):
    """A wrong call, such as an unknown keyword or a wrong type, rather than a bad file."""

    __module__ = "neuma"


BAD_ARGUMENT = 1
FILE, ARRAY, SAMPLES, MODEL, OUTPUT = range(5)
MAY_BLOCK = 2


class Memory(Structure):
    _fields_ = [
        ("kind", c_int),
        ("name", c_char_p),
        ("data", c_char_p),
        ("size", c_size_t),
        ("rate", c_int),
        ("channels", c_int),
        ("type", c_char_p),
        ("shape", POINTER(c_size_t)),
        ("rank", c_size_t),
    ]


class ProgressFields(Structure):  # neuma_progress
    _fields_ = [
        ("user", c_void_p),
        ("stage", c_char_p),
        ("done", c_size_t),
        ("total", c_size_t),
        ("detail", c_char_p),
    ]


class ResultFields(Structure):  # neuma_result
    _fields_ = [("json", c_char_p), ("values", c_void_p), ("model", c_void_p), ("score", c_void_p)]


class Tensor(Structure):
    _fields_ = [
        ("values", c_void_p),
        ("count", c_size_t),
        ("rank", c_size_t),
        ("shape", POINTER(c_size_t)),
    ]


class Answer(Structure):
    _fields_ = [("has_label", c_int), ("label", c_size_t), ("unfamiliar", c_int)]


class AudioScores(Structure):
    _fields_ = [
        ("blocks", c_size_t),
        ("label", c_size_t),
        ("mean", POINTER(c_float)),
        ("latest", POINTER(c_float)),
        ("missed", c_size_t),
    ]


Listener = ctypes.CFUNCTYPE(c_int, POINTER(ProgressFields))
_P, _N, _OUT, _SIZE = c_void_p, c_size_t, POINTER(c_void_p), POINTER(c_size_t)
_SIGNATURES: dict[str, list[Any]] = {  # The result, then the arguments.
    "error": [c_char_p],
    "version": [c_char_p],
    "call": [c_int, c_char_p, _P, _N, Listener, _P, _OUT],
    "result_file": [_P, _P, c_char_p, _SIZE],
    "label_count": [_N, _P],
    "label": [c_char_p, _P, _N],
    "model_info": [c_char_p, _P],
    "runner_new": [c_int, _P, _N, _N, _OUT],
    "run": [c_int, _P, _P, _N, _OUT, _SIZE],
    "process": [c_int, _P, _P, _N, _P, _N, _SIZE],
    "output_size": [_N, _P, _N],
    "reset": [None, _P],
    "session_new": [c_int, _P, _N, _N, _OUT],
    "session_input_name": [c_char_p, _P, _N],
    "session_output_name": [c_char_p, _P, _N],
    "session_input": [c_int, _P, c_char_p, POINTER(Tensor)],
    "session_output": [c_int, _P, c_char_p, POINTER(Tensor)],
    "session_run": [c_int, _P],
    "session_reset": [None, _P],
    "audio_stream_new": [c_int, _P, c_int, c_int, c_int, _OUT],
    "audio_push": [c_int, _P, _P, _N],
    "audio_flush": [c_int, _P],
    "audio_reset": [None, _P],
    "audio_read": [AudioScores, _P],
    "audio_answer": [Answer, _P],
    "note_stream_new": [c_int, _P, c_double, _N, _OUT],
    "notes_push": [c_int, _P, _P, _N],
    "notes_answer": [c_int, _P, _P, _N, POINTER(Answer)],
    "notes_reset": [None, _P],
    "read_midi": [c_int, c_char_p, c_int, _OUT],
    "read_midi_bytes": [c_int, c_char_p, _N, c_int, _OUT],
    "score_size": [_N, _P],
    "score_notes": [c_int, _P, c_int, _P, _N],
    "score_bytes": [_P, _P, _SIZE],
}
for _kind in ("result", "model", "runner", "session", "audio_stream", "note_stream", "score"):
    _SIGNATURES[f"{_kind}_free"] = [None, _P]

_ENDING = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
lib = ctypes.CDLL(str(Path(__file__).with_name(f"libneuma.{_ENDING}")))
for _name, (_result, *_arguments) in _SIGNATURES.items():
    _function = getattr(lib, f"neuma_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


class Handle(c_void_p):
    """A pointer that is freed with its last reference."""

    free: Any

    def __del__(self) -> None:
        self.free(self)


class ResultHandle(Handle):
    free = lib.neuma_result_free


class ModelHandle(Handle):
    free = lib.neuma_model_free


class RunnerHandle(Handle):
    free = lib.neuma_runner_free


class SessionHandle(Handle):
    free = lib.neuma_session_free


class AudioStreamHandle(Handle):
    free = lib.neuma_audio_stream_free


class NoteStreamHandle(Handle):
    free = lib.neuma_note_stream_free


class ScoreHandle(Handle):
    free = lib.neuma_score_free


def _as_dict(hint: re.Match[str]) -> str:
    """`shape=x=Nx1` as `shape={"x": (N, 1)}`."""
    items = []
    for name, value in re.findall(r"(.+?)=([N\dx]+)(?:,|$)", hint[2]):
        sizes = value.replace("x", ", ")
        items.append(f'"{name}": ({sizes})' if "x" in value else f'"{name}": {value}')
    return f"`{hint[1]}={{{', '.join(items)}}}`"


def with_keywords(message: str) -> str:
    """In Python's terms: `test-share` is `test_share`, and a table in memory has no header row."""
    message = re.sub(r"`(shape|set)=([^`]+=[N\dx]+)`", _as_dict, message)
    message = re.sub(
        r"(?<=>\.csv: row )\d+(?=, column)", lambda row: f"{int(row[0]) - 2} (from 0)", message
    )
    return re.sub(r"`[a-z-]+[`=]", lambda name: name[0].replace("-", "_"), message)


def fail(status: int) -> NoReturn:
    message = with_keywords(lib.neuma_error().decode(errors="replace"))
    raise (UsageError if status == BAD_ARGUMENT else Error)(message)


def check(status: int) -> None:
    if status:
        fail(status)
