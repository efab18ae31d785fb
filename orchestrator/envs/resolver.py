"""Pins, dates, locks and `--deps`: the rules that both languages share."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from datetime import date, timedelta

from orchestrator.envs.cache import Cache
from orchestrator.envs.git import Repository
from orchestrator.envs.model import PLATFORM, Ecosystem, Plan, Resolution, Runtime
from orchestrator.spec import locks
from orchestrator.spec.request import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Deps
from orchestrator.versions.dates import today
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import ANY, LATEST, minor_of, parse_range

KIND = "resolutions"
AFTER_RELEASE = timedelta(days=2)
WIDENINGS = (0, 30, 180, 365)


class Resolver:
    """Resolves the sides of one language, for one runtime."""

    def __init__(
        self,
        ecosystem: Ecosystem,
        runtime: Runtime,
        cache: Cache,
        repository: Callable[[str], Repository],
        task: Task,
    ) -> None:
        self._ecosystem, self._runtime, self._cache, self._repository = (
            ecosystem,
            runtime,
            cache,
            repository,
        )
        self._task = task

    def resolve(self, side: Side, *, renew: bool = False) -> Resolution:
        """`renew` passes over locks and remembered resolutions."""
        if not side.pins:
            return Resolution()
        held = None
        if side.on is None and side.deps is not Deps.LATEST:
            lock = locks.locks_of(side).get(minor_of(self._runtime.version))
            whole = lock is not None and locks.covers(side, lock)
            if lock and not side.moved and not (renew and whole):
                held = self._ecosystem.read_lock(side, lock)
                if whole and not side.moves and lock.header.get("platform", PLATFORM) == PLATFORM:
                    return held
            elif side.moved and side.deps is Deps.HELD:
                held = self.resolve(replace(side, moves=(), deps=Deps.ERA))
        moves = {pin.key for pin in side.moves}
        pins = tuple(self._concrete(pin, moved=pin.key in moves) for pin in side.pins)
        plan = Plan(side, self._runtime, pins, today(), held)
        return self._remembered(
            plan, lambda: self._dates(plan), renew=renew or side.deps is Deps.LATEST
        )

    def add_bridge(self, side: Side, bridge: Pin, openssl: str = "") -> Resolution:
        """Add juliacall or PythonCall. They may be much younger than the case, whose own versions are held."""
        held = self.resolve(side)
        side = replace(side, moves=(*side.moves, bridge))
        kept = tuple(
            replace(pin, version=held.commits[pin.name]) if pin.name in held.commits else pin
            for pin in side.pins
        )
        plan = Plan(
            side,
            self._runtime,
            tuple(self._concrete(pin, moved=False) for pin in kept),
            today(),
            held,
            openssl,
        )

        def dates() -> Iterator[date]:
            return _widened(
                max(self._released(plan.pins[-1]) + AFTER_RELEASE, held.as_of or date.min)
            )

        return self._remembered(plan, dates, renew=False)

    def _concrete(self, pin: Pin, *, moved: bool) -> Pin:
        if ref := pin.git:
            return replace(
                pin,
                version=str(
                    replace(ref, rev=self._repository(ref.url).commit(ref.rev, self._task).sha)
                ),
            )
        if pin.version != LATEST and not (moved and pin.within):
            return pin
        releases = self._ecosystem.releases(pin.name, self._task)
        sound = [
            each
            for each in releases
            if not each.yanked and (not pin.within or each.version in parse_range(pin.within))
        ]
        if not (choices := [each for each in sound if each.final] or sound):
            raise EnvError(
                Cause.UNAVAILABLE,
                f"{pin.name} has no release{pin.within and ' ' + pin.within} that is not yanked",
            )
        return replace(pin, version=choices[-1].version, within="")

    def _released(self, pin: Pin) -> date:
        if ref := pin.git:
            return self._repository(ref.url).commit(ref.rev, self._task).day
        return self._ecosystem.released(pin.name, pin.version, self._task)

    def _dates(self, plan: Plan) -> Iterator[date]:
        """The dates to try, in order."""
        side = plan.side
        if side.on or side.deps is Deps.LATEST:
            return iter([side.on or today()])
        follows = any(pin.version != ANY or pin.within for pin in side.moves)
        if side.as_of and not follows:
            return iter([side.as_of])
        released = [self._released(pin) for pin in plan.pins if pin.exact or pin.git]
        era = min(max(released) + AFTER_RELEASE, today()) if released else today()
        if plan.held and plan.held.as_of:
            era = max(era, plan.held.as_of)
        return _widened(era) if follows else iter([era])

    def _remembered(
        self, plan: Plan, dates: Callable[[], Iterator[date]], *, renew: bool
    ) -> Resolution:
        side, held = plan.side, plan.held
        inputs = (
            plan.pins,
            side.moves,
            side.as_of,
            side.on,
            side.deps,
            side.project and side.project.text,
        )
        where = (self._ecosystem.identity(), self._runtime.version, PLATFORM, plan.openssl)
        key = digest(side.language, inputs, where, held and (held.lock, held.as_of))
        if not renew and (known := self._recall(key)):
            return known
        with self._cache.lock(f"{KIND}-{key}", self._task):
            if not renew and (known := self._recall(key)):
                return known
            resolution = self._first_that_resolves(plan, dates())
            note = {**asdict(resolution), "as_of": str(resolution.as_of)}
            self._cache.remember(KIND, key, {"made": str(today()), "resolution": note})
        return resolution

    def _recall(self, key: str) -> Resolution | None:
        note = self._cache.recall(KIND, key) or {}
        try:
            fields, made = note["resolution"], date.fromisoformat(note["made"])
            as_of = date.fromisoformat(fields["as_of"])
            # A day that was not yet over when it was resolved may have had more releases since.
            return (
                Resolution(**{**fields, "as_of": as_of})
                if as_of < made or made == today()
                else None
            )
        except (LookupError, TypeError, ValueError):
            return None

    def _first_that_resolves(self, plan: Plan, dates: Iterator[date]) -> Resolution:
        failures: list[tuple[date, EnvError]] = []
        for day in dates:
            self._task.say(f"resolving as of {day}")
            try:
                return self._ecosystem.resolve(replace(plan, as_of=day), self._task)
            except EnvError as error:
                if error.cause is not Cause.UNRESOLVABLE:
                    raise
                failures.append((day, error))
        (_, first), *later = failures
        also = f", nor as of {', '.join(str(day) for day, _ in later)}" if later else ""
        raise EnvError(first.cause, f"{first}{also}", first.output)


def _widened(era: date) -> Iterator[date]:
    return iter(dict.fromkeys(min(era + timedelta(days=days), today()) for days in WIDENINGS))
