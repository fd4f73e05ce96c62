"""Aliases, abbreviations and ambiguous place names that GeoNames does not provide."""


def _map_aliases(names: str, region: str) -> dict[str, str]:
    return dict.fromkeys(names.split(", "), region)


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


REGION_ALIASES = {
    **_map_aliases("usa, us, america, united states of america, new england, midwest", "US"),
    **_map_aliases("uk, england, scotland, wales, northern ireland, great britain, britain", "GB"),
    **_map_aliases("ontario, quebec, alberta, british columbia, manitoba, saskatchewan", "CA"),
    **_map_aliases("nova scotia, new brunswick, newfoundland", "CA"),
    **_map_aliases("new south wales, nsw, queensland", "AU"),
    **_map_aliases("netherlands, nederland", "NL"),
    **_map_aliases("korea, republic of korea", "KR"),
    **{"uae": "AE", "deutschland": "DE", "espana": "ES", "brasil": "BR", "italia": "IT"},
    **{"turkiye": "TR", "czech republic": "CZ", "washington": "US"},
    **_map_aliases("nyc, new york state, manhattan, long island, bronx", "US-NY"),
    **_map_aliases(
        "sf, socal, norcal, cali, bay area, silicon valley, san fran, hollywood", "US-CA"
    ),
    **_map_aliases("washington dc, dc", "US-DC"),
    **_map_aliases("dfw, atx", "US-TX"),
    **{"philly": "US-PA", "vegas": "US-NV", "atl": "US-GA", "nola": "US-LA", "pdx": "US-OR"},
    **{"washington state": "US-WA", "twin cities": "US-MN", "cape cod": "US-MA"},
    **{"chicagoland": "US-IL", "bangalore": "IN", "bombay": "IN"},
}
"""The region code of each normalized alias: a country's code, or ``US-`` and a state's."""

WORD_ABBREVIATIONS = {"saint": "St", "ft": "Fort"}

PROVINCE_CODES = ("on", "bc", "ab", "qc", "mb", "sk", "ns", "nb")
"""Canadian provinces. They are accepted only after the name of a Canadian city."""

AMBIGUOUS_NAMES = _parse_words(
    """georgia jersey jordan chad nice reading mobile split bath independence surprise paradise
    enterprise aurora victoria orange male van man mary hope concord centennial central metro
    university college airport downtown delta sale union liberty eden commonwealth springs
    centurion bar pest salt columbia santa best worms halle forest imperial midland thornton
    warren sunrise tyler allen irving gilbert chandler vaughan kent mercedes elizabeth nancy
    batman mango"""
) | {"st petersburg"}
"""Place names that are also common words or first names, or that name two places."""

AMBIGUOUS_CODES = _parse_words(
    """al am co de hi id in is it la ma me mo my no oh ok on or pa so to us"""
)
"""Two-letter codes that are also words."""

MODIFIER_WORDS = _parse_words(
    """north south east west northern southern eastern western northeast northwest southeast
    southwest southeastern central upstate greater metro area bay downtown suburbs county region
    of the in from near based living live sunny beautiful mostly currently usually"""
)
"""Words that may precede or follow a place name without changing its region."""
