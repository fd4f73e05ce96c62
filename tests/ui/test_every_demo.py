"""Each page, given another page's demo as the user's data."""

import pytest

from tests.simulations.page_visits import get_demo_sources, iter_page_outcomes, truncate_posts

NEED_PRICES = {"Regression", "What if"}
NEED_DATED_RATINGS = {"Response effect", "Response simulator"}
NEED_SALES = {"Sales forecast"}
NEED_LABELS = {"Feature engineering"}
# The simulator also needs more reviews of one firm than the truncated demos have.
NEED_LONG_HISTORY = {"Response simulator"}

# The pages that cannot answer on the first 400 posts of each demo, and must say why.
REFUSING_PAGES = {
    "stocks": NEED_DATED_RATINGS | NEED_SALES,
    "brands": NEED_PRICES | NEED_DATED_RATINGS | NEED_SALES,
    "responses": NEED_PRICES | NEED_SALES | NEED_LABELS | NEED_LONG_HISTORY,
    "sales": NEED_PRICES | NEED_LABELS,
    "helpfulness": NEED_PRICES | NEED_SALES | NEED_LABELS | NEED_LONG_HISTORY,
    "aspects": NEED_PRICES | NEED_DATED_RATINGS | NEED_SALES | NEED_LABELS | {"Pulse"},
}


@pytest.mark.parametrize("name", REFUSING_PAGES)
def test_each_page_answers_unless_the_demo_lacks_what_it_needs(name):
    sources = truncate_posts(get_demo_sources(name), 400)
    outcomes = dict(iter_page_outcomes(sources, with_tabs=False))
    actual = {title: outcome for title, outcome in outcomes.items() if outcome != "result"}
    assert actual == dict.fromkeys(REFUSING_PAGES[name], "reason")
