"""Turn one command of a RUN line into a step, and note the files that it names."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from endiff.cases.commands.table import OWN_COMMANDS, files_changed
from endiff.cases.compilers import HOST_COMPILER, HOST_EMULATOR, files_compiled, gcc_arguments, is_c_compiler
from endiff.cases.in_place import files_edited
from endiff.cases.lit import Settings
from endiff.cases.model import DISCARD, FILECHECK, PIPE, SOURCE, Kind, Step, flag_name, scratch_name
from endiff.cases.paths import SCRATCH, PathSubstitutions, is_scratch
from endiff.cases.shell import ShellCommand, Unsupported
from endiff.cases.shell_state import ShellState, assign
from endiff.cases.steps import make_step

_TAKE_PATTERNS = ("grep", FILECHECK)
_MAY_EDIT = ("cp", "mv", "rm", "sed", "sort", "split-file", "tee", "touch", "uniq")  # with one option or another
_REPLACE = ("cp", "split-file", "tee")  # they do not read what they write
_IN_SCRATCH = re.compile(f"{SCRATCH}[^\\s,}}'\"){SCRATCH}]*")


@dataclass(frozen=True)
class Vocabulary:
    """The tools that a RUN line may start, and the substitutions that only a cell can fill in."""

    tools: frozenset[str]
    late: frozenset[str]
    declared: frozenset[str]  # the tools that the project names


@dataclass(frozen=True)
class Mention:
    """A file that a step may read, or that a tool may write."""

    name: str
    flag: str = ""  # the option whose value it is
    is_file: bool = True  # it comes from `%t` or a redirection; else it is just a word that might be a name


@dataclass(frozen=True)
class Action:
    step: Step
    mentions: tuple[Mention, ...] = ()
    writes: tuple[str, ...] = ()


@dataclass
class _Prefix:
    """What `not` and `env` say of the command after them."""

    env: dict[str, str]
    negations: int = 0
    must_crash: bool = False


@dataclass
class _Streams:
    stdin: str | None
    places: dict[str, str] = field(default_factory=lambda: {"1": PIPE, "2": ""})  # where each of the two goes
    appends: set[str] = field(default_factory=set)


class CommandReader:
    """Is told a test's commands in order."""

    def __init__(self, path: Path, vocabulary: Vocabulary, settings: Settings) -> None:
        self.tools = vocabulary.tools
        self.paths = PathSubstitutions(path, vocabulary.late, settings.from_lit)
        self.source = scratch_name(path)
        self.state = ShellState(settings.environment)
        self.compiled: set[str] = set()  # the scratch files that a C compiler was asked for

    def change_state(self, command: ShellCommand) -> None:
        words = command.words
        try:
            self.state.require_no_expansion(command)
            self.state.change(words[0], [self.paths.fill_in(word) for word in words[1:]])
        except Unsupported as reason:
            self.state.lost = self.state.lost or str(reason)

    def action(self, command: ShellCommand, piped: bool) -> Action:
        try:
            return self._runnable(command, piped)
        except Unsupported as reason:
            return self._unavailable(command, piped, str(reason))

    def _runnable(self, command: ShellCommand, piped: bool) -> Action:
        tool, state = tool_of(command), self.state
        state.require_no_expansion(command)
        make_action = self._maker_for(tool)
        if state.lost:
            raise Unsupported(state.lost)
        at = command.words.index(tool)
        prefix = self._prefix(command.words[:at], tool)
        words, globs = self._words(command, at + 1)
        streams = self._streams(command, piped)
        action = make_action(tool, words)
        stdout, stderr = streams.places["1"], streams.places["2"]
        step = replace(
            action.step,
            stdin=SOURCE if streams.stdin == self.source else streams.stdin,
            stdout=stdout,
            output=stdout if action.step.output == PIPE else action.step.output,
            merge_stderr=stderr == stdout,
            stderr=stderr if stderr not in ("", stdout) else DISCARD,
            appends=frozenset(streams.appends),
            must_fail=prefix.negations % 2 == 1,
            must_crash=prefix.must_crash,
            env=tuple(sorted((name, state.spell_for_tool(value)) for name, value in prefix.env.items())),
            cwd=state.tool_cwd,
            folders=tuple(sorted(state.folders)),
            globs=frozenset(map(state.spell_for_tool, globs)),
        )
        redirected = [name for name in (stdout, stderr) if name not in ("", PIPE, DISCARD)]
        read = [Mention(name) for name in (streams.stdin, *streams.appends) if name and name != PIPE]
        in_env = self._mentions([f"--{name}={value}" for name, value in prefix.env.items() if SCRATCH in value])
        self._follow_folders(tool, action.writes)
        return Action(step, (*action.mentions, *read, *in_env), (*action.writes, *redirected))

    def _maker_for(self, tool: str) -> Callable[[str, list[str]], Action]:
        if tool in self.tools and tool != FILECHECK:
            return self._tool_action
        if tool in (*OWN_COMMANDS, FILECHECK):
            return self._own_action
        if is_c_compiler(tool):
            return self._compiler_action
        if self._is_compiled(tool):
            return self._program_action
        raise Unsupported(
            f"needs {tool}, which is not a declared tool; `projects:` or `tools:` in endiff.yaml can name it"
        )

    def _is_compiled(self, tool: str) -> bool:
        path = self._fill_if_known(tool)
        return ("/" in path or SCRATCH in path) and self.state.name_of(path) in self.compiled

    def _prefix(self, words: list[str], tool: str) -> _Prefix:
        # FileCheck's options would only keep a tool from sharing its process and its cached results.
        env = {name: value for name, value in self.state.env.items() if tool == FILECHECK or "FILECHECK" not in name}
        prefix, rest = _Prefix(env), [self.paths.fill_in(word) for word in words]
        while rest:
            word = rest.pop(0)
            if word == "env":
                rest = assign(prefix.env, rest)
            elif word == "--crash":
                prefix.must_crash = True
            elif word in ("not", "!"):
                prefix.negations += 1
            else:
                rest = assign(prefix.env, [word, *rest])
        return prefix

    def _words(self, command: ShellCommand, start: int) -> tuple[list[str], list[str]]:
        """The arguments with their paths filled in, and those among them that are globs of scratch files."""
        words, globs = [], []
        for written in command.words[start:]:
            word = self.paths.fill_in(written, is_pattern=command.words[start - 1] in _TAKE_PATTERNS)
            is_glob = written in command.globs and not word.startswith("-")
            found = self.state.matches(word, self.paths.path.parent) if is_glob else []
            words += found or [word]
            if is_glob and is_scratch(self.state.name_of(word)):
                globs.append(word)
        return words, globs

    def _streams(self, command: ShellCommand, piped: bool) -> _Streams:
        streams = _Streams(PIPE if piped else None)
        for how, word in command.redirections:
            stream = how[0] if how[0].isdigit() else "1"
            if how == "<":
                streams.stdin = None if word == DISCARD else self.state.name_of(self.paths.fill_in(word))
            elif stream not in "12" or (not word and how[-1] not in "12"):
                raise Unsupported(f"uses the redirection {how}")
            elif not word:
                streams.places[stream] = streams.places[how[-1]] or DISCARD
            else:
                name = DISCARD if word == DISCARD else self._writable(self.paths.fill_in(word))
                streams.places |= dict.fromkeys("12" if "&" in how else stream, name)
                if how.endswith(">>") and name != DISCARD:
                    streams.appends.add(name)
        return streams

    def _tool_action(self, tool: str, words: list[str]) -> Action:
        args, others, output = [], [], PIPE
        rest = iter(words)
        for word in rest:
            if not word.startswith("-") or flag_name(word) != "o":
                others.append(self.state.anchor_path(word))
                args.append(others[-1])
            elif (file := word.partition("=")[2] or next(rest, "-")) != "-":
                output = DISCARD if file == DISCARD else self._writable(file)
                args += ["-o", output if output == DISCARD else SCRATCH + output]
        step = replace(make_step(tool, *map(self.state.spell_for_tool, args)), output=output)
        writes = [self._writable(word) for word in files_edited(tool, words)]
        writes += [] if output in (PIPE, DISCARD) else [output]
        return Action(step, tuple(self._mentions(others)), tuple(writes))

    def _compiler_action(self, tool: str, words: list[str]) -> Action:
        self.compiled.update(map(self.state.name_of, files_compiled(words)))
        args = gcc_arguments(tool, words)
        if SCRATCH + self.source in args:  # the copy has none of the headers that are beside the fixture
            args += ["-iquote", str(self.paths.path.parent)]
        writes = [self._writable(word) for word in files_compiled(args) if word not in ("-", DISCARD)]
        self.compiled.update(writes)
        action = self._tool_action(HOST_COMPILER, args)
        return replace(action, step=replace(action.step, kind=Kind.LINK, format="text"), writes=tuple(writes))

    def _program_action(self, tool: str, words: list[str]) -> Action:
        program = SCRATCH + self.state.name_of(self.paths.fill_in(tool))
        words = [program, *map(self.state.anchor_path, words)]
        path, *args = map(self.state.spell_for_tool, words)
        return Action(Step(HOST_EMULATOR, (f"./{path}", *args), Kind.RUN, format="text"), tuple(self._mentions(words)))

    def _own_action(self, tool: str, words: list[str]) -> Action:
        changed = files_changed(tool, words) if tool != FILECHECK else ()
        writes = [self._writable(word, may_be_top=True) for word in changed]
        if tool not in ("echo", "printf"):
            words = [self.state.anchor_path(word) for word in words]
        replaces = tool in _REPLACE and "-a" not in words
        gone = [name for name in writes if replaces and name != "." and name not in self.state.folders]
        mentions = [mention for mention in self._mentions(words) if mention.name not in gone]
        step = Step(tool, tuple(map(self.state.spell_for_tool, words)), Kind.PREPARE, format="text")
        return Action(step, tuple(mentions), tuple(writes))

    def _follow_folders(self, tool: str, names: Sequence[str]) -> None:
        for name in names:
            if tool in ("mkdir", "split-file"):
                self.state.make_folder(name)
            elif tool == "rm":
                self.state.remove_folder(name)

    def _unavailable(self, command: ShellCommand, piped: bool, reason: str) -> Action:
        """It might have changed any file that it names, so all of those count as its work."""
        tool = tool_of(command)
        is_own = tool in (*OWN_COMMANDS, FILECHECK)
        words = [self._fill_if_known(word) for word in command.words]
        mentions = [each for each in self._mentions(words) if each.is_file and each.name != self.source]
        targets = [self._fill_if_known(word) for how, word in command.redirections if word and how != "<"]
        targets += (word for before, word in pairwise(words) if before == "-o")
        writes = [self.state.name_of(word) for word in targets if word not in (DISCARD, "-")]
        if is_c_compiler(tool):
            writes += map(self.state.name_of, files_compiled(words[1:]))
        if not is_own or tool in _MAY_EDIT:
            writes += (mention.name for mention in mentions)
            writes += [self.state.cwd] if self.state.tool_cwd != "." else []
        if is_own:
            with suppress(Unsupported):
                writes += map(self.state.name_of, files_changed(tool, words[1:]) if tool != FILECHECK else ())
        kind = Kind.PREPARE if is_own else Kind.LOWER
        args = tuple(map(self.state.spell_for_tool, words[1:])) if tool == words[0] else ()
        step = Step(tool, args, kind, stdin=PIPE if piped else None, format="text", unavailable=reason)
        return Action(step, tuple(mentions), tuple(writes))

    def _fill_if_known(self, word: str) -> str:
        try:
            return self.paths.fill_in(word, is_pattern=True)
        except Unsupported:
            return word

    def _mentions(self, words: Sequence[str]) -> Iterator[Mention]:
        for word in words:
            flag = flag_name(word).partition(SCRATCH)[0] if word.startswith("-") else ""
            if SCRATCH in word:
                is_whole = word.startswith(SCRATCH) and word.count(SCRATCH) == 1
                found = [word] if is_whole else _IN_SCRATCH.findall(word)
                yield from (Mention(self.state.name_of(each), flag) for each in found)
            elif value := (word.rpartition("=")[2] if "=" in word or not flag else ""):
                yield Mention(self.state.name_of(value), flag, is_file=False)

    def _writable(self, word: str, may_be_top: bool = False) -> str:
        name = self.state.name_of(word)
        if not is_scratch(name) or name in (self.source, PIPE, SOURCE) or (name == "." and not may_be_top):
            raise Unsupported("names a file outside its scratch folder; use %t")
        return name


def tool_of(command: ShellCommand) -> str:
    """The word after those of `not` and `env`."""
    words = command.words
    for before, word in zip(("", *words), words, strict=False):
        if word not in ("not", "!", "env", "--crash", "-u", "-i") and before != "-u" and "=" not in word:
            return word
    return words[0]
