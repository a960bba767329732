"""`save` and `load`, alone and against Debian's LTTng."""

import json
import random
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import REPOSITORY, read_trace

SCHEMA = Path("/usr/share/xml/lttng/session.xsd")
SAMPLE = (REPOSITORY / "tests/data/shop.lttng").read_text()
SMALL = "--subbuf-size=64k --num-subbuf=4 --monitor-timer=1000000"

# Both tracers take these commands.
COMMON = f"""
    create disk --output=OUT/disk
    enable-channel -u one --subbuf-size=8k --num-subbuf=8 --switch-timer=300000 \
        --read-timer=200000 --monitor-timer=500000 --blocking-timeout=inf \
        --tracefile-size=1M --tracefile-count=3
    enable-channel -u two --overwrite {SMALL}
    enable-event -u -c one app:* --exclude=app:noise,app:dust --loglevel=INFO
    enable-event -u -c one app:off
    disable-event -u -c one app:off
    enable-event -u -c two app:req --loglevel-only=WARNING --filter 'id < 3 && name == "<é&>"'
    add-context -u -c one -t vpid -t vtid -t procname -t ip -t pthread_id
    disable-channel -u two
    track -u --vpid=17,18
    untrack -u --vgid --all
    enable-rotation --timer=60s --size=10M
    create ring --snapshot --no-output
    snapshot add-output --name=crash --max-size=8M OUT/ring
    enable-channel -u each --buffers-pid {SMALL}
    enable-event -u -c each --all
    start
    create nowhere --no-output
    create bare --snapshot --no-output
"""
ONLY_FURROW = f"""
    create more --output=OUT/more
    enable-channel -u a {SMALL}
    enable-channel -u b --buffers-pid {SMALL}
    enable-channel -u c {SMALL}
    add-context -u -c b -t callstack -t vuid -t pid_ns -t cpu_id
    enable-event -u -c a same --filter 'x + 1 == 2'
    enable-event -u -c a other
    enable-event -u -c a same --loglevel=ERR
    disable-event -u -c a same
    enable-event -u -c a same --loglevel=ERR
"""


def run_script(sandbox, script, output):
    for line in script.strip().splitlines():
        sandbox.furrow(*(word.replace("OUT", str(output)) for word in shlex.split(line)))


def settings(tracer):
    """All that a saved file should keep, by session."""
    sessions = tracer.request("list")["sessions"]
    return {s["name"]: {k: v for k, v in s.items() if k not in ("created", "current")}
            for s in sessions}


def unordered(value):
    """LTTng keeps most things in hash tables."""
    if isinstance(value, dict):
        return {key: unordered(member) for key, member in value.items()}
    if isinstance(value, list):
        return sorted(map(unordered, value), key=lambda item: json.dumps(item, sort_keys=True))
    return value


def outline(element):
    return [element.tag, (element.text or "").strip(), sorted(map(outline, element))]


def write(tracer, content, name="file.lttng"):
    path = tracer.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def changed(old, new):
    assert old in SAMPLE
    return SAMPLE.replace(old, new, 1)


def line_of(text, part):
    return text[:text.index(part)].count("\n") + 1


def current(tracer):
    return tracer.request("describe").get("session")


def test_every_setting_survives_saving_and_loading(tracer):
    run_script(tracer, COMMON + ONLY_FURROW.lstrip("\n"), tracer.output)
    before = settings(tracer)
    tracer.furrow("save")
    tracer.furrow("destroy", "--all")
    tracer.furrow("load")
    assert settings(tracer) == before
    assert sorted(path.name for path in (tracer.home / ".lttng/sessions").iterdir()) == [
        f"{name}.lttng" for name in sorted(before)]


def test_saved_files_follow_the_schema(tracer):
    if not (SCHEMA.exists() and shutil.which("xmllint")):
        pytest.skip("needs Debian's lttng-tools and libxml2-utils")
    run_script(tracer, COMMON + ONLY_FURROW.lstrip("\n"), tracer.output)
    tracer.furrow("save", "--output-path=saved")
    tracer.run("xmllint", "--noout", "--schema", SCHEMA, *(tracer.home / "saved").iterdir())


