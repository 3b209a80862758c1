"""Every snippet of the README and of the guides is compiled or run. support/snippets.py says how."""

import os

import pytest

from forebay import ROOT
from support.programs import STAGE, clone
from support.snippets import replay


@pytest.mark.parametrize("page", ["README.md", "docs/install.md"])
def test_a_new_user_with_a_clean_clone(page, tmp_path):
    replay(ROOT / page, clone(tmp_path), tmp_path)


@pytest.mark.parametrize("page", ["docs/c-guide.md", "docs/cpp.md", "docs/cli.md"])
def test_a_user_who_has_installed_it(page, tmp_path):
    paths = {"PKG_CONFIG_PATH": STAGE / "lib/pkgconfig", "LD_LIBRARY_PATH": STAGE / "lib", "CMAKE_PREFIX_PATH": STAGE}
    (tmp_path / "work").mkdir()
    replay(ROOT / page, tmp_path / "work", tmp_path, PATH=f"{STAGE}/bin:{os.environ['PATH']}", **paths)


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("sh\ntrue\nfalse\ntrue", "failed"),
        ("console\n$ echo one\ntwo", "printed"),
        ("c\nint wrong = missing;", "failed"),
        ("cpp\nreturn 1;", "failed"),
        ("perl\nprint 1", "nothing checks"),
    ],
)
def test_a_wrong_snippet_is_caught(block, complaint, tmp_path):
    (tmp_path / "page.md").write_text(f"Text.\n\n```{block}\n```\n")
    with pytest.raises(AssertionError, match=rf"page.md:4:? {complaint}"):
        replay(tmp_path / "page.md", tmp_path, tmp_path)
