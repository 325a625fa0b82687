"""What to check at a revision: its own fixtures with its own settings, and the options of the working tree's run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from endiff.baseline.earlier_cells import renamed
from endiff.cases.search import Search
from endiff.check.digests import fingerprint_of
from endiff.check.selection import Selection
from endiff.config.known_bugs import load_known_bugs
from endiff.config.project import FILE_NAME, Config, find_config
from endiff.errors import UsageError
from endiff.gate.checkout import Checkout
from endiff.gate.paths import at_revision
from endiff.plan.cells import Planned, in_table_order, panel_hosts


def selection_at(checkout: Checkout, head: Selection, whole: Sequence[Planned]) -> Selection | None:
    """None where the revision has none of the fixtures."""
    file = _settings_file(checkout, head)
    config = at_revision(Selection.of(replace(head.options, config=file or head.options.config)).config, checkout)
    # A build's site configuration would load the working tree's lit.cfg.py.
    sites = {host: site for host, site in config.lit_site.items() if checkout.holds(site)}
    # A change that turns a mode on has not brought the faults that the mode shows.
    modes = {"sharpen": config.sharpen or head.config.sharpen, "execute": config.execute or head.config.execute}
    config = config.model_copy(update={"known_bugs": _readable(config.known_bugs), "lit_site": sites, **modes})
    options = at_revision(replace(head.options, run=None), checkout)
    given = options.paths or config.fixtures or tuple(map(checkout.twin, head.config.fixtures))
    paths = [path for path in given if _may_hold_fixtures(path, config)]
    paths += _moved_fixtures(checkout, whole)
    if not paths:
        return None
    # A host or a target that the change takes out of endiff.yaml is coverage that it loses.
    hosts = in_table_order({*head.hosts, *(_usual_hosts(config) - _usual_hosts(head.config))})
    targets = (*head.targets, *(target for target in config.targets if target not in head.config.targets))
    # The text of --run names its cases, so its paths are moved in their steps.
    options = replace(
        options,
        paths=tuple(paths),
        run=head.options.run,
        hosts=hosts,
        targets=tuple(dict.fromkeys(targets)),
        shard=None,
    )
    return Selection(options, config, file.parent if file else checkout.twin(head.root))


def named_as_here(cells: Sequence[Planned], checkout: Checkout, whole: Sequence[Planned]) -> list[Planned]:
    """A file that both sides have gets the same ids on both, also where it lies outside the folder of endiff.yaml."""
    keys = {checkout.twin(case.path): case.key for case in {cell.case for cell in whole}}
    cases = {case: replace(case, key=keys.get(case.path, case.key)) for case in {cell.case for cell in cells}}
    return [replace(cell, case=cases[cell.case]) for cell in cells]


def _may_hold_fixtures(path: Path, config: Config) -> bool:
    return path.exists() and (config.lit or bool(Search(config.exclude).fixtures([path], may_be_empty=True)))


def _usual_hosts(config: Config) -> set[str]:
    return set(config.hosts or panel_hosts(()))


def _settings_file(checkout: Checkout, head: Selection) -> Path | None:
    """None for a revision from before the project had one. The working tree's then serves, as the only one."""
    file = checkout.twin(head.options.config or head.root / FILE_NAME)
    if not file.is_relative_to(checkout.tree):
        return None
    if file.is_file():
        return file
    moved = [path for path in checkout.deleted if path.name == file.name]
    above = find_config(file.parent)
    if len(moved) == 1:
        return moved[0]
    return above if above and above.is_relative_to(checkout.tree) else None


def _readable(known_bugs: Path | None) -> Path | None:
    """A file that the revision lacks, or that the change mends, must not stop the gate."""
    try:
        return known_bugs if known_bugs and load_known_bugs(known_bugs) else None
    except UsageError:
        return None


def _moved_fixtures(checkout: Checkout, whole: Sequence[Planned]) -> list[Path]:
    """Where the revision has the files that are new here. The paths that were given may not reach them."""
    added = sorted(path for path in {cell.case.path for cell in whole} if not checkout.twin(path).exists())
    if not added:
        return []
    suffixes = {path.suffix for path in added}
    gone = [path for path in checkout.deleted if path.suffix in suffixes]
    old, new = ({str(path): fingerprint_of(path) for path in side} for side in (gone, added))
    return sorted(map(Path, renamed(old, new).values()))
