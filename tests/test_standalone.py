"""LLVM's own template project, taken as it is. The first build is long."""

import shutil

import pytest
from endiff.toolchains.built.registry import work_folder
from processes import run_endiff
from upstream import source_tree

pytestmark = pytest.mark.slow

NAME = "project-standalone-dialect"
HOURS = 2 * 3600
PASS = "lib/Standalone/StandalonePasses.cpp"
START = "  void runOnOperation() final {\n"
BY_VALUE = """
      size_t at = 0;
      for (int32_t word : words.getValues<int32_t>())
        for (int shift : {0, 8, 16, 24})
          bytes[at++] = word >> shift;
"""
BY_MEMCPY = "\n      memcpy(bytes.data(), words.getRawData().data(), bytes.size());\n"
PACKING = f"""
    Operation *top = getOperation();
    if (auto words = top->getAttrOfType<DenseElementsAttr>("c.words")) {{
      SmallVector<int8_t> bytes(4 * words.size());{BY_VALUE}
      top->setAttr("c.bytes", DenseI8ArrayAttr::get(&getContext(), bytes));
      top->removeAttr("c.words");
    }}
"""
PACKING_TEST = """// RUN: standalone-opt %s --standalone-switch-bar-foo
module attributes {c.words = dense<[7, 70000]> : tensor<2xi32>} {}
"""


def edit(project, old, new):
    text = (project.folder / PASS).read_text()
    assert old in text
    project.write(PASS, text.replace(old, new))


def kept_objects():
    return {*work_folder(NAME).glob("*/objects/*")}


def test_init_check_and_a_gate_that_compiles_only_the_change(project):
    shutil.copytree(source_tree() / "mlir/examples/standalone", project.folder, dirs_exist_ok=True)
    project.commit()
    assert run_endiff("init").returncode == 0
    run = project.check(timeout=HOURS)
    assert run.status == 0, run.out + run.err
    assert project.git("status", "--porcelain") == b"?? endiff.yaml\n"
    ran = {cell["case"].rpartition("/")[2] for cell in run.cells if cell["verdict"] != "skipped"}
    assert {"dummy.mlir", "standalone-pass-plugin.mlir", "standalone-plugin.mlir"} <= ran

    # The folder's name makes this text new, whatever earlier runs of this test have left in the cache.
    edit(project, START, f'{START}    (void)"{project.folder}";{PACKING}')
    project.write("test/Standalone/pack.mlir", PACKING_TEST)
    project.commit()
    run = project.check(timeout=HOURS)
    assert run.status == 0, run.out + run.err

    before = kept_objects()
    project.git("checkout", "-qb", "faster")
    edit(project, BY_VALUE, BY_MEMCPY)
    project.commit()
    run = project.run("gate", "--base", "HEAD~", timeout=HOURS)
    assert run.status == 1, run.out + run.err
    changed = [(cell["case"], cell["hosts"], cell["change"]) for cell in run.cells if cell["change"]]
    assert changed[0] == ("test/Standalone/pack.mlir", ["s390x"], "new")
    assert [change for _, _, change in changed].count("new") == 1
    assert len(kept_objects() - before) == 2  # the edited file, for each host
