"""The documented input limits. Each is well above what real exports need."""

MB = 1024 * 1024

MAX_UPLOAD_BYTES = 200 * MB
MAX_UNCOMPRESSED_UPLOAD_BYTES = 2048 * MB
MAX_COMPRESSION_RATIO = 200
"""Applies above ``RATIO_CHECK_THRESHOLD_BYTES``. Real tables compress by a factor of 3 to 30."""
RATIO_CHECK_THRESHOLD_BYTES = 32 * MB
MAX_DOCUMENT_BYTES = 200 * MB
"""For one JSON or XML document, which is parsed in memory."""
MAX_SHEET_CELL_COUNT = 30_000_000
MAX_FILE_COUNT = 10_000
MAX_NESTING_DEPTH = 32
MAX_COLUMN_COUNT = 2_000
MAX_TEXT_LENGTH = 100_000
