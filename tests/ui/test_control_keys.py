"""Links, lessons and projects know a control by its key, and its value follows between pages."""

from collections import defaultdict

from ewom_ui.menu import MENU

KINDS = ("selectbox", "multiselect", "radio", "button_group", "number_input", "slider")
KINDS += ("checkbox", "toggle", "text_input", "text_area", "date_input")


def test_a_key_means_the_same_on_every_page(driver):
    labels = defaultdict(set)
    for title in MENU:
        driver.navigate_to(title)
        if title == "TF-IDF":
            driver.set_state(tf_idf="Explore")
        for kind in KINDS:
            for control in driver.app.get(kind):
                labels[control.key].add((kind, control.label))
    assert len(labels) > 50
    assert {key: uses for key, uses in labels.items() if key and len(uses) > 1} == {}
