"""Real models and front ends. They are fetched into a virtual environment of their own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from processes import ENDIFF
from projects import NATIVE

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(1)
LAYER = {"weight": RANDOM.normal(size=(256, 128)).astype("f4"), "bias": RANDOM.normal(size=128).astype("f4")}
ELEMENTS = sum(array.size for array in LAYER.values())
JAX = """
import jax, numpy
layer = dict(numpy.load("layer.npz"))
model = jax.jit(lambda x: jax.nn.softmax(x @ layer["weight"] + layer["bias"]))
print(model.lower(numpy.zeros((4, 256), "f4")).as_text())
"""
MINILM = "import huggingface_hub as hub; print(hub.hf_hub_download('Xenova/all-MiniLM-L6-v2', 'onnx/model.onnx'))"


def output_of(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def front_ends(tmp_path_factory):
    """The folder of their programs. ENDIFF_TEST_FRONT_ENDS names an environment that has them already."""
    if ready := os.environ.get("ENDIFF_TEST_FRONT_ENDS"):
        return Path(ready, "bin")
    folder = tmp_path_factory.mktemp("front-ends")
    output_of(sys.executable, "-m", "venv", folder)
    output_of(folder / "bin/pip", "install", "-q", "jax", "iree-base-compiler", "onnx", "huggingface_hub")
    return folder / "bin"


def compile_for_sparc(strategy):
    lower = f"--pass-pipeline=builtin.module(krnl-model-lower{{strategy={strategy} target-order=big}})"
    data = output_of(*ENDIFF, "exec", "--krnl-model", "mlir-opt", "--allow-unregistered-dialect", "krnl.mlir", lower)
    data = output_of(*ENDIFF, "exec", "mlir-translate", "--mlir-to-llvmir", input=data)
    output_of(*ENDIFF, "exec", "--target", "sparc", "llc", "-filetype=obj", "-o", f"{strategy}.o", input=data)


def test_minilm_in_a_sparc_object(project, front_ends):
    path = output_of(front_ends / "python", "-c", MINILM, text=True).strip()
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    with Path("krnl.mlir").open("w") as file:
        for number, array in enumerate(arrays.values()):
            shape = (
                "".join(f"{extent}x" for extent in array.shape) + {"float32": "f32", "int64": "i64"}[array.dtype.name]
            )
            value = f'dense<"0x{array.tobytes().hex()}"> : tensor<{shape}>'
            file.write(f'"krnl.global"() {{name = "constant_{number}", value = {value}}} : () -> memref<{shape}>\n')
    compile_for_sparc("raw")
    compile_for_sparc("little-endian-blobs")

    [raw] = project.run("audit", "raw.o", "--weights", path).cells
    assert sorted(finding["constant"] for finding in raw["findings"]) == sorted(arrays)
    assert project.run("audit", "little-endian-blobs.o", "--weights", path).status == 0

    name = list(arrays)[50]
    right = Path("little-endian-blobs.o").read_bytes()
    project.write("one.o", right.replace(arrays[name].byteswap().tobytes(), arrays[name].tobytes()))
    [one] = project.run("audit", "one.o", "--weights", path).cells
    assert [finding["constant"] for finding in one["findings"]] == [name]


@pytest.fixture
def imported(project, front_ends):
    """The layer as layer.onnx, and as IREE imports it."""
    nodes = [helper.make_node("MatMul", ["x", "weight"], ["a"]), helper.make_node("Add", ["a", "bias"], ["y"])]
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [4, size]) for n, size in (("x", 256), ("y", 128)))
    graph = helper.make_graph(nodes, "layer", [x], [y], [numpy_helper.from_array(a, n) for n, a in LAYER.items()])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), "layer.onnx")
    output_of(front_ends / "iree-import-onnx", "layer.onnx", "-o", "layer.mlir")
    return "layer.mlir"


def test_iree_leaves_weights_little_endian_for_a_big_endian_target(project, front_ends, imported):
    device = ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu")
    target = ("--iree-llvmcpu-target-triple=aarch64_be-unknown-linux-gnu", "--iree-llvmcpu-target-cpu=generic")
    output_of(front_ends / "iree-compile", imported, *device, *target, "-o", "layer.vmfb")
    [cell] = project.run("audit", "layer.vmfb", "--weights", "layer.onnx", "--target", "aarch64_be").cells
    assert {finding["constant"] for finding in cell["findings"]} == set(LAYER)


def test_the_probes_find_the_resource_fault_in_what_iree_imports(project, imported):
    cells = {cell["id"].partition("::")[2]: cell for cell in project.check(imported).cells}
    assert cells["hex[s390x]"]["compared"] >= ELEMENTS
    assert cells[f"read-blobs[{NATIVE}]"]["verdict"] == "pass"
    assert {finding["constant"] for finding in cells["read-blobs[s390x]"]["findings"]} == {"@weight", "@bias"}


def test_the_probes_compare_every_weight_that_jax_prints(project, front_ends):
    np.savez("layer.npz", **LAYER)
    project.write("layer.mlir", output_of(front_ends / "python", "-c", JAX))
    [cell] = project.check("layer.mlir", "--cell", "hex[s390x]").cells
    assert cell["verdict"] == "pass"
    assert cell["compared"] >= ELEMENTS
