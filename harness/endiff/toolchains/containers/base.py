"""The image that all the others start from."""

import shutil
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.docker_daemon import DockerDaemon
from endiff.places import find_bundled
from endiff.platforms import native
from endiff.progress import say, step
from endiff.toolchains.debian.mirror import SUITE
from endiff.toolchains.debian.recipes import architecture
from endiff.toolchains.debian.trees import Debian, TreeRecipe

OFFICIAL = f"debian:{SUITE}-slim"
MADE = f"endiff-base:{SUITE}"
_PACKAGES = ("?essential", "apt", "mawk", "usr-is-merged")


def base_image(daemon: DockerDaemon, debian: Debian, official: str = OFFICIAL, made: str = MADE) -> str:
    """The name of Debian's official image if it is here or can be pulled, else of one made from packages."""
    with debian.store.writing(), debian.store.locked("base-image"):
        for name in (official, made):
            if daemon.image_id(name):
                return name
        try:
            with step(f"Pulling {official}"):
                daemon.pull(official)
            return official
        except ToolchainError as error:
            debian.launcher.require_open()
            if not shutil.which("apt-get"):
                advice = "Load a Debian image into Docker, and name it as `base-image:` in endiff.yaml."
                raise ToolchainError(error.message, advice) from None
            say(f"{error.message}\nendiff: making the base image {made} from Debian's packages instead")
        make_base(daemon, debian, made)
        return made


def make_base(daemon: DockerDaemon, debian: Debian, tag: str = MADE) -> None:
    """Needs no root: the packages are only unpacked here, and dpkg installs them in a container."""
    with (
        step(f"Making the base image {tag}") as report,
        debian.store.writing(),
        debian.store.draft() as context,
    ):
        root, packages = context / "root", context / "packages"
        packages.mkdir()
        recipe = TreeRecipe("base", "the packages of a base image", architecture(native()), _PACKAGES)
        debian.extract(debian.download(recipe, packages, report)[1], root, report)
        _merge_usr(root)
        (root / "etc/apt/sources.list").write_text(f"deb {debian.apt.mirror().main} {SUITE} main\n")
        (root / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
        report("installing")
        daemon.build(tag, context, find_bundled("containers") / "runtime/base.Dockerfile", None, {}, lambda line: None)


def _merge_usr(root: Path) -> None:
    """Debian requires /bin and its like to be links into /usr."""
    for name in ("bin", "sbin", "lib", "lib64"):
        if (root / name).is_dir():
            shutil.copytree(root / name, root / "usr" / name, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(root / name)
            (root / name).symlink_to(f"usr/{name}")
