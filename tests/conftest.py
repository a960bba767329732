"""Fixtures. The tests run against the furrow that is installed under $FURROW_TEST_PREFIX.

    def test_an_event_is_recorded(tracer, build):
        tracer.start_session(events="app:*", contexts=["vpid"])
        tracer.run(build("program.c"), "argument")
        assert tracer.finish().values("number", "app:event") == [1, 2, 3]
"""

import gc
import os
import shutil
import signal
import tempfile
import zlib
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import NO_RSEQ, READERS, Builder, Install, Sandbox  # noqa: E402
from support.clickhouse import clickhouse_servers  # noqa: E402
from support.relay import Relay  # noqa: E402

# Tests hold up to a million events, and the collector would walk them again and again.
gc.set_threshold(200_000)

# Parameters that repeat a scenario with another tool or setting.
VARIATIONS = {"compiler", "example", "flags", "host", "reader", "seed", "static", "style",
              "write_path"}


def pytest_addoption(parser):
    parser.addoption("--one-variation", action="store_true",
                     help="run each scenario with one compiler, reader, seed and write path")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--one-variation"):
        return
    scenarios = defaultdict(list)
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        rest = {name: value for name, value in parameters.items() if name not in VARIATIONS}
        scenarios[item.originalname, item.path, repr(rest)].append(item)
    # The choice differs between scenarios, so that each variation gets its share.
    kept = {same[zlib.crc32(same[0].nodeid.encode()) % len(same)] for same in scenarios.values()}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.fixture(scope="session")
def install():
    """The Install under test."""
    prefix = os.environ.get("FURROW_TEST_PREFIX")
    if not prefix:
        pytest.fail("set FURROW_TEST_PREFIX to where furrow is installed, or run scripts/test",
                    pytrace=False)
    # A shell ignores these in a background job, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    os.umask(0o022)  # Some tests run what others built as another user.
    return Install(prefix)


@pytest.fixture(scope="session")
def build(install):
    """A Builder: build("a.c", package="lttng-ust", compiler="clang") gives a program's path."""
    with tempfile.TemporaryDirectory(prefix="furrow-programs-") as directory:
        os.chmod(directory, 0o755)
        yield Builder(install, Path(directory))


@pytest.fixture
def make_sandbox(install):
    """Makes a Sandbox with no daemon yet: make_sandbox(shm_size="16m", uid=OTHER_UID)."""
    with ExitStack() as stack:
        def make(**options):
            sandbox = Sandbox(install, **options)
            stack.callback(sandbox.close)
            return sandbox

        yield make


@pytest.fixture
def sandbox(make_sandbox):
    """A Sandbox with no daemon. One that the CLI starts on demand is ended after the test."""
    return make_sandbox()


@pytest.fixture
def tracer(sandbox):
    """The same Sandbox with furrowd running, which must exit with 0 after the test."""
    sandbox.start_daemon()
    return sandbox


@pytest.fixture
def make_relay(sandbox):
    """Makes a Relay that has not started, in `sandbox` or `inside` another."""
    with ExitStack() as stack:
        def make(*options, inside=sandbox, **settings):
            relay = Relay(inside, *options, **settings)
            stack.callback(relay.close)
            return relay

        yield make


@pytest.fixture
def relay(make_relay):
    """A running Relay in `sandbox`, which must exit with 0 after the test."""
    return make_relay().start()


@pytest.fixture
def debian_lttng(make_sandbox):
    """A Sandbox with Debian's lttng-sessiond. Build for it with package="debian-lttng-ust"."""
    if not shutil.which("lttng-sessiond", path=os.defpath):
        pytest.skip("needs Debian's lttng-tools")
    sandbox = make_sandbox(debian=True)
    sandbox.start_daemon()
    return sandbox


@pytest.fixture(params=["rseq", "spare"])
def write_path(request, sandbox):
    """Runs the test twice: programs in `sandbox` or `tracer` have rseq, and then do not."""
    if request.param == "spare":
        sandbox.env |= NO_RSEQ
    return request.param


@pytest.fixture(params=READERS)
def reader(request):
    """Runs the test with each version of babeltrace."""
    return request.param


@pytest.fixture(scope="session")
def writer(build):
    """The program tests/programs/writer.c, whose events support.ticks checks."""
    return build("writer.c")


@pytest.fixture(scope="session")
def clickhouse():
    """A server that tests share, so each names a database of its own."""
    with clickhouse_servers(1) as (server,):
        yield server


@pytest.fixture
def clickhouse_cluster():
    """Two servers, the shards of the cluster "fleet", which the test may kill and start."""
    with clickhouse_servers(2) as servers:
        yield servers
