"""What the build of an image is given, so that its apt reaches and trusts the mirror as this machine's would."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from endiff.places import find_bundled
from endiff.toolchains.debian.apt import clock_options, copy_key
from endiff.toolchains.debian.mirror import keyrings, named_mirror
from endiff.toolchains.store import Store

_CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", DEFAULT_CA_BUNDLE_PATH)


@contextmanager
def build_context(store: Store) -> Iterator[Path]:
    """A copy of containers/, with the keys and certificates that runtime/trust looks for."""
    with store.draft() as draft:
        context = draft / "containers"
        shutil.copytree(find_bundled("containers"), context, copy_function=shutil.copy)
        for folder in (context, *context.rglob("*/")):  # the installed ones may be read-only
            folder.chmod(0o755)
        for number, keyring in enumerate(keyrings()):
            copy_key(keyring, context / f"runtime/trust-{number}")
        bundles = filter(Path.is_file, map(Path, (os.environ.get("SSL_CERT_FILE", ""), *_CERTIFICATES)))
        (context / "runtime/trust-machine.crt").write_bytes(b"\n".join(map(Path.read_bytes, bundles)))
        yield context


def apt_arguments(store: Store, mirror_setting: str | None) -> dict[str, str]:
    arguments = {}
    if mirror := named_mirror(mirror_setting):
        arguments["MIRROR"] = mirror.main
    if shutil.which("apt-config"):
        arguments["APT_OPTIONS"] = " ".join(clock_options(store.launcher))
    return arguments
