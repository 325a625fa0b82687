"""Count the processes that launchers start, and run the jobs of a test in a session of its own."""

from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from endiff.cases.steps import make_step
from endiff.launch.container import ContainerLauncher
from endiff.launch.local import LocalLauncher
from endiff.run.jobs import Job
from endiff.run.session import Tuning, open_session


class Starts:
    """The arguments of each process that was started, warm or not, in either runtime."""

    def __init__(self, monkeypatch):
        self.argvs = []
        for launcher in (LocalLauncher, ContainerLauncher):
            monkeypatch.setattr(launcher, "run", self._noting(launcher.run, lambda command: command.argv))
            monkeypatch.setattr(launcher, "converse", self._noting(launcher.converse, tuple))

    def _noting(self, method, argv_of):
        def noted(launcher, first, *others):
            self.argvs.append(argv_of(first))
            return method(launcher, first, *others)

        return noted

    def of(self, tool):
        """Those that only ask a new tool for its version, once in its life, are left out."""
        return sum(any(Path(word).name == tool for word in argv) and "--version" not in argv for argv in self.argvs)


class Tools:
    def __init__(self, session, runner):
        self.toolbox, self.runner = session.toolbox, runner

    def job(self, host, tool, *args, files=None, stdin=None, timeout=120, **step):
        toolchain, keep = self.toolbox.toolchain(host), self.runner.scratch.keep
        given = {name: keep(data) for name, data in (files or {}).items()}
        made = replace(make_step(tool, *args), **step)
        return Job(made, toolchain.tools[tool], args, given, stdin and keep(stdin), timeout, toolchain)

    def run(self, *args, warm=True, **options):
        """A copy of the runner remembers no earlier job, and shares the warm processes."""
        [result] = replace(self.runner, warm=warm).run([self.job(*args, **options)])
        return result


@contextmanager
def open_tools(config, inputs=(), cache=False):
    with open_session(config, Tuning(jobs=1, cache=cache, verbose=True), inputs) as session, session.block() as runner:
        yield Tools(session, runner)
