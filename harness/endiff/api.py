"""endiff from Python. The pytest fixture `endiff` is an `Endiff`."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.audit.run import audit
from endiff.cases.files import read_cases
from endiff.check.checker import check
from endiff.check.selection import Selection
from endiff.cleanup import scratch_folder
from endiff.errors import DecodeError, EndiffError, UsageError
from endiff.judge.result import Report
from endiff.options import Options
from endiff.plan.cells import Planned
from endiff.platforms import host_named, target_named
from endiff.report.files import require_writable, write_reports
from endiff.report.json_report import load_report
from endiff.run.engine import open_engine
from endiff.run.inputs import folders_read
from endiff.run.kept_session import KeptSession
from endiff.run.session import Tuning
from endiff.values.document import Constant
from endiff.values.elements import Element

__all__ = ["Decoded", "Endiff", "Output", "open_endiff"]

Number = int | float | complex
Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class Decoded:
    """One constant of an output, flat. Of a sparse constant, the elements that it stores."""

    constant: Constant

    @property
    def type(self) -> str:
        return self.constant.type

    @property
    def bits(self) -> list[int]:
        """Each element's bit pattern; a complex one gives two. Unlike `values`, these keep NaN payloads."""
        kind, data = self._elements()
        return kind.patterns(data)

    @property
    def values(self) -> list[Number]:
        kind, data = self._elements()
        parts = [kind.number(pattern) for pattern in kind.patterns(data)]
        return list(parts if kind.parts == 1 else map(complex, parts[::2], parts[1::2]))

    def _elements(self) -> tuple[Element, bytes]:
        if self.constant.blob or self.constant.value is None:
            raise DecodeError(f"{self.constant.label} is a blob that the pipeline copied and never read")
        return self.constant.value.element, self.constant.value.expand()


@dataclass(frozen=True)
class Output:
    data: bytes  # what the last step wrote
    diagnostics: str
    constants: Mapping[str, Decoded]  # by the names that findings use: `@global`, `@function#2`, `attribute`


class Endiff:
    def __init__(self, options: Options, folder: Path, kept_session: KeptSession | None = None) -> None:
        self._options, self._folder, self._kept_session = options.validate(), folder, kept_session
        require_writable(self._options)

    def run(
        self, source: str | Path, pipeline: str | None = None, host: str = "native", target: str | None = None
    ) -> Output:
        """Put MLIR text, or a file, through a pipeline on one host. Raises EndiffError unless all of it succeeds."""
        selection = Selection.of(replace(self._options, run=pipeline or self._options.run or "mlir-opt"))
        case, *others = read_cases(self._file(source), selection.reader)
        others = [other for other in others if not other.pipeline.startswith(f"{case.pipeline}-exchange")]
        if case.invalid or others:
            raise UsageError(case.invalid or "the pipeline has more than one result")
        hosts = (host_named(host).name,) * (2 if case.writer_steps else 1)
        with open_engine(
            selection.config, Tuning.of(self._options), folders_read([case]), self._kept_session
        ) as engine:
            [(trace, data)] = engine.observe([Planned(case, hosts, target and target_named(target).name)])
        if stop := trace.stop:
            raise EndiffError(f"{stop.step.tool} ended with {stop.ending} on {hosts[0]}", stop.diagnostics)
        if trace.skipped or trace.error:
            raise EndiffError(trace.skipped or trace.error)
        document = trace.results[-1][1].output
        if document.problems:
            raise DecodeError(document.problems[0])
        constants = {
            (f"{part}/" if document.chunks[1:] else "") + constant.label: Decoded(constant)
            for part, chunk in enumerate(document.chunks, 1)
            for constant in chunk.constants
        }
        return Output(data, "".join(stage.diagnostics for stage in trace.stages), constants)

    def check(self, source: str | Path | None = None, pipeline: str | None = None) -> Report:
        """Judge MLIR text, a file or a folder, as `endiff check` does. Each argument takes its option's place."""
        options = replace(self._options, run=pipeline or self._options.run)
        if source is not None:
            options = replace(options, paths=(self._file(source),), everything=False)
        require_writable(options)
        baseline = load_report(options.baseline) if options.baseline else None
        report = check(Selection.of(options), baseline, kept_session=self._kept_session)
        write_reports(report, options)
        return report

    def audit(
        self,
        artefacts: Paths,
        weights: Paths,
        target: str | None = None,
        min_found: float = 100,
    ) -> Report:
        """Look for a model's weights in the files that ship, as `endiff audit` does."""
        if target is None and len(self._options.targets) > 1:
            raise UsageError("an audit is for one target, and the options name several")
        artefacts, weights = _paths(artefacts), _paths(weights)
        require_writable(self._options, [*artefacts, *weights])
        report = audit(artefacts, weights, target or next(iter(self._options.targets), None), min_found)
        write_reports(report, self._options)
        return report

    def _file(self, source: str | Path) -> Path:
        if isinstance(source, Path):
            return source
        path = Path(tempfile.mkdtemp(dir=self._folder), "input.mlir")
        path.write_text(source, encoding="utf-8")
        return path


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))


@contextmanager
def open_endiff(options: Options | None = None) -> Iterator[Endiff]:
    with scratch_folder() as folder, closing(KeptSession()) as kept_session:
        yield Endiff(options or Options(), folder, kept_session)
