"""Set-up on a bad day, against a mirror on loopback. Its `mlir-opt` is `echo`."""

import os
import pty
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from archive import package
from endiff.platforms import native
from processes import ENDIFF, eventually, processes_with, run_endiff, with_mount

HELLO = ("exec", "mlir-opt", "hello")
PACKAGE = f"/debian/pool/bookworm/{native().debian}/mlir-19-tools.deb"
TREE = f"tools/llvm-19-{native().name}"
TOOL = f"{TREE}/usr/lib/llvm-19/bin/mlir-opt"


def assert_works(**options):
    result = run_endiff(*HELLO, **options)
    assert (result.returncode, result.stdout) == (0, "hello\n"), result.stderr
    return result


def assert_refused(*words, **options):
    result = run_endiff(*HELLO, **options)
    assert (result.returncode, result.stdout) == (3, ""), result.stderr
    for word in words:
        assert word in result.stderr


def start():
    return subprocess.Popen([*ENDIFF, *HELLO], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_only_used_files_are_kept_and_later_runs_need_no_mirror(mirror):
    assert "Fetching MLIR 19" in assert_works().stderr
    assert {path.name for path in (mirror.cache / TOOL).parent.iterdir()} == {
        "mlir-opt",
        "mlir-translate",
        "llc",
        "opt",
    }
    assert list((mirror.cache / "work").iterdir()) == []
    mirror.stop()
    assert assert_works().stderr == ""


def test_a_terminal_gets_a_progress_bar(mirror):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*ENDIFF, *HELLO], stdout=subprocess.PIPE, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ):
        shown = b""
        while b"done in" not in shown and b"mirror" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert re.search("Fetching MLIR 19.*━", shown.decode(errors="replace"))


def test_an_unreachable_mirror(mirror):
    mirror.stop()
    assert_refused(f"{mirror.address}/debian cannot be reached", "ENDIFF_MIRROR")


@pytest.mark.parametrize(
    ("path", "damage", "message"),
    [
        (PACKAGE, lambda data: data[:-1000], "cut or altered"),
        (PACKAGE, lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "cut or altered"),
        (PACKAGE, lambda data: None, "lacks a file"),
        (f"/debian/dists/bookworm/main/binary-{native().debian}/Packages", bytes.swapcase, "cut or altered"),
        (
            "/debian/dists/bookworm/InRelease",
            lambda data: data.replace(b"Label: d", b"Label: D"),
            "not signed",
        ),
    ],
    ids=["cut package", "altered package", "missing package", "altered index", "altered release"],
)
def test_a_mirror_that_serves_a_wrong_file(mirror, path, damage, message):
    sound = mirror.files[path]
    mirror.files[path] = damage(sound)
    assert_refused(message)
    assert not (mirror.cache / TREE).exists()
    mirror.files[path] = sound
    assert_works()


@pytest.mark.parametrize("status", [401, 503])
def test_a_mirror_that_answers_with_an_error_leads_to_no_other_suite(mirror, monkeypatch, status):
    mirror.status = status
    monkeypatch.setenv("ENDIFF_MIRROR", f"{mirror.address}/debian ".replace("//", "//bob:S3@CRET@"))
    result = run_endiff("exec", "--verbose", *HELLO[1:])
    assert result.returncode == 3
    assert f"the Debian mirror {mirror.address}/debian answers {status} " in result.stderr
    assert "CRET" not in result.stderr and "signed" not in result.stderr
    assert {path.split("/")[3] for path in mirror.requests} == {"bookworm"}


def test_a_mirror_that_debian_did_not_sign(mirror, monkeypatch):
    monkeypatch.delenv("ENDIFF_KEYRING")
    assert_refused("is not signed by a key that endiff trusts")
    assert mirror.downloads() == []


def test_a_release_that_debian_lacks(mirror):
    result = run_endiff("setup", "--host", "native", "--mlir", "7")
    assert result.returncode == 3
    assert "mlir-7-tools" in result.stderr and "endiff build" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_an_interrupted_download(mirror, number):
    mirror.flowing.clear()
    process = start()
    eventually(mirror.downloads)
    assert len(processes_with(mirror.cache)) > 1
    process.send_signal(number)
    assert "Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode != 0
    eventually(lambda: not processes_with(mirror.cache))
    assert not (mirror.cache / TREE).exists()
    mirror.flowing.set()
    assert_works()
    assert list((mirror.cache / "work").iterdir()) == []


def test_set_ups_at_once_download_once(mirror):
    mirror.flowing.clear()
    processes = [start() for _ in range(3)]
    eventually(mirror.downloads)
    mirror.flowing.set()
    assert [process.communicate()[0] for process in processes] == ["hello\n"] * 3
    assert len(mirror.downloads()) == 1


