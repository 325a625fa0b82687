"""Split a RUN line into commands. No shell ever sees it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"\s*+(?:(?P<operator>&&|\|\||\|&?|;|\d?>&\d|&>|\d?>>|\d?>|<|&)"
    r"""|(?P<word>(?:[^\s|&;<>'"\\]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.|(?!))*+"|(?!))++)|(?P<end>\Z))""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""\\(.)|'([^']*+)'|"((?:[^"\\]++|\\.|(?!))*+)\"""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\])')
_SUBSTITUTION = r"%%|%\{/?(?P<real>[sSptT]):real\}|%\{[^}\s]*\}|%basename_t|%/?(?P<letter>[sSptT])(?![a-zA-Z_])|%\w+"


class Unsupported(Exception):
    """A command that endiff cannot run. The message is the reason for the skip."""


@dataclass
class ShellCommand:
    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)


def pipelines(text: str) -> Iterator[list[ShellCommand]]:
    """The commands joined by `|`, for each part between `&&` or `;`."""
    if re.search(r"%if\b", text):
        raise Unsupported("has an %if that depends on the host, or is malformed")
    if "\0" in text:
        raise Unsupported("has a NUL character")
    commands, pending, at = [ShellCommand()], "", 0
    while True:
        match = _TOKEN.match(text, at)
        if not match:
            raise Unsupported("has a quote that is never closed")
        at, operator = match.end(), match["operator"]
        if match["word"]:
            word = _QUOTING.sub(_unquoted, match["word"])
            if pending:
                commands[-1].redirections.append((pending, word))
            else:
                commands[-1].words.append(word)
            pending = ""
        elif pending:
            raise Unsupported(f"has no file after {pending}")
        elif operator in ("||", "&"):
            raise Unsupported(f"uses {operator}")
        elif operator in ("|", "|&"):
            commands[-1].redirections += [("2>&1", "")] * (operator == "|&")
            commands.append(ShellCommand())
        elif operator in (None, "&&", ";"):
            if all(command.words for command in commands):
                yield commands
            elif len(commands) > 1 or commands[0].redirections:
                raise Unsupported("has an empty command")
            if operator is None:
                return
            commands = [ShellCommand()]
        elif ">&" in operator:
            commands[-1].redirections.append((operator, ""))
        else:
            pending = operator


def _unquoted(match: re.Match[str]) -> str:
    return match[1] or match[2] or _ESCAPE_IN_QUOTES.sub(r"\1", match[3] or "")


def substituted(word: str, values: Mapping[str, str], late: frozenset[str]) -> str:
    """Fill in paths, after the line is split, so that any character in them is safe. `late` ones stay."""

    def value(match: re.Match[str]) -> str:
        if match[0] in late:
            return match[0]
        name = f"%{match['letter'] or match['real']}" if match.lastgroup else match[0]
        if name == "%s" and word[match.end() : match.end() + 1] in (".", "-"):
            name = "%S/%basename_t"  # a neighbour of the fixture, not its copy
        if name not in values:
            raise Unsupported(f"uses the unknown substitution {name}")
        return values[name]

    if "%" not in word:
        return word
    late_first = "".join(f"{re.escape(name)}|" for name in sorted(late, key=len, reverse=True))
    return re.sub(late_first + _SUBSTITUTION, value, word)
