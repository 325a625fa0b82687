"""`endiff audit` on GGUF files, which the `gguf` library writes and converts."""

import shutil
from argparse import Namespace
from pathlib import Path

import gguf
import numpy as np
import pytest
from endiff.audit.gguf_blocks import BLOCK_FIELDS
from endiff.errors import UsageError
from gguf.scripts.gguf_convert_endian import convert_byteorder

TYPES = gguf.GGMLQuantizationType
NORM = np.random.default_rng(0).normal(size=64).astype("f4")


def blocks_of(type_name, count=32):
    """Little-endian, with scales such as a quantizer gives."""
    random = np.random.default_rng(int(TYPES[type_name]))
    blocks = random.integers(0, 256, (count, gguf.GGML_QUANT_SIZES[TYPES[type_name]][1]), "u1")
    for field in BLOCK_FIELDS.get(type_name, ()):
        if field.kind.format:
            blocks[:, field.offset : field.stop] = (
                random.uniform(0.01, 0.02, (count, 1)).astype(f"f{field.kind.size}").view("u1")
            )
    return blocks


def with_reversed(blocks, fields):
    blocks = blocks.copy()
    for field in fields:
        blocks[:, field.offset : field.stop] = (
            blocks[:, field.offset : field.stop].copy().view(f"u{field.kind.size}").byteswap().view("u1")
        )
    return blocks


