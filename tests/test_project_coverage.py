"""The gate counts a project's changed lines, and sharpens its tests to reach those that handle raw bytes."""

import json

import pytest
from test_example import edit, example  # noqa: F401

pytestmark = pytest.mark.slow
CHOICE = "fastCopy ? copyFast(source) : copy(source);"
LARGE = """copy(source);
      if (source.getNumElements() * 4 > 1024) {
        const char *raw = source.getRawData().data();
        for (size_t at = 0; at < entries.size(); ++at)
          entries[at] = llvm::support::endian::READ(raw + 4 * at);
      }"""


@pytest.fixture
def changed(example):  # noqa: F811
    def change(read):
        edit(example.folder / "lib/Lower.cpp", CHOICE, "copy(source);")
        example.commit()
        edit(example.folder / "lib/Lower.cpp", "= copy(source);", "= " + LARGE.replace("READ", read))
        return example

    return change


def test_a_branch_for_large_tensors_that_no_test_has_is_caught(changed):
    run = changed("read32le").run("gate", "--base", "HEAD")
    assert run.status == 1, run.out + run.err
    failing = [cell for cell in run.cells if cell["failure"]]
    assert failing
    assert all(cell["unplanned"] and cell["hosts"] == ["s390x"] for cell in failing)
    assert all(cell["findings"][0]["constant"].startswith("@") for cell in failing)


def test_a_right_branch_is_proved_and_shards_join_their_lines(changed):
    project = changed("read<int32_t, llvm::endianness::native>")
    assert project.check().status == 0  # its objects count no lines, and must not serve the gate
    whole = project.run("gate", "--base", "HEAD")
    assert whole.status == 0, whole.out + whole.err
    assert {line["ran_on"] for line in whole.report["changed_lines"]} == {"big"}
    for shard in ("1", "2"):
        part = project.run("gate", "--base", "HEAD", "--shard", f"{shard}/2")
        project.write(f"{shard}.json", json.dumps(part.report))
    merged = project.run("merge", "1.json", "2.json")
    assert (merged.status, merged.report["changed_lines"]) == (0, whole.report["changed_lines"])
