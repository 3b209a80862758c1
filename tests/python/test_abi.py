"""A program that was built against an earlier libforebay.so.1 must run against this one."""

import pytest

import forebay
from support import abi
from support.programs import run


def test_nothing_has_been_removed_or_changed():
    assert abi.recorded() - abi.promises(forebay.declarations()) == set()


def test_additions_are_recorded():
    assert abi.promises(forebay.declarations()) - abi.recorded() == set(), "run `make generate`"


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("uint32_t forebay_abi_version(void);", "", True),
        ("uint64_t rows", "uint32_t rows", True),
        ("bool cascade", "bool cascade, bool force", True),
        ("FOREBAY_EXISTS 3", "FOREBAY_EXISTS 33", True),
        ("int64_t file_bytes;", "int64_t file_bytes; int64_t more;", True),
        ("bool cascade", "bool with_tables", False),
    ],
)
def test_the_record_tells_a_break_from_a_new_name(old, new, broken):
    header = forebay.declarations()
    assert old in header
    assert bool(abi.promises(header) - abi.promises(header.replace(old, new))) == broken


def test_the_library_exports_the_header_and_nothing_else():
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", forebay.LIBRARY)
    assert set(exported.split()) == abi.functions()
