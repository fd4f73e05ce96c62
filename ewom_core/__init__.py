"""eWOM Lab: sentiment in posts and reviews, and what it does to prices and sales.

The functions below take files or pandas DataFrames. They load on first use, so that importing
the package, and ``ewom --help``, stay instant.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ewom_core.api.backtest import backtest as backtest
    from ewom_core.api.brands import monitor as monitor
    from ewom_core.api.data import inspect as inspect
    from ewom_core.api.data import read as read
    from ewom_core.api.forecast import forecast as forecast
    from ewom_core.api.helpfulness import helpfulness as helpfulness
    from ewom_core.api.recommend import recommend as recommend
    from ewom_core.api.responses import response_effect as response_effect
    from ewom_core.api.responses import simulate as simulate
    from ewom_core.api.sentiment import evaluate as evaluate
    from ewom_core.api.sentiment import score as score
    from ewom_core.api.sentiment import train as train
    from ewom_core.api.stocks import stocks as stocks
    from ewom_core.api.text import terms as terms
    from ewom_core.data.dataset import ReadOptions as ReadOptions
    from ewom_core.errors import EwomError as EwomError
    from ewom_core.export.files import write_report as write_report
    from ewom_core.options import Filters as Filters
    from ewom_core.results import Result as Result

# Unless told before they load, these libraries report their use to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_EXPORTS = {
    "api.data": ("read", "inspect"),
    "api.sentiment": ("score", "evaluate", "train"),
    "api.stocks": ("stocks",),
    "api.backtest": ("backtest",),
    "api.brands": ("monitor",),
    "api.responses": ("response_effect", "simulate"),
    "api.forecast": ("forecast",),
    "api.helpfulness": ("helpfulness",),
    "api.recommend": ("recommend",),
    "api.text": ("terms",),
    "data.dataset": ("ReadOptions",),
    "options": ("Filters",),
    "errors": ("EwomError",),
    "export.files": ("write_report",),
    "results": ("Result",),
}
__all__ = [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"ewom_core.{module}"), name)
    raise AttributeError(f"module 'ewom_core' has no attribute {name!r}")
