"""What pip calls to build the package (PEP 517). The Makefile compiles, and this only packs.

The wheel holds the modules, the shared library and the `neuma` program. It suits any Python 3.
"""

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
VERSION = re.findall(r'release = "(.*)"', (ROOT / "base/version.h").read_text())[0]
NAME = f"neuma-{VERSION}"


def metadata() -> bytes:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        *(f"License-File: {name}" for name in project["license-files"]),
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {each}" for each in project["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    for extra, needs in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}"]
        lines += [f'Requires-Dist: {each}; extra == "{extra}"' for each in needs]
    return "\n".join([*lines, "", (ROOT / project["readme"]).read_text("utf-8")]).encode()


def make(target: str) -> None:
    subprocess.run([os.environ.get("MAKE", "make"), target], cwd=ROOT, check=True)


def pack(folder: str, files: dict[str, bytes]) -> str:
    """Adds the program and the metadata to `files`, and writes the wheel."""
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    about = f"Wheel-Version: 1.0\nGenerator: neuma\nRoot-Is-Purelib: false\nTag: {tag}\n"
    program = "neuma.exe" if sys.platform == "win32" else "neuma"
    files |= {
        f"{NAME}.data/scripts/{program}": (ROOT / "build/package" / program).read_bytes(),
        f"{NAME}.dist-info/licenses/LICENSE": (ROOT / "LICENSE").read_bytes(),
        f"{NAME}.dist-info/METADATA": metadata(),
        f"{NAME}.dist-info/WHEEL": about.encode(),
    }
    record = ""
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(data)}\n"
    files[f"{NAME}.dist-info/RECORD"] = f"{record}{NAME}.dist-info/RECORD,,\n".encode()

    path = Path(folder, f"{NAME}-{tag}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # Dated 1980, so that the same files give the same wheel.
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return path.name


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    make("python")
    paths = sorted(path for path in (ROOT / "python/neuma").iterdir() if path.is_file())
    return pack(wheel_directory, {f"neuma/{path.name}": path.read_bytes() for path in paths})


def build_editable(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    make("python")
    return pack(wheel_directory, {"neuma.pth": os.fsencode(ROOT / "python")})


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    """The archive of `make dist`, and the metadata."""
    make("dist")
    name = f"{NAME}.tar.gz"
    sources = io.BytesIO((ROOT / name).read_bytes())
    with (
        tarfile.open(fileobj=sources) as old,
        tarfile.open(Path(sdist_directory, name), "w:gz") as new,
    ):
        for member in old:
            new.addfile(member, old.extractfile(member) if member.isfile() else None)
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(metadata())
        new.addfile(entry, io.BytesIO(metadata()))
    return name
