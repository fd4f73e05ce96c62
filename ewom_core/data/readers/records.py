"""The search for records in a parsed JSON or XML document, and their flattening to cells."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ewom_core.data import limits
from ewom_core.data.column_aliases import ALIASES_BY_ROLE, KNOWN_ALIASES, normalize_column_name
from ewom_core.data.readers.header import DATE_START_PATTERN, detect_header
from ewom_core.data.readers.reposts import join_included_objects
from ewom_core.data.readers.ticker_columns import TICKER_PATTERN

FlatRecord = dict[str, str | None]
type Collection = list[Any] | dict[str, Any]
"""A list of records, or an object whose values are like records or like lists of them."""

UNPARSED_LINE_COLUMN = "ewom_broken"
"""Holds a line of JSON Lines that could not be parsed, such as the last of a truncated file."""

PROSE_MEMBER_PATTERN = (
    r'(?i)(?:text|body|content|comment|message|review|tweet|snippet|feedback)": "[^" ]+ [^" ]+ '
)
"""Matches serialized records that have a text of three or more words, which hashtags do not."""

# The excluded keys may hold counts.
_TEXT_KEYS = frozenset(ALIASES_BY_ROLE["text"]) - {"reviews", "comments", "tweets"}
_COMMON_TEXT_KEYS = ("text", "full_text", "body", "selftext", "content")
"""A record with one of these is a post, so it is not searched for nested records."""
_AMOUNT_KEYS = frozenset((*ALIASES_BY_ROLE["close"], *ALIASES_BY_ROLE["sales"]))
_CONTENT_KEYS = _TEXT_KEYS.union(["title"], ALIASES_BY_ROLE["rating"], _AMOUNT_KEYS)
_RECORD_LIST_KEYS = (
    *("data", "messages", "posts", "reviews", "reviews_data", "children", "items", "results"),
)
_MAX_SEARCH_DEPTH = 4
_SAMPLE_RECORD_COUNT = 20


class UnquotedValue(str):
    """A JSON number or boolean as written, so that no id is rounded."""

    __slots__ = ()


_TEXT_BY_BOOLEAN = {True: UnquotedValue("true"), False: UnquotedValue("false")}


def iter_records(
    node: Any, context: FlatRecord, unread_counts: Counter[str], depth: int = 0
) -> Iterator[FlatRecord]:
    """Yield the records under ``node``, each with the cells of ``context``.

    The fields of wrappers become ``parent.`` columns. Their other collections of posts or prices
    are added to ``unread_counts``, as a record count by key path. Raises ``RecursionError`` if
    ``depth`` exceeds the nesting limit.
    """
    if depth > limits.MAX_NESTING_DEPTH:
        raise RecursionError
    if isinstance(node, list):
        for item in _convert_arrays_to_records(node):
            yield from iter_records(item, context, unread_counts, depth + 1)
    elif not isinstance(node, dict):
        yield {"text": _serialize_cell(node)} | context
    elif _is_post(node):
        yield _flatten_record(node, "", {}, depth) | context
    elif depth <= 1 and (rows := _convert_columnar_to_rows(node)):
        yield from iter_records(rows, context, unread_counts, depth + 2)
    elif depth <= 3 and (collection := _find_collection(node, depth)) is not None:
        if collection is not node:
            context = context | _read_wrapper_fields(node, collection, unread_counts)
        if isinstance(collection, list):
            records = join_included_objects(collection, node.get("includes"))
            yield from iter_records(records, context, unread_counts, depth + 2)
            return
        key_column = _choose_key_column_name(collection)
        for key, value in collection.items():
            key_cell: FlatRecord = {key_column: key} if key_column else {}
            yield from iter_records(value, context | key_cell, unread_counts, depth + 1)
    else:
        yield _flatten_record(node, "", {}, depth) | context or {UNPARSED_LINE_COLUMN: None}


def _is_post(node: dict) -> bool:
    """Return whether ``node`` has a string under a common text key, and no ``columns`` key."""
    for name in _COMMON_TEXT_KEYS:
        if isinstance(node.get(name), str):
            return "columns" not in node
    return False


def _convert_arrays_to_records(items: list[Any]) -> Iterable[Any]:
    """Return ``items`` as records if they are rows of one width, as candles are, else unchanged."""
    if not all(type(row) is list and len(row) == len(items[0]) > 1 for row in items):
        return items
    sample = items[:_SAMPLE_RECORD_COUNT]
    if any(isinstance(cell, dict | list) for row in sample for cell in row):
        return items
    header = detect_header([[_serialize_cell(cell) or "" for cell in row] for row in sample])
    if not header.known_alias_count or header.first_data_row > 1:
        return items
    return (dict(zip(header.names, row, strict=False)) for row in items[header.first_data_row :])


def _convert_columnar_to_rows(node: dict) -> list[Any]:
    """Return the rows of a table stored by column, as pandas does by default, or else none."""
    columns = list(node.values())
    if isinstance(node.get("columns"), list) and isinstance(node.get("data"), list):
        names, rows = node["columns"], [row for row in node["data"] if isinstance(row, list)]
        index = node.get("index")
        if isinstance(index, list) and _are_dates(index) and not _has_date_alias(names):
            names = ["date", *names]
            rows = [[label, *row] for label, row in zip(index, rows, strict=False)]
    elif all(isinstance(column, dict) and "0" in column for column in columns):
        names = list(node)
        rows = [[column.get(label) for column in columns] for label in next(iter(columns), ())]
    elif all(
        isinstance(column, dict)
        and _are_dates(column)
        and not isinstance(next(iter(column.values())), dict | list)
        for column in columns
    ):
        names = ["key" if _has_date_alias(node) else "date", *node]
        labels = dict.fromkeys(itertools.chain(*columns))
        rows = [[label, *(column.get(label) for column in columns)] for label in labels]
    elif all(
        isinstance(column, list) and column and not isinstance(column[0], dict | list)
        for column in columns
    ):
        names, rows = list(node), list(map(list, itertools.zip_longest(*columns)))
    else:
        return []
    return [dict(zip(map(str, names), row, strict=False)) for row in rows]


def _find_collection(node: dict, depth: int) -> Collection | None:
    """Return the largest collection in ``node``, or None if ``node`` is itself a record."""
    if depth <= 1 and _is_keyed_collection(node, any_keys=not depth):
        return node
    level = [node]
    for _ in range(_MAX_SEARCH_DEPTH):
        items = [item for parent in level for item in parent.items()]
        scalar_keys = {
            normalize_column_name(name)
            for name, value in items
            if not isinstance(value, dict | list)
        }
        named_lists = [
            value for name, value in items if type(value) is list and name in _RECORD_LIST_KEYS
        ]
        # Beside a list of records, a "message" is the service's status line.
        if scalar_keys & _TEXT_KEYS - ({"message"} if named_lists else set()):
            return None
        # Inside a list, only text marks records: a rating-only review has lists of its own.
        marker_keys = _TEXT_KEYS if depth else _CONTENT_KEYS
        collections = [
            value
            for name, value in items
            if (
                _is_record_list(value)
                and (name in _RECORD_LIST_KEYS or marker_keys & _list_normalized_keys(value[0]))
            )
            or (type(value) is list and not depth and _is_array_table(value))
            or (
                type(value) is dict
                and not scalar_keys & _CONTENT_KEYS - {"title"}
                and _is_keyed_collection(value, any_keys=not depth)
            )
        ]
        if collections or ([] in named_lists and not scalar_keys & _CONTENT_KEYS):
            return max(collections, key=_count_records, default=[])
        level = [value for _, value in items if type(value) is dict]
    return None


def _is_record_list(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) is dict


def _is_array_table(items: list[Any]) -> bool:
    return bool(items) and _convert_arrays_to_records(items) is not items


def _is_keyed_collection(node: dict, *, any_keys: bool) -> bool:
    """Return whether the values of ``node`` are like records, or like lists of records.

    Its keys must be dates or numbers, or with ``any_keys``, anything but names of fields.
    """
    if not node or not all(isinstance(value, dict | list) for value in node.values()):
        return False
    if len(node) > 1 and all(key.isdigit() and type(value) is dict for key, value in node.items()):
        return True
    if not _are_dates(node):
        alias_count = sum(normalize_column_name(key) in KNOWN_ALIASES for key in node)
        if not any_keys or alias_count * 2 >= len(node) or node.keys() & _RECORD_LIST_KEYS:
            return False
        if len(node) == 1:  # A single key is a wrapper, unless it is a ticker.
            return all(map(TICKER_PATTERN.fullmatch, node)) and _has_content(*node.values())
    values = list(itertools.islice(filter(None, node.values()), _SAMPLE_RECORD_COUNT))
    records = [value[0] if type(value) is list else value for value in values]
    return (
        len(set(map(type, values))) == 1
        and all(type(record) is dict for record in records)
        and all(_are_alike(records[0], record) for record in records)
        and any(map(_has_content, values))
    )


def _has_content(node: Collection) -> bool:
    """Return whether ``node`` is, or directly holds, a record with a text, rating or amount."""
    children: list[Any] = node if isinstance(node, list) else [node, *node.values()]
    records = (child[0] if _is_record_list(child) else child for child in children)
    return any(
        type(record) is dict and not _CONTENT_KEYS.isdisjoint(map(normalize_column_name, record))
        for record in itertools.islice(records, _SAMPLE_RECORD_COUNT)
    )


def _are_alike(first: dict, second: dict) -> bool:
    """Return whether ``first`` and ``second`` share at least half of the larger one's keys."""
    shared_count = len(first.keys() & second.keys())
    return 2 * shared_count >= max(len(first), len(second)) or (
        _are_dates(first) and _are_dates(second)
    )


