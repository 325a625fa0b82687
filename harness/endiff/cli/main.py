"""The entry point: gathers the commands, and turns errors into messages and exit statuses."""

import sys

import click

from endiff import __version__
from endiff.cli import build_commands, toolchain_commands
from endiff.errors import EndiffError


@click.group(commands=[*toolchain_commands.COMMANDS, *build_commands.COMMANDS])
@click.version_option(__version__, prog_name="endiff")
def endiff() -> None:
    """Run MLIR tests on real little- and big-endian tools, and judge the constants."""


def main() -> None:
    try:
        endiff()
    except EndiffError as error:
        click.echo(f"endiff: {error}", err=True)
        sys.exit(error.exit_status)
