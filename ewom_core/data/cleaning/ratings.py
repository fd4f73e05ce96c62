"""Conversion of ratings on any scale to stars from 1 to 5."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list

RatingScale = tuple[float, float]
FIVE_STAR_SCALE: RatingScale = (1, 5)

_RATING_PATTERN = r"(?i)^(?:rated )?(-?[0-9]+(?:[.,][0-9]+)?)\s*(?:$|%$|/\s*[0-9]+|[a-zé★⭐(-]\D)"
_DENOMINATOR_PATTERN = r"(?i)(?:/|\b(?:of|von|sur))\s*([1-9][0-9]{0,2})\b"
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER_WORD_PATTERN = rf"(?i)^({'|'.join(_NUMBER_WORDS)})(?:[ _-]?stars?)?$"
_HEADING_SCALE_PATTERN = re.compile(
    r"(?i)(?:([01])[ _]?(?:to|[-–])|to|of|[0-9] ?[-–]|[(/])[ _]?(5|7|10|100)\)?$"
)
_MAX_OUTLIER_SHARE = 0.02
_MIN_SEVEN_POINT_COUNT = 30
"""The number of ratings from which the absence of 8, 9 and 10 rules out a 10-point scale."""
_MIN_GROUP_COUNT = 10
"""The number of ratings from which a part of a column shows a scale of its own."""

_VALUE, _COUNT = pl.col("value"), pl.col("len")


@dataclass(frozen=True, slots=True)
class RatingScales:
    """The scales of one column of ratings."""

    default: RatingScale
    is_guess: bool = False
    """Whether ``default`` is not stated, and no rating equals its maximum."""
    by_denominator: Mapping[int, RatingScale] = field(default_factory=dict)
    """The scales of cells such as ``4/5`` whose denominator is not the maximum of ``default``."""
    by_site: Mapping[str, RatingScale] = field(default_factory=dict)
    """The scales of the review sites that do not use ``default``."""

    @property
    def is_mixed(self) -> bool:
        """Whether some ratings are not on the scale ``default``."""
        return bool(self.by_denominator or self.by_site)


def parse_rating(text: pl.Expr) -> pl.Expr:
    """Parse ``text`` such as ``4,5``, ``4/5``, ``4.0 out of 5 stars``, ``FOUR`` or ``★★★★☆``."""
    number = text.cast(pl.Float64, strict=False)
    normalized = pl.when(number.is_null()).then(text).str.normalize("NFKC")
    digits = normalized.str.extract(_RATING_PATTERN).str.replace(",", ".", literal=True)
    star_count = normalized.str.count_matches("[★⭐]").replace(0, None)
    word_value = (
        normalized.str.extract(_NUMBER_WORD_PATTERN)
        .str.to_lowercase()
        .replace_strict(_NUMBER_WORDS, range(1, 11), default=None, return_dtype=pl.Float64)
    )
    return pl.coalesce(number, digits.cast(pl.Float64, strict=False), star_count, word_value)


def _parse_denominator(text: pl.Expr) -> pl.Expr:
    denominator = text.str.extract(_DENOMINATOR_PATTERN).cast(pl.Int64)
    return pl.when(text.str.ends_with("%")).then(100).otherwise(denominator)


def infer_rating_scales(
    cells: pl.LazyFrame, text: pl.Expr, site: pl.Expr, *, column: str, requested: RatingScale | None
) -> RatingScales:
    """Return the scales of the ratings ``text`` in ``cells``, whose review site is ``site``.

    A cell that states its scale has that one. Other cells have the ``requested`` scale, the one
    that the heading ``column`` states, or the smallest standard one that holds all but outliers of
    their site. Raises ``InvalidInputError`` if the ratings fit two scales, or if ``requested`` is
    not increasing.
    """
    if requested and not requested[0] < requested[1]:
        raise InvalidInputError(
            "`rating_scale` must run from its worst value to its best, got "
            f"{requested[0]:g} to {requested[1]:g}.",
            parameter="rating_scale",
        )
    counts = (
        cells.select(text=text, site=site)
        .group_by("text", "site")
        .len()
        .collect()
        .with_columns(value=parse_rating(pl.col("text")), top=_parse_denominator(pl.col("text")))
        .drop_nulls("value")
    )
    stated, unstated = (
        counts.filter(pl.col("top").is_not_null() == is_stated) for is_stated in (True, False)
    )
    by_denominator = {
        top: _build_stated_scale(top, stated.filter(top=top)["value"])
        for top in stated["top"].unique().sort()
    }
    top = max(by_denominator, default=0)
    heading_match = _HEADING_SCALE_PATTERN.search(column)
    by_site: dict[str, RatingScale] = {}
    is_guess = False
    if requested:
        default = requested
    elif top and unstated["len"].sum() < _MIN_GROUP_COUNT and (unstated["value"] <= top).all():
        default = _build_stated_scale(top, pl.concat([stated.filter(top=top), unstated])["value"])
    elif heading_match:
        low, high = heading_match[1], int(heading_match[2])
        default = (int(low), high) if low else _build_stated_scale(high, unstated["value"])
    else:
        default = _infer_scale_from_values(unstated, column)
        by_site = _infer_site_scales(unstated, default, column)
        is_guess = not unstated.is_empty() and float(default[1]) not in unstated["value"]
    by_denominator.pop(int(default[1]), None)
    return RatingScales(default, is_guess, by_denominator, by_site)


def _build_stated_scale(high: int, values: pl.Series) -> RatingScale:
    """Return the scale up to ``high`` whose minimum holds ``values``."""
    if 0.0 in values or high in (1, 100):
        return 0, high
    return 0.5 if high == 5 and 0.5 in values else 1, high


def _compute_share(counts: pl.DataFrame, predicate: pl.Expr) -> float:
    return int(counts.filter(predicate)["len"].sum()) / max(int(counts["len"].sum()), 1)


def _infer_scale_from_values(counts: pl.DataFrame, column: str) -> RatingScale:
    """Return the smallest standard scale that holds all but outliers of the ratings ``counts``."""
    values = counts["value"]
    if (values > 10).any() and values.is_in([0.0, *map(float, range(10, 51, 5))]).all():
        return 10, 50  # Tripadvisor counts ten for each bubble.
    if _compute_share(counts, _VALUE.is_between(10, 100, "right")) >= 0.5:
        return 0, 100
    if _compute_share(counts, _VALUE.is_between(5, 10, "right")) > _MAX_OUTLIER_SHARE:
        if not values.is_in([*map(float, range(1, 8))]).all():
            return _build_stated_scale(10, values)
        if counts["len"].sum() < _MIN_SEVEN_POINT_COUNT:
            raise InvalidInputError(
                f'The ratings in "{column}" reach {max(values):g}, and are too few to tell a '
                "7-point scale from a 10-point one. `rating_scale` must give the worst and the "
                "best rating, such as 1 and 10.",
                parameter="rating_scale",
            )
        return 1, 7
    if _compute_share(counts, _VALUE == 0) > _MAX_OUTLIER_SHARE:
        raise InvalidInputError(
            f'Some ratings in "{column}" are 0, which is the lowest rating on some sites and means '
            "“not rated” on others. `rating_scale` must give the worst and the best rating: 0 and "
            "5 to count them, or 1 and 5 to treat them as missing.",
            parameter="rating_scale",
        )
    return _build_stated_scale(5, values.filter(values != 0))


def _infer_site_scales(
    counts: pl.DataFrame, default: RatingScale, column: str
) -> dict[str, RatingScale]:
    """Return the scales of the sites in ``counts`` whose ratings fit a smaller standard scale."""
    highest = _VALUE.max()
    sites = (
        counts.drop_nulls("site")
        .group_by("site")
        .agg(_COUNT.sum(), top=pl.when(highest <= 5).then(5).when(highest <= 10).then(10))
        .filter(pl.col("top") < default[1])
        .sort("site")
    )
    if (sites["len"] >= _MIN_GROUP_COUNT).any():
        return {
            site: _build_stated_scale(top, counts.filter(site=site)["value"])
            for site, top in sites.select("site", "top").iter_rows()
        }
    if _compute_share(counts, pl.col("site").is_in(sites["site"].implode())) > 0.2:
        raise InvalidInputError(
            f'The ratings in "{column}" run to {default[1]:g}, but the few from '
            f"{format_list(sites['site'].to_list())} fit a smaller scale. Write each rating with "
            "its scale, as in 4/5, or give the `rating_scale` that all of them share.",
            parameter="rating_scale",
        )
    return {}


def rescale_to_stars(text: pl.Expr, site: pl.Expr, scales: RatingScales) -> pl.Expr:
    """Map the ratings ``text`` from ``site`` linearly to 1 to 5, with null outside ``scales``."""
    low, high = (pl.lit(bound, pl.Float64) for bound in scales.default)
    if scales.is_mixed:
        denominator = _parse_denominator(text)
        exceptions = [
            *(
                ((site == name) & denominator.is_null(), scale)
                for name, scale in scales.by_site.items()
            ),
            *((denominator == top, scale) for top, scale in scales.by_denominator.items()),
        ]
        for applies, scale in exceptions:
            low = pl.when(applies).then(scale[0]).otherwise(low)
            high = pl.when(applies).then(scale[1]).otherwise(high)
    value = parse_rating(text)
    return pl.when(value.is_between(low, high)).then(1 + 4 * (value - low) / (high - low))
