import pytest

from ewom_core.demo.datasets import load_demo
from ewom_core.errors import InvalidInputError


@pytest.mark.parametrize(
    ("kind", "roles"),
    [
        ("posts", {"time", "subject", "text", "author", "likes", "label"}),
        ("prices", {"date", "subject", "open", "high", "low", "close", "volume"}),
    ],
)
def test_the_stock_demo_loads_whole_clean_and_labelled_as_simulated(kind, roles):
    dataset = load_demo("stocks")[kind]
    assert dataset.simulated
    assert "simulated" in dataset.name
    assert dataset.roles == {role: role for role in roles}
    assert dataset.audit.rows_kept == dataset.audit.rows_read
    assert not [finding for finding in dataset.audit.findings if finding.affects_results]


def test_an_unknown_demo_lists_the_demos():
    with pytest.raises(InvalidInputError, match="The demos are: stocks"):
        load_demo("stonks")
