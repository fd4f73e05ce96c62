import polars as pl
import pytest

from ewom_core.analyses.brands.gazetteer import Gazetteer, resolve_locations
from ewom_core.analyses.brands.map_plots import OUTLINES_PATH, plot_region_map
from ewom_core.analyses.brands.regions import aggregate_by_region, describe_regional_differences

PLACES_BY_REGION = {
    "Texas": ["Austin, TX", "houston", "Paris, Texas", "Paris TX", "Smallville, TX, USA", "ATX"],
    "New York": ["NYC", "ny", "Greater New York City Area", "iPhone: 40.7143,-74.0060"],
    "District of Columbia": ["Washington, D.C.", "washington dc"],
    "Washington": ["Vancouver, WA", "Seattle, Washington"],
    "Georgia": ["Atlanta, Georgia", "Savannah GA"],
    "Indiana": ["Gary, IN", "Indianapolis"],
    "Louisiana": ["new orleans, la"],
    "New Mexico": ["Santa Fe, New Mexico", "new mexico"],
    "West Virginia": ["West Virginia", "Charleston, West Virginia"],
    "California": ["Ontario, CA", "Beverly Hills, CA 90210"],
    "United States": ["USA", "Washington", "LA / NYC", "Boston | Chicago"],
    "Canada": ["Toronto, CA", "London, ON", "Montréal", "London, Ontario"],
    "India": ["Mumbai, IN"],
    "Germany": ["Berlin, DE", "Deutschland"],
    "France": ["Paris", "Nice, France"],
    "United Kingdom": ["London", "north of England"],
    None: [
        *("Earth", "home", "LA", "IN", "CA", "me", "ok"),
        *("Georgia", "Nice", "Mobile", "Springfield"),
        *("follow me", "FOLLOW ME", "hi, ok", "South America", "Latin America", "come with us"),
        *("Paris / Tokyo", "0.000,0.000", "🌍", ",", "", "x" * 5000),
    ],
}


@pytest.mark.parametrize("region", PLACES_BY_REGION)
def test_free_text_places_resolve_to_region(region):
    table = resolve_locations(pl.Series([*PLACES_BY_REGION[region], "a", "b", "c"]))
    resolved = dict(table.select("place", pl.coalesce("state", "country")).rows())
    assert {place: resolved[place] for place in PLACES_BY_REGION[region]} == dict.fromkeys(
        PLACES_BY_REGION[region], region
    )


def test_column_of_codes_disambiguates_ca():
    assert resolve_locations(pl.Series(["ca", "de", "fr", "gb"]))["country"][0] == "Canada"
    assert resolve_locations(pl.Series(["CA", "DE", "NY", "TX"]))["state"][0] == "California"


def test_outline_names_match_gazetteer():
    gazetteer, outlines = (
        Gazetteer(),
        set(pl.read_parquet(OUTLINES_PATH).select("level", "region").rows()),
    )
    assert {("state", name) for name in gazetteer.states.values()} <= outlines
    assert {
        ("country", gazetteer.countries[code]) for code in ("US", "GB", "NL", "SG", "RU")
    } <= outlines


def test_region_with_too_few_posts_or_authors_is_not_ranked(create_mentions):
    places = ["Texas"] * 40 + ["Ohio"] * 40 + ["Utah"] * 5 + ["Maine"] * 40 + ["Earth"] * 25
    mentions = create_mentions(
        place=places,
        label=["negative" if place == "Texas" else "positive" for place in places],
        author=["same" if place == "Maine" else f"a{index}" for index, place in enumerate(places)],
    )
    regions = aggregate_by_region(mentions, None)
    ranks = dict(regions.table.select("region", "rank").rows())
    assert ranks == {"Ohio": 1, "Texas": 2, "Utah": None, "Maine": None}
    assert "83% were resolved" in regions.coverage
    assert "Texas (−200 points)" in describe_regional_differences(regions, mentions.brands[0]).text
    figure = plot_region_map(regions.table, "state", 0.0)
    # Geo traces would fetch their outlines from the network.
    assert {trace.type for trace in figure.data} == {"scatter"}
    assert [trace.text[:8] for trace in figure.data if trace.text] == ["<b>Ohio<", "<b>Texas"]
