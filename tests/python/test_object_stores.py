"""What only a bucket does: races for a key, lost replies, uploads in parts, retries and credentials."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import forebay
from fakes.oss import Blob, Key
from fakes.server import Refusal, Reply
from forebay import Change, Code
from support import layout, stores
from support.buckets import (
    BLOBS,
    QUICK,
    add,
    lose_reply,
    message_of,
    new_table,
    noise,
    open_catalog,
    publishes,
    rows_of,
    when,
)
from support.command import cli, finish
from support.files import Files
from support.host import APPEND, LOOKUP, fails, in_new_process
from support.programs import EXAMPLES, STREAMING_TABLE_OUTPUT, run
from support.tables import Location, Spec, assert_same

ID, SECRET, TOKEN = "fs.oss.accessKeyId", "fs.oss.accessKeySecret", "fs.oss.securityToken"


def without_keys(oss):
    return {key: value for key, value in oss.options.items() if key not in (ID, SECRET)}


def refuse(status, code):
    def intercept(*_):
        raise Refusal(status, code)

    return intercept


@pytest.mark.parametrize("scheme", ["oss", "s3", "s3a"])
def test_the_streaming_example_runs_on_a_bucket(scheme, request, tmp_path):
    server = request.getfixturevalue("oss" if scheme == "oss" else "minio")
    options = [f"{key}={value}" for key, value in server.options.items()]
    assert run(EXAMPLES / "streaming_table", f"{scheme}://lake{tmp_path}", *options) == STREAMING_TABLE_OUTPUT
    assert stores.objects(server, str(tmp_path)[1:]) == {}


@pytest.mark.parametrize("java", ["2.1"], indirect=True)
@pytest.mark.parametrize("scheme", ["oss", "s3"])
def test_java_reads_the_objects_of_awkward_partitions(scheme, java, request, tmp_path):
    server = request.getfixturevalue("oss" if scheme == "oss" else "minio")
    spec = Spec("p STRING, k INT", "p,k", "p", LOOKUP)
    rows = [[value, 1] for value in ["a b+c", "50%/x#y?", "été 湖", "<&>", "a=b;c,@~!$(*)'"]]
    catalog = open_catalog(server.options, f"{scheme}://lake{tmp_path}")
    add(new_table(catalog, spec, "old name+%"), rows, spec)
    catalog.rename_table("default", "old name+%", "default", "t")
    stores.download(server, f"{tmp_path}/"[1:], tmp_path)
    assert_same(java.scan(Location(tmp_path, spec, database="default")), rows)
    assert [path.name for path in (tmp_path / "default.db").iterdir()] == ["t"]


def test_a_bucket_is_named_in_the_host_unless_that_is_an_address(oss, monkeypatch):
    """The fake is also the proxy, so no name is looked up."""
    monkeypatch.setenv("HTTP_PROXY", f"http://{oss.address}")
    options = {key: oss.options[key] for key in (ID, SECRET)} | {"fs.oss.endpoint": "http://s3.oss-cn-hangzhou.invalid"}
    table = new_table(open_catalog(options))
    add(table, [[1, 10]])
    assert rows_of(table) == [[1, 10]]
    hosts = {(request.headers["host"], "x-oss-date" in request.headers) for request in oss.requests}
    assert hosts == {("lake.s3.oss-cn-hangzhou.invalid", False), ("lake.oss-cn-hangzhou.invalid", True)}


def test_a_table_opens_by_its_url_or_path(oss, ours, create):
    add(new_table(open_catalog(oss.options)), [[1, 10]])
    assert rows_of(forebay.Table.open_at("OSS://lake//wh/default.db/t/", oss.options)) == [[1, 10]]
    assert forebay.Table.open_at("oss://lake/wh/default.db/t$snapshots", oss.options).scan().read_all().num_rows == 1
    assert rows_of(forebay.Table.open_at(create(APPEND).path)) == []
    with fails(Code.NOT_FOUND, "oss://lake/wh/default.db/u"):
        forebay.Table.open_at("oss://lake/wh/default.db/u", oss.options)


def test_a_local_tables_data_can_lie_in_a_bucket(oss, tmp_path):
    spec = APPEND.with_options(
        {"data-file.external-paths": "oss://destbucket/data", "data-file.external-paths.strategy": "round-robin"}
    )
    catalog = open_catalog(oss.options, str(tmp_path))
    add(table := new_table(catalog, spec), [[1, 10]])
    assert (rows_of(table), len(oss.buckets["destbucket"].objects)) == ([[1, 10]], 1)
    catalog.drop_table("default", "t")
    assert oss.buckets["destbucket"].objects == {}


def test_hadoops_directory_markers_count_as_directories_and_go_with_them(oss):
    objects = oss.buckets["lake"].objects
    objects |= {key: Blob(b"") for key in ["wh/", "wh/a.db/", "wh/a.db/left/", "wh/ab.db/"]}
    catalog = open_catalog(oss.options)
    assert (catalog.databases(), catalog.tables("a")) == (["a", "ab", "default"], [])
    catalog.drop_database("a")
    assert sorted(objects) == ["wh/", "wh/ab.db/"]


def test_listings_are_read_to_their_last_page(oss):
    oss.page_size = 2
    catalog = open_catalog(oss.options, "oss://lake")
    names = [f"t{index}" for index in range(7)]
    for name in names:
        new_table(catalog, name=name)
    assert catalog.tables("default") == names
    catalog.drop_database("default", cascade=True)
    assert oss.buckets["lake"].objects == {}


@pytest.mark.parametrize("kind", ["oss", "hdfs", "minio"])
def test_the_example_of_plain_files_copies_between_two_buckets(kind, request, tmp_path):
    options, scheme = request.getfixturevalue(kind).options, "s3" if kind == "minio" else "oss"
    source, sink = f"{scheme}://srcbucket{tmp_path}/dir/", f"{scheme}://destbucket{tmp_path}/test/"
    for checkpoint in range(20):
        Files(source, "parquet", Spec("file.name STRING"), options).insert(checkpoint, [[f"name-{checkpoint:02}"]])
    assert (
        run(EXAMPLES / "plain_files", source, sink, *(f"{key}={value}" for key, value in options.items()))
        == "Copied 20 rows.\n"
    )
    copied = sorted(Files(sink, "parquet", Spec("name STRING, path STRING"), options).rows())
    assert [name for name, _ in copied] == [f"name-{checkpoint:02}" for checkpoint in range(20)]
    assert all(path.startswith(f"{tmp_path}/dir/part-") for _, path in copied)


def test_a_plain_file_that_is_replaced_is_read_anew(oss):
    table = Files("oss://lake/dir", "csv", APPEND, oss.options).open()
    for value in (10, 11):
        oss.buckets["lake"].objects["dir/a.csv"] = Blob(f"1,{value}\n".encode())
        assert rows_of(table) == [[1, value]]


def test_the_try_command_exercises_a_bucket_and_a_project_and_leaves_nothing(oss, maxcompute):
    options = [f"--option={key}={value}" for key, value in (oss.options | maxcompute.options).items()]
    assert cli("try", "oss://lake/wh", *options).splitlines()[-1] == "All of it works."
    assert any("partNumber" in request.query for request in oss.requests)
    assert {statement.split()[0] for statement in maxcompute.statements} == {"CREATE", "ALTER", "DROP"}
    assert (oss.buckets["lake"].objects, maxcompute.tables) == ({}, {})
    oss.buckets["lake"].versioned = True
    status, output, complaint = finish("try", "oss://lake/wh", *options)
    assert (status, b"FAILED" in output, "versioning" in complaint, oss.buckets["lake"].objects) == (5, True, True, {})


# Commits.


def test_two_commits_held_at_one_id_both_land(oss, tmp_path):
    new_table(open_catalog(oss.options))
    tables = [open_catalog(oss.options).table("default", "t") for _ in range(2)]
    barrier = threading.Barrier(2, timeout=60)
    oss.intercept = when(publishes, lambda _, answer: (barrier.wait(), answer())[1], times=2)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, tables, [[[1, 10]], [[2, 20]]]))
    assert [request.path[-2:] for request in oss.requests if publishes(request)] == ["-1", "-1", "-2"]
    assert rows_of(tables[0]) == [[1, 10], [2, 20]]
    stores.download(oss, "wh/", tmp_path)
    layout.assert_no_stray_files(Location(tmp_path, APPEND, database="default"))


def test_a_versioned_bucket_is_refused_unless_there_is_a_single_writer(oss):
    oss.buckets["lake"].versioned = True
    with fails(Code.UNSUPPORTED, "versioning", "'single-writer'"):
        new_table(open_catalog(oss.options))
    assert oss.buckets["lake"].objects == {}

    table = new_table(open_catalog(oss.options | {"single-writer": True}))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, [table] * 8, [[[k, k]] for k in range(8)]))
    undeclared = open_catalog(oss.options).table("default", "t")
    assert rows_of(undeclared) == [[k, k] for k in range(8)]
    with fails(Code.UNSUPPORTED, "'single-writer'"):
        add(undeclared, [[9, 9]])


def test_versioning_that_is_turned_on_later_stops_commits(oss):
    table = new_table(open_catalog(oss.options))
    committer, message = table.committer("u"), message_of(table, [[1, 10]])
    oss.buckets["lake"].versioned = True
    with fails(Code.COMMIT_UNKNOWN, "versioning"):
        committer.commit(1, [message])
    with fails(Code.UNSUPPORTED, "versioning"):
        committer.commit(2, [message_of(table, [[2, 20]])])
    assert rows_of(table) == [[1, 10]]


@pytest.mark.parametrize("server", ["refuses the condition", "ignores the condition"])
def test_an_s3_server_without_create_if_absent_is_refused(server, oss):
    if server == "ignores the condition":
        oss.intercept = when(lambda it: "if-none-match" in it.headers, lambda *_: Reply(headers={"ETag": '"1"'}))
    options = {f"s3.{name}": oss.options[f"fs.oss.{name}"] for name in ("endpoint", "region")}
    options |= {"s3.access-key": oss.options[ID], "s3.secret-key": oss.options[SECRET]}
    with fails(Code.UNSUPPORTED, "cannot exclude a second writer"):
        new_table(open_catalog(options, "s3://lake/wh"))


def test_a_snapshot_whose_reply_is_lost_is_known_for_our_own(oss):
    table = new_table(open_catalog(oss.options))
    oss.intercept = when(publishes, lose_reply, times=1)
    add(table, [[1, 10]])
    assert [request.path[-2:] for request in oss.requests if publishes(request)] == ["-1", "-1"]
    assert rows_of(table) == [[1, 10]]


def test_a_table_or_tag_whose_reply_is_lost_is_made_once(oss):
    catalog = open_catalog(oss.options)
    oss.intercept = when(lambda it: it.method == "PUT" and it.path.endswith("schema-0"), lose_reply, times=1)
    add(table := new_table(catalog), [[1, 10]])
    oss.intercept = when(lambda it: it.method == "PUT" and it.path.endswith("tag-v1"), lose_reply, times=1)
    table.create_tag("v1")
    assert table.tags() == ["v1"]


@pytest.mark.parametrize("stored", [True, False])
def test_nothing_is_deleted_while_a_commits_outcome_is_unknown(stored, oss):
    table = new_table(open_catalog(oss.options | QUICK))
    committer, message, cut = table.committer("u"), message_of(table, [[1, 10]]), threading.Event()

    def outage(request, answer):
        if not cut.is_set() and not publishes(request):
            return answer()
        if stored and not cut.is_set():
            answer()
        cut.set()

    oss.intercept = outage
    oss.requests.clear()
    with fails(Code.COMMIT_UNKNOWN, "snapshot 1"):
        committer.commit(1, [message])
    assert "DELETE" not in {request.method for request in oss.requests}
    oss.intercept = lambda _, answer: answer()
    assert committer.commit(1, [message]) == forebay.Commit(1, applied=not stored)
    assert rows_of(open_catalog(oss.options).table("default", "t")) == [[1, 10]]


@pytest.mark.parametrize("name", ["/data-", "/manifest-list-"])
def test_a_file_that_cannot_be_written_fails_its_checkpoint(name, oss):
    table = new_table(open_catalog(oss.options | QUICK))
    oss.intercept = when(lambda it: it.method == "PUT" and name in it.path, refuse(500, "InternalError"))
    with fails(Code.UNAVAILABLE, name, "InternalError"):
        add(table, [[1, 10]])
    assert not any(map(publishes, oss.requests))


def test_a_rename_that_fails_leaves_the_table_where_it_was(oss):
    catalog = open_catalog(oss.options)
    add(table := new_table(catalog), [[1, 10]])
    before = set(oss.buckets["lake"].objects)
    oss.intercept = when(lambda it: it.method == "PUT" and "/u/schema/" in it.path, refuse(403, "AccessDenied"))
    with fails(Code.DENIED):
        catalog.rename_table("default", "t", "default", "u")
    assert (set(oss.buckets["lake"].objects), rows_of(table)) == (before, [[1, 10]])


# Large files, and a network that fails.


@pytest.mark.parametrize("memory", ["1 gb", "32 mb", "4 mb"])
@pytest.mark.parametrize("scheme", ["oss", "s3"])
def test_a_large_file_goes_in_parts_and_comes_back_in_ranges(scheme, memory, request, tmp_path):
    server = request.getfixturevalue("oss" if scheme == "oss" else "minio")
    catalog = forebay.Catalog.open(f"{scheme}://lake{tmp_path}", server.options, forebay.Engine.new({"memory": memory}))
    add(table := new_table(catalog, BLOBS), rows := noise(13))
    assert table.scan().read_all().equals(rows)
    assert table.scan().where("k >= 7000 AND k < 7003").read_all().equals(rows.slice(7000, 3))
    assert scheme == "s3" or memory != "1 gb" or sum("partNumber" in it.query for it in server.requests) == 3


def test_a_failed_upload_is_aborted(oss):
    table = new_table(open_catalog(oss.options | QUICK), BLOBS)
    oss.intercept = when(lambda it: it.query.get("partNumber") == "2", refuse(503, "SlowDown"))
    with fails(Code.UNAVAILABLE, "SlowDown", "data-"):
        add(table, noise(13))
    assert any("uploads" in request.query for request in oss.requests)
    assert (oss.buckets["lake"].uploads, list(oss.buckets["lake"].objects)) == ({}, ["wh/default.db/t/schema/schema-0"])


def test_an_upload_whose_last_reply_is_lost_is_complete(oss):
    table = new_table(open_catalog(oss.options), BLOBS)
    oss.intercept = when(lambda it: it.method == "POST" and "uploadId" in it.query, lose_reply, times=1)
    add(table, rows := noise(6))
    assert table.scan().read_all().equals(rows)


def cut_short(request, answer):
    reply = answer()
    if request.method != "GET" or reply.status > 299 or "list-type" in request.query:
        return reply
    return Reply(
        reply.status, reply.body[: len(reply.body) // 2], reply.headers | {"Content-Length": str(len(reply.body))}
    )


FAULTS = {"503": refuse(503, "SlowDown"), "429": refuse(429, "TooMany"), "lost": lose_reply, "cut": cut_short}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_request_may_fail_once(fault, oss):
    seen = set()

    def first_time(request):
        key = (request.method, request.path, str(request.query))
        return key not in seen and not seen.add(key)

    oss.intercept = when(first_time, FAULTS[fault])
    spec = Spec("k INT, v INT", "k", options=LOOKUP)
    add(new_table(open_catalog(oss.options), spec), [[1, 10]])
    add(table := open_catalog(oss.options).table("default", "t"), [[1, 11]])
    assert rows_of(table) == [[1, 11]]


def test_a_server_that_stays_silent_times_out(oss):
    done = threading.Event()
    oss.intercept = lambda *_: done.wait(120) and None
    with fails(Code.UNAVAILABLE, "no reply", "timed out"):
        open_catalog(oss.options | QUICK | {"fs.oss.connection.timeout": "50 ms"})
    done.set()


def test_an_endpoint_without_a_scheme_is_reached_over_tls_and_must_be_trusted(oss, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    facts = ["-subj", "/CN=fake", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *facts)
    key.write_text(key.read_text() + certificate.read_text())
    oss.use_tls(str(key))
    options = oss.options | QUICK | {"fs.oss.endpoint": oss.address}
    with fails(Code.UNAVAILABLE, "certificate"):
        open_catalog(options)
    assert oss.requests == []
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    add(table := new_table(open_catalog(options)), [[1, 10]])
    assert rows_of(table) == [[1, 10]]


def test_a_redirect_is_not_followed(oss):
    oss.intercept = lambda *_: Reply(307, headers={"Location": f"http://{oss.address}/elsewhere"})
    with fails(Code.INVALID, "'fs.oss.endpoint'"):
        open_catalog(oss.options)
    assert len(oss.requests) == 1


@pytest.mark.parametrize("megabytes", [0, 2])
def test_a_data_file_that_is_cut_short_or_gone_is_named(megabytes, oss):
    add(new_table(open_catalog(oss.options), BLOBS), noise(megabytes) if megabytes else [[1, "00"]], BLOBS)
    objects = oss.buckets["lake"].objects
    (key,) = (key for key in objects if "/data-" in key)
    objects[key] = Blob(objects[key].data[:-10])
    with fails(Code.CORRUPT, key):
        open_catalog(oss.options).table("default", "t").scan().read_all()
    del objects[key]
    with fails(Code.NOT_FOUND, key):
        open_catalog(oss.options).table("default", "t").scan().read_all()


def status_of_forked_job(options):
    table = new_table(forebay.Catalog.open("oss://lake/wh", options))
    add(table, [[1, 10]])
    if (child := os.fork()) == 0:
        try:
            table.close()
            add(table := forebay.Catalog.open("oss://lake/wh", options).table("default", "t"), [[2, 20]])
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), rows_of(table)


def test_a_forked_child_reaches_the_bucket_and_leaves_the_parent_working(oss):
    assert in_new_process(status_of_forked_job, oss.options) == (0, [[1, 10], [2, 20]])


# Options and credentials.


@pytest.mark.parametrize(
    ("changes", "code", "named"),
    [
        ({ID: "", SECRET: ""}, Code.INVALID, f"'{ID}' and '{SECRET}'"),
        ({SECRET: " "}, Code.INVALID, f"'{SECRET}' is missing"),
        ({TOKEN: "line\nbreak"}, Code.INVALID, "token"),
        ({"fs.oss.endpoint": ""}, Code.INVALID, "'fs.oss.endpoint' is missing"),
        ({"fs.oss.endpoint": "http://me:hunter2@127.0.0.1"}, Code.INVALID, "'fs.oss.endpoint'"),
        ({"fs.oss.region": ""}, Code.INVALID, "'fs.oss.region'"),
        ({"fs.oss.connection.timeout": "soon"}, Code.INVALID, "'fs.oss.connection.timeout'"),
        ({"fs.oss.server-side-encryption": "KMS"}, Code.UNSUPPORTED, "'fs.oss.server-side-encryption'"),
        ({"warehouse": "oss://me:hunter2@lake/wh"}, Code.INVALID, "bucket's name"),
        ({"warehouse": "oss://lake/a/../b"}, Code.INVALID, ".."),
        ({"warehouse": "gs://lake/wh"}, Code.UNSUPPORTED, "gs://"),
    ],
)
def test_bad_options_fail_before_any_request(changes, code, named, oss):
    with pytest.raises(forebay.Error) as caught:
        open_catalog(oss.options | changes)
    assert (caught.value.code, oss.requests) == (code, [])
    assert named in caught.value.message
    assert "hunter2" not in caught.value.message


def test_s3_without_credentials_fails_before_any_request(oss):
    with fails(Code.INVALID, "'s3.access-key'", "AWS_ACCESS_KEY_ID"):
        open_catalog({"s3.endpoint": oss.options["fs.oss.endpoint"]}, "s3://lake/wh")
    assert oss.requests == []


def test_wrong_credentials_and_buckets_fail_at_once(oss, minio):
    with fails(Code.DENIED, "SignatureDoesNotMatch", f"'{SECRET}'"):
        open_catalog(oss.options | {SECRET: "wrong"})
    with fails(Code.INVALID, "NoSuchBucket", "oss://other"):
        open_catalog(oss.options, "oss://other/wh")
    assert len(oss.requests) == 2
    with fails(Code.DENIED, "InvalidAccessKeyId", "'s3.access-key'"):
        open_catalog(minio.options | {"s3.access-key": "wrong"}, "s3://lake/wh")


def test_a_buckets_own_keys_come_before_the_others(oss):
    oss.keys["oss-id"].buckets = ("lake",)
    oss.keys["other"] = Key("other-secret", "other-token", ("srcbucket",))
    own = {"accesskeyid": "other", "ACCESSKEYSECRET": "other-secret", "securityToken": "other-token"}
    options = oss.options | {f"fs.oss.bucket.srcbucket.{name}": value for name, value in own.items()}
    for bucket in ("lake", "srcbucket"):
        add(new_table(open_catalog(options, f"oss://{bucket}/wh")), [[1, 10]])
    with fails(Code.DENIED, "AccessDenied"):
        open_catalog(options, "oss://destbucket/wh")


@pytest.mark.parametrize(
    "names",
    [
        ("OSS_ACCESS_KEY_ID", "OSS_ACCESS_KEY_SECRET", "OSS_SESSION_TOKEN"),
        ("ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET", "ALIBABA_CLOUD_SECURITY_TOKEN"),
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    ],
    ids=lambda names: names[0],
)
def test_keys_come_from_the_environment(names, oss, monkeypatch):
    oss.keys["sts"] = Key("sts-secret", "sts-token")
    for name, value in zip(names, ["sts", "sts-secret", "sts-token"], strict=True):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", oss.options["fs.oss.endpoint"])
    monkeypatch.setenv("AWS_REGION", oss.options["fs.oss.region"])
    warehouse = "s3://lake/wh" if names[0].startswith("AWS") else "oss://lake/wh"
    assert open_catalog(without_keys(oss), warehouse).databases() == ["default"]


class Tokens:
    """A credentials callback that issues a new key each time."""

    def __init__(self, oss, lifetime_millis):
        self.oss, self.lifetime_millis, self.asked, self.broken = oss, lifetime_millis, [], False
        self.engine = forebay.Engine.new()
        self.engine.set_credentials(self)
        self.table = new_table(forebay.Catalog.open("oss://lake/wh", without_keys(oss), self.engine))

    def __call__(self, resource):
        if self.broken:
            raise OSError
        self.asked.append(resource)
        name = f"sts-{len(self.asked)}"
        self.oss.keys[name] = Key(f"{name}-secret", f"{name}-token")
        return name, f"{name}-secret", f"{name}-token", int(time.time() * 1000) + self.lifetime_millis


def test_the_callback_renews_credentials_that_are_refused(oss):
    tokens = Tokens(oss, 3_600_000)
    add(tokens.table, [[1, 10]])
    assert tokens.asked == ["oss://lake"]
    oss.keys["sts-1"].expired = True
    add(tokens.table, [[2, 20]])
    assert (rows_of(tokens.table), len(tokens.asked)) == ([[1, 10], [2, 20]], 2)
    oss.keys["sts-2"].expired = tokens.broken = True
    with fails(Code.DENIED, "callback"):
        rows_of(tokens.table)
    tokens.broken = False
    assert len(rows_of(tokens.table)) == 2


def test_the_callback_renews_credentials_before_they_expire(oss):
    tokens = Tokens(oss, 200)
    before = len(tokens.asked)
    time.sleep(0.11)
    oss.requests.clear()
    assert rows_of(tokens.table) == []
    assert f"sts-{before}-token" not in {request.headers.get("x-amz-security-token") for request in oss.requests}


def test_options_come_before_the_callback_which_may_pass(oss, monkeypatch):
    asked, engine = [], forebay.Engine.new()
    engine.set_credentials(asked.append)
    forebay.Catalog.open("oss://lake/wh", oss.options, engine)
    assert asked == []
    monkeypatch.setenv("OSS_ACCESS_KEY_ID", oss.options[ID])
    monkeypatch.setenv("OSS_ACCESS_KEY_SECRET", oss.options[SECRET])
    forebay.Catalog.open("oss://lake/wh", without_keys(oss), engine)
    assert asked == ["oss://lake"]


def test_the_callbacks_context_is_released_when_it_is_replaced():
    released, engine = [], forebay.Engine.new()
    callback = forebay.ffi.callback("forebay_credentials_callback", lambda *_: True)
    release = forebay.ffi.callback(
        "forebay_release_callback", lambda context: released.append(forebay.address(context))
    )
    for context in (1, 2):
        pointer = forebay.ffi.cast("void *", context)
        forebay.check(forebay.lib.forebay_engine_set_credentials(engine.pointer, callback, pointer, release))
    assert released == [1]
    engine.close()
    assert released == [1, 2]


def test_no_secret_is_shown_or_stored(oss):
    oss.keys["sts"] = key = Key("secret-9d41", "token+5be0/77==")
    options, shown = oss.options | {ID: "sts", SECRET: key.secret, TOKEN: key.token}, []
    engine = forebay.Engine.new()
    engine.set_log(forebay.Level.DEBUG, lambda _, line: shown.append(line))
    catalog = forebay.Catalog.open("oss://lake/wh", options | {f"table-default.{SECRET}": key.secret}, engine)
    new_table(catalog, APPEND.with_options(options))
    table = forebay.Table.open_at("oss://lake/wh/default.db/t", options, engine)
    table.committer("u").commit(1, [message := message_of(table, [[1, 10]])])
    shown += [message, table.describe(), *table.scan().plan().splits()]
    shown += forebay.Table.open_at("oss://lake/wh/default.db/t$options", options).scan().read_all().to_pylist()
    with pytest.raises(forebay.Error, match="belongs to the catalog") as refused:
        catalog.alter_table("default", "t", Change("OPTION", SECRET, key.secret))
    files = Files("oss://lake/plain", "csv", APPEND, options)
    shown += [files.prepare(1, [[1, 10]]), files.insert(2, [[2, 20]]), files.open().describe()]
    shown += files.open().scan().plan().splits()
    with pytest.raises(forebay.Error, match="must not hold credentials") as in_url:
        new_table(catalog, APPEND.with_options({"data-file.external-paths": f"oss://sts:{key.secret}@lake/d"}), "u")
    key.secret = "rotated"
    with pytest.raises(forebay.Error, match="SignatureDoesNotMatch") as denied:
        catalog.databases()
    everything = repr([shown, in_url.value, refused.value, denied.value, stores.objects(oss, "")])
    assert "9d41" not in everything
    assert "5be0" not in everything


def test_the_fakes_run_as_a_program():
    command = [sys.executable, "-m", "fakes", "oss", "maxcompute"]
    done = subprocess.run(
        command, input="", capture_output=True, text=True, check=True, cwd=forebay.ROOT / "tests/python"
    )
    assert '"fs.oss.endpoint": "http://127.0.0.1:' in done.stdout
    assert '"metastore": "maxcompute"' in done.stdout
