import gzip
import hashlib

import pytest

from ewom_core.data.sources import glove
from ewom_core.errors import ServiceError

GZIPPED_VECTORS = gzip.compress(b"2 2\nking 1 1\nqueen 1 0\n")
RELEASE = glove.GloveRelease("tiny", len(GZIPPED_VECTORS), hashlib.md5(GZIPPED_VECTORS).hexdigest())


def test_vectors_are_downloaded_once_and_cached(server):
    server.respond = lambda _: (200, GZIPPED_VECTORS)
    for _ in range(2):
        assert glove.load_glove(RELEASE).words == ["king", "queen"]
    assert server.request_log == ["/tiny/tiny.gz"]


@pytest.mark.parametrize(
    ("status", "body", "message"), [(200, b"<html>Sign in", "checksum"), (404, b"", "error 404")]
)
def test_failed_download_is_not_cached(server, status, body, message):
    server.respond = lambda _: (status, body)
    with pytest.raises(ServiceError, match=message):
        glove.load_glove(RELEASE)
    assert not list(RELEASE.path.parent.iterdir())
