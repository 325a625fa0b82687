"""Smaller versions of a text: with fewer operations, or with smaller constants. Any of them may be invalid."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from endiff.decode.mlir import SPLIT_MARKER
from endiff.decode.mlir_attributes import Shaped, parse_shaped_type
from endiff.decode.mlir_outline import Statement, ancestry, blocks, outline, with_definitions, with_users, without
from endiff.decode.mlir_tokens import end_of_literal
from endiff.decode.text import STRING
from endiff.errors import DecodeError

_RETURN = re.compile(rb"\s*((?:func\.|llvm\.|onnx\.)?[rR]eturn)\b[^\n]*")
_SIGNATURE = re.compile(
    rb'\s*[\w.]*func\b[^(]*\((?:[^()"]|"[^"]*"|\([^()]*\))*\)(\s*->(?:[^{(]|\([^)]*\))*?)\s*(?=attributes\b|\{)'
)
_RESULT_TYPE = re.compile(rb"(?:.*(?:->|\bto\b|\binto\b|:))\s*([!\w.]+(?:<.*>)?)\s*$", re.DOTALL)
_RESULT_NAME = re.compile(rb"\s*(%[\w$.-]+)")
_RESOURCES = re.compile(rb"\{-#\s*dialect_resources\s*:\s*\{\s*builtin\s*:\s*\{([^{}]*)\}\s*\}\s*#-\}")
_BLOB = re.compile(rb'([\w$.-]+|"[^"]*")\s*:\s*"0x([0-9A-Fa-f]*)"')
_ELEMENTS = re.compile(rb"\b(dense|dense_resource)<")
_TYPE = re.compile(rb"\b(?:tensor|vector|memref)<(?:\d+x)+(?:complex<\w+>|\w+)")
_NUMBER = re.compile(rb"\([^()]*\)|[^\s,\[\]()]+")
_COMMENT = re.compile(STRING + rb"|(//(?! -----| expected-)[^\n]*)")


def blank_comments(text: bytes, marker: bytes) -> bytes:
    """Without comments, and with every line where it was."""
    if marker != b"//":
        return re.sub(rb"(?m)^\s*?;.*$", b"", text)
    return _COMMENT.sub(lambda match: b"" if match[1] else match[0], text)


def tidy(text: bytes) -> bytes:
    """Without empty lines, and without blobs that nothing uses."""

    def keep_used_blobs(match: re.Match[bytes]) -> bytes:
        kept = [b'%s: "0x%s"' % (name, data) for name, data in _BLOB.findall(match[1]) if name in names]
        return b"{-# dialect_resources: {builtin: {%s}} #-}" % b", ".join(kept) if kept else b""

    names = {name.strip() for name in re.findall(rb"dense_resource<([^>]*)>", text)}
    lines = _RESOURCES.sub(keep_used_blobs, text).split(b"\n")
    return b"".join(line.rstrip() + b"\n" for line in lines if line.strip())


def focus_on_line(text: bytes, line: int) -> Iterator[bytes]:
    """Only the operation on a line and what it needs, in a function that returns nothing, its result, or as before."""
    position = sum(len(each) + 1 for each in text.split(b"\n", line)[: line - 1])
    start = text.rfind(SPLIT_MARKER, 0, position)
    start = text.find(b"\n", start) + 1 if start >= 0 else 0
    end = text.find(SPLIT_MARKER, position)
    text, position = text[start : end if end >= 0 else None], position - start
    position = text.find(b"\n", position) - 1 if b"\n" in text[position:] else len(text) - 1
    for edited, moved in (*_returning(text, position), (text, position)):
        gone: list[Statement] = []
        for block, statement in ancestry(outline(edited), moved):
            if not statement.is_entry:
                kept = with_definitions(block, [statement, *(each for each in block if each.is_fixed)])
                gone += (each for each in block if each not in kept)
        yield without(edited, gone)
    yield text


def _returning(text: bytes, position: int) -> Iterator[tuple[bytes, int]]:
    around = [statement for _, statement in ancestry(outline(text), position)]
    for function, operation in zip(around, around[1:], strict=False):  # noqa: RUF007
        signature = _SIGNATURE.match(text, function.start, function.end)
        body = function.blocks[-1]
        ending = _RETURN.match(text, body[-1].start, body[-1].end) if body else None
        if signature and ending:
            type_ = _RESULT_TYPE.match(text, max(operation.start, operation.end - 300), operation.end)
            results = [(b"", b"")]
            if type_ and len(operation.defines) == 1:
                results.append((b" -> " + type_[1], b" %s : %s" % (*operation.defines, type_[1])))
            for declared, returned in results:
                pieces = (text[: signature.start(1)], declared, text[signature.end(1) : ending.end(1)], returned)
                yield b"".join((*pieces, text[ending.end() :])), position + len(declared) - len(signature[1])


def fewer_statements(text: bytes) -> Iterator[bytes]:
    """Halves first, then quarters, down to single statements; each takes its users along."""
    if SPLIT_MARKER in text:
        parts = re.split(re.escape(SPLIT_MARKER) + rb".*\n", text)
        yield from ((SPLIT_MARKER + b"\n").join(half) for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :]))
    top = outline(text)
    for block in blocks(top):
        loose = [statement for statement in block if not statement.is_fixed]
        for statement in loose[:20]:
            if statement.blocks and statement.blocks[-1]:
                yield from (edited for edited, _ in _returning(text, statement.blocks[-1][0].start + 1))
        size = len(loose)
        while size:
            for start in reversed(range(0, len(loose), size)):
                gone = with_users(block, loose[start : start + size])
                if not any(statement.is_fixed for statement in gone):
                    yield without(text, gone)
            size = 0 if size == 1 else math.ceil(size / 2)
    if len(top) == 1 and top[0].blocks and top[0].blocks[-1] and text.lstrip().startswith(b"module"):
        body = top[0].blocks[-1]
        yield re.sub(rb"(?m)^  ", b"", text[body[0].start : body[-1].end]) + text[top[0].end :]


class Literal(NamedTuple):
    match: re.Match[bytes]  # of `dense<` or `dense_resource<`
    end: int  # where its `>` is
    type: Shaped

    @property
    def is_splat(self) -> bool:
        """Told by its length, so a short splat can pass for a list."""
        return self.match[1] == b"dense" and self.end - self.match.end() < self.type.count


def literals(text: bytes) -> Iterator[Literal]:
    """Those whose type can be told."""
    for match in _ELEMENTS.finditer(text):
        try:
            end = end_of_literal(text, match.end(), len(text))
            after = _TYPE.search(text, end, end + 200) if text[end + 1 : end + 9].lstrip().startswith(b":") else None
            before = _TYPE.findall(text, max(match.start() - 200, 0), match.start())
            type_text = after[0] if after else before[-1] if before else b""
            type_ = parse_shaped_type(type_text.decode() + ">")
        except DecodeError:
            continue
        yield Literal(match, end, type_)


def suspect_lines(text: bytes, wrong_type: str) -> Iterator[int]:
    """Where a fault may come from: a few constants, each followed by its first user. A crash has no `wrong_type`."""

    def rank_as_suspect(literal: Literal) -> tuple[bool, ...]:
        name = literal.type.element.name if literal.type.element else "!"
        shape = "x".join(map(str, literal.type.shape))
        is_plain_splat = literal.is_splat and not text.startswith(b'"', literal.match.end())
        return (is_plain_splat, name not in wrong_type, shape not in wrong_type)

    alike = sorted(literals(text), key=rank_as_suspect)
    for match, end, _ in alike[:3]:
        yield text.count(b"\n", 0, match.start()) + 1
        name = _RESULT_NAME.match(text, text.rfind(b"\n", 0, match.start()) + 1)
        if name and (use := re.compile(re.escape(name[1]) + rb"(?![\w$.-])").search(text, end)):
            yield text.count(b"\n", 0, use.start()) + 1


def smaller_constants(text: bytes, wrong_index: int, splats: bool) -> Iterator[bytes]:
    """Each constant with fewer elements. Sizes that double, then steps back, find a threshold in a few rounds."""
    for match, end, type_ in islice((each for each in literals(text) if splats or not each.is_splat), 8):
        powers = [1 << power for power in range((type_.count - 1).bit_length())]
        for size in sorted({*powers, *(type_.count - power for power in powers)}) if type_.element else ():
            for first in dict.fromkeys((0, min(wrong_index, type_.count - size))):
                assert type_.element
                edited = _window(text, match, end, first, size, type_.element.size)
                yield _reshape(edited, type_.shape, type_.element.name.encode(), size)


def _window(text: bytes, match: re.Match[bytes], end: int, first: int, size: int, width: int) -> bytes:
    body = text[match.end() : end].strip()
    digits = slice(2 * width * first, 2 * width * (first + size))
    if match[1] == b"dense_resource":
        blob = next((each for each in _BLOB.finditer(text, end) if each[1] == body), None)
        return text[: blob.start(2) + 8] + blob[2][8:][digits] + text[blob.end(2) :] if blob else text
    if body.startswith(b'"0x') and len(body) > 2 * width + 4:
        body = b'"0x%s"' % body[3:-1][digits]
    elif body.startswith(b"["):
        body = b"[%s]" % b", ".join(_NUMBER.findall(body)[first : first + size])
    return text[: match.end()] + body + text[end:]


def _reshape(text: bytes, shape: tuple[int, ...], element: bytes, size: int) -> bytes:
    """Every type and attribute that spells out the shape."""
    name = re.escape(element)
    arrays = b"".join(rb"(?:!llvm\.)?array<%d\s*x\s*" % each for each in shape) + name + b">" * len(shape)
    text = re.sub(arrays, b"!llvm.array<%d x %s>" % (size, element), text)
    text = re.sub(b"<%s%s" % (b"".join(b"%dx" % each for each in shape), name), b"<%dx%s" % (size, element), text)
    return re.sub(rb"shape = \[%s\]" % rb",\s*".join(b"%d" % each for each in shape), b"shape = [%d]" % size, text)
