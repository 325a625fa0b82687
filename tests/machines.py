"""Clean Debian containers that stand in for a new user's machine, or for a CI worker."""

import os
import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

USER = "4242:4242"


def docker(*args, **options):
    result = subprocess.run(["docker", *map(str, args)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-6000:]
    return result.stdout


def image_with(base, *packages):
    tag = f"endiff-test:{'-'.join(packages)}"
    install = f"apt-get update && apt-get install -y --no-install-recommends ca-certificates {' '.join(packages)}"
    user = "useradd --create-home --uid 4242 user"
    docker("build", "-t", tag, "-", input=f"FROM {base}\nRUN {install} && {user}\nUSER {USER}\nWORKDIR /home/user\n")
    return tag


@dataclass
class Machine:
    name: str

    def run(self, script):
        return docker("exec", self.name, "sh", "-ec", script)


@contextmanager
def machine(image, *folders):
    """It sees `folders` read-only, at the same paths, and pip and apt there reach their mirrors as they do here."""
    name = f"endiff-test-{uuid.uuid4().hex}"
    settings = {key: os.environ[key] for key in ("PIP_INDEX_URL", "PIP_CERT") if key in os.environ}
    options = [f"--env={key}={value}" for key, value in settings.items()]
    options += (f"--volume={path}:{path}:ro" for path in filter(None, (*folders, settings.get("PIP_CERT"))))
    docker("run", "--detach", "--rm", "--init", "--cap-drop=ALL", "--name", name, *options, image, "sleep", "7200")
    try:
        # A machine whose mirror is a snapshot says so in this setting.
        setting = subprocess.check_output(["apt-config", "dump", "Acquire::Check-Valid-Until"], text=True)
        write = 'printf %s "$0" > /etc/apt/apt.conf.d/mirror'
        docker("exec", "--user=root", name, "sh", "-c", write, setting)
        yield Machine(name)
    finally:
        docker("rm", "--force", name)
