"""Whatever a command does, the next one starts as it would in a new process."""

import signal
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from endiff.config.project import Config
from endiff.config.tools import ToolSettings
from endiff.run.artifacts import IN_MEMORY
from endiff.toolchains.files import capture
from endiff.toolchains.toolbox import open_toolbox
from processes import eventually, processes_with
from projects import NATIVE
from starts import open_tools

SOURCE = Path(__file__).with_name("unruly.c")
SURVIVED = ["overrun", "option", "leak", "free", "stack", "signals", "folder", "rounding", "joined"]
NOT_UNDONE = ["limit", "grow", "thread", "child"]
RUN_AGAIN = {"crash": -signal.SIGSEGV, "quick": 3, "close": 0}


def compile_for(host, output, *args):
    with open_toolbox(ToolSettings(), scratch=output.parent, inputs=()) as toolbox:
        ended, said = capture(toolbox.c_compiler(host), ["-w", *map(str, args), "-o", str(output)], output.parent)
    assert ended.status == 0, said
    return output


def declaring(host, program, runtime="local"):
    """With all three names, the host needs no stock tools beside it."""
    tools = dict.fromkeys(("unruly", "mlir-opt", "mlir-translate"), str(program))
    return Config.model_validate({"tools": {host: tools}, "runtime": runtime}, context={"folder": program.parent})


@pytest.fixture(
    scope="module",
    params=[
        (NATIVE, "local"),
        ("s390x", "local"),
        pytest.param(("sparc64", "local"), marks=pytest.mark.slow),
        pytest.param(("s390x", "docker"), marks=pytest.mark.docker),
    ],
    ids="-".join,
)
def unruly(request, tmp_path_factory):
    """Runs the tool with the given arguments. All the tests of one host share its session."""
    host, runtime = request.param
    if runtime == "docker":
        request.getfixturevalue("base_image")
    folder = tmp_path_factory.mktemp("unruly")
    program = compile_for(host, folder / "unruly", SOURCE, "-lm")
    (folder / "plugin.c").write_text("int plugin_count = 40;\n")
    plugin = compile_for(host, folder / "plugin.so", folder / "plugin.c", "-shared", "-fPIC")
    with open_tools(declaring(host, program, runtime), [folder]) as tools:

        def run(*args, **options):
            return tools.run(host, "unruly", *args, **options)

        run.plugin, run.new_state = str(plugin), run("state", warm=False).stdout.read().decode()
        assert "heap untouched large\nold bytes 0 0\n" in run.new_state
        yield run


def said(result):
    assert result.status == 0, result.stderr.read()
    return result.stdout.read().decode()


@pytest.mark.parametrize("deed", SURVIVED)
def test_nothing_carries_over_and_the_process_stays(unruly, deed):
    process, mapped = said(unruly("pid")), said(unruly("mapped"))
    said(unruly(deed))
    assert said(unruly("state")) == unruly.new_state
    assert (said(unruly("pid")), said(unruly("mapped"))) == (process, mapped)


def test_a_plugin_is_loaded_afresh_each_time(unruly):
    process, mapped = said(unruly("pid")), said(unruly("mapped"))
    assert [said(unruly("plugin", unruly.plugin)) for _ in range(2)] == ["41\n", "41\n"]
    assert said(unruly("state")) == unruly.new_state
    assert (said(unruly("pid")), said(unruly("mapped"))) == (process, mapped)


@pytest.mark.parametrize("deed", NOT_UNDONE)
def test_what_cannot_be_undone_retires_the_process(unruly, deed, starts):
    process = said(unruly("pid"))
    before = starts.of("unruly")
    said(unruly(deed))
    assert starts.of("unruly") == before
    assert said(unruly("pid")) != process
    assert said(unruly("state")) == unruly.new_state


@pytest.mark.parametrize(("deed", "status"), RUN_AGAIN.items())
def test_a_command_that_ends_its_process_is_run_again_in_a_new_one(unruly, deed, status, starts):
    said(unruly("pid"))
    starts.argvs.clear()
    assert unruly(deed).status == status
    assert said(unruly("state")) == unruly.new_state
    assert [argv[-1] == deed for argv in starts.argvs] == [True, False]


@pytest.mark.parametrize(("deed", "stopped"), [("hang", "time-out"), ("flood", "flood")])
def test_the_limits_hold(unruly, deed, stopped):
    process = said(unruly("pid"))
    assert unruly(deed, timeout=1 if deed == "hang" else 120).stopped == stopped
    assert said(unruly("pid")) != process
    assert said(unruly("state")) == unruly.new_state


