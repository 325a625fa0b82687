"""Translate and compile for a target: each part of a split file by itself, and of a foreign module only its data."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from endiff.cases.model import Kind
from endiff.decode.llvm_ir import MODULE_HEADER
from endiff.decode.llvm_values import NAME
from endiff.platforms import TARGETS
from endiff.run import targets
from endiff.run.artifacts import EMPTY, Artifact, Scratch
from endiff.run.jobs import Job, Result

TRANSLATE = "mlir-translate"

_Jobs = Generator[list[Job], list[Result], Result]

_SPLIT_MARKER = re.compile(rb"^// -----.*\n?", re.MULTILINE)
_MODULE_START = re.compile(rb"^module\b", re.MULTILINE)
_MODULE_END = re.compile(rb"^\}.*\n(?:#loc.*\n|\n|\{-#\n(?:.*\n)*?#-\}\n)*", re.MULTILINE)
_BEFORE_MODULE = re.compile(rb"(?<=\n)(?=%s)" % re.escape(MODULE_HEADER))
_NO_MODULE = MODULE_HEADER + b"''\n"  # keeps the place of a part that gives none
_DEFINITION = re.compile(rb"^(?:@|define\b)", re.MULTILINE)
_FUNCTION = re.compile(rb"^define\b[^@\n]*+(@" + NAME + rb").*\n(?:(?!\}).*\n|(?!))*+\}$", re.MULTILINE)
_MODULE_ASSEMBLY = re.compile(rb"^module asm .*$", re.MULTILINE)
_INVALID_IR = re.compile(rb"<stdin>:\d+:\d+: error|input module cannot be verified|input module is broken")
_COMPLAINT = re.compile(r"(?:LLVM ERROR|error): (.*)")

# How triples, intrinsics and calling conventions begin, for each instruction set.
_INSTRUCTION_SETS = {
    "x86": "x86|i[3-6]86", "aarch64": "aarch64|arm64", "arm": "arm(?!64)|thumb", "s390": "s390", "sparc": "sparc",
    "ppc": "ppc|powerpc", "mips": "mips", "riscv": "riscv", "nvptx": "nvvm|nvptx|ptx", "amdgpu": "amdgcn|amdgpu|r600",
    "spirv": "spir|spv|genx", "wasm": "wasm", "hexagon": "hexagon", "loongarch": "loongarch", "bpf": "bpf",
}  # fmt: skip
_NAMES_ONE = (
    r'^target triple = "(?:{0})|^declare\b[^@\n]*@llvm\.(?:{0})|^define\b[^@\n]* (?:{0})\w*(?:cc|_kernel|_func) '
)
_NEEDS_A_PROCESSOR = re.compile(rb'^module asm |\basm (?:\w+ )*"|<vscale x |"target-(?:cpu|features)"=', re.MULTILINE)


@dataclass
class PartRunner:
    """Runs the jobs of the steps that endiff adds. Its fields record what could not be carried on."""

    target: str
    scratch: Scratch
    needs_functions: bool  # the case runs its program
    notes: list[str] = field(default_factory=list)
    objects: tuple[Artifact, ...] = ()  # one for each part, if there are several
    lacks_parts: bool = False
    obstacle: str = ""  # why the last job shows that the target cannot apply at all

    def run(self, job: Job) -> _Jobs:
        if job.step.tool == TRANSLATE:
            return (yield from self._translate(job))
        if job.step.kind is Kind.COMPILE:
            return (yield from self._compile(job))
        [result] = yield [job]
        return result

    def _translate(self, job: Job) -> _Jobs:
        parts = _split_parts((job.stdin or EMPTY).read())
        filled = [number for number, part in enumerate(parts, 1) if part.strip()]
        jobs = [job] if len(parts) == 1 else [self._given(job, parts[number - 1]) for number in filled]
        results = yield jobs
        if crash := next((each for each in results if each.status < 0 or each.stopped), None):
            return crash
        if all(each.status for each in results):
            self.obstacle = f"{TRANSLATE} refuses the output ({_complaint(results[0])})"
            return results[0]
        if len(parts) == 1:
            return results[0]
        modules = [_NO_MODULE] * len(parts)
        for number, result in zip(filled, results, strict=True):
            if result.status:
                self._leave_out(number, f"{TRANSLATE} refuses it ({_complaint(result)})")
            else:
                modules[number - 1] = result.stdout.read()
        return self._join([each for each in results if not each.status], self.scratch.keep(b"".join(modules)))

    def _compile(self, job: Job) -> _Jobs:
        modules = _BEFORE_MODULE.split((job.stdin or EMPTY).read())
        if len(modules) == 1:
            return (yield from self._compile_module(job))
        results: dict[int, Result] = {}
        for number, module in enumerate(modules, 1):
            if not _DEFINITION.search(module):
                continue
            result = yield from self._compile_module(self._given(job, _SPLIT_MARKER.sub(b"", module)))
            if self.obstacle:
                self._leave_out(number, self.obstacle)
                self.obstacle = ""
            elif result.status or result.stopped:
                return result
            else:
                results[number] = result
        output = job.step.output
        self.objects = tuple(results[at].files[output] if at in results else EMPTY for at in range(1, len(modules) + 1))
        files = {f"{output}.{number}": result.files[output] for number, result in results.items()}
        return replace(self._join(list(results.values()), EMPTY), files=files)

    def _compile_module(self, job: Job) -> _Jobs:
        """That llc fails is a fault, unless the module is for another instruction set, or llc fails for others too."""
        [result] = yield [job]
        if not result.status or result.stopped or self.needs_functions:
            return result
        module = (job.stdin or EMPTY).read()
        why = _describe_foreign_code(module, self.target)
        if not why:
            if _INVALID_IR.search(result.stderr.head()):
                return result
            control = TARGETS["s390x" if self.target == "x86_64" else "x86_64"]
            [other] = yield [replace(job, args=targets.compile_arguments(control))]
            if not other.status or other.stopped:
                return result
            why = f"llc cannot compile it for {control.name} either"
        [data] = yield [self._given(job, _strip_functions(module))]
        if data.status or data.stopped:
            self.obstacle = f"{why} ({_complaint(result)})"
            return result
        self.notes.append(f"only the globals of a module were compiled for {self.target}: {why}")
        return data

    def _given(self, job: Job, text: bytes) -> Job:
        return replace(job, stdin=self.scratch.keep(text))

    def _leave_out(self, number: int, why: str) -> None:
        self.lacks_parts = True
        self.notes.append(f"part {number} of the split file was not compiled for {self.target}: {why}")

    def _join(self, results: Sequence[Result], stdout: Artifact) -> Result:
        stderr = self.scratch.keep(b"".join(each.stderr.read() for each in results))
        return Result(0, stdout, stderr, cached=all(each.cached for each in results))


def _split_parts(text: bytes) -> list[bytes]:
    """Some drivers print no marker between the parts. Read as one, they are nested modules, which give no code."""
    parts = _SPLIT_MARKER.split(text)
    starts = [match.start() for match in _MODULE_START.finditer(text)]
    if len(parts) > 1 or len(starts) < 2:
        return parts
    cuts = [end.end() for span in pairwise(starts) if (end := _MODULE_END.search(text, *span))]
    return [text[start:stop] for start, stop in pairwise((0, *cuts, len(text)))]


def _describe_foreign_code(module: bytes, target: str) -> str:
    """What shows that the module's functions are for another instruction set; empty if nothing does."""
    for name, beginnings in _INSTRUCTION_SETS.items():
        is_own = re.match(beginnings, TARGETS[target].triple)
        if not is_own and re.search(_NAMES_ONE.format(beginnings).encode(), module, re.MULTILINE):
            return f"it is for {name}"
    return "it has assembly, or needs the features of one processor" if _NEEDS_A_PROCESSOR.search(module) else ""


def _strip_functions(module: bytes) -> bytes:
    """Each function keeps its name, since a global or an alias may point to it."""
    return _MODULE_ASSEMBLY.sub(b"", _FUNCTION.sub(rb"define void \1() {\n  unreachable\n}", module))


def _complaint(result: Result) -> str:
    said = result.stderr.head().decode(errors="replace")
    found = _COMPLAINT.search(said)
    return (found[1] if found else said.partition("\n")[0])[:200]
