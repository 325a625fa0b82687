"""`endiff audit` on real files of each format."""

import json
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


TABLE = np.arange(1001, 1065) * 7919
SPARSE = np.zeros((40, 40), "f4")
SPARSE.flat[TABLE % 1600] = RANDOM.normal(size=64)
INDICES = np.flatnonzero(SPARSE)
VALUES = SPARSE.flat[INDICES]


def status_beside_matrix(project, api, weights, data):
    return api.audit(project.write("a.bin", stored(MODEL["matrix"], "big") + data), weights, "sparc").exit_status


def save_onnx(nodes=(), functions=(), initializers=(), **graph):
    initializers = [numpy_helper.from_array(MODEL["matrix"], "matrix"), *initializers]
    model = helper.make_model(helper.make_graph(nodes, "g", [], [], initializers, **graph), functions=functions)
    onnx.save(model, "m.onnx")


def with_default(value):
    default = helper.make_attribute("table", value)
    return {"functions": [helper.make_function("my", "f", [], [], [], [], attribute_protos=[default])]}


@pytest.mark.parametrize(
    "parts",
    [
        {"nodes": [helper.make_node("LabelEncoder", [], ["y"], domain="ai.onnx.ml", keys_int64s=TABLE.tolist())]},
        {"nodes": [helper.make_node("Mine", [], ["y"], domain="my", table=TABLE.tolist())]},
        with_default(TABLE.tolist()),
        with_default(numpy_helper.from_array(TABLE)),
        with_default([numpy_helper.from_array(TABLE)]),
    ],
)
def test_tables_in_onnx_attributes(project, api, parts):
    save_onnx(**parts)
    datas = (stored(TABLE, "big"), stored(TABLE, "little"), b"")
    assert [status_beside_matrix(project, api, "m.onnx", data) for data in datas] == [0, 1, 3]


def test_a_setting_may_be_absent_and_not_reversed(project, api):
    save_onnx([helper.make_node("Conv", [], ["y"], pads=[1, 2, 1, 2])])
    assert status_beside_matrix(project, api, "m.onnx", b"") == 0
    assert status_beside_matrix(project, api, "m.onnx", stored(np.array([1, 2, 1, 2]), "little")) == 1


@pytest.mark.parametrize("place", ["initializer", "attribute", "mlir"])
def test_a_sparse_tensor_is_stored_whole_or_as_values_and_indices(project, api, place):
    indices, weights = INDICES, "m.onnx"
    sparse = helper.make_sparse_tensor(numpy_helper.from_array(VALUES, "s"), numpy_helper.from_array(indices), [40, 40])
    if place == "initializer":
        save_onnx(sparse_initializer=[sparse])
    elif place == "attribute":
        save_onnx([helper.make_node("Mine", [], ["y"], domain="my", tables=[sparse])])
    else:
        indices = np.argwhere(SPARSE)
        weights = with_matrix(project, f"x.g @s = sparse<{indices.tolist()}, {hexed(VALUES)}> : tensor<40x40xf32>")
    expected = {
        stored(SPARSE, "big"): 0,
        stored(SPARSE, "little"): 1,
        stored(VALUES, "big") + stored(indices, "big"): 0,
        stored(VALUES, "big") + stored(indices, "little"): 1,
        stored(VALUES, "little") + stored(indices, "big"): 1,
        stored(VALUES, "big"): 3,
    }
    assert [status_beside_matrix(project, api, weights, data) for data in expected] == list(expected.values())


def hexed(array, start=""):
    return f'"0x{start}{array.tobytes().hex()}"'


def with_matrix(project, text):
    return project.write("m.mlir", f"x.g @matrix = dense<{hexed(MODEL['matrix'])}> : tensor<20x30xf32>\n{text}\n")


LISTED = ", ".join(map(str, TABLE))
BLOB = f"\n{{-# dialect_resources: {{builtin: {{blob: {hexed(TABLE, '08000000')}}}}} #-}}"
IN_MLIR = {
    "array": f'"x.op"() {{table = array<i64: {LISTED}>}} : () -> ()',
    "list": f'"x.op"() {{table = [{LISTED}]}} : () -> ()',
    "typed list": f"x.op #x.table<[{LISTED.replace(',', ' : i64,')} : i64]>",
    "wrapped array": f"x.g @t = #x.table<keys = array<i64: {LISTED}>>",
    "wrapped twice": f"x.g @t = #x.a<1, {{k = #x.b<[dense<[{LISTED}]> : tensor<64xi64>]>}}>",
    "wrapped alias": f"!t = tensor<64xi64>\n#t = dense<{hexed(TABLE)}> : !t\nx.g @t = #x.a<#t> : tensor<64xi64>",
    "wrapped blob": f"x.g @t = #x.a<dense_resource<blob> : tensor<64xi64>>{BLOB}",
}
UNREADABLE_IN_MLIR = {
    "parameter": 'x.g @t = #stream.parameter.named<"model"::"t"> : tensor<64xi64>',
    "hex": f"x.g @t = #x.packed<{hexed(TABLE)}>",
    "bare numbers": f"x.g @t = #x.table<{LISTED}>",
    "quoted": f'x.g @t = #x<"dense<[{LISTED}]> : tensor<64xi64>">',
    "quantized": f"x.g @t = dense<{hexed(TABLE)}> : tensor<256x!quant.uniform<i16:f32, 0.5>>",
    "untyped blob": f"x.g @t = #x.data<blob>{BLOB}",
}


