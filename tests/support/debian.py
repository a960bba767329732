"""Debian's packages for any architecture, unpacked once into a cache and never installed."""

import fcntl
import os
import re
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "furrow-tests"

# The machine's sources, with lists of its own and none of the hooks that would touch the machine.
APT_CONFIGURATION = """
APT::Architecture "{architecture}";
#clear APT::Architectures;
APT::Architectures {{ "{architecture}"; }};
Dir::State "{state}";
Dir::State::status "/dev/null";
Dir::Cache "{state}";
Dir::Cache::pkgcache "pkgcache.bin";
Acquire::Languages "none";
Acquire::GzipIndexes "false";
#clear APT::Update;
"""


def _output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300,
                          **options).stdout


def _apt(architecture, program, *arguments, **options):
    command = [program]
    try:
        if architecture != _output("dpkg", "--print-architecture").strip():
            state = CACHE / f"apt-{architecture}"
            for folder in "lists", "archives":
                (state / folder / "partial").mkdir(parents=True, exist_ok=True)
            (state / "apt.conf").write_text(
                APT_CONFIGURATION.format(architecture=architecture, state=state))
            command += ["-c", state / "apt.conf"]
        elif arguments == ("update",):
            return ""
        return _output(*command, *arguments, **options)
    except (FileNotFoundError, subprocess.SubprocessError) as error:
        pytest.skip(f"needs Debian's packages for {architecture} from apt-get "
                    f"({getattr(error, 'stderr', None) or error})")


@contextmanager
def _workplace():
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=CACHE) as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Path(folder)


def _unpack(architecture, packages, folder):
    _apt(architecture, "apt-get", "download", *packages, cwd=folder)
    for package in folder.glob("*.deb"):
        _output("dpkg", "-x", package, folder / "root")
    return folder / "root"


def debian_kernel(architecture):
    """The image of the cloud kernel."""
    image = CACHE / f"vmlinuz-cloud-{architecture}"
    with _workplace() as folder:
        if not image.exists():
            _apt(architecture, "apt-get", "update")
            needs = _apt(architecture, "apt-cache", "depends", f"linux-image-cloud-{architecture}")
            root = _unpack(architecture, re.findall(r"Depends: (linux-\S+)", needs), folder)
            next(root.glob("boot/vmlinuz-*")).rename(image)
    return image


def debian_sysroot(architecture, *packages):
    """A folder that holds these packages and the libraries that they depend on."""
    sysroot = CACHE / f"sysroot-{architecture}-{zlib.crc32(repr(packages).encode()):08x}"
    with _workplace() as folder:
        if not sysroot.exists():
            _apt(architecture, "apt-get", "update")
            plan = _apt(architecture, "apt-get", "install", "--simulate",
                        "--no-install-recommends", *packages)
            libraries = re.findall(r"^Inst ((?:lib|zlib|linux-libc)\S*)", plan, re.MULTILINE)
            root = _unpack(architecture, {*packages, *libraries}, folder)
            for link in filter(Path.is_symlink, list(root.rglob("*"))):
                if (target := link.readlink()).is_absolute():
                    link.unlink()
                    link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
            root.rename(sysroot)
    return sysroot
