"""The Recommender page."""

import ewom_core
from ewom_core.demo.aspects import simulate_guests


def test_every_tab_renders_on_demo(driver):
    driver.navigate_to("Recommender")
    assert "would most like" in driver.text
    expected_texts = {
        "Strengths and weaknesses": "Alder Inn is strong on Rooms, and weak on Location",
        "Accuracy": "The preference model predicts better",
        "Planted and found": "though not planted",
        "How this works": "The preference model makes",
        "Aspects": "built-in ones for hotels",
    }
    for tab, expected in expected_texts.items():
        driver.set_state(recommender_view=tab, said_about="Rooms")
        assert expected in driver.text
        assert not driver.app.warning
    driver.click_button("Edit these aspects")
    assert "The aspects are your own" in driver.text


def test_invalid_aspects_are_reported_and_builtin_set_is_used(driver):
    driver.navigate_to("Recommender")
    driver.set_state(own_aspects="A: bed\nB: bed")
    assert "“Your own aspects” lists “bed” under both A and B" in driver.text
    assert "built-in ones for hotels" in driver.text


def test_page_command_and_api_agree_on_non_default_options(driver):
    driver.navigate_to("Recommender")
    driver.set_state(
        own_aspects="Sleep: bed, room\nMeals: breakfast, the buffet",
        clause_model="vader",
        suggest=2,
        recommender_view="Rank by your weights",
        weight_Meals=4,
    )
    result = ewom_core.recommend(
        "demo:aspects",
        aspects={"Sleep": "bed, room", "Meals": ["breakfast", "the buffet"]},
        model="vader",
        top=2,
        weights={"Sleep": 1, "Meals": 4},
    )
    assert "by your weights" in driver.text
    assert driver.app.dataframe[0].value["score"].tolist() == list(
        result.frames["ranking"]["score"]
    )
    driver.assert_interfaces_agree(result)


def test_without_authors_page_opens_on_strengths_and_names_missing_role(driver):
    driver.upload_files(reviews=simulate_guests(guests=30).drop("author").to_pandas())
    driver.navigate_to("Recommender")
    assert driver.app.tabs[0].label == "Strengths and weaknesses"
    assert "judged from" in driver.text
    assert "need each review's author" in driver.text
