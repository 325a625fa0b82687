"""The Docker runtime, on a real engine."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from archive import Server
from endiff.config.tools import ToolSettings
from endiff.errors import ToolchainError
from endiff.launch.command import Command, Exit
from endiff.launch.container import LABEL, ContainerLauncher
from endiff.places import find_bundled
from endiff.platforms import native
from endiff.toolchains.containers.base import base_image as find_base
from endiff.toolchains.containers.images import Images
from endiff.toolchains.debian.sources import AptSource
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.files import capture
from endiff.toolchains.probe import byte_order
from endiff.toolchains.toolbox import open_toolbox
from processes import eventually, processes_with, run_endiff, with_mount

pytestmark = pytest.mark.docker


def containers_of(daemon, pid):
    return daemon.api.containers(all=True, filters={"label": f"{LABEL}={socket.gethostname()} {pid}"})


def shell(launcher, folder, script, timeout=600):
    return launcher.run(Command(("sh", "-c", script), folder, folder / "out", folder / "out", timeout))


@pytest.fixture
def launcher(daemon, base_image, tmp_path):
    for name in ("scratch", "inputs", "private"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    folders = {"writable": [tmp_path / "scratch"], "readable": [tmp_path / "inputs"]}
    with closing(ContainerLauncher(daemon, base_image, **folders)) as launcher:
        yield launcher


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_a_container_sees_only_its_folders_and_has_no_network(launcher, tmp_path):
    scratch = tmp_path / "scratch"
    assert shell(launcher, scratch, "cat ../inputs/file; echo; ls .. /sys/class/net") == Exit(0)
    assert (scratch / "out").read_text().split() == [
        "inputs",
        "..:",
        "inputs",
        "scratch",
        "/sys/class/net:",
        "lo",
    ]
    assert shell(launcher, scratch, "echo new > ../inputs/file").status != 0
    assert (tmp_path / "inputs/file").read_text() == "inputs"


def test_one_container_serves_the_run_through_a_time_out_and_is_then_removed(launcher, daemon, tmp_path):
    before = containers_of(daemon, os.getpid())
    assert shell(launcher, tmp_path / "scratch", "sleep 600", timeout=0.2).timed_out
    running = containers_of(daemon, os.getpid())
    assert shell(launcher, tmp_path / "scratch", "true") == Exit(0)
    assert len(running) == len(before) + 1
    assert {each["Id"] for each in containers_of(daemon, os.getpid())} == {each["Id"] for each in running}
    launcher.close()
    assert len(containers_of(daemon, os.getpid())) == len(before)


def test_a_killed_container_is_an_error_and_the_next_command_gets_a_new_one(launcher, daemon, tmp_path):
    scratch = tmp_path / "scratch"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(shell, launcher, scratch, "hostname > name; mv name started; sleep 600")
        eventually((scratch / "started").exists)
        daemon.api.kill((scratch / "started").read_text().strip())
    assert isinstance(running.exception(), ToolchainError)
    assert "stopped while it ran sh" in str(running.exception())
    assert shell(launcher, scratch, "exit 4") == Exit(4)


def test_a_folder_that_would_hide_the_image_is_refused(daemon, base_image, tmp_path):
    launcher = ContainerLauncher(daemon, base_image, writable=[tmp_path], readable=[Path("/usr")])
    with closing(launcher), pytest.raises(ToolchainError, match="cannot be given /usr"):
        shell(launcher, tmp_path, "true")


HANG = """
import sys
from pathlib import Path
from endiff.toolchains.toolbox import open_toolbox
from endiff.toolchains.files import capture
from endiff.toolchains.once import in_parallel
from endiff.config.tools import ToolSettings
here = Path.cwd()
settings = ToolSettings(runtime="docker", images={"native": {"image": sys.argv[1], "tools": ["env"]}})
with open_toolbox(settings, scratch=here, inputs=()) as toolbox:
    env = toolbox.toolchain("native").tools["env"]
    in_parallel([lambda: capture(env, ["sh", "-c", f"touch {here}/started; sleep 600; :"], here)] * 2)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_no_container_outlives_endiff(daemon, base_image, tmp_path, number):
    with subprocess.Popen([sys.executable, "-c", HANG, base_image], cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
        eventually((tmp_path / "started").exists)
        assert len(containers_of(daemon, run.pid)) == 1
        run.send_signal(number)
    assert number == signal.SIGKILL or containers_of(daemon, run.pid) == []
    eventually(lambda: not containers_of(daemon, run.pid) and not processes_with(tmp_path))


def test_a_missing_engine_is_an_error_and_nothing_falls_back(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    result = run_endiff("exec", "--runtime", "docker", "mlir-opt", "--version", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (3, "")
    assert "cannot reach Docker" in result.stderr and "Start Docker" in result.stderr


def test_a_teams_own_image(daemon, base_image, tmp_path):
    with open_toolbox(ToolSettings(runtime="docker"), scratch=tmp_path, inputs=()) as toolbox:
        stock = toolbox.toolchain("s390x").origin.rpartition(" ")[2]
    settings = ToolSettings(runtime="docker", images={"s390x": stock, "sparc64": base_image})
    with open_toolbox(settings, scratch=tmp_path, inputs=()) as toolbox:
        toolchain = toolbox.toolchain("s390x")
        assert (toolchain.origin, toolchain.mlir) == (f"the image {stock}", 19)
        assert byte_order(toolchain.tools["mlir-translate"], tmp_path) == "big"
        with pytest.raises(ToolchainError, match="it has no mlir-opt"):
            toolbox.toolchain("sparc64")


def test_a_named_image_that_cannot_be_had(tmp_path, closed_port):
    settings = ToolSettings(runtime="docker", images={"s390x": f"{closed_port}/tools"})
    with (
        open_toolbox(settings, scratch=tmp_path, inputs=()) as toolbox,
        pytest.raises(ToolchainError, match="could not pull"),
    ):
        toolbox.toolchain("s390x")


def test_an_image_that_fails_to_build_shows_why_and_leaves_no_container(daemon, base_image, tmp_path):
    marker = uuid.uuid4().hex
    (tmp_path / "Dockerfile").write_text(f"FROM {base_image}\nRUN : {marker}; echo the $((6 * 7))nd cause; false\n")
    with pytest.raises(ToolchainError, match="the 42nd cause"):
        daemon.build(f"endiff-test:{marker}", tmp_path, tmp_path / "Dockerfile", None, {}, lambda line: None)
    assert not any(marker in each["Command"] for each in daemon.api.containers(all=True))


def test_a_run_that_is_killed_while_it_builds_leaves_no_container(daemon, base_image, tmp_path):
    marker = uuid.uuid4().hex
    (tmp_path / "Dockerfile").write_text(f"FROM {base_image}\nRUN sleep 600; : {marker}\n")
    code = (
        "from pathlib import Path; from endiff.launch.docker_daemon import DockerDaemon\n"
        "DockerDaemon(lambda: None).build('endiff-test', Path.cwd(), Path('Dockerfile'), None, {}, len)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as run:
        eventually(lambda: processes_with(marker))
        run.kill()
    eventually(lambda: not any(marker in each["Command"] for each in daemon.api.containers(all=True)))


@pytest.fixture
def teams_mirror(daemon, base_image, published, signer, tmp_path, monkeypatch):
    """Signed by the team and served over TLS, on the address by which containers reach this machine."""
    host = daemon.api.inspect_network("bridge")["IPAM"]["Config"][0]["Subnet"].partition("/")[0][:-1] + "1"
    key, certificate = tmp_path / "tls.key", tmp_path / "tls.crt"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mirror", "-keyout", key]
    subprocess.run([*request, "-addext", f"subjectAltName=IP:{host}", "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = Server(published, host, tls)
    monkeypatch.setenv("ENDIFF_MIRROR", f"{server.address}/debian".replace("//", "//bob:S3CRET@"))
    monkeypatch.setenv("ENDIFF_KEYRING", str(signer.keyring))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", host)
    yield server
    server.stop()


def choose(daemon, base_image, suites=("bookworm", "sid")):
    """The suite and version in the image that records a choice. Its list of suites is no release's."""
    with open_debian() as debian:
        images = Images(daemon, debian, ToolSettings(base_image=base_image))
        tag = images.chosen(19, [AptSource(suite) for suite in suites], [native()], again=True)
    try:
        return subprocess.check_output(["docker", "run", "--rm", tag, "cat", "/chosen"], text=True)
    finally:
        daemon.api.remove_image(tag)


@pytest.mark.slow
def test_a_base_with_no_certificates_reaches_a_teams_mirror(daemon, base_image, teams_mirror, monkeypatch):
    assert subprocess.run(["docker", "run", "--rm", base_image, "test", "-e", "/usr/share/ca-certificates"]).returncode
    assert choose(daemon, base_image, ("forky", "bookworm")) == "bookworm 1:19.1.7-1\n"
    monkeypatch.delenv("ENDIFF_KEYRING")
    with pytest.raises(ToolchainError, match="bookworm: it is not signed"):
        choose(daemon, base_image)
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ToolchainError, match="has a certificate that this machine does not trust"):
        choose(daemon, base_image)


@pytest.mark.slow
@pytest.mark.parametrize("status", [401, 503])
def test_a_mirror_that_answers_with_an_error_leads_to_no_other_suite(daemon, base_image, teams_mirror, status):
    teams_mirror.status = status
    with pytest.raises(ToolchainError, match=f"mirror {teams_mirror.address}/debian answers {status} "):
        choose(daemon, base_image)
    assert {path.split("/")[3] for path in teams_mirror.requests} == {"bookworm"}


def test_a_temporary_folder_that_the_engine_cannot_see(base_image, project, tmp_path):
    private = tmp_path / "private"
    private.mkdir()
    project.write("endiff.yaml", f"runtime: docker\nimages: {{native: {{image: '{base_image}', tools: [env]}}}}\n")
    prefix = [*with_mount("-t", "tmpfs", "tmpfs", private), "env", f"TMPDIR={private}"]
    assert run_endiff("exec", "env", "echo", "ran", prefix=prefix).stdout == "ran\n"
    unseen = run_endiff("exec", "env", "true", prefix=[*prefix, f"ENDIFF_CACHE={private}/cache"])
    assert unseen.returncode == 3 and "Keep the tests and ENDIFF_CACHE in a folder that is shared" in unseen.stderr


@pytest.mark.slow
def test_a_base_that_cannot_be_pulled_is_made_and_then_nothing_needs_apt(
    daemon, tmp_path, closed_port, capsys, monkeypatch
):
    made = f"endiff-test-base:{uuid.uuid4().hex}"
    with open_debian() as debian:
        assert find_base(daemon, debian, f"{closed_port}/debian", made) == made
    assert "making the base image" in capsys.readouterr().err
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    try:
        with open_toolbox(ToolSettings(runtime="docker", base_image=made), scratch=tmp_path, inputs=()) as toolbox:
            for host in ("native", "s390x"):
                args = [
                    *toolbox.krnl_model(host),
                    "--pass-pipeline=builtin.module(krnl-model-lower)",
                    os.devnull,
                ]
                assert capture(toolbox.toolchain(host).tools["mlir-opt"], args, tmp_path)[0] == Exit(0)
    finally:
        for tag in [*re.findall(r"Building the image (\S+): done", capsys.readouterr().err)[::-1], made]:
            daemon.api.remove_image(tag)


@pytest.mark.slow
def test_the_recipe_works_with_plain_docker(base_image):
    folder, tag = find_bundled("containers"), f"endiff-test:{uuid.uuid4().hex}"
    arguments = ["--build-arg", f"BASE={base_image}", "--build-arg", "HOST=s390x"]
    subprocess.run(["docker", "build", "-f", folder / "runtime.Dockerfile", *arguments, "-t", tag, folder], check=True)
    try:
        printed = subprocess.check_output(["docker", "run", "--rm", "-i", tag, "mlir-opt"], input=b"module @m {}")
    finally:
        subprocess.run(["docker", "rmi", "--no-prune", tag], check=True)
    assert b"module @m" in printed
