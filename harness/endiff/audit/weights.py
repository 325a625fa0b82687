"""Read the tensors of a model, through each format's own library. Nothing here loads a pickle."""

import importlib
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from endiff.audit.onnx_graphs import onnx_arrays
from endiff.audit.tensors import Tensor
from endiff.cases.files import read_source
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading, shaped
from endiff.errors import DecodeError, ToolchainError, UsageError
from endiff.values.document import BYTECODE_MAGIC, Constant
from endiff.values.elements import BYTE, element
from endiff.values.value import Order, Value, from_raw, require_room

_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".joblib")
_NUMPY_TYPES = {
    "float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64",
    "complex64": "complex<f32>", "complex128": "complex<f64>",
    "int16": "i16", "int32": "i32", "int64": "i64", "uint16": "ui16", "uint32": "ui32", "uint64": "ui64",
    "void16": "ui16",  # how numpy saves bfloat16
}  # fmt: skip
_SAFETENSORS_TYPES = {
    "F16": "f16", "BF16": "bf16", "F32": "f32", "F64": "f64", "C64": "complex<f32>",
    "I16": "i16", "I32": "i32", "I64": "i64", "U16": "ui16", "U32": "ui32", "U64": "ui64",
}  # fmt: skip


def read_weights(path: Path) -> list[Tensor]:
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        advice = f"Weights come from files that end in {', '.join(_READERS)}."
        if suffix in _PICKLES:
            advice += " endiff never loads a pickle: save the model as .safetensors."
        raise UsageError(f"cannot tell the format of the weights in {path}", advice)
    try:
        tensors = list(_READERS[suffix](path))
    except DecodeError as error:
        raise UsageError(f"{path} is not a whole {suffix} file: {error}") from None
    if not tensors:
        raise UsageError(f"{path} holds no tensor of numbers")
    return tensors


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        advice = "Install endiff with its extra for weights: pip install 'endiff[audit]'"
        raise ToolchainError(f"cannot load the Python package {name}: {error}", advice) from None


def _from_array(name: str, array: NDArray[Any], path: Path) -> Iterator[Tensor]:
    if array.dtype.kind in "OSU":  # strings
        return
    if array.itemsize > 1 and (array.dtype.name not in _NUMPY_TYPES or array.dtype.names):
        raise UsageError(f"{path}: {name} has elements of type {array.dtype}, which endiff cannot audit")
    kind = element(_NUMPY_TYPES[array.dtype.name]) if array.itemsize > 1 else BYTE
    order: Order = "big" if array.dtype.str.startswith(">") else "little"
    yield Tensor.of(name, array.shape, from_raw(kind, array.size, _bytes_of(array), order), str(path))


def _bytes_of(array: NDArray[Any]) -> bytes:
    """One tensor can be half of a model, so this makes no copy where the array is a view of whole bytes."""
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    is_whole = isinstance(base, bytes) and len(base) == array.nbytes and array.flags.c_contiguous
    return base if is_whole else array.tobytes()


def _numpy(path: Path) -> Iterator[Tensor]:
    with path.open("rb") as file:
        if not file.read(6).startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
            raise DecodeError("it does not start as numpy's files do")
        file.seek(0)
        try:
            loaded = np.load(file, allow_pickle=False)
            for name, array in [(path.stem, loaded)] if isinstance(loaded, np.ndarray) else loaded.items():
                if not isinstance(array, np.ndarray):
                    raise DecodeError(f"its member {name} is not an array")
                yield from _from_array(name, array, path)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            if "allow_pickle" in str(error):
                raise UsageError(f"{path} holds Python objects as a pickle, which endiff never loads") from None
            raise DecodeError(str(error)) from None


def _safetensors(path: Path) -> Iterator[Tensor]:
    library = _library("safetensors")
    try:
        entries = sorted(library.deserialize(path.read_bytes()), key=lambda entry: entry[0])
    except library.SafetensorError as error:
        raise DecodeError(str(error)) from None
    for name, entry in entries:
        data, shape = bytes(entry.pop("data")), tuple(entry["shape"])
        if entry["dtype"] in _SAFETENSORS_TYPES:
            kind = element(_SAFETENSORS_TYPES[entry["dtype"]])
        elif len(data) <= math.prod(shape):
            kind, shape = BYTE, (len(data),)
        else:
            raise UsageError(f"{path}: {name} has elements of type {entry['dtype']}, which endiff cannot audit")
        yield Tensor.of(name, shape, Value(kind, math.prod(shape), data), str(path))


def _onnx(path: Path) -> Iterator[Tensor]:
    onnx = _library("onnx")
    try:
        for name, array in onnx_arrays(onnx, path):
            yield from _from_array(name, array, path)
    except (_library("google.protobuf.message").Error, onnx.checker.ValidationError, ValueError, TypeError) as error:
        raise DecodeError(str(error)) from None


def _mlir(path: Path) -> Iterator[Tensor]:
    text = read_source(path)
    if text.startswith(BYTECODE_MAGIC):
        raise UsageError(f"{path} is MLIR bytecode", "Print it as text with the tool that wrote it.")
    document = mlir.decode(text, Reading())
    if document.problems:
        raise DecodeError(document.problems[0])
    for constant in document.constants:
        if constant.type.startswith("array<") or "<" not in constant.type:
            continue  # a scalar, or a setting of an operation
        name = constant.blob if constant.blob and not constant.owned else constant.label
        if constant.value is not None and constant.type.startswith("!llvm.array"):
            yield Tensor.of(name, (constant.value.count,), constant.value, str(path))
        elif (type_ := shaped(constant.type)).element:
            size = type_.count * type_.element.size
            if constant.value or type_.element.part_size > 1:
                yield Tensor(name, constant.type, type_.shape, _dense(constant), size, str(path))


def _dense(constant: Constant) -> Value | None:
    if constant.value is None or constant.indices is None:
        return constant.value
    kind, count = constant.value.element, math.prod(constant.shape)
    require_room(count * kind.size)
    rows = np.zeros((count, kind.size), np.uint8)
    coordinates = np.frombuffer(constant.indices.data, "<i8").reshape(constant.value.count, len(constant.shape))
    try:
        rows[np.ravel_multi_index(tuple(coordinates.T), constant.shape)] = constant.value.rows()
    except ValueError:
        raise DecodeError(f"an index of {constant.label} is outside its shape") from None
    return Value(kind, count, rows.tobytes())


_READERS: dict[str, Callable[[Path], Iterator[Tensor]]] = {
    ".onnx": _onnx,
    ".safetensors": _safetensors,
    ".npy": _numpy,
    ".npz": _numpy,
    ".mlir": _mlir,
}
