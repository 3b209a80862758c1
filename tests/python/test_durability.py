"""The order of a commit's system calls on local disk, which decides what a power cut can take."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import layout
from support.tables import Spec

JOB = """
import sys, forebay, pyarrow
table = forebay.Table.open_at(sys.argv[1])
writer = table.writer("u")
writer.write(pyarrow.record_batch({"dt": ["a", "b"], "k": [1, 2]}))
table.committer("u").commit(1, [writer.prepare(1)])
"""


def test_a_snapshot_is_published_after_its_files_and_their_directories_are_synced(create, tmp_path):
    table, log = create(Spec("dt STRING, k BIGINT", "dt,k", "dt")), tmp_path / "calls"
    trace = ["strace", "-f", "-y", "-z", "-e", "trace=fsync,renameat2,linkat", "-o", log]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    subprocess.run([*trace, sys.executable, "-c", JOB, table.path], env=environment, check=True)
    before, published, after = log.read_text().partition('/snapshot-1"')
    assert published
    synced = {Path(path) for path in re.findall(r"fsync\(\d+<(.*?)>", before)}
    files = [path.resolve() for path in layout.all_files(table) if path.name in layout.stored_files(table)]
    root = table.path.resolve()
    assert {*files, *(parent for path in files for parent in path.parents if parent.is_relative_to(root))} <= synced
    assert any(path.parent == root / "snapshot" for path in synced)
    assert f"<{root}/snapshot>" in after
