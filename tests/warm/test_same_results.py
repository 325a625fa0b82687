"""Warm and new processes give the same bytes, statuses and verdicts, in whichever order the steps come."""

from dataclasses import replace
from pathlib import Path

import pytest
from endiff.check.checker import open_checker
from endiff.check.selection import Selection
from endiff.options import Options
from endiff.run.runner import Runner
from projects import FIXTURES
from starts import open_tools
from upstream import source_tree, with_constants

QUICK = ("hex/splat-wide.mlir", "hex/i24.mlir", "bytecode/dense.mlir", "dense_resource/memref.mlir")
UPSTREAM_PARTS = 8
TRIES = 12  # new processes, to see whether a step's output varies by itself


def checked(monkeypatch, options, order):
    """The verdict of each cell, and each job with its result."""
    results, run = {}, Runner._run_and_store

    def recording(runner, job):
        result = run(runner, job)
        results.setdefault(job.key, (job, result))
        return result

    selection = Selection.of(options)
    whole = selection.whole()
    with monkeypatch.context() as patch, open_checker(selection, whole) as checker:
        patch.setattr(Runner, "_run_and_store", recording)
        patch.setattr("endiff.run.engine.likely_cost", lambda case, size: 0)  # or large files always go first
        cells = checker.cells(order(whole))
    return {cell.id: (cell.verdict, cell.compared, cell.failure) for cell in cells}, results


def varies(options, job):
    """Some passes walk a table of pointers, a crash prints addresses, and OpenMP prints the inode of its input."""
    with open_tools(Selection.of(options).config) as tools, pytest.MonkeyPatch.context() as patch:
        patch.setattr("shutil.rmtree", lambda *_, **__: None)  # or each try's copy of the input gets the same inode
        program = tools.toolbox.toolchain(job.toolchain.host).tools[job.step.tool]
        runs = (replace(tools.runner, warm=False).run([replace(job, program=program)]) for _ in range(TRIES))
        first = next(runs)
        return any(run != first for run in runs)


def compare(monkeypatch, **options):
    options = Options(no_cache=True, jobs=1, **options)
    verdicts, results = checked(monkeypatch, replace(options, no_batch=True), list)
    for order in (list, lambda cells: cells[::-1]):
        warm_verdicts, warm_results = checked(monkeypatch, options, order)
        assert warm_verdicts == verdicts
        both = [(*results[key], warm_results[key][1]) for key in results.keys() & warm_results.keys()]
        assert len(both) > 0.9 * len(results)
        assert [str(job.step) for job, new, warm in both if new.status != warm.status] == []
        unequal = [job for job, new, warm in both if new != warm and new.status >= 0]
        assert [f"{job.step} on {job.toolchain.host}" for job in unequal if not varies(options, job)] == []
        print(f"{len(verdicts)} cells; {len(both)} steps, of which {len(unequal)} vary between new processes too")


def test_a_few_faults(monkeypatch):
    compare(monkeypatch, paths=tuple(FIXTURES / name for name in QUICK))


@pytest.mark.slow
@pytest.mark.parametrize("mlir", [19, 23])
def test_the_corpus(monkeypatch, mlir):
    compare(monkeypatch, everything=True, mlir=mlir)


@pytest.mark.slow
@pytest.mark.parametrize("part", range(UPSTREAM_PARTS))
@pytest.mark.parametrize("mlir", [19, 23])
def test_upstreams_files_with_constants(monkeypatch, mlir, part):
    monkeypatch.chdir(source_tree() / "mlir/test")
    compare(monkeypatch, paths=tuple(map(Path, with_constants()[part::UPSTREAM_PARTS])), mlir=mlir)