def write(path, order, blocks, **options):
    """The writer swaps the header and plain tensors, and leaves the bytes of blocks alone."""
    writer = gguf.GGUFWriter(path, "llama", endianess=gguf.GGUFEndian[order.upper()], **options)
    writer.add_block_count(30)
    writer.add_token_types([3, 3, *[1] * 40])
    writer.add_token_scores(np.linspace(-9, 0, 42).tolist())
    writer.add_tensor("norm", NORM)
    for type_name, data in blocks.items():
        writer.add_tensor(type_name, data.reshape(4, -1), raw_dtype=TYPES[type_name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def findings(report):
    return {finding.constant: finding for cell in report.cells for finding in cell.findings}


@pytest.fixture
def converted(project, monkeypatch):
    """le.gguf, and be.gguf as the library's converter makes it."""
    write("le.gguf", "little", {name: blocks_of(name) for name in ("Q4_0", "Q8_0", "Q4_K", "Q6_K")})
    shutil.copy("le.gguf", "be.gguf")
    monkeypatch.setattr("builtins.input", lambda prompt: "YES")
    convert_byteorder(gguf.GGUFReader("be.gguf", "r+"), Namespace(order="big", dry_run=False))


def test_a_converted_file_passes_as_artefact_and_as_weights(api, converted):
    for artefact, weights in (("be.gguf", "le.gguf"), ("le.gguf", "be.gguf")):
        report = api.audit(artefact, weights)
        assert (report.exit_status, report.extra["weight_bytes"]["not_found"]) == (0, 0)
    with pytest.raises(UsageError, match=r"le\.gguf is little-endian"):
        api.audit("le.gguf", "le.gguf", "s390x")


@pytest.mark.parametrize("key", ["llama.block_count", "tokenizer.ggml.token_type", "tokenizer.ggml.scores"])
def test_numbers_in_the_header_that_were_left_unswapped(api, converted, key):
    field = gguf.GGUFReader("be.gguf", "r+").fields[key]
    for number in field.data:
        field.parts[number].byteswap(inplace=True)
    assert list(findings(api.audit("be.gguf", "le.gguf"))) == [key]


@pytest.mark.parametrize("type_name", BLOCK_FIELDS)
def test_each_field_of_each_block_type(project, api, type_name):
    blocks, fields = blocks_of(type_name), BLOCK_FIELDS[type_name]
    write("le.gguf", "little", {type_name: blocks})
    right = with_reversed(blocks, fields)
    assert api.audit(write("be.gguf", "big", {type_name: right}), "le.gguf").exit_status == 0
    for field in fields:
        write("be.gguf", "big", {type_name: with_reversed(right, [field])})
        [finding] = findings(api.audit("be.gguf", "le.gguf")).values()
        assert (finding.kind, f"the field {field.name} is" in finding.cause) == ("byte-swap", True)


@pytest.mark.parametrize("type_name", [name for name in BLOCK_FIELDS if name not in ("Q1_0", "Q8_K", "MXFP4", "NVFP4")])
def test_the_scales_are_where_the_library_reads_them(type_name):
    blocks = blocks_of(type_name)
    doubled = blocks.copy()
    for field in BLOCK_FIELDS[type_name]:
        if field.kind.format:
            doubled[:, field.offset : field.stop] = (blocks[:, field.offset : field.stop].copy().view("f2") * 2).view(
                "u1"
            )
    assert (gguf.dequantize(doubled, TYPES[type_name]) == 2 * gguf.dequantize(blocks, TYPES[type_name])).all()


def test_a_finding_gives_the_scale_that_the_target_reads(project, api):
    blocks = blocks_of("Q6_K")
    write("le.gguf", "little", {"Q6_K": blocks})
    [finding] = findings(api.audit(write("be.gguf", "big", {"Q6_K": blocks}), "le.gguf")).values()
    scale = blocks[0, 208:].view("<f2")
    assert (np.float16(finding.expected), np.float16(finding.actual)) == (scale[0], scale.byteswap()[0])
    assert finding.location.endswith("(Q6_K)")


def test_blocks_swapped_as_if_they_were_words(project, api):
    blocks = blocks_of("Q8_0")
    write("le.gguf", "little", {"Q8_0": blocks})
    write("be.gguf", "big", {"Q8_0": blocks.view("u2").byteswap().view("u1")})
    assert "groups of 2" in findings(api.audit("be.gguf", "le.gguf"))["Q8_0"].cause


def test_blocks_in_a_file_of_any_format(project, api):
    blocks = blocks_of("Q4_0")
    write("le.gguf", "little", {"Q4_0": blocks})
    for data, status in ((with_reversed(blocks, BLOCK_FIELDS["Q4_0"]), 0), (blocks, 1)):
        artefact = project.write("a.bin", b"odd" + NORM.byteswap().tobytes() + data.tobytes())
        assert api.audit(artefact, "le.gguf", "s390x").exit_status == status


def test_a_type_that_is_not_known_is_named(project, api):
    for order in ("little", "big"):
        write(f"{order}.gguf", order, {"IQ2_XXS": blocks_of("IQ2_XXS"), "Q4_0": blocks_of("Q4_0")})
        gguf.GGUFReader(f"{order}.gguf", "r+").tensors[-1].field.parts[4][0] = 200
    report = api.audit("big.gguf", "little.gguf")
    assert report.exit_status == 3
    assert all(name in " ".join(report.notes) for name in ("the type IQ2_XXS", "the type number 200"))


def test_a_badly_converted_file_does_not_vouch_for_itself(project, api):
    write("be.gguf", "big", {"Q8_0": blocks_of("Q8_0", 2048)})
    report = api.audit("be.gguf", "be.gguf")
    assert (report.exit_status, "not in the byte order of its header" in report.notes[-1]) == (3, True)


def test_one_shard_of_weights_stands_for_all(project, api):
    write("le.gguf", "little", {"Q4_0": blocks_of("Q4_0")}, split_max_tensors=1)
    write("be.gguf", "big", {"Q4_0": blocks_of("Q4_0")}, split_max_tensors=1)
    shards = sorted(Path().glob("be-*.gguf"))
    assert api.audit(shards[0], "le-00001-of-00002.gguf").exit_status == 3
    assert list(findings(api.audit(shards, "le-00001-of-00002.gguf"))) == ["Q4_0"]


def test_a_damaged_file_is_refused(project, api, converted):
    whole = Path("be.gguf").read_bytes()
    count = (42).to_bytes(8, "big")
    for data in (*(whole[:end] for end in (4, 30, 200, 2000, -100)), whole.replace(count, count[::-1], 1)):
        project.write("bad.gguf", data)
        for files in (("bad.gguf", "le.gguf"), ("le.gguf", "bad.gguf")):
            with pytest.raises(UsageError, match=r"bad\.gguf.*cut short"):
                api.audit(*files)
