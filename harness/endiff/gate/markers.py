"""Lift what a change has added to keep a test from a host: a directive, a `%if`, or lit's configuration."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

from endiff.cases.conditions import Standing
from endiff.cases.model import NO_SUCH_COMMAND, Case
from endiff.platforms import HOSTS


class _Off(IntEnum):
    NOWHERE = 0
    BOTH_ORDERS = 1
    ONE_ORDER = 2


def lift_new_markers(case: Case, before: Sequence[Case], hosts: Sequence[str], lit_is_edited: bool) -> Case:
    """The same object if there are none. `before` are the base's cases of the file; a new test has none.

    An XFAIL needs no lifting: its cell runs, and the baseline forgives no new fault for it.
    """
    same = [old for old in before if old.pipeline == case.pipeline]
    if (origin := case.origin.lift_new_skips([old.origin for old in same])) is not case.origin:
        case = replace(case, origin=origin)
    before = same or before
    standings, absent = dict(case.standings), dict(case.absent)
    for host in hosts:
        if _off(case, host, hosts) <= max((_off(old, host, hosts) for old in before), default=_Off.NOWHERE):
            continue
        if host in standings:
            kept = tuple(each for each in standings[host].conditions if each.keyword == "XFAIL")
            standings[host] = replace(standings[host], conditions=kept)
        # A new test in a folder that the base kept from this host has brought no marker.
        is_brought = before or lit_is_edited or absent.get(host) == NO_SUCH_COMMAND
        if is_brought and not absent.keys() >= set(hosts):
            absent.pop(host, None)
    if (standings, absent) == (case.standings, case.absent):
        return case
    return replace(case, standings=standings, absent=absent, marker_lifted=bool(case.marker))


def _off(case: Case, host: str, hosts: Sequence[str]) -> _Off:
    if not _is_off(case, host):
        return _Off.NOWHERE
    others = [other for other in hosts if HOSTS[other].order != HOSTS[host].order]
    return _Off.BOTH_ORDERS if all(_is_off(case, other) for other in others) else _Off.ONE_ORDER


def _is_off(case: Case, host: str) -> bool:
    return host in case.absent or bool(case.standings.get(host, Standing()).unsupported)
