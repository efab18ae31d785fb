"""`repro shell`, through the real command."""

import os
import signal

import pytest

from tests.support.command import wait_until


@pytest.fixture
def scratch(repro):
    """Where the shell's copies go."""
    (folder := repro.folder / "tmp").mkdir()
    repro.env |= {"TMPDIR": str(folder), "SHELL": "/bin/sh"}
    return folder


def test_the_shell_has_the_cells_packages_variables_and_script(repro, index, scratch):
    index.release("shelf", "1.0", "2024-01-01")
    index.release("shelf", "2.0", "2024-02-01")
    script = (
        "import os, shelf\nprint('base', shelf.VERSION, os.environ['WORD'], os.getenv('SECRET'))\n"
    )
    more = '[variants.other]\nreplace = { base = "other" }\nenv = { WORD = "w" }'
    repro.python_case(script, python='packages = ["shelf==1.0"]', more=more)
    typed = "python repro.py; exit 7"
    done = repro(
        "shell",
        "case",
        "--variant",
        "other",
        "--with",
        "shelf=2.0",
        stdin=typed,
        env={"SECRET": "s"},
    )
    assert (done.code, done.stdout) == (7, "other 2.0 w None\n")
    assert not list(scratch.iterdir())


def test_work_is_kept_and_the_case_is_not_changed(repro, scratch):
    folder = repro.python_case("print(1)\n")
    done = repro("shell", "case", "--", "sh", "-c", "echo edited > repro.py; kill -SEGV $$")
    (kept,) = scratch.iterdir()
    assert (done.code, kept.name in done.stderr) == (139, True)
    assert ((kept / "case/repro.py").read_text(), (folder / "repro.py").read_text()) == (
        "edited\n",
        "print(1)\n",
    )


def test_ctrl_c_belongs_to_the_command(repro, scratch):
    ready = repro.folder / "ready"
    script = f"""
        import time
        try:
            open({str(ready)!r}, "w").close()
            time.sleep(600)
        except KeyboardInterrupt:
            print(input())
    """
    repro.python_case(script)
    with repro.start(
        "shell", "case", "--", "python", "repro.py", start_new_session=True
    ) as process:
        wait_until(ready.exists)
        os.killpg(process.pid, signal.SIGINT)
        stdout, _ = process.communicate("still here\n")
    assert (process.returncode, stdout) == (0, "still here\n")


def test_a_command_that_is_not_there(repro, scratch):
    repro.python_case("print(1)\n")
    done = repro("shell", "case", "--", "no-such-debugger")
    assert (
        done.code,
        "no-such-debugger cannot be started" in done.stderr,
        list(scratch.iterdir()),
    ) == (2, True, [])
