"""Tensors from numpy's arrays, which is how most libraries hand them over."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from endiff import limits
from endiff.audit.forms import reverse_fields
from endiff.audit.tensors import Field, Role, Tensor
from endiff.errors import DecodeError
from endiff.values.elements import BYTE, element
from endiff.values.value import Order, Value, from_raw

_TYPES = {
    "float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64",
    "complex64": "complex<f32>", "complex128": "complex<f64>",
    "int16": "i16", "int32": "i32", "int64": "i64", "uint16": "ui16", "uint32": "ui32", "uint64": "ui64",
    "void16": "ui16",  # how numpy saves bfloat16
}  # fmt: skip


def from_array(name: str, array: NDArray[Any], file: str, role: Role = Role.WEIGHT) -> Iterator[Tensor]:
    """Nothing, for strings and for an empty array."""
    if array.dtype.kind in "OSU" or not array.nbytes:
        return
    try:
        if array.dtype.names:
            yield _from_records(name, array, file)
            return
        kind = element(_TYPES[array.dtype.name]) if array.itemsize > 1 else BYTE
    except KeyError:
        yield unknown_type(name, array.shape, str(array.dtype), array.nbytes, file)
        return
    yield Tensor.of(name, array.shape, from_raw(kind, array.size, _bytes_of(array), _order(array.dtype)), file, role)


def unknown_type(name: str, shape: tuple[int, ...], type_name: str, size: int, file: str) -> Tensor:
    type_text = "x".join((*map(str, shape), type_name))
    return Tensor.unread(name, f"tensor<{type_text}>", size, file, f"endiff does not know the type {type_name}")


def from_sparse(name: str, shape: tuple[int, ...], values: Tensor, indices: Tensor) -> Iterator[Tensor]:
    """An artefact may hold its values and indices, or all its elements. An index is one number, or one a dimension."""
    dense = None
    if values.value and indices.value and math.prod(shape) * values.value.element.size <= limits.EXPANDED_BYTES:
        kind, count = values.value.element, math.prod(shape)
        places = np.frombuffer(indices.value.expand(), f"<i{indices.value.element.size}")
        rows = np.zeros((count, kind.size), np.uint8)
        try:
            coordinates = places.reshape(values.value.count, -1).T
            flat = np.ravel_multi_index(tuple(coordinates), shape if len(coordinates) > 1 else (count,))
        except ValueError:
            raise DecodeError(f"the indices of {name} do not fit its shape") from None
        rows[flat] = values.value.rows()
        dense = Tensor.of(name, shape, Value(kind, count, rows.tobytes()), values.file)
    yield replace(values, name=f"{name}:values", dense=dense)
    yield replace(indices, name=f"{name}:indices", dense=dense)


def _order(dtype: np.dtype[Any]) -> Order:
    return "big" if dtype.str.startswith(">") else "little"


def _from_records(name: str, array: NDArray[Any], file: str) -> Tensor:
    orders = dict(_fields(array.dtype, "", 0))
    big_endian = [field for field, order in orders.items() if order == "big"]
    data = reverse_fields(array.tobytes(), array.itemsize, big_endian)
    return Tensor.of_records(name, array.shape, "record", tuple(orders), data, file)


def _fields(dtype: np.dtype[Any], name: str, offset: int) -> Iterator[tuple[Field, Order]]:
    if dtype.fields:
        for inner, (inner_type, inner_offset, *_) in dtype.fields.items():
            yield from _fields(inner_type, f"{name}.{inner}".lstrip("."), offset + inner_offset)
    elif dtype.base.itemsize > 1 and dtype.base.kind != "S":
        part = element(_TYPES["uint32" if dtype.base.kind == "U" else dtype.base.name]).part
        yield Field(name, offset, part, dtype.itemsize // part.size), _order(dtype.base)


def _bytes_of(array: NDArray[Any]) -> bytes:
    """One tensor can be half of a model, so this makes no copy where the array is a view of whole bytes."""
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    is_whole = isinstance(base, bytes) and len(base) == array.nbytes and array.flags.c_contiguous
    return base if is_whole else array.tobytes()
