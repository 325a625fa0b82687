"""Read the arrays of a model, through each format's own library. Nothing here loads a pickle."""

import json
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from endiff.audit import gguf_files
from endiff.audit.arrays import from_array, unknown_type
from endiff.audit.files import companion, library, size_of, starts_with
from endiff.audit.mlir_literals import read_mlir
from endiff.audit.onnx_graphs import read_onnx
from endiff.audit.tensors import Tensor
from endiff.errors import DecodeError, UsageError
from endiff.values.elements import BYTE, element
from endiff.values.value import Value

_INDEX = ".json"
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".joblib")
_SHARD = re.compile(r"(.*-)\d+(-of-(\d+)\.safetensors)")
_SAFETENSORS_TYPES = {
    "F16": "f16", "BF16": "bf16", "F32": "f32", "F64": "f64", "C64": "complex<f32>",
    "I16": "i16", "I32": "i32", "I64": "i64", "U16": "ui16", "U32": "ui32", "U64": "ui64",
}  # fmt: skip


@dataclass
class WeightFile:
    path: Path
    promised: set[str] = field(default_factory=set)  # the tensors that an index says it holds


def weight_files(given: Sequence[Path]) -> list[WeightFile]:
    """The files that hold the arrays, each once: an index stands for its shards, and one GGUF shard for them all."""
    files: dict[Path, WeightFile] = {}
    for path in given:
        size_of(path)
        shards = _shards(path) if _format(path) == _INDEX else {each: [] for each in gguf_files.gguf_shards(path)}
        for shard, names in shards.items():
            files.setdefault(shard.resolve(), WeightFile(shard)).promised.update(names)
    return list(files.values())


def partial_models(files: Sequence[WeightFile]) -> Iterator[str]:
    """A warning for each sharded model of which only some files were given."""
    models: dict[tuple[str, int], int] = {}
    for file in files:
        if match := _SHARD.fullmatch(str(file.path)):
            key = (f"{match[1]}*{match[2]}", int(match[3]))
            models[key] = models.get(key, 0) + 1
    for (pattern, total), count in models.items():
        if count < total:
            yield f"the audit covers {count} of the {total} files {pattern}; give their .index.json to cover them all"


def read_weights(file: WeightFile) -> list[Tensor]:
    path, suffix = file.path, _format(file.path)
    if suffix not in _READERS:
        advice = f"Weights come from files that end in {', '.join(_READERS)} or .index.json."
        if suffix in _PICKLES:
            advice += " endiff never loads a pickle: save the model as .safetensors."
        raise UsageError(f"cannot tell the format of the weights in {path}", advice)
    try:
        tensors = list(_READERS[suffix](path))
    except DecodeError as error:
        raise UsageError(f"{path} is not a whole {suffix} file: {error}") from None
    for name in sorted(file.promised - {tensor.name for tensor in tensors}):
        tensors.append(Tensor.unread(name, "?", 0, str(path), f"the index puts it in {path}, which does not hold it"))
    if not tensors:
        raise UsageError(f"{path} holds no tensor of numbers")
    return tensors


def _format(path: Path) -> str:
    """Some caches name a GGUF file by its digest alone."""
    suffix = path.suffix.lower()
    return ".gguf" if suffix not in _READERS and starts_with(path, gguf_files.MAGIC) else suffix


def _shards(index: Path) -> dict[Path, list[str]]:
    try:
        content = json.loads(index.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{index} is not valid JSON: {error}") from None
    places = content.get("weight_map") if isinstance(content, dict) else None
    if not places or not isinstance(places, dict) or not all(isinstance(shard, str) for shard in places.values()):
        raise UsageError(f"{index} is not the index of a sharded model: it has no weight_map from tensors to files")
    names: dict[str, list[str]] = {}
    for name, shard in places.items():
        names.setdefault(shard, []).append(name)
    return {companion(index, shard): names[shard] for shard in sorted(names)}


def _read_numpy(path: Path) -> Iterator[Tensor]:
    with path.open("rb") as file:
        if not file.read(6).startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
            raise DecodeError("it does not start as numpy's files do")
        file.seek(0)
        try:
            loaded = np.load(file, allow_pickle=False)
            for name, array in [(path.stem, loaded)] if isinstance(loaded, np.ndarray) else loaded.items():
                if not isinstance(array, np.ndarray):
                    raise DecodeError(f"its member {name} is not an array")
                yield from from_array(name, array, str(path))
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            if "allow_pickle" in str(error):
                raise UsageError(f"{path} holds Python objects as a pickle, which endiff never loads") from None
            raise DecodeError(str(error)) from None


def _read_safetensors(path: Path) -> Iterator[Tensor]:
    safetensors = library("safetensors")
    try:
        entries = sorted(safetensors.deserialize(path.read_bytes()), key=lambda entry: entry[0])
    except safetensors.SafetensorError as error:
        raise DecodeError(str(error)) from None
    for name, entry in entries:
        data, shape = bytes(entry.pop("data")), tuple(entry["shape"])
        if entry["dtype"] in _SAFETENSORS_TYPES:
            kind = element(_SAFETENSORS_TYPES[entry["dtype"]])
            yield Tensor.of(name, shape, Value(kind, math.prod(shape), data), str(path))
        elif len(data) <= math.prod(shape):
            yield Tensor.of(name, (len(data),), Value(BYTE, len(data), data), str(path))
        else:
            yield unknown_type(name, shape, entry["dtype"], len(data), str(path))


_READERS: dict[str, Callable[[Path], Iterator[Tensor]]] = {
    ".onnx": read_onnx,
    ".safetensors": _read_safetensors,
    ".gguf": gguf_files.read_gguf,
    ".npy": _read_numpy,
    ".npz": _read_numpy,
    ".mlir": read_mlir,
}
