"""Split a RUN line into commands. No shell ever sees it."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"\s*+(?:(?P<operator>&&|\|\||\|&?|;|\d?>&\d|&>|>&|\d?>>|\d?>|<|&)"
    r"""|(?P<word>(?:\$\([^()]*+\)|[^\s|&;<>'"\\$]++|\$|\\.|'[^']*+'|"(?:[^"\\]++|\\.|(?!))*+"|(?!))++)|(?P<end>\Z))""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""\\(.)|'([^']*+)'|"((?:[^"\\]++|\\.|(?!))*+)\"""", re.DOTALL)
_EXPANSION = re.compile(r"\$\(|\$\{?\w+\}?")
_JOINS_STREAMS = re.compile(r"\d?>&\d")


class Unsupported(Exception):
    """A command that endiff cannot run. The message is the reason for the skip."""


@dataclass
class ShellCommand:
    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)  # each operator, and its file if it has one
    globs: set[str] = field(default_factory=set)  # the words that have a `*` or `?` outside quotes
    spelling: list[str] = field(default_factory=list)  # the words as they go into an id
    expansions: list[str] = field(default_factory=list)  # each `$(`, backtick and `$NAME` that a shell would act on


@dataclass
class Pipeline:
    joint: str  # the operator before it: `&&`, `||` or `;`, and empty at the start of a line
    commands: list[ShellCommand] = field(default_factory=lambda: [ShellCommand()])


def pipelines(text: str) -> list[Pipeline]:
    """As in lit, the operators between pipelines all bind alike, from the left."""
    if re.search(r"(?<!%)%if\b", text):
        raise Unsupported("has a malformed %if")
    if "\0" in text:
        raise Unsupported("has a NUL character")
    found = [Pipeline("")]
    tokens = iter(_tokens(text))
    for operator, word in tokens:
        command = found[-1].commands[-1]
        if not operator:
            _add_word(command, word)
        elif operator in ("&&", "||", ";"):
            found.append(Pipeline(operator))
        elif operator in ("|", "|&"):
            if operator == "|&":
                command.redirections.append(("2>&1", ""))
            found[-1].commands.append(ShellCommand())
        else:
            file = "" if _JOINS_STREAMS.fullmatch(operator) else _file_after(operator, next(tokens, None))
            command.redirections.append((operator, file))
    return [pipeline for pipeline in found if not _is_empty(pipeline)]


def _tokens(text: str) -> list[tuple[str, str]]:
    """Each is an operator or a word that still has its quotes."""
    tokens: list[tuple[str, str]] = []
    at = 0
    while match := _TOKEN.match(text, at):
        if match["end"] is not None:
            return tokens
        if match["operator"] == "&":
            raise Unsupported("uses &")
        tokens.append((match["operator"] or "", match["word"] or ""))
        at = match.end()
    raise Unsupported("has a quote that is never closed")


def _add_word(command: ShellCommand, word: str) -> None:
    command.words.append(_unquote(word))
    command.spelling.append(_unquote(word, escapable='"\\'))
    bare = _QUOTING.sub(" ", word)
    if re.search(r"[*?]", bare):
        command.globs.add(command.words[-1])
    if "$" in word or "`" in bare:
        in_double_quotes = [re.sub(r"\\.", " ", match[3]) for match in _QUOTING.finditer(word) if match[3]]
        command.expansions += _EXPANSION.findall(" ".join([bare, *in_double_quotes])) + re.findall("`", bare)


def _file_after(operator: str, token: tuple[str, str] | None) -> str:
    if token is None or token[0]:
        raise Unsupported(f"has no file after {operator}")
    return _unquote(token[1])


def _is_empty(pipeline: Pipeline) -> bool:
    """An `%if` often leaves nothing between two operators."""
    if all(command.words for command in pipeline.commands):
        return False
    if len(pipeline.commands) > 1 or pipeline.commands[0].redirections:
        raise Unsupported("has an empty command")
    return True


def _unquote(word: str, escapable: str = '"\\$') -> str:
    def inside(match: re.Match[str]) -> str:
        return match[1] or match[2] or re.sub(rf"\\([{re.escape(escapable)}])", r"\1", match[3] or "")

    return _QUOTING.sub(inside, word)
