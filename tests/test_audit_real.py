"""The audit of published models: as a hub's cache stores them, and as llama.cpp quantizes one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (gives numpy the bfloat16 that safetensors asks for)
import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnx import numpy_helper

pytestmark = pytest.mark.slow

VICTIMS = int(os.environ.get("ENDIFF_TEST_VICTIMS", "8"))  # long arrays of each model that are reversed, and short ones
MODELS = [
    ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    ("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"),
    ("timm/resnet18.a1_in1k", "model.safetensors"),
]
LLAMA_NAMES = {
    "model.embed_tokens": "token_embd", "model.norm": "output_norm", "model.layers": "blk",
    "input_layernorm": "attn_norm", "post_attention_layernorm": "ffn_norm", "self_attn.o_proj": "attn_output",
    "self_attn.": "attn_", "mlp.": "ffn_", "_proj": "",
}  # fmt: skip


def output_of(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    output_of(sys.executable, "-m", "venv", folder)
    output_of(folder / "bin/pip", "install", "-q", "huggingface_hub")
    script = "import sys, huggingface_hub; print(huggingface_hub.hf_hub_download(*sys.argv[1:]))"
    return lambda *names: output_of(folder / "bin/python", "-c", script, *names).strip()


def arrays_in(path):
    if path.endswith(".safetensors"):
        return list(safetensors.numpy.load_file(path).values())
    graph = onnx.load(path).graph
    constants = [attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t")]
    return [numpy_helper.to_array(tensor) for tensor in (*graph.initializer, *constants)]


def write_big_endian(arrays, alignment, victim=None):
    with Path("a.bin").open("wb") as file:
        for number, array in enumerate(arrays):
            file.write(bytes(-file.tell() % (alignment or array.itemsize)))
            file.write((array if number == victim else array.byteswap()).tobytes())
    return "a.bin"


@pytest.mark.parametrize("model", MODELS, ids="/".join)
def test_a_right_file_passes_and_one_reversed_array_never_does(project, api, download, model):
    path, alignments, random = download(*model), (1, None, 16, 64), np.random.default_rng(0)
    arrays = arrays_in(path)
    for alignment in alignments:
        assert api.audit(write_big_endian(arrays, alignment), path, "s390x").exit_status == 0, alignment
    telling = [n for n in random.permutation(len(arrays)) if arrays[n].tobytes() != arrays[n].byteswap().tobytes()]
    distinct = list({arrays[number].tobytes(): number for number in telling}.values())
    long, short = ([n for n in distinct if (arrays[n].nbytes < 32) == is_short] for is_short in (False, True))
    for turn, victim in enumerate(long[:VICTIMS] + short[:VICTIMS]):
        report = api.audit(write_big_endian(arrays, alignments[turn % 4], victim), path, "s390x")
        assert report.exit_status in ((1,) if arrays[victim].nbytes > 256 else (1, 3)), (victim, turn)


@pytest.fixture(scope="module")
def quantized(tmp_path_factory, download):
    """SmolLM2 with Q4_K blocks where its rows are long enough for them, and Q8_0 elsewhere."""
    folder = tmp_path_factory.mktemp("llama")
    output_of("micromamba", "create", "-qy", "-p", folder / "env", "-c", "conda-forge", "llama.cpp=*=cpu*")
    writer = gguf.GGUFWriter(folder / "f16.gguf", "llama")
    sizes = {"block_count": 30, "context_length": 8192, "embedding_length": 576, "feed_forward_length": 1536}
    for key, size in (sizes | {"attention.head_count": 9, "attention.head_count_kv": 3}).items():
        writer.add_uint32(f"llama.{key}", size)
    writer.add_layer_norm_rms_eps(1e-5)
    source = download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    for name, array in safetensors.numpy.load_file(source).items():
        for old, new in LLAMA_NAMES.items():
            name = name.replace(old, new)
        writer.add_tensor(name, array.astype("f4" if array.ndim == 1 else "f2"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    quantize = (folder / "env/bin/llama-quantize", "--tensor-type", "ffn_down=q4_k")
    output_of(*quantize, folder / "f16.gguf", folder / "le.gguf", "Q8_0", "1")
    shutil.copy(folder / "le.gguf", folder / "be.gguf")
    output_of(sys.executable, "-m", "gguf.scripts.gguf_convert_endian", folder / "be.gguf", "big", input="YES\n")
    return folder / "le.gguf", folder / "be.gguf"


def test_a_converted_gguf_model_passes(project, api, quantized):
    little, big = quantized
    for report in (api.audit(big, little), api.audit(little, big)):
        sizes = report.extra["weight_bytes"]
        assert (report.exit_status, sizes["not_found"], sizes["right"] > 100_000_000) == (0, 0, True)


@pytest.mark.parametrize(
    ("type_name", "start", "width"), [("Q8_0", 0, 2), ("Q4_K", 0, 2), ("Q4_K", 2, 2), ("F32", 0, 4)]
)
def test_one_kind_of_field_left_unswapped_is_wrong(project, api, quantized, type_name, start, width):
    little, big = quantized
    reader = gguf.GGUFReader(shutil.copy(big, "bad.gguf"), "r+")
    tensors = [tensor for tensor in reader.tensors if tensor.tensor_type.name == type_name]
    for tensor in tensors:
        blocks = tensor.data.view("u1").reshape(-1, gguf.GGML_QUANT_SIZES[tensor.tensor_type][1])
        blocks[:, start : start + width] = blocks[:, start : start + width][:, ::-1].copy()
    [cell] = api.audit("bad.gguf", little).cells
    assert (cell.verdict, {finding.constant for finding in cell.findings}) == ("wrong", {t.name for t in tensors})
