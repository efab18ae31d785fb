"""A Python index on loopback, with real wheels, upload times and yanks."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

from tests.support.server import Server


def wheel(name, version, code, requires, misrecorded, more=None):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {
        f"{module}.py": f"VERSION = {version!r}\n{code}\n".encode(),
        f"{info}/METADATA": (
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        ).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        **{path: text.encode() for path, text in (more or {}).items()},
    }
    sums = {
        path: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
        for path, data in files.items()
    }
    record = "".join(
        f"{path},sha256={sums[path].decode()},{len(data)}\n" for path, data in files.items()
    )
    files[f"{module}.py"] += b"# added after the sizes were listed\n" * misrecorded
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as out:
        for path, data in {**files, f"{info}/RECORD": f"{record}{info}/RECORD,,\n"}.items():
            out.writestr(zipfile.ZipInfo(path), data)
    return f"{module}-{version}-py3-none-any.whl", archive.getvalue()


class PythonIndex(Server):
    def __init__(self):
        super().__init__()
        self._files = {}
        self.env = {"UV_DEFAULT_INDEX": f"{self.url}/simple/"}

    def release(self, name, version, when, code="", requires=(), yanked=False, misrecorded=False):
        """Publish a one-module package, which has VERSION and `code`.

        `when` is a date or a timestamp.
        """
        filename, data = wheel(name, version, code, requires, misrecorded)
        self.publish(name, filename, data, when, yanked)

    def release_source(self, when, files):
        """Publish `app` 9 as a source distribution only. `files` go beside those of SOURCE."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as out:
            for path, text in {**SOURCE, "app.py": "", **files}.items():
                member = tarfile.TarInfo(f"app-9/{path}")
                member.size = len(text.encode())
                out.addfile(member, io.BytesIO(text.encode()))
        self.publish("app", "app-9.tar.gz", archive.getvalue(), when)

    def publish(self, name, filename, data, when, yanked=False, python=None):
        self.pages[f"/files/{filename}"] = data
        entry = {
            "filename": filename,
            "url": f"{self.url}/files/{filename}",
            "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
            "size": len(data),
            "yanked": yanked,
        }
        if python:
            entry["requires-python"] = python
        if when:
            entry["upload-time"] = when if "T" in when else f"{when}T12:00:00Z"
        self._files.setdefault(name, []).append(entry)
        page = {"meta": {"api-version": "1.1"}, "name": name, "files": self._files[name]}
        self.pages[f"/simple/{name}/"] = (
            json.dumps(page).encode(),
            "application/vnd.pypi.simple.v1+json",
        )


BACKEND = """
import pathlib, zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/app-9-py3-none-any.whl", "w") as out:
        out.write("app.py")
        out.writestr("app-9.dist-info/METADATA",
            "Metadata-Version: 2.1\\nName: app\\nVersion: 9\\nRequires-Dist: dep\\n")
        out.writestr("app-9.dist-info/WHEEL",
            "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        out.writestr("app-9.dist-info/RECORD", "")
    return "app-9-py3-none-any.whl"
"""
SOURCE = {
    "pyproject.toml": (
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    ),
    "backend.py": BACKEND,
}
"""With an app.py, the source of a package `app` that builds without any other package."""
