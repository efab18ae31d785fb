"""Programs that some tests need, and that a developer's machine may lack."""

import os
import shutil

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not to be had")


def find(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])
