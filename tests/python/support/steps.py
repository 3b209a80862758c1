"""The steps of a table's history, and the driver that has engines perform them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from support.peers import JavaPeer, Job, Peer, keep_last
from support.tables import Change, Location, Row, inserts


@dataclass(frozen=True)
class Step:
    actor: int
    """Which of the engines that take turns performs the step."""


@dataclass(frozen=True)
class Checkpoint(Step):
    batches: Sequence[Sequence[Change]] = field(repr=False)
    wait_compaction: bool = False
    new_job: bool = False

    @property
    def changes(self) -> list[Change]:
        return [change for batch in self.batches for change in batch]


@dataclass(frozen=True)
class Overwrite(Step):
    rows: Sequence[Row] = field(repr=False)
    partition: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Compact(Step):
    pass


@dataclass(frozen=True)
class Expire(Step):
    keep: int


class Driver:
    """Keeps a job open for as long as it is the only one to change the table's files."""

    def __init__(self, table: Location, actors: Sequence[Peer]) -> None:
        self.table, self.actors = table, actors
        self._job: Job | None = None
        self._job_owner: Peer | None = None

    def perform(self, step: Step) -> None:
        peer = self.actors[step.actor % len(self.actors)]
        match step:
            case Checkpoint():
                # A Java job's lookup cache goes on finding the rows that the job has marked as deleted.
                is_stale = isinstance(peer, JavaPeer) and "deletion-vectors.enabled" in self.table.spec.options
                if self._job is None or self._job_owner is not peer or step.new_job or is_stale:
                    self.close()
                    self._job, self._job_owner = peer.open_job(self.table), peer
                for batch in step.batches:
                    self._job.write(batch)
                self._job.commit(step.wait_compaction)
            case Overwrite():
                self.close()
                with closing(peer.open_job(self.table, step.partition)) as job:
                    job.write(inserts(step.rows))
                    job.commit(wait_compaction=True)
            case Compact():
                self.close()
                peer.compact(self.table)
            case Expire():
                peer.expire(self.table, keep_last(step.keep))

    def close(self) -> None:
        if self._job is not None:
            self._job.close()
            self._job = None
