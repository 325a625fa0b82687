"""Which source a release comes from, against a mirror on loopback whose tools are stand-ins."""

import functools
import subprocess
import tempfile

import pytest
from archive import Signer, package, tool_packages
from endiff import releases
from endiff.config.tools import ToolSettings
from endiff.config.yamlfile import load_text
from endiff.errors import ToolchainError, UsageError
from endiff.platforms import HOSTS, native
from endiff.toolchains.debian import recipes
from endiff.toolchains.debian.trees import TreeRecipe, open_debian
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff

S390X, OLD, NEW = HOSTS["s390x"], "1:19.1.7-3", "1:19.1.7-22"


@pytest.fixture(scope="module")
def s390x_files():
    """A real program for s390x, with its loader. It is never run."""
    with open_debian() as debian:
        root = debian.tree(recipes.mlir_tree(S390X, 19)).root
    return recipes.llvm_program(root, 19, "llvm-as").read_bytes(), (root / recipes.LOADER).read_bytes()


@pytest.fixture(scope="module")
def tools_for(s390x_files):
    @functools.cache
    def tools_for(host, version, mlir=19):
        if host == "native":
            return tool_packages(version, mlir)
        program, loader = s390x_files
        files = {f"usr/lib/llvm-{mlir}/bin/mlir-opt": program, "usr/lib/ld64.so.1": loader}  # a merged /usr
        return tool_packages(version, mlir, "s390x", files)

    return tools_for


@pytest.fixture
def publish(tools_for, mirror, signer):
    mirror.files.clear()

    def publish(suite, native=None, s390x=None, more=(), mlir=19, prefix="debian", signer=signer):
        versions = {"native": native, "s390x": s390x}
        packages = [each for host, version in versions.items() if version for each in tools_for(host, version, mlir)]
        mirror.files |= signer.publish(prefix, suite, [*packages, *more])

    return publish


def fetched(*hosts, mlir=19, **options):
    """The suite and version of each host's tools."""
    with open_debian(hosts=hosts, **options) as debian:
        trees = debian.trees(*(recipes.mlir_tree(host, mlir) for host in hosts))
    return [(tree.facts["suite"], tree.facts["version"]) for tree in trees]


def native_origin(tmp_path, text="", **options):
    settings = load_text(text, ToolSettings, "endiff.yaml", tmp_path)
    with open_toolbox(settings, scratch=tmp_path, inputs=(), **options) as toolbox:
        return toolbox.toolchain("native").origin


def test_the_most_stable_suite_is_taken_and_no_other_is_asked(publish, mirror):
    publish("bookworm", OLD, f"{OLD}+b1")
    publish("trixie", NEW, NEW)
    assert fetched(native(), S390X) == [("bookworm", OLD), ("bookworm", f"{OLD}+b1")]
    assert not any("trixie" in path for path in mirror.requests)


@pytest.mark.parametrize("fault", ["no s390x", "no index", "a file is gone", "versions differ"])
def test_both_hosts_move_to_the_next_suite(publish, mirror, fault):
    publish("bookworm", OLD, {"no s390x": None, "versions differ": "1:19.1.7-2"}.get(fault, OLD))
    publish("trixie", NEW, NEW)
    gone = {"no index": "bookworm/main/binary-s390x", "a file is gone": "bookworm/s390x/libmlir-19"}.get(fault)
    mirror.files = {path: data for path, data in mirror.files.items() if not gone or gone not in path}
    assert fetched(native(), S390X) == [("trixie", NEW)] * 2


def test_a_run_for_one_host_chooses_with_the_other_in_mind(publish):
    publish("bookworm", OLD)
    publish("sid", NEW, NEW)
    assert fetched(native()) == fetched(S390X) == [("sid", NEW)]


def test_a_mirror_without_s390x_says_so_before_anything_is_fetched(publish, mirror, tmp_path):
    publish("bookworm", OLD)
    publish("trixie", NEW)
    mirror.flowing.clear()  # a download of the tools would never end
    (tmp_path / "a.mlir").write_text("// RUN: mlir-opt %s\n")
    result = run_endiff("check", "a.mlir", timeout=300)
    said = " ".join((result.stdout + result.stderr).split())
    assert result.returncode == 3
    for words in (
        f"cannot get MLIR 19 for s390x and {native().name}",
        "Debian bookworm: it has no s390x packages",
        "Debian trixie: it has no s390x packages",
        "Debian sid: the mirror does not have this suite",
        "ENDIFF_MIRROR",
    ):
        assert words in said


def test_tools_stay_until_they_are_updated(publish, mirror, tmp_path):
    headers = TreeRecipe("headers", "headers", native().debian, ("llvm-19-dev",), release=19)

    def headers_version():
        with open_debian() as debian:
            return debian.tree(headers).facts["version"]

    publish("bookworm", OLD, OLD, more=[package("llvm-19-dev", {"a.h": b""}, OLD)])
    assert (native_origin(tmp_path), headers_version()) == (f"Debian bookworm, {OLD}", OLD)
    later = "1:19.1.8-1"
    publish("bookworm", later, later, more=[package("llvm-19-dev", {"a.h": b""}, later)])
    mirror.requests.clear()
    assert (native_origin(tmp_path), headers_version()) == (f"Debian bookworm, {OLD}", OLD)
    assert mirror.requests == []
    with pytest.raises(ToolchainError, match=rf"(?s)at {OLD}, the version in use.*it has {later}.*--update"):
        fetched(S390X)
    assert native_origin(tmp_path, update=True) == f"Debian bookworm, {later}"
    assert (fetched(S390X), headers_version()) == ([("bookworm", later)], later)


