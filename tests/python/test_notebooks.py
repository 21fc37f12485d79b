"""Runs each notebook's cells in turn, on the public data sets in the folder DATA."""

import ast
import json
import os
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "python/notebooks").glob("*.ipynb"))


@pytest.mark.skipif("DATA" not in os.environ, reason="DATA is not set")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    assert cells
    names = {"__name__": "__main__"}
    for number, cell in enumerate(cells, 1):
        code, place = ast.parse("".join(cell["source"])), f"{path.name}, cell {number}"
        last = code.body.pop() if code.body and isinstance(code.body[-1], ast.Expr) else None
        exec(compile(code, place, "exec"), names)
        if last is not None:  # Jupyter would show it.
            shown = eval(compile(ast.Expression(last.value), place, "eval"), names)
            assert getattr(shown, "_repr_html_", shown.__repr__)()
