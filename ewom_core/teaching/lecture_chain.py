"""The lecture's chain: word vectors, a BiLSTM trained on labels, daily sentiment, a regression."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.stocks.options import StocksOptions
from ewom_core.analyses.stocks.panel import validate_price_overlap
from ewom_core.analyses.stocks.pipeline import run_stocks
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.errors import InsufficientDataError, MissingRoleError
from ewom_core.formatting import format_p_value, format_signed
from ewom_core.options import ModelChoice
from ewom_core.progress import Progress
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment.plots import plot_loss_curve
from ewom_core.sentiment.scoring import build_full_text, collect_labeled_texts
from ewom_core.sentiment.training.pipeline import (
    EpochMetrics,
    TrainingOutput,
    build_loss_table,
    train_model,
)
from ewom_core.stages import Context, stage
from ewom_core.text.normalization import normalize_text
from ewom_core.text.plot_labels import format_plot_label
from ewom_core.text.tokens import tokenize_to_lists
from ewom_core.text.vectors import WordVectors

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LECTURE_LABEL_COUNT = 1300
_OPERATION = "Training the BiLSTM"
_COMPARED_REGRESSIONS = ("lecture", "same_session", "next_session")


def validate_chain_inputs(datasets: Mapping[DatasetKind, Dataset], context: Context) -> None:
    """Raise ``EwomError`` unless ``datasets`` has dated posts about stocks, and their prices."""
    datasets["posts"].require_roles("text", "time", "subject", operation="The lecture's chain")
    if "prices" not in datasets:
        raise MissingRoleError(
            "The lecture's chain ends with a regression, so it also needs prices.",
            parameter="prices",
        )
    context.run(validate_price_overlap, datasets["posts"], datasets["prices"])


def read_training_labels(dataset: Dataset) -> pl.DataFrame:
    """Return the ``text`` and ``label`` of each post in ``dataset`` that has both."""
    return collect_labeled_texts(dataset, operation=_OPERATION).drop_nulls()


@stage("Sampling the labelled posts", cache_size=2)
def sample_post_labels(posts: Dataset) -> pl.DataFrame:
    """Return ``text`` and ``label`` of up to ``LECTURE_LABEL_COUNT`` ``posts``, at most half."""
    rows = collect_labeled_texts(posts, operation=_OPERATION)
    labeled = rows.drop_nulls()
    return labeled.sample(min(LECTURE_LABEL_COUNT, rows.height // 2, labeled.height), seed=0)


@dataclass(frozen=True, slots=True, eq=False)
class ChainTraining:
    """One training run of the chain's BiLSTM, on ``labeled_texts`` with frozen ``vectors``."""

    labeled_texts: pl.DataFrame
    vectors: WordVectors
    epochs: list[EpochMetrics] = field(default_factory=list)
    """The epochs completed so far. The training thread appends to it."""

    @stage("Training", cache_size=1, private=True)
    def train_bilstm(self, *, progress: Progress | None = None) -> TrainingOutput:
        """Train the model, and evaluate it on a held-out fifth of the texts.

        Raises ``MissingExtraError`` without torch, and ``EwomError`` if there are too few labels.
        """
        return train_model(
            self.labeled_texts,
            method="bilstm",
            name="chain",
            domain="finance",
            vectors=convert_to_bilstm_vocabulary(self.vectors),
            on_epoch=self.epochs.append,
            progress=progress,
        )

    def plot_losses(self) -> Figure:
        """Plot the training and validation loss of the epochs completed so far."""
        return plot_loss_curve(build_loss_table(self.epochs[:]))


def convert_to_bilstm_vocabulary(vectors: WordVectors) -> WordVectors:
    """Return ``vectors`` with each word replaced by its BiLSTM token: "don't" becomes "dont".

    A token gets the vector of its most frequent word, and words of several tokens are dropped.
    Raises ``InsufficientDataError`` if fewer than two tokens remain.
    """
    index_by_token: dict[str, int] = {}
    for index, tokens in enumerate(tokenize_to_lists(pl.Series(vectors.words))):
        if len(tokens) == 1:
            index_by_token.setdefault(tokens[0], index)
    if len(index_by_token) < 2:
        raise InsufficientDataError(
            "These vectors have fewer than two words that are single tokens. Choose others."
        )
    return WordVectors(list(index_by_token), vectors.vectors[list(index_by_token.values())])


