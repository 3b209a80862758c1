"""The MaxCompute metastore, against its fake."""

import pyarrow as pa
import pytest

import forebay
from fakes import maxcompute as project
from fakes.ddl import Column, Table
from fakes.server import Refusal
from forebay import Change, Code
from support.buckets import add, lose_reply, message_of, new_table, open_catalog, rows_of, when
from support.host import fails
from support.programs import BUILD, EXAMPLES, run
from support.tables import Spec

DAILY = Spec("dt STRING, id BIGINT, data STRING", "dt,id", "dt")
ROWS = [["2023-04-21", 1, "AAA"], ["2023-04-22", 1, "CCC"]]
DAYS = [("2023-04-21",), ("2023-04-22",)]


@pytest.fixture
def options(oss, maxcompute):
    return oss.options | maxcompute.options | {"maxcompute.oss.endpoint": "oss-cn-hangzhou-internal.invalid"}


@pytest.fixture
def catalog(options):
    return open_catalog(options)


def columns(table):
    return [(column.name, column.type) for column in table.columns + table.partition_keys]


def test_the_example_registers_a_table_and_its_partitions(options, oss, maxcompute):
    pairs = [f"{key}={value}" for key, value in options.items()]
    output = run(EXAMPLES / "maxcompute", "warehouse=oss://lake/wh", *pairs, LD_LIBRARY_PATH=BUILD)
    assert output.replace('"', "").splitlines()[1:] == ["id,data,dt", "1,AAA,2023-04-21", "2,BBB,2023-04-21"]
    table, location = (
        maxcompute.tables["test_tbl"],
        "oss://oss-cn-hangzhou-internal.invalid/lake/wh/default.db/test_tbl/",
    )
    assert columns(table) == [("id", "bigint"), ("data", "string"), ("dt", "string")]
    assert (table.handler, table.location) == ("org.apache.paimon.hive.PaimonStorageHandler", location)
    assert (table.jar, table.serde) == (project.JAR, {})
    assert table.partitions == {day: f"{location}dt={day[0]}/" for day in DAYS}
    read = {
        request.path.split("/")[5] for request in oss.requests if request.method == "GET" and "/data-" in request.path
    }
    assert read == {"dt=2023-04-21"}


def test_a_warehouse_on_local_disk_is_registered_too(maxcompute, tmp_path):
    maxcompute.resources = {"other.jar"}
    new_table(open_catalog(maxcompute.options, str(tmp_path)), name="plain")
    more = {"maxcompute.role-arn": "acs:ram::1:role/r", "maxcompute.connector-jar": "other.jar"}
    new_table(open_catalog(maxcompute.options | more, str(tmp_path)))
    assert (maxcompute.tables["plain"].location, maxcompute.tables["plain"].jar) == (
        f"file://{tmp_path}/default.db/plain/",
        "",
    )
    assert (maxcompute.tables["t"].jar, maxcompute.tables["t"].serde) == (
        "other.jar",
        {"odps.properties.rolearn": "acs:ram::1:role/r"},
    )


def test_a_warehouse_on_oss_hdfs_is_registered_under_its_endpoint(hdfs, maxcompute, tmp_path):
    new_table(open_catalog(hdfs.options | maxcompute.options, f"oss://lake{tmp_path}"))
    assert (
        maxcompute.tables["t"].location == f"oss://{hdfs.options['fs.oss.jindo.endpoint']}/lake{tmp_path}/default.db/t/"
    )


def test_types_have_their_counterparts(catalog, maxcompute):
    same = ["BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DATE", "CHAR(255)", "VARCHAR(9)"]
    types = {name: name.lower() for name in same} | {
        "DECIMAL(38, 18)": "decimal(38,18)",
        "CHAR(256)": "string",
        "VARCHAR(65536)": "string",
        "BYTES": "binary",
        "TIMESTAMP(3)": "timestamp_ntz",
        "TIMESTAMP(9) WITH LOCAL TIME ZONE": "timestamp",
        "MAP<STRING, ARRAY<ROW<a INT, b STRING>>>": "map<string,array<struct<a:int,b:string>>>",
    }
    new_table(catalog, Spec(", ".join(f"c{index} {sql}" for index, sql in enumerate(types))))
    assert [column.type for column in maxcompute.tables["t"].columns] == list(types.values())


def test_partition_keys_that_maxcompute_lacks_are_ordinary_columns(catalog, maxcompute):
    spec = Spec("day DATE, h INT, v INT", partition="day,h")
    add(new_table(catalog, spec), [[1, 2, 3]], spec)
    assert (columns(maxcompute.tables["t"]), maxcompute.tables["t"].partition_keys) == (
        [("day", "date"), ("h", "int"), ("v", "int")],
        [],
    )


@pytest.mark.parametrize(
    ("definition", "named"),
    [
        ("t TIME(0)", "TIME"),
        ("m ARRAY<MULTISET<INT>>", "MULTISET"),
        ("d DECIMAL(38, 19)", "'d'"),
        ("a INT, A INT", "'A'"),
    ],
)
def test_a_column_that_maxcompute_cannot_have_is_refused_first(definition, named, catalog, oss, maxcompute):
    with fails(Code.UNSUPPORTED, named):
        new_table(catalog, Spec(definition))
    assert (oss.buckets["lake"].objects, maxcompute.statements) == ({}, [])


