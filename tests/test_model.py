"""The model of the ring holds in every interleaving, and fails when a step is out of order."""
import re
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).parent / "model" / "ring.pml"


@pytest.fixture
def search(install, tmp_path):
    """Returns what Spin says of the model with these macros."""
    if install.sanitized:
        pytest.skip("the model does not depend on the build")

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def search(macros):
        run("spin", *(f"-D{macro}" for macro in macros.split()), "-a", MODEL)
        run("cc", "-O0", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c")
        # A halted writer never reaches its end, so the model has its own check of the last state.
        return run("./pan", "-E", "-n", "-w21")

    return search


@pytest.mark.parametrize("macros", ["", "OVERWRITE", "SPARE", "SPARE OVERWRITE"],
                         ids=["rseq-drain", "rseq-snapshot", "spare-drain", "spare-snapshot"])
def test_the_ring_holds_in_every_interleaving(search, macros):
    report = search(macros)
    assert "errors: 0" in report, report
    assert not re.search("not completed|too small|out of memory", report), report
    assert int(re.search(r"(\d+) states, stored", report)[1]) > 10_000, report


@pytest.mark.parametrize("macros, assertion", [
    ("BUG_HEAD_BEFORE_COPY", "place|copy|recorded"),
    ("BUG_TAIL_BEFORE_COPY", "place|copy|recorded"),
    ("OVERWRITE BUG_REREAD_BEFORE_COPY", "place|copy"),
    ("OVERWRITE BUG_PADDING_NOT_COMMITTED", "place|copy"),
    ("SPARE BUG_FREED_BEFORE_HEAD", "place|copy|recorded|from"),
    ("SPARE BUG_FREED_WITHOUT_PROOF", "place|copy|recorded|from"),
    ("SPARE BUG_WAITS_FOR_OWNER", "finished"),
])
def test_the_model_fails_when_a_rule_is_broken(search, macros, assertion):
    report = search(macros)
    assert re.search(f"assertion violated .*({assertion})", report), report
