"""How an API function gets its signature from an analysis's options class."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from ewom_core.options import get_option_fields


def with_arguments[**P, A, R](
    arguments_class: Callable[P, A],
) -> Callable[[Callable[[A], R]], Callable[P, R]]:
    """Give a function of one ``arguments_class`` instance the signature of that class.

    ``arguments_class`` subclasses the analysis's options and adds the inputs as positional
    fields. Editors and ``help`` then show every keyword with its type and default.
    """

    def wrap_function(function: Callable[[A], R]) -> Callable[P, R]:
        @wraps(function)
        def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
            return function(arguments_class(*args, **kwargs))

        options_class: Any = arguments_class
        fields = get_option_fields(options_class).values()
        keywords = (f"    {field.name}: {field.option.description}" for field in fields)
        call_function.__doc__ = "\n".join(
            [inspect.getdoc(function) or "", "", "Options:", *keywords]
        )
        vars(call_function)["__signature__"] = inspect.signature(arguments_class)
        return call_function

    return wrap_function
