"""Our own HTTP requests: a bounded number of tries, and then the cause."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import requests

from orchestrator.envs.cache import Task
from orchestrator.envs.tools import patience, redact
from orchestrator.errors import EnvError
from orchestrator.vocabulary import Cause

T = TypeVar("T")

TRIES = 3


def session() -> requests.Session:
    """Proxies and .netrc come from the environment. So do certificates, under the names that uv and pip use too."""
    client = requests.Session()
    client.verify = os.environ.get("SSL_CERT_FILE") or os.environ.get("PIP_CERT") or True
    return client


def attempt(url: str, request: Callable[[], T], task: Task) -> T:
    """Make a request. A server that is busy or breaks off is tried again; one that is not there is not."""
    where = redact(url)
    for tries_left in reversed(range(TRIES)):
        try:
            return request()
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 0
            failure = EnvError(Cause.UNREACHABLE if status == 407 else Cause.UNAVAILABLE, f"{where} answers {status}")
            if status != 429 and status < 500:
                break
        except (requests.ConnectionError, requests.Timeout) as error:
            why = "did not answer in time" if "timed out" in str(error) else "cannot be reached"
            failure = EnvError(Cause.UNREACHABLE, f"{redact('://'.join(urlsplit(url)[:2]))} {why}", redact(str(error)))
            break
        except (requests.RequestException, ValueError) as error:
            failure = EnvError(Cause.BROKEN, f"{where} did not arrive whole", redact(str(error)))
        task.pause(0.5 * (TRIES - tries_left) if tries_left else 0)
    raise failure


def get(url: str, task: Task) -> bytes:
    def request() -> bytes:
        with session() as client, client.get(url, timeout=patience()) as response:
            response.raise_for_status()
            return response.content

    return attempt(url, request, task)


def download(url: str, target: Path, task: Task) -> str:
    """Save a file, and return its SHA-256."""

    def request() -> str:
        checksum = hashlib.sha256()
        with (
            session() as client,
            client.get(url, timeout=patience(), stream=True) as response,
            target.open("wb") as out,
        ):
            response.raise_for_status()
            for chunk in response.iter_content(2**18):
                task.pause()
                checksum.update(chunk)
                out.write(chunk)
        return checksum.hexdigest()

    return attempt(url, request, task)
