"""`endiff toolchain`: list, remove, export and import built toolchains."""

from pathlib import Path

import click

from endiff.options import output_path


@click.group()
def toolchain() -> None:
    """List, remove, export and import built toolchains."""


@toolchain.command("list")
def list_() -> None:
    """Show the built toolchains, with the size of their tools and of their build folders."""
    from datetime import datetime

    from endiff.toolchains.built.registry import all_built, build_folders, known_names, size_of, work_folder

    records = all_built()
    rows = [
        (
            built.name,
            built.host,
            f"{built.version} slim" if built.slim else built.version,
            f"{built.revision} dirty" if built.dirty else built.revision or "-",
            f"{datetime.fromtimestamp(built.built_at):%Y-%m-%d %H:%M}",
            _size(size_of(built.home)),
            _size(size_of(work_folder(built.name) / built.host)),
            " ".join((built.origin, *built.extras(), *built.options)),
        )
        for built in records
    ]
    finished = {(built.name, built.host) for built in records}
    for name in known_names():
        for folder in work_folder(name).glob("*/"):
            if (name, folder.name) not in finished and any(each.is_relative_to(folder) for each in build_folders(name)):
                rows.append((name, folder.name, "-", "-", "-", "-", _size(size_of(folder)), "only a build folder"))
    if not rows:
        click.echo("No toolchain has been built. `endiff build --host sparc64` makes one.")
        return
    table = [("NAME", "HOST", "MLIR", "REVISION", "BUILT", "TOOLS", "BUILD", "ORIGIN"), *sorted(rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    for warning in (warning for built in records for warning in built.warnings()):
        click.echo(f"warning: {warning}", err=True)


@toolchain.command()
@click.argument("name")
@click.option("--host", help="Only this host's.")
def remove(name: str, host: str | None) -> None:
    """Remove a toolchain and its build folders. Your own source and builds are never touched."""
    from endiff.platforms import host_named
    from endiff.toolchains.built import registry
    from endiff.toolchains.debian.trees import open_debian

    with open_debian() as debian:
        freed = registry.remove(debian.store, name, host_named(host).name if host else "")
    click.echo(f"Removed {name}{f' for {host}' if host else ''}: {_size(freed)}")


@toolchain.command()
@click.argument("name")
@click.argument("file", type=output_path)
@click.option("--host", help="Only this host's.")
def export(name: str, file: Path, host: str | None) -> None:
    """Write a toolchain to one FILE (a .tar.gz), with the libraries that it needs."""
    from endiff.platforms import host_named
    from endiff.report.files import OutputKind, is_stream, open_output, require_replaceable
    from endiff.toolchains.built.archive import exportable, is_exported, write_archive

    require_replaceable(file, "export", OutputKind("an exported toolchain", is_exported))
    records = exportable(name, host_named(host).name if host else "")
    with open_output(file) as output:
        write_archive(records, output)
    click.echo(f"Wrote {name} for {', '.join(built.host for built in records)} to {file}", err=is_stream(file))


@toolchain.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", help="Its name here, instead of the one in the file.")
@click.option("--replace", is_flag=True, help="Replace a different toolchain of that name.")
def import_(file: Path, name: str | None, replace: bool) -> None:
    """Add the toolchain in FILE, from `endiff toolchain export` or from the builder image."""
    from endiff.toolchains.built.archive import import_toolchain
    from endiff.toolchains.debian.trees import open_debian

    with open_debian() as debian:
        for built in import_toolchain(debian.store, file, name, overwrite=replace):
            click.echo(f"Imported {built.name} for {built.host}: MLIR {built.version}, {built.origin}")


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
