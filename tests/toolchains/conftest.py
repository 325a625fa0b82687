import subprocess
import tempfile

import pytest
from archive import Server, Signer, tool_packages
from endiff.config.tools import ToolSettings
from endiff.toolchains.toolbox import open_toolbox


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def runtime(request):
    if request.param == "docker":
        request.getfixturevalue("docker_runtime")
    return request.param


@pytest.fixture
def tools(runtime, tmp_path):
    """A toolbox on the real cache, with `tmp_path` as its scratch folder."""
    with open_toolbox(ToolSettings(runtime=runtime), scratch=tmp_path, inputs=()) as toolbox:
        yield toolbox


@pytest.fixture(scope="session")
def signer():
    with tempfile.TemporaryDirectory() as home:  # the path of gpg's socket must be short
        yield Signer(home)
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


@pytest.fixture(scope="session")
def published(signer):
    return signer.publish("debian", "bookworm", tool_packages())


@pytest.fixture
def mirror(published, signer, tmp_path, monkeypatch):
    """A mirror on loopback, and an empty cache whose path has a space in it."""
    server = Server(published)
    server.cache = tmp_path / "the cache"
    monkeypatch.setenv("ENDIFF_MIRROR", f"{server.address}/debian")
    monkeypatch.setenv("ENDIFF_KEYRING", str(signer.keyring))
    monkeypatch.setenv("ENDIFF_CACHE", str(server.cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield server
    server.stop()
