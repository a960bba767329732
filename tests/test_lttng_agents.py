"""Debian's Python and Java logging agents record through furrow as they do through LTTng."""

import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sysconfig
from pathlib import Path

import pytest

from support import OTHER_UID, PROGRAMS, read_line, read_trace, wait_until
from support.processes import PATIENCE

JARS = [Path("/usr/share/java", f"{name}.jar") for name in (
    "lttng-ust-agent-common", "lttng-ust-agent-jul", "lttng-ust-agent-log4j", "log4j-1.2")]
LOGGERS = ["app", "app.db", "app.web", "other"]
VARYING = {"asctime", "thread", "long_millis", "timestamp", "cpu_id", "vpid"}
LIST, ENABLE, DISABLE, REGISTRATION_DONE = range(1, 5)
JUL, PYTHON = 3, 5


@pytest.fixture(scope="session")
def python():
    if not Path("/usr/lib/python3/dist-packages/lttngust").exists():
        pytest.skip("needs Debian's python3-lttngust")
    return ["/usr/bin/python3", "-c", (PROGRAMS / "agent_python.py").read_text()]


@pytest.fixture(scope="session")
def java(build):
    if not shutil.which("javac") or not all(jar.exists() for jar in JARS):
        pytest.skip("needs a JDK, liblttng-ust-agent-java and liblog4j1.2-java")
    path = ":".join(map(str, [*JARS, build.directory]))
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    subprocess.run(["javac", *(f"-J{option}" for option in quick), "-cp", path,
                    "-d", build.directory, PROGRAMS / "agent_java.java"], check=True)
    libraries = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/jni"
    return [shutil.which("java"), *quick, "-cp", path, f"-Djava.library.path={libraries}",
            "agent_java"]


@pytest.fixture
def system(make_sandbox):
    """Root's daemon, in namespaces, so that agents meet no daemon of the machine's."""
    sandbox = make_sandbox(shm_size="256m")
    sandbox.rundir = Path("/dev/shm/furrow")
    del sandbox.env["FURROW_RUNDIR"]
    sandbox.start_daemon()
    return sandbox


def commands(sandbox, *lines):
    return [sandbox.furrow(*shlex.split(line)) for line in lines][-1]


def begin(sandbox, *lines):
    commands(sandbox, f"create test --output={sandbox.output}", *lines, "start")


def launch(sandbox, program, *loggers, uid=None):
    env = {} if sandbox.debian else {"LD_LIBRARY_PATH": sandbox.install.lttng / "lib"}
    if sandbox.install.sanitized and not sandbox.debian:
        env["LD_PRELOAD"] = subprocess.check_output(
            ["gcc", "-print-file-name=libasan.so"], text=True).strip()
        env["ASAN_OPTIONS"] = sandbox.env["ASAN_OPTIONS"] + ":detect_leaks=0:handle_segv=0"
    env["LTTNG_UST_PYTHON_REGISTER_RETRY_DELAY"] = 50
    return sandbox.spawn(*program, *(loggers or LOGGERS), env=env, uid=uid,
                         stderr=subprocess.DEVNULL)


def log(process, message):
    print(message, file=process.stdin, flush=True)
    assert read_line(process).strip() == "done"


def log_once(sandbox, program, *loggers):
    process = launch(sandbox, program, *loggers)
    process.communicate("first\n", PATIENCE)
    assert process.returncode == 0


def comparable(trace):
    return [(event.name, sorted(event.context),
             {key: value for key, value in event.fields.items() if key not in VARYING})
            for event in trace.events]


def channels(sandbox):
    return sandbox.request("describe", session="test")["summary"]["channels"]


def rules(sandbox):
    return [(c["name"], c.get("domain"), c["contexts"], c["rules"]) for c in channels(sandbox)]


