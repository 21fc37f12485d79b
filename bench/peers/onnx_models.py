"""Times imported ONNX models beside ONNX Runtime, both on one thread.

    python bench/peers/onnx_models.py FOLDER [ROUNDS]

FOLDER has NAME.onnx and NAME.input.safetensors. ONNX Runtime gets all its optimizations, bound
buffers, and the better of free and fixed shapes. The time of its call from Python is taken off.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from safetensors.numpy import load_file


def is_setting(x: Any) -> bool:
    return bool(x.dtype.kind != "f" and x.ndim == 0)


def fixed(path: Path, inputs: dict[str, Any]) -> onnx.ModelProto:
    """The model with the shapes of these inputs, and with its settings as constants."""
    model = onnx.load(path)
    for declared in [each for each in model.graph.input if each.name in inputs]:
        x = inputs[declared.name]
        for dimension, size in zip(declared.type.tensor_type.shape.dim, x.shape, strict=True):
            dimension.dim_value = size
        if is_setting(x):
            model.graph.input.remove(declared)
            model.graph.initializer.append(onnx.numpy_helper.from_array(x, declared.name))
    return model


def their_seconds(model: onnx.ModelProto, inputs: dict[str, Any]) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    given = {each.name: inputs[each.name] for each in session.get_inputs()}
    binding = session.io_binding()
    for name, x in given.items():
        binding.bind_cpu_input(name, x)
    outputs = [onnxruntime.OrtValue.ortvalue_from_numpy(y) for y in session.run(None, given)]
    for declared, y in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(declared.name, y)
    times: list[float] = []
    end = time.perf_counter() + 0.25
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def our_seconds(path: Path, inputs: dict[str, Any]) -> float:
    command = ["./neuma", "inspect", str(path), "--time", "--json"]
    for name, x in inputs.items():
        sizes = "x".join(map(str, x.shape))
        command += ["--set", f"{name}={x}"] if is_setting(x) else ["--shape", f"{name}={sizes}"]
    return float(json.loads(subprocess.check_output(command))["parts"][0]["seconds"])


def main() -> None:
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    text = (
        '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) {y = Identity(x)}'
    )
    call = their_seconds(onnx.parser.parse_model(text), {"x": np.zeros(1, np.float32)})
    print(f"ONNX Runtime {onnxruntime.__version__}, less {call * 1e6:.1f} µs a call\n")
    print("| Model | ONNX Runtime, µs | neuma, µs | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for path in sorted(Path(sys.argv[1]).glob("*.onnx")):
        inputs = load_file(path.with_suffix(".input.safetensors"))
        forms = [onnx.load(path)]
        # ONNX Runtime 1.32 fails, or crashes, where it folds nested Ifs.
        if all(node.op_type != "If" for node in forms[0].graph.node):
            forms.append(fixed(path, inputs))
        pairs = [
            (min(their_seconds(form, inputs) for form in forms) - call, our_seconds(path, inputs))
            for _ in range(rounds)
        ]
        theirs, ours = (statistics.median(side) for side in zip(*pairs, strict=True))
        ratios.append(theirs / ours)
        print(
            f"| {path.stem} | {theirs * 1e6:,.1f} | {ours * 1e6:,.1f} | {ratios[-1]:.1f} |",
            flush=True,
        )
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
