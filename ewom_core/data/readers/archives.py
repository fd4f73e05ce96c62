"""Expansion of paths, directories, uploads and archives into uncompressed files."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from ewom_core.data import limits
from ewom_core.data.dataset import Upload
from ewom_core.data.limits import MB
from ewom_core.data.readers.temporary_storage import TemporaryStorage
from ewom_core.errors import InvalidInputError

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".js", ".xml"),
    *(".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
)
DECOMPRESSION_ERRORS = (
    EOFError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)


def _open_zstd(compressed: IO[bytes]) -> IO[bytes]:
    # Reddit's dumps use the format's maximum window size.
    decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
    return decompressor.stream_reader(compressed, read_across_frames=True, closefd=False)


_OPENER_BY_MAGIC_BYTES: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
    (b"\x28\xb5\x2f\xfd",): _open_zstd,
}


@dataclass(frozen=True, slots=True)
class InputFile:
    """An uncompressed file at ``path``. Messages refer to it as ``name``."""

    name: str
    path: Path

    def read_prefix(self, size: int) -> bytes:
        """Return the first ``size`` bytes."""
        with self.path.open("rb") as stream:
            return stream.read(size)


def get_file_stem(name: str) -> str:
    """Return ``name`` without directory and format suffixes: ``a/BRK.B.csv.gz`` gives ``BRK.B``."""
    path = PurePosixPath(name)
    while path.suffix.lower() in COMPRESSED_SUFFIXES + TABLE_SUFFIXES:
        path = path.with_suffix("")
    return path.name


def iter_input_files(source: Path | Upload, storage: TemporaryStorage) -> Iterator[InputFile]:
    """Yield the table files in ``source``, sorted by name and decompressed into ``storage``.

    Raises ``InvalidInputError`` if it is missing, holds no table or exceeds a limit.
    """
    if isinstance(source, Upload):
        if len(source.content) > limits.MAX_UPLOAD_BYTES:
            raise InvalidInputError(
                f"{source.name} exceeds the upload limit of {limits.MAX_UPLOAD_BYTES // MB} MB. "
                "Compress it, split it, or give its path to the ewom command."
            )
        file = InputFile(source.name, storage.allocate_file_path())
        file.path.write_bytes(source.content)
        yield from _decompress_file(file, storage, max_bytes=limits.MAX_UNCOMPRESSED_UPLOAD_BYTES)
    elif source.is_dir():
        names = [path.relative_to(source).as_posix() for path in source.rglob("*")]
        for name in _select_table_files(
            [name for name in names if (source / name).is_file()], source.name
        ):
            yield from _decompress_file(InputFile(name, source / name), storage)
    elif source.is_file():
        yield from _decompress_file(InputFile(source.name, source), storage)
    elif source.exists():  # A pipe can be read only once.
        with source.open("rb") as pipe:
            yield from iter_input_files(
                Upload(source.name, pipe.read(limits.MAX_UPLOAD_BYTES + 1)), storage
            )
    else:
        raise InvalidInputError(f"There is no file or folder at {source}. Check the path.")


def _select_table_files(names: list[str], container: str) -> list[str]:
    """Return the sorted ``names`` that have a table or compression suffix.

    Hidden paths, ``__MACOSX``, Office lock files, READMEs and licenses are skipped. If there are X
    (Twitter) post files (``tweet.js``, ``tweets.js`` or their ``-part`` files), only those are
    returned.

    Raises ``InvalidInputError``, naming the directory or archive ``container``, if there is no
    table or there are over ``limits.MAX_FILE_COUNT``, counted before the X selection.
    """

    def is_table(path: PurePosixPath) -> bool:
        is_hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
        is_documentation = path.stem.lower() in ("readme", "license", "licence")
        return path.suffix.lower() in TABLE_SUFFIXES + COMPRESSED_SUFFIXES and not (
            is_hidden or is_documentation
        )

    tables = sorted(name for name in names if is_table(PurePosixPath(name)))
    if not tables:
        raise InvalidInputError(f"{container} holds no CSV, Excel, JSON or Parquet file.")
    if len(tables) > limits.MAX_FILE_COUNT:
        raise InvalidInputError(
            f"{container} holds over {limits.MAX_FILE_COUNT:,} files. Join or split them first."
        )
    # An X archive holds about a hundred other lists besides the posts.
    posts = [
        name for name in tables if get_file_stem(name).split("-part")[0] in ("tweet", "tweets")
    ]
    return [name for name in posts if name.endswith(".js")] or tables


def _decompress_file(
    file: InputFile, storage: TemporaryStorage, *, max_bytes: float = float("inf")
) -> Iterator[InputFile]:
    """Yield ``file`` decompressed into ``storage``, its tables if a zip, or else ``file`` itself.

    The format is detected from magic bytes. Raises ``InvalidInputError`` if the output exceeds
    ``max_bytes`` or the compression ratio limit.
    """
    magic = file.read_prefix(8)
    opener = next(
        (
            candidate
            for prefixes, candidate in _OPENER_BY_MAGIC_BYTES.items()
            if magic.startswith(prefixes)
        ),
        None,
    )
    if opener:
        output_file = InputFile(file.name, storage.allocate_file_path())
        with file.path.open("rb") as compressed, opener(compressed) as stream:
            _copy_stream(
                stream,
                output_file,
                lambda size: validate_uncompressed_size(
                    file.name, size, compressed.tell(), max_bytes
                ),
            )
        yield output_file
    elif magic.startswith(b"PK\x03\x04"):
        yield from _extract_zip_members(file, storage, max_bytes)
    else:
        yield file


def _extract_zip_members(
    file: InputFile, storage: TemporaryStorage, max_bytes: float
) -> Iterator[InputFile]:
    """Yield the tables of the zip ``file``, extracted into ``storage``, or ``file`` if a workbook.

    Raises ``InvalidInputError`` if it is encrypted, or exceeds ``max_bytes`` or the ratio limit.
    """
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
        if any(member.flag_bits & 1 for member in members):
            raise InvalidInputError(f"{file.name} is password-protected. Unzip it first.")
        # zipfile never reads more than the declared size, so the declaration is reliable.
        declared_bytes = sum(member.file_size for member in members)
        validate_uncompressed_size(file.name, declared_bytes, file.path.stat().st_size, max_bytes)
        if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            yield file  # A workbook.
            return
        for name in _select_table_files(archive.namelist(), file.name):
            output_file = InputFile(name, storage.allocate_file_path())
            with archive.open(name) as stream:
                _copy_stream(stream, output_file, lambda size: None)
            yield output_file


def _copy_stream(
    stream: IO[bytes] | io.BufferedIOBase, target: InputFile, validate_size: Callable[[int], None]
) -> None:
    """Write ``stream`` to ``target``, passing the byte total to ``validate_size`` after each MB."""
    with target.path.open("wb") as output:
        while block := stream.read(MB):
            output.write(block)
            validate_size(output.tell())


def validate_uncompressed_size(
    name: str, uncompressed_bytes: int, compressed_bytes: int, max_bytes: float = float("inf")
) -> None:
    """Raise ``InvalidInputError`` if the file ``name`` exceeds ``max_bytes`` or the ratio limit."""
    if uncompressed_bytes > max(
        limits.RATIO_CHECK_THRESHOLD_BYTES, compressed_bytes * limits.MAX_COMPRESSION_RATIO
    ):
        raise InvalidInputError(
            f"{name} decompresses to over {limits.MAX_COMPRESSION_RATIO} times its size, which is "
            "the limit. If you trust it, decompress it and load the result as a CSV file."
        )
    if uncompressed_bytes > max_bytes:
        raise InvalidInputError(
            f"{name} decompresses to over {max_bytes / MB:,.0f} MB, the limit for an upload. "
            "Split it, or give its path to the ewom command."
        )
