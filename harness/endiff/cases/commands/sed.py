"""sed, as GNU's behaves in the C locale."""

import time
from collections.abc import Sequence

import regex

from endiff import limits
from endiff.cases.commands.call import Call, lines_of
from endiff.cases.commands.patterns import SECONDS
from endiff.cases.commands.sed_script import Address, Instruction, read_sed_script

IN_PLACE = ("-i", "--in-place")
OPTIONS = "nErie: quiet silent regexp-extended in-place expression="


def script_and_files(call: Call) -> tuple[list[Instruction], Sequence[str]]:
    texts, names = call.values("-e", "--expression"), call.operands
    if not texts:
        texts, names = list(names[:1]), names[1:]
    return read_sed_script("\n".join(texts), call.has("-E", "-r", "--regexp-extended")), names


def sed(call: Call) -> int:
    script, names = script_and_files(call)
    quiet = call.has("-n", "--quiet", "--silent")
    if call.has(*IN_PLACE):
        for name in names:
            call.files.write(name, _Editor(script, quiet, call.read(name)).run())
    else:
        *earlier, last = map(call.read, names or ["-"])
        whole = b"".join(line + b"\n" for text in earlier for line in lines_of(text)) + last
        call.out += _Editor(script, quiet, whole).run()
    return 0


class _Editor:
    def __init__(self, script: list[Instruction], quiet: bool, text: bytes) -> None:
        self.script, self.quiet, self.lines = script, quiet, lines_of(text)
        self.is_terminated = text.endswith(b"\n")
        self.number = 0  # of the latest line that was read
        self.space = self.hold = b""
        self.out = bytearray()
        self.ends_in_space = False  # the latest thing printed was the pattern space
        self.appended: list[bytes] = []
        self.replaced = self.has_quit = False
        self.ranges = {at: 0 for at, each in enumerate(script) if each.last and each.first == Address(0)}
        self.deadline = time.monotonic() + SECONDS

    def run(self) -> bytes:
        while not self.has_quit and self.number < len(self.lines):
            self.space, self.replaced = self._next_line(), False
            if self._cycle() and not self.quiet:
                self._print_space()
            self._print_appended()
        lacks_newline = not self.is_terminated and self.ends_in_space and self.number == len(self.lines)
        return bytes(self.out[:-1] if lacks_newline else self.out)

    def _cycle(self) -> bool:
        """Whether the pattern space is left to be printed."""
        at = 0
        while at < len(self.script) and not self.has_quit:
            self._check_limits()
            each = self.script[at]
            applies = self._selects(at, each) != each.negated
            if self._jumps(each, applies):
                at = each.jump
            elif not applies:
                at += 1
            elif each.name == "D" and b"\n" in self.space:
                self.space, at = self.space.partition(b"\n")[2], 0
            elif each.name in "dDc":
                if each.name == "c" and at not in self.ranges:
                    self._print(each.text)
                return False
            else:
                self._apply(each)
                at += 1
        return True

    def _check_limits(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        if max(len(self.space), len(self.hold), len(self.out)) > limits.FILE_BYTES // 4:
            raise MemoryError

    def _jumps(self, each: Instruction, applies: bool) -> bool:
        if each.name == "t" and applies:
            jumps, self.replaced = self.replaced, False
            return jumps
        return each.name == ("b" if applies else "{")

    def _selects(self, at: int, each: Instruction) -> bool:
        if each.first is None or each.last is None:
            return each.first is None or self._matches(each.first)
        opens = at not in self.ranges
        if opens and not self._matches(each.first):
            return False
        began, last = self.ranges.setdefault(at, self.number), each.last
        if last.after is not None or last.line > 0:
            closes = self.number >= (last.line or began + (last.after or 0))
        else:
            closes = self._matches(last) and not (opens and last.pattern)
        if closes:
            del self.ranges[at]
        return True

    def _matches(self, address: Address) -> bool:
        if address.pattern:
            return bool(address.pattern.search(self.space, timeout=SECONDS))
        return self.number == (len(self.lines) if address.line < 0 else address.line)

    def _apply(self, each: Instruction) -> None:
        space, hold = self.space, self.hold
        if each.name == "s":
            self._substitute(each)
        elif each.name == "y":
            self.space = space.translate(each.text)
        elif each.name in "gGhHx":
            moves = {"g": (hold, hold), "h": (space, space), "x": (hold, space)}
            moves |= {"G": (space + b"\n" + hold, hold), "H": (space, hold + b"\n" + space)}
            self.space, self.hold = moves[each.name]
        elif each.name in "nN":
            self._read_on(joins=each.name == "N")
        elif each.name == "p" or (each.name == "P" and b"\n" not in space):
            self._print_space()
        elif each.name in "Pi=":
            self._print({"P": space.partition(b"\n")[0], "i": each.text, "=": b"%d" % self.number}[each.name])
        elif each.name == "a":
            self.appended.append(each.text)
        elif each.name == "q":
            self.has_quit = True

    def _read_on(self, joins: bool) -> None:
        if self.number == len(self.lines):
            self.has_quit = True
            return
        if not joins and not self.quiet:
            self._print_space()
        self._print_appended()
        self.space = self.space + b"\n" + self._next_line() if joins else self._next_line()

    def _substitute(self, each: Instruction) -> None:
        seen, latest_end, changed = 0, -1, False

        def replacement(match: "regex.Match[bytes]") -> bytes:
            nonlocal seen, latest_end, changed
            # Python finds an empty match right after another match, and sed does not.
            if match.end() == latest_end:
                return b""
            seen, latest_end = seen + 1, match.end()
            if seen < each.occurrence or (seen > each.occurrence and "g" not in each.flags):
                return match[0]
            changed = True
            return b"".join(part if isinstance(part, bytes) else match[part] or b"" for part in each.replacement)

        assert each.pattern
        self.space = each.pattern.sub(replacement, self.space, timeout=SECONDS)
        self.replaced |= changed
        if changed and "p" in each.flags:
            self._print_space()

    def _next_line(self) -> bytes:
        self.number += 1
        return self.lines[self.number - 1]

    def _print(self, line: bytes) -> None:
        self.out += line + b"\n"
        self.ends_in_space = False

    def _print_space(self) -> None:
        self._print(self.space)
        self.ends_in_space = self.number == len(self.lines)

    def _print_appended(self) -> None:
        for line in self.appended:
            self._print(line)
        self.appended.clear()
