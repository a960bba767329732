"""What `meson install` leaves under the prefix."""

import os
import re
import subprocess

import pytest
from support.ticks import spans


def output_of(*command):
    return subprocess.check_output(command, text=True)


def needed(path):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", path)))


def test_the_programs_and_headers_are_in_place(install):
    for program in (install.bin / "furrow", install.bin / "furrowd", install.lttng / "bin/lttng",
                    install.lttng / "bin/lttng-sessiond"):
        assert os.access(program, os.X_OK), program
    for header in (install.prefix / "include/furrow.h",
                   install.lttng / "include/lttng/tracepoint.h",
                   install.lttng / "include/lttng/tracepoint-event.h"):
        assert header.is_file()


def test_nothing_can_shadow_a_real_lttng_by_accident(install):
    assert [path for path in install.prefix.rglob("*lttng*")
            if "/furrow/lttng/" not in f"{path}/" and "share" not in path.parts
            and not path.name.startswith("libfurrow-")] == []


def test_libfurrow_needs_only_libc(install):
    allowed = ("libc.so.", "ld-", *["libasan.", "libubsan."] * install.sanitized)
    libraries = needed(install.lib / "libfurrow.so")
    assert "libc.so.6" in libraries
    assert [library for library in libraries if not library.startswith(allowed)] == []


def test_libfurrow_asks_no_more_of_glibc_than_the_oldest_supported(install):
    symbols = output_of("nm", "--dynamic", "--undefined-only", install.lib / "libfurrow.so")
    strong = re.findall(r" U (\w+)@GLIBC_2\.(\d+)", symbols)
    if os.confstr("CS_GNU_LIBC_VERSION") > "glibc 2.37":
        pytest.skip("a newer glibc's headers choose newer symbols by themselves")
    built_only_where_found = {"_dl_find_object"}
    assert strong and {name for name, minor in strong if int(minor) > 34} <= built_only_where_found


def test_libfurrow_is_versioned_and_never_unloaded(install):
    dynamic = output_of("readelf", "--dynamic", install.lib / "libfurrow.so")
    assert re.search(r"soname: \[libfurrow\.so\.\d+\]", dynamic)
    assert "NODELETE" in dynamic


@pytest.mark.parametrize("library, table", [("libfurrow.so", "--dynamic"),
                                            ("libfurrow.a", "--extern-only")])
def test_libfurrow_exports_only_its_own_names(install, library, table):
    listing = output_of("nm", table, "--defined-only", install.lib / library)
    names = re.findall(r"^\w+ [^A] (\S+)$", listing, re.MULTILINE)
    assert any(name.startswith("furrow_emit") for name in names)
    assert [name for name in names if not name.startswith(("furrow_", "__odr_asan"))] == []


def test_a_program_linked_with_the_static_library_is_recorded(tracer, build, write_path):
    program = build("writer.c", static=True)
    assert not any("furrow" in library for library in needed(program))
    tracer.start_session()
    tracer.run(program)
    assert spans(tracer.finish()) == {0: range(1000)}


def test_pkg_config_and_the_commands_agree_on_the_version(tracer, install):
    (version,) = install.flags("furrow", "--modversion")
    assert version in tracer.furrow("version").stdout
    assert tracer.request("version")["version"] == version


def test_the_lttng_names_drive_furrow(sandbox, writer):
    daemon = sandbox.start_daemon("lttng-sessiond")
    assert sandbox.daemon_pid() == daemon.pid
    for command in (["create", "test", f"--output={sandbox.output}"],
                    ["enable-event", "--userspace", "--all"], ["start"]):
        sandbox.run("lttng", "--no-sessiond", *command)
    sandbox.run(writer)
    assert spans(sandbox.finish()) == {0: range(1000)}


@pytest.mark.parametrize("archive", ["libfurrow.a", "libfurrow-lttng.a"])
def test_a_static_library_takes_no_name_that_a_program_may_use(install, archive):
    listing = output_of("nm", "--extern-only", "--defined-only", "--format=just-symbols",
                        install.lib / archive)
    names = [name for name in listing.split() if not name.endswith(":")]
    assert names and [name for name in names if not name.startswith(("furrow_", "__"))] == []
