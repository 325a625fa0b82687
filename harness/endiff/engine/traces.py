"""Decode what an execution left, into the evidence that the judges take."""

from dataclasses import replace

from endiff.cases.files import source_format
from endiff.cases.model import Kind
from endiff.cases.probes import READ_BLOBS
from endiff.decode import elf
from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from endiff.engine.artifacts import Artifact
from endiff.engine.execution import Done, Execution
from endiff.errors import DecodeError
from endiff.judge.evidence import Stage, Trace
from endiff.platforms import HOSTS, TARGETS
from endiff.values.document import Chunk, Document, Format


class Tracer:
    """Decodes each distinct text once: hosts mostly print the same one."""

    def __init__(self) -> None:
        self._documents: dict[tuple[object, ...], Document] = {}

    def forget_all_but(self, source: Artifact) -> None:
        self._documents = {key: document for key, document in self._documents.items() if key[0] == source.digest}

    def trace(self, execution: Execution) -> Trace:
        trace = Trace(
            execution.hosts,
            tuple(HOSTS[host].order for host in execution.hosts),
            TARGETS[execution.target].order if execution.target else None,
            expected_to_fail=execution.expected_to_fail,
            skipped=execution.skipped,
            error=execution.error,
        )
        if trace.skipped or trace.error:
            return trace
        case = execution.case
        in_host_order = (case.directives.blob_order or execution.config.blob_order) == "host"
        printed = Reading(True, True, trace.orders[-1] if in_host_order else "little", execution.mlir or 0)
        stages: list[Stage] = []
        for done in execution.done:
            earlier = next((stage.output for stage in reversed(stages) if stage.step.kind is not Kind.PREPARE), None)
            output = self._output(done, printed, earlier)
            stages.append(Stage(done.step, done.result.status, output, _diagnostics(done), done.result.stopped))
        views = [self._output(done, printed, None) for done in execution.generic if done.result.status == 0]
        written, read = views if len(views) == 2 else (None, None)
        source = self._source(execution, replace(printed, printed=False, split=case.steps[0].splits))
        return replace(trace, source=source, stages=tuple(stages), written=written, read=read)

    def _source(self, execution: Execution, reading: Reading) -> Document | None:
        case = execution.case
        for done in execution.done:
            if done.step.tool == READ_BLOBS:
                return self._decoded(done.output, "mlir", reading)
        format = source_format(case.path, execution.source.head())
        if not case.reads_source or format == "bytecode":
            return None
        return self._decoded(execution.source, format, reading)

    def _output(self, done: Done, reading: Reading, earlier: Document | None) -> Document:
        if done.step.kind in (Kind.PREPARE, Kind.LINK):
            return Document("text")
        if done.step.kind is not Kind.COMPILE or earlier is None or done.result.status:
            return self._decoded(done.output, done.step.format, reading)
        try:
            return elf.decode(done.output.read(), earlier)
        except DecodeError as error:
            return Document("object", (Chunk(problems=(str(error),)),))

    def _decoded(self, artifact: Artifact, format: Format, reading: Reading) -> Document:
        key = (artifact.digest, format, reading)
        if key not in self._documents:
            self._documents[key] = decode(artifact.read(), format, reading)
        return self._documents[key]


def _diagnostics(done: Done) -> str:
    result = done.result
    streams = (result.stderr,) if done.step.output == done.step.stdout else (result.stdout, result.stderr)
    notes = (stream.read() if stream.size < 1 << 26 else stream.head() + stream.digest.encode() for stream in streams)
    return b"".join(notes).decode(errors="backslashreplace")
