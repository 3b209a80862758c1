"""OSS-HDFS, over a stand-in for JindoSDK. test_engine_on_stores.py runs the engine's own tests on it."""

import os
import re

import pytest

import forebay
from fakes.hdfs import ENDPOINT, HEADERS
from forebay import Code
from support.buckets import BLOBS, add, new_table, noise, open_catalog, rows_of
from support.host import fails, in_new_process
from support.programs import EXAMPLES, STREAMING_TABLE_OUTPUT, run

C_TYPES = {
    "Handle": "void*",
    "Text": "constchar*",
    "*mut c_char": "char*",
    "bool": "bool",
    "usize": "size_t",
    "": "void",
}
C_TYPES |= {f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)}


def test_our_declarations_are_those_of_the_sdks_headers():
    ours = (forebay.ROOT / "src/storage/jindo/sdk.rs").read_text()
    theirs = "".join(path.read_text() for path in HEADERS.glob("jdo_*.h"))
    handles = re.findall(r"typedef void\* (\w+);", theirs)

    def plain(c_type):
        return "void*" if c_type.strip() in handles else re.sub(r"\s", "", c_type)

    declared = {
        name: [plain(result), *(plain(re.sub(r"\w+\s*$", "", it)) for it in parameters.split(",") if it.strip())]
        for result, name, parameters in re.findall(r"JDO_EXPORT ([\w *]+?)\s*(jdo_\w+)\(([^()]*)\);", theirs)
    }
    functions = re.findall(r"fn (jdo_\w+)\((.*)\)(?: -> (.*))?;", ours)
    assert len(functions) == len(set(re.findall(r"\bjdo_\w+", ours))) > 30
    for name, parameters, result in functions:
        assert [C_TYPES[it] for it in [result, *filter(None, parameters.split(", "))]] == declared[name], name

    defined = dict(re.findall(r"#define\s+(JDO_\w+)\s+(\S+)", theirs))
    constants = dict(re.findall(r"const (JDO_\w+): \w+ = (\w+);", ours))
    constants |= {name: f'"{name}"' for name in re.findall(r'"(JDO_\w+)"', ours)}
    assert constants == {name: defined[name] for name in re.findall(r"\bJDO_\w+", ours)}


@pytest.fixture
def warehouse(tmp_path):
    return f"oss://lake{tmp_path}"


def plain_names(hdfs):
    """The options as for plain OSS, but for the endpoint."""
    return {key.replace("jindo.", ""): value for key, value in hdfs.options.items() if "buckets" not in key}


@pytest.mark.parametrize("chosen_by", ["buckets", "commas", "endpoint", "url"])
def test_the_streaming_example_runs_on_it(chosen_by, hdfs, tmp_path):
    options, host = plain_names(hdfs), "lake"
    del options["fs.oss.library"]
    if chosen_by == "url":
        host += "." + options.pop("fs.oss.endpoint")
    elif chosen_by != "endpoint":
        options = hdfs.options | ({"fs.oss.jindo.buckets": "other, lake"} if chosen_by == "commas" else {})
    pairs = [f"{key}={value}" for key, value in options.items()]
    assert (
        run(EXAMPLES / "streaming_table", f"oss://{host}{tmp_path}", *pairs, JINDOSDK_HOME=hdfs.root)
        == STREAMING_TABLE_OUTPUT
    )
    assert list((hdfs.root / f"lake{tmp_path}").iterdir()) == []


@pytest.mark.parametrize("chosen", [{"fs.oss.jindo.buckets": "lake"}, {"fs.oss.bucket.lake.endpoint": ENDPOINT}])
def test_without_the_sdk_it_says_what_to_install_and_leaves_oss_alone(chosen, oss, tmp_path):
    with fails(Code.UNSUPPORTED, "JindoSDK", "JINDOSDK_HOME", "'fs.oss.jindo.library'", "absent.so"):
        open_catalog(oss.options | chosen | {"fs.oss.jindo.library": tmp_path / "absent.so"})
    with fails(Code.UNSUPPORTED, "jdo_createOptions"):
        open_catalog(oss.options | chosen | {"fs.oss.jindo.library": forebay.LIBRARY})
    assert oss.requests == []


def test_a_bucket_that_is_not_listed_stays_on_oss(hdfs, oss):
    new_table(open_catalog(oss.options | hdfs.options | {"fs.oss.jindo.buckets": "srcbucket;destbucket"}))
    assert list(oss.buckets["lake"].objects) == ["wh/default.db/t/schema/schema-0"]


def test_missing_and_wrong_keys_are_named_and_not_shown(hdfs, warehouse):
    with fails(Code.INVALID, "'fs.oss.jindo.accessKeyId'"):
        open_catalog({key: value for key, value in hdfs.options.items() if "accessKey" not in key}, warehouse)
    with pytest.raises(forebay.Error, match=r"DENIED.*'fs\.oss\.jindo\.accessKeySecret'") as denied:
        open_catalog(hdfs.options | {"fs.oss.jindo.accessKeySecret": "wrong-8c2d"}, warehouse)
    assert "8c2d" not in denied.value.message


def test_refused_credentials_are_renewed_through_the_callback(hdfs, warehouse):
    engine, secrets = forebay.Engine.new(), ["a-secret", "stale"]
    engine.set_credentials(lambda _: ("a", secrets.pop(), "token", 0))
    options = {key: value for key, value in hdfs.options.items() if "accessKey" not in key}
    assert (forebay.Catalog.open(warehouse, options, engine).databases(), secrets) == (["default"], [])


def test_a_rename_that_overwrites_is_found_out_before_any_commit(hdfs, warehouse):
    options = hdfs.options | {"fs.oss.jindo.standin.rename": "overwrites"}
    with fails(Code.UNSUPPORTED, "cannot exclude a second writer"):
        new_table(open_catalog(options, warehouse))
    add(table := new_table(open_catalog(options | {"single-writer": True}, warehouse)), [[1, 10]])
    assert rows_of(table) == [[1, 10]]


def test_a_rename_whose_reply_is_lost_commits_once(hdfs, warehouse):
    table = new_table(open_catalog(hdfs.options | {"fs.oss.jindo.standin.rename": "loses-replies"}, warehouse))
    add(table, [[1, 10]])
    assert rows_of(table) == [[1, 10]]


def test_a_large_file_is_written_and_read_in_pieces(hdfs, warehouse):
    add(table := new_table(open_catalog(hdfs.options, warehouse), BLOBS), rows := noise(10))
    assert table.scan().read_all().equals(rows)


def status_of_forked_open(options, warehouse):
    open_catalog(options, warehouse)
    if (child := os.fork()) == 0:
        try:
            with fails(Code.INVALID, "fork"):
                open_catalog(options, warehouse)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1]


def test_a_forked_child_is_refused_rather_than_left_to_hang(hdfs, warehouse):
    assert in_new_process(status_of_forked_open, hdfs.options, warehouse) == 0
