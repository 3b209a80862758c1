"""The programs of tests/c, under AddressSanitizer, and under valgrind, which also sees the library's own loads."""

import re
import subprocess

import pytest

import forebay

SOURCES = forebay.ROOT / "tests" / "c"
TESTS = re.findall(r"void test_(\w+)\(", (SOURCES / "support.h").read_text())
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
VALGRIND = ["valgrind", "--quiet", "--error-exitcode=1", "--fair-sched=yes", "--leak-check=full"]
VALGRIND += ["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]
# Those that test_null_arguments has open, under these names.
HANDLES = [
    "assigner",
    "cancel",
    "catalog",
    "committer",
    "engine",
    "filter",
    "follower",
    "lookup",
    "plan",
    "scan",
    "table",
    "writer",
]


def argument(kind, name):
    """A plausible argument: what to declare, what to pass, and how to free what the call has left in it."""
    base = kind.removeprefix("const ").rstrip(" *")
    if name.startswith("out") and kind.endswith("**"):
        return f"{base} *{name} = NULL;", f"&{name}", f"{base.split()[-1]}_free({name});"
    if base == "struct ArrowSchema" and not name.startswith("out"):
        return "", "columns()", ""
    if base.startswith("struct Arrow"):
        value = "make_batch(0, 3, 0)" if base == "struct ArrowArray" and not name.startswith("out") else "{0}"
        return f"{base} {name} = {value};", f"&{name}", f"if ({name}.release) {name}.release(&{name});"
    if name.startswith("out") and kind.endswith("*"):
        return f"{base} {name}[4];", name, ""
    if (handle := base.removeprefix("struct forebay_")) in HANDLES:
        return "", handle, ""
    return "", {"const char *": '"s"', "struct forebay_bytes": "(forebay_bytes){0}"}.get(kind, "0"), ""


def null_calls():
    """C that calls each function once for each of its pointers, with NULL there. A NULL array has one element."""
    for result, function, declared in re.findall(r"([\w *]+?)\s*(forebay_\w+)\(([^)]*)\);", forebay.declarations()):
        parameters = re.findall(r"\s*([^,]+[ *])(\w+)(?:,|$)", declared)
        for index in (index for index, (kind, _) in enumerate(parameters) if "*" in kind):
            arguments = [argument(kind.strip(), name) for kind, name in parameters]
            arguments[index] = ("", "NULL", "")
            if parameters[index + 1 :] and parameters[index + 1][0] == "size_t ":
                arguments[index + 1] = ("", "1", "")
            before, values, after = zip(*arguments, strict=True)
            call = f"{function}({', '.join(values)})"
            call = f'settle("{function}", {call})' if "forebay_error *" in result else call
            yield f"{{ {''.join(before)} {call}; {''.join(after)} }}\n"


def build(directory, sources, *flags):
    directory.mkdir(exist_ok=True)
    calls = list(null_calls())
    assert len(calls) > 200
    (directory / "null_calls.inc").write_text("".join(calls))
    (directory / "libforebay.so.1").symlink_to(forebay.LIBRARY)
    options = ["-std=c11", "-D_DEFAULT_SOURCE", "-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread"]
    paths = [f"-I{forebay.HEADER.parent}", f"-I{directory}", f"-Wl,-rpath,{directory}"]
    subprocess.run(["cc", *options, *paths, *sources, *flags, "-o", directory / "program"], check=True)
    return directory / "program"


def build_tests(directories, *flags):
    sources = [source for source in SOURCES.glob("*.c") if source.name != "unload.c"]
    return build(directories.mktemp("c"), sources, forebay.LIBRARY, *flags)


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return build_tests(tmp_path_factory, "-g", *SANITIZE)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build_tests(tmp_path_factory)


def run(directory, *command):
    """Nothing may reach stderr, a panic's message included."""
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=600, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout[-100:]


@pytest.mark.parametrize("name", TESTS)
def test_under_the_sanitizer(name, sanitized, tmp_path):
    run(tmp_path, sanitized, tmp_path, name)


@pytest.mark.parametrize("name", ["null_arguments", "arrow_layouts", "malformed_arrow"])
def test_under_valgrind(name, plain, tmp_path):
    run(tmp_path, *VALGRIND, plain, tmp_path, name)


def test_the_library_is_unloaded_while_its_threads_run(tmp_path):
    run(tmp_path, build(tmp_path, [SOURCES / "unload.c"], "-ldl", *SANITIZE), forebay.LIBRARY)
