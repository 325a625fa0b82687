"""What to check at a revision: its own fixtures with its own settings, and the options of the working tree's run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from endiff.baseline.renames import find_renames
from endiff.check.digests import fingerprint_of
from endiff.check.modes import list_switches, make_search
from endiff.check.selection import Selection
from endiff.config.known_bugs import load_known_bugs
from endiff.config.project import FILE_NAME, Config, find_config
from endiff.errors import UsageError
from endiff.gate.checkout import Checkout
from endiff.gate.keys import Role, settings_with
from endiff.gate.lit_site import sites_at
from endiff.gate.paths import at_revision
from endiff.places import write_whole
from endiff.plan.cells import Planned, choose_compared_hosts, in_table_order


def settings_at(checkout: Checkout, head: Selection) -> tuple[Config, Path]:
    """The revision's settings, and the folder from which its ids name files."""
    file = checkout.twin(head.options.config or head.root / FILE_NAME)
    if not file.is_relative_to(checkout.tree):  # it is no part of the change
        return at_revision(head.config, checkout), checkout.twin(head.root)
    if found := _settings_file(checkout, file):
        with suppress(UsageError):  # the change may be the one that mends it
            return at_revision(Selection.of(replace(head.options, config=found)).config, checkout), found.parent
    return at_revision(_before_any_file(checkout, head), checkout), checkout.twin(head.root)


def selection_at(
    checkout: Checkout, head: Selection, config: Config, root: Path, moved: Sequence[Path] = ()
) -> Selection:
    """`config` and `root` are those of `settings_at`. It has no paths where the revision has none of the fixtures."""
    named_sites = config.lit_site or at_revision(head.config.lit_site, checkout)
    update = {
        "known_bugs": _readable(config.known_bugs),
        "lit_site": sites_at(checkout, named_sites),
        # A change that turns a mode on has not brought the faults that the mode shows.
        **{name: getattr(config, name) or getattr(head.config, name) for name in list_switches()},
        "keeps_implied_targets": bool(head.config.targets) and not (config.targets or head.options.targets),
    }
    config = config.model_copy(update=update)
    options = at_revision(replace(head.options, run=None), checkout)
    given = options.paths or config.test_paths or tuple(map(checkout.twin, head.paths))
    # A host or a target that the change takes out of endiff.yaml is coverage that it loses.
    hosts = in_table_order({*head.hosts, *(_usual_hosts(config) - _usual_hosts(head.config))})
    targets = (*head.targets, *(target for target in config.targets if target not in head.config.targets))
    # The text of --run names its cases, so its paths are moved in their steps.
    options = replace(
        options,
        paths=(*(path for path in given if _may_hold_fixtures(path, config)), *moved),
        run=head.options.run,
        hosts=hosts,
        targets=tuple(dict.fromkeys(targets)),
        shard=None,
    )
    return Selection(options, config, root)


def name_as_here(cells: Sequence[Planned], checkout: Checkout, whole: Sequence[Planned]) -> list[Planned]:
    """A file that both sides have gets the same ids on both, also where it lies outside the folder of endiff.yaml."""
    keys_here = {cell.case.path: cell.case.key for cell in whole}
    keys = {checkout.twin(path): key for path, key in keys_here.items()}
    distinct = {cell.case for cell in cells}
    cases = {case: replace(case, key=keys.get(case.path, case.key)) for case in distinct}
    return [replace(cell, case=cases[cell.case]) for cell in cells]


def find_moved(checkout: Checkout, whole: Sequence[Planned]) -> dict[Path, Path]:
    """Where the revision has each file that is new here. The paths that were given may not reach it."""
    paths = {cell.case.path for cell in whole}
    added = [path for path in paths if not checkout.twin(path).exists()]
    if not added:
        return {}
    suffixes = {path.suffix for path in added}
    return pair_files([path for path in checkout.deleted if path.suffix in suffixes], added)


def pair_files(gone: Sequence[Path], added: Sequence[Path]) -> dict[Path, Path]:
    """For each of `added` that is one of `gone` under another name, that one."""
    if not gone or not added:
        return {}
    old = {str(path): fingerprint_of(path) for path in gone}
    new = {str(path): fingerprint_of(path) for path in added}
    return {Path(name): Path(old_name) for name, old_name in find_renames(old, new).items()}


def _before_any_file(checkout: Checkout, head: Selection) -> Config:
    """A revision with no settings has the change's tools, and the defaults for the rest.

    If only the settings name the fixtures, it checked nothing, and what they select is no loss.
    """
    if not (head.options.config or (head.root / FILE_NAME).is_file()):
        return head.config
    empty = checkout.tree.with_name("defaults") / FILE_NAME
    write_whole(empty, b"{}\n")
    defaults = Selection.of(replace(head.options, config=empty)).config
    is_first_check = head.config.test_paths and not head.options.paths
    names = settings_with(Role.JUDGES) if is_first_check else settings_with(Role.JUDGES, Role.SELECTS)
    return head.config.model_copy(update={name: getattr(defaults, name) for name in [*names, "known_bugs"]})


def _may_hold_fixtures(path: Path, config: Config) -> bool:
    return path.exists() and (config.lit or bool(make_search(config).fixtures([path], may_be_empty=True)))


def _usual_hosts(config: Config) -> set[str]:
    return set(config.hosts or choose_compared_hosts(()))


def _settings_file(checkout: Checkout, twin: Path) -> Path | None:
    """None for a revision from before the project had one."""
    if twin.is_file():
        return twin
    is_here = checkout.original(twin).is_file()
    moved = [path for path in checkout.deleted if path.name == twin.name] if is_here else []
    above = find_config(twin.parent)
    if len(moved) == 1:
        return moved[0]
    return above if above and above.is_relative_to(checkout.tree) else None


def _readable(known_bugs: Path | None) -> Path | None:
    """A file that the revision lacks, or that the change mends, must not stop the gate."""
    try:
        return known_bugs if known_bugs and load_known_bugs(known_bugs) else None
    except UsageError:
        return None
