"""The files that users copy into their CI, and what those rely on."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from xml.etree import ElementTree

import pytest
import yaml
from endiff.cli.main import endiff
from endiff.judge.result import Cell, Report, Verdict
from endiff.report.junit import to_junit
from projects import GOOD, SWAPPED, TOP, Project

WORKFLOW, ACTION, GITLAB = (
    yaml.safe_load((TOP / "ci" / name).read_text())
    for name in ("github-workflow.yml", "action/action.yml", "gitlab-ci.yml")
)

# For each element that endiff writes: the attributes that it must have, and the others that it may. Jenkins's xUnit
# plugin refuses a file with any more (its junit-10.xsd), and GitLab knows a test by its classname and name.
JUNIT = {
    "testsuites": ("", "name time tests failures errors"),
    "testsuite": ("name tests failures errors", "skipped time timestamp hostname file"),
    "testcase": ("name classname", "time group"),
    **dict.fromkeys(("failure", "error", "skipped"), ("", "type message")),
}


@pytest.mark.parametrize("verdicts", [list(Verdict), [Verdict.BLIND]])
def test_junit_is_what_jenkins_and_gitlab_read(verdicts):
    cells = tuple(Cell(f"a.mlir::{each}[s390x]", "a.mlir", ("s390x",), None, each, path="a.mlir") for each in verdicts)
    root = ElementTree.fromstring(to_junit(Report(cells)))
    for element in root.iter():
        needed, others = (set(names.split()) for names in JUNIT[element.tag])
        assert needed <= set(element.attrib) <= needed | others
    cases = root.findall("testsuite/testcase")
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == int(root[0].get("tests"))
    # GitLab shows the text of a failure, and not its message.
    problems = [*root.iter("failure"), *root.iter("error")]
    assert problems
    assert all(problem.text for problem in problems)


def test_the_ci_files_use_real_options():
    texts = [(TOP / "ci" / name).read_text() for name in ("github-workflow.yml", "gitlab-ci.yml")]
    calls = re.findall(r"(?:/endiff|- endiff|arguments:) (\w+)(.*(?:\n +--.*)?)", "\n".join(texts))
    assert [command for command, _ in calls] == ["matrix", "gate", "merge", "gate", "merge"]
    for command, words in calls:
        options = {name for parameter in endiff.commands[command].params for name in parameter.opts}
        assert set(re.findall(r"--[-\w]+", words)) <= options


def test_the_scripts_take_a_python_and_refuse_one_that_is_too_old(tmp_path):
    (tmp_path / "ci").mkdir()
    for name in ("endiff", "ci/venv.sh", "pyproject.toml"):
        shutil.copy(TOP / name, tmp_path / name)
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.version_info = (3, 10, 12)\n")
    environment = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    result = subprocess.run([tmp_path / "endiff", "--version"], env=environment, capture_output=True, text=True)
    assert result.returncode == 3
    assert f"Python 3.11 or later, which '{sys.executable}' is not" in result.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.slow
def test_the_workflow_passes_actionlint_and_the_scripts_shellcheck(tmp_path):
    linters = ["actionlint", "shellcheck"]
    subprocess.run(["micromamba", "create", "-qy", "-p", tmp_path / "env", "-c", "conda-forge", *linters], check=True)
    (tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copy(TOP / "ci/github-workflow.yml", tmp_path / ".github/workflows")
    (tmp_path / ".endiff").symlink_to(TOP)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    environment = {**os.environ, "PATH": f"{tmp_path}/env/bin:{os.environ['PATH']}"}
    subprocess.run(["actionlint"], cwd=tmp_path, env=environment, check=True)
    subprocess.run(["shellcheck", TOP / "ci/venv.sh"], env=environment, check=True)
    for script in filter(None, (step.get("run") for step in ACTION["runs"]["steps"])):
        subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, text=True, env=environment, check=True)


def run_step(step, environment, values):
    """As a runner would, with `values` for the step's expressions."""

    def filled(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: values[match[1]], text)

    own = {name: filled(text) for name, text in step.get("env", {}).items()}
    argv = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(argv, env={**environment, **own}, capture_output=True, text=True)


def test_the_workflow_needs_nothing_that_a_fork_lacks_and_runs_in_a_merge_queue():
    assert not re.search(r"\b(vars|secrets)\.\w", (TOP / "ci/github-workflow.yml").read_text())
    assert {"pull_request", "merge_group"} <= WORKFLOW[True].keys()  # YAML 1.1 reads `on` so


