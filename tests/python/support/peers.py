"""Forebay and Java Paimon behind one interface, so that a test can give any role to either."""

from __future__ import annotations

import json
import os
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

import forebay
from forebay import Options
from support.datatypes import parse
from support.tables import Change, Location, Row, inserts

JAVA_VERSIONS = ("0.9", "2.1")

Condition = tuple[str, str, Any]
"""A column, an operator such as `<=` or `IS NULL`, and a value."""


class Job(Protocol):
    """A writer and a committer under a commit user of their own. Each commit is the next checkpoint."""

    def write(self, changes: Sequence[Change]) -> None: ...
    def commit(self, wait_compaction: bool = False, watermark: int | None = None) -> None: ...
    def close(self) -> None: ...


class Feed(Protocol):
    def drain(self) -> list[tuple[int, list[Change]]]:
        """The id and the changes of each snapshot that has come since the last call and has any."""

    def acknowledge(self) -> None:
        """Stores the position under the table's `consumer-id`."""

    def close(self) -> None: ...


class Peer(Protocol):
    name: str

    def create(self, table: Location) -> None: ...
    def describe(self, table: Location) -> dict[str, Any]: ...
    def open_job(self, table: Location, overwrite: Mapping[str, str] | None = None) -> Job: ...
    def compact(self, table: Location) -> None: ...
    def expire(self, table: Location, options: Options) -> int: ...
    def scan(self, table: Location, options: Options = None, where: Sequence[Condition] = ()) -> list[Row]: ...
    def follow(self, table: Location, options: Options = None) -> Feed: ...
    def create_tag(self, table: Location, name: str, snapshot: int) -> None: ...
    def delete_tag(self, table: Location, name: str) -> None: ...
    def create_branch(self, table: Location, name: str, tag: str | None = None) -> None: ...
    def delete_branch(self, table: Location, name: str) -> None: ...
    def fast_forward(self, table: Location, name: str) -> None: ...
    def rollback(self, table: Location, to: int | str) -> None:
        """To a snapshot's id or a tag's name."""

    def truncate(self, table: Location) -> None: ...
    def drop_partition(self, table: Location, column: str, value: str) -> None: ...


def commit(peer: Peer, table: Location, *checkpoints: Sequence[Change]) -> None:
    """Runs one job that commits each of the checkpoints."""
    with closing(peer.open_job(table)) as job:
        for changes in checkpoints:
            job.write(changes)
            job.commit()


def insert(peer: Peer, table: Location, *checkpoints: Sequence[Row]) -> None:
    commit(peer, table, *map(inserts, checkpoints))


def drained(feed: Feed) -> list[Change]:
    return [change for _, changes in feed.drain() for change in changes]


def set_options(options: Mapping[str, object]) -> list[dict[str, Any]]:
    """Options as the changes that `alter` takes."""
    return [{"action": "set_option", "name": name, "value": value} for name, value in options.items()]


def keep_last(snapshots: int) -> dict[str, object]:
    """Options under which one expiry leaves exactly so many snapshots."""
    return {
        "snapshot.num-retained.min": snapshots,
        "snapshot.num-retained.max": snapshots,
        "snapshot.expire.limit": 9999,
    }


