"""Which packages stand for one MLIR release on this machine.

The first stock tools that are fetched settle the version. All that is fetched later must match them, until the
user asks for newer ones.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from endiff import releases
from endiff.config.tools import Repository
from endiff.digests import digest_of
from endiff.platforms import HOSTS, Platform, native
from endiff.progress import ShowProgress
from endiff.toolchains.debian.complaints import NoSuchPackage
from endiff.toolchains.debian.mirror import ADVICE
from endiff.toolchains.debian.offers import OfferFinder, PackageOffer, WantedPackages
from endiff.toolchains.debian.sources import AptSource
from endiff.toolchains.debian.versions import snapshot, source_version
from endiff.toolchains.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class ChosenVersion:
    suite: str
    version: str

    def admits(self, version: str, stock: bool) -> bool:
        """Hosts' tools must have the same patches. Headers and the like need only be of the same tree."""
        part = source_version if stock else snapshot
        return part(version) == part(self.version)


def stock_name(mlir: int, host: Platform) -> str:
    return f"llvm-{mlir}-{host.name}"


class ReleaseChoice:
    def __init__(
        self, mlir: int, repository: Repository | None, hosts: Sequence[Platform], store: Store, offers: OfferFinder
    ) -> None:
        self._mlir = mlir
        self._repository = repository
        self._hosts = hosts
        self._store = store
        self._offers = offers
        self._lock = threading.Lock()
        self._chosen: ChosenVersion | None = None

    @property
    def sources(self) -> list[AptSource]:
        if self._repository:
            return [self.source(self._repository.suite)]
        return [self.source(suite) for suite in releases.suites(self._mlir)]

    def source(self, suite: str) -> AptSource:
        return AptSource(suite, self._repository)

    def entry_name(self, name: str) -> str:
        """A repository's files are kept apart from Debian's of the same release."""
        if not (repository := self._repository):
            return name
        return f"{name}-{digest_of(repository.url, repository.suite, repository.component, repository.base)[:8]}"

    def holds(self, facts: Mapping[str, str], need: WantedPackages, stock: bool) -> bool:
        """Whether an entry of the cache with these facts belongs to the version in use."""
        settled = self._recall_version()
        if not settled:
            return not stock
        return settled.admits(facts.get(need.first, ""), stock)

    def offer(self, title: str, need: WantedPackages, stock: bool, report: ShowProgress) -> PackageOffer:
        with self._lock:
            if stock and not self._recall_version():
                self.choose(need, report)
        if not (settled := self._recall_version()):
            return self._offers.first(title, self._advice(), self.sources, [need], report)
        return self._offers.first(
            f"{title} at {settled.version}, the version in use",
            f"`endiff setup --mlir {self._mlir} --update` moves every host to a version that is there. {ADVICE}",
            sorted(self.sources, key=lambda source: source.suite != settled.suite),
            [need],
            report,
            lambda version: settled.admits(version, stock),
        )

    def for_hosts(self, attempt: Callable[[Sequence[Platform]], T], refusal: type[Exception], asked: Platform) -> T:
        """Choose for the usual hosts too, since a later run will want them; failing that, for this run's alone."""
        required = sorted({asked, *self._hosts}, key=lambda host: (host == native(), host.name))
        missing = [host for host in (HOSTS["s390x"], native()) if host not in required]
        if missing:
            with suppress(refusal):
                return attempt(sorted([*missing, *required], key=lambda host: host == native()))
        return attempt(required)  # suites lose other architectures, so this machine's is looked for last

    def choose(self, need: WantedPackages, report: ShowProgress) -> None:
        """Settle on what the sources have today. `need` is that of any host's stock tools."""

        def first_for(hosts: Sequence[Platform]) -> PackageOffer:
            needs = [replace(need, architecture=host.debian) for host in hosts if host.debian]
            what = f"MLIR {self._mlir} for {' and '.join(host.name for host in hosts)}"
            return self._offers.first(what, self._advice(), self.sources, needs, report)

        asked = next(host for host in HOSTS.values() if host.debian == need.architecture)
        offer = self.for_hosts(first_for, NoSuchPackage, asked)
        self._chosen = ChosenVersion(offer.source.suite, offer.version)

    def _recall_version(self) -> ChosenVersion | None:
        if self._chosen:
            return self._chosen
        recorded = [self._store.facts(self.entry_name(stock_name(self._mlir, host))) for host in HOSTS.values()]
        complete = [facts for facts in recorded if {"suite", "version", "fetched"} <= facts.keys()]
        newest = max(complete, key=lambda facts: facts["fetched"], default=None)
        return ChosenVersion(newest["suite"], newest["version"]) if newest else None

    def _advice(self) -> str:
        if self._repository:
            return "Check `repositories:` in endiff.yaml. If its versions differ, try again when it has built both."
        others = ", ".join(str(number) for number in releases.PACKAGED if number != self._mlir)
        return (
            f"{ADVICE} Or try another release ({others}), name an apt repository under `repositories:`, "
            "or make the tools from source with `endiff build`."
        )
