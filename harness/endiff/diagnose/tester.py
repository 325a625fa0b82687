"""Try out texts that exist only for a moment, on one open engine."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from endiff.cases.files import read_cases
from endiff.cases.model import Case
from endiff.check.modes import check_cells
from endiff.check.selection import Selection
from endiff.cleanup import scratch_folder
from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Cell, Verdict
from endiff.plan.cells import Planned
from endiff.report.words import headline
from endiff.run.engine import Engine, open_engine
from endiff.run.inputs import folders_read
from endiff.run.session import Tuning
from endiff.sharpen.sharpener import Sharpener


class Tester:
    def __init__(self, selection: Selection, engine: Engine, folder: Path) -> None:
        self.selection, self.engine, self._folder = selection, engine, folder
        self.sharpener = Sharpener(engine)
        self._reader = replace(selection.reader, run=None)  # a text here carries its own RUN lines
        self._numbers = itertools.count()

    @contextmanager
    def files(self, texts: Iterable[bytes], name: str) -> Iterator[list[Path]]:
        """Each text as a file of that name."""
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            paths = []
            for text in texts:
                path = Path(folder, str(next(self._numbers)), name)
                path.parent.mkdir()
                path.write_bytes(text)
                paths.append(path)
            yield paths

    @contextmanager
    def cases(self, texts: Iterable[bytes], name: str) -> Iterator[list[Case]]:
        """The case that each text is, as a file of that name."""
        with self.files(texts, name) as paths:
            yield [read_cases(path, self._reader)[-1] for path in paths]

    def check(self, planned: Sequence[Planned]) -> list[Cell]:
        return check_cells(self.engine, planned)

    def first_failure(self, planned: list[Planned]) -> tuple[Planned, Cell]:
        """Known faults count: they are as worth reducing as new ones."""
        planned = self.sharpener.fit_variants(planned)
        cells = self.check(planned)
        for plan, cell in zip(planned, cells, strict=True):
            if is_failing(cell):
                return plan, cell
        if broken := next((cell for cell in cells if cell.verdict is Verdict.ERROR), None):
            raise (UsageError if broken.bad_input else EndiffError)(f"{broken.id}: {headline(broken)}")
        raise UsageError("no cell of this file fails", "`endiff check` with the same options shows its cells.")


def is_failing(cell: Cell) -> bool:
    return cell.failure is not None and cell.failure.verdict.is_fault


@contextmanager
def open_tester(selection: Selection, cases: Iterable[Case] = ()) -> Iterator[Tester]:
    """`cases` are those whose files the tools will have to read."""
    tuning = Tuning.of(selection.options)
    with (
        scratch_folder() as folder,
        open_engine(selection.config, tuning, folders_read(cases)) as engine,
    ):
        yield Tester(selection, engine, folder)
