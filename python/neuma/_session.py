"""Networks with named inputs and outputs, such as those imported from ONNX."""

import itertools
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, floats_of
from ._library import ModelHandle, SessionHandle, Tensor, UsageError, check, lib


class _Port:
    """What NumPy makes a view of. It keeps the session alive for that view."""

    def __init__(self, session: SessionHandle, tensor: Tensor) -> None:
        self.session = session
        shape, data = tuple(tensor.shape[: tensor.rank]), (tensor.values or 0, False)
        self.__array_interface__ = {"version": 3, "typestr": "<f4", "shape": shape, "data": data}


class Session:
    """Runs a network by the names of its tensors, and carries its tied state from run to run.

    `inputs` and `outputs` are arrays over the session's own memory. `untied` names the inputs
    that are no state.
    """

    def __init__(self, model: ModelHandle, part: int, ports: dict[str, Any]) -> None:
        self._lock = threading.Lock()
        self._handle = SessionHandle()
        check(lib.neuma_session_new(model, part, 1, self._handle))
        self.inputs = self._ports(lib.neuma_session_input_name, lib.neuma_session_input)
        self.outputs = self._ports(lib.neuma_session_output_name, lib.neuma_session_output)
        self.untied = [name for name in self.inputs if name not in ports.get("ties", {}).values()]

    def _ports(self, name_of: Any, describe: Any) -> dict[str, Floats]:
        ports = {}
        for name in itertools.takewhile(
            bool, (name_of(self._handle, n) for n in itertools.count())
        ):
            tensor = Tensor()
            check(describe(self._handle, name, tensor))
            ports[name.decode(errors="surrogateescape")] = np.asarray(_Port(self._handle, tensor))
        return ports

    def push(self, x: ArrayLike | Mapping[str, ArrayLike]) -> Floats | dict[str, Floats] | Any:
        """Runs once, on the first untied input or on a dict of them. The others keep their values.

        It gives a copy of the output or, if there are several, a dict of them.
        """
        is_dict = not isinstance(x, np.ndarray) and isinstance(x, Mapping)
        given: Any = x if is_dict else dict.fromkeys(self.untied[:1], x)
        with self._lock:
            for name, value in given.items():
                port = self.inputs.get(name)
                if port is None:
                    raise UsageError(f"there is no input {name!r}, only {', '.join(self.inputs)}")
                values = floats_of(value, name)
                if values.shape != port.shape and values.squeeze().shape != port.squeeze().shape:
                    raise UsageError(
                        f"{name}: expected the shape {port.shape}, found {values.shape}; "
                        "`load` takes other shapes for an ONNX file as `shape`"
                    )
                port[...] = values.reshape(port.shape)
            check(lib.neuma_session_run(self._handle))
            outputs = {name: port.copy() for name, port in self.outputs.items()}
        return outputs if len(outputs) > 1 else outputs.popitem()[1]

    def reset(self) -> None:
        """Sets the tied inputs to zero."""
        with self._lock:
            lib.neuma_session_reset(self._handle)
