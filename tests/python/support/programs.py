"""Runs the programs that `make test` has built, as a user would."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from forebay import LIBRARY, ROOT

BUILD = LIBRARY.parent
STAGE = BUILD / "stage"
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
    return inherited | {"PROFILE": BUILD.name} | {key: str(value) for key, value in more.items()}


def run(*command: object, cwd: Path | None = None, **variables: object) -> str:
    """The output of a program that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def read_terminal(reader: int) -> str:
    """All that is written to a pseudo-terminal, whose reading end it then closes."""
    shown = b""
    # Linux ends a terminal's output with an error.
    with suppress(OSError), open(reader, "rb", buffering=0) as terminal:
        while chunk := terminal.read(1 << 16):
            shown += chunk
    return shown.decode().replace("\r\n", "\n")


def clone(scratch: Path) -> Path:
    """Clones the checkout's present files from a git URL. The clone shares the checkout's target directory, and its
    files have the same times, so that cargo and make find their work done."""
    origin, copy = scratch / "origin.git", scratch / "forebay"
    git = ["git", "--git-dir", origin, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run("git", "init", "--quiet", "--bare", origin)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "The checkout")
    run("git", "clone", "--quiet", origin.as_uri(), copy)
    for name in run("git", "ls-files", "-z", cwd=copy).split("\0")[:-1]:
        shutil.copystat(ROOT / name, copy / name)
    (copy / "target").symlink_to(ROOT / "target")
    return copy
