"""Finding the package that `--over` names."""

from orchestrator.envs.environment import Environment
from orchestrator.features.bisect.axes.axis import MovedPackage
from orchestrator.features.bisect.question import Question
from orchestrator.spec.request import language_of
from orchestrator.support.errors import UsageError, did_you_mean
from orchestrator.versions.names import name_key


def find_package(question: Question, environment: Environment) -> MovedPackage:
    prefix, _, wanted = question.over.rpartition(":")
    for part in environment.parts:
        if prefix not in ("", part.language):
            continue
        for name in part.versions:
            if name_key(name) == name_key(wanted):
                is_usual = language_of(question.case, name) is part.language
                return MovedPackage(
                    part.language, name, name if is_usual else f"{part.language}:{name}"
                )
    hint = did_you_mean(wanted, environment.versions)
    raise UsageError(f"--over {question.over}: the case's environment has no such package{hint}")
