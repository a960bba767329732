"""Programs with no tracepoints: the preloaded libraries, the state dump, and their symbols."""

import itertools
import os
import re
import shutil
import subprocess
import sys

import pytest

from support import OTHER_UID, read_trace

# babeltrace2 cannot name a function that the optimiser has split in two.
INSTRUMENTED = ["-O1", "-finstrument-functions"]
EVERYTHING = ["--functions", "--malloc", "--locks"]
ENTRY = "lttng_ust_cyg_profile:func_entry"


@pytest.fixture
def calls(build):
    return build("preload_calls.c", package=None, flags=INSTRUMENTED)


@pytest.fixture
def plugin(build):
    return build("preload_plugin.c", package=None, flags=INSTRUMENTED, shared=True)


@pytest.fixture
def libc_user(build):
    return build("preload_libc.c", package=None, flags=["-fno-builtin"])


@pytest.fixture
def unsanitized(install):
    if install.sanitized:
        pytest.skip("a sanitized libfurrow loads only into sanitized programs")


@pytest.fixture
def glibc_allocator(install):
    if install.sanitized:
        pytest.skip("needs the C library's allocator, and its own dlopen")


def record(sandbox, *words, **options):
    return sandbox.furrow("record", "-o", sandbox.output, *words, **options)


def named_functions(sandbox, event):
    """Where babeltrace2 says that each such event came from."""
    text = sandbox.run("babeltrace2", "--debug-info", sandbox.output).stdout
    return re.findall(rf' {event}: .*? func = "(\w*)', text)


def preload(install, *names):
    return {"LD_PRELOAD": ":".join(f"{install.lib}/furrow/libfurrow-{n}.so" for n in names)}


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_functions_have_names_in_the_program_a_library_and_a_child(sandbox, build, plugin, flags):
    program = build("preload_calls.c", package=None, flags=INSTRUMENTED + flags)
    result = record(sandbox, "--functions", program, f"open={plugin}", "fork")
    assert "Warning" not in result.stderr
    assert named_functions(sandbox, ENTRY) == [
        "main", "step", "plugin_constructor", "plugin_work", "step", "fork_and_wait", "in_child"]
    entries = read_trace(sandbox.output).named(ENTRY)
    assert all(event["ip"] == event["addr"] for event in entries)
    assert entries[-1]["vtid"] == entries[-1]["vpid"] != entries[0]["vpid"]


def test_constructors_of_linked_libraries_are_recorded(sandbox, build, plugin):
    program = build("preload_calls.c", package=None, flags=INSTRUMENTED,
                    libs=["-Wl,--no-as-needed", plugin])
    record(sandbox, "--functions", program)
    assert named_functions(sandbox, ENTRY) == ["plugin_constructor", "main"]


def test_the_state_dump_agrees_with_the_files(sandbox, calls, reader):
    program = sandbox.home / "linked"
    sandbox.run("objcopy", "--only-keep-debug", calls, "symbols.debug")
    sandbox.run("objcopy", "--strip-debug", "--add-gnu-debuglink=symbols.debug", calls, program)
    record(sandbox, "--functions", program)
    trace = read_trace(sandbox.output, reader)
    dump = [e for e in trace.events if e.name.startswith("lttng_ust_statedump:")]
    assert [e.name.split(":")[1] for e in (*dump[:2], dump[-1])] == ["start", "procname", "end"]
    info, = (e for e in dump if e.fields.get("path") == str(program))
    _, build_id, link = (e for e in dump if e.fields.get("baddr") == info["baddr"])
    assert bytes(build_id["build_id"]).hex() in sandbox.run("readelf", "-n", program).stdout
    assert link["filename"] == "symbols.debug"
    assert info["is_pic"] == info["has_build_id"] == info["has_debug_link"] == 1
    assert named_functions(sandbox, ENTRY) == ["main"]


