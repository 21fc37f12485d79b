"""neuma, a machine-learning engine for music.

    import neuma

    result = neuma.train("genre-mlp", "music", classes=["house", "jungle"])
    print(result.accuracy, result.model.predict("song.wav").label)

Each function does what the command of its name does, and its keywords are the flags' names:
`neuma train genre-mlp --help` lists them. docs/python.md is the manual.
"""

import importlib
from typing import TYPE_CHECKING

from ._call import Progress
from ._commands import (
    Analysis,
    Result,
    analyze,
    beats,
    commands,
    compare,
    continue_,
    evaluate,
    features,
    harmonize,
    run,
    train,
)
from ._library import Error, UsageError
from ._library import lib as _lib
from ._model import Model, load
from ._music import Audio, Note, Score, read_audio, read_midi
from ._records import Prediction, Record, Table
from ._session import Session
from ._streams import AudioStream, NoteStream, Stream

__version__: str = _lib.neuma_version().decode()
__all__ = [
    "Analysis",
    "Audio",
    "AudioStream",
    "Error",
    "Model",
    "Note",
    "NoteStream",
    "Prediction",
    "Progress",
    "Record",
    "Result",
    "Score",
    "Session",
    "Stream",
    "Table",
    "UsageError",
    "analyze",
    "beats",
    "commands",
    "compare",
    "continue_",
    "evaluate",
    "features",
    "harmonize",
    "load",
    "read_audio",
    "read_midi",
    "run",
    "train",
]

if TYPE_CHECKING:
    from . import sklearn as sklearn
else:

    def __getattr__(name: str) -> object:
        if name == "sklearn":  # Only this needs scikit-learn.
            return importlib.import_module(".sklearn", __name__)
        raise AttributeError(f"module 'neuma' has no attribute {name!r}")
