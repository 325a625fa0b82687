"""A small signed Debian archive on loopback, which can misbehave."""

import hashlib
import re
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from endiff.platforms import native
from endiff.toolchains.debian.versions import snapshot

VERSION = "1:19.1.7-1"


def package(name, files, version=VERSION, architecture=None):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        control = f"Package: {name}\nVersion: {version}\nArchitecture: {architecture or native().debian}\n"
        control += "Maintainer: endiff\nDescription: a stand-in\n"
        for path, data in {**files, "DEBIAN/control": control.encode()}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
            (root / path).chmod(0o755)
        (root / "DEBIAN").chmod(0o755)
        subprocess.run(["dpkg-deb", "-Znone", "--build", root, f"{folder}/p.deb"], check=True, capture_output=True)
        return name, control, Path(folder, "p.deb").read_bytes()


def tool_packages(version=VERSION, mlir=19, architecture=None, files=None):
    """Packages with Debian's names for the tools. Unless `files` are given, every tool is this machine's `echo`."""
    folder, llvm = f"usr/lib/llvm-{mlir}/bin", {}
    if not files:
        echo = Path(shutil.which("echo"))
        loaded = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", echo], text=True))
        files = {path.lstrip("/"): Path(path).read_bytes() for path in loaded}
        files |= {f"{folder}/{name}": echo.read_bytes() for name in ("mlir-opt", "mlir-translate", "unused")}
        llvm = {f"{folder}/{name}": echo.read_bytes() for name in ("llc", "opt")}
    contents = {f"mlir-{mlir}-tools": files, f"llvm-{mlir}": llvm, f"libmlir-{mlir}": {}, f"llvm-{mlir}-tools": {}}
    return [package(name, each, version, architecture) for name, each in contents.items()]


class Signer:
    def __init__(self, home):
        self.gpg = [
            "gpg",
            "--batch",
            "--quiet",
            "--homedir",
            home,
            "--pinentry-mode=loopback",
            "--passphrase=",
        ]
        subprocess.run([*self.gpg, "--quick-generate-key", "test archive", "ed25519", "sign", "never"], check=True)
        self.keyring = Path(home, "archive.gpg")
        self.keyring.write_bytes(subprocess.check_output([*self.gpg, "--export"]))

    def publish(self, prefix, suite, packages, sources=None):
        """The files of an archive, by path. `sources` gives each source package's tarballs, by version."""
        files, indexes = {}, defaultdict(str)
        for name, control, data in packages:
            architecture = re.search(r"Architecture: (\S+)", control)[1]
            path = f"pool/{suite}/{architecture}/{name}.deb"
            files[path] = data
            record = f"{control}Filename: {path}\nSize: {len(data)}\nSHA256: {_sha(data)}\n\n"
            indexes[f"main/binary-{architecture}/Packages"] += record
        for name, tarballs in (sources or {}).items():
            for version, data in tarballs.items():
                file = f"{name}_{snapshot(version)}.orig.tar.xz"
                files[f"pool/{file}"] = data
                record = f"Package: {name}\nBinary: {name}\nVersion: {version}\nDirectory: pool\n"
                indexes["main/source/Sources"] += f"{record}Checksums-Sha256:\n {_sha(data)} {len(data)} {file}\n\n"
        architectures = " ".join(re.findall(r"binary-(\w+)", " ".join(indexes))) or native().debian
        release = f"Label: {prefix}\nCodename: {suite}\nDate: {formatdate(usegmt=True)}\nComponents: main\n"
        if suite.endswith("-backports"):
            release += "NotAutomatic: yes\n"
        release += f"Architectures: {architectures}\nSHA256:\n"
        for where, index in indexes.items():
            files[f"dists/{suite}/{where}"] = index.encode()
            release += f" {_sha(index.encode())} {len(index)} {where}\n"
        files[f"dists/{suite}/InRelease"] = subprocess.check_output([*self.gpg, "--clearsign"], input=release.encode())
        return {f"/{prefix}/{path}": data for path, data in files.items()}


class Server(ThreadingHTTPServer):
    def __init__(self, files, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.files = dict(files)
        self.requests = []
        self.status = None  # an error to answer every request with
        self.flowing = threading.Event()  # while it is clear, a package stalls halfway
        self.flowing.set()
        self.address = f"http{'s' if tls else ''}://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def downloads(self):
        """Those of the tools. A request that only asks whether the file is there does not count."""
        return [path for path in self.requests if path.endswith("mlir-19-tools.deb")]

    def stop(self):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed is what several tests are about."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asks_only = "asks only" in self.headers.get("User-Agent", "")
        self.server.requests.append(f"{self.path}?" if asks_only else self.path)
        if self.server.status:
            return self.send_error(self.server.status)
        if (data := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2])
        if self.path.endswith("mlir-19-tools.deb") and not asks_only:
            self.server.flowing.wait()
        self.wfile.write(data[len(data) // 2 :])

    def log_message(self, *args):
        pass


def _sha(data):
    return hashlib.sha256(data).hexdigest()
