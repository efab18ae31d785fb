"""Where Julia comes from: juliaup's installs, and a versions.json on loopback."""

import hashlib
import io
import json
import platform
import tarfile

import pytest

pytestmark = pytest.mark.julia


@pytest.fixture
def publish(repro, server, real_julia):
    """Publishes an archive whose bin/julia starts the real Julia 1.10.4: a whole Julia would take long to pack."""
    listing = {}
    repro.env |= {"JULIAUP_SERVER": server.url, "REPRO_RUNTIME_SOURCES": "official"}
    starter = f'#!/bin/sh\nexec "{real_julia("1.10.4")}" "$@"\n'.encode()

    def publish(version, member="julia/bin/julia", content=starter, sha256=None):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            info = tarfile.TarInfo(member)
            info.size, info.mode = len(content), 0o755
            tar.addfile(info, io.BytesIO(content))
        path = f"/bin/julia-{version}.tar.gz"
        server.pages[path] = archive.getvalue()
        file = {"url": server.url + path, "sha256": sha256 or hashlib.sha256(server.pages[path]).hexdigest()}
        triplets = ("x86_64-w64-mingw32", f"{platform.machine()}-linux-gnu")
        listing[version] = {"stable": "-" not in version, "files": [{**file, "triplet": each} for each in triplets]}
        server.pages["/bin/versions.json"] = json.dumps(listing).encode()

    return publish


def test_the_newest_official_build_of_a_series_goes_ahead_of_conda_forge(repro, server, publish):
    for version in ("1.10.3", "1.10.4", "1.10.5-rc1", "1.11.0"):
        publish(version)
    repro.julia_case("", "1.10")
    both = {"REPRO_RUNTIME_SOURCES": "official,conda-forge"}
    used = repro.run(env=both)["base"]["runtimes"]["julia"]
    assert (used["version"], used["source"]) == ("1.10.4", "official")
    server.requests.clear()
    assert repro.run(env=both)["base"]["outcome"] == "pass"
    assert server.requests == []


@pytest.mark.parametrize(
    ("version", "archive", "faults", "cause", "text"),
    [
        ("1.10.4", {"sha256": "0" * 64}, {}, "broken", "wrong checksum"),
        ("1.10.4", {}, {"/bin/julia": "half"}, "broken", "did not arrive whole"),
        ("1.10.4", {"member": "../../escaped"}, {}, "broken", "damaged or unsafe"),
        ("1.10.4", {"content": b"#!/bin/sh\nexit 1"}, {}, "broken", "does not start"),
        ("1.10.3", {}, {}, "broken", "turns out to be 1.10.4"),
        ("1.10.4", {}, {"/": "stall"}, "unreachable", "did not answer in time"),
        ("1.10.4", {}, {"/": 500}, "unavailable", "answers 500"),
    ],
)
def test_a_bad_download_leaves_nothing(repro, server, publish, version, archive, faults, cause, text):
    publish(version, **archive)
    server.faults = faults
    repro.julia_case("", version)
    result = repro.run(env={"REPRO_HTTP_TIMEOUT": "3"})["base"]
    assert (result["cause"], text in result["detail"]) == (cause, True), result
    assert not [*repro.home.glob("runtimes/*"), *repro.folder.rglob("escaped")]


def test_a_release_that_does_not_exist_names_the_nearest(repro, publish):
    publish("1.10.4")
    publish("1.11.0")
    repro.julia_case("", "1.10.99")
    result = repro.run()["base"]
    assert (result["cause"], "the nearest to be had are 1.10.4, 1.11.0" in result["detail"]) == ("unavailable", True)


def test_juliaups_installs_are_used_and_its_launcher_is_not(repro, real_julia):
    root = repro.folder / "juliaup-depot" / "juliaup"
    root.mkdir(parents=True)
    (root / "julia-1.10.4+0").symlink_to(real_julia("1.10.4").parent.parent)
    (root / "juliaup.json").write_text(json.dumps({"InstalledVersions": {"1.10.4+0": {"Path": "./julia-1.10.4+0"}}}))
    (root / "julialauncher").write_text(f"#!/bin/sh\ntouch {root}/launched")
    (root / "julialauncher").chmod(0o755)
    (root / "julia").symlink_to("julialauncher")
    repro.put_on_path(root / "julia")
    repro.julia_case("", "1.10.4")
    assert repro.run()["base"]["runtimes"]["julia"]["source"] == "installed"
    assert not (root / "launched").exists()


def test_a_python_of_another_series_is_started_only_when_it_is_asked_for(repro):
    other = repro.folder / "python3.99"
    other.write_text(f"#!/bin/sh\ntouch {repro.folder}/started")
    other.chmod(0o755)
    repro.put_on_path(other)
    repro.env["REPRO_RUNTIME_SOURCES"] = "installed"
    repro.python_case("")
    assert (repro.run()["base"]["outcome"], (repro.folder / "started").exists()) == ("pass", False)
    assert repro.run("--with", "python=3.99")["base"]["cause"] == "unavailable"
    assert (repro.folder / "started").exists()


def test_a_misspelt_source_is_refused(repro):
    repro.python_case("")
    done = repro("run", env={"REPRO_RUNTIME_SOURCES": "conda_forge"})
    assert (done.code, "did you mean 'conda-forge'?" in done.stderr) == (2, True)


def test_doctor_says_what_is_usable_and_what_to_do(repro, publish, index):
    publish("1.10.4")
    index.release("pip", "24.0", "2024-02-03")
    rows = [" ".join(line.split()) for line in repro("doctor", env={"COLUMNS": "300"}).stdout.splitlines()]
    for start in ("julia: official yes 1 versions", "Python index yes", "Julia package server NO", "sandbox yes"):
        assert any(row.startswith(start) for row in rows), rows
    assert any(row.startswith("Julia registry NO") and "set REPRO_JULIA_REGISTRY" in row for row in rows)
