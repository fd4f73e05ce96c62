"""Normalization of tickers, and extraction of subjects from texts and file names."""

import calendar
import difflib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from ewom_core.data.instruments import parse_instrument
from ewom_core.data.readers.archives import get_file_stem
from ewom_core.text.normalization import CASHTAG_PATTERN, URL_PATTERN

TICKER_PATTERN = (
    r"(?:[A-Z]{1,5}|\^[A-Z0-9.-]{1,10}|[A-Z0-9]{2,10}USDT|[A-Z0-9]{1,10}[.=/-][A-Z]{1,4})"
)

SUBJECT_SEPARATOR = "\x1f"

# Tickers that are also common words or traders' slang count only with their dollar sign.
_AMBIGUOUS_TICKERS = frozenset(
    """AI ALL AM AN ANY ARE AT ATH BE BIG BY CAN CEO DD DO EOD EPS ETF EV FOR FUN GO GOOD HAS HE IMO
    IPO IT LOVE LOW ME NEW NEXT NOW OK ON ONE OPEN OR OUT PM REAL RT RUN SEE SO TV TWO UK UP US USA
    WELL YOLO YOU""".split()  # noqa: SIM905
)
_FILE_NAME_STOP_WORDS = frozenset(
    """CLOSE COM CSV DAILY DATA DOWNLOAD EXPORT FILE HISTORICAL HISTORY INPUT MONTHLY NASDAQ NEWS
    NYSE OHLC OHLCV POSTS PRICE PRICES PX QUOTES STOCK STOCKS STOCKTWITS TABLE TEST TWEETS USD
    WEEKLY YAHOO""".split()  # noqa: SIM905
)
_FILE_NAME_TICKER_PATTERN = r"\^?[A-Z][A-Z0-9]{0,5}([.=-][A-Z]{1,3})?|[0-9]{4,6}[.][A-Z]{1,2}"
# India's exchanges write a share series after the symbol.
_SERIES_SUFFIX_PATTERN = re.compile(r"([A-Z][A-Z0-9&]+)[-_](?:EQ|BE)(?![A-Za-z])")
_COIN_PAIR_CASHTAG_PATTERN = r"\B\$[A-Za-z]{3,5}(?:USDT?|usdt?)\b"


def normalize_ticker(text: pl.Expr) -> pl.Expr:
    """Normalize ``text``: ``$brk.b`` and ``BRK/B`` give ``BRK-B``, while ``VOD.L`` is unchanged."""
    upper = text.str.strip_chars().str.strip_prefix("$").str.to_uppercase()
    return upper.str.replace(r"^([A-Z]{1,5})[./ ]([ABC])$", "$1-$2")


def normalize_ticker_list(names: Sequence[str]) -> list[str]:
    """Return the canonical symbol of each of ``names``: ``BTC.X`` gives ``BTC-USD``."""
    return [parse_instrument(name).symbol for name in names]


def _to_canonical_symbols(tickers: pl.Expr) -> pl.Expr:
    """Return the lists ``tickers`` with their canonical symbols, parsing each spelling once."""

    def replace_spellings(lists: pl.Series) -> pl.Series:
        names = lists.explode(empty_as_null=True).drop_nulls().unique().to_list()
        pairs = zip(names, normalize_ticker_list(names), strict=True)
        changes = {name: symbol for name, symbol in pairs if name != symbol}
        return lists.list.eval(pl.element().replace(changes)) if changes else lists

    return tickers.map_batches(
        replace_spellings, return_dtype=pl.List(pl.String), is_elementwise=True
    )


def build_canonical_symbols(names: Sequence[str], *, is_prices: bool) -> dict[str, str]:
    """Return the canonical symbol of each of the tickers ``names`` that is spelled otherwise.

    With ``is_prices``, two series of one asset, such as BTCUSDT and BTC-USD, are not merged.
    """
    symbols = normalize_ticker_list(names)
    counts = Counter(symbols)
    return {
        name: symbol
        for name, symbol in zip(names, symbols, strict=True)
        if symbol != name.upper() and not (is_prices and counts[symbol] > 1)
    }


def normalize_known_subjects(names: Iterable[str]) -> list[str]:
    """Return the distinct ``names``, sorted, with tickers normalized. Mixed case marks a brand."""
    distinct = [name for name in set(names) if name]
    pairs = zip(distinct, normalize_ticker_list(distinct), strict=True)
    return sorted(
        {
            ticker
            if name in (name.upper(), name.lower()) and re.fullmatch(TICKER_PATTERN, ticker)
            else name
            for name, ticker in pairs
        }
    )


