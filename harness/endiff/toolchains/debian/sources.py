"""The places that packages can come from: a suite of Debian's, or a repository that endiff.yaml names."""

from dataclasses import dataclass
from pathlib import Path

from endiff.config.tools import Repository
from endiff.errors import without_password
from endiff.toolchains.debian.mirror import Mirror


@dataclass(frozen=True)
class AptSource:
    suite: str
    repository: Repository | None = None  # None for Debian's own archive

    @property
    def suites(self) -> tuple[str, ...]:
        """A suite such as trixie-backports holds only some packages, and needs another below it."""
        below = "sid" if self.suite == "experimental" else self.suite.partition("-")[0]
        base = self.repository.base if self.repository else below
        return (base, self.suite) if self.repository or base != self.suite else (base,)

    @property
    def title(self) -> str:
        return f"{without_password(self.repository.url)} {self.suite}" if self.repository else f"Debian {self.suite}"

    def where(self, mirror: str) -> str:
        """What is at fault if it cannot be read."""
        debian = f"the Debian mirror {mirror}"
        return f"the repository {self.title}, or {debian}," if self.repository else debian

    def address(self, mirror: Mirror) -> str:
        if self.repository:
            return self.repository.url.rstrip("/")
        return mirror.security if self.suite.endswith("-security") else mirror.main

    def lines(self, mirror: Mirror, key: Path | None) -> list[str]:
        """For sources.list, without the type. The repository's `key` counts for it alone, and Debian's do not."""
        below = [f"{mirror.main} {suite} main" for suite in self.suites[:-1]]
        if not self.repository:
            return [*below, f"{self.address(mirror)} {self.suite} main"]
        return [*below, f"[signed-by={key}] {self.address(mirror)} {self.suite} {self.repository.component}"]
