"""Python's fork server. It is loaded as sitecustomize, and only its children go on to the script.

It runs in the case's Python, which may be an old one. The server makes the script's leading
imports, and those of the modules beside it that they name. It runs none of their other code.
"""

import ast
import contextlib
import importlib
import os
import sys
from pathlib import Path


def preload(file: Path, folder: Path, seen: "set[Path]") -> None:
    """Make the imports at the top of a file. Any other statement could change what they do."""
    seen.add(file)
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.Import):
            imports: list[tuple[str, list[str]]] = [(each.name, []) for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            members = [each.name for each in node.names]
            imports = [] if node.level else [(str(node.module), members)]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        else:
            return
        for name, members in imports:
            with contextlib.suppress(Exception):  # the script will meet it too
                load(name, members, folder, seen)


def load(name: str, members: "list[str]", folder: Path, seen: "set[Path]") -> None:
    top = name.partition(".")[0]
    files = list(filter(Path.is_file, (folder / top / "__init__.py", folder / f"{top}.py")))
    if not files:
        __import__(name, fromlist=members)
    elif files[0] not in seen:
        preload(files[0], folder, seen)


def serve(channel: int) -> None:
    """Returns only in a child."""
    folder, script = Path.cwd(), Path(sys.argv[0])
    with contextlib.suppress(SyntaxError):  # a candidate's, which its run will report
        preload(script, script.parent, set())
    while os.read(channel, 1):
        os.write(channel, b"0\n")
        os.read(channel, 1)
        child = os.fork()
        if not child:
            os.setsid()
            os.close(channel)
            os.chdir(folder)
            importlib.invalidate_caches()
            return
        os.write(channel, b"%d\n" % child)
        os.write(channel, b"%d\n" % os.waitpid(child, 0)[1])
    os._exit(1)


if __name__ == "sitecustomize":
    here, _, others = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    sys.path.remove(here)
    if others:
        os.environ["PYTHONPATH"] = others
    serve(int(os.environ.pop("REPRO_FORK_CHANNEL")))
    this = sys.modules.pop(__name__)
    importlib.import_module(__name__)  # the next on the path; Python ignores it if there is none