class ForebayPeer:
    name = "Forebay"

    def __init__(self, engine: forebay.Engine | None = None) -> None:
        self.engine = engine

    def catalog(self, table: Location) -> forebay.Catalog:
        return forebay.Catalog.open(table.warehouse, engine=self.engine)

    def open(self, table: Location, options: Options = None) -> forebay.Table:
        return self.catalog(table).table(table.database, table.name, options)

    def create(self, table: Location) -> None:
        catalog, spec = self.catalog(table), table.spec
        keys = {
            name: value for name, value in (("primary-key", spec.primary_key), ("partition", spec.partition)) if value
        }
        catalog.create_database(table.database, if_not_exists=True)
        catalog.create_table(table.database, table.name, spec.arrow_schema(), {**spec.options, **keys})

    def describe(self, table: Location) -> dict[str, Any]:
        return self.open(table).describe()

    def open_job(self, table: Location, overwrite: Mapping[str, str] | None = None) -> ForebayJob:
        return ForebayJob(self.open(table), table, overwrite)

    def compact(self, table: Location) -> None:
        self.open(table).compact()

    def expire(self, table: Location, options: Options) -> int:
        return self.open(table).expire(options)

    def scan(self, table: Location, options: Options = None, where: Sequence[Condition] = ()) -> list[Row]:
        scan = self.open(table, options).scan()
        for column, operator, value in where:
            if operator.endswith("NULL"):
                scan.where(f"`{column}` {operator}")
            else:
                scan.filter(forebay.Filter.compare(column, operator, table.spec.types[column].typed_literal(value)))
        return table.spec.rows(scan.read())

    def follow(self, table: Location, options: Options = None) -> ForebayFeed:
        return ForebayFeed(self.open(table, options).scan().follow(), table)

    def alter(self, table: Location, *changes: dict[str, Any]) -> None:
        """Takes the changes that `JavaPeer.alter` does."""
        kinds = {"add": "add_column", "drop": "drop_column", "rename": "rename_column", "retype": "type"}

        def convert(change: dict[str, Any]) -> forebay.Change:
            if "column" not in change:
                return forebay.Change("option", change["name"], change.get("value"))
            value = change.get("type") or change.get("name") or change.get("after")
            return forebay.Change(kinds.get(change["action"], "move_after"), change["column"].split("."), value)

        self.catalog(table).alter_table(table.database, table.name, *map(convert, changes))

    def create_tag(self, table: Location, name: str, snapshot: int) -> None:
        self.open(table).create_tag(name, {"snapshot": snapshot})

    def delete_tag(self, table: Location, name: str) -> None:
        self.open(table).delete_tag(name)

    def create_branch(self, table: Location, name: str, tag: str | None = None) -> None:
        self.open(table).create_branch(name, {"tag": tag} if tag else None)

    def delete_branch(self, table: Location, name: str) -> None:
        self.open(table).delete_branch(name)

    def fast_forward(self, table: Location, name: str) -> None:
        self.open(table).fast_forward(name)

    def rollback(self, table: Location, to: int | str) -> None:
        if isinstance(to, str):
            self.open(table).rollback_to_tag(to)
        else:
            self.open(table).rollback(to)

    def truncate(self, table: Location) -> None:
        self.open(table).truncate()

    def drop_partition(self, table: Location, column: str, value: str) -> None:
        self.open(table).drop_partitions(f"{column} = '{value}'")


class ForebayJob:
    def __init__(self, handle: forebay.Table, table: Location, overwrite: Mapping[str, str] | None) -> None:
        user = str(uuid.uuid4())
        self._spec, self._overwrite, self._checkpoint = table.spec, overwrite, 0
        self._writer = handle.writer(user, None if overwrite is None else {"overwrite": True})
        self._committer = handle.committer(user)

    def write(self, changes: Sequence[Change]) -> None:
        self._writer.write(self._spec.change_batch(changes))

    def commit(self, wait_compaction: bool = False, watermark: int | None = None) -> None:
        self._checkpoint += 1
        messages = [self._writer.prepare(self._checkpoint, wait_compaction)]
        if self._overwrite is None:
            self._committer.commit(self._checkpoint, messages, None if watermark is None else {"watermark": watermark})
        else:
            self._committer.overwrite(self._checkpoint, messages, self._overwrite)

    def close(self) -> None:
        self._writer.close()
        self._committer.close()


class ForebayFeed:
    def __init__(self, follower: forebay.Follower, table: Location) -> None:
        self._follower, self._spec = follower, table.spec

    def drain(self) -> list[tuple[int, list[Change]]]:
        snapshots: list[tuple[int, list[Change]]] = []
        while True:
            snapshot, stream = self._follower.next()
            if stream is None:
                return snapshots
            if changes := self._spec.changes(stream):
                snapshots.append((snapshot, changes))

    def acknowledge(self) -> None:
        self._follower.acknowledge(self._follower.position())

    def close(self) -> None:
        self._follower.close()


class JavaError(Exception):
    pass


