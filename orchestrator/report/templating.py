"""Filling a template, as a page that needs no other file and runs no script but its own."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from orchestrator.report import words


def _asset(name: str) -> str:
    templates = files("orchestrator.report") / "templates"
    return (templates / name).read_text(encoding="utf-8")


def _permit(source: str) -> str:
    """What lets exactly this script or style past the page's content security policy."""
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def link(url: str | None) -> str | None:
    return url if url and re.match(r"https?://", url) else None


def render(name: str, **values: Any) -> str:
    """The template NAME.html, with the script NAME.js. Every page has the same style."""
    safe_to_show = cache(words.safe_to_show)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe_to_show(value) if type(value) is str else value,
    )
    style, script = _asset("page.css"), _asset(f"{name}.js")
    return environment.get_template(f"{name}.html").render(
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_permit(style)}; script-src {_permit(script)}",
        link=link,
        **values,
    )
