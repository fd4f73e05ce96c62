"""The rules on which modules may import which, and who may use Streamlit's state."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# The modules at the package's root come before all of these.
LAYERS = "stats text data sentiment analyses teaching demo workspace export api cli".split()  # noqa: SIM905
ANALYSIS_DEPENDENCIES = {
    ("backtest", "stocks"),
    ("simulation", "responses"),
    ("helpfulness", "credibility"),
}


def to_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {
    to_module_name(path): path.read_text("utf-8")
    for package in ("ewom_core", "ewom_ui", "pages", "tests")
    for path in (ROOT / package).rglob("*.py")
}


def iter_imports(source):
    """Yield every imported module, including those inside functions and TYPE_CHECKING blocks."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in SOURCES else node.module for name in names)


IMPORTS = {module: set(iter_imports(source)) for module, source in SOURCES.items()}


def list_imports(importers, imported):
    """Return each pair of a module under ``importers`` and one under ``imported`` that it uses."""
    return [
        (module, target)
        for module, targets in IMPORTS.items()
        for target in targets
        if module.startswith(importers) and target.startswith(imported)
    ]


def get_layer_index(module):
    name = module.split(".")[1]
    return LAYERS.index(name) if name in LAYERS else -1


def test_every_core_package_is_a_layer():
    packages = {path.parent.name for path in (ROOT / "ewom_core").glob("*/__init__.py")}
    assert packages == set(LAYERS)


def test_core_modules_import_only_from_their_own_or_earlier_layers():
    pairs = list_imports("ewom_core.", "ewom_core.")
    assert len(pairs) > 500
    assert [(a, b) for a, b in pairs if get_layer_index(b) > get_layer_index(a)] == []


def test_analyses_import_only_the_analyses_they_extend():
    paths = [
        (module.split("."), target.split("."))
        for module, target in list_imports("ewom_core.analyses.", "ewom_core.analyses.")
    ]
    analyses = {path.parent.name for path in (ROOT / "ewom_core/analyses").glob("*/__init__.py")}
    dependencies = {(a[2], b[2]) for a, b in paths if a[2] != b[2] and b[2] in analyses}
    assert dependencies == ANALYSIS_DEPENDENCIES


def test_there_is_no_import_cycle():
    # The package's __init__ names its lazy exports for type checkers only.
    graph = {module: targets for module, targets in IMPORTS.items() if module != "ewom_core"}
    assert "ewom_core.results" in list(TopologicalSorter(graph).static_order())


@pytest.mark.parametrize(
    ("importers", "forbidden"),
    [
        ("ewom_core", ("streamlit", "ewom_ui")),
        ("ewom_core.export", "ewom_core.analyses"),
        ("tests", "benchmarks"),
    ],
)
def test_package_does_not_import(importers, forbidden):
    assert list_imports(importers, forbidden) == []


def test_dashboard_imports_at_most_70_core_modules():
    targets = {target for _, target in list_imports(("ewom_ui", "pages"), "ewom_core")}
    assert len(targets) <= 70, sorted(targets)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("session_state", "ewom_ui.state"), ("streamlit.runtime", "ewom_ui.streamlit_internals")],
)
def test_one_dashboard_module_uses(text, expected):
    dashboard = (module for module in SOURCES if module.startswith(("ewom_ui", "pages")))
    assert [module for module in dashboard if text in SOURCES[module]] == [expected]


def test_class_names_are_unique():
    names = Counter(
        node.name
        for module, source in SOURCES.items()
        if not module.startswith("tests")
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
