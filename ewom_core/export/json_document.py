"""A result as the JSON document that ``--json`` prints."""

import json

from ewom_core.results import Result


def to_json(result: Result) -> str:
    """Serialize ``result``. Missing and infinite numbers become null, and dates and times text."""
    document = {
        "verdict": {"effect": result.verdict.effect, "text": result.verdict.text},
        "tables": {name: json.loads(frame.write_json()) for name, frame in result.frames.items()},
        "settings": dict(result.settings),
        "notes": result.notes,
    }
    return json.dumps(document, default=str)
