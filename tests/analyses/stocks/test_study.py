import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import ewom_core as ewom
from ewom_core.analyses.stocks import regression_tables
from ewom_core.errors import InsufficientDataError, InvalidInputError


def run_study(posts, prices, **choices):
    return ewom.stocks(posts, prices, model="labels", **choices)


def build_reference_panel(posts, prices):
    """The panel again, in plain pandas. Every post here is made before its own day's close."""
    daily = (
        posts.assign(
            date=posts["time"].dt.tz_localize(None).dt.normalize().astype(prices["date"].dtype),
            value=posts["label"].map({"negative": -1, "neutral": 0, "positive": 1}),
        )
        .groupby(["ticker", "date"])["value"]
        .agg(S="mean", n="size", net="sum")
    )
    panel = prices.join(daily, on=["ticker", "date"]).sort_values(["ticker", "date"])
    stock = panel["ticker"]
    panel["r"] = np.log(panel["close"]).groupby(stock).diff()
    panel["r_next"], panel["r_last"] = (panel["r"].groupby(stock).shift(by) for by in (-1, 1))
    net, n = (
        panel[name].fillna(0).groupby(stock).transform(lambda v: v.rolling(20, 1).sum().shift())
        for name in ("net", "n")
    )
    panel["bearish"] = (net <= 0).astype(float).where(n > 0)
    panel["stock_net"] = panel["net"].groupby(stock).transform("sum")
    return panel


def get_coefficient(result, model, term="sentiment"):
    return result.tables["coefficients"].set_index(["model", "term"]).loc[model, term]


def get_check(result, name):
    return result.tables["checks"].set_index("check").loc[name, "value"]


CONTROLS = "np.log1p(volume) + np.log1p(n) + C(ticker)"


@pytest.mark.parametrize(
    ("model", "term", "formula", "theirs"),
    [
        ("same_session", "sentiment", f"r ~ S + r_last + {CONTROLS}", "S"),
        ("next_session", "sentiment", f"r_next ~ S + r + {CONTROLS}", "S"),
        ("asymmetry", "sentiment_x_bearish", f"r_next ~ S * bearish + r + {CONTROLS}", "S:bearish"),
    ],
)
def test_return_models_match_statsmodels(market, model, term, formula, theirs):
    posts, prices = market(slope=0.004)
    panel = build_reference_panel(posts, prices).reset_index(drop=True)
    reference = smf.ols(formula, panel)
    dates = panel.loc[reference.data.row_labels, "date"].factorize()[0]
    fit = reference.fit(cov_type="cluster", cov_kwds={"groups": dates, "use_correction": False})
    periods = len(set(dates))
    ours = get_coefficient(run_study(posts, prices), model, term)
    assert ours["n"] == fit.nobs
    assert ours["estimate"] == pytest.approx(fit.params[theirs])
    assert ours["std_error"] == pytest.approx(fit.bse[theirs] * np.sqrt(periods / (periods - 1)))


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        ("lecture", "close > 0"),
        ("lecture_bullish", "stock_net > 0"),
        ("lecture_bearish", "stock_net <= 0"),
    ],
)
def test_lecture_models_match_statsmodels(market, model, rows):
    posts, prices = market()
    fit = smf.ols(
        "close ~ S + np.log(volume)", build_reference_panel(posts, prices).query(rows)
    ).fit()
    ours = get_coefficient(run_study(posts, prices), model)
    assert ours[["estimate", "std_error", "p_value", "n"]].tolist() == pytest.approx(
        [fit.params["S"], fit.bse["S"], fit.pvalues["S"], fit.nobs]
    )


def test_the_placebo_matches_refitting_on_rotated_posts(market):
    posts, prices = market(sessions=40, slope=0.002)
    panel = build_reference_panel(posts, prices).reset_index(drop=True)

    def compute_t_value(offset):
        moved = {c: panel.groupby("ticker")[c].transform(np.roll, offset) for c in ("S", "n")}
        rows = panel.assign(**moved).dropna(subset=["S", "r", "r_next"])
        dates = rows["date"].factorize()[0]
        options = {"groups": dates, "use_correction": False}
        fit = smf.ols(f"r_next ~ S + r + {CONTROLS}", rows).fit(
            cov_type="cluster", cov_kwds=options
        )
        return abs(fit.tvalues["S"]) * np.sqrt(1 - 1 / len(set(dates)))

    expected = np.mean([compute_t_value(offset) >= compute_t_value(0) for offset in range(40)])
    assert get_check(run_study(posts, prices), "placebo_p_value") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("slope", "effect"), [(0.008, "positive"), (-0.008, "negative"), (0, "none")]
)
def test_the_verdict_follows_the_planted_effect(market, slope, effect):
    result = run_study(*market(slope=slope))
    row = get_coefficient(result, "next_session")
    assert result.verdict.effect == effect
    assert row["low"] < slope < row["high"]
    assert get_check(result, "basis_points_per_sd") == pytest.approx(
        row["estimate"] * get_check(result, "sentiment_sd") * 1e4
    )


def test_the_order_of_rows_does_not_matter(market):
    posts, prices = market()
    shuffled = run_study(posts.sample(frac=1, random_state=1), prices[::-1])
    pd.testing.assert_frame_equal(
        shuffled.tables["coefficients"], run_study(posts, prices).tables["coefficients"]
    )


