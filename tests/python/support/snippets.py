"""Replays a Markdown page's fenced blocks, in order and in one shell, as a reader who typed them would.

- `sh` is run, and must succeed.
- `console` is run at a terminal. Each line that starts with `$ ` must succeed and print the lines below it, in which
  `...` stands for any text and runs of spaces count as one.
- `c` and `cpp` with a `main` are compiled and run. Those without one are together one more program. Blocks of C, and
  those that start with `#include`, go before its `main`, and the others into it.
- Any language with `file=NAME` after it is saved under that name, for later commands to use.
- `text` is no code.
"""

import os
import pty
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from support.programs import STAGE, environment, read_terminal

FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
COMPILERS = {"c": "cc -std=c99", "cpp": "c++ -std=c++17"}
NEXT = "--- next snippet ---\n"

PRELUDE = """
set -euo pipefail
# These would run this test again, or take hours, so make only checks that it knows how to.
make() {
    case " $* " in *" test "* | *" lint "* | *" bench"*) set -- --dry-run "$@" ;; esac
    command make "$@"
}
sudo() { [ "$1" = ldconfig ] || "$@"; }
"""


@dataclass(frozen=True)
class Step:
    line: int
    command: str
    output: str | None = None


def _save(name: str, text: str) -> str:
    return f"mkdir -p \"$(dirname {name})\" && cat >{name} <<'END_OF_SNIPPET'\n{text}END_OF_SNIPPET\n"


def _program(language: str, source: str) -> str:
    flags = f"-Wall -Wextra -Werror -I{STAGE}/include -L{STAGE}/lib -lforebay -Wl,-rpath,{STAGE}/lib"
    file = f'"$HOME"/snippet.{language}'
    return f'{_save(file, source)}{COMPILERS[language]} {file} {flags} -o "$HOME"/snippet\n"$HOME"/snippet'


def steps(page: Path) -> Iterator[Step]:
    text, fragments = page.read_text(), {}
    for fence in FENCE.finditer(text):
        line, body = text.count("\n", 0, fence.start()) + 2, dedent(fence[3])
        match fence[2].split():
            case [_, attribute] if attribute.startswith("file="):
                name = attribute.removeprefix("file=")
                assert Path(name).name in text[: fence.start()] + text[fence.end() :], f"{page} never mentions {name}"
                yield Step(line, _save(name, body))
            case ["sh"]:
                yield Step(line, body)
            case ["console"]:
                for command in re.finditer(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
                    yield Step(line + body.count("\n", 0, command.start()), command[1], command[2])
            case [language] if language in COMPILERS and "int main(" in body:
                yield Step(line, _program(language, body))
            case [language] if language in COMPILERS:
                fragments.setdefault(language, []).append((line, body))
            case ["text"]:
                pass
            case other:
                raise AssertionError(f"{page}:{line}: nothing checks a block of {other or 'no language'}")
    for language, blocks in fragments.items():
        outside, inside = "", ""
        for line, body in blocks:
            located = f'#line {line} "{page}"\n{body}'
            if language == "c" or body.startswith("#include"):
                outside += located
            else:
                inside += located
        yield Step(blocks[0][0], _program(language, f"{outside}int main(void) {{\n{inside}}}\n"))


def _matches(expected: str, printed: str) -> bool:
    def plain(text: str) -> str:
        return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())

    return re.fullmatch(".*".join(map(re.escape, plain(expected).split("..."))), plain(printed), re.DOTALL) is not None


def replay(page: Path, directory: Path, home: Path, **variables: object) -> None:
    """Whatever the page installs lands in `home`."""
    all_steps = list(steps(page))
    assert all_steps, f"{page} has no snippets"
    script, errors = home / "page.sh", home / "page.err"
    script.write_text(PRELUDE + "".join(f"printf -- '{NEXT}'\n{step.command}\n" for step in all_steps))
    tools = {
        name: os.environ.get(name, Path.home() / f".{name[:-5].lower()}") for name in ("CARGO_HOME", "RUSTUP_HOME")
    }
    env = environment(HOME=home, PREFIX=home / "usr-local", TZ="UTC", **tools, **variables)

    reader, terminal = pty.openpty()
    with errors.open("w") as stderr:
        shell = ["timeout", "900", "bash", script]
        process = subprocess.Popen(
            shell, cwd=directory, env=env, stdin=subprocess.DEVNULL, stdout=terminal, stderr=stderr
        )
    os.close(terminal)
    outputs = read_terminal(reader).split(NEXT)[1:]
    where = f"{page}:{all_steps[len(outputs) - 1].line}"
    assert process.wait() == 0, f"{where} failed:\n{outputs[-1:]}\n{errors.read_text()[-4000:]}"
    for step, printed in zip(all_steps, outputs, strict=True):
        assert step.output is None or _matches(step.output, printed), f"{page}:{step.line} printed:\n{printed}"
