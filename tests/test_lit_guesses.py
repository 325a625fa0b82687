"""An empty guess turns a path of the build tree into one of the user's, which a configuration must not destroy."""

import pytest
from endiff.errors import UsageError
from test_lit_configs import PLAIN, RUNS, START
from test_lit_suites import planned

HEAD = START + "import pathlib, shutil, tempfile\n"
# `config.scratch` is a guess. HERE is the project's folder, which holds `models/net.bin`.
DESTROYERS = [
    "shutil.rmtree(config.scratch + 'HERE/models')",
    "shutil.rmtree(os.path.join(config.scratch, 'models'), ignore_errors=True)",
    "shutil.rmtree(os.path.join(config.test_source_root, config.scratch))",
    "os.makedirs(config.scratch + 'HERE/models', exist_ok=True); shutil.rmtree(config.scratch + 'HERE/models')",
    "shutil.rmtree(config.scratch, ignore_errors=True); shutil.rmtree('HERE/models')",
    "os.remove(f'{config.scratch}HERE/models/net.bin')",
    "pathlib.Path(config.scratch, 'models/net.bin').write_text('')",
    "open(config.scratch + 'HERE/models/net.bin', 'a').write('more')",
    "os.truncate(config.scratch + 'HERE/models/net.bin', 0)",
    "shutil.copy(__file__, os.path.join(config.scratch, 'models/net.bin'))",
    "shutil.move(os.path.join(config.scratch, 'models'), config.obj_root)",
    "os.replace(tempfile.mkstemp(dir=config.obj_root)[1], config.scratch + 'HERE/models/net.bin')",
]
HARMLESS = """
shutil.rmtree(config.scratch + '/no-such-folder', ignore_errors=True)
shutil.rmtree(config.scratch, ignore_errors=True)
shutil.rmtree(config.obj_root + '/cache', ignore_errors=True)
open('models/net.bin').read()
open(os.devnull, 'w').close()
open(config.test_source_root + '/Inputs/generated.inc', 'w').write('new')
with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as file:
    os.system(f'touch {folder}/probe')
    os.remove(folder + '/probe')
    file.write(b'probe'), file.flush()
    open(file.name, 'w').close()
"""


@pytest.fixture
def suite(project):
    project.write("models/net.bin", "weights")
    project.write("t/a.mlir", PLAIN)
    yield project
    assert (project.folder / "t/a.mlir").exists()


def weights(suite):
    return (suite.folder / "models/net.bin").read_text()


@pytest.mark.parametrize("line", DESTROYERS)
def test_a_guess_costs_no_file(suite, line):
    suite.write("t/lit.cfg.py", HEAD + line.replace("HERE", str(suite.folder)))
    with pytest.raises(UsageError, match="endiff had to guess"):
        planned("t", lit=True)
    assert weights(suite) == "weights"


@pytest.mark.parametrize("name", ["lit.local.cfg", "lit.site.cfg.py.in"])
def test_the_other_files_of_a_configuration_are_held_to_that_too(suite, name):
    if name.endswith(".in"):
        suite.write("t/lit.cfg.py", HEAD)
    suite.write(f"t/{name}", "import shutil\nshutil.rmtree('models')")
    with pytest.raises(UsageError, match="endiff had to guess"):
        planned("t", lit=True)
    assert weights(suite) == "weights"


def test_a_configuration_may_change_its_own_files(suite):
    suite.write("t/Inputs/generated.inc", "old")
    suite.write("t/lit.cfg.py", HEAD + HARMLESS)
    assert planned("t", lit=True) == ({"t/a.mlir": RUNS}, [])
    assert (suite.folder / "t/Inputs/generated.inc").read_text() == "new"


def test_a_builds_own_site_may_clear_its_build_tree(suite):
    suite.write("build/cache/old", "")
    site = f"config.scratch = '{suite.folder}/build'\nlit_config.load_config(config, '{suite.folder}/t/lit.cfg.py')"
    suite.write("build/test/lit.site.cfg.py", site)
    suite.write("t/lit.cfg.py", HEAD + "shutil.rmtree(config.scratch + '/cache', ignore_errors=True)")
    assert planned("t", lit=True) == ({"t/a.mlir": RUNS}, [])
    assert not (suite.folder / "build/cache").exists()
