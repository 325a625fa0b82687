"""Read the directives of a lit test, and expand their substitutions as lit does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from endiff import limits
from endiff.cases.conditions import Condition, holds, with_ifs_decided
from endiff.errors import UsageError

# lit finds its keywords anywhere in a line, in any kind of comment. ENDIFF lines keep their indentation.
_KEYWORDS = (b"RUN:", b"DEFINE:", b"REQUIRES:", b"UNSUPPORTED:", b"XFAIL:", b"ENDIFF:", b"END.")
_DIRECTIVE = re.compile(r"(RUN|REDEFINE|DEFINE|REQUIRES|UNSUPPORTED|XFAIL|ENDIFF):(.*)|END\.\s*$")
_LINE_NUMBER = re.compile(r"%\(line(?: *([-+]) *(\d{1,9}))?\)")
_DEFINITION = re.compile(r"\s*(%\{[_a-zA-Z][-_:0-9a-zA-Z]*\})\s*=(.*)", re.DOTALL)
_PERCENT = "\ue000"  # a `%%`, until every substitution is done


class Substitution(NamedTuple):
    name: str
    value: str
    is_pattern: bool = False  # as lit's are: a regular expression, and a template for `re.sub`


@dataclass(frozen=True)
class Settings:
    """What decides the meaning of a file's directives on one host."""

    features: frozenset[str]
    substitutions: tuple[Substitution, ...]
    # The rest comes from lit's configuration, if `from_lit` says that it was read.
    from_lit: bool = False
    unsupported: str = ""  # why the file is not run on this host
    broken: str = ""  # why its folder's configuration cannot be read
    environment: tuple[tuple[str, str], ...] = ()
    pipefail: bool = True
    passes: int = 1  # of substitution


@dataclass(frozen=True)
class Directive:
    line: int
    keyword: str
    text: str
    spaced: str  # the same, with one space where a line was continued, so that indenting it changes no id


@dataclass(frozen=True)
class Script:
    commands: tuple[Directive, ...]  # RUN, DEFINE and REDEFINE
    conditions: tuple[Condition, ...]
    yaml: str  # the ENDIFF lines, each on the line that it has in the file


@dataclass(frozen=True)
class RunLine:
    line: int
    text: str
    spaced: str
    written: str = ""  # where settings changed the text, the text without them: it names the case


def read_script(source: bytes, name: str) -> Script:
    commands, conditions, yaml_lines = [], [], {}
    for directive in _join_continued_lines(_directives(source), name):
        if directive.keyword == "ENDIFF":
            yaml_lines[directive.line] = directive.text
        elif directive.keyword in ("RUN", "DEFINE", "REDEFINE"):
            commands.append(directive)
        else:
            conditions += _conditions(directive, f"{name}:{directive.line}")
    return Script(tuple(commands), tuple(conditions), _yaml(yaml_lines))


def run_lines(script: Script, name: str, settings: Settings, run: str | None = None) -> tuple[RunLine, ...]:
    """`run` replaces the file's RUN lines. Paths such as `%s` are left for `paths.py`, which keeps them whole."""
    table, runs = list(settings.substitutions), []
    for directive in script.commands:
        where = f"{name}:{directive.line}"
        if directive.keyword != "RUN":
            _define(table, directive.keyword, directive.spaced, where)
        elif run is None:
            text = _expand(directive.text, table, settings, where).strip()
            spaced = text if directive.text == directive.spaced else _expand(directive.spaced, table, settings, where)
            own = _substitute_once(
                directive.spaced, [each for each in table if each not in settings.substitutions], where
            )
            written = " ".join(own.split()) if own.split() != spaced.split() else ""
            runs.append(RunLine(directive.line, text, spaced, written))
    if run is not None:
        text = _expand(run, table, settings, "--run")
        return (RunLine(1, text, text),)
    return tuple(runs)


def _directives(source: bytes) -> Iterator[tuple[int, str, str]]:
    """Only lines with a keyword are decoded: the rest of a model can be gigabytes."""
    starts = set()
    # Each keyword has one of these letters, and hex has none. One byte is found many times faster than a word.
    limit = max(source.rfind(letter) for letter in (b"N", b"Q", b"X")) + max(map(len, _KEYWORDS))
    for keyword in _KEYWORDS:
        at = source.find(keyword, 0, limit)
        while at >= 0:
            starts.add(source.rfind(b"\n", 0, at) + 1)
            end = source.find(b"\n", at)
            at = source.find(keyword, end, limit) if end >= 0 else -1
    line, counted = 1, 0
    for start in sorted(starts):
        line, counted = line + source.count(b"\n", counted, start), start
        end = source.find(b"\n", start)
        if match := _DIRECTIVE.search(source[start : len(source) if end < 0 else end].decode(errors="replace")):
            if not match[1]:
                return
            yield line, match[1], match[2].rstrip()


