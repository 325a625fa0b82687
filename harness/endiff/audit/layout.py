"""What an artefact says of itself: its byte order, and where its sections and data symbols lie."""

import io
import mmap
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from endiff.decode.elf import MAGIC
from endiff.errors import DecodeError
from endiff.values.value import Order

FileBytes = bytes | mmap.mmap
Offsets = NDArray[np.int64]

_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_MEMBER_HEADER = 60  # bytes
_SYMBOL_FIELDS = {
    32: [("name", "u4"), ("value", "u4"), ("size", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2")],
    64: [("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"), ("value", "u8"), ("size", "u8")],
}
_STT_OBJECT = 1
_SHF_ALLOC, _SHF_EXECINSTR = 2, 4


class FileRange(NamedTuple):
    start: int
    stop: int
    name: str = ""
    origin: int = 0  # of a section: the offset in the file from which its alignment counts
    is_code_or_notes: bool = False  # of a section: instructions, or what is never loaded


@dataclass
class Layout:
    """A file of no known format has an empty one. Every list is sorted."""

    orders: set[Order] = field(default_factory=set)
    sections: list[FileRange] = field(default_factory=list)  # those that can hold weights
    symbols: list[FileRange] = field(default_factory=list)
    tables: list[FileRange] = field(default_factory=list)  # the format's own: headers, symbols, relocations

    @cached_property
    def starts(self) -> frozenset[int]:
        """Where the file itself says that some data begins."""
        return frozenset({0, *(span.start for span in (*self.sections, *self.symbols))})

    @cached_property
    def _borders(self) -> Offsets:
        spans = (*self.sections, *self.symbols, *self.tables)
        return np.unique(np.array([0, *(end for span in spans for end in span[:2])], np.int64))

    @cached_property
    def _is_table(self) -> NDArray[np.bool_]:
        """For the piece of the file after each border."""
        return np.array([_around(self.tables, border) is not None for border in self._borders.tolist()])

    def with_room(self, starts: Offsets, size: int) -> Offsets:
        """Those of `starts` at which `size` bytes lie in no table, and cross no end of a section or symbol."""
        piece = np.searchsorted(self._borders, starts, "right") - 1
        last_piece = np.searchsorted(self._borders, starts + size - 1, "right") - 1
        roomy: Offsets = starts[(piece == last_piece) & ~self._is_table[piece]]
        return roomy

    def symbol_at(self, offset: int) -> FileRange | None:
        return _around(self.symbols, offset)

    def section_at(self, offset: int) -> FileRange | None:
        return _around(self.sections, offset)

    def address(self, offset: int) -> int:
        section = _around(self.sections, offset)
        return offset - section.origin if section else offset

    def describe(self, offset: int) -> str:
        words = [f"offset {offset:#x}"]
        if section := _around(self.sections, offset):
            words.append(f"in {section.name}")
        if symbol := _around(self.symbols, offset):
            inside = f"+{offset - symbol.start:#x}" if offset > symbol.start else ""
            words.append(f"({symbol.name}{inside})")
        return " ".join(words)


def _around(spans: list[FileRange], offset: int) -> FileRange | None:
    at = bisect_right(spans, offset, key=lambda span: span.start)
    return spans[at - 1] if at and offset < spans[at - 1].stop else None


def read_layout(contents: FileBytes) -> Layout:
    """Of an ELF file, an archive of them, or a file of no known format."""
    layout = Layout()
    if contents[: len(_THIN_ARCHIVE)] == _THIN_ARCHIVE:
        raise DecodeError("a thin archive holds only the names of its members; audit those")
    if contents[: len(MAGIC)] == MAGIC:
        _add_elf(layout, contents, 0)
    elif contents[: len(_ARCHIVE)] == _ARCHIVE:
        for start, stop in _members(contents):
            if contents[start : start + len(MAGIC)] == MAGIC:
                _add_elf(layout, contents[start:stop], start)
            else:
                layout.sections.append(FileRange(start, stop, "a member that is not ELF", start))
    for spans in (layout.sections, layout.symbols, layout.tables):
        spans.sort()
    return layout


def _members(contents: FileBytes) -> Iterator[tuple[int, int]]:
    at = len(_ARCHIVE)
    while at < len(contents):
        start, size = at + _MEMBER_HEADER, contents[at + 48 : at + 58].strip()
        if not size.isdigit() or start + int(size) > len(contents):
            raise DecodeError("the archive is cut short or damaged")
        stop = start + int(size)
        yield start, stop
        at = stop + stop % 2


def _add_elf(layout: Layout, contents: FileBytes, base: int) -> None:
    """`base` is where `contents` start in the artefact."""
    from elftools.common.exceptions import ELFError
    from elftools.construct import ConstructError
    from elftools.elf.elffile import ELFFile

    try:
        stream: Any = io.BytesIO(contents) if isinstance(contents, bytes) else contents
        elf = ELFFile(stream)
        sections = list(elf.iter_sections())
        loaded = [] if sections else [segment["p_offset"] + segment["p_filesz"] for segment in elf.iter_segments()]
        tables, data = _elf_spans(elf, sections)
        if max([*loaded, *(span.stop for span in (*tables, *data))]) > len(contents):
            raise DecodeError("the ELF file is cut short")
        symbols = [span for span in _data_symbols(elf, sections) if 0 <= span.start < span.stop <= len(contents)]
    except (ELFError, ConstructError, ValueError, OverflowError) as error:
        raise DecodeError(f"the ELF file is cut short or damaged ({error})") from None
    layout.orders.add("little" if elf.little_endian else "big")
    layout.tables += _move_ranges(tables, base)
    layout.sections += _move_ranges(data, base)
    layout.symbols += _move_ranges(symbols, base)


def _move_ranges(spans: Iterable[FileRange], by: int) -> Iterator[FileRange]:
    for span in spans:
        if span.start < span.stop:
            yield span._replace(start=span.start + by, stop=span.stop + by, origin=span.origin + by)


def _elf_spans(elf: Any, sections: list[Any]) -> tuple[list[FileRange], list[FileRange]]:
    """The tables, and the sections of data."""
    tables, data = [FileRange(0, elf["e_ehsize"])], []
    tables.append(FileRange(elf["e_phoff"], elf["e_phoff"] + elf["e_phnum"] * elf["e_phentsize"]))
    tables.append(FileRange(elf["e_shoff"], elf["e_shoff"] + len(sections) * elf["e_shentsize"]))
    for section in sections:
        start = section["sh_offset"]
        span = FileRange(start, start + section["sh_size"], section.name, start - section["sh_addr"])
        if section["sh_type"] == "SHT_PROGBITS":
            data.append(
                span._replace(is_code_or_notes=section["sh_flags"] & (_SHF_ALLOC | _SHF_EXECINSTR) != _SHF_ALLOC)
            )
        elif section["sh_type"] not in ("SHT_NOBITS", "SHT_NULL"):
            tables.append(span)
    return tables, data


def _data_symbols(elf: Any, sections: list[Any]) -> Iterator[FileRange]:
    """numpy reads the table, as pyelftools takes seconds for the symbols of a large program."""
    entry = np.dtype(_SYMBOL_FIELDS[elf.elfclass]).newbyteorder("<" if elf.little_endian else ">")
    for table in (section for section in sections if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")):
        names, entries = table.stringtable.data(), np.frombuffer(table.data(), entry)
        objects = entries[(entries["info"] & 0xF == _STT_OBJECT) & (entries["section"] < len(sections))]
        for name, value, size, index in objects[["name", "value", "size", "section"]].tolist():
            section = sections[index]
            if section["sh_type"] == "SHT_PROGBITS":
                start = section["sh_offset"] + value - section["sh_addr"]
                yield FileRange(start, start + size, names[name : names.find(b"\0", name)].decode(errors="replace"))