def test_a_missing_price_never_makes_a_two_day_return(market):
    posts, prices = market()
    panel = run_study(posts, prices.drop(index=10)).tables["panel"].query("subject == 'ACME'")
    gap = panel.set_index("session").loc[prices["date"][9] : prices["date"][12]]
    assert gap["return"].isna().tolist() == [False, True, True, False]
    assert gap["next_return"].isna().tolist() == [True, True, False, False]
    assert panel.loc[panel["posts"] == 0, "sentiment"].isna().all()


def test_an_unadjusted_split_is_not_a_loss(market):
    posts, prices = market()
    after = (prices["ticker"] == "ACME") & (prices.index >= 60)
    prices.loc[after, "close"] /= 4
    prices.loc[after, "volume"] *= 4
    assert run_study(posts, prices).tables["panel"]["return"].min() > -0.1


def test_empty_group_is_reported_and_monthly_split_fills_it(market):
    posts, prices = market()
    posts = posts[
        (posts["ticker"] != "CRUX")
        & ((posts["label"] != "negative") | (posts["time"].dt.month == 3))
    ]
    posts.loc[posts["time"].dt.month == 3, "label"] = posts["label"].replace("positive", "neutral")
    whole = run_study(posts, prices)
    assert "lecture_bearish" not in set(whole.tables["coefficients"]["model"])
    assert any("no stock is bearish" in note and "month" in note for note in whole.notes)
    assert set(regression_tables.build_regression_table(whole)["Lecture, bearish"]) == {
        "Close",
        "",
        "–",
    }
    march = posts[posts["time"].dt.month == 3].groupby(["ticker", posts["time"].dt.date]).ngroups
    assert get_coefficient(run_study(posts, prices, split="month"), "lecture_bearish")["n"] == march


def test_controls_can_be_chosen_and_a_missing_one_is_reported(market):
    posts, prices = market()

    def list_terms(result):
        return result.tables["coefficients"].query("model == 'next_session'")["term"].tolist()

    assert list_terms(run_study(posts, prices, controls=[])) == ["sentiment"]
    without = run_study(posts, prices.drop(columns="volume"))
    assert list_terms(without) == ["sentiment", "return", "log_posts"]
    assert any("volume is not controlled for" in note for note in without.notes)


def test_every_post_is_used_or_accounted_for(market):
    posts, prices = market()
    posts.loc[:2, "time"] = pd.NaT
    notes = " ".join(run_study(posts, prices[prices["ticker"] != "BOLT"]).notes)
    assert "3 posts without a usable time" in notes
    assert "no prices for BOLT" in notes
    assert f"{(posts['ticker'] == 'BOLT').sum()} posts" in notes


def test_few_dates_give_no_verdict(market):
    assert run_study(*market(sessions=25, slope=0.02)).verdict.effect == "undetermined"
    with pytest.raises(InsufficientDataError, match="a verdict needs 30"):
        run_study(*market(sessions=4))


def test_posts_and_prices_that_do_not_meet_are_refused_with_the_cause(market):
    posts, prices = market()
    with pytest.raises(InsufficientDataError, match=r"do not overlap.*2022-01-03.*2019"):
        run_study(posts, prices.assign(date=prices["date"] - pd.Timedelta(weeks=156)))
    with pytest.raises(InsufficientDataError, match=r"about ACME, BOLT and CRUX.*prices for XACME"):
        run_study(posts, prices.assign(ticker="X" + prices["ticker"]))
    with pytest.raises(InvalidInputError, match="are weekly"):
        run_study(posts, prices[prices["date"].dt.day_of_week == 2])


def test_latex_holds_the_same_cells_in_ascii(market):
    result = run_study(*market(slope=0.008))
    latex = regression_tables.format_latex_table(result)
    estimate = get_coefficient(result, "next_session")["estimate"]
    assert latex.isascii()
    assert f"{estimate:.3g}" in latex
    assert "$^{***}$" in latex
    assert {line.count("&") for line in latex.splitlines() if line.endswith(r"\\")} == {6}


def test_verdict_names_the_tested_session_for_date_only_posts(market):
    posts, prices = market(slope=0.008)
    result = run_study(posts.assign(time=posts["time"].dt.strftime("%Y-%m-%d")), prices)
    assert get_coefficient(result, "same_session")["estimate"] == pytest.approx(0.008, abs=0.003)
    assert "second session after their date" in result.verdict.text
    assert not result.tables["models"]["reading"].str.contains("already seen").any()


def test_posts_beside_prices_are_read_as_finance_whatever_the_stocks_are_called(market):
    posts, prices = (t.replace({"ticker": {"ACME": "Acme plc"}}) for t in market(sessions=40))
    posts = posts.assign(text="Post " + posts.index.astype(str))
    assert run_study(posts, prices, controls="volume").settings["domain"] == "finance"


def test_min_posts_drops_sparse_sessions_and_reports_them(market):
    posts, prices = market()
    default, strict = (run_study(posts, prices, min_posts=count) for count in (1, 4))
    usable = default.frames["panel"].drop_nulls(["sentiment", "return", "next_return"])
    assert get_coefficient(strict, "next_session")["n"] == (usable["posts"] >= 4).sum()
    sparse_count = default.frames["panel"]["posts"].is_between(1, 3).sum()
    assert f"Left out: {sparse_count} stock-sessions with too few posts." in strict.notes
