"""Put many jobs through one process, as the parts of one split input, and take its output apart again."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from endiff.cases.model import PIPE, flag_name
from endiff.decode.mlir import SPLIT_MARKER
from endiff.decode.mlir_attributes import shaped
from endiff.engine.artifacts import Artifact, Scratch, small
from endiff.engine.jobs import Job, Result
from endiff.errors import DecodeError

_INPUT, _OUTPUT = "endiff-batch.mlir", "endiff-batch.out"
_OUTPUT_MARKER = "// endiff-batch-5f0c2a"
_DEFAULT_MARKERS = {"mlir-opt": SPLIT_MARKER + b"\n", "mlir-translate": b"\n"}
_LARGEST_INPUT = 1 << 19  # above this the start of a process no longer matters

# Options of the process, which all its parts must share. Any other flag is taken to name a pass.
_SHARED = re.compile(
    r"allow-unregistered-dialect|verify-diagnostics|mlir-disable-threading|load-(pass|dialect)-plugin"
    r"|mlir-print-(op-generic|local-scope|elementsattrs-with-hex-if-larger)|mlir-elide-[-\w]+"
)
# Options that read, write or report for the process as a whole, or that show where the input came from.
_NEVER = re.compile(
    r"|output-split-marker|no-implicit-module|run-reproducer|irdl-file|debug.*|mlir-.*|log-.*|help.*|version"
    r"|show-dialects|list-passes|dump-pass-pipeline|verify-each"
)
_HEX = re.compile(rb'(dense<\s*)?"0x([0-9A-Fa-f]*)"\s*>(?:\s*:\s*(\w+<[^=\n]*?>))?')
_LOCATION = re.compile(rb"endiff-batch\.mlir:(\d+)")


@dataclass(frozen=True, eq=False)
class Part:
    """A job that may share a process."""

    job: Job
    text: bytes
    shared: tuple[str, ...]
    passes: tuple[str, ...]
    pipeline: str | None = None  # the passes as text, which lets it share with parts that have other passes

    @cached_property
    def chunks(self) -> list[bytes]:
        return self.text.split(SPLIT_MARKER)

    @property
    def group(self) -> tuple[object, ...]:
        return (
            self.job.program.digest,
            self.job.step.tool,
            self.shared,
            self.passes if self.pipeline is None else None,
        )

    @property
    def weight(self) -> int:
        """Roughly, the time that it takes."""
        return len(self.text) + 1500 * len(self.chunks)


def as_part(job: Job) -> Part | None:
    step = job.step
    if step.tool not in _DEFAULT_MARKERS or not job.toolchain or job.toolchain.mlir < 19:
        return None
    if step.format not in ("mlir", "llvm") or step.merge_stderr or step.must_fail or step.must_crash:
        return None
    args = [arg for arg in job.args if arg not in ("-o", step.output, "-")]
    inputs: list[Artifact | None] = [job.files.get(arg) for arg in args if not arg.startswith("-")] or [job.stdin]
    flags = [f"--{arg.lstrip('-')}" for arg in args if arg.startswith("-") and arg.lstrip("-") != "split-input-file"]
    shared = tuple(sorted(flag for flag in flags if _SHARED.fullmatch(flag_name(flag))))
    passes = tuple(flag for flag in flags if flag not in shared)
    if any(_NEVER.fullmatch(flag_name(flag)) and flag != "--mlir-to-llvmir" for flag in passes):
        return None
    if any(flag_name(flag) == "split-input-file" or any(name in flag for name in job.files) for flag in passes):
        return None
    if len(inputs) != 1 or not inputs[0] or inputs[0].size > _LARGEST_INPUT:
        return None
    text = inputs[0].read()
    return Part(job, text, shared, passes) if _splits_cleanly(text, step.splits) and not _may_overrun(text) else None


def _splits_cleanly(text: bytes, splits: bool) -> bool:
    """MLIR finds its marker inside strings too, warns of near misses, and mishandles one at either end."""
    markers = len(re.findall(rb"// -----[^0]", text)) if splits else 0
    if text.count(SPLIT_MARKER[:-2]) != markers or text.startswith((SPLIT_MARKER, b"0")) or not text.strip():
        return False
    return b"\0" not in text and b"mlir_reproducer" not in text and b"endiff-batch" not in text


def _may_overrun(text: bytes) -> bool:
    """A hex splat overruns a buffer on a big-endian host, silently when it is small."""
    for match in _HEX.finditer(text) if b'"0x' in text else ():
        try:
            type_ = shaped(b"".join((match[3] or b"").split()).decode(errors="replace") + ">")
        except DecodeError:
            return True
        if not match[1] or not type_.element or (type_.count != 1 and len(match[2]) == 2 * type_.element.size):
            return True
    return False


def pipeline_job(part: Part, native: Job) -> Job:
    """A job that prints the part's passes as one pipeline, nested as the tool nests them."""
    plugins = [arg for arg in native.args if flag_name(arg).startswith("load-")]
    step = replace(native.step, output=PIPE)
    return replace(native, step=step, args=(*plugins, *part.passes, "--dump-pass-pipeline"), files={}, stdin=small(b""))


