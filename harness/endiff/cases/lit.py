"""Read the directives of a lit test, and expand their substitutions as lit does."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from endiff import limits
from endiff.cases.conditions import holds, with_ifs_decided
from endiff.cases.model import Conditions
from endiff.errors import UsageError

# lit finds its keywords anywhere in a line, in any kind of comment. ENDIFF lines keep their indentation.
_KEYWORDS = (b"RUN:", b"DEFINE:", b"REQUIRES:", b"UNSUPPORTED:", b"XFAIL:", b"ENDIFF:", b"END.")
_DIRECTIVE = re.compile(r"(RUN|REDEFINE|DEFINE|REQUIRES|UNSUPPORTED|XFAIL|ENDIFF):(.*)|END\.\s*$")
_LINE_NUMBER = re.compile(r"%\(line(?: *([-+]) *(\d{1,9}))?\)")
_DEFINITION = re.compile(r"\s*(%\{[_a-zA-Z][-_:0-9a-zA-Z]*\})\s*=(.*)", re.DOTALL)
_PERCENT = "\ue000"  # a `%%`, until every substitution is done


@dataclass(frozen=True)
class RunLine:
    line: int
    text: str
    written: str = ""  # where settings changed the text, the text without them: it names the case


@dataclass(frozen=True)
class Script:
    runs: tuple[RunLine, ...]
    conditions: Conditions
    yaml: str  # the ENDIFF lines, each on the line that it has in the file


def read_script(
    source: bytes,
    name: str,
    substitutions: Mapping[str, str],
    features: frozenset[str],
    run: str | None = None,
) -> Script:
    """`run` replaces the file's RUN lines. Paths such as `%s` are left for `shell.py`, which keeps them whole."""
    table = list(substitutions.items())
    runs: list[RunLine] = []
    lists: dict[str, list[str]] = {"REQUIRES": [], "UNSUPPORTED": [], "XFAIL": []}
    yaml_lines: dict[int, str] = {}
    for line, keyword, text in _joined(_directives(source), name):
        where = f"{name}:{line}"
        if keyword == "ENDIFF":
            yaml_lines[line] = text
        elif keyword == "RUN":
            whole = _decided(_expand(text, table, where), features, where)
            own = _expand(text, [entry for entry in table if entry not in substitutions.items()], where)
            runs.append(RunLine(line, whole, " ".join(own.split()) if own != whole else ""))
        elif keyword in lists:
            lists[keyword] += _expressions(text, where)
        else:
            _define(table, keyword, text, where)
    if run is not None:
        runs = [RunLine(1, _decided(_expand(run, table, "--run"), features, "--run"))]
    conditions = Conditions(*(tuple(expressions) for expressions in lists.values()))
    return Script(tuple(runs), conditions, _yaml(yaml_lines))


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


def _joined(directives: Iterator[tuple[int, str, str]], name: str) -> Iterator[tuple[int, str, str]]:
    unfinished: dict[str, tuple[int, list[str]]] = {}
    for line, keyword, text in directives:
        if keyword == "ENDIFF":
            yield line, keyword, text
            continue
        first, parts = unfinished.pop(keyword, (line, []))
        parts.append(_with_line_numbers(text, line).strip())
        if text.endswith("\\"):
            parts[-1] = parts[-1][:-1].rstrip()
            unfinished[keyword] = first, parts
        else:
            yield first, keyword, " ".join(parts)
    for keyword, (line, _) in unfinished.items():
        raise UsageError(f"{name}:{line}: this {keyword} line ends in a backslash, but no {keyword} line follows")


def _with_line_numbers(text: str, line: int) -> str:
    return _LINE_NUMBER.sub(lambda match: str(line + int(f"{match[1] or '+'}{match[2] or 0}")), text)


def _expressions(text: str, where: str) -> list[str]:
    expressions = [part.strip() for part in text.split(",") if part.strip()]
    for expression in expressions:
        try:
            holds(expression, frozenset())
        except ValueError as error:
            raise UsageError(f"{where}: {error}") from None
    return expressions


def _define(table: list[tuple[str, str]], keyword: str, text: str, where: str) -> None:
    match = _DEFINITION.fullmatch(text)
    if not match:
        raise UsageError(f"{where}: expected `{keyword}: %{{name}} = value`")
    name, value = match[1], match[2].strip()
    known = [pattern for pattern, _ in table]
    if keyword == "DEFINE" and name in known:
        raise UsageError(f"{where}: {name} is already defined", "Use REDEFINE to change it.")
    if keyword == "REDEFINE" and name not in known:
        raise UsageError(f"{where}: {name} is not defined", "Use DEFINE, or add it to `substitutions` in endiff.yaml.")
    if keyword == "DEFINE":
        table.insert(0, (name, value))
    else:
        table[known.index(name)] = (name, value)


def _expand(text: str, table: list[tuple[str, str]], where: str) -> str:
    """One pass, the latest definition first."""
    for name, value in table:
        text = text.replace("%%", _PERCENT)
        _require_short(len(text) + text.count(name) * (len(value) - len(name)), where)
        text = text.replace(name, value)
    _require_short(len(text), where)
    return text.replace(_PERCENT, "%%")


def _require_short(length: int, where: str) -> None:
    if length > limits.RUN_LINE_CHARACTERS:
        raise UsageError(f"{where}: the command is longer than the limit of {limits.RUN_LINE_CHARACTERS:,} characters")


def _decided(text: str, features: frozenset[str], where: str) -> str:
    try:
        return with_ifs_decided(text, features) if "%if " in text else text
    except ValueError as error:
        raise UsageError(f"{where}: {error}") from None


def _yaml(lines: dict[int, str]) -> str:
    # `ENDIFF:key` and `ENDIFF: key` both start at the margin.
    texts = {line: text.expandtabs(1).removeprefix(" ") for line, text in lines.items()}
    margin = min((len(text) - len(text.lstrip()) for text in texts.values() if text), default=0)
    return "\n".join(texts.get(line, "")[margin:] for line in range(1, max(texts, default=0) + 1))