def _are_dates(labels: Iterable[Any]) -> bool:
    sample = list(itertools.islice(labels, _SAMPLE_RECORD_COUNT))
    return bool(sample) and all(DATE_START_PATTERN.match(str(label)) for label in sample)


def _has_date_alias(names: Iterable[Any]) -> bool:
    aliases = {*ALIASES_BY_ROLE["date"], *ALIASES_BY_ROLE["time"]}
    return any(normalize_column_name(str(name)) in aliases for name in names)


def _count_records(collection: Collection) -> int:
    if isinstance(collection, list):
        return len(collection)
    return sum(len(value) if type(value) is list else 1 for value in collection.values())


def _get_first_record(collection: Collection) -> dict:
    """Return the first record of ``collection``, or an empty one if it has none."""
    values = collection.values() if type(collection) is dict else collection
    first: Any = next(filter(None, values), {})
    first = first[0] if type(first) is list else first
    return first if type(first) is dict else {}


def _list_normalized_keys(record: dict) -> set[str]:
    return set(map(normalize_column_name, _flatten_record(record, "", {}, 0)))


def _choose_key_column_name(collection: dict[str, Any]) -> str | None:
    """Return the name of the column for the keys of ``collection``, or None for row numbers."""
    record = _get_first_record(collection)
    if _are_dates(collection):
        name = "key" if _has_date_alias(record) else "date"
    elif all(key.isdigit() and len(key) < 8 for key in collection):
        return None
    elif all(TICKER_PATTERN.fullmatch(key) for key in collection) and (
        _are_dates(record)
        or _AMOUNT_KEYS & _list_normalized_keys(record)
        or all(type(value) is list for value in collection.values())
    ):
        name = "ticker"
    else:
        name = "key"
    return f"parent.{name}" if name in record else name