class JavaPeer:
    """A JVM that runs tests/java against one release of Paimon."""

    def __init__(self, version: str, scratch: Path, time_zone: str = "UTC") -> None:
        self.version, self.name = version, f"Java {version}"
        classes, jars = (forebay.ROOT / "target" / f"{part}-{version}" for part in ("peer", "paimon"))
        if not (classes / ".compiled").exists():
            raise FileNotFoundError(f"{classes} is missing: run `make test-deps`")
        quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms256m", "-Xmx2g"]
        properties = [f"-Duser.timezone={time_zone}", f"-Djava.io.tmpdir={scratch}"]
        self._process = subprocess.Popen(
            ["java", *quick_start, *properties, "-cp", f"{classes}{os.pathsep}{jars}/*", "forebay.peer.Main", scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # The locale decides how the JVM encodes file names.
            env={**os.environ, "LC_ALL": "C.UTF-8"},
        )

    def close(self) -> None:
        self._process.communicate()

    def call(self, op: str, table: Location | None = None, options: Options = None, **arguments: Any) -> Any:
        """Sends one request. Main.java lists the ops, among them those for tags, branches and rollback."""
        request = {"op": op, "options": dict(options or {}), **arguments}
        if table is not None:
            request |= {"warehouse": str(table.warehouse), "database": table.database, "table": table.name}
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or '{"error": "the JVM has exited"}')
        if "error" in reply:
            raise JavaError(f"{self.name}, {op}: {reply['error']}")
        return reply["result"]

    def create(self, table: Location) -> None:
        spec = table.spec
        self.call(
            "create",
            table,
            columns=[{"name": name, "type": type_.schema_json()} for name, type_ in spec.types.items()],
            primary_key=spec.key_names,
            partition=spec.partition_names,
            table_options=dict(spec.options),
        )

    def alter(self, table: Location, *changes: dict[str, Any]) -> None:
        """A change is as Schemas.java reads it, but with its column as `a.b` and its type in SQL."""
        spelled = [dict(change) for change in changes]
        for change in spelled:
            if "column" in change:
                change["column"] = change["column"].split(".")
            if "type" in change:
                change["type"] = parse(change["type"]).schema_json()
        self.call("alter", table, changes=spelled)

    def describe(self, table: Location) -> dict[str, Any]:
        return self.call("describe", table)

    def open_job(self, table: Location, overwrite: Mapping[str, str] | None = None, options: Options = None) -> JavaJob:
        return JavaJob(self, self.call("open_job", table, options, user=str(uuid.uuid4()), overwrite=overwrite))

    def compact(self, table: Location) -> None:
        with closing(self.open_job(table, options={"write-only": False})) as job:
            self.call("compact", handle=job.handle)
            job.commit(wait_compaction=True)

    def expire(self, table: Location, options: Options) -> int:
        return self.call("expire", table, options)

    def scan(self, table: Location, options: Options = None, where: Sequence[Condition] = ()) -> list[Row]:
        return [row for _, row in self.call("scan", table, options, where=where)["changes"]]

    def planned_files(self, table: Location, where: Sequence[Condition] = ()) -> int:
        return self.call("scan", table, where=where)["files"]

    def files(self, table: Location) -> list[dict[str, Any]]:
        """The live data files, as DataFiles.java describes them."""
        return self.call("files", table)

    def follow(self, table: Location, options: Options = None) -> JavaFeed:
        return JavaFeed(self, self.call("open_follower", table, options))

    def create_tag(self, table: Location, name: str, snapshot: int) -> None:
        self.call("create_tag", table, name=name, snapshot=snapshot)

    def delete_tag(self, table: Location, name: str) -> None:
        self.call("delete_tag", table, name=name)

    def create_branch(self, table: Location, name: str, tag: str | None = None) -> None:
        self.call("create_branch", table, name=name, tag=tag)

    def delete_branch(self, table: Location, name: str) -> None:
        self.call("delete_branch", table, name=name)

    def fast_forward(self, table: Location, name: str) -> None:
        self.call("fast_forward", table, name=name)

    def rollback(self, table: Location, to: int | str) -> None:
        self.call("rollback", table, **{"tag" if isinstance(to, str) else "snapshot": to})

    def truncate(self, table: Location) -> None:
        self.call("truncate", table)

    def drop_partition(self, table: Location, column: str, value: str) -> None:
        self.call("drop_partition", table, partition={column: value})


class JavaJob:
    def __init__(self, java: JavaPeer, handle: int) -> None:
        self._java, self.handle, self._checkpoint = java, handle, 0

    def write(self, changes: Sequence[Change]) -> None:
        self._java.call("write", handle=self.handle, changes=changes)

    def commit(self, wait_compaction: bool = False, watermark: int | None = None) -> None:
        self._checkpoint += 1
        self._java.call(
            "commit", handle=self.handle, checkpoint=self._checkpoint, wait=wait_compaction, watermark=watermark
        )

    def close(self) -> None:
        self._java.call("close_job", handle=self.handle)


class JavaFeed:
    def __init__(self, java: JavaPeer, handle: int) -> None:
        self._java, self._handle = java, handle

    def drain(self) -> list[tuple[int, list[Change]]]:
        snapshots = self._java.call("drain", handle=self._handle)
        return [(snapshot, [(kind, row) for kind, row in changes]) for snapshot, changes in snapshots]

    def acknowledge(self) -> None:
        self._java.call("acknowledge", handle=self._handle)

    def close(self) -> None:
        self._java.call("close_follower", handle=self._handle)
