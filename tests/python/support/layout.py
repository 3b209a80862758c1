"""A table's files, read with neither engine."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import fastavro

from support.tables import Location


def snapshots(table: Location) -> list[dict[str, Any]]:
    found = [json.loads(path.read_text()) for path in table.branch_path.glob("snapshot/snapshot-*")]
    return sorted(found, key=lambda snapshot: snapshot["id"])


def snapshot_ids(table: Location) -> list[int]:
    return [snapshot["id"] for snapshot in snapshots(table)]


def read_manifest(table: Location, name: str) -> list[Any]:
    with (table.last_seen / "manifest" / name).open("rb") as file:
        return list(fastavro.reader(file))


def manifests(table: Location, *lists: str | None) -> list[str]:
    return [meta["_FILE_NAME"] for name in lists if name for meta in read_manifest(table, name)]


def data_manifests(table: Location, snapshot: dict[str, Any]) -> list[str]:
    return manifests(table, snapshot["baseManifestList"], snapshot["deltaManifestList"])


def live_entries(table: Location, snapshot: dict[str, Any] | None = None) -> list[dict[str, Any]]:
    """The manifest entries of a snapshot's data files, by default the latest's."""
    live = {}
    for manifest in data_manifests(table, snapshot or snapshots(table)[-1]):
        for entry in read_manifest(table, manifest):
            identity = (entry["_PARTITION"], entry["_BUCKET"], entry["_FILE"]["_LEVEL"], entry["_FILE"]["_FILE_NAME"])
            if entry["_KIND"] == 0:
                assert identity not in live, f"{identity} is added twice"
                live[identity] = entry
            else:
                del live[identity]
    return list(live.values())


def needed_files(table: Location) -> set[str]:
    """The name of every file that some snapshot or tag of some branch refers to."""
    names = set()
    for path in (path for path in all_files(table) if path.name.startswith(("snapshot-", "tag-"))):
        snapshot = json.loads(path.read_text())
        # A tag keeps no changelog, and so a snapshot that was copied from one may have none.
        changelog = snapshot.get("changelogManifestList")
        if changelog and (path.parent.name == "tag" or _is_first_without(table, path, snapshot, changelog)):
            del snapshot["changelogManifestList"]
        lists = [snapshot.get(f"{kind}ManifestList") for kind in ("base", "delta", "changelog")]
        names |= {*lists, *manifests(table, *lists), snapshot.get("indexManifest")}
        entries = live_entries(table, snapshot)
        for manifest in manifests(table, snapshot.get("changelogManifestList")):
            entries += read_manifest(table, manifest)
        for entry in entries:
            names |= {entry["_FILE"]["_FILE_NAME"], *entry["_FILE"]["_EXTRA_FILES"]}
        if snapshot.get("indexManifest"):
            names |= {entry["_FILE_NAME"] for entry in read_manifest(table, snapshot["indexManifest"])}
    return {name for name in names if name}


def _is_first_without(table: Location, path: Path, snapshot: dict[str, Any], manifest: str) -> bool:
    is_first = not path.with_name(f"snapshot-{snapshot['id'] - 1}").exists()
    return is_first and not (table.path / "manifest" / manifest).exists()


def all_files(table: Location) -> list[Path]:
    return sorted(path for path in table.path.rglob("*") if path.is_file())


def data_files(table: Location) -> list[Path]:
    return [path for path in all_files(table) if path.name.startswith("data-")]


def levels(table: Location) -> list[int]:
    return sorted(entry["_FILE"]["_LEVEL"] for entry in live_entries(table))


def tags(table: Location) -> dict[str, int]:
    """Each tag's snapshot."""
    files = (path for path in table.branch_path.glob("tag/tag-*") if path.is_file())
    return {path.name.removeprefix("tag-"): json.loads(path.read_text())["id"] for path in files}


def stored_files(table: Location) -> set[str]:
    """The name of every file but the schemas, snapshots, tags, consumers and hints."""
    roots = ("schema-", "snapshot-", "tag-", "consumer-", "EARLIEST", "LATEST")
    return {path.name for path in all_files(table) if not path.name.startswith(roots)}


def assert_no_stray_files(table: Location) -> None:
    stored, needed = stored_files(table), needed_files(table)
    assert not needed - stored, f"snapshots need missing files: {sorted(needed - stored)}"
    assert not stored - needed, f"no snapshot needs these files: {sorted(stored - needed)}"


def partition_directories(table: Location) -> set[str]:
    return {str(path.parent.parent.relative_to(table.path)) for path in data_files(table)}
