"""The display names of the identifiers in result tables, for pages and reports."""

import polars as pl

DISPLAY_NAMES = {
    "lecture": "Lecture",
    "lecture_bullish": "Lecture, bullish",
    "lecture_bearish": "Lecture, bearish",
    "same_session": "Same session",
    "asymmetry": "Asymmetry",
    "next_session": "Next session",
    "sentiment_x_bearish": "Sentiment × bearish",
    "log_volume": "Log trading volume",
    "log_posts": "Log number of posts",
    "std_error": "Standard error",
    "p_value": "p-value",
    "t_value": "t",
    "n": "N",
    "r_squared": "R²",
    "low": "95% low",
    "high": "95% high",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "macro_f1_low": "Macro F1, low",
    "macro_f1_high": "Macro F1, high",
    "weighted_f1": "Weighted F1",
    "auc": "AUC",
    "id": "ID",
    "not_english": "Not English",
    "rounded_ids": "Rounded IDs",
    "is_repost": "Is a repost",
    "texts_per_second": "Texts a second",
    "trained_share": "Share trained on",
    "basis_points_per_sd": "Basis points per standard deviation",
    "basis_points_low": "Basis points, 95% low",
    "basis_points_high": "Basis points, 95% high",
    "sentiment_sd": "Standard deviation of sentiment",
    "clustered_p_value": "Clustered p-value",
    "placebo_p_value": "Placebo p-value",
    "same_dip": "Matched-control estimate",
    "before_after": "Before and after",
    "matched_did": "Matched difference-in-differences",
    "fixed_effects": "Two-way fixed effects",
    "cohort": "Group-time ATT (Callaway and Sant'Anna)",
    "placebo": "Placebo",
    "shuffled_placebo": "Placebo: shuffled ratings",
    "answered_reviews": "Answered against unanswered (Δr)",
    "mean_variance": "Mean-variance",
    "mean_paper_rule": "Mean, by the paper's rule",
    "arima": "ARIMA",
    "garch": "GARCH",
    "moving_average": "Five-point average",
    "biases": "User and product biases",
    "factorisation": "Ratings-only factors",
    "tensor": "Aspect tensor (paper)",
    "tastes": "Preference model",
    "roll_off": "Roll-off",
    "rmse": "RMSE",
    "mae": "MAE",
    "smape": "sMAPE",
    "rmse_1": "RMSE, 1 ahead",
    "rmse_10": "RMSE, 10 ahead",
    "rmse_20": "RMSE, 20 ahead",
    "rmse_100": "RMSE, 100 ahead",
    "k1": "k1",
    "k3": "k3",
    "sigma": "σ",
    "alpha": "Effort α",
    "beta": "β",
    "rho": "ρ",
    "delta": "δ",
    "sd": "Standard deviation",
    "chi_square": "Chi-square",
    "q_value": "Adjusted p-value",
    "response_share": "Share to answer today",
    "long_run_share": "Share to answer, usually",
    "replies_per_week": "Replies a week",
    "cost_per_week": "Cost a week",
    "arrivals_per_day": "Reviews a day",
    "gain": "Stars per reply",
    "gain_needed": "A reply must be worth",
    "p_adjusted": "Adjusted p-value",
    "f_value": "F",
    "z_score": "z-score",
    "half_life": "Half-life",
    "break_even_cost": "Break-even cost",
    "sharpe": "Sharpe ratio",
    "sharpe_low": "Sharpe, low",
    "sharpe_high": "Sharpe, high",
    "r_squared_over_controls": "R² over controls",
    "cost_bps": "Cost in basis points",
    "lead_lag": "Lead and lag",
    "diffusion": "Diffusion",
    "exponential_smoothing": "Exponential smoothing",
    "historical_mean": "Historical mean",
    "last_value": "Last value",
    "z": "z",
    "idf": "idf",
    "tf": "tf",
    "df": "df",
    "log_odds": "Log-odds",
    "log_followers": "Log of followers",
    "other_share": "Share, others",
    "other_net_sentiment": "Net sentiment, others",
    "previous_net_sentiment": "Net sentiment before",
    "previous_posts": "Posts before",
    "helpmeter": "HelpMeter",
    "blend": "Ridge and trees ensemble",
    "recent_mean": "Recent mean",
    "mean": "Mean",
    "length": "Length",
    "mse": "Mean squared error",
    "mse_change": "Change in error",
    "spearman": "Rank correlation",
    "spearman_low": "Correlation, low",
    "spearman_high": "Correlation, high",
    "mismatch": "Rating–text mismatch",
    "like_row": "Most like row",
    "mape": "MAPE",
    "no_change": "No change",
    "ar": "Autoregression",
    "review_volume": "Review volume",
    "bag_of_words": "Bag of words",
    "arsa": "ARSA",
    "ensemble": "Ridge and extra-trees ensemble",
    "ensemble_sales_only": "Ensemble without reviews",
    "low_80": "80% low",
    "high_80": "80% high",
    "updated": "Updated (S-PLSA+)",
    "what_if": "What if",
    "rarest_word_uses": "Its rarest word's uses",
}


def get_display_name(name: str) -> str:
    """Return the display name of an identifier: ``next_session`` gives ``Next session``."""
    spaced = name.removeprefix("ewom_").replace("_", " ")
    return DISPLAY_NAMES.get(name, spaced[:1].upper() + spaced[1:])


def get_role_name(role: str) -> str:
    """Return the display name of a dataset's ``role``. A price's high and low are no interval."""
    return role.capitalize() if role in ("high", "low") else get_display_name(role)


# Columns whose values are our own identifiers, and not users' text.
_IDENTIFIER_COLUMNS = (
    "check",
    "code",
    "method",
    "policy",
    "measure",
    "habit",
    "gain_source",
    "covariate",
)


def with_display_values(table: pl.DataFrame) -> pl.DataFrame:
    """Return ``table`` with the identifiers in its cells replaced by their display names."""
    formatters = {
        **dict.fromkeys(_IDENTIFIER_COLUMNS, get_display_name),
        "role": get_role_name,
        "model": lambda name: DISPLAY_NAMES.get(name, name),
    }
    if "estimate" in table:  # Outside a regression, a term is a word from the user's texts.
        formatters["term"] = get_display_name
    return table.with_columns(
        pl.col(name).cast(pl.String).map_elements(format_value, pl.String)
        for name, format_value in formatters.items()
        if name in table
    )
