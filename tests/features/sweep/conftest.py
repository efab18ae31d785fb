import pytest

from tests.support.shelf_issues import release_shelf
from tests.support.tracker import Tracker


@pytest.fixture
def shelf(index):
    release_shelf(index)
    return index


@pytest.fixture
def tracker(repro):
    tracker = Tracker()
    repro.env |= tracker.env
    yield tracker
    tracker.close()


@pytest.fixture
def save(repro):
    """Saves reports, by their ids, in the folder `reports`."""

    def write(reports):
        (repro.folder / "reports").mkdir(exist_ok=True)
        for name, text in reports.items():
            (repro.folder / "reports" / f"{name}.md").write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def sweep(repro):
    """Gives the issues by their ids."""

    def run(source="reports", *options):
        done = repro("sweep", source, "--json", "-", *options)
        assert done.code == 0, done
        return {issue["id"]: issue for issue in done.json["issues"]}

    return run
