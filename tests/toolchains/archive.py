"""A small signed Debian archive on loopback, which can misbehave."""

import hashlib
import re
import shutil
import subprocess
import tempfile
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from endiff.platforms import native


def package(name, files):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        control = f"Package: {name}\nVersion: 1:19.1.7-1\nArchitecture: {native().debian}\n"
        control += "Maintainer: endiff\nDescription: a stand-in\n"
        for path, data in {**files, "DEBIAN/control": control.encode()}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
            (root / path).chmod(0o755)
        (root / "DEBIAN").chmod(0o755)
        subprocess.run(["dpkg-deb", "-Znone", "--build", root, f"{folder}/p.deb"], check=True, capture_output=True)
        return name, control, Path(folder, "p.deb").read_bytes()


def tool_packages():
    """Packages with Debian's names for the tools, in which every tool is this machine's `echo`."""
    echo = Path(shutil.which("echo"))
    loaded = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", echo], text=True))
    files = {path.lstrip("/"): Path(path).read_bytes() for path in loaded}
    files |= {f"usr/lib/llvm-19/bin/{name}": echo.read_bytes() for name in ("mlir-opt", "mlir-translate", "unused")}
    llvm = {f"usr/lib/llvm-19/bin/{name}": echo.read_bytes() for name in ("llc", "opt")}
    return [
        package("mlir-19-tools", files),
        package("llvm-19", llvm),
        package("libmlir-19", {}),
        package("llvm-19-tools", {}),
    ]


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

    def publish(self, prefix, suite, packages):
        """The files of an archive, by path."""
        files, index = {}, ""
        for name, control, data in packages:
            files[f"/{prefix}/pool/{name}.deb"] = data
            index += f"{control}Filename: pool/{name}.deb\nSize: {len(data)}\nSHA256: {_sha(data)}\n\n"
        where = f"main/binary-{native().debian}/Packages"
        release = (
            f"Label: {prefix}\nCodename: {suite}\nDate: {formatdate(usegmt=True)}\nComponents: main\n"
            f"Architectures: {native().debian}\nSHA256:\n {_sha(index.encode())} {len(index)} {where}\n"
        )
        files[f"/{prefix}/dists/{suite}/{where}"] = index.encode()
        signed = subprocess.check_output([*self.gpg, "--clearsign"], input=release.encode())
        return {**files, f"/{prefix}/dists/{suite}/InRelease": signed}


class Server(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = dict(files)
        self.requests = []
        self.flowing = threading.Event()  # while it is clear, a package stalls halfway
        self.flowing.set()
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def downloads(self):
        return [path for path in self.requests if path.endswith("mlir-19-tools.deb")]

    def stop(self):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed is what several tests are about."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (data := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2])
        if self.path.endswith("mlir-19-tools.deb"):
            self.server.flowing.wait()
        self.wfile.write(data[len(data) // 2 :])

    def log_message(self, *args):
        pass


def _sha(data):
    return hashlib.sha256(data).hexdigest()
