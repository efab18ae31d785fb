"""Building a checkout's wheel, in a copy that is kept, with its build folder and its tools."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.envs.cache import Cache
from orchestrator.envs.checkout import Checkout, Contents, hash_in
from orchestrator.envs.confinement import for_cloning
from orchestrator.envs.git import local_git
from orchestrator.envs.model import Runtime
from orchestrator.envs.python import build_tracer, edits, venv, wheels
from orchestrator.envs.python.backend import CALL_HOOK, BuildSystem, read_build_system
from orchestrator.envs.python.offline_build import OfflineBuild
from orchestrator.envs.python.uv import Access, run_uv
from orchestrator.envs.seal import BYTECODE, remove
from orchestrator.process import environ
from orchestrator.process.sandbox import installation_of
from orchestrator.support.files import digest, write_whole
from orchestrator.support.task import Task
from orchestrator.versions.sources import GitRef

_KIND = "checkouts"
_TEMPORARY_BUILDERS = ("mesonpy", "scikit_build_core.build")
"""These backends discard their build folder unless they are given one."""
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_LAYOUT = 2
"""Raise this when a wheel that was made from a kept copy could be wrong. None is then reused."""


class Workshop:
    """The kept build folder of one checkout, for one Python and one set of compiler settings."""

    def __init__(
        self, checkout: Checkout, runtime: Runtime, cache: Cache, task: Task, *, confined: bool
    ) -> None:
        self._checkout, self._runtime, self._cache, self._task = checkout, runtime, cache, task
        self._confined, self._variables = confined, environ.for_compilers()
        python = (runtime.executable, runtime.version, runtime.content)
        where = (checkout.root, checkout.subfolder)
        self.key = digest(_LAYOUT, where, python, self._variables, confined)
        self._folder = cache.use(f"{_KIND}/{self.key}")
        # A confined build may write here, and nowhere else in the folder.
        self._bench = self._folder / "bench"
        self._copy, self._tools = self._bench / "source", self._bench / "tools"
        self._project, self._trace = self._copy / checkout.subfolder, self._bench / "trace.txt"

    def make_wheel(self, target: Path) -> Path:
        """Put the wheel in a folder."""
        with self._cache.lock(f"{_KIND}-{self.key}", self._task):
            self._bench.mkdir(parents=True, exist_ok=True)
            return self._edit_last_wheel(target) or Path(shutil.copy(self._build(), target))

    def make_wheel_offline(self, target: Path) -> Path:
        """The same with no network and no secret, in a copy that is not kept."""

        def copy(folder: Path) -> Path:
            folder.mkdir()
            self._checkout.copy_to(folder, {})
            self._lend_history(folder)
            return folder / self._checkout.subfolder

        what, history = self._checkout.provenance.origin, self._history()
        build = OfflineBuild(what, self._runtime, None, self._cache, self._task, history)
        return build.make_wheel(copy, target)

    def _history(self) -> list[Path]:
        """What a confined build has to read, for git to work in its copy."""
        checkout = self._checkout
        refs = [GitRef(checkout.root.as_uri(), "HEAD")] if checkout.provenance.commit else []
        return list(for_cloning(refs, self._task))

    def _recall(self, name: str) -> Any:
        file = self._folder / f"{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else None

    def _remember(self, name: str, value: object) -> None:
        write_whole(self._folder / f"{name}.json", json.dumps(value))

    def _only_copies_changed(self, last: Any) -> bool:
        now = self._checkout.contents
        return bool(last) and edits.were_only_copied(last["contents"], now, set(last["inputs"]))

    def _edit_last_wheel(self, target: Path) -> Path | None:
        last = self._recall("built")
        if (
            not self._only_copies_changed(last)
            or last["commit"] != self._checkout.provenance.commit
        ):
            return None
        wheel = self._folder / str(last["wheel"])
        members = edits.edited_members(wheel, last["contents"], self._checkout)
        if members is None:
            return None
        wheels.write_edited(wheel, members, target / wheel.name)
        return target / wheel.name

    def _build(self) -> Path:
        checkout = self._checkout
        self._task.say(f"building {checkout.provenance.origin}")
        last = self._recall("built")
        self._remember("built", None)
        self._refresh_copy()
        inputs = set()
        if self._only_copies_changed(last):
            inputs.update(last["inputs"])  # a step that is now skipped reads nothing
        else:
            self._drop_setuptools_output()
            self._drop_generated_sources()
        remove(self._trace)
        self._trace.touch()
        system = read_build_system(checkout.root / checkout.subfolder)
        self._install_tools(system)
        out = self._bench / "wheel"
        remove(out)
        args: list[str | Path] = ["build", "--wheel", "--no-build-isolation", "--out-dir", out]
        if system.backend in _TEMPORARY_BUILDERS:
            args.append(f"--config-setting=build-dir={self._bench / 'build'}")
        self._uv([*args, "--python", self._tools / "bin" / "python", "."], "does not build")
        made = wheels.only_one_in(out, checkout.provenance.origin)
        for older in self._folder.glob("*.whl"):
            older.unlink()
        wheel = made.rename(self._folder / made.name)
        made_from = {"commit": checkout.provenance.commit, "contents": checkout.contents}
        inputs.update(self._traced())
        self._remember("built", {"wheel": wheel.name, "inputs": sorted(inputs), **made_from})
        return wheel

    def _traced(self) -> list[str]:
        """The stems of the files that the build read."""
        if self._trace.is_symlink() or not self._trace.is_file():
            return [build_tracer.ANY_FILE]
        return os.fsdecode(self._trace.read_bytes()).split("\n")

    def _refresh_copy(self) -> None:
        earlier: Contents | None = self._recall("copied")
        if earlier is None or self._copy.is_symlink():
            remove(self._copy)
        self._remember("copied", None)  # an interrupted copy is begun again
        self._copy.mkdir(exist_ok=True)
        self._checkout.copy_to(self._copy, earlier or {})
        self._remember("copied", self._checkout.contents)
        remove(self._copy / ".git")
        self._lend_history(self._copy)

    def _lend_history(self, copy: Path) -> None:
        """Give the copy its own git history. Backends ask git for versions, and git writes."""
        checkout, task = self._checkout, self._task
        if not checkout.provenance.commit:
            return
        with self._cache.scratch() as scratch:
            clone = ("clone", "--quiet", "--shared", "--no-checkout", checkout.root, ".")
            if local_git(scratch, *clone, task=task).ok:
                local_git(scratch, "reset", "--quiet", checkout.provenance.commit, task=task)
                (scratch / ".git").rename(copy / ".git")

    def _drop_setuptools_output(self) -> None:
        """Remove setuptools' build/lib, which keeps deleted modules and misses edits to headers."""
        for folder in self._project.glob("build/lib*"):
            name = folder.name
            if (name == "lib" or name.startswith("lib.")) and folder.resolve() == folder:
                remove(folder)

    def _drop_generated_sources(self) -> None:
        """Remove the sources that a build generated beside the modules. Build folders stay."""
        sources = {self._copy / name for name in self._checkout.contents}
        kept = sources.union(*(path.parents for path in sources))
        for folder in {path.parent for path in sources if path.suffix == ".py"}:
            if folder.resolve() != folder:  # a confined build could have left a link to anywhere
                continue
            is_a_top = self._project.is_relative_to(folder)
            for path in set(folder.iterdir()) - kept:
                if not (is_a_top and path.is_dir()) or path.name == BYTECODE:
                    remove(path)

    def _install_tracer(self) -> None:
        (site,) = map(Path, venv.site_packages(self._tools))
        shutil.copyfile(build_tracer.__file__, site / "repro_tracer.py")
        call = f"start({str(self._trace)!a})"
        (site / "repro_tracer.pth").write_text(f"import repro_tracer; repro_tracer.{call}\n")

    def _install_tools(self, system: BuildSystem) -> None:
        """Install the build tools in a fixed place, since a build folder records their paths."""
        contents, subfolder = self._checkout.contents, self._checkout.subfolder
        inputs = [hash_in(contents.get(str(subfolder / name), "")) for name in _PROJECT_FILES]
        if self._recall("tools") == inputs:
            return
        self._remember("tools", None)
        remove(self._tools)
        python, listed = self._tools / "bin" / "python", self._bench / "requires.txt"
        problem = "has build requirements that cannot be installed"
        create = ("venv", "--no-project", "--python", self._runtime.executable, self._tools)
        self._uv(create, problem)
        self._install_tracer()
        if system.requires:
            self._uv(["pip", "install", "--python", python, "--", *system.requires], problem)
        ask = system.call("requires", listed)
        self._uv(["run", "--no-project", "--python", python, "python", *ask], "does not build")
        self._uv(["pip", "install", "--python", python, "-r", listed], problem)
        self._remember("tools", inputs)

    def _uv(self, args: Sequence[str | Path], problem: str) -> None:
        access, checkout = None, self._checkout
        if self._confined:
            readable = (*installation_of(self._runtime.executable), CALL_HOOK)
            access = Access((*readable, *self._history()), self._bench, self.key)
        done = run_uv(args, self._cache, self._task, self._project, access, self._variables)
        if not done.ok:
            raise done.failure(f"{checkout.provenance.origin} {problem}")
