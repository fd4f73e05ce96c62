"""Errors that users can act on. Each message states the actual value, the limit and the fix."""

from collections.abc import Collection

from ewom_core.formatting import format_list


class EwomError(Exception):
    """Base class of the errors that pages and commands show as a message, without a traceback.

    ``parameter`` names the option, ``ReadOptions`` field or input table that fixes the error.
    The page and the command append how to set it there, so ``message`` names no flag or page.
    """

    def __init__(self, message: str, *, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter
        self.table_kind: str | None = None
        """The kind of table that was being read, which may have its own reading flags."""


class InvalidInputError(EwomError):
    """A file, option or value cannot be used as given."""


class MissingRoleError(InvalidInputError):
    """The dataset has no column for a role that the analysis requires."""


class InsufficientDataError(EwomError):
    """The dataset is readable, but has too few rows or too little variation."""


class ServiceError(EwomError):
    """A web service is unreachable, or refused the request."""


class MissingExtraError(EwomError):
    """``operation`` requires the libraries of the optional dependency group ``extra``."""

    def __init__(self, operation: str, *, extra: str = "train") -> None:
        super().__init__(
            f"{operation} needs {'the training libraries' if extra == 'train' else 'Dask'}. "
            f'Install eWOM Lab with the extra “{extra}”; in a clone: uv pip install ".[{extra}]"'
        )


def validate_choice(parameter: str, value: object, choices: Collection[object]) -> None:
    """Raise ``InvalidInputError``, naming ``parameter``, unless ``value`` is in ``choices``."""
    if value not in choices:
        expected = format_list(list(map(repr, choices)), len(choices), conjunction="or")
        raise InvalidInputError(f"`{parameter}` must be {expected}, got {value!r}.")
