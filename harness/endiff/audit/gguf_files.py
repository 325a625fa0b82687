"""A GGUF file in either byte order, as weights and as an artefact. The `gguf` library parses it."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from endiff.audit.arrays import from_array, unknown_type
from endiff.audit.files import companion, library
from endiff.audit.forms import reverse_fields
from endiff.audit.gguf_blocks import BLOCK_FIELDS, PLAIN_TYPES
from endiff.audit.layout import FileRange, Layout
from endiff.audit.tensors import Field, Role, Tensor
from endiff.errors import DecodeError
from endiff.values.elements import element
from endiff.values.value import Order, from_raw

MAGIC = b"GGUF"

_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5})\.gguf")
_BROKEN_SCALES = 16  # that are infinite or NaN, and are not once reversed: no quantizer writes those
_ABOUT_THE_FILE = ("GGUF.", "split.", "general.alignment")  # keys that say nothing of the model


class _Stored(NamedTuple):
    """A tensor's entry in the header."""

    name: str
    type: str
    shape: tuple[int, ...]  # in blocks, with the dimension that varies fastest last
    start: int
    stop: int


def gguf_shards(path: Path) -> list[Path]:
    """All the files of a model that was split, which llama.cpp finds by their names too."""
    if not (match := _SHARD.fullmatch(path.name)):
        return [path]
    return [companion(path, f"{match[1]}-{n:05}-of-{match[2]}.gguf") for n in range(1, int(match[2]) + 1)] or [path]


def read_gguf(path: Path) -> Iterator[Tensor]:
    reader, tensors = _open(path)
    for stored in tensors:
        if stored.start < stored.stop or stored.type not in (*PLAIN_TYPES, *BLOCK_FIELDS):
            yield _tensor(stored, reader.data[stored.start : stored.stop].tobytes(), _order(reader), str(path))
    for key, _, numbers in _numbers_in_header(reader):
        if not key.startswith(_ABOUT_THE_FILE):
            yield from from_array(key, numbers, str(path), Role.SETTING if numbers.ndim else Role.HEADER)


def gguf_layout(path: Path) -> Layout:
    reader, tensors = _open(path)
    layout = Layout({_order(reader)})
    reached = 0
    for key, start, numbers in _numbers_in_header(reader):
        is_array = numbers.ndim > 0
        # A single number is still a part of the header's table: only its name can say whose it is.
        layout.tables.append(FileRange(reached, start if is_array else start + numbers.nbytes))
        reached = start + numbers.nbytes
        layout.symbols.append(FileRange(start, reached, key))
    layout.tables.append(FileRange(reached, int(reader.data_offset)))
    layout.symbols += sorted(FileRange(each.start, each.stop, each.name) for each in tensors if each.start < each.stop)
    return layout


def _order(reader: Any) -> Order:
    return "big" if reader.endianess.name == "BIG" else "little"


def _open(path: Path) -> tuple[Any, list[_Stored]]:
    gguf = library("gguf")

    class Reader(gguf.GGUFReader):  # type: ignore[misc,name-defined]
        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: str | None = None) -> Any:
            """The library reads on past the end of the file, for as long as a damaged count says."""
            kind = np.dtype(dtype).newbyteorder(override_order or self.byte_order)
            if offset + int(count) * kind.itemsize > len(self.data):
                raise DecodeError("its header is cut short, or has a number in the wrong byte order")
            return np.frombuffer(self.data, kind, int(count), offset)

        def _build_tensors(self, start: int, entries: list[Any]) -> None:
            """The library refuses the whole file for one tensor of a newer type."""
            self.entries = entries

    try:
        reader = Reader(path)
        return reader, _stored_tensors(gguf, reader)
    except (ValueError, KeyError, OverflowError, RecursionError) as error:
        raise DecodeError(str(error)) from None


def _stored_tensors(gguf: Any, reader: Any) -> list[_Stored]:
    types = {int(type_): (type_.name, *sizes) for type_, sizes in gguf.GGML_QUANT_SIZES.items()}
    starts = [int(reader.data_offset) + int(entry.parts[5][0]) for entry in reader.entries]
    following = dict(zip(sorted(starts), [*sorted(starts)[1:], len(reader.data)], strict=False))
    tensors = []
    for entry, start in zip(reader.entries, starts, strict=True):
        shape, number = entry.parts[3].tolist()[::-1] or [1], int(entry.parts[4][0])
        if number in types:
            type_name, elements, size = types[number]
            shape[-1], rest = divmod(shape[-1], elements)
            if rest:
                raise DecodeError(f"the rows of {entry.name} are not whole blocks of {type_name}")
            stop = start + size * int(np.prod(shape, dtype=object))
        elif number > 0xFFFF:
            raise DecodeError(f"the type of {entry.name} is {number:#010x}, which may be in the wrong byte order")
        else:
            type_name, stop = f"number {number} of GGUF", following[start]
        if not start <= stop <= len(reader.data):
            raise DecodeError(f"it is cut short or damaged: {entry.name} lies past its end")
        tensors.append(_Stored(entry.name, type_name, tuple(shape), start, stop))
    return tensors


def _numbers_in_header(reader: Any) -> Iterator[tuple[str, int, NDArray[Any]]]:
    """The key, offset and value of each number or array of numbers."""
    for key, field in reader.fields.items():
        if not field.data or field.types[-1].name in ("STRING", "ARRAY") or key.startswith("GGUF."):
            continue
        offset, is_data = int(field.offset), set(field.data)
        # An array of arrays has a run of numbers for each.
        for are_numbers, run in groupby(range(len(field.parts)), is_data.__contains__):
            parts = [field.parts[number] for number in run]
            if are_numbers:
                numbers = np.frombuffer(reader.data, parts[0].dtype, len(parts), offset)
                yield key, offset, numbers if len(field.types) > 1 else numbers.reshape(())
            offset += sum(part.nbytes for part in parts)


def _tensor(stored: _Stored, data: bytes, order: Order, file: str) -> Tensor:
    name, count = stored.name, int(np.prod(stored.shape))
    if stored.type in PLAIN_TYPES:
        return Tensor.of(name, stored.shape, from_raw(element(PLAIN_TYPES[stored.type]), count, data, order), file)
    if stored.type not in BLOCK_FIELDS:
        return unknown_type(name, stored.shape, stored.type, len(data), file)
    fields, size = BLOCK_FIELDS[stored.type], len(data) // count
    if order == "big":
        data = reverse_fields(data, size, fields)
    tensor = Tensor.of_records(name, stored.shape, stored.type, fields, data, file)
    if any(_is_reversed_already(data, size, field) for field in fields):
        problem = f"the scales in {file} itself are not in the byte order of its header"
        return Tensor.unread(name, tensor.type, tensor.size, file, problem)
    return tensor


def _is_reversed_already(data: bytes, size: int, field: Field) -> bool:
    if field.kind.name != "f16":
        return False
    scales: NDArray[np.uint16] = np.ndarray((len(data) // size,), "<u2", data, field.offset, (size,))
    exponent = 0x7C00
    broken, broken_reversed = (np.count_nonzero(each & exponent == exponent) for each in (scales, scales.byteswap()))
    return bool(broken >= _BROKEN_SCALES and not broken_reversed)