def is_ticker_list(names: Sequence[str]) -> bool:
    """Return whether at least 80% of ``names`` have the form of a ticker."""
    is_ticker = [name.startswith("$") or bool(re.fullmatch(TICKER_PATTERN, name)) for name in names]
    return bool(names) and sum(is_ticker) >= 0.8 * len(names)


def is_ticker_heading(column: str) -> bool:
    """Return whether the heading ``column`` says that its cells are tickers."""
    return bool(re.search("ticker|symbol|cashtag", column.lower()))


def normalize_subject_spellings(
    counts: pl.DataFrame, *, column: str, is_stock_data: bool, known_subjects: Sequence[str]
) -> pl.DataFrame:
    """Return each ``subject`` of ``counts`` with its ``spelling``: the ticker or the most frequent.

    With ``is_stock_data``, a short lower-case name is also a ticker. “Apple” is one only if
    ``column`` is named ticker or symbol. A cell of such a column may list several, which are joined
    by ``SUBJECT_SEPARATOR``.
    """
    name = pl.col("subject")
    symbol = normalize_ticker(name)
    if is_ticker_heading(column):
        listed = name.str.replace_all(r" +\$", ",").str.extract_all(r"""[^,;|\[\]"']+""")
        tickers = listed.list.eval(normalize_ticker(pl.element())).list.filter(pl.element() != "")
        return counts.select(
            name, spelling=tickers.list.unique(maintain_order=True).list.join(SUBJECT_SEPARATOR)
        )
    upper_case = name == name.str.to_uppercase()
    lower = (name == name.str.to_lowercase()) & (upper_case.any().over(symbol) | is_stock_data)
    is_ticker = symbol.str.contains(f"^{TICKER_PATTERN}$") & (
        name.str.starts_with("$") | symbol.is_in(list(known_subjects)) | upper_case | lower
    )
    spelling = pl.col("spelling")
    return (
        counts.sort("len", "subject", descending=[True, False])
        .with_columns(spelling=pl.when(is_ticker).then(symbol).otherwise(name))
        .select(name, spelling.first().over(spelling.str.to_lowercase()))
    )


def extract_cashtags(text: pl.Expr) -> pl.Expr:
    """Return the list of normalized tickers that ``text`` writes with a dollar sign."""
    # "$AAPL.The" and "$TSLA-led" are a ticker and then a word.
    tag = pl.element().str.replace(r"-[A-Za-z]{2,}$|\.(?:[A-Z]?[a-z]{2,}|[A-Z][a-z])$", "")
    crypto = pl.element().str.contains(r"(?i)-(usd|eur)$")
    clean = normalize_ticker(pl.when(crypto).then(pl.element()).otherwise(tag))
    tags = text.str.extract_all(f"{CASHTAG_PATTERN}|{_COIN_PAIR_CASHTAG_PATTERN}")
    return _to_canonical_symbols(tags.list.eval(clean))


def extract_mentioned_subjects(
    text: pl.Expr, *, names: Mapping[str, Sequence[str]], known_subjects: Sequence[str]
) -> pl.Expr:
    """Return the list of subjects that ``text`` mentions.

    These are the subjects of ``names``, matched by any alias. If ``names`` is empty, they are the
    cashtags and the unambiguous ``known_subjects``. ``$VOD`` means a known ``VOD.L``.
    """
    if names:
        candidates = [
            pl.when(text.str.contains(_build_word_pattern([subject, *aliases]))).then(
                pl.lit(subject)
            )
            for subject, aliases in names.items()
        ]
        return pl.concat_list(candidates).list.drop_nulls()
    tags = extract_cashtags(text)
    symbol_by_base = _index_by_base_symbol(known_subjects)
    if unprefixed := [
        name
        for name in (*known_subjects, *symbol_by_base)
        if len(name) > 1 and name not in _AMBIGUOUS_TICKERS
    ]:
        longest_first = sorted(map(pl.escape_regex, unprefixed), key=len, reverse=True)
        words = "|".join(longest_first).replace(r"\-", "[.-]")
        unprefixed_mentions = text.str.replace_all(URL_PATTERN, " ").str.extract_all(
            rf"(?-u:\b)(?:{words})(?-u:\b)"
        )
        tags = pl.concat_list(tags, unprefixed_mentions.list.eval(normalize_ticker(pl.element())))
    if symbol_by_base:
        tags = tags.list.eval(pl.element().replace(symbol_by_base))
    return tags.list.unique(maintain_order=True)


