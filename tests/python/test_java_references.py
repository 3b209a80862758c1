"""Random histories of tags, branches, rollbacks and other upkeep. After each step, all they hold must read."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, field

import pytest

from forebay import Code, Error
from support import history, layout
from support.audit import audit
from support.host import LAYERED, LOOKUP, VECTORS
from support.peers import JavaPeer, commit, keep_last
from support.tables import Location, Row, Spec, assert_same, inserts

COLUMNS = "p STRING, k INT, v INT"
EAGER = {"manifest.merge-min-count": 3, "num-sorted-run.compaction-trigger": 3, "compaction.min.file-num": 3}
SPECS = {
    "fixed-input": Spec(COLUMNS, "p,k", "p", {"bucket": 2, "changelog-producer": "input", **EAGER}),
    "dynamic-lookup": Spec(COLUMNS, "p,k", "p", {"dynamic-bucket.target-row-num": 8, **LOOKUP, **EAGER}),
    "vectors": Spec(COLUMNS, "p,k", "p", {"bucket": 1, **VECTORS, **LAYERED, **EAGER}),
    "append": Spec(COLUMNS, "", "p", {"bucket": 2, "bucket-key": "k", **EAGER}),
}
STEPS = 40


@dataclass
class Branch:
    table: Location
    snapshots: dict[int, list[Row]] = field(default_factory=dict)
    """The rows at the snapshots that ended a step."""
    tags: dict[str, tuple[int, list[Row]]] = field(default_factory=dict)

    @property
    def rows(self) -> list[Row]:
        return self.snapshots[max(self.snapshots)] if self.snapshots else []

    def note(self, rows: list[Row]) -> None:
        stored = layout.snapshot_ids(self.table)
        self.snapshots = {id_: rows for id_, rows in self.snapshots.items() if id_ in stored}
        self.snapshots |= dict.fromkeys(stored[-1:], rows)


class History:
    """Each step is a method that takes the engine and the branch, and does nothing if it does not apply."""

    def __init__(self, table, ours, rng):
        self.ours, self.rng, self.spec, self.count = ours, rng, table.spec, 0
        self.branches = {"main": Branch(table)}

    def new_rows(self) -> list[Row]:
        self.count += 1
        return [[self.rng.choice("ab"), k, self.count] for k in self.rng.sample(range(20), self.rng.randint(1, 8))]

    def write(self, peer, branch):
        rows = self.new_rows()
        kinds = ["+I", "+I", "-D"] if self.spec.primary_key else ["+I"]
        changes = [(self.rng.choice(kinds), row) for row in rows]
        commit(peer, branch.table, changes)
        kept = [old for old in branch.rows if not self.spec.primary_key or all(old[:2] != row[:2] for row in rows)]
        branch.note(kept + [row for kind, row in changes if kind == "+I"])

    def overwrite(self, peer, branch):
        rows = self.new_rows()
        with closing(peer.open_job(branch.table, {})) as job:
            job.write(inserts(rows))
            job.commit(wait_compaction=True)
        branch.note([old for old in branch.rows if all(old[0] != row[0] for row in rows)] + rows)

    def compact(self, peer, branch):
        peer.compact(branch.table)
        branch.note(branch.rows)

    def truncate(self, peer, branch):
        peer.truncate(branch.table)
        branch.note([])

    def drop_partition(self, peer, branch):
        peer.drop_partition(branch.table, "p", "a")
        branch.note([row for row in branch.rows if row[0] != "a"])

    def rescale(self, _, branch):
        if "bucket" in self.spec.options and len(self.branches) == 1 and not branch.tags:
            self.ours.open(branch.table).rescale(self.rng.randint(1, 3))
            branch.note(branch.rows)
            # A rollback keeps the option `bucket`, which would not fit the older files.
            branch.snapshots = dict(sorted(branch.snapshots.items())[-1:])

    def remove_orphans(self, _, branch):
        self.ours.open(branch.table).remove_orphans({"older-than": "0 ms"})
        layout.assert_no_stray_files(branch.table)

    def deleter(self, peer):
        """Java deletes files with no regard for other branches."""
        return peer if len(self.branches) == 1 else self.ours

    def expire(self, peer, branch):
        self.deleter(peer).expire(branch.table, keep_last(self.rng.randint(1, 4)))
        branch.note(branch.rows)

    def create_tag(self, peer, branch):
        if branch.snapshots:
            self.count += 1
            id_ = self.rng.choice(list(branch.snapshots))
            peer.create_tag(branch.table, f"t{self.count}", id_)
            branch.tags[f"t{self.count}"] = (id_, branch.snapshots[id_])

    def rename_tag(self, _, branch):
        if branch.tags:
            name = self.rng.choice(list(branch.tags))
            self.ours.open(branch.table).rename_tag(name, f"{name}r")
            branch.tags[f"{name}r"] = branch.tags.pop(name)

    def delete_tag(self, peer, branch):
        if branch.tags:
            name = self.rng.choice(list(branch.tags))
            self.deleter(peer).delete_tag(branch.table, name)
            del branch.tags[name]

    def rollback(self, peer, branch):
        targets = {id_: (id_, rows) for id_, rows in branch.snapshots.items()} | branch.tags
        if targets:
            target = self.rng.choice(list(targets))
            self.deleter(peer).rollback(branch.table, target)
            id_, rows = targets[target]
            branch.tags = {name: tag for name, tag in branch.tags.items() if tag[0] <= id_}
            branch.note(rows)

    def create_branch(self, peer, _):
        main, name = self.branches["main"], f"b{self.count}"
        if main.tags and name not in self.branches:
            tag = self.rng.choice(list(main.tags))
            id_, rows = main.tags[tag]
            # 0.9 copies the snapshot's own file, and no schema but its own.
            is_simple = id_ in main.snapshots and self.ours.describe(main.table)["id"] == 0
            maker = peer if is_simple or peer.name != "Java 0.9" else self.ours
            maker.create_branch(main.table, name, tag)
            self.branches[name] = Branch(main.table.on_branch(name), {id_: rows}, {tag: (id_, rows)})

    def delete_branch(self, peer, branch):
        if name := branch.table.name.partition("$branch_")[2]:
            peer.delete_branch(self.branches["main"].table, name)
            del self.branches[name]

    def fast_forward(self, _, branch):
        main = self.branches["main"]
        if name := branch.table.name.partition("$branch_")[2]:
            try:
                self.ours.fast_forward(main.table, name)
            except Error as error:
                if error.code != Code.CONFLICT:
                    raise
                return
            main.tags = {tag: (main.tags | branch.tags)[tag] for tag in layout.tags(main.table)}
            assert main.tags.keys() >= branch.tags.keys()
            main.snapshots = dict(branch.snapshots)

    def readable(self) -> list[tuple[Location, dict, list[Row]]]:
        states = []
        for branch in self.branches.values():
            assert layout.tags(branch.table) == {name: id_ for name, (id_, _) in branch.tags.items()}
            states.append((branch.table, {}, branch.rows))
            states += [(branch.table, {"scan.snapshot-id": id_}, rows) for id_, rows in branch.snapshots.items()]
            states += [(branch.table, {"scan.tag-name": name}, rows) for name, (_, rows) in branch.tags.items()]
        return states


def legible(java, states):
    """0.9 looks for a branch's tags on the main branch."""
    return [
        state
        for state in states
        if java.version != "0.9" or "$" not in state[0].name or "scan.tag-name" not in state[1]
    ]


