"""Commands whose flags derive from an analysis's options class."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_origin

import click

from ewom_core.cli.output import print_output, show_progress, validate_destination
from ewom_core.cli.parsing import parse_groups, parse_list, parse_pairs, to_callback
from ewom_core.errors import EwomError

if TYPE_CHECKING:
    from ewom_core.options import OptionField


_METAVAR_BY_TYPE: dict[Any, str] = {int: "N", float: "N", Path: "FILE"}


class AnalysisCommand(click.Command):
    """A command with a flag for each option of ``options_class``, given as ``module:Class``.

    The class is imported on first use, so ``ewom --help`` imports no analysis. A flag that is
    left out is passed as None, which the options class replaces with its default.
    """

    def __init__(self, *args: Any, options_class: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._pending_class = options_class

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        """Return the declared parameters, with the generated flags before the shared ones."""
        if self._pending_class:
            from ewom_core.options import get_option_fields

            fields = get_option_fields(resolve_name(self._pending_class)).values()
            names = [parameter.name for parameter in self.params]
            index = names.index("subjects") if "subjects" in names else len(names)
            self.params[index:index] = map(_build_flag, fields)
            self._pending_class = None
        return super().get_params(ctx)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, appending to an ``EwomError`` the flag that sets its ``parameter``."""
        try:
            return super().invoke(ctx)
        except EwomError as error:
            flags = {each.name: each for each in self.params if isinstance(each, click.Option)}
            flag = flags.get(f"{error.table_kind}_{error.parameter}") or flags.get(
                str(error.parameter)
            )
            if flag is None:
                raise
            usage = " or ".join([*flag.opts, *flag.secondary_opts]) + f" {flag.metavar or ''}"
            raise EwomError(f"{error} Set it with {usage.strip()}.") from error


def run_api_function(
    name: str,
    *inputs: Any,
    as_json: bool,
    output: Path | None,
    protected: Iterable[str | Path | None] = (),
    **keywords: Any,
) -> None:
    """Call ``ewom_core.<name>`` with ``inputs`` and ``keywords``, and print or write its result.

    An empty tuple among ``inputs`` is passed as None. ``output`` may not overwrite an input, the
    model's file or a ``protected`` path.
    """
    import ewom_core
    from ewom_core.options import ensure_tuple

    sources = (*inputs, keywords.get("model"), protected)
    validate_destination(output, [path for source in sources for path in ensure_tuple(source)])
    with show_progress() as progress:
        function = getattr(ewom_core, name)
        result = function(*(source or None for source in inputs), progress=progress, **keywords)
    print_output(result, as_json=as_json, output=output)


def _build_flag(field: OptionField) -> click.Option:
    """Return the click option for ``field``, whose default appears only in the help text."""
    option, flag = field.option, field.flag
    settings: dict[str, Any] = {"metavar": option.metavar}
    if option.parse_argument:
        settings["callback"] = to_callback(option.parse_argument)
    elif field.container:
        metavar = "NAME=VALUE" if field.container is Mapping else "NAME"
        settings = {
            "metavar": option.metavar or metavar + ",..." * option.split_commas,
            "multiple": True,
            "callback": to_callback(partial(_parse_items, field)),
        }
    elif field.choices:
        settings["type"] = click.Choice(field.choices, case_sensitive=False)
    elif field.value_type is bool:
        settings["is_flag"] = True
        flag += f"/--no-{flag[2:]}" if field.default else ""
    elif field.value_type in _METAVAR_BY_TYPE:
        metavar = option.metavar or _METAVAR_BY_TYPE[field.value_type]
        settings = {"type": field.value_type, "metavar": metavar}
    if not field.container:
        settings["default"] = None
    default_text = option.default_text or _format_default(field)
    help_text = option.description + (f" [default: {default_text}]" if default_text else "")
    return click.Option([flag, field.name], help=help_text, **settings)


def _format_default(field: OptionField) -> str:
    """Return the default of ``field`` for the help text, or "" if it is None or a boolean."""
    if field.default is None or field.value_type is bool:
        return ""
    if field.option.format_argument:
        return field.option.format_argument(field.default)
    if field.container:
        return ",".join(map(str, field.default))
    return f"{field.default:g}" if isinstance(field.default, float) else str(field.default)


def _parse_items(field: OptionField, arguments: tuple[str, ...]) -> Any:
    """Parse the repeated flag of a tuple or mapping. Return None if it was not given."""
    if not arguments:
        return None
    if field.option.parse_arguments:
        return field.option.parse_arguments(arguments)
    items = parse_list(arguments) if field.option.split_commas else arguments
    if field.container is Mapping and get_origin(field.item_type) is tuple:
        return {name: parse_list(values) for name, values in parse_groups(items).items()}
    if field.container is Mapping:
        return parse_pairs(items)
    if field.choices:
        return tuple(item.lower() for item in items if item.lower() != "none")
    return items
