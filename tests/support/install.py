"""The installed furrow under test, and compiling programs against it."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = REPOSITORY / "tests" / "programs"


class Install:
    def __init__(self, prefix):
        self.prefix = Path(prefix).resolve()
        self.bin = self.prefix / "bin"
        self.lib = self.prefix / "lib"
        self.lttng = self.lib / "furrow" / "lttng"
        self.sanitized = b"libasan.so" in (self.lib / "libfurrow.so").read_bytes()

    def flags(self, package, *options):
        """What pkg-config says of "furrow", "lttng-ust" (ours) or "debian-lttng-ust"."""
        env = dict(os.environ)
        env.pop("PKG_CONFIG_PATH", None)
        if not package.startswith("debian-"):
            env["PKG_CONFIG_PATH"] = f"{self.lttng}/lib/pkgconfig:{self.lib}/pkgconfig"
        command = ["pkg-config", *options, *package.removeprefix("debian-").split()]
        return shlex.split(subprocess.check_output(command, env=env, text=True))

    def sanitizer_flags(self, compiler="gcc"):
        """What a program needs to load this build of libfurrow."""
        if not self.sanitized:
            return []
        if "clang" in compiler:  # Its own runtime cannot share a process with gcc's.
            return ["-Wl,--no-as-needed", "-lasan", "-lubsan"]
        return ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


class Builder:
    """Compiles programs, each once, into a directory that every user can read."""

    def __init__(self, install, directory):
        self.install = install
        self.directory = directory
        self._built = {}

    def __call__(self, *sources, **options):
        """Returns the path of the program. The arguments are those of attempt()."""
        key = repr((sources, sorted(options.items())))
        if key not in self._built:
            result, output = self.attempt(*sources, **options)
            assert result.returncode == 0, f"{shlex.join(result.args)}\n{result.stderr}"
            self._built[key] = output
        return self._built[key]

    def attempt(self, *sources, package="furrow", compiler="gcc", flags=(), libs=(),
                shared=False, static=False, name=None):
        """Runs the compiler, and returns its CompletedProcess and the path of its output.

        Sources are relative to tests/programs, or absolute. `package` is as in Install.flags(),
        or None for a program that does not link the tracer. `flags` go before the sources and
        `libs` after them. `shared` makes a library; `static` links libfurrow.a.
        """
        paths = [PROGRAMS / source for source in sources]
        folder = Path(tempfile.mkdtemp(dir=self.directory))
        folder.chmod(0o755)
        output = folder / (name or (f"lib{paths[0].stem}.so" if shared else paths[0].stem))
        command = [compiler, "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread",
                   f"-I{PROGRAMS}", *(["-shared", "-fPIC"] if shared else [])]
        if not (package or "").startswith("debian-"):
            command += self.install.sanitizer_flags(compiler)
            command += [f"-Wl,-rpath,{self.install.lib}"]
        if "clang" in compiler:  # With -c, the linker's flags go unused.
            command += ["-Wno-unused-command-line-argument"]
        command += [*flags, *paths, "-o", output, *libs]
        if package:
            words = self.install.flags(package, "--cflags", "--libs", *["--static"] * static)
            command += ["-l:libfurrow.a" if static and w == "-lfurrow" else w for w in words]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                                env=os.environ | {"LC_ALL": "C"})
        return result, output
