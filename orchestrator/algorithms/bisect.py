"""Where to probe next, in a row of versions that need have no good end.

The search starts at the pin and strides outward both ways, until it meets a correct version or the
end. Then it halves every gap whose two sides differ. It keeps no state: what to probe follows from
what is known, so probes may run in parallel and a search can resume.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

Label = Hashable
"""What a probe found.

Equal labels mean no change, and None means that the version could not be tested.
"""

_LONG_STRIDES = (1, 4)
_SHORT_STRIDES = (1, 2, 4, 16)
"""For a bug from a report, which has mostly come within a release or two of it."""
_GROWTH = 8
"""With strides that only doubled, a side without any boundary would cost as much as a side with
one."""


@dataclass(frozen=True)
class BoundarySearch:
    size: int
    pin: int
    correct: Label
    """The label at which the outward search stops."""
    outward: bool = True
    """Without it, only the gaps between the probes that are known already are searched."""
    earlier: Sequence[int] = ()
    """The probes of an earlier search, in order.

    Following them makes a repeated search repeat exactly.
    """
    cheap: frozenset[int] = frozenset()
    """Positions that cost little, and are preferred where they split a gap nearly as well."""
    brief: bool = False
    """It starts with short strides, and gives a side up after two later ones are untestable."""

    def wanted(self, known: Mapping[int, Label]) -> list[int]:
        """The probes that are needed now.

        None depends on another's answer. Empty when the search is over.
        """
        if self.pin not in known:
            return [self.pin]
        wanted = []
        for end in (self.size - 1, 0):
            if strides := self._strides(end, known):
                wanted.append(strides[0])
            else:
                wanted += [self._split(low, high) for low, high in self._gaps(end, known)]
        return wanted

    def remaining(self, known: Mapping[int, Label]) -> int:
        """About how many probes are left, if no further boundary turns up."""
        count = 0
        for end in (self.size - 1, 0):
            count += len(self._strides(end, known))
            for low, high in self._gaps(end, known):
                count += math.ceil(math.log2(high - low))
        return count

    def _strides(self, end: int, known: Mapping[int, Label]) -> list[int]:
        """The outward probes that are still to be made on one side."""
        span = _span(self.pin, end)
        if not self.outward or any(known.get(i) == self.correct for i in span):
            return []
        if known.get(end) == known[self.pin]:
            return []
        offsets = list(_SHORT_STRIDES if self.brief else _LONG_STRIDES)
        while offsets[-1] < len(span):
            offsets.append(offsets[-1] * _GROWTH)
        last = len(span) - 1
        stops = dict.fromkeys(span[min(offset, last)] for offset in offsets)
        untestable = [i in known and known[i] is None for i in stops]
        if self.brief and any(map(all, pairwise(untestable[1:]))):
            return []
        return [i for i in stops if i not in known]

    def _gaps(self, end: int, known: Mapping[int, Label]) -> Iterator[tuple[int, int]]:
        """The gaps on one side that may hide a change, from the pin outward."""
        probed = [i for i in _span(self.pin, end) if i in known]
        tested = [place for place, i in enumerate(probed) if known[i] is not None]
        if not tested:
            return
        for near, far in pairwise(tested):
            if known[probed[near]] != known[probed[far]]:
                yield from _open(sorted(probed[near : far + 1]), known)
        outermost = tested[-1]
        if known[probed[outermost]] != self.correct:
            # It is untestable from here on, for all that is known.
            beyond = probed[outermost : outermost + 2 if self.brief else None]
            yield from _open(sorted(beyond), known)

    def _split(self, low: int, high: int) -> int:
        for i in self.earlier:
            if low < i < high:
                return i
        middle = (low + high) // 2
        leeway = (high - low) // 6
        near = (i for i in self.cheap if low < i < high and abs(i - middle) <= leeway)
        return min(near, key=lambda i: (abs(i - middle), i), default=middle)


def _span(start: int, end: int) -> range:
    if end >= start:
        return range(start, end + 1)
    return range(start, end - 1, -1)


def _open(points: Sequence[int], known: Mapping[int, Label]) -> list[tuple[int, int]]:
    """The next gap to split, among neighbouring probes.

    Only the outermost of them may be testable.
    """
    gaps = [(low, high) for low, high in pairwise(points) if high - low > 1]
    for low, high in gaps:
        if known[low] is not None or known[high] is not None:
            return [(low, high)]
    # Both edges of an untestable stretch are known. Sample its inside, at a logarithmic cost, for
    # a way through.
    if gaps and len(points) < 2 * math.log2(points[-1] - points[0]) + 6:
        return [max(gaps, key=lambda gap: gap[1] - gap[0])]
    return []
