"""Real processes commit to one table while they are killed."""

import multiprocessing
import os
import pickle
import random
import signal
import time

import pytest

from support.host import APPEND, LOOKUP
from support.peers import ForebayPeer, keep_last
from support.tables import Spec, assert_same

JOBS = 4
CHECKPOINTS = int(os.environ.get("FOREBAY_CHECKPOINTS", "60"))
SUMS = Spec(
    "k INT, v INT", "k", options={"merge-engine": "aggregation", "fields.v.aggregate-function": "sum", **LOOKUP}
)


def rows_of(job, checkpoint):
    """A key of this checkpoint alone, and one that the job adds to every time."""
    return [[checkpoint * JOBS + job, 1], [job, 1]]


def run_job(table, job, state):
    """Stores each message before committing it, and starts by committing the last one again. Any error ends it."""
    handle = ForebayPeer().open(table)
    committer = handle.committer(f"job-{job}")
    last, message = pickle.loads(state.read_bytes()) if state.exists() else (0, None)
    if message:
        committer.commit(last, [message])
    writer = handle.writer(f"job-{job}")
    for checkpoint in range(last + 1, CHECKPOINTS + 1):
        writer.write(table.spec.batch(rows_of(job, checkpoint)))
        message = writer.prepare(checkpoint)
        state.with_suffix(".new").write_bytes(pickle.dumps((checkpoint, message)))
        state.with_suffix(".new").replace(state)
        committer.commit(checkpoint, [message])


@pytest.mark.parametrize("spec", [APPEND, SUMS.with_options({"bucket": 2})], ids=["append", "sums"])
def test_killed_committers_lose_and_double_nothing(spec, ours, create, tmp_path):
    table = create(spec.with_options({**keep_last(20), "snapshot.expire.limit": 50}))
    context, chance, kills = multiprocessing.get_context("forkserver"), random.Random(0), 0
    context.set_forkserver_preload(["pytest", "forebay"])

    def start(job):
        process = context.Process(target=run_job, args=(table, job, tmp_path / f"state-{job}"), daemon=True)
        process.start()
        return process

    def stored(job):
        state = tmp_path / f"state-{job}"
        return pickle.loads(state.read_bytes())[0] if state.exists() else 0

    running, doom = {job: start(job) for job in range(JOBS)}, dict.fromkeys(range(JOBS), 1)
    while running:
        time.sleep(chance.uniform(0, 0.01))
        for job, process in list(running.items()):
            if process.exitcode is None and stored(job) >= doom[job]:
                process.kill()
                process.join()
            if process.exitcode == -signal.SIGKILL:
                running[job], doom[job], kills = start(job), stored(job) + chance.randint(1, 12), kills + 1
            elif process.exitcode is not None:
                assert running.pop(job).exitcode == 0, "a job was refused"

    print(f"{JOBS * CHECKPOINTS} commits, {kills} kills")
    assert kills >= JOBS
    expected = [[key, 1] for key in range(JOBS, JOBS * (CHECKPOINTS + 1))]
    expected += (
        [[job, CHECKPOINTS] for job in range(JOBS)]
        if spec.primary_key
        else [[job, 1] for job in range(JOBS)] * CHECKPOINTS
    )
    assert_same(ours.scan(table), expected)
    ours.open(table).remove_orphans({"older-than": "0 s"})
    ours.compact(table)
    assert_same(ours.scan(table), expected)
