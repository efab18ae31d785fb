"""Importing and reducing from Python."""

import pytest

from orchestrator import api
from tests.support.command import PYTHON

pytestmark = pytest.mark.usefixtures("in_process")

BUG = 'outcome = "error"\nmatch = "KeyError"'
REPORT = f"""On Python {PYTHON}:
```python
unused = 1
print("starting")
{{}}["key"]
```
```
Traceback (most recent call last):
  File "x.py", line 3, in <module>
KeyError: 'key'
```
"""


def test_a_report_is_imported_run_and_reduced(tmp_path):
    (report := tmp_path / "report.md").write_text(REPORT)
    imported = api.import_report(report, "new", cases=tmp_path / "cases")
    assert (imported.case.folder, imported.not_found) == (tmp_path / "cases" / "new", ())
    assert [result.verdict for result in api.run(imported.case)] == ["reproduced"]
    reduced = api.reduce(imported.case)
    assert (reduced.script, reduced.lines_before, reduced.complete) == ('{}["key"]\n', 3, True)
    assert "unused" in (imported.case.folder / "repro.py").read_text()
    with pytest.raises(api.UsageError, match="exists already"):
        api.import_report(report, "new", cases=tmp_path / "cases")


def test_what_a_report_lacks_is_listed(tmp_path):
    (report := tmp_path / "report.md").write_text("```python\nprint(1)\n```")
    assert "the Python version" in api.import_report(report, "new", cases=tmp_path).not_found


def test_a_case_that_does_not_reproduce_is_not_reduced(repro):
    with pytest.raises(api.NotReproduced, match="it is correct"):
        api.reduce(api.load(repro.python_case("pass", bug=BUG)))


@pytest.mark.parametrize("options", [{"max_time": "soon"}, {"jobs": 0}, {"variant": "absent"}])
def test_bad_options_for_a_reduction_are_refused(repro, options):
    with pytest.raises(api.UsageError):
        api.reduce(api.load(repro.python_case("{}[0]", bug=BUG)), **options)
