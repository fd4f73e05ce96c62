"""Widgets that derive from an analysis's options class."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from ewom_core.errors import InvalidInputError
from ewom_core.options import OptionField, Options, get_option_fields
from ewom_ui import state


def render_option(
    options_class: type[Options],
    name: str,
    widget: Callable[..., Any] | None = None,
    *,
    choices: Sequence[Any] | None = None,
    default: Any = None,
    **widget_arguments: Any,
) -> Any:
    """Render the widget of the option ``name``, bound to the URL, and return its value.

    The label, tooltip, key, bounds, choices and default come from the field's ``Option``.

    Args:
        options_class: The class that declares the option.
        name: The field's name.
        widget: A Streamlit widget function, such as ``st.radio``, if not the type's usual one.
        choices: The values to offer, where they depend on the data.
        default: The initial value, where it depends on the data.
        widget_arguments: Further arguments of ``widget``, such as ``width`` or ``step``.
    """
    field = get_option_fields(options_class)[name]
    option = field.option
    assert option.key, f"{options_class.__name__}.{name} declares no widget key."
    choices = field.choices if choices is None and field.choices else choices
    default = field.default if default is None else default
    widget = widget or _choose_widget(field, has_choices=choices is not None)
    arguments: dict[str, Any] = {"label": option.title, "help": option.description}
    if choices is not None:
        arguments |= _build_choice_arguments(field, widget.__name__, list(choices), default)
    else:
        arguments["value"] = "" if default is None and field.value_type is str else default
    if choices is None and field.value_type in (int, float):
        arguments |= _build_bound_arguments(field)
    if default is None and option.default_text and widget.__name__ != "slider":
        arguments["placeholder"] = option.default_text[0].upper() + option.default_text[1:]
    arguments |= widget_arguments
    state.get_state().page.option_titles[name] = arguments["label"]
    return widget(key=option.key, bind="query-params", **arguments)


def get_options[O: Options](options_class: type[O], **overrides: Any) -> O:
    """Build ``options_class`` from its widgets' current values, then ``overrides``.

    A widget in a closed tab keeps its value. Override an option whose valid values depend on the
    data, because its stored value may belong to another dataset.

    Raises ``InvalidInputError`` if an override or a rendered widget's value is invalid.
    """
    rendered = state.get_state().page.option_titles
    values = {}
    for name, field in get_option_fields(options_class).items():
        if field.option.key and name not in overrides:
            value = state.get_widget_value(field.option.key)
            try:
                values[name] = field.convert_value(None if value == "" else value)
            except InvalidInputError:
                # A hidden widget would also reset a stale value, on being rendered.
                if name in rendered:
                    raise
    return options_class(**values, **overrides)


def _choose_widget(field: OptionField, *, has_choices: bool) -> Callable[..., Any]:
    """Return the default Streamlit widget function for the type of ``field``."""
    if has_choices and field.container:
        return st.multiselect
    if has_choices:
        return st.selectbox
    widgets: dict[Any, Callable[..., Any]] = {bool: st.toggle, str: st.text_input}
    return widgets.get(field.value_type, st.number_input)


def _build_choice_arguments(
    field: OptionField, widget_name: str, choices: list[Any], default: Any
) -> dict[str, Any]:
    """Return the keyword arguments that pass ``choices`` and ``default`` to ``widget_name``."""
    labels = field.option.labels
    arguments: dict[str, Any] = {
        "options": choices,
        "format_func": lambda choice: labels.get(choice, str(choice)),
    }
    if widget_name in ("selectbox", "radio"):
        return arguments | {"index": None if default is None else choices.index(default)}
    if widget_name == "select_slider":
        return arguments | {"value": default}
    if widget_name == "multiselect":
        return arguments | {"default": list(default)}
    if field.container:
        return arguments | {"default": list(default), "selection_mode": "multi"}
    return arguments | {"default": default, "required": default is not None}


def _build_bound_arguments(field: OptionField) -> dict[str, Any]:
    """Return the widget's limits. The options class itself rejects an exclusive bound."""
    option = field.option
    bounds = {
        "min_value": option.gt if option.ge is None else option.ge,
        "max_value": option.lt if option.le is None else option.le,
    }
    return {name: field.value_type(bound) for name, bound in bounds.items() if bound is not None}
