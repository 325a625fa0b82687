"""`endiff init`."""

from pathlib import Path

import click

from endiff.releases import DEFAULT, release_number


@click.command()
@click.option("--mlir", type=release_number, default=DEFAULT, metavar="N|latest", help="The release to write down.")
def init(mlir: int) -> None:
    """Write a starting endiff.yaml for the project in this folder."""
    from endiff.config.project import FILE_NAME
    from endiff.config.starter import starting_config
    from endiff.errors import UsageError
    from endiff.report.files import save

    if Path(FILE_NAME).exists():
        raise UsageError(f"there is an {FILE_NAME} here already", "Edit it, or move it away first.")
    text = starting_config(Path.cwd(), mlir)
    save(Path(FILE_NAME), text)
    click.echo(f"Wrote {FILE_NAME}:\n\n{text}\nNext: endiff check")


COMMANDS: list[click.Command] = [init]