def test_the_action_names_a_new_cache_of_tools_only_when_they_change(tmp_path):
    [step] = (step for step in ACTION["runs"]["steps"] if step.get("id") == "used")

    def outputs_with(name):
        Project(tmp_path).write(f"endiff-cache/{name}", "")
        output = Project(tmp_path).write("output", "")
        environment = {**os.environ, "RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(output)}
        assert run_step(step, environment, {"steps.installed.outputs.key": "k"}).returncode == 0
        return dict(line.split("=") for line in output.read_text().splitlines())

    first, second, third = map(outputs_with, ("tools/a/bin", "gate/0/baselines/1.json", "tools/b/bin"))
    assert first["key"] == second["key"] != third["key"]
    assert (first["baselines"], second["baselines"]) == ("0", "1")


@pytest.mark.parametrize(
    ("variables", "base"),
    [
        ({"CI_MERGE_REQUEST_DIFF_BASE_SHA": "fork", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}, "fork"),
        ({"CI_MERGE_REQUEST_DIFF_BASE_SHA": "fork", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "tip"}, "tip"),
        ({"CI_COMMIT_BRANCH": "topic"}, None),
        ({"CI_COMMIT_BRANCH": "main"}, "HEAD"),
        ({"CI_COMMIT_TAG": "v1"}, "HEAD"),
    ],
    ids=["merge request", "merged results", "branch", "default branch", "tag"],
)
def test_gitlabs_job_takes_the_base_of_its_kind_of_pipeline(project, variables, base):
    project.git("init", "-qb", "main")
    project.write("a", "")
    project.commit()
    project.git("remote", "add", "origin", ".")
    script = "\n".join(['endiff() { echo "$3"; }', *GITLAB["endiff"]["script"]])
    environment = {"PATH": os.environ["PATH"], "CI_DEFAULT_BRANCH": "main", **variables}
    given = run_step({"run": script}, environment, {}).stdout.strip()
    assert given == (base or project.git("rev-parse", "main").decode().strip())


def test_gitlabs_jobs_start_no_pipeline_and_need_no_stage_of_the_projects():
    assert set(GITLAB) == {".endiff", "endiff", "endiff-merge"}
    assert not any({"rules", "only"} & job.keys() for job in GITLAB.values())
    assert GITLAB[".endiff"]["stage"] == ".post"


@pytest.mark.slow
def test_the_workflows_commands_stop_a_pull_request_with_the_main_branchs_baseline(project, tmp_path):
    project.write("endiff.yaml", "fixtures: [t]\n")
    project.write("t/old.mlir", SWAPPED)
    project.write("t/a.mlir", GOOD)
    project.commit()
    places = {"RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": TOP / "ci/action"}
    places |= {name: tmp_path / name for name in ("GITHUB_ENV", "GITHUB_OUTPUT")}
    environment = {**os.environ, **{name: str(path) for name, path in places.items()}}
    environment.pop("PYTHONPATH", None)
    install, run, _ = (step for step in ACTION["runs"]["steps"] if "run" in step)
    values = {"inputs.python": sys.executable, "runner.arch": "X64", "inputs.cache-key": "key"}

    def install_anew():
        assert run_step(install, environment, values).returncode == 0

    install_anew()
    (project.folder / ".endiff").symlink_to(tmp_path / "endiff/bin")
    assert run_step(WORKFLOW["jobs"]["plan"]["steps"][-1], environment, values).returncode == 0
    values["needs.plan.outputs.matrix"] = re.search("matrix=(.*)", places["GITHUB_OUTPUT"].read_text())[1]
    [template] = (
        step["with"]["arguments"] for step in WORKFLOW["jobs"]["gate"]["steps"] if "action" in step["uses"][-6:]
    )
    [merging] = (step for step in WORKFLOW["jobs"]["merge"]["steps"] if "env" in step)

    def gate_jobs(base):
        results = []
        for job in yaml.safe_load(values["needs.plan.outputs.matrix"])["include"]:
            known = {"env.BASE": base, **{f"matrix.{name}": value for name, value in job.items()}}
            results.append(run_step({**run, "env": {"ARGUMENTS": template}}, environment, known))
        return results

    assert [job.returncode for job in gate_jobs("HEAD")] == [0, 0]
    assert run_step(merging, environment, values).returncode == 0
    project.write("t/b.mlir", SWAPPED.replace("@g", "@h"))
    project.git("add", "t")
    project.git("commit", "-qm", "a pull request", "t")
    install_anew()
    little, big = gate_jobs("HEAD^1")
    assert (little.returncode, big.returncode) == (0, 1)
    assert "is from the cache" in big.stderr
    assert run_step(merging, environment, values).returncode == 1


@pytest.mark.slow
@pytest.mark.docker
def test_the_oldest_allowed_dependencies_work(tmp_path, base_image):
    """What those depend on is the newest, as a user would get it."""
    project = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]
    extras = [each for group in project["optional-dependencies"].values() for each in group]
    wanted = [each for each in (*project["dependencies"], *extras) if not re.match("endiff|mypy|ruff|types-", each)]
    assert all(">=" in each for each in wanted)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    subprocess.run(
        [python, "-m", "pip", "install", "-q", TOP, *(each.replace(">=", "==") for each in wanted)], check=True
    )
    tests = ["tests/unit", "tests/test_plugin.py", "tests/test_released.py", "tests/test_reports.py"]
    subprocess.run([python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests], cwd=TOP, check=True)
    (tmp_path / "a.mlir").write_text(SWAPPED)
    in_docker = [python, "-m", "endiff", "check", "a.mlir", "--runtime", "docker"]
    assert subprocess.run(in_docker, cwd=tmp_path).returncode == 1