def test_files_pass_between_lttng_and_furrow_in_both_directions(tracer, debian_lttng):
    lttng, folder = debian_lttng, tracer.home
    for sandbox, name in ((tracer, "ours"), (lttng, "theirs")):
        run_script(sandbox, COMMON, tracer.output)
        sandbox.furrow("save", f"--output-path={folder / name}")
    wanted = settings(tracer)
    tracer.furrow("destroy", "--all")
    lttng.furrow("destroy", "--all")

    tracer.furrow("load", f"--input-path={folder / 'theirs'}")
    assert unordered(settings(tracer)) == unordered(wanted)

    def as_lttng_loads(path):
        lttng.furrow("load", f"--input-path={path}")
        lttng.furrow("save", "--force", f"--output-path={folder / 'again'}")
        lttng.furrow("destroy", "--all")
        return outline(ElementTree.parse(folder / "again" / path.name).getroot())

    for name in ("disk.lttng", "ring.lttng"):
        assert as_lttng_loads(folder / "ours" / name) == as_lttng_loads(folder / "theirs" / name)
    # LTTng cannot load its own file of a session without output.
    lttng.furrow("load", f"--input-path={folder / 'ours'}")


def test_counters_ids_and_account_names_are_read_as_lttng_writes_them(tracer, debian_lttng):
    contexts = ["perf:thread:task-clock", "perf:thread:L1-dcache-load-misses",
                "perf:thread:raw:r013c:my_count", "vuid", "pid_ns"]
    run_script(debian_lttng, f"""
        create s --no-output
        enable-channel -u c {SMALL}
        add-context -u {" ".join(f"-t {context}" for context in contexts)}
        track -u --vuid=root,5
        save -o OUT""", tracer.home / "theirs")
    tracer.furrow("load", "--input-path=theirs")
    session = settings(tracer)["s"]
    assert session["channels"][0]["contexts"] == contexts
    assert sorted(session["tracked"]["vuid"]) == [0, 5]

    tracer.furrow("save", "--output-path=ours")
    ours, theirs = ([outline(perf) for perf in ElementTree.parse(path).iter("perf")]
                    for path in (tracer.home / "ours/s.lttng", tracer.home / "theirs/s.lttng"))
    assert len(ours) == 3 and ours == theirs


def test_loading_starts_a_daemon_and_the_session_records(sandbox, build):
    text = changed("shop:*", "cli:tick").replace("price", "number").replace(">6<", ">14<")
    path = write(sandbox, text.replace("<started>false", "<started>true"))
    sandbox.furrow("load", "-i", path, "--override-name=new",
                   f"--override-url=file://{sandbox.output}")
    sandbox.run(build("cli_events.c"), 6)
    sandbox.furrow("destroy", "new")
    assert read_trace(sandbox.output).values("number", "cli:tick") == [4, 5]


def test_override_url_moves_a_snapshot_output(tracer):
    tracer.furrow("create", "ring", "--snapshot")
    tracer.furrow("save", "ring")
    tracer.furrow("load", "ring", "--override-name=copy", "--override-url=there")
    assert settings(tracer)["copy"]["snapshot_output"]["path"] == str(tracer.home / "there")


def test_a_file_means_the_same_however_it_is_encoded_or_laid_out(tracer):
    forms = [
        SAMPLE.replace("\n", "\r\n"),
        "\ufeff" + SAMPLE,
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("UTF-8", "UTF-16").encode("utf-16"),
        ("\ufeff" + SAMPLE.replace("UTF-8", "UTF-16")).encode("utf-16-be"),
        SAMPLE.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        "\n\n" + SAMPLE + "\n\n",
        SAMPLE.partition("\n")[2],
        re.sub(r"[\t\n]", "", SAMPLE),
        SAMPLE.replace("\n", "\n<!-- a remark -->\n").replace("65536", "65<!-- -->536"),
        re.sub(r">([^<>\n]+)</", r">\n\t\1\n\t</", SAMPLE),
        SAMPLE.replace("65536", " 64k ").replace("200000", "0.2s").replace("DISCARD", "discard"),
        changed("price &gt; 3", "<![CDATA[price > 3]]>"),
    ]
    tracer.furrow("load", "-i", write(tracer, SAMPLE))
    wanted = settings(tracer)
    assert [channel["name"] for channel in wanted["café"]["channels"]] == ["orders"]
    for form in forms:
        tracer.furrow("destroy", "café")
        tracer.furrow("load", "-i", write(tracer, form))
        assert settings(tracer) == wanted, form


