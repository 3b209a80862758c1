import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("support")

from fakes.hdfs import Hdfs  # noqa: E402
from fakes.maxcompute import MaxCompute  # noqa: E402
from fakes.minio import Minio  # noqa: E402
from fakes.oss import Oss  # noqa: E402
from support.peers import JAVA_VERSIONS, ForebayPeer, JavaPeer  # noqa: E402
from support.tables import Location, Spec  # noqa: E402

# No test may reach a real account, or send what is meant for loopback through a proxy.
for name in list(os.environ):
    if name.upper().startswith(("AWS_", "OSS_", "ODPS_", "ALIBABA_CLOUD_", "JINDOSDK_")):
        del os.environ[name]
os.environ |= dict.fromkeys(["no_proxy", "NO_PROXY"], f"127.0.0.1,{os.environ.get('no_proxy', 'localhost')}")


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    with closing(Minio()) as server:
        yield server


@pytest.fixture(scope="session")
def hdfs() -> Iterator[Hdfs]:
    with closing(Hdfs()) as stand_in:
        yield stand_in


@pytest.fixture
def oss() -> Iterator[Oss]:
    with closing(Oss()) as server:
        yield server


@pytest.fixture
def maxcompute() -> Iterator[MaxCompute]:
    with closing(MaxCompute()) as server:
        yield server


@pytest.fixture(scope="session")
def jvm(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., JavaPeer]]:
    """Gives the JVM for a release and a time zone, started on first use."""
    running: dict[tuple[str, str], JavaPeer] = {}
    with ExitStack() as stack:

        def get(version: str, time_zone: str = "UTC") -> JavaPeer:
            if (version, time_zone) not in running:
                peer = JavaPeer(version, tmp_path_factory.mktemp("jvm"), time_zone)
                running[version, time_zone] = stack.enter_context(closing(peer))
            return running[version, time_zone]

        yield get


@pytest.fixture
def java(request: pytest.FixtureRequest, jvm: Callable[..., JavaPeer]) -> JavaPeer:
    return jvm(request.param)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test that takes `java` runs against every release, unless it names its own."""
    named = any("java" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "java" in metafunc.fixturenames and not named:
        metafunc.parametrize("java", JAVA_VERSIONS, indirect=True, ids=lambda version: f"java{version}")


@pytest.fixture
def ours() -> ForebayPeer:
    return ForebayPeer()


@pytest.fixture
def create(ours: ForebayPeer, tmp_path) -> Callable[..., Location]:
    """Has Forebay create a table in the test's warehouse."""

    def create_table(spec: Spec, name: str = "t") -> Location:
        table = Location(tmp_path, spec, name)
        ours.create(table)
        return table

    return create_table
