"""A text that an earlier run decoded gives the very same document, unless it must now be read otherwise."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from endiff.run import decoded
from endiff.run.artifacts import Scratch, small
from endiff.run.cache import StepCache
from endiff.run.jobs import Result
from projects import FIXTURES

BLOB = (FIXTURES / "dense_resource/memref.mlir").read_bytes()
LLVM_IR = b"@a = global { i16, <2 x half>, x86_fp80 } { i16 300, <2 x half> zeroinitializer, x86_fp80 undef }\n"
SPARSE = b"module attributes {c.v = sparse<[[1]], [(1.5, 2.0)]> : tensor<4xcomplex<f32>>, c.w = dense<[1> : i8} {}"


@pytest.fixture
def decodings(monkeypatch):
    """The texts that were really decoded. Any text is worth keeping here."""
    texts = []
    monkeypatch.setattr(decoded, "_WORTH_KEEPING", range(1 << 30))
    monkeypatch.setattr(decoded, "decode", lambda data, *how: texts.append(data) or decode(data, *how))
    return texts


@pytest.fixture
def cache(tmp_path):
    return StepCache(tmp_path / "steps", 1 << 30)


@pytest.fixture
def kept(cache, tmp_path):
    return lambda data, *how: repr(decoded.DecodedTexts(cache, Scratch(tmp_path)).decode(small(data), *how))


def test_every_kind_of_document_comes_back_whole(kept, decodings):
    texts = {LLVM_IR, SPARSE, b"\0binary", *(file.read_bytes() for file in FIXTURES.rglob("*.mlir"))}
    for text in texts:
        fresh = repr(decode(text, "mlir", Reading()))
        assert [kept(text, "mlir", Reading()) for _ in range(2)] == [fresh, fresh]
    assert len(decodings) == len(texts)


@pytest.mark.parametrize(
    "how",
    [
        ("text", Reading()),
        *(
            ("mlir", replace(Reading(), **change))
            for change in ({"blob_order": "big"}, {"printed": True}, {"split": True}, {"mlir": 16})
        ),
    ],
)
def test_another_reading_is_decoded_anew(kept, decodings, how):
    kept(BLOB, "mlir", Reading())
    assert kept(BLOB, *how) == repr(decode(BLOB, *how))
    assert len(decodings) == 2


def test_another_decoder_decodes_anew(kept, decodings, monkeypatch):
    kept(BLOB, "mlir", Reading())
    monkeypatch.setattr(decoded, "_DECODER", "of a later endiff")
    kept(BLOB, "mlir", Reading())
    assert len(decodings) == 2


def test_the_key_covers_all_the_code_that_the_decoder_imports():
    script = "import sys, endiff.decode.formats\nfor name, module in sys.modules.items():\n"
    script += "    if name.startswith('endiff.'): print(module.__file__)"
    files = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert files
    assert set(map(Path, files.splitlines())) <= set(decoded.DECODER_FILES)


def test_an_entry_that_holds_anything_but_a_document_is_a_miss(kept, decodings, cache):
    fresh = kept(BLOB, "mlir", Reading())
    [entry] = cache.folder.iterdir()
    cache.put(entry.name, Result(0, small(pickle.dumps(Path("no document")))))
    assert (kept(BLOB, "mlir", Reading()), len(decodings)) == (fresh, 2)
