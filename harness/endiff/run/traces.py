"""Decode what an execution left, into the evidence that the judges take."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from endiff.cases.compilers import HOST_COMPILER, HOST_EMULATOR
from endiff.cases.files import source_format
from endiff.cases.model import Kind
from endiff.cases.probes import READ_BLOBS
from endiff.cases.steps import TARGET_SUBSTITUTIONS
from endiff.decode import elf
from endiff.decode.formats import decode, format_of, is_binary
from endiff.decode.mlir_attributes import Reading
from endiff.errors import DecodeError
from endiff.judge.evidence import Stage, StepOutput, Trace
from endiff.platforms import HOSTS, TARGETS
from endiff.releases import RUNNERS
from endiff.run.artifacts import Artifact
from endiff.run.decoded import DecodedTexts
from endiff.run.execution import Done, Execution
from endiff.run.rewrites import KEEP_SYMBOLS
from endiff.values.document import Chunk, Document, Format
from endiff.values.value import Order

Documents = dict[tuple[str, Format, Reading], Document]

_A_MODULE = re.compile(rb'^(?:module\b|"builtin\.module")', re.MULTILINE)
_A_TRIPLE = re.compile(rb'target(?: triple|_triple"?) = "[^"]')


class _Descent(NamedTuple):
    """The text that a file is a form of, and the steps that have led from there to it."""

    source: Document | None
    path: tuple[int, ...]


class Tracer:
    """Decodes each distinct text once: hosts mostly print the same one. `sources` may be shared between tracers."""

    def __init__(self, sources: Documents | None = None, kept: DecodedTexts | None = None) -> None:
        self._kept = kept
        self._sources: Documents = {} if sources is None else sources
        self._outputs: Documents = {}

    def trace(self, execution: Execution) -> Trace:
        orders = tuple(HOSTS[host].order for host in execution.hosts)
        in_host_order = (execution.case.directives.blob_order or execution.config.blob_order) == "host"
        printed = Reading(True, True, orders[-1] if in_host_order else "little", execution.mlir or 0)
        stages, source = self._stages(execution, printed)
        views = [self._result(done, printed).document for done in execution.generic if done.result.status == 0]
        written, read = views if len(views) == 2 else (None, None)
        return Trace(
            execution.hosts,
            orders,
            _target_order(execution),
            source,
            tuple(stages),
            written,
            read,
            execution.expected_to_fail,
            execution.skipped,
            execution.lacks_tool,
            execution.error,
            tuple(execution.notes),
            execution.mlir,
            execution.lacks_parts,
            execution.obstacle,
        )

    def _stages(self, execution: Execution, printed: Reading) -> tuple[list[Stage], Document | None]:
        """The stages, and the source whose lines are those of the user's file."""
        stages: list[Stage] = []
        descents: dict[str, _Descent] = {}
        with_users_lines, users_source, same_command = {execution.source.digest}, None, True
        for number, done in enumerate(execution.done, 1):
            same_command = _runs_c_program(done, execution) or (
                same_command and not _compiles_for_its_host(done, execution)
            )
            stage = Stage(done.step, done.result.status, StepOutput(Document("text")), stopped=done.result.stopped)
            if done.step.tool == READ_BLOBS:
                with_users_lines.add(done.output.digest)
            if done.step.kind is Kind.PREPARE and done.step.tool != KEEP_SYMBOLS:
                # What it gives is either a file that has a source already, or an edited text, which starts one.
                stages.append(replace(stage, same_command=same_command))
                continue
            source, path = self._descent(done, execution, descents, printed)
            if done.given and (done.has_users_lines or done.given.digest in with_users_lines) and not path:
                users_source = source
            descents[done.output.digest] = _Descent(source, (*path, number))
            stage = replace(stage, source=source, path=(*path, number), same_command=same_command)
            stages.append(self._with_outputs(stage, done, stages, printed))
        return stages, users_source

    def _descent(self, done: Done, execution: Execution, known: dict[str, _Descent], printed: Reading) -> _Descent:
        given = done.given
        if given is None or done.step.kind in (Kind.LINK, Kind.RUN):
            return _Descent(None, ())
        if given.digest in known:
            return known[given.digest]
        if given.digest == execution.source.digest:
            format = source_format(execution.case.path, given.head())
        else:
            format = "llvm" if "import-llvm" in done.step.flags else "mlir"
        if format_of(given.head(), format) == "bytecode":
            return _Descent(None, ())
        reading = replace(printed, printed=False, split=done.step.splits)
        return _Descent(self._decode_once(self._sources, given, format, reading), ())

    def _with_outputs(self, stage: Stage, done: Done, earlier: list[Stage], printed: Reading) -> Stage:
        stage = replace(stage, diagnostics=_diagnostics(done))
        if done.step.kind in (Kind.PREPARE, Kind.LINK):
            return stage
        before = (earlier[number - 1] for number in reversed(stage.path[:-1]))
        module = next((each.output for each in before if each.step.kind is not Kind.PREPARE), None)
        if done.step.kind is Kind.COMPILE and module is not None and not done.result.status:
            return replace(stage, result=StepOutput(_decode_objects(done.objects or (done.output,), module)))
        besides = sorted((name, file) for name, file in done.result.files.items() if file is not done.output)
        files = tuple(self._side_file(name, file, done, printed) for name, file in besides)
        return replace(stage, result=self._result(done, printed), files=files)

    def _result(self, done: Done, printed: Reading) -> StepOutput:
        if done.step.kind is Kind.RUN:
            return StepOutput(Document("text", (Chunk(rest=done.output.read()),)))
        return self._output(done.output, done.step.format, done, printed)

    def _side_file(self, name: str, file: Artifact, done: Done, printed: Reading) -> StepOutput:
        """No command says what it is, so it is taken for MLIR only if it plainly is."""
        output = self._output(file, "mlir" if _A_MODULE.search(file.head()) else "text", done, printed)
        if output.document.problems:
            output = StepOutput(Document("text", (Chunk(rest=file.read()),)))
        return replace(output, name=name)

    def _output(self, artifact: Artifact, format: Format, done: Done, printed: Reading) -> StepOutput:
        if shown := done.prints.get(artifact.digest):
            if shown.status == 0:
                return StepOutput(
                    self._decode_once(self._outputs, shown.stdout, "mlir", printed), digest=shown.stdout.digest
                )
            refusal = b"its own tool cannot read it back: status %d" % shown.status
            return StepOutput(Document("text", (Chunk(rest=refusal),)))
        document = self._decode_once(self._outputs, artifact, format, printed)
        data = artifact.read() if document.format == "text" else b""
        return StepOutput(document, raw=data if is_binary(data) else None, digest=artifact.digest)

    def _decode_once(self, known: Documents, text: Artifact, format: Format, reading: Reading) -> Document:
        key = (text.digest, format, reading)
        if key not in known:
            kept = self._kept
            known[key] = kept.decode(text, format, reading) if kept else decode(text.read(), format, reading)
        return known[key]


