"""From what users pass to the arrays that C takes. One that fits already is not copied."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._library import UsageError

Floats: TypeAlias = NDArray[np.float32]
FLOAT = np.dtype(np.float32)


def array_of(values: Any, what: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{what}: expected an array ({error})") from None


def floats_of(values: Any, what: str) -> Floats:
    """Contiguous 32-bit floats. A number that is too large becomes infinite, and C refuses that."""
    if type(values) is np.ndarray and values.dtype is FLOAT:
        flags = values.flags
        if flags.c_contiguous and flags.aligned:
            return values
    array = array_of(values, what)
    if array.dtype.kind not in "biuf":
        found = array.dtype if array.ndim else type(values).__name__
        raise UsageError(f"{what}: expected real numbers, found {found}")
    if array.dtype.itemsize > 4:
        with np.errstate(over="ignore"):
            return array.astype(FLOAT, order="C")
    return np.require(array, FLOAT, ("C", "A"))


def samples_of(values: Any) -> Floats:
    """[frames] or [frames, channels], with full scale at -1 and 1."""
    if type(values) is np.ndarray and values.dtype is FLOAT and values.ndim == 1:
        return floats_of(values, "samples")
    array = array_of(values, "samples")
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "i" and size in (2, 4):
        array = np.multiply(array, 2.0 ** (1 - 8 * size), dtype=FLOAT)
    elif kind != "f":
        found = array.dtype if array.ndim else type(values).__name__
        raise UsageError(f"samples: expected floats, int16 or int32, found {found}")
    if array.ndim not in (1, 2):
        raise UsageError(f"samples: expected [frames] or [frames, channels], found {array.shape}")
    return floats_of(array, "samples")


def pointer_to(array: NDArray[Any]) -> bytes | int:
    """For reading. To copy a small array is quicker than to ask for its address."""
    return array.tobytes() if array.nbytes <= 16384 else array.ctypes.data


def whole(value: Any, name: str, least: int = 1) -> int:
    """A number for a C int, which ctypes would let wrap around."""
    if type(value) is int and least <= value < 2**31:
        return value
    try:
        number = int(value) if isinstance(value, float) and value.is_integer() else value
        if not isinstance(value, bool) and least <= operator.index(number) < 2**31:
            return int(number)
    except TypeError:
        pass
    raise UsageError(f"`{name}` takes a whole number of at least {least}, not {value!r}")
