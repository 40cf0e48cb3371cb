"""Build the static page, and serve it: `python -m tinygrad_edu.live.site --help`."""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PYODIDE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
PIP = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
PIP += ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14"]


class Download(NamedTuple):
    requirement: str  # as npm or pip writes it
    file: str
    sha256: str
    members: tuple[str, ...] = ()  # what is taken from an npm package. A wheel is used whole


DOWNLOADS = [
    Download(
        "pyodide@314.0.8",
        "pyodide-314.0.8.tgz",
        "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
        (*PYODIDE, "pyodide-lock.json"),
    ),
    Download(
        "@viz-js/viz@3.31.0",
        "viz-js-viz-3.31.0.tgz",
        "7dc0189874849cca2fed7cbe88bf334cd0e6e012db16657794a812ad6f2b8c70",
        ("dist/viz.js",),
    ),
    Download(
        "numpy==2.6.0",
        "numpy-2.6.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl",
        "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
    ),
    Download(
        "graphviz==0.21",
        "graphviz-0.21-py3-none-any.whl",
        "54f33de9f4f911d7e84e4191749cac8cc5653f815b06738c54db9a15ab8b1e42",
    ),
]


def fetch(download: Download, cache: Path) -> Path:
    """The file, from the cache or else through npm or pip, once its hash is seen to be right."""
    path = cache / download.file
    if not path.exists():
        command = PIP
        if download.members:
            if (npm := shutil.which("npm")) is None:
                raise SystemExit("Building the playground needs npm, which comes with Node.js.")
            command = [npm, "pack", "--silent"]
        cache.mkdir(parents=True, exist_ok=True)
        if subprocess.run([*command, download.requirement], cwd=cache).returncode:
            raise SystemExit(f"Could not download {download.requirement}.")
    if hashlib.sha256(path.read_bytes()).hexdigest() != download.sha256:
        raise SystemExit(f"{path} is not the file that was pinned. Delete it, and try again.")
    return path


def build(folder: Path, cache: Path) -> None:
    """Write everything that the page needs into `folder`."""
    fetched = {download: fetch(download, cache) for download in DOWNLOADS}
    shutil.copytree(HERE / "page", folder, dirs_exist_ok=True)
    shutil.copytree(HERE / "front", folder / "front", dirs_exist_ok=True)
    vendor = folder / "vendor"
    vendor.mkdir(exist_ok=True)
    for download, path in fetched.items():
        if not download.members:
            shutil.copy(path, vendor)
            continue
        with tarfile.open(path) as archive:
            for member in download.members:
                content = archive.extractfile(f"package/{member}").read()  # type: ignore[union-attr]
                (vendor / Path(member).name).write_bytes(content)
    with zipfile.ZipFile(vendor / "tinygrad_edu.zip", "w", zipfile.ZIP_DEFLATED) as package:
        for path in sorted(HERE.parent.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                package.write(path, path.relative_to(HERE.parents[1]))
    packages = [x.file for x in DOWNLOADS if not x.members] + ["tinygrad_edu.zip"]
    (vendor / "packages.json").write_text(json.dumps(packages))


class Handler(SimpleHTTPRequestHandler):
    # Windows' registry may say otherwise, and a browser runs a module only of the right type.
    extensions_map = dict.fromkeys((".js", ".mjs"), "text/javascript") | {
        ".wasm": "application/wasm"
    }

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # so that a new build is seen at once
        super().end_headers()

    def log_message(self, *_: object, **__: object) -> None:
        pass


def server(folder: Path, port: int) -> ThreadingHTTPServer:
    return ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=str(folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the playground's page, and serve it.")
    parser.add_argument("--folder", type=Path, default=Path("build/playground"))
    parser.add_argument("--cache", type=Path, default=Path("build/downloads"))
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--no-serve", action="store_true", help="only build the folder")
    options = parser.parse_args()
    build(options.folder, options.cache)
    print(f"Built {options.folder}, which can be copied to any static host.")
    if options.no_serve:
        return
    try:
        serving = server(options.folder, options.port)
    except OSError as error:
        raise SystemExit(f"Cannot serve on port {options.port}: {error.strerror}.") from None
    print(f"Open http://127.0.0.1:{serving.server_port}/ (Ctrl-C stops it)", flush=True)
    with serving, suppress(KeyboardInterrupt):
        serving.serve_forever()


if __name__ == "__main__":
    main()
