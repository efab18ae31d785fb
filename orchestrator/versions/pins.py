"""What a case asks of one package."""

from dataclasses import dataclass, replace

from orchestrator.versions.names import name_key
from orchestrator.versions.releases import ANY, LATEST
from orchestrator.versions.sources import GitRef, parse_git


@dataclass(frozen=True)
class Pin:
    """What is asked of one package. `within` narrows a version of `*`; extras and markers are Python's."""

    name: str
    version: str = ANY
    within: str = ""
    extras: tuple[str, ...] = ()
    marker: str = ""

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def git(self) -> GitRef | None:
        return parse_git(self.version) if self.version.startswith("git+") else None

    @property
    def exact(self) -> bool:
        """Whether this names one release."""
        return self.version not in (ANY, LATEST) and not self.git

    def moved_to(self, other: "Pin") -> "Pin":
        return replace(self, version=other.version, within=other.within)

    def __str__(self) -> str:
        """The pin as a PEP 508 requirement."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        wanted = (
            f" @ {self.version}"
            if self.git
            else self.within
            if self.version == ANY
            else f"=={self.version}"
        )
        return self.name + extras + wanted + (f" ; {self.marker}" if self.marker else "")
