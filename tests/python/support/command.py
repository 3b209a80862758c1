"""Runs the installed `forebay` command."""

import json
import os
import pty
import subprocess
from pathlib import Path
from typing import Any

from support.programs import STAGE, environment, read_terminal

FOREBAY = STAGE / "bin" / "forebay"


def start(*arguments: object, env: dict[str, object] | None = None, **more: Any) -> subprocess.Popen[bytes]:
    streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | more
    return subprocess.Popen([str(word) for word in (FOREBAY, *arguments)], env=environment(**env or {}), **streams)


def finish(*arguments: object, given: bytes = b"", **more: Any) -> tuple[int, bytes, str]:
    with start(*arguments, **more) as process:
        out, errors = process.communicate(given, timeout=120)
    return process.returncode, out, errors.decode()


def raw(*arguments: object, **more: Any) -> bytes:
    """The output of a command that must succeed and have nothing to complain of."""
    code, out, errors = finish(*arguments, **more)
    assert (code, errors) == (0, "")
    return out


def cli(*arguments: object, **more: Any) -> str:
    return raw(*arguments, **more).decode()


def records(*arguments: object, **more: Any) -> list[dict[str, Any]]:
    return [json.loads(line) for line in cli(*arguments, "--format", "json", **more).splitlines()]


def refusal(code: int, *arguments: object, **more: Any) -> str:
    """The message of a command that must exit with this code."""
    actual, _, errors = finish(*arguments, **more)
    assert actual == code, errors
    return errors


def on_terminal(*arguments: object, stream: str = "stdout") -> str:
    """What a command shows when one of its streams is a terminal."""
    reader, terminal = pty.openpty()
    with start(*arguments, **{"stdout": subprocess.DEVNULL, stream: terminal}, env={"TERM": "xterm"}):
        os.close(terminal)
        return read_terminal(reader)


def contents(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
