"""Find the first source that has all that is needed, before anything large is fetched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from endiff.errors import without_password
from endiff.progress import ShowProgress
from endiff.toolchains.debian.apt import Apt, Package
from endiff.toolchains.debian.complaints import NoSuchPackage, Unavailable, Unsigned
from endiff.toolchains.debian.sources import AptSource
from endiff.toolchains.debian.versions import source_version
from endiff.toolchains.once import Once

T = TypeVar("T")


@dataclass(frozen=True)
class WantedPackages:
    """Packages of one architecture. The first of them gives its version to the whole."""

    architecture: str
    with_dependencies: tuple[str, ...]
    alone: tuple[str, ...] = ()

    @property
    def first(self) -> str:
        return (*self.with_dependencies, *self.alone)[0]


@dataclass(frozen=True)
class PackageOffer:
    source: AptSource
    version: str
    packages: tuple[Package, ...]


class OfferFinder:
    def __init__(self, apt: Apt) -> None:
        self._apt = apt
        self._once = Once()

    def first(
        self,
        what: str,
        advice: str,
        sources: Sequence[AptSource],
        needs: Sequence[WantedPackages],
        report: ShowProgress,
        fits: Callable[[str], bool] = lambda version: True,
    ) -> PackageOffer:
        """The first need's offer, from a source that meets every need at one version."""

        def attempt(source: AptSource) -> PackageOffer:
            report(f"looking in {source.title}")
            offers = [self._offer(source, need) for need in needs]
            if len({source_version(offer.version) for offer in offers}) > 1:
                found = (f"{offer.version} for {need.architecture}" for offer, need in zip(offers, needs, strict=True))
                raise Unavailable(f"its versions differ: {', '.join(found)}")
            if not fits(offers[0].version):
                raise Unavailable(f"it has {offers[0].version}")
            return offers[0]

        return self.first_that_works(what, advice, sources, attempt)

    def first_that_works(
        self, what: str, advice: str, sources: Sequence[AptSource], attempt: Callable[[AptSource], T]
    ) -> T:
        return first_that_works(what, advice, self._apt.mirror().main, sources, attempt)

    def _offer(self, source: AptSource, need: WantedPackages) -> PackageOffer:
        def look() -> PackageOffer:
            listed: dict[str, Package] = {}
            for names, dependencies in ((need.with_dependencies, True), (need.alone, False)):
                found = self._apt.resolve(source, need.architecture, names, dependencies) if names else []
                listed |= {package.name: package for package in found}
            first = listed.get(need.first) or next(iter(listed.values()))  # the name may be a pattern
            if source.repository and not _is_under(first.address, source.repository.url):
                raise Unavailable(f"it has no {need.first} for {need.architecture}")
            self._apt.require_served(source, need.architecture, [package.address for package in listed.values()])
            return PackageOffer(source, first.version, tuple(listed.values()))

        return self._once((source, need), look)


def first_that_works(
    what: str, advice: str, mirror: str, sources: Sequence[AptSource], attempt: Callable[[AptSource], T]
) -> T:
    """The one choice of suite, for both runtimes."""
    refusals: dict[AptSource, Unavailable] = {}
    for source in sources:
        try:
            return attempt(source)
        except Unavailable as refusal:
            refusals[source] = refusal
    unsigned = [source for source, refusal in refusals.items() if isinstance(refusal, Unsigned)]
    if unsigned and unsigned[0].repository:
        advice = f"Check that {unsigned[0].repository.key} is the repository's public key."
    elif unsigned:
        advice = f"If your team signs the mirror itself, name its key in ENDIFF_KEYRING. {advice}"
    reasons = "".join(f"\n  {source.title}: {refusal.message}" for source, refusal in refusals.items())
    raise NoSuchPackage(f"cannot get {what} (the Debian mirror is {mirror}){reasons}", advice)


def _is_under(address: str, url: str) -> bool:
    """apt may spell the scheme and the user's name in its own way, so only the host and the path count."""

    def place(text: str) -> str:
        return unquote(without_password(text)).partition(":")[2].strip("/") + "/"

    return place(address).startswith(place(url))
