"""Random graphs of windows, layouts and arithmetic give ONNX Runtime's outputs after import.

    python tests/oracles/onnx_random.py [COUNT [FIRST_SEED [FOLDER]]]

FOLDER keeps the graphs, which make a good corpus for the fuzzer.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save_file


class Graph:
    """Grows by a node at a time. ONNX Runtime gives each new value, or refuses the node."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], []
        shape = [self.pick(1, 1, 2), self.pick(1, 2, 4, 8, 17, 32)]
        shape += self.pick([40], [7], [1], [9, 26], [1, 33], [5, 4], [3, 4, 5])
        self.values = {"x": self.noise(shape)}

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def each(self, count: int, *choices: Any) -> list[Any]:
        return [self.pick(*choices) for _ in range(count)]

    def noise(self, shape: list[int]) -> Any:
        return self.random.normal(size=shape).astype(np.float32)

    def model(self, outputs: list[str]) -> bytes:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.values["x"].shape)
        declared = [helper.make_tensor_value_info(y, TensorProto.FLOAT, None) for y in outputs]
        graph = helper.make_graph(self.nodes, "random", [x], declared, self.constants)
        opsets = [helper.make_opsetid("", 19)]
        return helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> None:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                name = f"c{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(np.asarray(given), name))
                given = name
            names.append(given)
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = onnxruntime.InferenceSession(self.model([name]), options)
            y = session.run(None, {"x": self.values["x"]})[0]
        except Exception:  # Its errors have no base class of their own.
            y = np.zeros(0)
        if 0 < y.size < 50000 and y.ndim > 0 and np.abs(y).max() < 1e4:
            self.values[name] = y
        else:
            self.nodes.pop()

    def add_window(self, x: str, shape: list[int]) -> None:
        rank, channels = len(shape) - 2, shape[1]
        taps = [min(size, self.pick(1, 2, 3, 5)) for size in shape[2:]]
        slide = {"strides": self.each(rank, 1, 1, 2, 3), "dilations": self.each(rank, 1, 1, 2)}
        slide["pads"] = [int(self.random.integers(size)) for size in taps + taps]
        groups = self.pick(1, 1, channels, 2 - channels % 2)
        filters = self.pick(1, 1, 2, 5, 16, 20)
        scale = np.float32(np.sqrt(channels / groups * np.prod(taps)))
        bias = self.noise([groups * filters])
        kind = self.pick("Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool")
        if kind == "Conv":
            weights = self.noise([groups * filters, channels // groups, *taps]) / scale
            self.add(kind, x, weights, bias, group=groups, **slide)
        elif kind == "ConvTranspose":
            weights = self.noise([channels, filters, *taps]) / scale
            extra = [int(self.random.integers(stride)) for stride in slide["strides"]]
            self.add(kind, x, weights, bias, group=groups, output_padding=extra, **slide)
        else:
            slide["dilations"] = [1] * rank
            slide |= {"count_include_pad": self.pick(0, 1)} if kind == "AveragePool" else {}
            self.add(kind, x, kernel_shape=taps, ceil_mode=self.pick(0, 1), **slide)

    def grow(self) -> None:
        names = list(self.values)
        x = self.pick(names[-1], names[-1], names[-1], self.pick(*names))
        shape = list(self.values[x].shape)
        rank = len(shape)
        axis = int(self.random.integers(rank))
        size = shape[axis]
        other = self.pick(*(name for name in names if self.values[name].ndim == rank))
        thin = self.noise([self.pick(1, each) for each in shape[self.pick(0, axis) :]])
        order = self.random.permutation(rank).tolist()
        arithmetic = self.pick("Add", "Mul", "Sub", "Max")
        if rank > 2 and self.random.random() < 0.3:
            return self.add_window(x, shape)
        step = self.pick(1, 1, 2, -1)
        ends = [[self.pick(0, 1)], [99]] if step > 0 else [[-1], [-99]]
        scales = np.float32([1, 1, *self.each(rank - 2, 1, 2, 0.5)])
        operator, *inputs, attributes = self.pick(
            ("Transpose", x, {"perm": order}),
            ("Reshape", x, [shape[i] for i in order], {}),
            ("Reshape", x, [*shape[:axis], self.pick(1, 2), -1], {}),
            ("Slice", x, *ends, [axis], [step], {}),
            ("Concat", x, other, {"axis": axis}),
            ("Pad", x, self.each(2 * rank, 0, 0, 1), {"mode": self.pick("constant", "edge")}),
            ("Gather", x, self.random.integers(size, size=size + 1), {"axis": axis}),
            ("Tile", x, self.each(rank, 1, 1, 2), {}),
            ("Resize", x, "", scales, {"mode": self.pick("nearest", "linear")}),
            (arithmetic, x, other, {}),
            (arithmetic, *self.pick((x, thin), (thin, x)), {}),
            (self.pick("Mul", "Add", "PRelu"), x, thin, {}),
            (self.pick("Relu", "Tanh", "Sigmoid", "Neg", "Erf", "Sin", "Atan"), x, {}),
            (self.pick("ReduceMean", "ReduceMax"), x, order[: axis + 1], {}),
            (self.pick("Softmax", "LogSoftmax"), x, {"axis": axis}),
            ("MatMul", x, self.noise([shape[-1], self.pick(1, 3, 24)]) / 3, {}),
            ("MatMul", self.noise([5, shape[-2:][0]]) / 3, x, {}),
            ("MatMul", x, other, {}),
        )
        return self.add(operator, *inputs, **attributes)


def error_of(seed: int, folder: Path) -> float:
    graph = Graph(seed)
    while len(graph.nodes) < 2 + seed % 7:
        graph.grow()
    outputs = sorted({list(graph.values)[-1], graph.pick(*list(graph.values)[1:])})
    model, given, ours = (
        folder / f"{seed}.onnx",
        folder / "in.safetensors",
        folder / "y.safetensors",
    )
    model.write_bytes(graph.model(outputs))
    save_file({"x": graph.values["x"]}, given)
    command = ["./neuma", "run", model, given, "-o", ours]
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
        return np.inf
    pairs = [(y, graph.values[name]) for name, y in load_file(ours).items()]
    if any(y.shape != wanted.shape for y, wanted in pairs):
        return np.inf
    return np.max([np.abs(y - wanted).max() / (1 + np.abs(wanted).max()) for y, wanted in pairs])


def main() -> bool:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[3] if len(sys.argv) > 3 else scratch)
        errors = {seed: error_of(seed, folder) for seed in range(first, first + count)}
    wrong = {seed: error for seed, error in errors.items() if not error < 1e-4}
    print(f"{count - len(wrong)} of {count} graphs agree", wrong or "")
    return len(wrong) > 0


if __name__ == "__main__":
    sys.exit(main())