def _index_by_base_symbol(symbols: Sequence[str]) -> dict[str, str]:
    """Return each of ``symbols`` by its base, VOD for VOD.L, unless another shares that base."""
    bases = [parse_instrument(symbol).base_symbol for symbol in symbols]
    counts = Counter(bases)
    return {
        base: symbol
        for base, symbol in zip(bases, symbols, strict=True)
        if counts[base] == 1 and base != symbol.upper() and not base.isdigit()
    }


def _build_word_pattern(words: Sequence[str]) -> str:
    escaped = "|".join(pl.escape_regex(word.strip()) for word in words if word.strip())
    return rf"(?i)(?:^|\W)(?:{escaped})(?:\W|$)"


def infer_subjects_from_file_names(
    names: Sequence[str], *, known_subjects: Sequence[str], is_prices: bool, default: str
) -> dict[str, str]:
    """Return a subject for each of the file ``names``: a ticker in it, or else its stem.

    Files whose names differ only by date share a subject, which is ``default`` if no text remains.
    """
    stems = select_informative_stems(names, known_subjects)
    tickers = {
        name: find_ticker_in_file_name(text, known_subjects, is_prices=is_prices)
        for name, text in stems.items()
    }
    if any(tickers.values()):
        return {name: tickers[name] or stems[name] for name in names}
    undated_stems = set(map(_strip_date_tokens, stems.values()))
    if len(undated_stems) > 1:
        return stems
    if (
        is_prices and len(known_subjects) == 1
    ):  # Prices that name no stock are those of the posts' only one.
        return dict.fromkeys(names, known_subjects[0])
    return stems if len(names) == 1 else dict.fromkeys(names, undated_stems.pop() or default)


def select_informative_stems(names: Sequence[str], known_subjects: Sequence[str]) -> dict[str, str]:
    """Return the stem of each of ``names``, or its parent's if all are like Jan or Sheet2."""
    stems = {name: get_file_stem(name) for name in names}
    if len(names) == 1 or any(
        _strip_date_tokens(text) or text in known_subjects for text in stems.values()
    ):
        return stems
    return {name: get_file_stem(name.rpartition("/")[0]) for name in names}


def _strip_date_tokens(text: str) -> str:
    months = "|".join(calendar.month_name[1:] + calendar.month_abbr[1:])
    period = rf"(?i)(?<![a-z])(?:{months}|sept|q|sheet|page|week)(?![a-z])|[0-9]"
    return re.sub(r"[\W_]+", " ", re.sub(period, " ", text)).strip()


def _is_upper_case_ticker(token: str) -> bool:
    """Return whether ``token`` is a short ticker, or a long one with an exchange or a currency."""
    instrument = parse_instrument(token)
    is_qualified = instrument.base_symbol != instrument.symbol
    return bool(
        re.fullmatch(_FILE_NAME_TICKER_PATTERN, token)
        or (is_qualified and re.fullmatch("[A-Z0-9&.-]+", token))
    )


def find_ticker_in_file_name(
    text: str, known_subjects: Sequence[str], *, is_prices: bool
) -> str | None:
    """Return the ticker in the stem ``text``, such as TSLA in ``nasdaq_com_TSLA``, or None.

    ``known_subjects`` are preferred. Unless ``is_prices``, the stem may have no other informative
    word.
    """
    if is_prices and (series := _SERIES_SUFFIX_PATTERN.search(text)):
        return series[1]
    tokens = [text, *re.split(r"[\s_()]+", text), *re.split(r"[\W_]+", text)]
    words = {
        token: ticker
        for token, ticker in zip(tokens, normalize_ticker_list(tokens), strict=True)
        if ticker not in _FILE_NAME_STOP_WORDS
    }
    informative_tokens = [
        token
        for token in re.split(r"[\s_()]+|-(?=\w{3})", text)
        if re.search(r"[^\W\d]", token) and token in words
    ]
    if not is_prices and len(informative_tokens) != 1:
        return None
    upper_case = [ticker for token, ticker in words.items() if _is_upper_case_ticker(token)]
    matches = [
        ticker
        for token, ticker in words.items()
        if ticker in known_subjects and (len(ticker) > 2 or token in (ticker, text))
    ]
    if (
        candidates := [ticker for ticker in matches if ticker in upper_case]
        or matches
        or upper_case
    ):
        return candidates[0]
    if len(informative_tokens) != 1 or not re.fullmatch(
        TICKER_PATTERN, word := words[informative_tokens[0]]
    ):
        return None
    # A lone short word is a ticker in lower case, or a company's name: "spy", "tesla".
    allow_fuzzy = len(word) > 4 and (is_prices or len(known_subjects) == 1)
    close_matches = (
        difflib.get_close_matches(word, known_subjects, cutoff=0.65) if allow_fuzzy else []
    )
    return next(iter(close_matches), word if is_prices else None)