def with_pipeline(part: Part, dump: Result) -> Part:
    """The part with its pipeline, if that has a pass for each flag: a flag may be an option of the process."""
    match = re.search(
        r"^Pass Manager with \d+ passes:\n(builtin\.module\(.*\))$",
        dump.stderr.head().decode(errors="replace"),
        re.M,
    )
    if not match or dump.status < 0:
        return part
    named = {"pass-pipeline", *re.findall(r"[-\w]+", match[1])}
    return replace(part, pipeline=match[1]) if all(flag_name(flag) in named for flag in part.passes) else part


class Batch:
    def __init__(self, parts: Sequence[Part], scratch: Scratch) -> None:
        self.parts = parts
        first = parts[0]
        mixed = any(part.passes != first.passes for part in parts)
        texts = [SPLIT_MARKER.join(_chunks(part, mixed)) for part in parts]
        self.last_lines = list(accumulate(text.count(b"\n") for text in texts))
        args = (*first.shared, *(("--run-reproducer",) if mixed else first.passes), "--split-input-file")
        self.job = replace(
            first.job,
            step=replace(first.job.step, output=_OUTPUT),
            args=(*args, f"--output-split-marker={_OUTPUT_MARKER}", _INPUT),
            files={_INPUT: scratch.keep(SPLIT_MARKER.join(texts))},
            stdin=None,
        )

    def results(self, result: Result, scratch: Scratch) -> list[Result | None] | None:
        """What each part would have given alone, or None for a part in doubt; None if all are."""
        pieces = result.stdout.read().split(f"{_OUTPUT_MARKER}\n".encode())
        if result.status < 0 or result.files or len(pieces) != sum(len(part.chunks) for part in self.parts):
            return None
        lines = {int(line) for line in _LOCATION.findall(result.stderr.read())}
        named = {bisect_right(self.last_lines, line - 1) for line in lines}
        results: list[Result | None] = []
        remaining = iter(pieces)
        for at, part in enumerate(self.parts):
            step, own = part.job.step, [next(remaining) for _ in part.chunks]
            text = _DEFAULT_MARKERS[step.tool].join(own)
            if at in named or _INPUT.encode() in text or not (all(own) or step.may_reject):
                results.append(None)
            elif step.output == step.stdout:
                results.append(Result(0, scratch.keep(text)))
            else:
                results.append(Result(0, files={step.output: scratch.keep(text)}))
        return results


def _chunks(part: Part, mixed: bool) -> list[bytes]:
    if not mixed:
        return [*part.chunks[:-1], part.chunks[-1] + b"\n"]
    pipeline = (part.pipeline or "").replace("\\", "\\\\").replace('"', "\\22")
    ending = f'\n{{-# external_resources: {{mlir_reproducer: {{pipeline: "{pipeline}"}}}} #-}}\n'.encode()
    return [chunk + ending for chunk in part.chunks]