@pytest.mark.parametrize("part, event", [("BADDR", "bin_info"), ("PROCNAME", "procname")])
def test_parts_of_the_state_dump_can_be_left_out(sandbox, calls, part, event):
    record(sandbox, "--functions", calls, env={f"LTTNG_UST_WITHOUT_{part}_STATEDUMP": 1})
    names = {e.name.removeprefix("lttng_ust_statedump:") for e in read_trace(sandbox.output).events}
    assert names & {"bin_info", "procname", "end"} == {"bin_info", "procname", "end"} - {event}


def test_a_fork_is_safe_while_the_dynamic_linker_is_busy(sandbox, calls, plugin, glibc_allocator):
    record(sandbox, *EVERYTHING, "--filter=$ctx.vpid == $ctx.vtid", calls, f"storm={plugin}")
    assert len(read_trace(sandbox.output).named("lttng_ust_statedump:end")) == 22


def test_libraries_are_followed_and_found_as_their_caller_would(tracer, install, build, calls,
                                                                plugin, glibc_allocator):
    host = build("preload_plugin.c", package=None, shared=True, name="libhost.so",
                 flags=["-Wl,--enable-new-dtags,-rpath,$ORIGIN/private"])
    (tracer.home / "private").mkdir()
    paths = [shutil.copy(source, tracer.home / name) for source, name in
             ((host, "libhost.so"), (plugin, "private/liba.so"), (plugin, "libb.so"))]
    tracer.start_session(events="*")
    tracer.run(calls, "open=./libhost.so", "via=liba.so", "via=$ORIGIN/libb.so", "via=liba.so",
               "close", env=preload(install, "dl"))
    failure = tracer.run(calls, "open=liba.so", env=preload(install, "dl"), status=1)
    assert failure.stdout.startswith("liba.so: cannot open shared object file")
    trace, paths = tracer.finish(), list(map(str, paths))
    assert trace.values("path", "lttng_ust_lib:load") == paths
    assert trace.values("path", "lttng_ust_dl:dlopen") == [*paths, paths[1]]
    assert set(trace.values("flags", "lttng_ust_dl:dlopen")) == {os.RTLD_NOW}
    for name in ("lttng_ust_lib:unload", "lttng_ust_dl:dlclose"):
        assert trace.values("baddr", name) == trace.values("baddr", "lttng_ust_lib:load")[:1]


def test_every_way_to_allocate_is_recorded_once_with_its_caller(sandbox, libc_user,
                                                                glibc_allocator):
    record(sandbox, "--malloc", libc_user)
    events = [e for e in read_trace(sandbox.output).events if e.name.startswith("lttng_ust_libc")]
    assert [(e.name.split(":")[1], e["size"]) for e in events if "size" in e.fields] == [
        ("malloc", 1001), ("realloc", 1002), ("realloc", 1003), ("calloc", 251),
        ("memalign", 1005), ("memalign", 1006), ("memalign", 1007), ("posix_memalign", 1008)]
    assert named_functions(sandbox, r"lttng_ust_libc:\w+") == ["allocate_each_way"] * 14


def test_only_the_programs_own_locks_are_recorded(sandbox, libc_user):
    record(sandbox, "--locks", libc_user)
    assert [(e.name.split("mutex_")[1], e.fields.get("status"))
            for e in read_trace(sandbox.output).events if "mutex" in e.name] == [
        ("lock_req", None), ("lock_acq", 0), ("trylock", 16), ("unlock", 0), ("unlock", 1),
        ("lock_req", None), ("lock_acq", 0), ("unlock", 0)]


def test_no_block_or_mutex_ever_has_two_owners(sandbox, libc_user):
    record(sandbox, "--malloc", "--locks", libc_user, "race")
    trace, owned = read_trace(sandbox.output), set()
    assert len(trace.named("lttng_ust_libc:realloc")) >= 2000
    for event in trace.events:
        kind = event.name.split(":")[1]
        given = {"free": "ptr", "realloc": "in_ptr", "pthread_mutex_unlock": "mutex"}.get(kind)
        taken = {"malloc": "ptr", "realloc": "ptr", "pthread_mutex_lock_acq": "mutex"}.get(kind)
        if given:
            owned.discard(event[given])
        if taken:
            assert event[taken] not in owned, event
            owned.add(event[taken])


