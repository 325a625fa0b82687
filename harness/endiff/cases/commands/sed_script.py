"""Read a sed script. The commands that run a program or open a file (`e`, `r`, `w` and their like) are refused."""

import os
import re
from dataclasses import dataclass

import regex

from endiff.cases.commands.call import number
from endiff.cases.commands.patterns import compiled, translated
from endiff.cases.shell import Unsupported

_PLAIN = "dDpPnNgGhHxq="
_CHARACTERS = {"n": "\n", "t": "\t"}


@dataclass(frozen=True)
class Address:
    line: int = 0  # -1 for the last line
    pattern: "regex.Pattern[bytes] | None" = None
    after: int | None = None  # the N of `,+N`


@dataclass
class Instruction:
    first: Address | None
    last: Address | None
    negated: bool
    name: str
    text: bytes = b""  # of `a`, `i` and `c`; a label; the table of `y`
    jump: int = 0  # where `b` and `t` go, and where `{` goes when it does not apply
    pattern: "regex.Pattern[bytes] | None" = None
    replacement: tuple[bytes | int, ...] = ()  # text, and the numbers of groups
    occurrence: int = 1
    flags: str = ""


def read_sed_script(text: str, extended: bool) -> list[Instruction]:
    parser = _ScriptReader(text, extended)
    script = []
    while parser.take(r"(?:[\s;]|#[^\n]*)*") is not None and parser.at < len(text):
        script.append(parser.instruction())
    _link(script)
    return script


def _link(script: list[Instruction]) -> None:
    labels = {b"": len(script)} | {each.text: at for at, each in enumerate(script) if each.name == ":"}
    opened = []
    for at, each in enumerate(script):
        if each.name == "{":
            opened.append(each)
        elif each.name == "}" and opened:
            opened.pop().jump = at
        elif each.name in "bt" and each.text in labels:
            each.jump = labels[each.text]
        elif each.name in "}bt":
            raise Unsupported(f"has a sed script with a stray {each.name}")
    if opened:
        raise Unsupported("has a sed script with a { that is never closed")


class _ScriptReader:
    def __init__(self, text: str, extended: bool) -> None:
        self.text, self.extended, self.at = text, extended, 0
        self.latest = ""  # what an empty expression stands for

    def take(self, pattern: str) -> str | None:
        match = re.compile(pattern).match(self.text, self.at)
        if match:
            self.at = match.end()
        return match[0] if match else None

    def need(self, pattern: str) -> str:
        found = self.take(pattern)
        if found is None:
            raise Unsupported(f"has a sed script that endiff cannot read at '{self.text[self.at : self.at + 20]}'")
        return found

    def instruction(self) -> Instruction:
        first = self._address()
        last = self._address() if first and self.take(r"\s*,\s*") else None
        negated = bool(self.take(r"\s*!"))
        made = Instruction(first, last, negated, self.need(r"\s*\S").strip())
        if made.name == "s":
            self._substitution(made)
        elif made.name == "y":
            self._transliteration(made)
        elif made.name in "aic":
            self.take(r"[ \t]*(?:\\\n?)?")
            made.text = os.fsencode(_unescaped(self.need(r"(?:\\[\s\S]|[^\\\n])*")))
        elif made.name in ":bt":
            made.text = os.fsencode(self.need(r"[^;}\n]*").strip())
        elif made.name not in f"{_PLAIN}{{}}":
            raise Unsupported(f"uses sed's {made.name} command, which endiff does not run")
        if made.name != "{":
            self.need(r"[ \t]*(?=[;}#\n]|\Z)")
        return made

    def _address(self) -> Address | None:
        if digits := self.take(r"[0-9]+"):
            return Address(number(digits))
        if digits := self.take(r"\+[0-9]+"):
            return Address(after=number(digits[1:]))
        if self.take(r"\$"):
            return Address(-1)
        if opening := self.take(r"/|\\."):
            return Address(pattern=compiled(self._expression(opening[-1]), bool(self.take("I"))))
        return None

    def _until(self, delimiter: str, brackets: str = "") -> str:
        mark = re.escape(delimiter)
        text = self.need(rf"(?:{brackets}\\[\s\S]|[^\\{mark}]|(?!))*+{mark}")[:-1]
        return re.sub(r"\\(.)", lambda match: match[1] if match[1] == delimiter else match[0], text)

    def _expression(self, delimiter: str) -> str:
        text = self._until(delimiter, brackets=r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|")
        self.latest = translated(text, self.extended) or self.latest
        return self.latest

    def _substitution(self, made: Instruction) -> None:
        delimiter = self.need(r"[^\\\n]")
        expression = self._expression(delimiter)
        made.replacement = tuple(map(_part, re.findall(r"\\[\s\S]|&|[^\\&]+", self._until(delimiter))))
        made.flags = self.need(r"[a-zA-Z0-9]*")
        if refused := re.search(r"[^gpiI0-9]", made.flags):
            raise Unsupported(f"uses the {refused[0]} flag of sed's s command, which endiff does not run")
        made.occurrence = number(re.sub(r"\D", "", made.flags) or "1")
        made.pattern = compiled(expression, "i" in made.flags.lower())
        if any(isinstance(part, int) and part > made.pattern.groups for part in made.replacement):
            raise Unsupported("has a sed script that names a group which its expression lacks")

    def _transliteration(self, made: Instruction) -> None:
        delimiter = self.need(r"[^\\\n]")
        old, new = (os.fsencode(_unescaped(self._until(delimiter))) for _ in range(2))
        if len(old) != len(new):
            raise Unsupported("has a sed script whose y command has lists of different lengths")
        made.text = bytes.maketrans(old, new)


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\s\S])", lambda match: _CHARACTERS.get(match[1], match[1]), text)


def _part(piece: str) -> bytes | int:
    if piece == "&":
        return 0
    if re.fullmatch(r"\\[0-9]", piece):
        return int(piece[1])
    if re.fullmatch(r"\\[a-mo-su-zA-Z]", piece):
        raise Unsupported(f"has {piece} in a replacement of sed's, which endiff cannot read")
    return os.fsencode(_unescaped(piece))
