"""`endiff audit` on real files of each format."""

import pickle
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors.numpy
from endiff.errors import UsageError
from onnx import helper, numpy_helper
from processes import ENDIFF

RANDOM = np.random.default_rng(0)
MODEL = {"matrix": RANDOM.normal(size=(20, 30)).astype("f4"), "ids": np.array([1, 2, 3, 4])}


def stored(array, order):
    return array.byteswap().tobytes() if order == "big" else array.tobytes()


def packed(order):
    return b"".join(stored(array, order) for array in MODEL.values())


def write_onnx(path, **options):
    constant = helper.make_node("Constant", [], ["ids"], value=numpy_helper.from_array(MODEL["ids"]))
    branch = helper.make_node("If", ["c"], ["y"], then_branch=helper.make_graph([constant], "then", [], []))
    graph = helper.make_graph([branch], "g", [], [], [numpy_helper.from_array(MODEL["matrix"], "matrix")])
    onnx.save(helper.make_model(graph), path, **options)


def write_mlir(path):
    Path(path).write_text(
        f'util.global private @matrix = dense<"0x{MODEL["matrix"].tobytes().hex()}"> : tensor<20x30xf32>\n'
        "%0 = torch.vtensor.literal(dense_resource<ids> : tensor<4xsi64>) : !torch.vtensor<[4],si64>\n"
        f'{{-# dialect_resources: {{builtin: {{ids: "0x08000000{MODEL["ids"].tobytes().hex()}"}}}} #-}}\n'
    )


WRITERS = {
    "m.onnx": write_onnx,
    "external.onnx": lambda path: write_onnx(path, save_as_external_data=True, location="m.data", size_threshold=0),
    "m.safetensors": lambda path: safetensors.numpy.save_file(MODEL, path),
    "m.npz": lambda path: np.savez_compressed(path, **MODEL),
    "big-endian.npz": lambda path: np.savez(path, **{n: a.astype(a.dtype.newbyteorder(">")) for n, a in MODEL.items()}),
    "m.mlir": write_mlir,
}


def wrong(report):
    return {finding.constant.lstrip("@") for cell in report.cells for finding in cell.findings}


@pytest.fixture(scope="module")
def sparc_object(tmp_path_factory):
    """The matrix as a string of little-endian bytes, and the ids typed."""
    text = "".join(f"\\{byte:02X}" for byte in MODEL["matrix"].tobytes())
    module = f'@ids = constant [4 x i64] [i64 1, i64 2, i64 3, i64 4]\n@w = constant [2400 x i8] c"{text}"\n'
    argv = [*ENDIFF, "exec", "--target", "sparc", "llc", "-filetype=obj", "-o", "-"]
    return subprocess.run(argv, input=module.encode(), check=True, stdout=subprocess.PIPE).stdout


def archive_of(member):
    return b"!<arch>\n" + b"m.o/".ljust(48) + str(len(member)).encode().ljust(10) + b"`\n" + member


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_of_weights(project, api, name):
    WRITERS[name](name)
    assert api.audit(project.write("right.bin", packed("big")), name, "sparc").exit_status == 0
    assert wrong(api.audit(project.write("raw.bin", packed("little")), name, "sparc")) == set(MODEL)


def test_bfloat16(project, api):
    array = MODEL["matrix"].astype(ml_dtypes.bfloat16)
    safetensors.numpy.save_file({"half": array}, "m.safetensors")
    np.save("half.npy", array)
    for name in ("m.safetensors", "half.npy"):
        assert wrong(api.audit(project.write("raw.bin", array.tobytes()), name, "mips")) == {"half"}


def test_the_command_reports_the_place_in_an_object_file(project, sparc_object):
    project.write("m.o", sparc_object)
    for name, array in MODEL.items():
        np.save(name, array)
    run = project.run("audit", "m.o", "--weights", "ids.npy", "matrix.npy", "--html", "r.html", "--junit", "r.xml")
    [cell] = run.cells
    [finding] = cell["findings"]
    assert (run.status, cell["hosts"], cell["compared"], finding["constant"]) == (1, [], 604, "matrix")
    assert finding["offset"] == sparc_object.index(MODEL["matrix"].tobytes())
    assert all(".rodata (w)" in text for text in (run.out, Path("r.html").read_text(), Path("r.xml").read_text()))
    assert cell["command"] == "endiff audit m.o --weights ids.npy matrix.npy"


def test_a_library_gives_its_members_order_to_a_side_file(project, api, sparc_object):
    extra = MODEL["matrix"] + 1
    np.savez("m.npz", ids=MODEL["ids"], extra=extra)
    files = [project.write("libm.a", archive_of(sparc_object)), project.write("side.bin", stored(extra, "big"))]
    assert [cell.verdict for cell in api.audit(files, "m.npz").cells] == ["pass", "pass"]
    assert api.audit(files[0], "m.npz").exit_status == 3
    project.write("side.bin", stored(extra, "little"))
    assert [cell.verdict for cell in api.audit(files, "m.npz").cells] == ["pass", "wrong"]


def test_an_elided_resource_is_never_right(project, api):
    write_mlir("m.mlir")
    project.write("gone.mlir", "%0 = arith.constant dense_resource<__elided__> : tensor<64xf32>\n")
    assert api.audit(project.write("a.bin", packed("big")), ["m.mlir", "gone.mlir"], "sparc").exit_status == 3


@pytest.mark.parametrize("name", WRITERS)
def test_cut_empty_and_mistaken_weights_are_refused(project, api, name, sparc_object):
    WRITERS[name](name)
    whole, artefact = Path(name).read_bytes(), project.write("m.o", sparc_object)
    for data in (whole[: len(whole) // 2], b"", sparc_object, pickle.dumps(MODEL)):
        project.write(name, data)
        with pytest.raises(UsageError, match=name):
            api.audit(artefact, name)


def test_no_pickle_is_loaded(project, api):
    artefact = project.write("a.bin", packed("big"))
    np.save("objects.npy", np.array([MODEL], object))
    for name in ("objects.npy", project.write("m.pt", pickle.dumps(MODEL))):
        with pytest.raises(UsageError, match="pickle"):
            api.audit(artefact, name, "sparc")


def test_lost_external_data_is_named(project, api):
    WRITERS["external.onnx"]("m.onnx")
    project.write("m.data", b"cut")
    with pytest.raises(UsageError, match="external data of matrix"):
        api.audit(project.write("a.bin", packed("big")), "m.onnx", "sparc")


def test_cut_empty_and_mistaken_artefacts_are_refused(project, api, sparc_object):
    np.savez("m.npz", **MODEL)
    refused = [(b"", None, "is empty"), (packed("big"), None, "--target"), (sparc_object, "i386", "is little-endian")]
    refused += [(sparc_object[:end], None, "cut short") for end in (10, 60, 2000, -1)]
    refused.append((archive_of(sparc_object)[:-9], None, "cut short"))
    for data, target, message in refused:
        with pytest.raises(UsageError, match=message):
            api.audit(project.write("a.o", data), "m.npz", target)
    with pytest.raises(UsageError, match="percentage"):
        api.audit(project.write("a.o", sparc_object), "m.npz", min_found=float("nan"))
