"""`--sharpen`, as a mode."""

from endiff.run.mode import Mode, Switch
from endiff.sharpen.cases import with_variants
from endiff.sharpen.sharpener import check_variants

SHARPEN = Mode(
    "sharpen",
    check_variants,
    with_variants,
    Switch(lambda cell: cell.sharpens, "Check a test that has constants, or leave `sharpen` off for these."),
)
