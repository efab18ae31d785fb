"""Listing an in-memory archive whose member starts with two slashes should return."""

import io
import zipfile

import zipp

buf = io.BytesIO()
with zipfile.ZipFile(buf, "w") as z:
    z.writestr("//notes/todo.txt", "x")
    z.writestr("readme.txt", "y")
print("listing", flush=True)
names = [p.name for p in zipp.Path(zipfile.ZipFile(buf)).iterdir()]
assert "readme.txt" in names, names
print("ok", names)
