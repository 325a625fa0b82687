"""Read a fixture's text into its cases, for every host."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from endiff.cases.actions import Vocabulary
from endiff.cases.chains import Chain, chains
from endiff.cases.conditions import Condition, Standing, features_of, format_conditions
from endiff.cases.directives import Directives
from endiff.cases.exchanges import exchanges
from endiff.cases.lit import RunLine, Script, Settings, Substitution, read_script, run_lines
from endiff.cases.model import NO_SUCH_COMMAND, PIPE, SOURCE, Case, HostCommands, Kind, Step, scratch_name
from endiff.cases.names import Name
from endiff.cases.neighbours import find_neighbours
from endiff.cases.other_checks import link_other_checks
from endiff.cases.probes import READ_BLOBS, probes
from endiff.cases.script import units
from endiff.cases.search import SUFFIXES
from endiff.cases.steps import KRNL_MODEL, TARGET_SUBSTITUTIONS, make_step
from endiff.cases.suite import Suites
from endiff.config.cmake_projects import build_substitution
from endiff.config.project import Config
from endiff.config.yamlfile import load_text
from endiff.decode.formats import BITCODE_MAGIC
from endiff.platforms import HOSTS
from endiff.toolchains import stock
from endiff.values.document import Format

_MLIR_START = re.compile(rb'(?:\s|//[^\n]*\n)*(?:module\b|"builtin\.module"|func\.func\b|[#!][\w.]+ = )')
_NO_DIRECTIVES = Directives()


@dataclass(frozen=True)
class Reader:
    """How a project's RUN lines are read."""

    vocabulary: Vocabulary
    settings: Mapping[str, Settings]  # by host, the compared hosts first
    run: str | None
    root: Path
    compared_hosts: tuple[str, ...] = tuple(HOSTS)  # the hosts that every cell is compared with
    ignore_markers: bool = False
    suites: Suites | None = None  # with `--lit`
    stated: Mapping[Path, Directives] = field(default_factory=dict)  # by file, in the place of its ENDIFF lines

    @classmethod
    def of(cls, config: Config, run: str | None, root: Path, compared_hosts: Sequence[str] = tuple(HOSTS)) -> "Reader":
        names = config.substitution_names().union(stock.SUBSTITUTIONS)
        builds = [_spell_substitution(build_substitution(project)) for project in config.projects]
        late = TARGET_SUBSTITUTIONS.union(
            [KRNL_MODEL], builds, map(_spell_substitution, names), (f"%{name}" for name in names)
        )
        table = [Substitution(_spell_substitution(name), value) for name, value in config.substitutions.items()]
        longest_first = tuple(sorted(table, key=lambda each: -len(each.name)))
        settings = {
            host: Settings(features_of(host, config.mlir, config.features), longest_first)
            for host in (*compared_hosts, *HOSTS)
        }
        declared = config.tool_names()
        return cls(
            Vocabulary(declared.union(stock.HOST_TOOLS), late, declared), settings, run, root, tuple(compared_hosts)
        )

    def settings_for(self, path: Path) -> Mapping[str, Settings]:
        return self.suites.settings_for(path, self.settings) if self.suites else self.settings


def _spell_substitution(name: str) -> str:
    return name if name.startswith("%") else f"%{{{name}}}"


def left_out(blank: Case, reader: Reader) -> Case | None:
    """The file's only case, if lit's configuration lets no host run it. Such a test need not even be a file."""
    settings = reader.settings_for(blank.path).values()
    if broken := next((each.broken for each in settings if each.broken), ""):
        return replace(blank, invalid=broken)
    reasons = [each.unsupported for each in settings]
    return replace(blank, skip=reasons[0]) if all(reasons) else None


def cases_in(blank: Case, source: bytes, format: Format, reader: Reader) -> list[Case]:
    """`blank` has the file's names. Raises UsageError for bad input."""
    if only := left_out(blank, reader):
        return [only]
    settings = reader.settings_for(blank.path)
    supported = {host: each for host, each in settings.items() if not each.unsupported}
    script = read_script(b"" if format == "bytecode" else source, blank.name)
    if not script.commands and any(each.from_lit for each in supported.values()) and not _is_ir(blank, source, format):
        return [replace(blank, skip="has no RUN line, and is not MLIR")]
    directives = load_text(script.yaml, Directives, blank.name, blank.path.parent) if script.yaml else _NO_DIRECTIVES
    directives = reader.stated.get(blank.path, directives)
    absent = {host: each.unsupported for host, each in settings.items() if each.unsupported}
    blank = _apply_conditions(replace(blank, directives=directives, absent=absent), script, supported, reader)
    if reader.vocabulary.declared:  # MLIR's own tools look for nothing beside their input
        blank = replace(blank, neighbours=find_neighbours(blank.path, source))
    by_host = _chains_by_host(blank, script, supported, reader)
    cases = link_other_checks(_from_chains(blank, by_host, reader)) if by_host else _make_probes(blank, source, format)
    added = {each.steps: each for case in reversed(cases) for each in reversed(list(exchanges(case, source)))}
    return [_validate_case(case) for case in (*cases, *reversed(added.values()))]


def _is_ir(blank: Case, source: bytes, format: Format) -> bool:
    """A suite's endings can take in other files, as `.txt` does CMakeLists.txt."""
    return blank.path.suffix.lower() in SUFFIXES or format == "bytecode" or bool(_MLIR_START.match(source))


