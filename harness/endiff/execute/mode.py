"""`--execute`, as a mode."""

from endiff.execute.entries import with_programs
from endiff.execute.program_cells import check_programs
from endiff.run.mode import Mode, Switch

EXECUTE = Mode(
    "execute",
    check_programs,
    lambda cases, config: with_programs(cases, config.execute),
    Switch(lambda cell: cell.entry, "Check a test that has a function to run, or leave `execute` off for these."),
)
