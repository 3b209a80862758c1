"""forebay.hpp, its tests in tests/cpp, and its examples."""

import re

import pytest

import forebay
from support import abi
from support.peers import insert
from support.programs import BUILD, EXAMPLES, STREAMING_TABLE_OUTPUT, run
from support.tables import Spec

TESTS = forebay.ROOT / "target" / "cpp" / "tests"
BINDING = forebay.ROOT / "bindings" / "cpp" / "forebay.hpp"


def test_the_binding_covers_the_header():
    code = re.sub(r"//.*", "", BINDING.read_text())
    constants = set(re.findall(r"#define (FOREBAY_\w+) ", forebay.declarations())) - {"FOREBAY_ABI_VERSION"}
    assert (abi.functions() | constants) - set(re.findall(r"\w+", code)) == set()


def test_the_cpp_tests_reach_every_function():
    called = run("nm", "--dynamic", "--undefined-only", "--format=just-symbols", TESTS)
    assert abi.functions() - set(called.split()) == set()


@pytest.mark.parametrize("standard", ["c++17", "c++20"])
def test_the_binding_compiles_alone_under_strict_warnings(standard):
    warnings = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wold-style-cast", "-pedantic", "-Werror"]
    assert run("c++", f"-std={standard}", *warnings, "-fsyntax-only", "-I", forebay.HEADER.parent, BINDING) == ""


def test_the_cpp_tests_pass(tmp_path, oss):
    names = {"TEST_ENDPOINT": "endpoint", "TEST_KEY_ID": "accessKeyId", "TEST_SECRET": "accessKeySecret"}
    server = {variable: oss.options[f"fs.oss.{name}"] for variable, name in names.items()}
    assert "[  PASSED  ]" in run(TESTS, LD_LIBRARY_PATH=BUILD, TEST_TMPDIR=f"{tmp_path}/", **server)


def test_the_arrow_example_on_disk_and_on_oss(tmp_path, oss):
    pairs = [f"{key}={value}" for key, value in oss.options.items()]
    assert run(EXAMPLES / "arrow", "oss://lake/w", *pairs, LD_LIBRARY_PATH=BUILD) == STREAMING_TABLE_OUTPUT
    assert run(EXAMPLES / "arrow", tmp_path, LD_LIBRARY_PATH=BUILD) == STREAMING_TABLE_OUTPUT


def test_the_duckdb_example(create, ours):
    table = create(Spec("k INT, city STRING, n BIGINT", "k", options={"bucket": 2}))
    insert(ours, table, [(k, "Oslo" if k % 2 else "杭州", 1) for k in range(5000)], [(1, "Oslo", 100), (2, None, 7)])

    def query(*arguments):
        return run(EXAMPLES / "duckdb", table.warehouse, table.database, table.name, *arguments, LD_LIBRARY_PATH=BUILD)

    assert query("SELECT city, sum(n) FROM t GROUP BY city ORDER BY 2") == "NULL\t7\n杭州\t2499\nOslo\t2599\n"
    assert query("SELECT n, k FROM t WHERE n > 1 ORDER BY k") == "100\t1\n7\t2\n"
    assert query("SELECT count(*) FROM t a JOIN t b USING (city)", "k < 4") == "5\n"
