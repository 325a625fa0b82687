"""Turn the commands of RUN lines into chains of steps, one chain for each result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from endiff.cases.flags import Role, has_role
from endiff.cases.lit import RunLine
from endiff.cases.model import PIPE, SOURCE, Kind, Step, flag_name, scratch_name
from endiff.cases.shell import ShellCommand, Unsupported, pipelines, substituted
from endiff.values.document import Format

LLVM_TOOLS = ("opt", "llc")
TARGET_SUBSTITUTIONS = frozenset({"%{target}", "%{target-order}", "%{target-triple}", "%{index-bits}"})
KRNL_MODEL = "%{krnl-model}"

_CHECKERS = ("FileCheck", "count")  # a pipeline runs up to these
_HOUSEKEEPING = ("rm", "mkdir", "true", ":")
_TRANSLATIONS: dict[str, Format] = {
    "mlir-to-llvmir": "llvm",
    "import-llvm": "mlir",
    "serialize-spirv": "spirv",
    "deserialize-spirv": "mlir",
    "test-spirv-roundtrip": "mlir",
}


@dataclass(frozen=True)
class Chain:
    line: int
    text: str  # the commands as written, which name the case
    steps: tuple[Step, ...] = ()
    skip: str = ""


@dataclass(frozen=True)
class Vocabulary:
    """The tools that a RUN line may start, and the substitutions that only a cell can fill in."""

    tools: frozenset[str]
    late: frozenset[str]


def changes_nothing(flag: str) -> bool:
    return has_role(flag, Role.CHANGES_NOTHING)


def make_step(tool: str, *args: str, stdin: str | None = None) -> Step:
    flags = {flag_name(arg) for arg in args if arg.startswith("-")}
    changing = {flag for flag in flags if not changes_nothing(flag)}
    format: Format = "bytecode" if "emit-bytecode" in flags else "mlir"
    kind = Kind.PRINT if not changing and tool.endswith("-opt") else Kind.LOWER
    if translation := next((flag for flag in map(flag_name, args[::-1]) if flag in _TRANSLATIONS), None):
        format, kind = _TRANSLATIONS[translation], Kind.TRANSLATE if len(changing) == 1 else Kind.LOWER
    elif tool in LLVM_TOOLS:
        format = "llvm" if tool == "opt" and "S" in flags else "text"
    elif tool == "mlir-translate":
        format = "text"
    return Step(tool, args, kind, stdin=stdin, format=format)


def chains(runs: Iterable[RunLine], path: Path, vocabulary: Vocabulary) -> list[Chain]:
    reader = _Reader(path, vocabulary)
    for run in runs:
        try:
            for number, commands in enumerate(pipelines(run.text)):
                reader.read(run.line, commands, run.written and f"{run.written} #{number}")
        except Unsupported as reason:
            reader.chains.append(Chain(run.line, run.written or " ".join(run.text.split()), skip=str(reason)))
    return [chain for chain in reader.chains if chain not in reader.continued]


class _Reader:
    def __init__(self, path: Path, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.source = vocabulary, scratch_name(path)
        folder = str(path.parent)
        self.values: Mapping[str, str] = {
            "%%": "%", "%s": self.source, "%S": folder, "%p": folder, "%t": "t.tmp", "%T": ".",
            "%basename_t": path.name, "%S/%basename_t": str(path), "%{pathsep}": ":", "%{fs-sep}": "/",
            "%shlibext": ".so",
        }  # fmt: skip
        self.chains: list[Chain] = []
        self.continued: list[Chain] = []  # a later command reads their result, so they are not cases themselves
        self.writers: dict[str, Chain] = {}

    def read(self, line: int, commands: list[ShellCommand], written: str) -> None:
        checker = next((at for at, command in enumerate(commands) if _tool(command) in _CHECKERS), len(commands))
        commands = commands[:checker]
        if not commands or _tool(commands[0]) in _HOUSEKEEPING:
            return
        text = written or " | ".join(
            " ".join((*c.words, *(f"{how}{file}" for how, file in c.redirections))) for c in commands
        )
        if commands[0].words[0] == "cat" and len(commands[0].words) == 2 and not commands[0].redirections:
            cat, *commands = commands
            if not commands:
                return
            commands[0].redirections.insert(0, ("<", cat.words[1]))
        try:
            steps = [self._step(command, at > 0, at + 1 < len(commands)) for at, command in enumerate(commands)]
            chain = self._with_writers(Chain(line, text, tuple(steps)))
        except Unsupported as reason:
            chain = Chain(line, text, skip=str(reason))
        self.chains.append(chain)
        for step in chain.steps[-len(commands) :]:
            self.writers.update({name: chain for name in (step.stdout, step.output) if name != PIPE})

    def _with_writers(self, chain: Chain) -> Chain:
        """Put first the steps that write the scratch files which `chain` reads."""
        needed: list[Chain] = []
        for step in chain.steps:
            reads = [arg for before, arg in zip(("", *step.args), step.args, strict=False) if before != "-o"]
            for read in (*(arg for arg in reads if flag_name(arg) != "o"), step.stdin or ""):
                # A driver may add its own ending to the name that `-o` gives.
                names = [name for name in self.writers if name in read]
                if names:
                    needed.append(self.writers[max(names, key=len)])
                elif read.startswith("t.tmp") and not any(read.startswith(s.output) for s in chain.steps):
                    raise Unsupported("reads a file that no command of endiff's wrote")
        needed = list(dict.fromkeys(needed))
        steps = (*(step for earlier in needed for step in earlier.steps), *chain.steps)
        if len(steps) > 100:
            raise Unsupported("has more than 100 steps")
        self.continued += needed
        return replace(chain, text=" && ".join(each.text for each in (*needed, chain)), steps=steps)

    def _step(self, command: ShellCommand, piped_in: bool, piped_out: bool) -> Step:
        tool = _tool(command)
        if tool not in self.vocabulary.tools:
            raise Unsupported(f"needs {tool}, which is not a declared tool")
        prefix = command.words[: command.words.index(tool)]
        args, output = self._arguments(command.words[len(prefix) + 1 :])
        stdin, stdout, merge = PIPE if piped_in else None, PIPE, False
        for how, word in command.redirections:
            file = self._filled(word)
            if how == "<":
                stdin = SOURCE if file == self.source else file if file.startswith("/") else self._scratch(file)
            elif how in (">", "1>", "&>"):
                stdout = PIPE if file == "/dev/null" else self._scratch(file)
            elif how == "2>&1":
                merge = piped_out  # at the end of a pipeline both streams are judged anyway
            elif how != "2>":
                raise Unsupported(f"uses the redirection {how}")
            elif file != "/dev/null":
                self._scratch(file)
        return replace(
            make_step(tool, *args, stdin=stdin),
            stdout=stdout,
            output=output or stdout,
            merge_stderr=merge,
            must_fail=prefix.count("not") % 2 == 1,
            must_crash="--crash" in prefix,
        )

    def _arguments(self, words: list[str]) -> tuple[list[str], str | None]:
        """The arguments, and the file that `-o` names. Output that the test throws away is kept for judging."""
        args, output = [], None
        rest = iter(map(self._filled, words))
        for arg in rest:
            if not arg.startswith("-") or flag_name(arg) != "o":
                args.append(arg)
            elif (file := arg.partition("=")[2] or next(rest, "-")) not in ("-", "/dev/null"):
                output = self._scratch(file)
                args += ["-o", output]
        return args, output

    def _filled(self, word: str) -> str:
        return substituted(word, self.values, self.vocabulary.late)

    def _scratch(self, file: str) -> str:
        name = PurePosixPath(file)
        if name.is_absolute() or ".." in name.parts or str(name) in (self.source, ".", PIPE):
            raise Unsupported("names a file outside its scratch folder; use %t")
        return str(name)


def _tool(command: ShellCommand) -> str:
    return next((word for word in command.words if word not in ("not", "--crash")), "not")
