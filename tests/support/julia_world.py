"""Small Julia packages, a git registry with their history, and a package server.

All are on this machine.
"""

import hashlib
import os
import shutil
import subprocess
import uuid

import tomlkit

from tests.support.server import Server

REGISTRY_UUID = "5d1c2a70-6d0e-4b52-9d3e-0a4f7c1b9e11"


_STANDARD = {
    "Artifacts": "56f22d72-fd6d-98f1-02f0-08ddc0907c33",
    "DelimitedFiles": "8bb1440f-4735-579b-a4ab-409b98df4dab",
    "LazyArtifacts": "4af54fe1-eca0-43a8-85a7-787d91b784e3",
    "Statistics": "10745b16-79ce-11e8-11f9-7d13ad32a3b2",
}


def uuid_of(name):
    return _STANDARD.get(name) or str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def git(folder, *args, when="2020-01-01"):
    stamp = when if "T" in when else f"{when}T12:00:00Z"
    env = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": stamp, "GIT_COMMITTER_DATE": stamp}
    identity = ("-c", "user.name=tests", "-c", "user.email=tests@example.invalid")
    return subprocess.run(
        ["git", *identity, "-C", folder, *args], env=env, check=True, capture_output=True
    ).stdout


def commit(folder, files, message, when):
    """Write the files and commit them. Returns the commit's hash."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
        git(folder, "config", "uploadpack.allowFilter", "true")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message, when=when)
    return git(folder, "rev-parse", "HEAD").decode().strip()


def package_files(name, version, code="", deps=(), extensions=None):
    """`extensions` maps a weak dependency to the code that loads with it."""
    project = {
        "name": name,
        "uuid": uuid_of(name),
        "version": version,
        "deps": {dep: uuid_of(dep) for dep in deps},
    }
    files = {f"src/{name}.jl": f'module {name}\nconst VERSION = v"{version}"\n{code}\nend\n'}
    for weak, body in (extensions or {}).items():
        project.setdefault("weakdeps", {})[weak] = uuid_of(weak)
        project.setdefault("extensions", {})[f"{name}{weak}Ext"] = weak
        files[f"ext/{name}{weak}Ext.jl"] = (
            f"module {name}{weak}Ext\nimport {name}, {weak}\n{body}\nend\n"
        )
    return {**files, "Project.toml": tomlkit.dumps(project)}


class JuliaWorld(Server):
    """Make releases in the order of their dates: each is a commit to the registry."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.registry = folder, folder / "registry"
        self._tables, self._packages = {}, {}
        self.pages["/registries"] = f"/registry/{REGISTRY_UUID}/{'0' * 40}\n".encode()
        self.env = {"REPRO_JULIA_REGISTRY": self.registry.as_uri(), "JULIA_PKG_SERVER": self.url}
        self._publish("Begin", "2019-01-01")

    def repository(self, name):
        return self.folder / f"{name}.jl"

    def _publish(self, message, when):
        index = {
            "name": "Testing",
            "uuid": REGISTRY_UUID,
            "repo": self.registry.as_uri(),
            "packages": self._packages,
        }
        files = {
            path: tomlkit.dumps(table)
            for path, table in {**self._tables, "Registry.toml": index}.items()
        }
        commit(self.registry, files, message, when)

    def _serve_tree(self, folder, prefix):
        tree = git(folder, "rev-parse", "HEAD^{tree}").decode().strip()
        self.pages[f"{prefix}/{tree}"] = git(folder, "archive", "--format=tar.gz", tree)
        return tree

    def artifact(self, name, files, lazy=False):
        """Serve an artifact, and return the Artifacts.toml that names it.

        Only the package server has a lazy one.
        """
        commit(self.folder / name, files, name, "2020-01-01")
        tree = self._serve_tree(self.folder / name, "/artifact")
        download = {
            "url": f"{self.url}/{'gone' if lazy else 'artifact'}/{tree}",
            "sha256": hashlib.sha256(self.pages[f"/artifact/{tree}"]).hexdigest(),
        }
        return tomlkit.dumps({name: {"git-tree-sha1": tree, "lazy": lazy, "download": [download]}})

    def release(
        self, name, version, when, code="", deps=None, extensions=None, files=None, message=None
    ):
        """`deps` maps a package to its bounds, in the registry's notation.

        The module has VERSION and `code`.
        """
        deps, source = deps or {}, self.repository(name)
        shutil.rmtree(source / "ext", ignore_errors=True)
        commit(
            source,
            package_files(name, version, code, deps, extensions) | (files or {}),
            f"Release {version}",
            when,
        )
        git(source, "tag", f"v{version}")
        tree = self._serve_tree(source, f"/package/{uuid_of(name)}")
        self._packages[uuid_of(name)] = {"name": name, "path": name}
        # The repository's address leads nowhere, so that only the package server can
        # supply a release.
        self._tables[f"{name}/Package.toml"] = {
            "name": name,
            "uuid": uuid_of(name),
            "repo": f"{source.as_uri()}-gone",
        }
        plain = version.partition("+")[0]
        for file, key, table in (
            ("Versions", version, {"git-tree-sha1": tree}),
            ("Deps", plain, {dep: uuid_of(dep) for dep in deps}),
            (
                "Compat",
                plain,
                {dep: bounds for dep, bounds in deps.items() if dep not in _STANDARD},
            ),
            ("WeakDeps", plain, {weak: uuid_of(weak) for weak in extensions or ()}),
        ):
            if table:
                self._tables.setdefault(f"{name}/{file}.toml", {})[key] = table
        self._publish(message or f"New version: {name} v{version}", when)
        return tree

    def yank(self, name, version, when):
        self._tables[f"{name}/Versions.toml"][version]["yanked"] = True
        self._publish(f"Yank {name} {version}", when)
