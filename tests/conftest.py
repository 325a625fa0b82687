import json
import signal

import pytest
from endiff.api import open_endiff
from endiff.launch.docker_daemon import DockerDaemon
from endiff.locks import locked
from endiff.toolchains.containers.base import MADE, OFFICIAL, make_base
from endiff.toolchains.debian.trees import open_debian
from forks import start_fork_server
from hypothesis import HealthCheck, settings
from processes import run_endiff
from projects import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on that it is ignored


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    """Before any test changes the environment, by which some tests find the processes that they left behind."""
    start_fork_server()


@pytest.fixture(scope="session")
def daemon():
    return DockerDaemon(lambda: None)


@pytest.fixture(scope="session")
def base_image(daemon):
    """With a base at hand, no test asks a registry for one."""
    with open_debian() as debian, debian.store.locked("base-image"):
        if daemon.image_id(OFFICIAL):
            return OFFICIAL
        if not daemon.image_id(MADE):
            make_base(daemon, debian)
    return MADE


@pytest.fixture(scope="session")
def docker_runtime(base_image):
    """Both runtimes share the Krnl model and the warm library, so this saves the images of their compilers."""
    assert run_endiff("setup").returncode == 0


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder to work in, as a user's project."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)


@pytest.fixture(scope="session")
def api():
    with open_endiff() as opened:
        yield opened


@pytest.fixture(scope="session")
def corpus_run(tmp_path_factory, worker_id):
    """`endiff check --all` with the given options, run once for all workers."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent

    def run(*options):
        file = folder / f"corpus{''.join(options).replace('/', '-')}.json"
        with locked(file.with_suffix(".lock")):
            if not file.exists():
                result = run_endiff("check", "--all", "--json", file, *options, cwd=folder, anew=True)
                assert file.exists(), result.stderr
        return json.loads(file.read_text())

    return run
