"""Finds a page's controls in the browser, and operates each of them once."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from playwright.sync_api import Locator

from tests.browser.driver import BrowserDriver

NamedAction = tuple[str, Callable[[], object]]
"""A name, and the interaction that triggers the rerun."""

_MAX_CONTROLS_PER_GROUP = 5
_INCLUDED_BUTTON_PATTERN = re.compile("Tick off$|Pin this variant|How this works")
# Another model, source or set of folds would time a scoring run or a download, not the page.
_EXCLUDED_CONTROL_PATTERN = re.compile(
    "Sentiment model|^Model|Word vectors|Dataset|Labels|The files hold|five folds"
)

# Buttons come before the filters that would reduce their work;
# what changes the view comes last, from the innermost group outwards.
_FIND_CONTROLS_SCRIPT = """() => {
  const kinds = {
    list: '[data-testid=stSelectbox] input',
    slider: 'input[type=range]',
    number: 'input[type=number]',
    text: '[data-testid=stTextInput] input',
    switch: '[data-testid=stCheckbox] input',
    button: '[data-testid=stButton] button, .st-key-how summary',
    option: '[data-testid=stButtonGroup] button[data-variant]',
    tab: '[role=tab]',
  };
  const main = document.querySelector('[data-testid=stMain]');
  const grouping = '[role=tablist], [data-testid=stButtonGroup]';
  const groups = [null, ...[...main.querySelectorAll(grouping)].reverse()];
  const turn = e => e.matches(kinds.button) ? -1 : groups.indexOf(e.closest(grouping));
  return [...main.querySelectorAll(Object.values(kinds).join())]
    .filter(e => e.checkVisibility() && !e.disabled && !e.closest('[data-testid=stForm]'))
    .sort((a, b) => turn(a) - turn(b))
    .map(e => {
      e.dataset.control ??= window.marked = (window.marked ?? 0) + 1;
      const kind = Object.keys(kinds).find(kind => e.matches(kinds[kind]));
      const group = kind == 'option' && e.parentElement.closest('[aria-label]').ariaLabel;
      const label = e.ariaLabel ?? e.innerText.trim().split('\\n').pop();
      const panel = e.closest('[role=tabpanel]')?.ariaLabelledByElements?.[0].innerText ?? '';
      const selected = e.matches('[aria-checked=true], [aria-selected=true]');
      return [kind, panel, group || '', label, e.dataset.control, selected];
    });
}"""
# A list closes when the page scrolls, so the scrolling has to be over before it opens.
_SCROLL_INTO_VIEW_SCRIPT = """async e => {
  e.scrollIntoView({block: 'center', behavior: 'instant'});
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""


class PageControl(NamedTuple):
    """One control, as ``_FIND_CONTROLS_SCRIPT`` describes it."""

    kind: str
    tab: str
    group: str
    label: str
    element_id: str
    is_selected: bool

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """The fields that are stable across reruns."""
        return self.kind, self.tab, self.group, self.label


def iter_actions(driver: BrowserDriver) -> Iterator[NamedAction]:
    """Yield an action for the subject filter, then for every control in every tab of ``driver``.

    Perform each action before requesting the next.
    """
    yield from _iter_filter_actions(driver)
    visited: set[tuple[str, ...]] = set()
    while control := _find_next_control(driver, visited):
        visited.add(control.identity)
        name = f"{control.group}: {control.label}" if control.group else control.label
        element = driver.page.locator(f'[data-control="{control.element_id}"]')
        for interaction in _iter_interactions(driver, control.kind, element):
            yield name, interaction
        if (dialog := driver.page.get_by_test_id("stDialog")).count():
            yield "Close the dialog", dialog.get_by_role("button", name="Close").first.click


def _find_next_control(driver: BrowserDriver, visited: set[tuple[str, ...]]) -> PageControl | None:
    """Return the page's first eligible control that is not in ``visited``, or None.

    Controls that are already selected are added to ``visited``.
    """
    controls = [PageControl(*values) for values in driver.page.evaluate(_FIND_CONTROLS_SCRIPT)]
    visited.update(control.identity for control in controls if control.is_selected)
    for control in controls:
        kind, _, group, label = control.identity
        siblings = sum(other[:3] == control.identity[:3] for other in visited) if group else 0
        if not (
            control.identity in visited
            or siblings >= _MAX_CONTROLS_PER_GROUP
            or (kind != "tab" and _EXCLUDED_CONTROL_PATTERN.search(group or label))
            or (kind == "button" and not _INCLUDED_BUTTON_PATTERN.search(label))
        ):
            return control
    return None


def _iter_interactions(
    driver: BrowserDriver, kind: str, control: Locator
) -> Iterator[Callable[[], object]]:
    """Prepare ``control`` according to its ``kind``, and yield each callable to be timed."""
    press = driver.page.keyboard.press
    control.evaluate(_SCROLL_INTO_VIEW_SCRIPT)
    if kind == "list":
        control.click()
        options = driver.page.get_by_role("option")
        options.first.wait_for()
        others = options.and_(driver.page.locator(":not([aria-selected=true])"))
        if others.count():
            yield others.first.click
        else:
            press("Escape")
    elif kind in ("slider", "number"):
        control.focus()
        value, maximum = control.input_value(), control.get_attribute("max")
        if kind == "slider":
            yield partial(press, "ArrowLeft" if value == maximum else "ArrowRight")
        elif value:
            press("ArrowDown" if value == maximum else "ArrowUp")
            yield partial(press, "Enter")
    elif kind == "text":
        control.fill("refund" if control.input_value() == "great" else "great")
        yield partial(press, "Enter")
    elif kind == "switch":
        # On and off again, since what a switch adds would slow every later click.
        for _ in range(2):
            control.focus()
            yield partial(press, "Space")
    else:
        yield control.click


def _iter_filter_actions(driver: BrowserDriver) -> Iterator[NamedAction]:
    """Yield named actions that set and clear the sidebar's subject filter, if it has one."""
    subject_input = driver.page.get_by_test_id("stSidebar").locator(".st-key-subjects input")
    if subject_input.count():
        subject_input.evaluate(_SCROLL_INTO_VIEW_SCRIPT)
        subject_input.click()
        first = driver.page.get_by_role("option").filter(has_not_text="Select all").first
        first.wait_for()
        yield "Filter by subject", first.click
        subject_input.press("Escape")
        yield "Clear the filter", partial(subject_input.press, "Backspace")
        subject_input.press("Escape")
        subject_input.blur()
