"""Each way to install gives a Shardwise that works away from its checkout."""

import io
import re
import shlex
import shutil
import sys
import tarfile
from importlib import metadata

import pytest

from shardwise.pipelines.runners.shipping import pack
from tests.runners.environments import copy_checkout, run, with_requirements
from tests.runners.jobs import JOBS, outcome
from tests.runners.stores import files_in, put
from tests.support.running import ROOT

pytestmark = pytest.mark.slow

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="module")
def built(checkout, tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("built")
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", shutil.copytree(checkout, folder / "source", True))
    return {"wheel": next(folder.glob("dist/*.whl")), "sdist": next(folder.glob("dist/*.tar.gz"))}


@pytest.fixture
def audits(data, locally, tmp_path):
    """Whether a command audits rightly from a project that has folders with the names of Shardwise's own."""
    project = tmp_path / "project"
    for name in ("transforms", "pipelines"):
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("raise ImportError('this is the package of the user')")

    def check(*command):
        run(*command, *JOBS["audit"], data, "--out", "out", "--fail-on", "never", cwd=project)
        return outcome(project / "out", data) == locally("audit")[1]

    return check


def test_the_wheel(built, audits, tmp_path):
    programs = with_requirements(tmp_path / "environment")
    run(programs / "pip", "install", built["wheel"])
    assert audits(programs / "python", "-m", "shardwise")  # This form puts the working directory first on the path.
    installed = {path.name for path in tmp_path.glob("environment/lib/*/site-packages/*")}
    assert not installed & {"pipelines", "transforms", "tests"}


def test_the_sdist(built, audits, tmp_path):
    programs = with_requirements(tmp_path / "environment")
    run(programs / "pip", "install", built["sdist"])
    assert audits(programs / "shardwise")


def test_a_git_url(checkout, audits, tmp_path):
    repository = shutil.copytree(checkout, tmp_path / "repository", symlinks=True)
    for command in ("init", "add --all", "-c user.name=Test -c user.email=test@localhost commit --message All"):
        run("git", *command.split(), cwd=repository)
    programs = with_requirements(tmp_path / "environment")
    run(programs / "pip", "install", f"git+file://{repository}")
    assert audits(programs / "python", "-m", "shardwise")


def test_the_dockerfile_copies_all_that_its_install_needs(checkout, audits, tmp_path):
    stage = tmp_path / "src"
    stage.mkdir()
    for line in re.findall(r"^COPY (?!--from)(.*) ([^/\s]\S*)$", DOCKERFILE, re.MULTILINE):
        for source in (checkout / name for name in line[0].split()):
            shutil.copytree(source, stage / line[1], True) if source.is_dir() else shutil.copy(source, stage)
    programs = with_requirements(tmp_path / "environment")
    (install,) = re.findall(r"^RUN /opt/shardwise/bin/pip (.*)$", DOCKERFILE, re.MULTILINE)
    run(programs / "pip", *shlex.split(install), cwd=stage)
    shutil.rmtree(stage)
    assert audits(programs / "shardwise")
    assert f"beam_python3.11_sdk:{metadata.version('apache-beam')} " in DOCKERFILE


def test_an_install_ships_the_same_code_as_a_checkout(built, dataflow, gcs, data, tmp_path):
    programs = with_requirements(tmp_path / "environment")
    run(programs / "pip", "install", built["wheel"])
    source = put(f"{gcs}/data", files_in(data))
    run(programs / "shardwise", "audit", source, "--out", f"{gcs}/out", "--no-wait", *dataflow.flags, cwd=tmp_path)
    (shipped,) = (content for name, content in files_in(dataflow.temp_location).items() if name.endswith(".tar.gz"))
    assert code_in(shipped) == code_in(pack(tmp_path, {}).read_bytes())


def code_in(package):
    with tarfile.open(fileobj=io.BytesIO(package)) as archive:
        return {file.name: archive.extractfile(file).read() for file in archive if "/shardwise/" in file.name}
