"""The recipe in docs/architecture.md, followed in a copy of the package."""

import shutil
import subprocess
from pathlib import Path

from tests.support.command import ROOT

BASH = Path(__file__).with_name("bash")
SPEC = """
    title = "A test"
    script = "repro.sh"
    [bash]
    version = "{version}"
    [bug]
    outcome = "error"
    match = "unbound"
"""


def test_it_takes_its_own_two_folders_and_one_row_of_the_table(repro):
    package = shutil.copytree(ROOT / "orchestrator", repro.folder / "source" / "orchestrator")
    for layer in ("languages", "envs"):
        shutil.copytree(BASH / layer, package / layer / "bash")
    table = package / "support" / "vocabulary.py"
    row = '    JULIA = "julia"\n'
    table.write_text(table.read_text().replace(row, f'{row}    BASH = "bash"\n'))
    repro.env["PYTHONPATH"] = str(package.parent)
    major = subprocess.check_output(["bash", "-c", "printf $BASH_VERSINFO"], text=True)
    script = 'echo "$GREETING"\necho "$ABSENT"'
    repro.case("case", SPEC.format(version=major), {"repro.sh": script})

    result = repro.run()["base"]
    assert (result["verdict"], result["signature"]) == ("reproduced", "ABSENT: unbound variable")
    assert "hello" in result["excerpt"]
    assert repro("export", "case", "--out", "out").code == 0
    assert "GREETING=hello bash -u repro.sh" in (repro.folder / "out" / "REPORT.md").read_text()
