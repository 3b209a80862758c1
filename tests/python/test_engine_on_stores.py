"""The tests of commits, catalogs, followers, scans and upkeep once more, on MinIO and on OSS-HDFS."""

import inspect
from contextlib import closing

import pytest

import test_catalog
import test_commit
import test_distributed
import test_follower
import test_handles
import test_scan
import test_upkeep
from fakes.hdfs import Hdfs
from fakes.minio import Minio
from support import stores

LOCAL_ONLY = {
    # These change files behind the engine's back.
    "test_a_replay_adds_the_compaction_that_a_crash_cut_off",
    "test_the_hint_files_are_only_hints",
    # It is about local paths.
    "test_a_mistyped_url_is_not_taken_for_a_relative_path",
    # Its hundreds of commits in sequence are slow on any server.
    "test_a_table_written_for_long_keeps_a_bounded_number_of_files",
}


@pytest.fixture(scope="module", autouse=True, params=["minio", "hdfs"])
def store(request, tmp_path_factory):
    kind = {"minio": Minio, "hdfs": Hdfs}[request.param]
    with pytest.MonkeyPatch.context() as patch, closing(kind()) as server:
        if kind is Hdfs:
            # Its files are then where the tests look for them.
            link = server.root / f"{stores.BUCKET}{tmp_path_factory.getbasetemp()}"
            link.parent.mkdir(parents=True)
            link.symlink_to(tmp_path_factory.getbasetemp())
        else:
            patch.setattr(stores, "mirrored", server)
        patch.setenv("FOREBAY_TEST_STORE", stores.setting("s3" if kind is Minio else "oss", server.options))
        yield


catalog = test_catalog.catalog
test_a_handle_inherited_across_fork_fails = test_handles.test_a_handle_inherited_across_fork_fails


@pytest.fixture(scope="module", params=["overlapping-runs", "dynamic-lookup", "append"])
def filled(request, store, tmp_path_factory):
    return test_scan.fill(request.param, tmp_path_factory.mktemp("scan"))


for module in (test_catalog, test_commit, test_distributed, test_follower, test_scan, test_upkeep):
    for name, test in vars(module).items():
        # Java Paimon's jars here have no file system but the local one.
        if (
            name.startswith("test_")
            and name not in LOCAL_ONLY
            and not {"java", "jvm"} & {*inspect.signature(test).parameters}
        ):
            globals()[name] = test
