"""Compiling a package's modules ahead of the first run."""

import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.envs.python import bytecode

PACKAGE = {
    "app/__init__.py": (
        "import helper as h\nfrom .deep import (\n    one,  # (a comment)\n)\n"
        "try:\n    from . import optional\nexcept SyntaxError:\n    pass\n"
        "if __name__ == '__main__':\n    import unused\n"
        "def later():\n    import unused\n"
        "open('ran', 'w').close()\n"
    ),
    "app/deep/__init__.py": "",
    "app/deep/one.py": "from ..two import where",
    "app/two.py": "def where():\n    return where.__code__.co_filename",
    "app/optional.py": "def broken(:",
    "helper.py": "",
    "unused.py": "",
}


def prepare(folder, name):
    site = folder / name
    for path, text in PACKAGE.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)
    subprocess.run(
        [sys.executable, "-I", "-S", bytecode.__file__, site, "app"],
        check=True,
        cwd=site,
    )
    return site


def load(site):
    """What the package says of its own file, and the modules that Python took from bytecode."""
    argv = [sys.executable, "-B", "-v", "-c", "import app; print(app.two.where())"]
    done = subprocess.run(argv, cwd=site, check=True, capture_output=True, text=True)
    matches = (
        line.rpartition(" matches ")[2]
        for line in done.stderr.splitlines()
        if f" matches {site}" in line
    )
    return done.stdout.strip(), {str(Path(path).relative_to(site)) for path in matches}


def test_what_loading_needs_is_compiled_and_nothing_is_run(tmp_path):
    site = prepare(tmp_path, "site")
    assert not (site / "ran").exists()
    assert not list(site.glob("__pycache__/unused*"))
    compiled = set(PACKAGE) - {"app/optional.py", "unused.py"}
    assert load(site) == (str(site / "app" / "two.py"), compiled)


@pytest.mark.index
@pytest.mark.parametrize("version", ["3.8", "3.14"])
def test_it_works_under_old_and_new_pythons_and_ahead_of_the_sandbox(online, version):
    script = "import os, six\nassert os.path.exists(six.__spec__.cached)"
    online.python_case(script, python='packages = ["six==1.17.0"]')
    assert online.run("--sandbox", "--with", f"python={version}")["base"]["outcome"] == "pass"
