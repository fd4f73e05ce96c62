"""Short invented reviews of hotels, and their managers' replies."""

from collections.abc import Sequence

import numpy as np

_COMPLAINTS = {
    "billing": (
        "We were charged twice and still have no refund",
        "The bill had fees nobody had mentioned",
        "They kept the deposit and refused a refund",
        "Charged for a minibar we never opened",
    ),
    "staff": (
        "The receptionist was rude when we checked in",
        "Staff ignored us for half an hour",
        "A rude manager and no apology",
        "Nobody at reception would help",
    ),
    "noise": (
        "Traffic noise kept us awake",
        "Thin walls and loud neighbours",
        "The noise from the bar went on past midnight",
        "A loud lift right behind the bed",
    ),
    "cleaning": (
        "The bathroom was dirty on arrival",
        "Stained sheets and dusty shelves",
        "Mould in the shower and a dirty carpet",
        "The bins had not been emptied",
    ),
    "breakfast": (
        "Breakfast was cold by eight",
        "Stale bread and weak coffee",
        "A long queue for a poor breakfast",
        "The buffet was empty and never refilled",
    ),
    "room": (
        "The room was cramped and dark",
        "A sagging mattress and flat pillows",
        "The heating was broken all weekend",
        "Tired furniture and a window that would not shut",
    ),
}
_DETAILS = (
    "We mentioned it on the first evening and again before leaving",
    "It spoiled what should have been a relaxing trip",
    "I had expected much more at this price",
    "Friends who stayed last month said the same",
)
_COMPLAINT_ENDINGS = (
    "Disappointing.",
    "Not again.",
    "A pity.",
    "Could be better.",
    "Hard to recommend.",
)
_PRAISE = (
    *("Lovely stay", "Spotless room", "Friendly staff", "Great breakfast", "Very comfortable bed"),
    *("Quiet and cosy", "Good value", "Perfect location", "Easy check-in", "Beautiful view"),
)
_PRAISE_ENDINGS = (
    "We will be back.",
    "Recommended.",
    "Thank you!",
    "Would stay again.",
    "A good find.",
)
_REPLIES_BY_TOPIC = {
    "billing": "We have checked your bill and will refund the difference",
    "staff": "We have spoken to the team at reception",
    "noise": "We are fitting thicker windows and doors",
    "cleaning": "A supervisor now checks every room",
    "breakfast": "We have added a cook in the mornings",
    "room": "That room is being refurbished",
}

COMPLAINT_TOPICS = tuple(_COMPLAINTS)


def _sample_phrase(rng: np.random.Generator, phrases: Sequence[str]) -> str:
    return phrases[int(rng.integers(len(phrases)))]


def generate_praise(rng: np.random.Generator) -> str:
    """Return a random positive review."""
    return f"{_sample_phrase(rng, _PRAISE)}. {_sample_phrase(rng, _PRAISE_ENDINGS)}"


def generate_complaint(rng: np.random.Generator, topic: str, *, detailed: bool) -> str:
    """Return a random complaint about ``topic``, one sentence longer if ``detailed``."""
    detail = f" {_sample_phrase(rng, _DETAILS)}." if detailed else ""
    complaint = _sample_phrase(rng, _COMPLAINTS[topic])
    return f"{complaint}.{detail} {_sample_phrase(rng, _COMPLAINT_ENDINGS)}"


def format_reply(topic: str) -> str:
    """Return the manager's reply to a complaint about ``topic``."""
    return f"We are sorry. {_REPLIES_BY_TOPIC[topic]}."