def _read_wrapper_fields(
    wrapper: dict, collection: Collection, unread_counts: Counter[str]
) -> FlatRecord:
    """Return the scalars of ``wrapper`` as cells, and count the records outside ``collection``."""
    fields: FlatRecord = {}
    symbols = set()
    for path, value in _iter_wrapper_values(wrapper, collection, ()):
        if not isinstance(value, dict | list):
            fields[".".join(("parent", *path))] = _serialize_cell(value)
            if value and re.fullmatch(r"(?i)[^a-z]*(symbol|ticker)", path[-1]):
                symbols.add(_serialize_cell(value))
        elif path[0] != "includes" and _holds_posts_or_prices(value):  # X's are only context.
            unread_counts[".".join(path)] += _count_records(value)
    if len(symbols) == 1:
        keys = _list_normalized_keys(_get_first_record(collection))
        if keys & _AMOUNT_KEYS and keys.isdisjoint(ALIASES_BY_ROLE["subject"]):
            fields["ticker"] = symbols.pop()
    return fields


def _iter_wrapper_values(
    node: dict, skipped: Collection, path: Sequence[str]
) -> Iterator[tuple[Sequence[str], Any]]:
    """Yield the key path and value of each scalar and collection in ``node``, but ``skipped``."""
    if len(path) > limits.MAX_NESTING_DEPTH:
        raise RecursionError
    for name, value in node.items():
        if value is skipped:
            continue
        if type(value) is dict and not _is_keyed_collection(value, any_keys=False):
            yield from _iter_wrapper_values(value, skipped, (*path, name))
        else:
            yield (*path, name), value


def _holds_posts_or_prices(collection: Collection) -> bool:
    """Return whether the first records of ``collection`` have prose, or dates and a content key."""
    if not (record := _get_first_record(collection)):
        return False
    values = collection.values() if isinstance(collection, dict) else collection
    sample = _serialize_cell(list(itertools.islice(values, _SAMPLE_RECORD_COUNT))) or ""
    keys = _list_normalized_keys(record)
    is_dated = _has_date_alias(record) or (isinstance(collection, dict) and _are_dates(collection))
    return bool(re.search(PROSE_MEMBER_PATTERN, sample) or (is_dated and keys & _CONTENT_KEYS))


def _flatten_record(node: dict, prefix: str, record: FlatRecord, depth: int) -> FlatRecord:
    """Add the cells of ``node`` to ``record``, with names after ``prefix``, and return it."""
    if depth > limits.MAX_NESTING_DEPTH:
        raise RecursionError
    for name, value in node.items():
        if isinstance(value, str):
            record[prefix + name] = value
        elif type(value) is dict:
            _flatten_record(value, f"{prefix}{name}.", record, depth + 1)
        else:
            record[prefix + name] = _serialize_cell(value)
    return record


def _serialize_cell(value: Any) -> str | None:
    """Return ``value`` as cell text: strings unchanged, containers as JSON, ``[]`` as None.

    Raises ``RecursionError`` if its nesting reaches ``limits.MAX_NESTING_DEPTH``.
    """
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return _TEXT_BY_BOOLEAN[value]
    level = [value]
    for _ in range(limits.MAX_NESTING_DEPTH):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return json.dumps(value, ensure_ascii=False) if value != [] else None
        level = [
            child
            for item in nested
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise RecursionError
