"""The options of the sales forecast."""

from typing import Annotated, Literal, get_args

from ewom_core.options import MODEL_NAMES_HELP, ModelChoice, Option, ScoringOptions

WeekAnchor = Literal["start", "end"]
Seasonality = Literal["difference", "weekday"]

SEASONALITIES: tuple[Seasonality, ...] = get_args(Seasonality)
DEFAULT_FACTOR_COUNT = 4
NO_HOLIDAYS = "none"


class ForecastOptions(ScoringOptions, frozen=True, kw_only=True):
    """The options of ``run_forecast``."""

    model: Annotated[
        ModelChoice | None,
        Option(
            "Sentiment model",
            f"Take tone from the text, with {MODEL_NAMES_HELP}.",
            metavar="NAME",
            default_text="the ratings, else accurate",
        ),
    ] = None
    first: Annotated[
        int | None,
        Option(
            "Only each product's first days or weeks",
            "The number of days or weeks to use, from each product's first sale.",
            key="sales_first",
            ge=1,
            default_text="all",
        ),
    ] = None
    country: Annotated[
        str,
        Option(
            "Holidays of (country code)",
            f"The country whose holidays are features, or {NO_HOLIDAYS}.",
            key="sales_country",
            metavar="CODE",
        ),
    ] = "US"
    week_dated: Annotated[
        WeekAnchor | None,
        Option(
            "A weekly date marks the week's",
            "Whether a weekly date is the start or the end of its week.",
            key="sales_week",
            default_text="the start if a Monday, else the end",
        ),
    ] = None
    what_if: Annotated[
        float,
        Option(
            "Stars added to the latest reviews",
            "Stars added to the latest reviews in the what-if.",
            key="sales_stars",
            ge=-2,
            le=2,
        ),
    ] = 1.0
    factors: Annotated[
        int,
        Option("Sentiment factors, K", "ARSA's K: sentiment factors.", key="sales_k", ge=1, le=12),
    ] = DEFAULT_FACTOR_COUNT
    lags: Annotated[
        int | None,
        Option(
            "Sales lags, p",
            "ARSA's p: periods of past sales.",
            key="sales_p",
            ge=1,
            le=14,
            default_text="7 days or 2 weeks",
        ),
    ] = None
    review_lags: Annotated[
        int, Option("Review lags, q", "ARSA's q: periods of reviews.", key="sales_q", ge=1, le=7)
    ] = 1
    seasonality: Annotated[
        Seasonality | None,
        Option(
            "ARSA's seasonal adjustment",
            "“difference” subtracts last week's growth, as the paper does. “weekday” divides by a "
            "factor for each weekday, and needs a week less of history.",
            key="sales_seasonality",
            default_text="difference, unless the sales are short",
        ),
    ] = None
    forgetting: Annotated[
        float,
        Option(
            "S-PLSA+ forgetting factor, η",
            "The weight that S-PLSA+ keeps on the past at each update.",
            key="sales_eta",
            gt=0,
            le=1,
        ),
    ] = 1.0


def list_holiday_countries() -> list[str]:
    """Return the values of ``country``: ``NO_HOLIDAYS``, then the sorted country codes."""
    import holidays

    return [NO_HOLIDAYS, *sorted(holidays.list_supported_countries(include_aliases=False))]