def _decode_objects(files: Sequence[Artifact], module: Document) -> Document:
    """There is one for each part of the module, and an empty one for a part that was not compiled."""
    if len(files) == 1:
        return Document("object", _decode_object(files[0], module))
    chunks: list[Chunk] = []
    for file, chunk in zip(files, module.chunks, strict=False):
        chunks += _decode_object(file, replace(module, chunks=(chunk,))) if file.size else (Chunk(),)
    return Document("object", tuple(chunks))


def _decode_object(file: Artifact, module: Document) -> tuple[Chunk, ...]:
    try:
        return elf.decode(file.read(), module).chunks
    except DecodeError as error:
        return (Chunk(problems=(str(error),)),)


def _target_order(execution: Execution) -> Order | None:
    """None also where the target could not apply, so that the case is judged as it would be without it."""
    if execution.target is None:
        return None
    args = [arg for step in execution.case.steps for arg in step.args]
    is_named = any(name in arg for arg in args for name in TARGET_SUBSTITUTIONS)
    last = execution.done[-1] if execution.done else None
    stopped_early = last is None or not last.step.ends_as_expected(last.result.status)
    return TARGETS[execution.target].order if execution.target_applies or is_named or stopped_early else None


def _runs_c_program(done: Done, execution: Execution) -> bool:
    """Its machine code is the host's own, and what it prints should be the same on all."""
    is_run = done.step.tool == HOST_EMULATOR and done.step.kind is Kind.RUN
    return is_run and not execution.case.directives.depends_on_byte_order


def _compiles_for_its_host(done: Done, execution: Execution) -> bool:
    """A JIT compiles for the host that it runs on, and so does an llc that is given no triple."""
    step = done.step
    if step.tool == HOST_COMPILER and step.kind is Kind.LINK:
        return True
    if step.tool in RUNNERS and execution.case.directives.depends_on_byte_order:
        return True
    if step.tool != "llc" or step.kind is Kind.COMPILE:
        return False
    if any(arg.endswith("mcpu=native") for arg in step.args):
        return True
    if {"mtriple", "march"} & step.flags:
        return False
    modules = [done.given] if done.given else []
    if modules and format_of(modules[0].head(), "llvm") == "bytecode":  # bitcode has it from the text before it
        modules = [execution.source, *(each.output for each in execution.done)]
    return not any(_A_TRIPLE.search(module.head()) for module in modules)


def _diagnostics(done: Done) -> str:
    result = done.result
    streams = (result.stderr,) if done.step.output == done.step.stdout else (result.stdout, result.stderr)
    notes = (stream.read() if stream.size < 1 << 26 else stream.head() + stream.digest.encode() for stream in streams)
    return b"".join(notes).decode(errors="backslashreplace")