def _join_continued_lines(directives: Iterator[tuple[int, str, str]], name: str) -> Iterator[Directive]:
    unfinished: dict[str, tuple[int, list[str]]] = {}
    for line, keyword, text in directives:
        if keyword == "ENDIFF":
            yield Directive(line, keyword, text, text)
            continue
        first, parts = unfinished.pop(keyword, (line, []))
        parts.append(_with_line_numbers(text, line).removesuffix("\\"))
        if text.endswith("\\"):
            unfinished[keyword] = first, parts
        else:  # lit puts nothing between the lines, so a word may go on in the next
            yield Directive(first, keyword, "".join(parts).strip(), " ".join(part.strip() for part in parts))
    for keyword, (line, _) in unfinished.items():
        raise UsageError(f"{name}:{line}: this {keyword} line ends in a backslash, but no {keyword} line follows")


def _with_line_numbers(text: str, line: int) -> str:
    return _LINE_NUMBER.sub(lambda match: str(line + int(f"{match[1] or '+'}{match[2] or 0}")), text)


def _conditions(directive: Directive, where: str) -> list[Condition]:
    expressions = [part.strip() for part in directive.spaced.split(",") if part.strip()]
    for expression in expressions:
        try:
            holds(expression, frozenset())
        except ValueError as error:
            raise UsageError(f"{where}: {error}") from None
    return [Condition(directive.keyword, expression) for expression in expressions]


def _define(table: list[Substitution], keyword: str, text: str, where: str) -> None:
    match = _DEFINITION.fullmatch(text)
    if not match:
        raise UsageError(f"{where}: expected `{keyword}: %{{name}} = value`")
    defined = Substitution(match[1], match[2].strip())
    known = [each.name for each in table]
    if keyword == "DEFINE" and defined.name in known:
        raise UsageError(f"{where}: {defined.name} is already defined", "Use REDEFINE to change it.")
    if keyword == "REDEFINE" and defined.name not in known:
        advice = "Use DEFINE, add it to `substitutions` in endiff.yaml, or give --lit if lit's configuration has it."
        raise UsageError(f"{where}: {defined.name} is not defined", advice)
    if keyword == "DEFINE":
        table.insert(0, defined)
    else:
        table[known.index(defined.name)] = defined


def _expand(text: str, table: list[Substitution], settings: Settings, where: str) -> str:
    for _ in range(settings.passes):
        before, text = text, _substitute_once(_decide_ifs(text, settings.features, where), table, where)
        if text == before:
            break
    return _decide_ifs(text, settings.features, where)


def _substitute_once(text: str, table: list[Substitution], where: str) -> str:
    """One pass, the latest definition first."""
    for name, value, is_pattern in table:
        text = text.replace("%%", _PERCENT)
        if is_pattern:
            text = re.sub(name, value, text)
            _require_short(len(text), where)
        else:
            _require_short(len(text) + text.count(name) * (len(value) - len(name)), where)
            text = text.replace(name, value)
    _require_short(len(text), where)
    return text.replace(_PERCENT, "%%")


def _require_short(length: int, where: str) -> None:
    if length > limits.RUN_LINE_CHARACTERS:
        raise UsageError(f"{where}: the command is longer than the limit of {limits.RUN_LINE_CHARACTERS:,} characters")


def _decide_ifs(text: str, features: frozenset[str], where: str) -> str:
    _require_short(len(text), where)
    try:
        return with_ifs_decided(text, features) if "%if " in text else text
    except ValueError as error:
        raise UsageError(f"{where}: {error}") from None


def _yaml(lines: dict[int, str]) -> str:
    # `ENDIFF:key` and `ENDIFF: key` both start at the margin.
    texts = {line: text.expandtabs(1).removeprefix(" ") for line, text in lines.items()}
    margin = min((len(text) - len(text.lstrip()) for text in texts.values() if text), default=0)
    return "\n".join(texts.get(line, "")[margin:] for line in range(1, max(texts, default=0) + 1))