def test_names_paths_and_filters_stay_text(tracer):
    name = " a&b <c> \"d\" ]]> é "
    tracer.furrow("create", name, f"--output={tracer.home}/</path>&amp;\tx\ry")
    tracer.furrow("enable-event", "-u", "a:b", '--filter=s == "</filter><!--"\r\n && n < 2')
    before = settings(tracer)
    tracer.furrow("save", name)
    tracer.furrow("destroy", name)
    tracer.furrow("load", name)
    assert settings(tracer) == before


def test_text_that_xml_cannot_hold_is_not_saved(tracer):
    tracer.furrow("create", "s", "--output=a\x01b")
    assert "control character" in tracer.furrow("save", "-o", "saved", status=1).stderr
    assert not (tracer.home / "saved").exists()


def test_saving_replaces_a_file_only_with_force_and_only_whole(tracer):
    path = write(tracer, "precious", "saved/a.lttng")
    tracer.furrow("create", "a")
    tracer.furrow("create", "b")
    assert "--force" in tracer.furrow("save", "-o", "saved", status=1).stderr
    tracer.run("prlimit", "--fsize=100", "furrow", "save", "a", "-f", "-o", "saved", status=1)
    assert path.read_text() == "precious"
    assert sorted(p.name for p in path.parent.iterdir()) == ["a.lttng", "b.lttng"]
    reply = json.loads(tracer.furrow("save", "a", "-f", "-o", "saved", "--json").stdout)
    assert reply["results"] == [{"session": "a", "path": str(path)}]
    assert ElementTree.parse(path).findtext("session/name") == "a"


AGENT_RULE = "<channels><channel><name>c</name><events><event/></events></channel></channels>"
NETWORK = ("<output><consumer_output><destination><net_output><control_uri>tcp://[relay"
           "</control_uri></net_output></destination></consumer_output></output><started>")
# The text to replace, its replacement, a part of the line to blame, and a part of the message.
FAULTS = [
    ("</events>", "</event_list>", "</event_list>", "not valid XML"),
    ("65536", "lots", "lots", "subbuffer_size"),
    ("DISCARD", "KEEP", "KEEP", "DISCARD, OVERWRITE"),
    ("<started>false</started>", "<startd>1</startd>", "startd", "did you mean <started>"),
    ("<started>", "<name>x</name><started>", "<name>x", "twice"),
    ("<name>orders</name>", "", "<channel>", "lacks <name>"),
    ("price &gt; 3", "price &gt;", "<event>", "filter"),
    ("<loglevel>6", "<loglevel>99", "<event>", "level"),
    ("VPID", "NICE", "<channel>", "nice"),
    ("<sessions>", '<?furrow version="2"?><sessions>', "<sessions>", 'version="2"'),
    ("<sessions>", '<!DOCTYPE s [<!ENTITY e SYSTEM "secret">]><sessions>', "DOCTYPE", "DOCTYPE"),
    ("UST", "KERNEL", "<domain>", "kernel"),
    ("<channels/>", AGENT_RULE, "<domain>\n\t\t\t\t<type>JUL", "JUL"),
    ("<started>", NETWORK, "<session>", "URL"),
    ("<started>", "<attributes><live_timer_interval>9</live_timer_interval></attributes><started>",
     "<session>", "live"),
    ("<loglevel_type>", "<type>SYSCALL</type><loglevel_type>", "<event>", "SYSCALL"),
]


