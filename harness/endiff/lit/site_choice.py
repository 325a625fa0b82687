"""Which site configuration each suite gets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from endiff.cases.suite import SITE_NAMES
from endiff.lit.built_sites import site_in_builds, suites_of
from endiff.lit.made_sites import SiteMaker, config_of_template
from endiff.lit.messages import Request

IS_MADE = "endiff_made_the_site"  # an attribute of such a suite's configuration


class SiteChoice:
    """Takes the place of lit's own look into each folder, which is `look`."""

    def __init__(self, request: Request, maker: SiteMaker, look: Callable[[str, Any], str | None]) -> None:
        self.maker = maker
        self.found: list[Path] = []  # the sites that nobody named, and that may be of any host's build
        self._request, self._look = request, look
        self._chosen: dict[str, str | None] = {}

    def __call__(self, folder: str, lit_config: Any) -> str | None:
        if folder not in self._chosen:
            own = self._look(folder, lit_config)
            site = self._site_for(Path(folder).resolve(), Path(own).resolve() if own else None)
            self._chosen[folder] = str(site) if site else None
        return self._chosen[folder]

    def write(self, text: str) -> Path:
        path = self.maker.tree / f"site-{len(list(self.maker.tree.iterdir()))}.py"
        path.write_text(text)
        return path

    def _site_for(self, folder: Path, own: Path | None) -> Path | None:
        request = self._request
        if own and own.name in SITE_NAMES:
            self.found.append(own)
            return own
        config = config_of_template(folder) or own
        if config and request.named_site and self._takes_named(folder, request.named_site):
            return request.named_site
        if folder in request.project_sites:
            return request.project_sites[folder]
        if config is None:
            return None
        if site := site_in_builds(folder, request.builds):
            self.found.append(site)
            return site
        return self.write(f"config.{IS_MADE} = True\n{self.maker.text(config)}")

    def _takes_named(self, folder: Path, site: Path) -> bool:
        """A site that does not say whose it is goes to the first suite."""
        suites = suites_of(site)
        return folder in suites if suites else not any(self._chosen.values())
