"""Records and tables of them, and how a notebook shows those."""

import html
from collections.abc import Iterable, Mapping
from typing import Any, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray


class Record(dict[str, Any]):
    """One JSON object of the command's `--json`, whose keys are attributes too."""

    __slots__ = ()

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"there is no {key!r}, only {', '.join(self)}") from None

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self]


class Prediction(Record):
    """What a model makes of one input."""

    __slots__ = ()
    label: str | None
    """None where there is too little evidence, and for a model of numbers."""
    scores: dict[str, float]
    """For each label, or each target."""
    unfamiliar: bool | None
    """Whether the input is unlike the training data. None if the model cannot tell."""


class Table(list[Record]):
    """Rows, which `pandas.DataFrame(table)` takes. `table["tempo"]` or `table.tempo` is a column."""

    @classmethod
    def of_columns(cls, columns: Mapping[str, Iterable[Any]]) -> Self:
        rows = zip(*columns.values(), strict=True)
        return cls(Record(zip(columns, row, strict=True)) for row in rows)

    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self for name in row))

    @overload
    def __getitem__(self, key: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, key: slice) -> "Table": ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if isinstance(key, slice):
            return Table(super().__getitem__(key))
        if not isinstance(key, str):
            return super().__getitem__(key)
        if self and not any(key in row for row in self):
            raise KeyError(f"there is no column {key!r}, only {', '.join(self._names())}")
        cells = [row.get(key) for row in self]
        kinds = set(map(type, cells))
        if kinds <= {int, float, type(None)} and kinds != {int}:
            return np.array(cells, float)  # A gap is NaN.
        if kinds in ({int}, {bool}, {str}):
            return np.array(cells)
        return np.fromiter(cells, object, len(cells))

    def __getattr__(self, key: str) -> NDArray[Any]:
        if not any(key in row for row in self):
            raise AttributeError(f"there is no column {key!r}, only {', '.join(self._names())}")
        return self[key]

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[Any]) -> str:
            texts = ("" if cell is None else html.escape(str(cell)[:200]) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        shown = self[:20]
        names = shown._names()
        rows = "".join(line("td", map(row.get, names)) for row in shown)
        return f"<table>{line('th', names)}{rows}</table><p>{len(shown)} of {len(self)} rows</p>"


def framed(page: str, height: int) -> str:
    """A whole page within a notebook's, so that neither's styles reach the other."""
    style = f"width:100%;height:{height}px;border:0"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'
