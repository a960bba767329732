"""Debian's examples for LTTng-UST, built by their own build files for furrow and for LTTng."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

EXAMPLES = Path("/usr/share/doc/liblttng-ust-dev/examples")
PROGRAMS = {
    "cmake-multiple-shared-libraries": ["aligner", "tester"],
    "demo": ["demo", "demo-trace"],
    "demo-tracef": ["demo-tracef", "demo-vtracef"],
    "demo-tracelog": ["demo-tracelog", "demo-vtracelog"],
    "easy-ust": ["sample"],
    "gen-tp": ["sample"],
    "hello-static-lib": ["hello"],
}
# Ends a long example after 20 rounds, and keeps it from sleeping.
HURRY = """
#include <stdlib.h>
int usleep(unsigned time) { static int calls; (void)time; if (++calls == 20) exit(0); return 0; }
"""

pytestmark = pytest.mark.skipif(not EXAMPLES.is_dir(), reason="needs liblttng-ust-dev's examples")


def environment(install):
    """Only LTTng's tree is on the compiler's paths, so that must be enough."""
    tree = install.lttng
    return {"CPATH": tree / "include", "LIBRARY_PATH": tree / "lib", "CMAKE_PREFIX_PATH": tree,
            "LD_LIBRARY_PATH": f"{tree}/lib:{install.lib}",
            "LDFLAGS": " ".join([*install.sanitizer_flags(), "-Wl,--as-needed"])}


def events_of(sandbox, example):
    folder = shutil.copytree(EXAMPLES / example, sandbox.home / example)
    env = {} if sandbox.debian else environment(sandbox.install)
    tools = Path("/usr") if sandbox.debian else sandbox.install.lttng
    if (folder / "CMakeLists.txt").exists():
        sandbox.run("cmake", ".", cwd=folder, env=env, timeout=120)
    sandbox.run("make", "PYTHON=python3", f"LTTNG_GEN_TP_PATH={tools}/bin/", cwd=folder, env=env,
                timeout=120)
    if example in ("easy-ust", "gen-tp"):
        sandbox.run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", "hurry.so", input=HURRY)
        env["LD_PRELOAD"] = sandbox.home / "hurry.so"
    env["ASAN_OPTIONS"] = sandbox.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"

    if example == "hello-static-lib":  # It has a million events.
        sandbox.furrow("create", "test", f"--output={sandbox.output}")
        sandbox.furrow("enable-event", "-u", "ust_tests_hello:*", "--filter=intfield < 20")
        sandbox.furrow("start")
    else:
        sandbox.start_session()
    for program in PROGRAMS[example]:
        shell = ["sh"] * program.endswith("-trace")
        sandbox.run(*shell, f"./{program}", cwd=folder, env=env)
    sandbox.furrow("stop")
    command = ["babeltrace2", "--no-delta", "--fields=loglevel,emf", sandbox.output]
    text = subprocess.check_output(command, text=True).replace(str(folder), "")
    return re.sub(r"(?m)^\[.*?\] |\{ cpu_id = \d+ \}", "", text).splitlines()


@pytest.mark.parametrize("example", PROGRAMS)
def test_an_example_gives_the_same_events_as_under_lttng(tracer, debian_lttng, example):
    with ThreadPoolExecutor() as pool:
        ours, theirs = pool.map(events_of, (tracer, debian_lttng), (example, example))
    assert ours
    assert ours == theirs


def test_no_example_with_tracepoints_is_left_out():
    sources = [path for pattern in ("*/*.c", "*/*.cpp") for path in EXAMPLES.glob(pattern)]
    tracing = {path.parent.name for path in sources
               if re.search(r"trace(point|f|log)\(", path.read_text())}
    assert tracing == set(PROGRAMS)
