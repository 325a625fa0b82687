"""Sizes past which endiff refuses input, so that a refusal is quick and small."""

FILE_BYTES = 2 << 30
NESTING = 256  # brackets, regions and types inside one another
INTEGER_BITS = 8192
ELEMENTS = 1 << 63  # in one constant; a splat is never expanded, so its shape costs nothing
EXPANDED_BYTES = 1 << 30  # of zeros that a sparse or partly zero constant may stand for
CONSTANTS = 1_000_000  # in one module, counting each use of an alias
RUN_LINE_CHARACTERS = 100_000  # after substitution
