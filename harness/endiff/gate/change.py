"""Whether the tools that ran are built from the change, and which of its lines ran."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from endiff.cases.model import Case, Step
from endiff.check.checker import Checker
from endiff.check.selection import Selection
from endiff.config.llvm_checkout import is_llvm_tree
from endiff.coverage.lines import join_lines
from endiff.gate.checkout import Checkout
from endiff.gate.line_coverage import LineCoverage
from endiff.judge.result import Cell, Report, Verdict
from endiff.places import from_here
from endiff.plan.cells import Planned
from endiff.platforms import HOSTS
from endiff.run.inputs import files_read
from endiff.toolchains.model import Supplier, Toolchain
from endiff.toolchains.patched.carry import build_advice
from endiff.toolchains.patched.parts import BORROWED, BORROWED_SINCE, FOLDERS, is_code

Sources = Mapping[Path, Sequence[int]]  # the changed ones, each with the numbers of its changed lines
Sharpen = Callable[[Collection[Case]], Sequence[tuple[Planned, Cell]]]  # gives their variants, judged against the base


def with_base(head: Selection, checkout: Checkout, sources: Sources) -> Selection:
    """The working tree's tools depend on where the change begins, and count the lines of its files."""
    tree = head.config.llvm_checkout
    own = tree and replace(tree, base=checkout.commit if tree.tree == checkout.repository else "")
    config = head.config.model_copy(update={"llvm_checkout": own, "covered_files": tuple(sources)})
    return Selection(head.options, config, head.root)


def judge_change(
    report: Report,
    checker: Checker,
    whole: Sequence[Planned],
    checkout: Checkout,
    sources: Sources,
    same_tools: bool,
    sharpen: Sharpen,
) -> Report:
    """`checker` is still open, and made the report."""
    cases = {cell.case for cell in whole}
    of_tests = {*(case.path for case in cases), *files_read(cases)}
    sources = {path: lines for path, lines in sources.items() if path not in of_tests}
    if not sources:
        return report
    toolchains = checker.engine.toolchains.values()
    used = [path for path in sources if _may_be_in_a_tool(path, checkout.repository)]
    if checker.selection.config.llvm_checkout:
        if borrowed := [path for path in sources if _is_borrowed_by_llvm(path, checkout.repository, report)]:
            reason = f"LLVM itself is built from {_some(borrowed)}. {build_advice(checkout.repository)}"
            return replace(report, unmet=(*report.unmet, reason))
        parts = [part for toolchain in toolchains for part in toolchain.instrumented]
        built = {path for part in parts for path in part.files}
        used = [path for path in used if path in built or not path.exists() or path.suffix in (".td", ".pdll")]
    elif used and toolchains and not same_tools and not _runs_own_tool(report, whole, toolchains):
        return replace(report, unmet=(*report.unmet, _nothing_is_built(used, checkout.repository)))
    if (unused := [path for path in sources if path not in used]) and toolchains:
        report = replace(report, notes=(*report.notes, f"No tool is built from {_some(unused)}."))
    return _with_lines(report, LineCoverage(checker, {path: sources[path] for path in used}), whole, sharpen)


def _with_lines(report: Report, coverage: LineCoverage, whole: Sequence[Planned], sharpen: Sharpen) -> Report:
    plans = {each.id: each for each in whole}
    judged = coverage.add_counting_twins([(plans[cell.id], cell) for cell in report.cells if cell.id in plans])
    lines = coverage.lines(judged)
    nearest = coverage.nearest_cases([line for line in lines if line.is_unproved], judged)
    variants = [(plan, cell) for plan, cell in sharpen(nearest) if cell.id not in plans] if nearest else []
    if variants:
        lines = join_lines((*lines, *coverage.lines(coverage.add_counting_twins(variants))))
        added = (replace(cell, unplanned=True) for _, cell in variants if cell.is_judged)
        report = replace(report, cells=(*report.cells, *added))
    return replace(report, changed_lines=lines, notes=(*report.notes, *coverage.notes()))


def _may_be_in_a_tool(path: Path, repository: Path) -> bool:
    if not is_llvm_tree(repository):
        return True
    name = str(path.relative_to(repository))
    return name.startswith(tuple(f"{folder}/" for folder in FOLDERS)) and is_code(name)


def _is_borrowed_by_llvm(path: Path, repository: Path, report: Report) -> bool:
    return (report.mlir or 0) >= BORROWED_SINCE and str(path.relative_to(repository)).startswith(BORROWED)


def _runs_own_tool(report: Report, whole: Sequence[Planned], toolchains: Collection[Toolchain]) -> bool:
    """The cells of another shard count, since that shard and the merge answer for them."""
    unjudged = {cell.id for cell in report.cells if not (cell.is_judged or _is_compared(cell))}
    by_host = {toolchain.host: toolchain for toolchain in toolchains}
    for planned in whole:
        if planned.id not in unjudged and not (planned.skip or planned.case.skip):
            own = [by_host[host] for host in planned.hosts if host in by_host]
            if any(_is_users(step, toolchain) for step in planned.case.steps for toolchain in own):
                return True
    return False


def _is_compared(cell: Cell) -> bool:
    """A blind cell has run its tool, and would have shown a difference. Its lines still count as not run."""
    return cell.verdict is Verdict.BLIND and any(HOSTS[host].order == "big" for host in cell.hosts)


def _is_users(step: Step, toolchain: Toolchain) -> bool:
    supplier = toolchain.suppliers.get(step.tool, Supplier.STOCK)
    if supplier in (Supplier.BUILT, Supplier.IMPORTED):
        return bool(toolchain.revision)  # a build of Debian's source has none
    loads_plugin = any(plugin in arg for plugin in toolchain.plugins for arg in step.args)
    return supplier not in (Supplier.STOCK, Supplier.PINNED) or loads_plugin


def _nothing_is_built(sources: Sequence[Path], repository: Path) -> str:
    advice = "Declare what builds it under `projects:` in endiff.yaml, and check tests that use that"
    if is_llvm_tree(repository):
        advice = "Leave out `--mlir` and `--toolchain`, also in endiff.yaml, to run the checkout's own code"
    return (
        f"The change touches {_some(sources)}, and no tool that ran is built from this repository. "
        f"{advice}; or pass --same-tools if no tool depends on it."
    )


def _some(paths: Sequence[Path]) -> str:
    named = ", ".join(map(from_here, sorted(paths)[:3]))
    return f"{named} and {len(paths) - 3:,} more" if len(paths) > 3 else named