def flip_a_bit(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def test_a_damaged_cache_is_repaired(mirror):
    assert_works()
    tool, manifest = mirror.cache / TOOL, mirror.cache / TREE / "endiff-manifest.json"
    for damage in (
        tool.unlink,
        lambda: flip_a_bit(tool),
        lambda: tool.chmod(0o644),
        lambda: manifest.write_text("[1"),
        lambda: manifest.write_text("[]"),
    ):
        damage()
        assert "is damaged" in assert_works().stderr


def test_doctor_finds_damage_that_kept_a_files_size_and_time(mirror):
    assert_works()
    before = (tool := mirror.cache / TOOL).stat()
    flip_a_bit(tool)
    os.utime(tool, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = run_endiff("doctor", "--host", "native")
    assert result.returncode == 3
    assert re.search(f"host {native().name} +broken .*damaged", result.stdout)
    assert "is damaged" in assert_works().stderr


def test_doctor_fetches_nothing(mirror):
    result = run_endiff("doctor", "--target", "sparc")
    assert result.returncode == 3
    assert re.search("host s390x +missing .*`endiff setup --host s390x`", result.stdout)
    assert re.search("host sparc64 +missing .*`endiff build --host sparc64`", result.stdout)
    assert f"not ready: host {native().name}, host s390x, target sparc" in result.stderr
    assert mirror.requests == []


def test_a_restored_cache_works_at_another_path_and_read_only(mirror, tmp_path, monkeypatch):
    assert_works()
    mirror.stop()
    shutil.copytree(mirror.cache, tmp_path / "moved", symlinks=True, copy_function=shutil.copy)
    shutil.rmtree(mirror.cache)
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "moved"))
    assert_works(prefix=with_mount("--bind", "-o", "ro", tmp_path / "moved", tmp_path / "moved"))


def test_an_empty_read_only_cache(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    prefix = with_mount("-t", "tmpfs", "-o", "ro", "none", tmp_path)
    assert_refused("cannot write to the cache", "ENDIFF_CACHE", prefix=prefix)


@pytest.mark.parametrize("size", ["4k", "24k", "1m", "3500k"], ids="at {}".format)
def test_a_full_disk(mirror, tmp_path, monkeypatch, size):
    (tmp_path / "disk").mkdir()
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "disk"))
    assert_refused(
        "is full",
        "Make room",
        prefix=with_mount("-t", "tmpfs", "-o", f"size={size}", "none", tmp_path / "disk"),
    )


def test_a_machine_without_apt(mirror):
    assert_refused("no apt-get", "--runtime docker", env={**os.environ, "PATH": "/nowhere"})


def test_without_privileges(mirror, signer, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        monkeypatch.setenv("ENDIFF_CACHE", f"{folder}/cache")
        monkeypatch.setenv("ENDIFF_KEYRING", shutil.copy(signer.keyring, folder))
        reading = [
            "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search",
        ]  # Python may be root's own
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *reading]
        assert_works(prefix=nobody if os.getuid() == 0 else (), cwd=folder)
        assert Path(folder, "cache").stat().st_uid != 0


@pytest.fixture
def machine_sources(mirror, signer, tmp_path, monkeypatch):
    """Gives this machine's apt other sources, and no package lists."""

    def use(*suites):
        (tmp_path / "etc/apt.conf.d").mkdir(parents=True)
        lines = (f"deb [signed-by={signer.keyring}] {mirror.address}/{suite} main\n" for suite in suites)
        (tmp_path / "etc/sources.list").write_text("".join(lines))
        folders = f'Dir::Etc "{tmp_path}/etc"; Dir::State "{tmp_path}"; Dir::Cache "{tmp_path}";'
        (tmp_path / "apt.conf").write_text(f'{folders} Dir::State::status "/dev/null"; APT::Sandbox::User "root";\n')
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
        monkeypatch.delenv("ENDIFF_MIRROR")

    return use


def test_on_debian_the_machines_mirror_is_used(mirror, machine_sources):
    machine_sources("vendor bookworm", "debian trixie", "debian trixie-updates")
    assert_works()
    assert not any(path.startswith("/vendor") for path in mirror.requests)


def test_on_ubuntu_the_mirror_is_mmdebstraps_default(mirror, signer, machine_sources):
    script = f'my $mirror = "{mirror.address}/debian";\n'.encode()
    mirror.files |= signer.publish("ubuntu", "jammy", [package("mmdebstrap", {"usr/bin/mmdebstrap": script})])
    machine_sources("ubuntu jammy", "ubuntu jammy-updates")
    assert_works()


def test_sources_that_lead_to_no_mirror(mirror, machine_sources):
    machine_sources("ubuntu jammy")
    assert_refused("cannot find a Debian mirror", "ENDIFF_MIRROR")


def test_the_mirror_may_be_named_in_the_settings(mirror, tmp_path, machine_sources):
    machine_sources()
    (tmp_path / "endiff.yaml").write_text(f"mirror: {mirror.address}/debian/\n")
    assert_works()
    (tmp_path / "endiff.yaml").write_text("mirror: a host\nmlir: 16\n")
    result = run_endiff(*HELLO)
    assert result.returncode == 2 and "is not an address" in result.stderr
