"""The manual's links lead somewhere, and its examples on the demos run."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from ewom_core.cli.main import main
from ewom_core.results import Result

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
}
COMMANDS = sorted(
    {line for text in PAGES.values() for line in re.findall(r"^ewom (\w+ demo:.*)", text, re.M)}
)
EXAMPLES = [
    code
    for text in PAGES.values()
    for code in re.findall(r"```python\n(.*?)```", text, re.S)
    if "demo:" in code
]


def test_links_lead_to_files_and_headings():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", text):
            assert (path.parent / target).exists(), f"{path.name}: {target}"
            if heading:
                headings = re.findall(r"^#+ (.+)", (path.parent / target).read_text("utf-8"), re.M)
                assert heading in [
                    re.sub(r"[^\w ]", "", h).lower().replace(" ", "-") for h in headings
                ]


@pytest.mark.parametrize("line", COMMANDS)
def test_commands_run(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = CliRunner().invoke(main, shlex.split(line, comments=True), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.stderr
    assert outcome.stdout
    assert all((tmp_path / name).stat().st_size for name in re.findall(r"-o (\S+)", line))


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_python_examples_print_the_verdicts_of_their_results(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variables = {}
    exec(code, variables)
    output = capsys.readouterr().out
    results = [value for value in variables.values() if isinstance(value, Result)]
    assert results
    for result in results:
        assert result.verdict.effect != "undetermined"
        assert next(iter(result.frames.values())).height
    assert results[0].verdict.text in output
    assert all((tmp_path / name).stat().st_size for name in re.findall(r'"(\w+\.html)"', code))
