"""Runs shell scripts as root in a QEMU guest on Debian's cloud kernel, with no network.

    results = Guest(install, tmp_path, programs=[writer]).run(first="furrow record -o trace writer")
    assert read_trace(results["first"].check() / "trace").events

The guest has busybox, the install at its usual path, and the programs in its PATH. It has no
modules, and tracefs is not mounted.
"""

import os
import re
import shutil
import subprocess
import tarfile
import textwrap
import traceback
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.debian import debian_kernel


@dataclass(frozen=True)
class Machine:
    architecture: str  # As Debian names it.
    qemu: tuple[str, ...]
    console: str


X86_64 = Machine("amd64", ("qemu-system-x86_64",), "ttyS0")
# With pointer authentication of a cheap kind, and a counter as slow as many real ones.
AARCH64 = Machine("arm64", ("qemu-system-aarch64", "-machine", "virt", "-cpu",
                            "max,sve=off,sme=off,pauth-impdef=on,cntfrq=25000000"), "ttyAMA0")

# These spare the emulator work, and a check of the timer that fails on a busy host.
HASTE = "mitigations=off cryptomgr.notests init_on_alloc=0 rcupdate.rcu_expedited=1 no_timer_check"

# The results leave as a tar archive on a disk whose driver is built into the kernel.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH={path} HOME=/root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
mount -t tmpfs -o size=90% tmpfs /dev/shm
ip link set lo up
for name in {names}; do
    mkdir /results/$name
    cd /results/$name
    echo "$name begins at $(cut -d' ' -f1 /proc/uptime) s"
    timeout {timeout} sh -eux /scripts/$name </dev/null >stdout 2>stderr
    echo $? >status
    test "$(cat status)" = 0 || tail stderr
done
echo "all ends at $(cut -d' ' -f1 /proc/uptime) s"
until test -b /dev/nvme0n1; do sleep 0.1; done
tar -C /results -cf /dev/nvme0n1 .
sync
poweroff -f
"""


@dataclass
class Result:
    """What one script left in its working directory."""

    folder: Path

    def text(self, name="stdout"):
        return (self.folder / name).read_text(errors="replace")

    def check(self):
        """Fails unless the script succeeded, and returns the directory."""
        assert self.text("status") == "0\n", self.text()[-2000:] + self.text("stderr")[-3000:]
        return self.folder


class Guest:
    """`root` becomes the guest's file system: add to it before run(). `boot` is for the kernel.

    A machine that is not the host's kind takes busybox and the libraries from `sysroot`.
    """

    def __init__(self, install, folder, programs=(), machine=X86_64, memory="1G", cpus=2, boot="",
                 sysroot=None):
        if install.sanitized:
            pytest.skip("the sanitizers are too slow under emulation")
        for tool in (machine.qemu[0], "busybox"):
            if not shutil.which(tool):
                pytest.skip(f"needs {tool}")
        self.folder, self.root, self.console = folder, folder / "root", ""
        self._path = f"{install.bin}:{install.lttng}/bin:/bin"
        self._qemu = [*machine.qemu, "-accel", "tcg", "-nic", "none", "-m", memory,
                      "-smp", str(cpus), "-nodefaults", "-display", "none", "-serial", "stdio",
                      "-no-reboot", "-kernel", debian_kernel(machine.architecture), "-append",
                      f"console={machine.console} quiet panic=-1 nomodule {HASTE} {boot}"]
        for name in "bin dev etc proc results root run scripts sys tmp".split():
            (self.root / name).mkdir(parents=True)
        (self.root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n"
                                              "nobody:x:65534:65534::/tmp:/bin/sh\n")
        (self.root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
        (self.root / "tmp").chmod(0o1777)
        shutil.copytree(install.prefix, self._inside(install.prefix), symlinks=True,
                        ignore=shutil.ignore_patterns("*.a", "include", "share"))
        programs = [next(sysroot.glob("**/bin/busybox")) if sysroot else shutil.which("busybox"),
                    *programs]
        for program in programs:
            shutil.copy(program, self.root / "bin")
        programs += [*install.bin.iterdir(), *install.lib.rglob("*.so"),
                     *install.prefix.glob("libexec/furrow/*")]
        if sysroot:
            self._add_foreign_libraries(programs, sysroot)
        else:
            self._add_libraries(programs)

    def _inside(self, path):
        return self.root / Path(os.path.normpath(path)).relative_to("/")

    def _add_libraries(self, programs):
        listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        for library in set(re.findall(r"(/\S+) \(0x", listing)):
            self.add(library)

    def _add_foreign_libraries(self, programs, sysroot):
        (self.root / "lib").mkdir(exist_ok=True)
        while programs:
            listing = subprocess.run(["readelf", "-d", *programs], capture_output=True, text=True)
            programs = [shutil.copy(found, self.root / "lib")
                        for name in set(re.findall(r"NEEDED.*\[(.+)\]", listing.stdout))
                        for found in [*sysroot.glob(f"lib/*/{name}"),
                                      *sysroot.glob(f"usr/lib/*/{name}")]
                        if not (self.root / "lib" / name).exists()]

    def add(self, path):
        """Gives the guest a file of the host's, at the same path."""
        if not (target := self._inside(path)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)

    def run(self, timeout=600, **scripts):
        """Boots once, runs the scripts in order with `sh -eux`, and returns their Results."""
        for name, script in scripts.items():
            (self.root / "scripts" / name).write_text(script)
        init = self.root / "init"
        init.write_text(INIT.format(path=self._path, names=" ".join(scripts), timeout=timeout // 4))
        init.chmod(0o755)
        archive, disk = self.folder / "initramfs", self.folder / "disk"
        files = sorted(path.relative_to(self.root) for path in self.root.rglob("*"))
        subprocess.run(["busybox", "cpio", "-o", "-H", "newc", "-R", "0:0", "-F", archive],
                       input="".join(f"{path}\n" for path in files), cwd=self.root, text=True,
                       capture_output=True, check=True, timeout=200)
        with disk.open("wb") as file:
            file.truncate(1 << 30)
        console = self.folder / "console"
        with console.open("w") as log:
            status = subprocess.run(
                ["timeout", str(timeout), *self._qemu, "-initrd", archive,
                 "-drive", f"file={disk},format=raw,if=none,id=results,cache=unsafe",
                 "-device", "nvme,drive=results,serial=results"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode
        self.console = console.read_text(errors="replace")
        assert status == 0 and "all ends" in self.console, self.console[-5000:]
        with tarfile.open(disk) as results:
            results.extractall(self.folder / "results",
                               [each for each in results if each.isfile() or each.isdir()])
        shutil.rmtree(self.root)
        archive.unlink()
        disk.unlink()
        return {name: Result(self.folder / "results" / name) for name in scripts}

    def play(self, scenarios, prelude=""):
        """Runs each function's docstring as a script, and then has it check the Result."""
        results = self.run(**{s.__name__: prelude + textwrap.dedent(s.__doc__) for s in scenarios})
        print(self.console)
        failures = []
        for scenario in scenarios:
            try:
                results[scenario.__name__].check()
                scenario(results[scenario.__name__])
            except Exception:
                failures.append(f"{scenario.__name__}: {traceback.format_exc()}")
        assert not failures, "\n".join(failures)