@pytest.mark.parametrize("kind", IN_MLIR)
def test_arrays_anywhere_in_mlir(project, api, kind):
    weights = with_matrix(project, IN_MLIR[kind])
    datas = (stored(TABLE, "big"), stored(TABLE, "little"), b"")
    assert [status_beside_matrix(project, api, weights, data) for data in datas] == [0, 1, 3]


@pytest.mark.parametrize("kind", UNREADABLE_IN_MLIR)
def test_what_cannot_be_read_in_mlir_is_listed_and_not_found(project, api, kind):
    weights = with_matrix(project, UNREADABLE_IN_MLIR[kind])
    report = api.audit(project.write("a.bin", stored(MODEL["matrix"], "big")), weights, "sparc")
    assert (report.exit_status, report.notes[-1].startswith("Not read, as")) == (3, True)


def test_the_syntax_of_mlir_is_no_weight(project, api):
    text = f"""// dense<[{LISTED}]> : tensor<64xi64>
    %0 = vector.shuffle %a, %b {list(range(32))} : vector<16xf32>, vector<16xf32>
    %1 = x.op %0[1, 2] {{s = array<i64: 1, 1, 1, 1>, m = #x.config<tiles = [[4, 8], [1]]>, n = "array<i64: 1>"}}
    x.g @names = dense<["a", "b"]> : tensor<2x!tf_type.string>
    x.g @zeros = #util.byte_pattern<0> : tensor<64xf32>
    llvm.func @f(!llvm.struct<(array<4 x i8>)>)"""
    assert status_beside_matrix(project, api, with_matrix(project, text), b"") == 0


def test_an_unknown_type_is_named_and_not_found(project, api):
    np.savez("m.npz", matrix=MODEL["matrix"], when=TABLE.astype("M8[s]"))
    save_onnx(initializers=[onnx.TensorProto(name="new", data_type=99, dims=[4], raw_data=bytes(range(16)))])
    artefact = project.write("a.bin", stored(MODEL["matrix"], "big"))
    for weights, type_ in (("m.npz", "datetime64[s]"), ("m.onnx", "number 99")):
        report = api.audit(artefact, weights, "sparc")
        assert (report.exit_status, f"does not know the type {type_}" in report.notes[-1]) == (3, True)


def test_the_fields_of_numpy_records(project, api):
    blocks = np.zeros(64, [("scale", "<f2"), ("values", "i1", 32)])
    blocks["scale"], blocks["values"] = RANDOM.uniform(0.01, 0.02, 64), RANDOM.integers(-127, 127, (64, 32))
    for saved in (blocks, blocks.astype(blocks.dtype.newbyteorder(">"))):
        np.savez("m.npz", matrix=MODEL["matrix"], blocks=saved)
        assert [status_beside_matrix(project, api, "m.npz", stored(blocks, o)) for o in ("big", "little")] == [0, 1]


def move_behind_links(folder):
    Path("blobs").mkdir()
    for number, path in enumerate(sorted(Path(folder).iterdir())):
        path.rename(f"blobs/{number}")
        path.symlink_to(f"../blobs/{number}")


def write_shards():
    Path("snapshot").mkdir()
    places = {name: f"m-0000{number}-of-00002.safetensors" for number, name in enumerate(MODEL, 1)}
    for name, shard in places.items():
        safetensors.numpy.save_file({name: MODEL[name]}, f"snapshot/{shard}")
    Path("snapshot/m.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return "snapshot/m.safetensors.index.json"


def test_models_as_a_hub_stores_them(project, api):
    index = write_shards()
    WRITERS["external.onnx"]("snapshot/m.onnx")
    move_behind_links("snapshot")
    Path("mine.onnx").symlink_to("snapshot/m.onnx")
    for weights in (index, "snapshot/m.onnx", "mine.onnx", [index, *Path("snapshot").glob("*.safetensors")]):
        report = api.audit(project.write("a.bin", packed("big")), weights, "sparc")
        assert (report.exit_status, report.extra["weight_bytes"]["right"], report.warnings) == (0, 2432, ())
        assert wrong(api.audit(project.write("a.bin", packed("little")), weights, "sparc")) == set(MODEL)


def test_a_sharded_model_that_is_not_whole(project, api):
    index, artefact = write_shards(), project.write("a.bin", packed("big"))
    first, second = sorted(Path("snapshot").glob("*.safetensors"))
    assert "1 of the 2 files" in api.audit(artefact, first, "sparc").warnings[0]
    safetensors.numpy.save_file({"other": MODEL["ids"]}, second)
    assert api.audit(artefact, index, "sparc").exit_status == 3
    second.unlink()
    with pytest.raises(UsageError, match=f"{second} does not exist"):
        api.audit(artefact, index, "sparc")
    for text, message in (
        ("{", "not valid JSON"),
        ("[]", "no weight_map"),
        ('{"weight_map": {"a": "../a"}}', "outside"),
    ):
        with pytest.raises(UsageError, match=message):
            api.audit(artefact, project.write(index, text), "sparc")


def test_a_git_lfs_pointer_is_named(project, api):
    index, artefact = write_shards(), project.write("a.bin", packed("big"))
    WRITERS["external.onnx"]("m.onnx")
    for name in ("m.data", "snapshot/m-00002-of-00002.safetensors", "m.gguf", "b.bin"):
        project.write(name, f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 2432\n")
    for artefacts, weights in ((artefact, "m.onnx"), (artefact, index), (artefact, "m.gguf"), ("b.bin", "m.onnx")):
        with pytest.raises(UsageError, match="Git LFS pointer"):
            api.audit(artefacts, weights, "sparc")