def test_a_change_that_maxcompute_cannot_follow_is_refused_first(catalog, maxcompute):
    new_table(catalog, DAILY)
    with fails(Code.UNSUPPORTED, "TIME"):
        catalog.alter_table("default", "t", Change("ADD_COLUMN", "at", "TIME(0)"))
    assert (catalog.table("default", "t").describe()["id"], len(maxcompute.statements)) == (0, 1)


@pytest.mark.parametrize(
    ("changes", "code", "named"),
    [
        ({"maxcompute.endpoint": ""}, Code.INVALID, "'maxcompute.endpoint'"),
        ({"maxcompute.project": ""}, Code.INVALID, "'maxcompute.project'"),
        ({"maxcompute.project": "other"}, Code.INVALID, "'maxcompute.project'"),
        ({"maxcompute.accessid": "", "maxcompute.accesskey": ""}, Code.INVALID, "'maxcompute.accessid'"),
        ({"maxcompute.accesskey": "wrong"}, Code.DENIED, "'maxcompute.accesskey'"),
    ],
)
def test_wrong_options_fail_at_once(changes, code, named, options):
    with fails(code, named):
        open_catalog(options | changes)


def test_a_project_with_the_schema_feature_is_refused(options, maxcompute):
    maxcompute.properties["odps.schema.model.enabled"] = "true"
    with fails(Code.UNSUPPORTED, "schema feature"):
        open_catalog(options)


@pytest.mark.parametrize("takes_v4", [True, False])
def test_version_4_signs_where_the_service_takes_it(takes_v4, options, maxcompute):
    maxcompute.takes_v4, maxcompute.token = takes_v4, "token-31f7"
    options |= {"maxcompute.region": project.REGION, "maxcompute.securitytoken": maxcompute.token}
    new_table(open_catalog(options))
    assert ("aliyun_v4_request" in maxcompute.requests[-1].headers["authorization"]) == takes_v4
    with pytest.raises(forebay.Error, match="Invalid signature") as denied:
        open_catalog(options | {"maxcompute.accesskey": "wrong"})
    assert "31f7" not in denied.value.message


def test_the_callback_supplies_the_projects_credentials(maxcompute, tmp_path):
    engine = forebay.Engine.new()
    engine.set_credentials({f"maxcompute://{project.PROJECT}": (project.KEY_ID, project.SECRET, None, 0)}.get)
    options = {key: value for key, value in maxcompute.options.items() if "access" not in key}
    new_table(forebay.Catalog.open(tmp_path, options, engine))
    assert list(maxcompute.tables) == ["t"]


def test_names_and_comments_stay_text(catalog, maxcompute):
    name, column, text = "a`b; drop 'x' %2f?&#<湖>", "c` int); --", "it's \\' \"; DROP TABLE x; ]]> &amp;\n\t\r"
    schema = pa.schema([pa.field(column, pa.int32(), metadata={"paimon.comment": text}), ("p`'", pa.string())])
    catalog.create_table("default", name, schema, {"comment": text, "partition": "p`'"})
    add(catalog.table("default", name), pa.table({column: pa.array([1], pa.int32()), "p`'": [text]}))
    table = maxcompute.tables[name]
    assert (table.columns, table.comment, list(table.partitions)) == ([Column(column, "int", text)], text, [(text,)])
    assert not catalog.create_table("default", name, schema, {"partition": "p`'"}, if_not_exists=True)
    assert len(maxcompute.statements) == 2
    catalog.drop_table("default", name)
    assert maxcompute.tables == {}


def test_another_tables_name_is_neither_taken_nor_dropped(catalog, options, maxcompute, oss):
    new_table(catalog, name="Orders")
    maxcompute.tables["managed"] = Table([Column("a", "bigint")])
    catalog.create_database("other")
    for name in ("orders", "managed"):
        with fails(Code.EXISTS, f"another table named '{name}'"):
            catalog.create_table("other", name, DAILY.arrow_schema())
    with fails(Code.EXISTS, "managed"):
        catalog.rename_table("default", "Orders", "default", "managed")
    assert catalog.tables("other") == []
    open_catalog(oss.options).create_table("other", "orders", DAILY.arrow_schema())
    catalog.drop_table("other", "orders")
    assert sorted(maxcompute.tables) == ["managed", "orders"]


CALLS = {
    "create": lambda catalog: catalog.create_table("db", "u", DAILY.arrow_schema(), {"partition": "dt"}),
    "alter": lambda catalog: catalog.alter_table(
        "db", "t", Change("ADD_COLUMN", "n", "INT"), Change("DROP_COLUMN", "data")
    ),
    "rename": lambda catalog: catalog.rename_table("db", "t", "db", "u"),
    "move": lambda catalog: catalog.rename_table("db", "t", "default", "t"),
    "rename-database": lambda catalog: catalog.rename_database("db", "new"),
    "drop": lambda catalog: catalog.drop_table("db", "t"),
    "drop-database": lambda catalog: catalog.drop_database("db", cascade=True),
}
FAILURES = [("create", "CREATE"), ("drop", "DROP"), ("drop-database", "DROP")]
FAILURES += [
    (call, step) for call in ("alter", "rename", "move", "rename-database") for step in ("DROP", "CREATE", "ALTER")
]