def test_the_libraries_load_in_any_order(tracer, install, calls, plugin, glibc_allocator):
    orders = list(itertools.permutations(["dl", "functions-fast", "locks", "malloc"]))
    tracer.start_session(events="*")
    for order in orders:
        tracer.run(calls, f"open={plugin}", env=preload(install, *order))
    trace = tracer.finish()
    assert len(trace.named("lttng_ust_lib:load")) == len(orders)
    for name in ("func_entry", "func_exit"):
        assert len(trace.named(f"lttng_ust_cyg_profile_fast:{name}")) == 4 * len(orders)
    assert trace.named("lttng_ust_libc:malloc")
    assert not [event for event in trace.events if "mutex" in event.name]


@pytest.mark.parametrize("command", [
    [sys.executable, "-c", "import ctypes, os; ctypes.CDLL('libm.so.6'); os.system('echo 42')"],
    ["bash", "-c", "echo $(echo 41 | (read -r n; expr $n + 1))"],
    ["sh", "-c", "echo 'int main(){return 42;}' | gcc -xc - && ./a.out; echo $?"],
], ids=["python", "bash", "gcc"])
def test_real_programs_are_unharmed(sandbox, command, unsanitized):
    result = record(sandbox, *EVERYTHING, *command)
    assert result.stdout == "42\n" and " 0 lost" in result.stderr


def test_helpers_go_with_chosen_events(sandbox, build):
    record(sandbox, "--functions", "-e", "cli:done", build("cli_events.c", flags=INSTRUMENTED), 2)
    assert named_functions(sandbox, r"(?:cli:\w+|lttng_ust_cyg_profile:\w+)") == ["main"] * 3


def test_a_moved_installation_preloads_and_keeps_the_users_libraries(sandbox, install, calls,
                                                                     plugin, unsanitized):
    moved = shutil.copytree(install.prefix, sandbox.home / "new place", symlinks=True)
    sandbox.run(moved / "bin/furrow", "record", "-o", sandbox.output, "--functions", calls,
                env={"LD_PRELOAD": plugin})
    paths = read_trace(sandbox.output).values("path", "lttng_ust_statedump:bin_info")
    assert {str(plugin), f"{moved}/lib/furrow/libfurrow-functions.so"} <= set(paths)


def test_a_program_built_with_address_sanitizer_is_recorded(sandbox, build):
    program = build("preload_libc.c", package=None,
                    flags=["-fno-builtin", "-fsanitize=address"])
    record(sandbox, "--malloc", program)
    assert read_trace(sandbox.output).values("size", "lttng_ust_libc:malloc").count(1001) == 1


def test_a_program_without_instrumentation_is_named(sandbox, libc_user):
    for options in (["--functions"], EVERYTHING):
        report = sandbox.furrow("record", *options, libc_user).stderr
        assert re.search(f"Warning: .*{libc_user} .*not built with -finstrument-functions", report)


def test_a_trace_with_only_symbols_is_explained(sandbox, calls):
    assert "made none of the calls" in record(sandbox, "--locks", calls).stderr


def test_a_wrapper_is_not_blamed_for_an_instrumented_child(sandbox, calls, unsanitized):
    assert "Warning" not in record(sandbox, "--functions", "env", calls).stderr


def test_a_static_program_is_named(sandbox):
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", sandbox.home / "alone"], check=True,
                   input=b"int main(void) { return 0; }")
    assert "./alone, because it is linked statically" in record(sandbox, "--malloc",
                                                                "./alone").stderr


def test_a_setuid_program_is_named(make_sandbox):
    sandbox = make_sandbox(uid=OTHER_UID)
    program = shutil.copy("/bin/true", sandbox.home)
    os.chown(program, OTHER_UID + 1, -1)
    os.chmod(program, 0o4755)
    assert "because it is setuid" in record(sandbox, "--locks", program).stderr
