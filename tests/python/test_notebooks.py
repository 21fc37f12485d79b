"""Runs each notebook's cells in turn, on the public data sets in the folder DATA."""

import ast
import json
import os
import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "python/notebooks").glob("*.ipynb"))


@pytest.mark.skipif("DATA" not in os.environ, reason="DATA is not set")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs_and_prints_the_figures_of_its_finding(path, monkeypatch, capsys):
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("MPLBACKEND", "agg")
    *others, finding = json.loads(path.read_bytes())["cells"]
    cells = [cell for cell in others if cell["cell_type"] == "code"]
    assert cells and not any(cell["outputs"] for cell in cells)
    names = {"__name__": "__main__"}
    for number, cell in enumerate(cells, 1):
        code, place = ast.parse("".join(cell["source"])), f"{path.name}, cell {number}"
        last = code.body.pop() if code.body and isinstance(code.body[-1], ast.Expr) else None
        exec(compile(code, place, "exec"), names)
        if last is not None:  # Jupyter would show it.
            shown = eval(compile(ast.Expression(last.value), place, "eval"), names)
            assert getattr(shown, "_repr_html_", shown.__repr__)()
    figure = re.compile(r"\d+(?:\.\d+)?")
    stated = set(figure.findall("".join(finding["source"])))
    assert stated and not stated - set(figure.findall(capsys.readouterr().out))
