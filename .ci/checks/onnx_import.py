"""`neuma run` passes the ONNX project's node tests for each operator that the manual claims,
and gives ONNX Runtime's outputs for six published models.

Each node test runs in up to three ways: as it is, with all inputs but the first as weights, and
with all as constants. Arguments pick tests by a part of their name.
"""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from safetensors.numpy import load_file, save_file

Tensors = dict[str, Any]

MANUAL = Path("docs/onnx.md").read_text(encoding="utf-8")
SECTION = MANUAL.split("## Operators")[1].split("\n## ")[0]
ROWS = re.findall(r"^\| [^|]+ \| ((?:\w+, )+\w+) \|$", SECTION, re.MULTILINE)
CLAIMED = {name for row in ROWS for name in row.split(", ")}
FLOATS_AND_INDICES = {np.dtype(name) for name in ("float32", "float64", "int32", "int64", "bool")}
# Four expect one draw from NumPy's random generator. The other counts places past the padding into
# an average, which PyTorch and ONNX Runtime do not.
LEFT_OUT = re.compile(
    r"test_training_dropout(_default)?(_mask)?$"
    r"|test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


def run(model: Path, inputs: Tensors, folder: Path) -> Tensors | str:
    """The outputs, or the error."""
    save_file(
        {name: np.array(x, order="C") for name, x in inputs.items()}, folder / "in.safetensors"
    )
    command = ["./neuma", "run", model, folder / "in.safetensors", "-o", folder / "out.safetensors"]
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        return f"status {done.returncode}: {done.stderr.strip()}"
    return load_file(folder / "out.safetensors")


def as_array(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def is_in_floats(case: Any) -> bool:
    arrays = [as_array(value) for side in case.data_sets[0] for value in side]
    return all(x is not None and x.dtype in FLOATS_AND_INDICES for x in arrays)


def faults_of(case: Any) -> Iterator[str]:
    graph = case.model.graph
    given, wanted = ([as_array(value) for value in side] for side in case.data_sets[0])
    # A network refuses inputs that are not finite, and has no whole numbers beyond a float's.
    fits = [
        np.isfinite(x).all() and (x.dtype.kind == "f" or (np.abs(x) < 2**24).all()) for x in given
    ]
    # The inverse DFT's zeros are differences of floats near 50.
    slack = 1e-5 if case.name.startswith("test_dft_inverse") else case.atol
    for live in {len(given), min(len(given), 1), 0}:
        if not all(fits[:live]):
            continue
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        del model.graph.input[live:]
        for declared, x in list(zip(graph.input, given, strict=True))[live:]:
            model.graph.initializer.append(numpy_helper.from_array(x, declared.name))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            onnx.save(model, folder / "model.onnx")
            inputs = {
                declared.name: x for declared, x in zip(graph.input[:live], given, strict=False)
            }
            found = run(folder / "model.onnx", inputs, folder)
        place = f"{case.name} with {live} inputs"
        if isinstance(found, str):
            yield f"{place}: {found}"
            continue
        for declared, y in zip(graph.output, wanted, strict=True):
            ours = found[declared.name]
            if ours.shape != y.shape or ours.dtype.kind != y.dtype.kind:
                yield f"{place}: {ours.dtype} {ours.shape}, not {y.dtype} {y.shape}"
            elif not np.allclose(ours, y, case.rtol, slack, equal_nan=True):
                yield f"{place}: {declared.name} is off by {np.abs(1.0 * ours - y).max():.2g}"


def node_faults() -> Iterator[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every: list[Any] = collect_testcases(None)
    cases = [
        case
        for case in every
        if len(case.model.graph.node) == 1
        and case.model.graph.node[0].op_type in CLAIMED
        and is_in_floats(case)
        and not LEFT_OUT.match(case.name)
        and all(part in case.name for part in sys.argv[1:])
    ]
    with ThreadPoolExecutor(2) as pool:
        for faults in pool.map(lambda case: list(faults_of(case)), cases):
            yield from faults
    count = f"{len(cases)} node tests of [our {len(CLAIMED)} operators]"
    print(count)
    if not sys.argv[1:]:
        if count not in Path("docs/results.md").read_text(encoding="utf-8"):
            yield f"the manual does not say: {count}"
        for name in CLAIMED - {case.model.graph.node[0].op_type for case in cases}:
            yield f"{name} has no test"


def model_faults() -> Iterator[str]:
    models = sorted((Path(os.environ["DATA"]) / "networks/onnx").glob("*.onnx"))
    if len(models) != 6:
        yield f"expected 6 models, found {len(models)}"
    for model in models:
        with tempfile.TemporaryDirectory() as name:
            found = run(model, load_file(model.with_suffix(".input.safetensors")), Path(name))
        if isinstance(found, str):
            yield found
            continue
        errors = []
        for output, y in load_file(model.with_suffix(".output.safetensors")).items():
            spread = np.ptp(y) if y.size > 1 else abs(y.item())
            same_shape = found[output].shape == y.shape
            errors.append(np.abs(found[output] - y).max() / spread if same_shape else np.inf)
        print(f"{model.stem}: within {np.max(errors):.1e} of each output's range")
        if not np.max(errors) <= 1e-4:
            yield f"{model.stem} differs"


def main() -> int:
    faults = [*model_faults(), *node_faults()]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