@stage("Excluding the labelled posts", cache_size=1)
def exclude_labeled_posts(posts: Dataset, labeled_texts: pl.DataFrame) -> tuple[Dataset, int]:
    """Remove the ``posts`` whose normalized text is in ``labeled_texts``, to prevent leakage.

    Return the remaining posts and the number of rows removed.
    """
    normalized = labeled_texts.select(normalize_text(pl.col("text")).str.to_lowercase())
    training_texts = normalized.to_series().unique().sort()
    text = normalize_text(build_full_text(posts)).str.to_lowercase()
    is_labeled = text.is_in(training_texts.implode()).fill_null(False)
    rows = posts.rows.with_columns(ewom_is_labeled=is_labeled).collect()
    remaining = rows.filter(~pl.col("ewom_is_labeled")).drop("ewom_is_labeled")
    digest = hashlib.sha256("\n".join([posts.fingerprint, *training_texts]).encode()).hexdigest()
    return replace(posts, rows=remaining.lazy(), fingerprint=digest), rows.height - remaining.height


@stage("Scoring the posts and fitting the regressions", cache_size=2)
def run_stock_regressions(
    model: ModelChoice, posts: Dataset, prices: Dataset, *, progress: Progress | None = None
) -> Result:
    """Return the result of ``run_stocks`` on ``posts`` and ``prices``, with default options.

    This is one stage, so that a page offers no faster substitute for ``model`` during scoring.
    """
    options = StocksOptions(model=model)
    return run_stocks({"posts": posts, "prices": prices}, options, Context(progress))


def compare_model_regressions(results: Mapping[str, Result]) -> Result:
    """Compare one or two ``results`` of ``run_stocks``, keyed by the sentiment model's name.

    The table ``slopes`` has the sentiment coefficients, and ``daily`` each model's sentiment by
    stock and session.
    """
    slopes = (
        pl.concat(
            result.frames["coefficients"].with_columns(scored_by=pl.lit(name))
            for name, result in results.items()
        )
        .filter(pl.col("model").is_in(_COMPARED_REGRESSIONS), term="sentiment")
        .select("model", "scored_by", "estimate", "std_error", "p_value", "n")
        .sort(pl.col("model").cast(pl.Enum(_COMPARED_REGRESSIONS)), maintain_order=True)
    )
    keys = ["subject", "session"]
    daily = reduce(
        lambda left, right: left.join(right, on=keys, maintain_order="left"),
        (
            result.frames["panel"].select(*keys, pl.col("sentiment").alias(name)).drop_nulls()
            for name, result in results.items()
        ),
    )
    lecture_slopes = slopes.filter(model="lecture").select("scored_by", "estimate", "p_value")
    summaries = [
        f"{format_signed(slope, 2)} with {name} ({format_p_value(p_value)})"
        for name, slope, p_value in lecture_slopes.iter_rows()
    ]
    agreement = ""
    if len(results) == 2:
        correlation = daily.select(pl.corr(*results)).item()
        agreement = f" The two models' daily averages correlate at {correlation:.2f}."
    if summaries:
        verdict = Verdict(
            f"The lecture's slope of closing price on sentiment is {', and '.join(summaries)}",
            "its p-values are far too small, because prices carry over from day to day."
            + agreement,
        )
    else:
        verdict = Verdict("The lecture's regression cannot be fitted on these posts." + agreement)
    first_result = next(iter(results.values()))
    return Result(
        title="The lecture's chain",
        verdict=verdict,
        frames={"slopes": slopes, "daily": daily},
        settings={**first_result.settings, "model": list(results)},
        figures=Figures(daily=partial(_plot_daily_sentiment, daily)),
        notes=first_result.notes,
    )


def _plot_daily_sentiment(daily: pl.DataFrame) -> Figure:
    """Plot each model's sentiment for the stock that has the most sessions in ``daily``."""
    stock = daily["subject"].mode().sort()[0]
    rows = daily.filter(subject=stock)
    figure = plotting.create_figure(
        height=300, y=f"Mean label of {format_plot_label(stock)}'s posts"
    )
    for values in rows.drop("subject", "session"):
        figure.add_scatter(
            x=rows["session"], y=values, name=format_plot_label(values.name), line_width=1.2
        )
    return figure.update_layout(showlegend=True)
