"""The errors and findings that the clients of web services share."""

from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus

from ewom_core.data.dataset import Dataset, Finding
from ewom_core.errors import ServiceError

TIMEOUT_SECONDS = 15

SERVICE_FINDING_CODES = frozenset(
    {"unknown_tickers", "cached_prices", "feed_incomplete", "feed_empty", "dates_covered"}
)
"""Findings about a download, which reading its table again cannot reproduce."""


class ResourceNotFoundError(ServiceError):
    """The service responded that the requested ticker or app does not exist."""


def build_connection_error(service: str) -> ServiceError:
    """Return the error for an unreachable ``service``."""
    return ServiceError(f"Could not reach {service}. Check the internet connection and try again.")


def build_rate_limit_error(service: str) -> ServiceError:
    """Return the error for a ``service`` that is rate limiting requests."""
    return ServiceError(
        f"{service} is limiting requests from this address. Wait a while and try again."
    )


def build_invalid_response_error(
    service: str, response: str = "a response that could not be read"
) -> ServiceError:
    """Return the error for an unusable reply from ``service``, which ``response`` describes."""
    return ServiceError(
        f"{service} gave {response}. It may be down or have changed; try again later."
    )


def add_findings(dataset: Dataset, findings: Sequence[Finding]) -> Dataset:
    """Return ``dataset`` with ``findings`` at the start of its audit."""
    audit = replace(dataset.audit, findings=(*findings, *dataset.audit.findings))
    return replace(dataset, audit=audit)


def build_http_error(service: str, status: int | None) -> ServiceError:
    """Return the error for the HTTP ``status`` from ``service``. None means no response."""
    if not status:
        return build_connection_error(service)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return build_rate_limit_error(service)
    if status == HTTPStatus.FORBIDDEN:
        return ServiceError(
            f"{service} is blocking requests from this program or address (error 403). "
            "Use another source, or load a file."
        )
    return build_invalid_response_error(service, f"error {status}")


def get_http_status(error: Exception) -> int | None:
    """Return the HTTP status of the response attached to ``error``, or None."""
    return getattr(getattr(error, "response", None), "status_code", None)