@pytest.mark.parametrize("force", [False, True])
def test_a_faulty_file_is_refused_by_line_and_changes_nothing(tracer, force):
    tracer.start_session("café" if force else "other", channel=SMALL.split())
    before = tracer.request("list")
    for old, new, blamed, reason in FAULTS:
        text = changed(old, new)
        path = write(tracer, text)
        message = tracer.furrow("load", "-i", path, *["--force"] * force, status=1).stderr
        assert f"{path}:{line_of(text, blamed)}: " in message and reason in message
        assert tracer.request("list") == before, new


def test_a_network_output_can_be_overridden(tracer):
    tracer.furrow("load", "-i", write(tracer, changed("<started>", NETWORK)), "-U", "here")
    assert settings(tracer)["café"]["output"] == str(tracer.home / "here")


def test_only_force_replaces_a_session(tracer):
    path = write(tracer, SAMPLE)
    tracer.start_session("café")
    assert "--force" in tracer.furrow("load", "-i", path, status=1).stderr
    assert settings(tracer)["café"]["active"]
    tracer.furrow("load", "-i", path, "--force")
    assert [s["channels"][0]["name"] for s in settings(tracer).values()] == ["orders"]


def test_a_session_is_set_up_again_if_its_replacement_does_not_fit(tracer):
    tracer.start_session("café", channel=SMALL.split())
    before = settings(tracer)
    text = changed("65536", "1G").replace("<subbuffer_count>4", "<subbuffer_count>1024")
    tracer.furrow("load", "-i", write(tracer, text), "--force", status=1)
    assert settings(tracer) == before


def test_a_loaded_session_becomes_current_only_if_none_is(tracer):
    path = write(tracer, SAMPLE)
    tracer.furrow("load", "-i", path)
    assert current(tracer) == "café"
    tracer.furrow("load", "-i", path, "--override-name=second")
    assert current(tracer) == "café"


def test_a_folder_is_searched_by_session_and_a_broken_file_costs_only_itself(tracer):
    write(tracer, "<sessions>", "all/broken.lttng")
    write(tracer, "not a session", "all/notes.txt")
    write(tracer, changed("café", "first"), "all/one.lttng")
    write(tracer, changed("café", "second"), "all/two.lttng")
    tracer.furrow("load", "-i", "all", "second")
    assert list(settings(tracer)) == ["second"]
    assert "did you mean first" in tracer.furrow("load", "-i", "all", "frist", status=1).stderr
    assert "SESSION" in tracer.furrow("load", "-i", "all", "--override-name=x", status=1).stderr
    message = tracer.furrow("load", "-i", "all", "--force", status=1).stderr
    assert "broken.lttng:1" in message and "notes.txt" not in message
    assert sorted(settings(tracer)) == ["first", "second"]


def test_what_is_missing_empty_endless_or_too_deep_is_refused(tracer):
    for path, reason in [("absent", "No such file"), (write(tracer, ""), "empty"),
                         ("/dev/zero", "16 MiB"),
                         (write(tracer, "<sessions>" * 100000, "deep"), "deep:1: ")]:
        assert reason in tracer.furrow("load", "-i", path, status=1).stderr
    (tracer.home / "none").mkdir()
    assert "no saved session" in tracer.furrow("load", "-i", "none", status=1).stderr


def test_a_damaged_file_loads_whole_or_not_at_all(tracer):
    dice = random.Random(1)
    for _ in range(40):
        lines = SAMPLE.splitlines()
        at = dice.randrange(len(lines))
        lines[at] = dice.choice(["", lines[at] * 2, dice.choice(lines),
                                 re.sub(">.*<", dice.choice(["><", ">-1<", ">0<"]), lines[at])])
        result = tracer.furrow("load", "-i", write(tracer, "\n".join(lines)), status=None)
        assert (result.returncode, len(settings(tracer))) in ((0, 1), (1, 0)), lines[at]
        for name in settings(tracer):
            tracer.request("destroy", session=name)