class Agent:
    """The agent's side of the protocol, by hand."""

    def __init__(self, sandbox, domain=JUL, major=2):
        port = int((sandbox.home / ".lttng" / "agent.port").read_text())
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.sendall(struct.pack(">4I", domain, 4242, major, 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def receive(self):
        """The next command and its payload, or None if the daemon has hung up."""
        try:
            header = self.socket.recv(16, socket.MSG_WAITALL)
        except ConnectionResetError:
            return None
        if not header:
            return None
        size, command, _ = struct.unpack(">QII", header)
        return command, self.socket.recv(size, socket.MSG_WAITALL) if size else b""

    def answer(self, *numbers):
        self.socket.sendall(struct.pack(f">{len(numbers)}I", *numbers))


def test_python_messages_are_those_that_lttng_records(system, debian_lttng, python):
    traces = []
    for sandbox in (system, debian_lttng):
        begin(sandbox, "enable-event -p 'app.*' --loglevel=WARNING",
              "enable-event -p app.db --loglevel-only=DEBUG", "add-context -u -t vpid",
              "enable-event -p other --filter='int_loglevel == 10 || int_loglevel == 40'")
        process = launch(sandbox, python)
        log(process, "first")
        commands(sandbox, "disable-event -p 'app.*'", "enable-event -p app")
        log(process, "second")
        commands(sandbox, "disable-event -p -a")
        log(process, "unwanted")
        commands(sandbox, "enable-event -p -a")
        log(process, "third")
        traces.append(comparable(sandbox.finish()))
    assert traces[0] == traces[1]
    assert len(traces[0]) == 7 + 7 + 16


def test_java_messages_are_those_that_lttng_records(system, debian_lttng, java):
    traces = []
    for sandbox in (system, debian_lttng):
        begin(sandbox, "enable-event -j 'app.*' --loglevel=JUL_INFO",
              "enable-event -l app --loglevel-only=LOG4J_DEBUG", "add-context -j -t vpid",
              """enable-event -l other --filter='msg == "sec*"'""")
        process = launch(sandbox, java)
        log(process, "first")
        for option in ("-j", "-l"):
            assert "app.web" in sandbox.furrow("list", option).stdout
        commands(sandbox, "disable-event -j 'app.*'", "enable-event -j other")
        log(process, "second")
        traces.append(comparable(sandbox.finish()))
    assert traces[0] == traces[1]
    assert len(traces[0]) == 5 + 7


def test_the_name_of_a_logger_stays_text(system, python):
    names = ['a" || "1" == "1', "back\\slash", "st*r", "two\nlines"]
    begin(system, "enable-event -p unused")
    for name in names:
        pattern = name.replace("\\", "\\\\").replace("*", "\\*")
        assert "error" not in system.request("enable-event", domain="python", pattern=pattern,
                                             level=40, filter="lineno > 0 // any")
    log_once(system, python, *names, "star", "a")
    assert system.finish().values("logger_name") == names


def test_a_running_program_lists_its_loggers(system, python):
    begin(system, "enable-event -p x")
    process = launch(system, python)
    log(process, "first")
    (listed,) = system.request("list-events", domain="python")["processes"]
    assert listed["pid"] == process.pid
    assert {event["name"] for event in listed["events"]} >= set(LOGGERS)
    assert system.request("list-events", domain="jul")["processes"] == []


def test_a_running_program_obeys_the_daemon_that_adopts_its_session(system, python):
    begin(system, "enable-event -p app --loglevel=ERROR")
    process = launch(system, python)
    log(process, "first")
    before = rules(system)
    system.stop_daemon(signal.SIGKILL)
    system.start_daemon()
    assert rules(system) == before
    wait_until(lambda: system.request("list-events", domain="python")["processes"], "the agent")
    commands(system, "enable-event -p other --loglevel=ERROR")
    log(process, "second")
    assert system.finish().values("logger_name") == ["app", "app", "other"]
    system.stop_daemon()
    assert not system.outside("/run/lttng/agent.port").exists()


def test_saved_rules_load_in_furrow_and_in_lttng(system, debian_lttng, python):
    for sandbox in (system, debian_lttng):
        begin(sandbox, "enable-event -j a --loglevel=JUL_FINE", "add-context -j -t vtid",
              "enable-event -p 'app.*' --loglevel=ERROR --filter='lineno > 0'",
              "enable-event -l b", "disable-event -l b", "enable-event -u 'app:*' -c channel0")
    system.request("enable-event", domain="jul", pattern="all", level=-1 << 31)
    before = sorted(rules(system))
    for sandbox in (system, debian_lttng):
        commands(sandbox, f"save test -o {sandbox.home}", "destroy test")
    commands(system, f"load -i {system.home}/test.lttng")
    assert sorted(rules(system)) == before
    commands(system, "destroy test")
    for sandbox, other in ((system, debian_lttng), (debian_lttng, system)):
        output = sandbox.home / "loaded"
        commands(sandbox, f"load -i {other.home}/test.lttng --override-url=file://{output}")
        log_once(sandbox, python)
        commands(sandbox, "destroy test")
        assert read_trace(output).values("logger_name") == ["app.db", "app.web"]


def test_the_channel_of_a_domain_is_not_the_only_channel(tracer):
    begin(tracer, "enable-event -p a", "enable-event -u 'app:*'")
    assert [rule[:2] for rule in rules(tracer)] == [("lttng_python_channel", "python"),
                                                    ("channel0", None)]
    commands(tracer, "create other", "enable-channel -u mine", "enable-event -j a")
    assert tracer.request("enable-event", pattern="b")["channel"] == "mine"
    assert "imports lttngust" in commands(tracer, "stop test").stderr


def test_what_cannot_work_is_refused_and_leaves_no_channel(tracer):
    begin(tracer, "enable-event -u a")
    for command, arguments, reason in [
            ("enable-event", {"domain": "log4j2"}, "log4j2"),
            ("enable-event", {"domain": "jul", "filter": "$app.a:b == 1"}, "$app."),
            ("enable-event", {"domain": "jul", "filter": "1) || (1"}, "column 2"),
            ("enable-event", {"domain": "jul", "level": 1 << 40}, "32-bit"),
            ("enable-event", {"channel": "lttng_jul_channel"}, "jul domain"),
            ("add-context", {"domain": "jul", "contexts": ["$app.a:b"]}, "$app.a:b")]:
        assert reason in tracer.request(command, pattern="a", **arguments)["error"]["message"]
    assert len(channels(tracer)) == 1


def test_the_port_is_announced_only_while_it_is_needed(sandbox):
    port_file = sandbox.home / ".lttng" / "agent.port"
    sandbox.start_daemon()
    begin(sandbox, "enable-event -u a")
    assert not port_file.parent.exists()
    commands(sandbox, "enable-event -p a")
    assert port_file.exists()
    sandbox.stop_daemon()
    assert not port_file.parent.exists()
    sandbox.start_daemon("lttng-sessiond")
    assert port_file.exists()
    sandbox.stop_daemon()
    assert not port_file.exists()
    sandbox.start_daemon("furrowd", "--transient")
    assert "error" in sandbox.request("list-events", domain="jul")
    assert not port_file.exists()


def test_the_port_file_of_a_living_daemon_is_left_alone(sandbox):
    port_file = sandbox.home / ".lttng" / "agent.port"
    port_file.parent.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as other:
        text = f"{other.getsockname()[1]}\n"
        port_file.write_text(text)
        sandbox.start_daemon("lttng-sessiond")
        commands(sandbox, "create test")
        assert str(port_file) in sandbox.furrow("enable-event", "-p", "a", status=1).stderr
        sandbox.stop_daemon()
        assert port_file.read_text() == text
    sandbox.start_daemon("lttng-sessiond")
    with Agent(sandbox) as agent:
        assert agent.receive() == (REGISTRATION_DONE, b"")


def test_a_silent_agent_delays_one_command_and_catches_up(tracer):
    begin(tracer, "enable-event -j a", "create second", "enable-event -j a")
    with Agent(tracer) as agent:
        assert agent.receive()[0] == ENABLE
        assert "4242" in commands(tracer, "enable-event -j b").stderr
        assert commands(tracer, "disable-event -j a", "destroy test", "disable-event -j b",
                        "enable-event -j c").stderr == ""
        agent.answer(1)
        assert agent.receive()[0] == REGISTRATION_DONE
        command, payload = agent.receive()
        assert (command, payload[8:10]) == (ENABLE, b"c\0")
        agent.answer(1)
        assert agent.receive() == (DISABLE, b"a".ljust(256, b"\0"))


def test_a_peer_that_breaks_the_protocol_is_dropped(tracer):
    begin(tracer, "enable-event -j a")
    for options in ({"domain": 0}, {"domain": 6}, {"major": 3}):
        with Agent(tracer, **options) as agent:
            assert agent.receive() is None
    with Agent(tracer, PYTHON) as agent:
        assert agent.receive()[0] == REGISTRATION_DONE
        agent.answer(1)
        assert agent.receive() is None
    with Agent(tracer, PYTHON) as agent:
        assert agent.receive()[0] == REGISTRATION_DONE
        listing = tracer.spawn("furrow", "list", "--python")
        assert agent.receive()[0] == LIST
        agent.answer(1, 0xffffffff, 1)
        assert agent.receive() is None
        assert listing.wait(PATIENCE) == 0


def test_a_user_who_cannot_be_recorded_is_told_nothing(make_sandbox):
    sandbox = make_sandbox(uid=OTHER_UID)
    sandbox.start_daemon()
    begin(sandbox, "enable-event -j secret")
    with Agent(sandbox) as agent:
        assert agent.receive() is None


def test_roots_daemon_records_the_program_of_another_user(system, python):
    begin(system, "enable-event -p app --loglevel=ERROR")
    process = launch(system, python, uid=OTHER_UID)
    log(process, "first")
    assert system.request("list-events", domain="python")["processes"][0]["uid"] == OTHER_UID
    assert system.finish().values("logger_name") == ["app"]


def test_an_agent_finds_a_daemon_in_the_home(make_sandbox, python):
    sandbox = make_sandbox(shm_size="256m")
    sandbox.start_daemon()
    begin(sandbox, "enable-event -p app --loglevel=ERROR")
    log(launch(sandbox, python), "first")
    assert sandbox.finish().values("logger_name") == ["app"]
    assert not sandbox.outside("/run/lttng").exists()
