"""The Flink connector's tests in bindings/flink, on a MiniCluster of each release. Java Paimon reads the result."""

import zipfile
from collections import Counter

import pytest

from support.audit import audit
from support.jvm import TARGET, junit
from support.tables import Location, Spec

VERSIONS = ["1.20", "2"]
COLUMNS = "k BIGINT, v BIGINT"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_jar_holds_only_forebay(version):
    names = zipfile.ZipFile(TARGET / "jars" / f"forebay-flink-{version}.jar").namelist()
    assert {name.split("/")[0] for name in names} == {"META-INF", "forebay"}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_flink_tests_pass_and_java_paimon_agrees(version, jvm, tmp_path):
    flink = TARGET / f"flink-{version}"
    class_path = [flink / "lib" / "*", TARGET / "jars" / f"forebay-flink-{version}.jar", flink / "tests"]
    flags = ["--add-opens=java.base/java.util=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    junit(class_path, *flags, f"-Dforebay.warehouse={tmp_path}")

    def read(name, key=""):
        table = Location(tmp_path, Spec(COLUMNS, key), name, "default")
        audit(jvm("2.1"), table)
        return sorted(map(tuple, jvm("2.1").scan(table)))

    events, sums = read("events"), Counter()
    for key, value in events:
        sums[key] += value
    assert len(events) == 7600
    assert read("log") == events
    assert read("latest", "k") == sorted(dict(events).items())
    assert read("sums", "k") == read("mirror", "k") == sorted(sums.items())
