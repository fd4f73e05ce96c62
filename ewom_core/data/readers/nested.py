"""JSON, JSON Lines and XML, whose records are flattened to columns such as ``a.b.c``."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO
from xml.parsers import expat

import polars as pl

from ewom_core.data import limits
from ewom_core.data.dataset import Finding
from ewom_core.data.readers.archives import InputFile
from ewom_core.data.readers.delimited import validate_column_count
from ewom_core.data.readers.header import make_unique_names
from ewom_core.data.readers.json_lines import parse_flat_json_lines
from ewom_core.data.readers.records import (
    PROSE_MEMBER_PATTERN,
    UNPARSED_LINE_COLUMN,
    FlatRecord,
    UnquotedValue,
    iter_records,
)
from ewom_core.data.readers.temporary_storage import TemporaryStorage
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list

_COMMENT_PATTERN = r"(?://|#|```)[^\n]*+"
JSON_START_PATTERN = re.compile(
    rf"(?:\s|{_COMMENT_PATTERN})*+" r'(window\.[\w.]+\s*=\s*)?(?=\{\s*["}]|\[\s*([\[{"\]]|$))'
)
XML_START_PATTERN = re.compile(r"\s*<\?xml")

_BATCH_CELL_COUNT = 1_000_000
_BLOCK_BYTES = 8 * limits.MB
_DECODER = json.JSONDecoder(
    parse_int=UnquotedValue, parse_float=UnquotedValue, parse_constant=UnquotedValue, strict=False
)


@dataclass(frozen=True, slots=True)
class NestedTable:
    """The records of one file, as text. No value of ``unquoted_columns`` was a string."""

    cells: pl.LazyFrame
    unquoted_columns: frozenset[str]
    findings: tuple[Finding, ...]


@dataclass(slots=True)
class _ParserState:
    """What the batches of one file have shown so far."""

    keys: dict[str, None] = field(default_factory=dict)
    text_keys: set[str] = field(default_factory=set)
    """The keys that have had a string or a list."""
    unread_counts: Counter[str] = field(default_factory=Counter)
    """The number of records that did not become rows, by the key path of their list."""


def read_nested(file: InputFile, storage: TemporaryStorage, *, xml: bool) -> NestedTable:
    """Return a row of text cells for each record of ``file``, which is JSON unless ``xml``.

    Raises ``RecursionError`` above the nesting limit, and ``InvalidInputError`` for invalid syntax
    or above another limit.
    """
    state = _ParserState()
    names: list[str] = []
    batches = []
    for batch in _iter_batches(file, state, xml=xml):
        batch.columns = names = make_unique_names(_to_string_series(list(state.keys)).to_list())
        batches.append(storage.materialize_table(batch.lazy()))
    return NestedTable(
        storage.materialize_table(pl.concat(batches or [pl.LazyFrame()], how="diagonal")),
        frozenset(
            name for name, key in zip(names, state.keys, strict=True) if key not in state.text_keys
        ),
        _describe_unread_records(file.name, state.unread_counts),
    )


def _describe_unread_records(name: str, unread_counts: Counter[str]) -> tuple[Finding, ...]:
    """Return a finding that lists ``unread_counts`` by path for the file ``name``, or ``()``."""
    if not unread_counts:
        return ()
    lists = format_list([f'"{path}" ({count:,})' for path, count in unread_counts.most_common()])
    message = (
        f"{name} has further records that are not read as rows, under {lists}. To analyse them, "
        "save them as a file of their own."
    )
    return (Finding("unread_records", 0, message, affects_results=True),)


def _iter_batches(file: InputFile, state: _ParserState, *, xml: bool) -> Iterator[pl.DataFrame]:
    """Yield batches of the records in ``file``, updating ``state``. Each has all keys so far."""
    if xml or not _is_json_lines(file):
        documents = [_parse_xml_document(file)] if xml else _iter_json_documents(file)
        yield from _flatten_documents(documents, state, file.name)
        return
    with file.path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(limits.MAX_DOCUMENT_BYTES):
            if (flat := parse_flat_json_lines(block, state.keys, state.text_keys)) is None:
                lines = _iter_nonblank_lines(io.BytesIO(block))
                yield from _flatten_documents(map(_parse_json_line, lines), state, file.name)
            else:
                state.keys.update(dict.fromkeys(flat.columns))
                yield flat


def _flatten_documents(
    documents: Iterable[Any], state: _ParserState, name: str
) -> Iterator[pl.DataFrame]:
    """Yield the records in ``documents`` as batches of string columns, in ``state.keys`` order.

    ``state`` accumulates keys and unread record counts, so later batches may have more columns.
    ``name`` is the file name for errors.
    """
    records = (
        record
        for document in documents
        for record in iter_records(document, {}, state.unread_counts)
    )
    while batch := list(_iter_batch_records(records, state.keys, name)):
        columns = []
        for key in state.keys:
            values = [record.get(key) for record in batch]
            if key not in state.text_keys and str in map(type, values):
                state.text_keys.add(key)
            columns.append(_to_string_series(values))
            if count := _count_nested_posts(columns[-1]):
                state.unread_counts[key] += count
        yield pl.DataFrame(columns)


def _count_nested_posts(cells: pl.Series) -> int:
    """Return the number of texts in the lists of records among ``cells``, such as replies."""
    record_lists = cells.filter(cells.str.starts_with("[{"))
    return len(record_lists) and int(record_lists.str.count_matches(PROSE_MEMBER_PATTERN).sum())


def _iter_batch_records(
    records: Iterator[FlatRecord], columns: dict[str, None], name: str
) -> Iterator[FlatRecord]:
    """Yield ``records`` until a batch is full, adding new keys to ``columns``."""
    for count, record in enumerate(records, start=1):
        if not record.keys() <= columns.keys():
            columns.update(dict.fromkeys(record))
            validate_column_count(name, len(columns))
        yield record
        if count * len(columns) > _BATCH_CELL_COUNT:
            return


def _to_string_series(values: list[str | None]) -> pl.Series:
    """Return ``values`` as a string series, with lone surrogates replaced by U+FFFD."""
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeError:  # A truncated post may end in a lone surrogate.
        repaired = [
            value and value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            for value in values
        ]
        return pl.Series(repaired, dtype=pl.String)


def _iter_nonblank_lines(stream: BinaryIO) -> Iterator[str]:
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text:
        yield from filter(str.strip, iter(lambda: text.readline(limits.MAX_DOCUMENT_BYTES), ""))


def _is_json_lines(file: InputFile) -> bool:
    """Return whether the first nonblank line of ``file`` is a complete, non-null JSON value."""
    first = next(_iter_nonblank_lines(file.path.open("rb")), "")
    try:
        return len(first) < limits.MAX_DOCUMENT_BYTES and _DECODER.decode(first) is not None
    except json.JSONDecodeError:
        return False


def _parse_json_line(line: str) -> Any:
    """Decode ``line``, or if invalid return its first 500 characters in a one-key record."""
    try:
        return _DECODER.decode(line.rstrip().removesuffix(","))
    except json.JSONDecodeError:
        return {UNPARSED_LINE_COLUMN: line.strip()[:500]}


def _iter_json_documents(file: InputFile) -> Iterator[Any]:
    """Yield each top-level JSON value in ``file``. Raises ``InvalidInputError`` on invalid JSON."""
    text = _read_document_text(file)
    position = start.end() if (start := JSON_START_PATTERN.match(text)) else 0
    separator_pattern = re.compile(rf"(?:[\s,;]|{_COMMENT_PATTERN})*+")
    try:
        while position < len(text):
            document, end = _DECODER.raw_decode(text, position)
            position = end + len(next(separator_pattern.finditer(text, end))[0])
            yield document
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"{file.name} is not valid JSON at line {error.lineno}, character {error.colno}. "
            "It may be truncated: download or export it again."
        ) from error


def _read_document_text(file: InputFile) -> str:
    """Return ``file`` decoded as UTF-8. Raises ``InvalidInputError`` over the document limit."""
    if file.path.stat().st_size > limits.MAX_DOCUMENT_BYTES:
        raise InvalidInputError(
            f"{file.name} is one document of over {limits.MAX_DOCUMENT_BYTES // limits.MB} MB, "
            "which is the limit. Export it as JSON Lines or CSV, which may be any size."
        )
    return file.path.read_text(encoding="utf-8-sig", errors="replace")


def _parse_xml_document(file: InputFile) -> Any:
    """Return the root element as nested dictionaries, with attributes and children as keys."""
    import xmltodict

    def normalize_entry(_: object, key: str, value: Any) -> tuple[str, Any] | None:
        return None if key.startswith("xmlns") else (key.rpartition(":")[2], value or "")

    text = _read_document_text(file).lstrip()
    if "<!ENTITY" in text:
        raise InvalidInputError(
            f"{file.name} defines XML entities, which are not read. Export it as CSV."
        )
    try:
        _validate_xml_depth(text)
        document = xmltodict.parse(
            text,
            disable_entities=True,
            attr_prefix="",
            cdata_key="text",
            postprocessor=normalize_entry,
        )
    except expat.ExpatError as error:
        raise InvalidInputError(
            f"{file.name} is not valid XML ({error}). Export it again."
        ) from error
    return next(iter(document.values()), "")


def _validate_xml_depth(text: str) -> None:
    """Raise ``RecursionError`` above the nesting limit, since xmltodict's memory has no bound."""
    open_tags: list[str] = []

    def push_tag(tag: str, _: object) -> None:
        open_tags.append(tag)
        if len(open_tags) > limits.MAX_NESTING_DEPTH:
            raise RecursionError

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = push_tag, lambda _: open_tags.pop()
    parser.Parse(text, True)
