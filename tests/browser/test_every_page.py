"""What must hold on all the pages, on a projector and on a phone."""

import re

from ewom_ui.menu import MENU

PROJECTOR, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
# Without digits, which the demos' authors have in their names.
SNAKE_CASE = re.compile(r"\b[a-z]+(?:_[a-z]+)+\b")

CHARTS_FIT_SCRIPT = """() =>
[...document.querySelectorAll("[data-testid=stPlotlyChart]")].every(chart => {
  const drawn = chart.querySelector(".main-svg");
  return drawn && Math.abs(drawn.clientWidth - chart.clientWidth) < 2;
})"""
# Waited for, since grids follow a change of width a moment later.
HAS_NO_OVERFLOW_SCRIPT = """() => {
  const main = document.querySelector("[data-testid=stMain]");
  return main.scrollWidth === main.clientWidth;
}"""
# The page's words, with its charts' labels and its grids' headings. An icon's name is text too.
PAGE_TEXT_SCRIPT = """body => {
  const copy = body.cloneNode(true);
  const others = "style, script, code, .katex, [translate=no], [data-testid=stIconMaterial]";
  copy.querySelectorAll(others).forEach(other => other.remove());
  copy.querySelectorAll("*").forEach(element => element.append(" "));
  return copy.textContent;
}"""


def test_every_page_is_clean_on_a_projector_and_a_phone(dashboard):
    page, errors = dashboard.page, []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.set_viewport_size(PHONE)
    dashboard.open_path("regression")
    assert page.get_by_test_id("stSidebar").get_attribute("data-collapsed") == "true"

    for title, entry in MENU.items():
        page.set_viewport_size(PROJECTOR)
        dashboard.navigate_to(title)
        page.wait_for_function(CHARTS_FIT_SCRIPT)
        assert page.get_by_role("heading", level=1).inner_text().strip() == entry.question
        assert page.get_by_test_id("stAlert").all_inner_texts() == [], title
        assert SNAKE_CASE.findall(page.locator("body").evaluate(PAGE_TEXT_SCRIPT)) == [], title
        if title not in ("Home", "Models"):
            box = page.locator("[class*=st-key-verdict]").first.bounding_box()
            assert box["y"] + box["height"] <= PROJECTOR["height"], title

        page.set_viewport_size(PHONE)
        page.wait_for_function(CHARTS_FIT_SCRIPT)
        page.wait_for_function(HAS_NO_OVERFLOW_SCRIPT, timeout=15_000)
        assert errors == [], title
