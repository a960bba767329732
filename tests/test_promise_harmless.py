"""Promise 1: tracing never harms the program."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support import OTHER_UID, status_of, wait_until
from support.ticks import ROOMY, TINY, Puppet, progress, spans, ticks


@pytest.fixture
def bystander(build):
    return build("bystander.c")


@pytest.fixture
def lifecycle(build):
    return build("lifecycle.c")


def churn(tracer, rounds):
    """Gives running programs sessions to join and to leave."""
    for number in range(rounds):
        tracer.start_session(f"churn{number}", channel=TINY)
        tracer.furrow("destroy")


def ids(trace, writer):
    return {(e["vpid"], e["vtid"]) for e in trace.named("test:tick") if e["writer"] == writer}


def test_no_descriptor_is_held(tracer, writer, write_path):
    program = Puppet(tracer, writer, "-i")
    tracer.start_session()
    program.order(100)
    assert sorted(os.listdir(f"/proc/{program.pid}/fd")) == ["0", "1", "2"]
    others = set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)}
    wait_until(lambda: not any(os.listdir(f"/proc/{program.pid}/task/{t}/fd") for t in others),
               "the tracer's thread to hold no descriptor")
    assert spans(tracer.finish()) == {0: range(100)}


def test_a_pipe_that_the_program_closes_is_closed(tracer, bystander):
    tracer.start_session()
    program = tracer.spawn(bystander, "close-output")
    os.set_blocking(program.stdout.fileno(), False)
    wait_until(lambda: program.stdout.buffer.raw.read(1) == b"", "the end of its output")
    assert program.poll() is None


def test_no_descriptor_number_is_stolen(tracer, bystander, write_path):
    program = Puppet(tracer, bystander, "lowest-descriptor")
    churn(tracer, 10)
    program.end()


def test_no_descriptor_number_is_stolen_after_the_loading_thread_has_ended(tracer, bystander):
    program = Puppet(tracer, bystander, "lowest-descriptor-without-main")
    churn(tracer, 10)
    program.end()


def test_errno_is_kept_through_full_rings_and_oversized_events(tracer, bystander, write_path):
    tracer.start_session(channel=TINY)
    tracer.run(bystander, "errno")
    trace = tracer.finish()
    assert trace.discarded > 0
    assert len(trace.events) + trace.discarded == 30000


@pytest.mark.parametrize("rundir", ["unused", "/proc/none/run", "/dev/null", "x" * 5000],
                         ids=["no-daemon", "impossible", "not-a-directory", "too-long"])
def test_a_program_runs_in_silence_whatever_its_run_directory(sandbox, bystander, rundir):
    result = sandbox.run(bystander, "errno", env={"FURROW_RUNDIR": rundir})
    assert result.stdout + result.stderr == ""


def test_no_signal_is_handled_blocked_or_taken(tracer, bystander, write_path):
    program = Puppet(tracer, bystander, "signals")
    churn(tracer, 3)
    program.end()


def test_a_program_gains_at_most_one_thread(tracer, writer, write_path):
    program = Puppet(tracer, writer, "-i")
    for name in "abc":
        tracer.start_session(name, channel=TINY)
        program.order(10)
    assert int(status_of(program.pid)["Threads"]) <= 2


def test_the_librarys_thread_has_a_small_stack_beside_the_thread_locals(tracer, build, install,
                                                                        tmp_path):
    ballast = tmp_path / "ballast.c"
    ballast.write_text("__thread char ballast[1 << 20];\n")
    program = Puppet(tracer, "prlimit", "--stack=67108864:", build("writer.c", ballast), "-i")
    if not install.sanitized:
        assert int(status_of(program.pid)["VmSize"].split()[0]) < 32768
    tracer.start_session()
    program.order(100)
    assert spans(tracer.finish()) == {0: range(100)}


def test_a_program_outlives_its_daemon(tracer, writer, write_path):
    tracer.start_session(channel=TINY)
    program = Puppet(tracer, writer, "-i")
    program.order(10)
    tracer.stop_daemon(signal.SIGKILL)
    shutil.rmtree(tracer.rundir)
    program.order(100000)
    program.end()


def test_a_forked_child_has_its_own_ids_and_follows_later_sessions(tracer, lifecycle, write_path):
    tracer.start_session("first", contexts=["vpid", "vtid"])
    child = Puppet(tracer, lifecycle, "fork")
    child.order(100)
    tracer.start_session("later", contexts=["vpid", "vtid"])
    child.order(100)
    assert int(status_of(child.pid)["Threads"]) <= 2
    child.end()

    first, later = tracer.finish("first"), tracer.finish("later")
    assert spans(first) == {0: range(2), 1: range(200)}
    assert spans(later) == {0: range(1, 2), 1: range(100, 200)}
    for trace in first, later:
        assert ids(trace, 0) == {(child.process.pid, child.process.pid)}
        assert ids(trace, 1) == {(child.pid, child.pid)}


def test_forking_while_another_thread_traces_loses_nothing(tracer, lifecycle, write_path):
    tracer.start_session(channel=ROOMY)
    tracer.run(lifecycle, "fork-often")
    found = spans(tracer.finish())
    assert found.pop(0).start == 0
    assert found == dict.fromkeys(range(1, 51), range(10))


def test_the_child_of_a_raw_clone_has_its_own_ids(tracer, lifecycle, write_path):
    tracer.start_session(contexts=["vpid", "vtid"])
    parent, child = map(int, tracer.run(lifecycle, "clone").stdout.split())
    trace = tracer.finish()
    assert spans(trace) == {0: range(2), 1: range(100)}
    assert (ids(trace, 0), ids(trace, 1)) == ({(parent, parent)}, {(child, child)})


def test_a_daemonised_program_that_closed_everything_is_recorded(tracer, lifecycle, write_path):
    tracer.start_session("first", contexts=["vpid", "vtid"])
    program = Puppet(tracer, lifecycle, "daemonise")
    program.order(100)
    first = tracer.finish("first")
    tracer.start_session("later", contexts=["vpid", "vtid"])
    program.order(100)
    assert program.end() == "finished\n"
    later = tracer.finish("later")

    assert spans(first) == {0: range(1), 1: range(100)}
    assert spans(later) == {1: range(100, 200)}
    assert ids(first, 1) == ids(later, 1) == {(program.pid, program.pid)}


def test_a_provider_comes_and_goes_while_other_threads_trace(tracer, build, write_path):
    tracer.start_session(channel=ROOMY)
    program = Puppet(tracer, build("loader.c"), build("plugin.c", shared=True), 2)
    program.order(100)
    print(200, file=program.process.stdin, flush=True)
    churn(tracer, 3)
    program.end()
    trace = tracer.finish()
    assert trace.values("round", "plugin:call") == list(range(300))
    assert [span.start for span in spans(trace).values()] == [0, 0]


def test_the_only_provider_of_a_program_may_be_unloaded(tracer, build, write_path):
    loader = build("loader.c", flags=["-DFURROW_DISABLE"], libs=["-Wl,--as-needed"])
    tracer.start_session("first")
    program = Puppet(tracer, loader, build("plugin.c", shared=True), 0)
    assert "libfurrow" not in Path(f"/proc/{program.pid}/maps").read_text()
    program.order(20)
    tracer.start_session("later")
    program.order(20)
    assert int(status_of(program.pid)["Threads"]) <= 2
    program.end()
    assert tracer.finish("first").values("round") == list(range(40))
    assert tracer.finish("later").values("round") == list(range(20, 40))


def test_the_loading_thread_may_end_with_a_cancellation_pending(tracer, build):
    loader = build("late_loader.c", flags=["-DFURROW_DISABLE"], libs=["-Wl,--as-needed"])
    program = Puppet(tracer, loader, build("plugin.c", shared=True))
    tracer.start_session()
    program.order(20)
    program.end()
    assert tracer.finish().values("round") == list(range(20))


def test_signal_handlers_may_trace(tracer, bystander, write_path):
    tracer.start_session(channel=ROOMY, contexts=["vtid", "procname"])
    loops, handled = map(int, tracer.run(bystander, "handlers").stdout.split())
    trace = tracer.finish()
    assert handled > 1
    assert spans(trace) == {0: range(loops), 1: range(handled)}
    for place, count in ("in the loop", loops), ("in the handler", handled):
        assert sum(f'text = "{place}"' in e.text for e in trace.events) == count


def test_field_expressions_may_trace(tracer, bystander, write_path):
    tracer.start_session()
    tracer.run(bystander, "fields")
    assert [event.fields for event in tracer.finish().events] == [
        {"seq": depth, "text": ("zero", "one", "two")[(depth - 1) % 3]} for depth in range(1, 21)]


def test_a_program_runs_under_gdb(tracer, writer, write_path):
    tracer.start_session()
    commands = ["break write_events", "run", "next 40", "delete", "continue"]
    result = tracer.run("gdb", "-batch", "-nx", *(f"-ex={command}" for command in commands),
                        "--args", writer, "-n", 500, status=None,
                        env={"ASAN_OPTIONS": tracer.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("needs ptrace")
    assert "Breakpoint 1," in result.stdout and "exited normally" in result.stdout, result
    assert "received signal" not in result.stdout
    assert spans(tracer.finish()) == {0: range(500)}


def test_a_program_runs_clean_under_valgrind(tracer, install, writer, build):
    if install.sanitized:
        pytest.skip("valgrind cannot run a sanitized program")
    valgrind = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full"]
    tracer.start_session(contexts=["vpid", "procname"])
    assert tracer.run(*valgrind, writer, "-t", 2).stderr == ""
    assert tracer.run(*valgrind, build("sizes.c"), 0, 5, 5000).stderr == ""
    trace = tracer.finish()
    assert spans(trace) == {0: range(1000), 1: range(1000)}
    assert list(map(len, trace.values("text", "test:text"))) == [0, 5, 5000]


@pytest.mark.parametrize("daemon", [True, False], ids=["recorded", "no-daemon"])
def test_a_program_ends_when_main_calls_pthread_exit(sandbox, lifecycle, daemon):
    if daemon:
        sandbox.start_daemon()
        sandbox.start_session()
    assert sandbox.run(lifecycle, "main-exits-last").stdout == "buffered\nfrom atexit\n"
    if daemon:
        assert spans(sandbox.finish()) == {0: range(100)}


def test_two_copies_of_the_library_do_not_keep_each_other_alive(sandbox, build):
    program = build("lifecycle.c", static=True)
    result = sandbox.furrow("record", "-o", sandbox.output, "--locks", program, "main-exits-last")
    assert result.stdout == "buffered\nfrom atexit\n"


def test_sessions_are_followed_after_main_called_pthread_exit(tracer, lifecycle, write_path):
    program = Puppet(tracer, lifecycle, "main-exits-first")
    wait_until(lambda: status_of(program.pid)["State"].startswith("Z"), "main to exit")
    tracer.start_session()
    program.order(100)
    assert program.end() == "buffered\nfrom atexit\n"
    assert spans(tracer.finish()) == {0: range(100)}


def test_threads_and_destructors_are_recorded_during_exit(tracer, lifecycle, write_path):
    tracer.start_session(channel=ROOMY)
    tracer.run(lifecycle, "exit-under-threads")
    found = spans(tracer.finish())
    assert found[10] == range(2)
    for thread in range(3):
        returned = progress(tracer.home / "progress", thread)
        assert found[thread] in (range(returned), range(returned + 1))


def test_threads_trace_to_their_last_breath_and_leave_nothing(tracer, lifecycle, write_path):
    def mappings():
        return len(Path(f"/proc/{program.pid}/maps").read_text().splitlines())

    tracer.start_session(contexts=["vtid"])
    program = Puppet(tracer, lifecycle, "short-threads")
    program.order(100)
    before = mappings()
    program.order(400)
    assert mappings() < before + 20
    program.end()
    trace = tracer.finish()
    assert trace.values("text") == ["main", *["begins", "ends"] * 500]
    assert trace.values("vtid")[1::2] == trace.values("vtid")[2::2]


@pytest.mark.parametrize("blocks", [0, 1])
def test_a_limit_on_file_size_does_no_harm(sandbox, writer, blocks, write_path):
    limited = ["sh", "-c", f'ulimit -f {blocks} && exec "$@"', "-", writer, "-n", 100]
    assert sandbox.run(*limited).stdout == "100\n"
    sandbox.start_daemon()
    sandbox.start_session()
    assert sandbox.run(*limited).stdout == "100\n"
    summary = sandbox.request("stop")["summary"]
    assert summary["recorded"] + summary["lost"] == 100
    assert len(ticks(sandbox.finish()).get(0, [])) == summary["recorded"]


def test_a_program_keeps_its_rings_after_setuid(tracer, lifecycle, write_path):
    if os.geteuid():
        pytest.skip("needs root, to change user")
    tracer.start_session()
    program = Puppet(tracer, lifecycle, "drop-privileges")
    program.order(100)
    program.end()
    assert spans(tracer.finish()) == {0: range(100), 1: range(100)}


def test_a_setuid_program_ignores_the_environment(make_sandbox, lifecycle):
    sandbox = make_sandbox(shm_size="16m", uid=OTHER_UID)
    program = Path(shutil.copy(lifecycle, sandbox.home))
    os.chown(program, OTHER_UID + 1, OTHER_UID + 1)
    program.chmod(0o4755)
    if int(sandbox.run(program, "report-user").stdout) == OTHER_UID:
        pytest.skip("the setuid bit has no effect here")
    assert not sandbox.outside(sandbox.rundir).exists()

    sandbox.run(lifecycle, "report-user")
    assert sandbox.outside(sandbox.rundir).exists()
