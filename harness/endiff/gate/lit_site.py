"""Let the site configuration of the user's build load the base's suite, so that both sides have the same options."""

from collections.abc import Mapping
from pathlib import Path

from endiff.cases.suite import SITE_NAMES
from endiff.digests import digest_of, file_digest
from endiff.gate.checkout import Checkout
from endiff.places import write_whole

_WRAPPER = """\
def load_at_base(config, lit_config, site, repository, tree):
    import os

    def at_base(value):
        if not isinstance(value, str) or not os.path.isabs(value):
            return value
        name = os.path.relpath(os.path.realpath(value), repository)
        twin = os.path.normpath(os.path.join(tree, name))
        return twin if name.split("/")[0] != ".." and os.path.exists(twin) else value

    def load_config(config, path):
        for key, value in list(vars(config).items()):
            setattr(config, key, at_base(value))
        return type(lit_config).load_config(lit_config, config, at_base(path))

    lit_config.load_config = load_config
    try:
        config.load_from_path(site, lit_config)
    finally:
        del lit_config.load_config


load_at_base(config, lit_config, {site!a}, {repository!a}, {tree!a})
"""


def sites_at(checkout: Checkout, named: Mapping[str, Path]) -> dict[str, Path]:
    """`named` are by host, as paths at the base. A host that is left out gets a site from the base's own template."""
    sites = {host: site for host, site in named.items() if checkout.holds(site)}
    built = {host: checkout.original(site) for host, site in named.items() if host not in sites}
    # What the change has put into a template must not reach the base by way of its build.
    if not built or any(map(checkout.has_edited, checkout.list_tracked("*lit.site.cfg*"))):
        return sites
    for host, place in built.items():
        if site := next(filter(Path.is_file, (place, *(place / name for name in SITE_NAMES))), None):
            sites[host] = _wrap(site, checkout)
    return sites


def _wrap(site: Path, checkout: Checkout) -> Path:
    text = _WRAPPER.format(site=str(site), repository=str(checkout.repository), tree=str(checkout.tree))
    wrapper = checkout.tree.with_name("sites") / f"{digest_of(text, file_digest(site))[:24]}.py"
    write_whole(wrapper, text.encode())
    return wrapper
