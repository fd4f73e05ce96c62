"""Conversion of text files to UTF-8."""

import re
import shutil
from functools import partial

from ewom_core.data.readers.archives import InputFile
from ewom_core.data.readers.temporary_storage import TemporaryStorage

_BLOCK_BYTES = 2**19
# With the other Latin code pages as candidates, chardet reads "£5" as "Ł5".
_CANDIDATE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251"),
    *("mac-roman", "gb18030", "big5hkscs", "cp932", "cp949"),
)


def convert_to_utf8(file: InputFile, storage: TemporaryStorage) -> tuple[InputFile, str]:
    """Return ``file``, or a UTF-8 copy in ``storage``, and the name of its original encoding."""
    with file.path.open("rb") as stream:
        # ASCII is the same in every candidate, and a file may exceed memory.
        blocks = iter(partial(stream.read, _BLOCK_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii()), b"") + next(blocks, b"")
    if not sample:
        return file, "UTF-8"
    import chardet

    detection = chardet.detect(
        sample,
        max_bytes=len(sample),
        include_encodings=_list_candidate_encodings(sample),
        no_match_encoding="utf-8",
    )
    encoding = detection["encoding"] or "utf-8"  # None means binary, which the caller rejects.
    if encoding.lower().startswith("utf-8"):
        return file, "UTF-8"
    converted = InputFile(file.name, storage.allocate_file_path())
    with (
        file.path.open(encoding=encoding, errors="replace", newline="") as text,
        converted.path.open("w", encoding="utf-8", newline="") as output,
    ):
        shutil.copyfileobj(text, output)
    return converted, encoding


def _list_candidate_encodings(sample: bytes) -> list[str]:
    """Return the encodings that chardet may select for ``sample``."""
    # One corrupt byte makes chardet reject UTF-8, although a code page would garble all other text.
    non_ascii = re.sub(r"[\x00-\x7f]+", "", sample[:_BLOCK_BYTES].decode(errors="replace"))
    if 3 * non_ascii.count("\ufffd") < len(non_ascii) and b"\0" not in sample[:100]:
        return ["utf-8"]
    # In a short sample, chardet takes the isolated accents of "déjà vu" for Cyrillic.
    has_cyrillic_word = re.search(rb"[\xc0-\xff]{3}", sample)
    return [name for name in _CANDIDATE_ENCODINGS if name != "cp1251" or has_cyrillic_word]
