"""Where to probe next, among versions that branch.

The pin's line of descent is searched first. Then come the other branches that the bug may have
reached, one at a time. Like the search of a row, this keeps no state.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from orchestrator.algorithms.ancestry import Ancestry
from orchestrator.algorithms.bisect import BoundarySearch, Label

Known = Mapping[int, Label]


@dataclass(frozen=True)
class BranchSearch:
    """The fields after `ancestry` are those of `BoundarySearch`."""

    ancestry: Ancestry
    pin: int
    correct: Label
    outward: bool = True
    earlier: Sequence[int] = ()
    cheap: frozenset[int] = frozenset()
    brief: bool = False
    """It also leaves out the branches that have failures all around them."""

    @cached_property
    def _lineages(self) -> list[list[int]]:
        """One for each tip: the newest through the pin, and then the others from the nearest."""
        lineages = [self.ancestry.lineage(tip) for tip in self.ancestry.tips]
        own = [lineage for lineage in lineages if self.pin in lineage][-1]
        return sorted(lineages, key=lambda each: (each is not own, abs(each[-1] - self.pin)))

    def wanted(self, known: Known) -> list[int]:
        """The probes that are needed now. Empty when the search is over."""
        own, *others = self._lineages
        if wanted := self._along(own, self.pin, known, outward=self.outward):
            return wanted
        for lineage in others:
            if wanted := self._on_branch(lineage, known):
                return wanted
        return []

    def remaining(self, known: Known) -> int:
        """About how many probes are left, if no further boundary turns up."""
        own = self._lineages[0]
        row = self._row(own, self.pin, outward=self.outward)
        return max(row.remaining(_placed(own, known)), len(self.wanted(known)))

    def _on_branch(self, lineage: list[int], known: Known) -> list[int]:
        root, tip = lineage[0], lineage[-1]
        if tip not in known:
            return [tip] if self._is_suspect(tip, known) else []
        oldest = next((each for each in lineage if known.get(each) is not None), None)
        if oldest is None:
            return [] if root in known else [root]
        # The branch can be compared with the pin's only from a version that both descend from.
        fork = max(set(lineage).intersection(self._lineages[0]), default=oldest)
        if fork < oldest and fork not in known:
            return [fork]
        if known[oldest] != self.correct and root not in known:
            return [root]
        return self._along(lineage, oldest, known, outward=False)

    def _is_suspect(self, tip: int, known: Known) -> bool:
        """Whether it descends from a failure, or stands beside one in the order of versions."""
        tested = _tested(known)
        below = max((each for each in tested if each < tip), default=None)
        above = min((each for each in tested if each > tip), default=None)
        around = (self.ancestry.nearest(tip, tested), below, above)
        are_correct = {known[each] == self.correct for each in around if each is not None}
        is_enclosed = self.brief and above is not None and True not in are_correct
        return False in are_correct and not is_enclosed

    def _along(self, lineage: list[int], start: int, known: Known, *, outward: bool) -> list[int]:
        places = self._row(lineage, start, outward=outward).wanted(_placed(lineage, known))
        return [lineage[place] for place in places]

    def _row(self, lineage: list[int], start: int, *, outward: bool) -> BoundarySearch:
        places = {position: place for place, position in enumerate(lineage)}
        earlier = [places[each] for each in self.earlier if each in places]
        cheap = frozenset(places[each] for each in self.cheap if each in places)
        size, pin = len(lineage), places[start]
        return BoundarySearch(size, pin, self.correct, outward, earlier, cheap, self.brief)


def _placed(lineage: list[int], known: Known) -> dict[int, Label]:
    return {place: known[position] for place, position in enumerate(lineage) if position in known}


def _tested(known: Known) -> set[int]:
    return {position for position, label in known.items() if label is not None}


def changes(ancestry: Ancestry, known: Known) -> list[tuple[int, int]]:
    """Each tested version that differs from its nearest tested ancestor, after that ancestor.

    One without such an ancestor is compared with the tested version below it.
    """
    tested = _tested(known)
    pairs = []
    below = None
    for position in sorted(tested):
        before = ancestry.nearest(position, tested)
        if before is None:
            before = below
        if before is not None and known[before] != known[position]:
            pairs.append((before, position))
        below = position
    return pairs


def inferred(ancestry: Ancestry, known: Known) -> dict[int, Label]:
    """The labels of versions that lie between tested ones that agree, and between no others."""
    tested = _tested(known)
    agreed: dict[int, Label] = {}
    disputed: set[int] = set()
    for position in tested:
        ancestor = ancestry.nearest(position, tested)
        if ancestor is None:
            continue
        between = ancestry.between(ancestor, position)
        if known[ancestor] == known[position]:
            agreed |= dict.fromkeys(between, known[position])
        else:
            disputed.update(between)
    return {position: label for position, label in agreed.items() if position not in disputed}
