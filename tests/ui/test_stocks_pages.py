"""The Pulse and Regression pages."""

import ewom_core


def test_page_command_and_api_agree_on_non_default_options(driver):
    driver.navigate_to("Regression")
    options = {"model": "fast", "signal": "probability", "errors": "driscoll-kraay"}
    driver.set_state(
        **options, controls=[], split="month", session_posts=3, subjects=["PXDN", "THBW"]
    )
    filters = ewom_core.Filters(subjects=("PXDN", "THBW"))
    driver.assert_interfaces_agree(
        ewom_core.stocks(
            "demo:stocks", **options, controls=[], split="month", min_posts=3, filters=filters
        )
    )


def test_page_asks_for_the_zone_of_naive_times_and_uses_the_answer(driver, market):
    posts, prices = market(slope=0.01)
    local_times = posts["time"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None)
    driver.upload_files(posts=posts.assign(time=local_times), prices=prices)
    driver.set_state(model="labels")
    driver.navigate_to("Regression")
    assert "state no time zone" in driver.text
    assert driver.state.page.verdicts == []
    driver.find_widget("selectbox", "Time zone of the posts").select("Asia/Tokyo").run()
    expected = ewom_core.stocks(posts, prices, model="labels").verdict.text
    assert driver.state.page.verdicts == [expected]


def test_page_asks_for_the_exchange_of_a_future(driver, market):
    posts, prices = market(slope=0.01)
    posts, prices = (table.replace("ACME", "GC=F") for table in (posts, prices))
    posts["text"] = posts["text"].str.replace("$ACME", "gold")
    driver.upload_files(posts=posts, prices=prices)
    driver.set_state(model="labels")
    driver.navigate_to("Regression")
    assert "trading calendar of GC=F is unknown" in driver.text
    driver.set_state(exchange="XNYS")
    expected = ewom_core.stocks(posts, prices, model="labels", exchange="XNYS").verdict.text
    assert driver.state.page.verdicts == [expected]
