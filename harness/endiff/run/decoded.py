"""Decoded texts, kept between runs beside the results of steps. Loading one is many times faster than decoding it."""

import io
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import cast

import numpy as np

from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from endiff.digests import digest_of, file_digest
from endiff.run.artifacts import Artifact, Scratch
from endiff.run.cache import StepCache
from endiff.run.jobs import Result
from endiff.values.document import Chunk, Constant, Document, Format, Symbol
from endiff.values.elements import Element
from endiff.values.floats import FloatFormat
from endiff.values.value import Value

_PACKAGE = Path(__file__).parents[1]
DECODER_FILES = sorted(
    file
    for pattern in ("decode/**/*.py", "values/**/*.py", "digests.py", "errors.py", "limits.py", "releases.py")
    for file in _PACKAGE.glob(pattern)
)
# Taken on import, so that it describes the code that runs even if endiff is upgraded meanwhile.
_DECODER = digest_of(sys.version, np.__version__, *map(file_digest, DECODER_FILES))
# In bytes. A smaller text is decoded sooner than it is stored, and a larger one would be in memory twice.
_WORTH_KEEPING = range(1 << 10, 8 << 20)
_PARTS = {part.__name__: part for part in (Document, Chunk, Symbol, Constant, Value, Element, FloatFormat)}


class DecodedTexts:
    def __init__(self, cache: StepCache, scratch: Scratch) -> None:
        self._cache, self._scratch = cache, scratch

    def decode(self, text: Artifact, format: Format, reading: Reading) -> Document:
        if text.size not in _WORTH_KEEPING:
            return decode(text.read(), format, reading)
        key = f"{digest_of(_DECODER, text.digest, format, repr(reading))}-decoded"
        if kept := self._cache.get(key, self._scratch):
            with suppress(pickle.UnpicklingError):
                return cast(Document, _DocumentLoader(io.BytesIO(kept.stdout.read())).load())
        document = decode(text.read(), format, reading)
        self._cache.put(key, Result(0, self._scratch.keep(pickle.dumps(document))))
        return document


class _DocumentLoader(pickle.Unpickler):
    """Makes the parts of a document and nothing else, so an entry of a shared cache cannot run code."""

    def find_class(self, module: str, name: str) -> type:
        if name not in _PARTS:
            raise pickle.UnpicklingError(f"a cached document cannot hold {module}.{name}")
        return _PARTS[name]
