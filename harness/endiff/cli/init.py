"""`endiff init`."""

import os
from pathlib import Path

import click

from endiff.releases import release_number


@click.command()
@click.option(
    "--mlir",
    type=release_number,
    metavar="N|latest|main",
    help="The release, if not the one that the project asks for.",
)
@click.option("--no-cmake", is_flag=True, help="Only read the project's files: fetch nothing, and do not run CMake.")
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="endiff.yaml",
    metavar="FILE",
    help="Write this file, for the project in its folder.",
)
def init(mlir: int | None, no_cmake: bool, config: Path) -> None:
    """Write a starting endiff.yaml for the project in this folder."""
    from endiff.errors import UsageError
    from endiff.report.files import save
    from endiff.starter.draft import draft_settings

    def require_absent() -> None:
        if os.path.lexists(config):
            raise UsageError(f"{config} is there already", "Edit it, or move it away first.")

    require_absent()
    draft = draft_settings(config.absolute().parent, mlir, run_cmake=not no_cmake)
    require_absent()  # CMake may have taken minutes
    save(config, draft.text())
    click.echo(f"Wrote {config}:\n\n{draft.text()}")
    if not draft.is_complete:
        click.echo(f"warning: {config} is not complete; its comments say what is missing", err=True)
    click.echo("Next: endiff check")


COMMANDS: list[click.Command] = [init]