def test_a_failed_update_keeps_the_tools(publish, mirror, tmp_path):
    publish("bookworm", OLD, OLD)
    native_origin(tmp_path)
    mirror.files.clear()
    with pytest.raises(ToolchainError, match="does not have this suite"):
        native_origin(tmp_path, update=True)
    assert native_origin(tmp_path) == f"Debian bookworm, {OLD}"


def test_backports_stand_on_their_suite(publish):
    version = "1:21.1.8-3~bpo13+2"
    publish("trixie", OLD, OLD)
    publish("trixie-backports", version, version, mlir=21)
    assert fetched(native(), S390X, mlir=21) == [("trixie-backports", version)] * 2


def test_packages_that_hold_another_hosts_programs_are_refused(publish):
    publish("bookworm", OLD, more=tool_packages(OLD, 19, "s390x"))
    with pytest.raises(ToolchainError, match="not a program for s390x"):
        fetched(S390X)


@pytest.fixture(scope="module")
def other_signer():
    with tempfile.TemporaryDirectory() as home:
        yield Signer(home)
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


def test_a_named_repository_gives_a_release_that_the_table_lacks(publish, mirror, signer, other_signer, tmp_path):
    mlir = releases.LATEST + 7
    version = f"1:{mlir}~++20261220+0a1b2c-1~exp1"
    publish("bookworm", OLD, OLD)
    publish("nightly", version, version, mlir=mlir, prefix="llvm", signer=other_signer)
    text = f"mlir: {mlir}\nrepositories:\n  {mlir}: {{url: {mirror.address}/llvm/, suite: nightly, key: our key}}\n"
    with pytest.raises(UsageError, match="cannot read the key"):
        native_origin(tmp_path, text)
    (tmp_path / "our key").write_bytes(signer.keyring.read_bytes())
    with pytest.raises(ToolchainError, match=r"(?s)not signed by a key that endiff trusts.*our key"):
        native_origin(tmp_path, text)
    armoured = subprocess.check_output([*other_signer.gpg, "--export", "--armor"])
    (tmp_path / "our key").write_bytes(b"\xef\xbb\xbf" + armoured.replace(b"\n", b"\r\n"))
    assert native_origin(tmp_path, text) == f"{mirror.address}/llvm/ nightly, {version}"
    (tmp_path / "endiff.yaml").write_text(text)
    assert run_endiff("exec", "mlir-opt", "hello").stdout == "hello\n"


def test_each_key_counts_for_its_own_archive_alone(publish, mirror, other_signer, tmp_path):
    text = f"repositories:\n  19: {{url: {mirror.address}/llvm, suite: nightly, key: {other_signer.keyring}}}\n"
    publish("bookworm", OLD, OLD)
    publish("nightly", NEW, NEW, prefix="llvm")
    with pytest.raises(ToolchainError, match="not signed"):
        native_origin(tmp_path, text)
    publish("bookworm", OLD, OLD, signer=other_signer)
    publish("nightly", NEW, NEW, prefix="llvm", signer=other_signer)
    with pytest.raises(ToolchainError, match="not signed"):
        native_origin(tmp_path, text)


def test_a_repository_is_never_replaced_by_debian(publish, mirror, signer, tmp_path):
    text = f"repositories:\n  19: {{url: {mirror.address}/llvm, suite: nightly, key: {signer.keyring}}}\n"
    publish("bookworm", NEW, NEW)
    publish("nightly", OLD, OLD, mlir=20, prefix="llvm")
    with pytest.raises(ToolchainError, match="it has no mlir-19-tools"):
        native_origin(tmp_path, text)
    publish("nightly", OLD, OLD, prefix="llvm")
    assert native_origin(tmp_path) == f"Debian bookworm, {NEW}"
    assert native_origin(tmp_path, text).endswith(f"nightly, {OLD}")


def test_the_newest_tarball_that_is_served_is_the_source(mirror, signer):
    tarballs = {"1:23.1.1-1": b"first", "1:23.1.2-1": b"second", "1:23.1.10-1": b"gone"}
    mirror.files = signer.publish("debian", "sid", [], sources={"llvm-toolchain-23": tarballs})
    del mirror.files["/debian/pool/llvm-toolchain-23_23.1.10.orig.tar.xz"]
    mirror.files["/debian/pool/llvm-toolchain-23_23.1.2.orig.tar.xz"] = b"sEcond"
    with open_debian() as debian, pytest.raises(ToolchainError, match="cut or altered"):
        debian.llvm_source(23)
    mirror.files["/debian/pool/llvm-toolchain-23_23.1.2.orig.tar.xz"] = b"second"
    with open_debian() as debian:
        assert [file.read_bytes() for file in debian.llvm_source(23).root.glob("*.xz")] == [b"second"]
