"""The commands as functions. Their keywords are the flags' names, with _ for -."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ._arrays import Floats
from ._call import Call, Path, Progress, Reply, is_path, is_sound, path_of
from ._library import ModelHandle, ScoreHandle, UsageError
from ._model import Model, is_single, lend_all, listed, refuse_bare_samples
from ._music import Score, Source
from ._records import Record, Table, framed

OnProgress: TypeAlias = Callable[[Progress], object] | None
_REPORT = "<report>.html"


class Result:
    """What a command gave. The keys of its last record are attributes too: `result.macro_f1`.

    A notebook shows its report.
    """

    records: Table
    """What the command prints with `--json`."""
    failures: Table
    """The `file` and `error` of each input that was left out."""
    notes: list[str]
    """What the command tells its user. The logger "neuma" gets these and the failures too."""

    def __init__(self, reply: Reply, report: str | Callable[[], str | None] | None = None) -> None:
        self.records = Table(map(Record, reply.records))
        self.failures = Table(map(Record, reply.failures))
        self.notes = reply.facts.get("notes", [])
        self._facts = reply.facts
        self._report = report
        self._values = reply.values() if "values" in reply.facts else None
        model, score = reply.take("model"), reply.take("score")
        self._model = Model(ModelHandle(model)) if model else None
        self._score = Score(ScoreHandle(score)) if score else None
        if self._score is not None:
            self._score.facts = self.records[0]

    @property
    def model(self) -> Model:
        """Of `train` and `import`."""
        if self._model is None:
            raise AttributeError("model")
        return self._model

    @property
    def score(self) -> Score:
        """The music of `harmonize` and `continue`."""
        if self._score is None:
            raise AttributeError("score")
        return self._score

    @property
    def values(self) -> NDArray[Any]:
        """The rows of `features`."""
        if self._values is None:
            raise AttributeError("values")
        return self._values

    @property
    def accuracy(self) -> float:
        """On held-out data. With `seeds`, it is their mean."""
        return float(self.__getattr__("accuracy"))

    @functools.cached_property
    def history(self) -> Table:
        """A row for each epoch of each fit, as `--history` writes them."""
        columns = self._facts.get("history", {}).items()  # JSON has null for NaN.
        return Table.of_columns(
            {key: [np.nan if x is None else x for x in xs] for key, xs in columns}
        )

    @functools.cached_property
    def predictions(self) -> Table:
        """A row for each held-out file, as `--predictions` writes them."""
        return Table.of_columns(self._facts.get("predictions", {}))

    @property
    def report(self) -> str | None:
        """The page that `--report` writes, as HTML. None if the command has none."""
        if callable(self._report):
            self._report = self._report()
        return self._report

    def __getattr__(self, key: str) -> Any:
        records = self.__dict__.get("records")
        if not records or key.startswith("_"):
            raise AttributeError(f"this result has no {key!r}")
        return getattr(records[-1], key)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(self.records[-1] if self.records else ())]

    def __repr__(self) -> str:
        last = self.records[-1] if self.records else {}
        facts = (f"{key}={x!r}" for key, x in last.items() if isinstance(x, int | float | str))
        return f"<neuma.Result: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        return framed(self.report, 800) if self.report else self.records._repr_html_()


@functools.cache
def _described() -> dict[str, dict[str, Any]]:
    return {command["name"]: command for command in Call().run("commands", [], {}).records}


def commands() -> Table:
    """Each command's `name`, `arguments`, `summary` and `settings`, and those of its `variants`."""
    return Table(map(Record, Call().run("commands", [], {}).records))


def _takes(command: str, setting: str, variant: str = "") -> bool:
    about = _described().get(command, {})
    own = about.get("variants", {}).get(variant, {})
    return setting in about.get("settings", ()) or setting in own.get("settings", ())


def _run(
    command: str, arguments: tuple[Any, ...], settings: Mapping[str, Any], progress: OnProgress
) -> Reply:
    if not isinstance(command, str):
        raise UsageError(f"expected the name of a command, found {type(command).__name__}")
    call = Call()
    words = _described().get(command, {}).get("arguments", "").lower().split() or ["input"]
    names = []
    for n, argument in enumerate(arguments):
        word = words[n].strip("[].") if n < len(words) else f"input {n + 1}"
        names.append(call.lend(f"<{word}>", argument))
    if settings.get("report") == _REPORT:
        call.output(_REPORT)
    return call.run(command, names, settings, progress)


def _report_of(command: str, arguments: tuple[Any, ...], settings: dict[str, Any]) -> str | None:
    """Runs a command again, for its report alone."""
    page = _run(
        command,
        arguments,
        settings | {"report": _REPORT, "output": None, "predictions": None},
        None,
    )
    return (page.file(_REPORT) or b"").decode() or None


def run(command: str, /, *arguments: Any, progress: OnProgress = None, **settings: Any) -> Result:
    """Any command: `neuma.run("explain", "composer", "piece.mid")`.

    A `Model`, a `Score`, an `Audio`, an array or a table may stand for a path. `progress` is called
    with a `Progress` now and then; whatever it raises stops the work, as Ctrl-C does. `threads`
    holds for this call alone.
    """
    reply = _run(command, arguments, settings, progress)
    is_plain = "output" not in settings and _takes(command, "report") and command != "train"
    again = functools.partial(_report_of, command, arguments, dict(settings))
    return Result(reply, again if is_plain else None)