def assert_in_step(catalog, maxcompute):
    stored = {name: database for database in catalog.databases() for name in catalog.tables(database)}
    assert set(maxcompute.tables) == set(stored)
    for name, database in stored.items():
        table, external = catalog.table(database, name), maxcompute.tables[name]
        assert external.location.endswith(f"/lake/wh/{database}.db/{name}/")
        assert [name for name, _ in columns(external)] == [*table.schema().names[1:], "dt"]
        days = table.scan().read_all()["dt"].to_pylist()
        assert external.partitions == {(day,): f"{external.location}dt={day}/" for day in days}


@pytest.mark.parametrize(("call", "failing"), [(call, None) for call in CALLS] + FAILURES)
def test_a_call_keeps_the_external_table_in_step_and_finishes_when_repeated(call, failing, catalog, maxcompute):
    catalog.create_database("db")
    catalog.create_table("db", "t", DAILY.arrow_schema(), {"partition": "dt"})
    add(catalog.table("db", "t"), ROWS, DAILY)
    if failing:
        maxcompute.failing = f"{failing} "
        with fails(Code.DENIED, "ODPS-0130013", "MaxCompute table"):
            CALLS[call](catalog)
        maxcompute.failing = None
    CALLS[call](catalog)
    assert_in_step(catalog, maxcompute)
    with pytest.raises(forebay.Error, match="exist"):
        CALLS[call](catalog)


def test_only_a_change_that_maxcompute_sees_remakes_the_external_table(catalog, maxcompute, oss):
    new_table(catalog, DAILY)
    catalog.alter_table("default", "t", Change("OPTION", "write-only", True))
    assert len(maxcompute.statements) == 1
    open_catalog(oss.options).alter_table("default", "t", Change("ADD_COLUMN", "n", "INT"))
    catalog.alter_table("default", "t")
    assert_in_step(catalog, maxcompute)


def test_only_a_new_partition_costs_a_commit_a_call(catalog, maxcompute):
    table = new_table(catalog, DAILY)
    writer, committer, calls = table.writer("u"), table.committer("u"), []
    for checkpoint, row in enumerate([ROWS[0], ROWS[0], ROWS[1], ROWS[0]]):
        maxcompute.requests.clear()
        writer.write(DAILY.batch([row]))
        committer.commit(checkpoint, [writer.prepare(checkpoint)])
        calls.append(bool(maxcompute.requests))
    assert (calls, list(maxcompute.tables["t"].partitions)) == ([True, False, True, False], DAYS)


@pytest.mark.parametrize("restarted", [False, True])
def test_a_partition_that_fails_to_register_is_reported_and_made_up(restarted, options, maxcompute):
    engine, lines, maxcompute.page_size = forebay.Engine.new(), [], 1
    engine.set_log(forebay.Level.WARN, lambda _, line: lines.append(line))
    table = new_table(forebay.Catalog.open("oss://lake/wh", options, engine), DAILY)
    add(table, [["a", 1, ""], ["b", 1, ""]], DAILY)
    committer, maxcompute.failing = table.committer("u"), "ALTER "
    assert committer.commit(1, [message_of(table, ROWS[:1], DAILY)]).applied
    assert [("registering partitions" in line, "ODPS-0130013" in line) for line in lines] == [(True, True)]
    assert engine.counters()["upkeep_failures"] == 1
    maxcompute.failing = None
    (table.committer("u") if restarted else committer).commit(2, [message_of(table, ROWS[1:], DAILY)])
    assert list(maxcompute.tables["t"].partitions) == [("a",), ("b",), *DAYS]
    assert (maxcompute.statements[-1].count("PARTITION"), len(rows_of(table, DAILY))) == (2, 4)


def test_a_partition_that_maxcompute_cannot_have_keeps_no_other_out(catalog, maxcompute):
    spec = Spec("h INT, v INT", partition="h")
    add(new_table(catalog, spec), [[-1, 0], [None, 0], [2, 0]], spec)
    assert sorted(maxcompute.tables["t"].partitions) == [("-1",), ("2",)]


def test_passing_failures_of_the_service_are_retried(catalog, maxcompute):
    def busy(*_):
        raise Refusal(503, "ServiceUnavailable")

    lost = when(lambda request: request.method == "POST", lose_reply, times=1)
    once = when(lambda request: "taskstatus" in request.query, busy, times=2)
    maxcompute.intercept = lambda request, answer: (lost if request.method == "POST" else once)(request, answer)
    new_table(catalog, DAILY)
    assert (list(maxcompute.tables), len(maxcompute.statements)) == (["t"], 2)
