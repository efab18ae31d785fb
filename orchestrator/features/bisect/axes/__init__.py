"""What a bisect can move. Each axis is a module, and a row of `AXES`."""

from orchestrator.envs.environment import Environment
from orchestrator.features.bisect.axes import commits, dates, releases, runtimes
from orchestrator.features.bisect.axes.axis import Axis
from orchestrator.features.bisect.question import Question

AXES: tuple[Axis, ...] = (runtimes, dates, commits, releases)
"""The first that claims a question has it. `releases` claims any."""


def axis_for(question: Question, environment: Environment | None) -> Axis:
    return next(axis for axis in AXES if axis.claims(question, environment))
