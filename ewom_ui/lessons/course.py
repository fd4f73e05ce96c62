"""The lessons, each read from a TOML file under ``texts``."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list

_LESSONS_DIRECTORY = Path(__file__).with_name("texts")


@dataclass(frozen=True, slots=True)
class LessonStep:
    """One question, and the page that answers it. The fields are the keys of a TOML step."""

    title: str
    page: str
    before: str
    """What the class needs to know to answer."""
    question: str
    options: Sequence[str]
    right: str
    why: str
    """True of any data, so it is shown on the user's own too."""
    about: Literal["data", "demo", "general"] = "data"
    """The answer is that of the data on show, needs the demo, or holds whatever the data."""
    page_says: Sequence[str] = ()
    """Words that the page shows on the demo, and that bear the answer out."""
    source: str = ""
    choices: Mapping[str, Any] = field(default_factory=dict)
    look_at: str = ""
    """The heading or tab to scroll to. Left out, it is the first verdict."""
    repeat_verdict: int = 0
    """Which of the page's verdicts, from 1, the card repeats because it has scrolled away."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A sequence of steps. The fields are the keys of the TOML file."""

    name: str
    title: str
    summary: str
    remember: Sequence[str]
    steps: Sequence[LessonStep]
    needs: Mapping[DatasetKind, Sequence[str]] = field(default_factory=dict)
    """The tables and roles with which it can run on the user's data."""
    bring: str = ""
    """The same in words."""

    def can_run_on(self, datasets: Mapping[DatasetKind, Dataset]) -> bool:
        """Return whether ``datasets`` have every table and role in ``needs``."""
        return bool(self.needs) and all(
            kind in datasets and set(roles) <= set(datasets[kind].columns)
            for kind, roles in self.needs.items()
        )


@cache
def load_lessons() -> dict[str, Lesson]:
    """Return the lessons by name, in the order of their file names."""
    return {
        lesson.name: lesson
        for lesson in map(_read_lesson, sorted(_LESSONS_DIRECTORY.glob("*.toml")))
    }


def _read_lesson(path: Path) -> Lesson:
    document = tomllib.loads(path.read_text("utf-8"))
    return Lesson(steps=[LessonStep(**step) for step in document.pop("steps")], **document)


def resolve_lesson_link(name: str, step: str) -> tuple[Lesson, int]:
    """Return the lesson ``name`` and the number ``step``, as a URL gives them.

    Raises ``InvalidInputError`` if either does not exist.
    """
    if (lesson := load_lessons().get(name.strip().lower())) is None:
        raise InvalidInputError(
            f"This link asks for the lesson “{name[:40]}”, and there is none of that name. "
            "Start one from Home, or correct the link to one of "
            f"{format_list(list(load_lessons()), 10)}."
        )
    if step not in map(str, range(1, len(lesson.steps) + 1)):
        raise InvalidInputError(
            f"This link asks for step “{step[:40]}” of “{lesson.title}”, which has steps 1 to "
            f"{len(lesson.steps)}. Start it from Home, or correct the link."
        )
    return lesson, int(step)