def _apply_conditions(blank: Case, script: Script, settings: Mapping[str, Settings], reader: Reader) -> Case:
    """A marker is a condition that binds on a big-endian host, and not on the little-endian one."""
    if not script.conditions:
        return blank
    standings = {host: Standing(script.conditions, own.features) for host, own in settings.items()}
    little = next((each for host, each in standings.items() if HOSTS[host].order == "little"), None)
    markers: dict[Condition, None] = {}
    if little and not little.unsupported:
        for host in [host for host in standings if HOSTS[host].order == "big"]:
            own = [each for each in standings[host].binding if each not in little.binding]
            if host in reader.compared_hosts:
                markers |= dict.fromkeys(own)
            if reader.ignore_markers:
                kept = tuple(each for each in script.conditions if each not in own)
                standings[host] = replace(standings[host], conditions=kept)
    is_lifted = bool(markers) and reader.ignore_markers
    return replace(blank, standings=standings, marker=format_conditions(list(markers)), marker_lifted=is_lifted)


def _chains_by_host(
    blank: Case, script: Script, settings: Mapping[str, Settings], reader: Reader
) -> dict[str, dict[str, Chain]]:
    """Empty if the file has no RUN line. Hosts that get the same commands share one dictionary."""
    expanded: dict[Settings, tuple[RunLine, ...]] = {}
    cut: dict[object, dict[str, Chain]] = {}
    found = {}
    texts = [reader.run or "", *(each.text for each in script.commands)]
    for host, own in settings.items():
        values = [each.value for each in own.substitutions]
        if not any("%if" in text for text in (*texts, *values)):
            own = replace(own, features=frozenset())
        if own not in expanded:
            expanded[own] = run_lines(script, blank.name, own, reader.run)
        if runs := expanded[own]:
            key = (runs, own.environment, own.pipefail)
            if key not in cut:
                cut[key] = _chains(runs, blank.path, own, reader.vocabulary)
            found[host] = cut[key]
    return found


def _chains(runs: Sequence[RunLine], path: Path, settings: Settings, vocabulary: Vocabulary) -> dict[str, Chain]:
    return chains(units(runs, path, vocabulary, settings), scratch_name(path), vocabulary.declared)


def _from_chains(blank: Case, by_host: Mapping[str, Mapping[str, Chain]], reader: Reader) -> list[Case]:
    cases = []
    for key in dict.fromkeys(key for found in by_host.values() for key in found):
        own = {host: found[key] for host, found in by_host.items() if key in found}
        if reader.run is not None:
            own = {host: _given_the_file(chain, blank.path) for host, chain in own.items()}
        running = {host: chain for host, chain in own.items() if not chain.skip}
        first = next(iter((running or own).values()))
        lacking = {host: NO_SUCH_COMMAND for host in by_host if host not in own}
        case = replace(
            blank,
            pipeline=first.name.label(is_skipped=not running),
            steps=first.steps,
            script=first.script,
            line=first.line,
            written=first.name.text,
            skip=first.skip,
            absent={**lacking, **{host: chain.skip for host, chain in own.items() if chain.skip}, **blank.absent},
        )
        cases.append(_with_host_commands(case, running))
    cases = cases or [replace(blank, pipeline=Name("").label(is_skipped=True), skip="runs no tool")]
    return cases if reader.run is None else [_from_option(case) for case in cases]


def _with_host_commands(case: Case, running: Mapping[str, Chain]) -> Case:
    if all((chain.steps, chain.script) == (case.steps, case.script) for chain in running.values()):
        return case
    return replace(case, by_host={host: HostCommands(chain.steps, chain.script) for host, chain in running.items()})


def _given_the_file(chain: Chain, path: Path) -> Chain:
    """A pipeline from `--run` gets the file on its input if it has no `%s`."""

    def feed_source(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        if not steps or steps[0].stdin or any(scratch_name(path) in arg for arg in steps[0].args):
            return steps
        return (replace(steps[0], stdin=SOURCE), *steps[1:])

    return replace(chain, steps=feed_source(chain.steps), script=feed_source(chain.script))


def _from_option(case: Case) -> Case:
    """A pipeline from `--run` must be one that can run."""
    reason = case.skip or next((step.unavailable for step in (*case.steps, *case.script) if step.unavailable), "")
    return replace(case, skip="", invalid=f"--run {reason}") if reason else case


def _make_probes(blank: Case, source: bytes, format: Format) -> list[Case]:
    name = scratch_name(blank.path)
    if source.startswith(BITCODE_MAGIC):
        steps = (make_step("opt", name), make_step("mlir-translate", "--import-llvm", stdin=PIPE))
        cases = [replace(blank, pipeline=probe, steps=each) for probe, each in probes(name, "llvm", False).items()]
        return [*cases, replace(blank, pipeline="bitcode", steps=steps, exchanges_bitcode=True)]
    has_blobs = b"dense_resource" in source or format == "bytecode"
    for_blobs = replace(blank, directives=blank.directives.model_copy(update={"expect": {}, "follow": {}}))
    return [
        replace(for_blobs if probe == READ_BLOBS else blank, pipeline=probe, steps=steps)
        for probe, steps in probes(name, format, has_blobs).items()
    ]


def _validate_case(case: Case) -> Case:
    needs_llvm = case.directives.run or case.directives.descriptor
    if needs_llvm and case.steps and case.steps[-1].format != "llvm" and case.steps[-1].kind is not Kind.LOWER:
        return replace(case, invalid=f"{case.name}: `run` and `descriptor` need a RUN line that ends in LLVM IR")
    return case
