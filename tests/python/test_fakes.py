"""Alibaba's own SDKs against the fakes, so that these do not just repeat Forebay's mistakes."""

import os

import alibabacloud_oss_v2 as sdk
import odps
import pytest

from fakes import maxcompute as project
from fakes.oss import Key
from support.buckets import add, new_table, open_catalog
from support.tables import Spec


def oss_client(oss, key_id="oss-id", secret=None, token=None):
    config = sdk.config.load_default()
    config.credentials_provider = sdk.credentials.StaticCredentialsProvider(
        key_id, secret or oss.keys[key_id].secret, token
    )
    config.endpoint, config.region = oss.options["fs.oss.endpoint"], oss.options["fs.oss.region"]
    config.use_path_style, config.retry_max_attempts = True, 1
    return sdk.Client(config)


def test_the_oss_sdk_writes_reads_lists_copies_and_deletes(oss):
    oss.keys["sts"], oss.page_size = Key("secret", "token"), 2
    client, keys = oss_client(oss, "sts", token="token"), ["d/a b+%2F湖", "d/b", "d/c/1", "d/c/2", "d/d"]
    for key in keys:
        etag = client.put_object(sdk.PutObjectRequest("lake", key, body=b"0123456789")).etag
    assert etag == '"781E5E245D69B566979B86E28D23F2C7"'

    def read(byte_range):
        result = client.get_object(sdk.GetObjectRequest("lake", keys[0], range_header=f"bytes={byte_range}"))
        return result.status_code, result.body.read()

    assert [read("2-4"), read("-2"), read("5-10")] == [(206, b"234"), (206, b"89"), (200, b"0123456789")]
    client.copy_object(sdk.CopyObjectRequest("destbucket", "copy", source_bucket="lake", source_key=keys[0]))
    assert client.head_object(sdk.HeadObjectRequest("destbucket", "copy")).content_length == 10
    client.delete_object(sdk.DeleteObjectRequest("lake", "d/b"))
    request = sdk.ListObjectsV2Request("lake", prefix="d/", delimiter="/")
    pages = list(client.list_objects_v2_paginator().iter_page(request))
    assert [[it.key for it in page.contents] for page in pages] == [[keys[0]], ["d/d"]]
    assert pages[0].common_prefixes[0].prefix == "d/c/"


def test_the_oss_sdk_uploads_in_parts(oss, tmp_path):
    (tmp_path / "file").write_bytes(data := os.urandom(300 << 10))
    uploader = oss_client(oss).uploader(part_size=100 << 10)
    assert uploader.upload_file(sdk.PutObjectRequest("lake", "large"), str(tmp_path / "file")).upload_id
    assert oss.buckets["lake"].objects["large"].data == data


def test_the_oss_sdk_meets_the_ban_on_overwriting_and_a_wrong_key(oss):
    def create(client):
        return client.put_object(sdk.PutObjectRequest("lake", "key", body=b"1", forbid_overwrite=True))

    create(oss_client(oss))
    with pytest.raises(sdk.exceptions.OperationError, match="FileAlreadyExists"):
        create(oss_client(oss))
    with pytest.raises(sdk.exceptions.OperationError, match="SignatureDoesNotMatch"):
        create(oss_client(oss, secret="wrong"))
    oss.buckets["lake"].versioned = True
    assert create(oss_client(oss)).version_id


def odps_client(maxcompute, secret=project.SECRET, region=None):
    endpoint = maxcompute.options["maxcompute.endpoint"]
    return odps.ODPS(project.KEY_ID, secret, project.PROJECT, endpoint, region_name=region, logview_host=endpoint)


@pytest.mark.parametrize("region", [None, project.REGION], ids=["v2", "v4"])
def test_pyodps_sees_what_forebay_registers(region, maxcompute, oss):
    spec = Spec("dt STRING, id BIGINT, tags ARRAY<STRING>", partition="dt")
    add(new_table(open_catalog(oss.options | maxcompute.options), spec), [["a", 1, []], ["b", 2, []]], spec)
    maxcompute.page_size = 1
    maxcompute.requests.clear()
    client = odps_client(maxcompute, region=region)
    table = client.get_table("t")
    assert [(it.name, str(it.type)) for it in table.table_schema.columns] == [
        ("id", "BIGINT"),
        ("tags", "ARRAY<STRING>"),
        ("dt", "STRING"),
    ]
    assert table.location == f"oss://{oss.address}/lake/wh/default.db/t/"
    assert [partition.name for partition in table.partitions] == ["dt='a'", "dt='b'"]
    assert client.exist_resource(project.JAR)
    assert client.get_project().get_property("odps.schema.model.enabled") == "false"
    assert all(("/" in it.headers["authorization"].split(":")[0]) == bool(region) for it in maxcompute.requests)


def test_pyodps_runs_statements_and_sees_failures(maxcompute, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    client, comment = odps_client(maxcompute), 'it\'s \\ "odd"\n'
    name, text = odps.utils.backquote_string("a`b"), odps.utils.escape_odps_string(comment)
    client.execute_sql(
        f"CREATE EXTERNAL TABLE t ({name} BIGINT COMMENT '{text}') STORED BY 'h' LOCATION 'oss://e/b/t/'"
    )
    assert [(it.name, it.comment) for it in client.get_table("t").table_schema.columns] == [("a`b", comment)]
    client.execute_sql("DROP TABLE t")
    assert not client.exist_table("t")
    with pytest.raises(odps.errors.NoSuchTable):
        client.execute_sql("DROP TABLE t")
    with pytest.raises(odps.errors.ODPSError, match="Invalid signature"):
        odps_client(maxcompute, "wrong").get_project().reload()
