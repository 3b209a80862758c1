"""Runs the programs that `make test` has built, as a user would."""

import os
import subprocess
from pathlib import Path

from forebay import LIBRARY, ROOT

BUILD = LIBRARY.parent
EXAMPLES = ROOT / "target" / "examples"

STREAMING_TABLE_OUTPUT = """\
A consumer starts with the current rows:
+I 20240108 1 apple
+I 20240108 2 banana
+I 20240109 1 cat
+I 20240109 2 dog
It follows a second job's updates:
-U 20240108 1 apple
+U 20240108 1 hello
-U 20240109 2 dog
+U 20240109 2 world
A scan gives:
20240108 1 hello
20240108 2 banana
20240109 1 cat
20240109 2 world
"""


def environment(**more: object) -> dict[str, str]:
    """A user's, who has not come through `make test`."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS", "FOREBAY_"))}
    return inherited | {key: str(value) for key, value in more.items()}


def run(*command: object, cwd: Path | None = None, **variables: object) -> str:
    """The output of a program that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout
