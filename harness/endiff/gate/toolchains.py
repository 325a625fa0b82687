"""The base's counterparts of the toolchains that are built from the repository itself."""

from collections.abc import Sequence
from pathlib import Path

from endiff.engine.rerun import shell_line
from endiff.errors import ToolchainError
from endiff.gate.checkout import Checkout
from endiff.toolchains.built.registry import Built, all_built, named


def toolchains_at(checkout: Checkout, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(_counterpart(checkout, name) for name in names)


def _counterpart(checkout: Checkout, name: str) -> str:
    """Any clean build of the revision serves, whether it was made here or imported."""
    records = named(name)
    source = next((Path(record.source) for record in records if record.source), None)
    if source is None or not source.is_relative_to(checkout.repository):
        return name
    if stale := [warning for record in records for warning in record.warnings()]:
        raise ToolchainError(f"the gate would not see your change: {stale[0]}")
    hosts = {record.host for record in records}
    fitting: dict[str, set[str]] = {}
    for built in filter(lambda built: _is_of(built, checkout), all_built()):
        fitting.setdefault(built.name, set()).add(built.host)
    if found := [other for other, built_hosts in fitting.items() if hosts <= built_hosts]:
        return found[-1]
    command = [
        "endiff",
        "build",
        "--source",
        str(checkout.twin(source)),
        "--name",
        f"{name}-base",
        "--native",
        "packaged",
    ]
    command += [word for host in sorted(hosts) for word in ("--host", host)]
    first = records[0]
    command += ["--dialects", first.dialects, "--passes", first.passes] if first.slim else ["--stock"]
    raise ToolchainError(
        f"'{name}' is built from this repository, and no toolchain is built from {checkout.commit[:12]}",
        f"Import one, or run: {shell_line([*command, *first.options])}",
    )


def _is_of(built: Built, checkout: Checkout) -> bool:
    return bool(built.revision) and checkout.commit.startswith(built.revision) and not built.dirty
