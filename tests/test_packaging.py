"""The package as users install it."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def test_requirements_pin_everything_that_the_package_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pinned = (line.partition(" ;")[0].partition("==") for line in lines)
    pins = {canonicalize_name(name): version for name, _, version in pinned}
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    for requirement in map(Requirement, project["dependencies"] + extras):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_the_server_is_private_by_default():
    config = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())
    assert config["server"]["address"] == "127.0.0.1"
    assert config["browser"]["gatherUsageStats"] is False


def test_onnx_runtime_is_kept_from_reporting_to_its_maker(tmp_path):
    # Its uploader is native code. Whenever that starts, it leaves a device id in the home folder.
    code = "import ewom_core, pandas; ewom_core.score(pandas.DataFrame({'text': ['Great crew']}))"
    environment = {"HOME": str(tmp_path), "EWOM_CACHE_DIR": str(tmp_path / "ours")}
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=environment, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["ours"]


@pytest.fixture(scope="module")
def wheel_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(directory.glob("*.whl"))) as wheel:
        wheel.extractall(directory / "site")
    return directory / "site"


def test_the_wheel_holds_the_pages_and_nothing_stray(wheel_directory):
    pages = [path.relative_to(ROOT) for path in (ROOT / "pages").rglob("*.py")]
    app_directory = wheel_directory / "ewom_ui" / "_app"
    files = (path for path in app_directory.rglob("*") if path.is_file())
    assert {path.relative_to(app_directory) for path in files} == {
        Path("app.py"), Path(".streamlit/config.toml"), *pages,
    }  # fmt: skip
    assert sorted(path.name[:8] for path in wheel_directory.iterdir()) == [
        "ewom_cor",
        "ewom_lab",
        "ewom_ui",
    ]


@pytest.mark.parametrize("model", ["accurate", "fast", "bilstm"])
def test_the_wheel_runs_the_main_job_without_the_training_libraries(wheel_directory, model):
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx"]))
import ewom_core.cli.main as cli
assert cli.__file__.startswith({str(wheel_directory)!r})
cli.main("stocks demo:stocks --model {model} --end 2023-02-28 --json".split())
"""
    environment = os.environ | {"PYTHONPATH": str(wheel_directory)}
    run = subprocess.run(
        [sys.executable, "-c", code],
        cwd=wheel_directory.parent,
        env=environment,
        capture_output=True,
    )
    assert run.returncode == 0, run.stderr
    assert len(json.loads(run.stdout)["tables"]["bullishness"]) == 10