def _with_report(
    command: str, arguments: tuple[Any, ...], settings: dict[str, Any], progress: OnProgress
) -> Result:
    """For a command that is too slow to run again for its report."""
    asked = settings.pop("report", True)
    reply = _run(
        command,
        arguments,
        settings | {"report": _REPORT if asked is True else asked or None},
        progress,
    )
    if is_path(asked):
        with open(path_of(asked), encoding="utf-8") as page:
            return Result(reply, page.read())
    return Result(reply, (reply.file(_REPORT) or b"").decode() or None)


def train(recipe: str, data: Path | Any, *, progress: OnProgress = None, **settings: Any) -> Result:
    """Trains a model and scores it on held-out data: `neuma.train("genre-mlp", "music", seed=2)`.

    `data` is a path; a DataFrame, a dict of columns, or an array with `labels=`; or a dict from
    each label to a list of `Audio` or `Score`. The result has `model`, `accuracy`, `history` and
    `predictions`. It also has the `report`, unless that is False or a path to write it to.
    """
    return _with_report("train", (recipe, data), settings, progress)


def evaluate(
    model: Model | Path, data: Path | Any, *, progress: OnProgress = None, **settings: Any
) -> Result:
    """Scores a model on labelled data, as `neuma eval` does. See `train`."""
    return _with_report("eval", (model, data), settings, progress)


def compare(a: Result | Path | Any, b: Result | Path | Any, **settings: Any) -> Result:
    """A paired test of two results, or tables of predictions, that respects their groups."""
    tables = (each.predictions if isinstance(each, Result) else each for each in (a, b))
    return run("compare", *tables, **settings)


@overload
def features(
    kind: str,
    source: Source | list[Path],
    sample_rate: int | None = None,
    *,
    table: Literal[False] = False,
    progress: OnProgress = None,
    **settings: Any,
) -> Floats: ...
@overload
def features(
    kind: str,
    source: Source | list[Path],
    sample_rate: int | None = None,
    *,
    table: Literal[True],
    progress: OnProgress = None,
    **settings: Any,
) -> dict[str, NDArray[Any]]: ...
def features(
    kind: str,
    source: Any,
    sample_rate: int | None = None,
    *,
    table: bool = False,
    progress: OnProgress = None,
    **settings: Any,
) -> Floats | dict[str, NDArray[Any]]:
    """The rows of `neuma features KIND`, as in its .npy file: for "mel", [frames, bands].

    The rows of several files follow each other. With `table`, the result is a dict of columns for
    `pandas.DataFrame`, of which the first names each row's `file`.

    Bare samples need their `sample_rate`. Without it, `rate` serves, as librosa's `sr` does.
    """
    call = Call()
    if not isinstance(kind, str):
        raise UsageError(f"expected a kind of features, found {type(kind).__name__}")
    if sample_rate is None and "rate" in settings and isinstance(source, np.ndarray):
        sample_rate = settings["rate"] if _takes("features", "rate", kind) else settings.pop("rate")
    if "output" in settings:
        raise UsageError('to write a file, call neuma.run("features", ..., output=...)')
    source = listed(source)
    names = lend_all(call, source, sample_rate)
    refuse_bare_samples(names)
    reply = call.run("features", [kind, *names], settings, progress)
    values = reply.values()
    if not table:
        return values
    files = np.repeat(
        [row["file"] for row in reply.records], [row["rows"] for row in reply.records]
    )
    columns = reply.facts["values"]["columns"]
    return {"file": files} | dict(zip(columns, values.reshape(-1, len(columns)).T, strict=True))


class Analysis(Table):
    """The table of `analyze`, whose `report` a notebook shows below it."""

    _again: Callable[[], str | None]

    @functools.cached_property
    def report(self) -> str | None:
        """The page that `--report` writes, as HTML. The files are read again for it."""
        return self._again()

    def _repr_html_(self) -> str:
        return super()._repr_html_() + (framed(self.report, 800) if self.report else "")


def analyze(
    source: Source | list[Path],
    rate: int | None = None,
    *,
    progress: OnProgress = None,
    **settings: Any,
) -> Analysis:
    """A row for each MIDI file or recording, with its tempo, key and more; or a search of those."""
    call = Call()
    source = listed(source)
    names = lend_all(call, source, rate)
    refuse_bare_samples(names)
    rows = Analysis(map(Record, call.run("analyze", names, settings, progress).records))
    inputs = (source, rate) if rate else source
    arguments = (
        tuple(inputs) if isinstance(inputs, list | tuple) and not is_sound(inputs) else (inputs,)
    )
    rows._again = functools.partial(_report_of, "analyze", arguments, settings)
    return rows


def beats(
    source: Source | list[Path],
    rate: int | None = None,
    *,
    progress: OnProgress = None,
    **settings: Any,
) -> Record | Any:
    """A recording's `tempo`, `beats_per_bar`, `sections`, and `beats` and `downbeats` in seconds.

    A folder or a list gives a `Table` of such records.
    """
    call = Call()
    source = listed(source)
    names = lend_all(call, source, rate)
    refuse_bare_samples(names)
    rows = Table(map(Record, call.run("beats", names, settings, progress).records))
    for row in rows:
        row.update(beats=np.array(row["beats"], float), downbeats=np.array(row["downbeats"], float))
    return rows[0] if is_single(source, rate) else rows


def harmonize(
    tune: Path | Score | bytes | None = None, *, progress: OnProgress = None, **settings: Any
) -> Score:
    """Writes four parts under a tune or, without one, a new chorale."""
    return Result(_run("harmonize", () if tune is None else (tune,), settings, progress)).score


def continue_(
    piece: Path | Score | bytes, *, progress: OnProgress = None, **settings: Any
) -> Score:
    """Keeps a piece up to the second `at`, and plays on for so many `seconds` or `bars`."""
    return Result(_run("continue", (piece,), settings, progress)).score