WEIGHTS = {
    History.write: 10,
    History.expire: 5,
    History.create_tag: 4,
    History.create_branch: 2,
    History.delete_tag: 2,
    History.rollback: 2,
    History.compact: 2,
    History.rescale: 2,
    History.delete_branch: 2,
    History.fast_forward: 1,
    History.rename_tag: 1,
    History.overwrite: 1,
    History.truncate: 1,
    History.drop_partition: 1,
    History.remove_orphans: 1,
}


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize(("java", "takes_turns"), [("0.9", True), ("2.1", True), ("2.1", False)], indirect=["java"])
def test_upkeep_leaves_every_snapshot_tag_and_branch_readable(name, java: JavaPeer, takes_turns, ours, create):
    table, rng = create(SPECS[name]), history.seeded("references", name, java.name, takes_turns)
    made, done = History(table, ours, rng), []
    for step in [History.write] * 3 + rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        peer, branch = rng.choice([ours, java] if takes_turns else [ours]), rng.choice(list(made.branches.values()))
        done.append(f"{peer.name}: {step.__name__} on {branch.table.name}")
        try:
            step(made, peer, branch)
            states = made.readable()
            for reader, chosen in ((ours, states), (java, rng.sample(legible(java, states), 1))):
                for location, options, rows in chosen:
                    assert_same(reader.scan(location, options), rows, f"{reader.name}'s {location.name} {options}")
            if not takes_turns:
                layout.assert_no_stray_files(table)
        except Exception as failure:
            failure.add_note(f"after {done}; seed {history.SEED}")
            raise
    made.remove_orphans(ours, made.branches["main"])
    for location, options, rows in legible(java, made.readable()):
        assert_same(java.scan(location, options), rows, f"{location.name} {options}")
    audit(java, table)