@pytest.mark.parametrize("joined", [False, True])
def test_streams_arguments_and_files_are_as_in_a_new_process(unruly, joined):
    words = ("echo", "a b", "", "é\n", "*")
    warm, new = (unruly(*words, stdin=b"\0\xff in", merge_stderr=joined, warm=warm) for warm in (True, False))
    assert warm == new
    assert (warm.status, warm.files["late"].read()) == (200, b"from a destructor")
    assert b"\0\xff in" in warm.stdout.read()
    assert "[a b][][é\n][*]".encode() in (warm.stdout if joined else warm.stderr).read()


def test_a_step_has_its_own_environment_and_folder(unruly):
    assert "setting mine" in said(unruly("state", env=(("LEFT", "mine"),)))
    assert said(unruly("state")) == unruly.new_state
    assert list(unruly("echo", cwd="below").files) == ["below/late"]


@pytest.mark.parametrize("size", [9, IN_MEMORY + 9])
def test_an_input_that_was_changed_comes_back(unruly, size):
    files = {"changed": b"x" * size, "read": b"x" * size}
    written = unruly("rewrite", "changed", files=files).files
    assert {name: file.read() for name, file in written.items()} == {"changed": b"new" + b"x" * (size - 3)}


@pytest.mark.slow
def test_memory_stays_flat_over_5000_commands(unruly, request):
    process, mapped = said(unruly("pid")), said(unruly("mapped"))
    kilobytes = []
    for _ in range(5):
        for _ in range(1000):
            said(unruly("leak"))
            # Under qemu each load is translated anew, and that memory is not the tool's.
            if NATIVE in request.node.name:
                said(unruly("plugin", unruly.plugin))
        kilobytes.append(int(said(unruly("resident"))))
    print(kilobytes)
    assert min(kilobytes) > 0
    assert (said(unruly("pid")), said(unruly("mapped"))) == (process, mapped)
    # On SPARC qemu itself grows, until the process is replaced: see `peak_kilobytes` in process.c.
    megabytes = 96 if "sparc64" in request.node.name else 8
    assert kilobytes[-1] - kilobytes[0] < megabytes << 10


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("-static",), "linked statically"),
        (('-DEARLY=write(2, "hello\\n", 6)',), "prints or ends before"),
        (('-DEARLY=open("/dev/null", 0)',), "opens a file before"),
        (("-DEARLY=pthread_create(&(pthread_t){0}, 0, (void *)pause, 0)",), "starts a thread"),
        (("-DARGUMENTS_FROM_THE_LOADER",), "does not answer --version"),
    ],
)
def test_a_tool_that_cannot_be_kept_warm_starts_anew_and_is_named(tmp_path, capsys, flags, reason):
    program = compile_for(NATIVE, tmp_path / "unruly", SOURCE, "-lm", *flags)
    with open_tools(declaring(NATIVE, program)) as tools:
        assert len({said(tools.run(NATIVE, "unruly", "pid")) for _ in range(3)}) == 3
    [line] = [line for line in capsys.readouterr().err.splitlines() if "anew" in line]
    assert f"unruly on {NATIVE} starts anew for every step" in line
    assert reason in line


HANGING = """
import sys
from pathlib import Path
from test_clean_state import declaring, open_tools
with open_tools(declaring("s390x", Path(sys.argv[1]))) as tools:
    tools.run("s390x", "unruly", "pid", env=(("IDLE", "1"),))
    tools.run("s390x", "unruly", "pid")
    print(flush=True)
    tools.run("s390x", "unruly", "hang")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_warm_process_outlives_endiff(tmp_path, number):
    program = compile_for("s390x", tmp_path / "unruly", SOURCE, "-lm")
    script = f"import sys; sys.path[:0] = {[str(SOURCE.parent), str(SOURCE.parents[1])]}\n{HANGING}"
    with subprocess.Popen([sys.executable, "-c", script, program], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(set(processes_with(program)) - {parent.pid}) == 2
        parent.send_signal(number)
    eventually(lambda: not processes_with(program))


def test_a_step_that_crashed_before_costs_no_warm_process(tmp_path, starts):
    program, unseen = compile_for(NATIVE, tmp_path / "unruly", SOURCE, "-lm"), uuid4().hex
    for processes in (2, 1):
        starts.argvs.clear()
        with open_tools(declaring(NATIVE, program), [tmp_path], cache=True) as tools:
            result = tools.run(NATIVE, "unruly", "crash", unseen)
        assert (result.status, result.cached, starts.of("unruly")) == (-signal.SIGSEGV, False, processes)
