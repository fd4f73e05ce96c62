"""The order of the stages from posts to the brand monitor and to the inbox."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import msgspec
import polars as pl

from ewom_core.analyses.brands import (
    complaints,
    findings,
    map_plots,
    plots,
    report,
    spikes,
    themes,
    time_series_plots,
    trends,
    urgency,
)
from ewom_core.analyses.brands.corpus import BrandCorpus, create_corpus
from ewom_core.analyses.brands.mentions import BrandMentions, build_mentions
from ewom_core.analyses.brands.net_sentiment import MIN_POST_COUNT, filter_brand_rows
from ewom_core.analyses.brands.options import (
    BrandsOptions,
    InboxOptions,
    TrendFrequency,
    UrgencyWeights,
)
from ewom_core.analyses.brands.regions import (
    RegionalSentiment,
    aggregate_by_region,
    describe_regional_differences,
)
from ewom_core.analyses.brands.repost_regression import RepostRegression, fit_repost_regression
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.options import Filters, Options, ScoringOptions
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment.scoring import score_filtered_posts
from ewom_core.stages import Context, stage
from ewom_core.text.normalization import decode_escapes

_NO_MODEL: dict[str, Any] = {"model": None, "domain": None, "model_labels": {}}
_SENTIMENT_SCHEMA = {"posts": pl.Int64, "net_sentiment": pl.Float64}
# These tables are always present, if only as empty ones, so that a script can rely on them.
_EMPTY_TABLE_SCHEMAS: dict[str, dict[str, Any]] = {
    "trend": {"subject": pl.String, "period": pl.Date, **_SENTIMENT_SCHEMA},
    "places": {"subject": pl.String, "region": pl.String, **_SENTIMENT_SCHEMA},
    "topics": {"subject": pl.String, "topic": pl.String, **_SENTIMENT_SCHEMA},
    "spikes": {"subject": pl.String, "start": pl.Datetime, "end": pl.Datetime},
}


def run_brands(
    datasets: Mapping[DatasetKind, Dataset], options: BrandsOptions, context: Context
) -> Result:
    """Compare the brands in ``datasets["posts"]``, detect spikes and rank the posts by urgency.

    Raises ``EwomError`` if no post has both a brand and a sentiment, or a brand is unknown.
    """
    return BrandAnalysis(datasets, options, context).result


def prepare_mentions(posts: Dataset, options: ScoringOptions, context: Context) -> BrandMentions:
    """Score ``posts``, if they have text, and return the mentions that pass ``options.filters``.

    The order limits peak memory: the corpus's features are computed before the mentions are
    built, and the scores are released on return.
    """
    corpus, scored = context.run(create_corpus, posts), None
    if "text" in posts.columns:
        # Baselines need the dates outside the filters. Cached scores serve every filter.
        filters = Filters() if context.caches_results else options.filters
        scoring = msgspec.structs.replace(options, filters=replace(filters, start=None, end=None))
        scored = score_filtered_posts(posts, scoring, context)
    if not context.caches_results:  # A page starts this after it has rendered.
        context.run(preload_corpus_features, corpus)
    return context.run(build_mentions, corpus, scored, options.filters)


@stage("Learning the topics", cache_size=2)
def preload_corpus_features(corpus: BrandCorpus) -> None:
    """Compute the cached features of ``corpus`` before a view needs them."""
    corpus.preload_features()


@stage("Fitting the regression", cache_size=2)
def _fit_mention_reposts(mentions: BrandMentions) -> RepostRegression:
    return fit_repost_regression(mentions.rows)


@dataclass(frozen=True, eq=False)
class BrandAnalysis:
    """One brand against its competitors. Each property runs its stage on first access.

    Trends and spikes need a time column, regions a place, topics and complaints a text, and the
    repost regression a repost count: check ``mentions.has_column`` first. With too few posts,
    they raise ``InsufficientDataError``.
    """

    datasets: Mapping[DatasetKind, Dataset]
    options: BrandsOptions
    context: Context

    @cached_property
    def mentions(self) -> BrandMentions:
        """The scored posts that pass the filters."""
        return prepare_mentions(self.datasets["posts"], self.options, self.context)

    @cached_property
    def brand(self) -> str:
        """The focal brand, spelled as in the data."""
        name, mentions = self.options.brand, self.mentions
        return mentions.resolve_brand(name, "brand") if name else mentions.brands[0]

    @cached_property
    def competitor(self) -> str | None:
        """The one competitor, spelled as in the data, or None for all other brands together."""
        if not self.options.against:
            return None
        competitor = self.mentions.resolve_brand(self.options.against, "against")
        if competitor == self.brand:
            raise InvalidInputError(f"`against` must differ from `brand`, got {competitor!r}.")
        return competitor

    @property
    def competitor_name(self) -> str:
        """What sentences call the competitor or competitors."""
        others = [name for name in self.mentions.brands if name != self.brand]
        return self.competitor or (others[0] if len(others) == 1 else "the others' average")

    @cached_property
    def brand_rows(self) -> pl.DataFrame:
        """The brand's part of ``mentions.sentiment_rows``."""
        return self.context.run(trends.select_brand_mentions, self.mentions, self.brand)

    @cached_property
    def subjects(self) -> pl.DataFrame:
        """Each brand's net sentiment, share of voice and class shares."""
        return self.context.run(trends.build_subject_table, self.mentions)

    @property
    def brand_summary(self) -> dict[str, Any]:
        """The brand's row of ``subjects``."""
        return self.filter_to_brand(self.subjects).row(0, named=True)

    @property
    def ranked_brands(self) -> list[str]:
        """The brands with enough posts to be ranked, by descending net sentiment."""
        return self.subjects.filter(pl.col("posts") >= MIN_POST_COUNT)["subject"].to_list()

    @cached_property
    def gap(self) -> dict[str, float] | None:
        """The brand's net sentiment minus its competitors', or None if it has none."""
        return self.context.run(
            trends.estimate_competitor_gap, self.mentions, self.brand, self.competitor
        )

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the brand leads or trails its competitors."""
        return findings.build_brand_verdict(self.brand_summary, self.competitor_name, self.gap)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """The notes on dropped posts, dominant sources and uneven date coverage."""
        return *self.mentions.notes, *self.context.run(findings.list_sample_notes, self.mentions)

    @cached_property
    def trend_frequency(self) -> TrendFrequency:
        """``options.every``, or the frequency that suits the brand's posts."""
        return self.options.every or trends.choose_trend_frequency(self.brand_rows)

    @cached_property
    def trend(self) -> pl.DataFrame:
        """Each brand's net sentiment and share of voice by period."""
        return self.context.run(trends.build_trend_table, self.mentions, self.trend_frequency)

    @cached_property
    def period(self) -> trends.DatePeriod | None:
        """The dates that ``changes`` compares with the period before, if there are any."""
        return trends.choose_latest_period(self.mentions, self.brand_rows)

    @cached_property
    def changes(self) -> pl.DataFrame | None:
        """Each brand's change on the previous period, or None without a ``period``."""
        if self.period is None:
            return None
        return self.context.run(trends.build_change_table, self.mentions, self.period)

    @cached_property
    def regions(self) -> RegionalSentiment:
        """Each brand's net sentiment by state or country."""
        return self.context.run(aggregate_by_region, self.mentions, self.options.regions)

    @cached_property
    def topic_rows(self) -> pl.DataFrame:
        """The mentions with their keyword groups, or else with their learned topics."""
        if keywords := self.options.keywords:
            return self.context.run(themes.assign_keyword_groups, self.mentions, keywords)
        return self.context.run(themes.assign_learned_topics, self.mentions)

    @cached_property
    def topics(self) -> pl.DataFrame:
        """Each brand's net sentiment by topic."""
        return self.context.run(themes.build_topic_table, self.topic_rows)

    @cached_property
    def drivers(self) -> pl.DataFrame:
        """Each topic's contribution to ``gap``."""
        return self.context.run(
            themes.build_driver_table, self.topic_rows, self.brand, self.competitor
        )

    @property
    def can_rank_complaints(self) -> bool:
        """Whether the brand has enough negative posts with a text for ``complaint_ranking``."""
        return complaints.can_rank_complaints(self.mentions, self.brand)

    @cached_property
    def complaint_ranking(self) -> complaints.ComplaintRanking:
        """The topics of the brand's negative posts, the most frequent first."""
        keyword_rows = self.topic_rows if self.options.keywords else None
        return self.context.run(complaints.rank_complaints, self.mentions, self.brand, keyword_rows)

    @cached_property
    def spike_detection(self) -> spikes.SpikeDetection:
        """The brand's spikes, and its daily counts with their baseline."""
        return self.context.run(spikes.detect_brand_spikes, self.mentions, self.brand)

    @property
    def ranked_spikes(self) -> list[dict[str, Any]]:
        """The rows of the brand's spikes, the largest first."""
        return spikes.sort_spikes_by_excess(self.spike_detection.spikes).to_dicts()

    @cached_property
    def repost_regression(self) -> RepostRegression:
        """The regression of reposts on negativity, for all brands together."""
        return self.context.run(_fit_mention_reposts, self.mentions)

    def filter_to_brand(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the ``rows`` whose subject is the focal brand."""
        return filter_brand_rows(rows, self.brand)

    def explain_spike(self, spike: dict[str, Any]) -> tuple[list[str], pl.DataFrame]:
        """Return the distinctive terms and the posts of ``spike``, one of ``ranked_spikes``."""
        return self.context.run(spikes.explain_spike, self.mentions, spike)

    def describe_change(self) -> Verdict | None:
        """Return the finding on the brand's change, or None without a ``period``."""
        if self.period is None or self.changes is None:
            return None
        return findings.describe_period_change(self.filter_to_brand(self.changes), self.period)

    def describe_spike(self, spike: dict[str, Any]) -> Verdict:
        """Return the time and size of ``spike``, one of ``ranked_spikes``."""
        return findings.describe_spike(spike)

    def describe_spikes(self, *, with_terms: bool = True) -> Verdict:
        """Return the finding on the brand's largest spike, or on the absence of any.

        ``with_terms`` adds the spike's distinctive terms, which takes another stage.
        """
        if not (ranked := self.ranked_spikes):
            return findings.describe_spike_absence(self.brand, self.spike_detection.days)
        terms = self.explain_spike(ranked[0])[0] if with_terms else []
        return findings.describe_spike(ranked[0], terms, spike_count=len(ranked))

    def describe_topics(self) -> Verdict:
        """Return the finding on the brand's worst topic and on the drivers of the gap."""
        drivers = self.drivers if self.gap else None
        return findings.describe_topics(
            self.filter_to_brand(self.topics), drivers, self.competitor_name
        )

    def describe_regions(self) -> Verdict:
        """Return the finding on the regions that differ from the brand's other regions."""
        return self.context.run(describe_regional_differences, self.regions, self.brand)

    @cached_property
    def figures(self) -> Figures:
        """Every chart, whether or not the data allows it. Each runs its stages on access."""
        brands = plots.select_plotted_brands(self.mentions.brands, self.brand, self.competitor)
        return Figures(
            ranking=lambda: plots.plot_brand_ranking(self.subjects, brands),
            mix=lambda: plots.plot_class_distribution(self.subjects, brands),
            trend=lambda: time_series_plots.plot_sentiment_trend(
                self.trend, brands, self.trend_frequency, self.competitor
            ),
            voice=lambda: time_series_plots.plot_share_of_voice(
                self.trend, brands, self.trend_frequency
            ),
            places=lambda: map_plots.plot_region_map(
                self.filter_to_brand(self.regions.table),
                self.regions.level,
                self.brand_summary["net_sentiment"],
            ),
            topics=lambda: plots.plot_topic_sentiment(self.filter_to_brand(self.topics)),
            complaints=lambda: plots.plot_complaint_shares(self.complaint_ranking.table),
            drivers=lambda: plots.plot_gap_drivers(self.drivers),
            spikes=lambda: time_series_plots.plot_spikes(self.spike_detection),
            spread=lambda: plots.plot_reposts_by_sentiment(self.repost_regression.by_tone),
        )

    @cached_property
    def result(self) -> Result:
        """Every view's table, chart and finding. A note replaces one that the data cannot give."""
        mentions, verdict, notes = self.mentions, self.verdict, list(self.notes)

        def try_view[T](column: str, compute_view: Callable[[], T]) -> T | None:
            if not mentions.has_column(column):
                notes.append(findings.build_column_suggestion(column))
                return None
            try:
                return compute_view()
            except InsufficientDataError as error:
                notes.append(str(error))
                return None

        weights = UrgencyWeights.from_mapping(self.options.weights)
        queue, is_truncated = self.context.run(urgency.select_most_urgent, mentions, weights)
        if is_truncated:
            notes.append(
                f"All posts were ranked, and the inbox lists the {queue.height:,} most urgent. "
                "Narrow the brands or the dates to list others."
            )
        regions = try_view("place", lambda: self.regions)
        regression = try_view("reposts", lambda: self.repost_regression)
        ranking = try_view("text", lambda: self.complaint_ranking)
        verdicts = _drop_missing(
            changes=self.describe_change(),
            spikes=try_view("time", self.describe_spikes),
            topics=try_view("text", self.describe_topics),
            places=try_view("place", self.describe_regions),
            spread=regression.verdict if regression else None,
            complaints=ranking.verdict if ranking else None,
        )
        tables = {
            "subjects": self.subjects,
            "findings": findings.build_findings_table(verdicts),
            "changes": self.changes,
            "trend": try_view("time", lambda: self.trend),
            "places": regions.table if regions else None,
            "topics": try_view("text", lambda: self.topics),
            "complaints": ranking.table if ranking else None,
            "drivers": try_view("text", lambda: self.drivers) if self.gap else None,
            "spikes": try_view(
                "time", lambda: self.context.run(spikes.build_spike_table, mentions)
            ),
            "spread": regression.table if regression else None,
            "inbox": urgency.build_inbox_table(mentions, queue),
        }
        result = Result(
            f"Brand monitor: {self.brand}",
            verdict,
            _fill_required_tables(tables),
            self._build_settings(weights),
            self._select_figures(_drop_missing(**tables), verdicts),
            (*dict.fromkeys(notes), *([regions.coverage] if regions else [])),
            layout=partial(report.build_monitor_sections, verdicts=verdicts),
        )
        # The settings omit an unused model, and hold the weights under their flag's name.
        unused = {} if "model" in mentions.settings else _NO_MODEL
        options = msgspec.structs.replace(self.options, weights={}, **unused)
        return attach_provenance(result, options, self.datasets["posts"])

    def _select_figures(
        self, tables: Mapping[str, pl.DataFrame], verdicts: Mapping[str, Verdict]
    ) -> Figures:
        """Return the ``figures`` whose data exists, judging by ``tables`` and ``verdicts``."""
        # The table of spikes covers all brands, but their chart needs the focal brand's.
        exceptions = {
            "ranking": True,
            "mix": True,
            "voice": "trend" in tables,
            "spikes": "spikes" in verdicts,
        }
        names = [name for name in self.figures if exceptions.get(name, name in tables)]
        return Figures(**{name: partial(self.figures.__getitem__, name) for name in names})

    def _build_settings(self, weights: UrgencyWeights) -> dict[str, Any]:
        """Return the mentions' settings plus the brand, competitor, keywords and ``weights``."""
        resolved = {
            "brand": self.brand,
            "against": self.competitor,
            "keywords": {name: ",".join(words) for name, words in self.options.keywords.items()},
            "weight": _format_weights(weights),
        }
        return self.mentions.settings | {name: value for name, value in resolved.items() if value}


@dataclass(frozen=True, eq=False)
class InboxAnalysis:
    """The ``mentions`` ranked by urgency, split by whether they are resolved (ticked off)."""

    mentions: BrandMentions
    options: InboxOptions
    weights: UrgencyWeights
    resolved_rows: frozenset[int]
    """The indices, in their file, of the posts that the user has resolved."""
    context: Context

    @cached_property
    def _queues(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        return self.context.run(
            urgency.rank_inbox, self.mentions, self.options, self.weights, self.resolved_rows
        )

    @property
    def pending(self) -> pl.DataFrame:
        """The unresolved posts, as ``urgency.rank_by_urgency`` returns them."""
        return self._queues[0]

    @property
    def resolved(self) -> pl.DataFrame:
        """The resolved posts, in the same form as ``pending``."""
        return self._queues[1]

    @property
    def verdict(self) -> Verdict:
        """How many negative and urgent posts are pending."""
        return findings.build_inbox_verdict(self.pending, self.resolved)

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on dropped posts and on missing urgency signals."""
        return *self.mentions.notes, *urgency.describe_missing_signals(self.mentions)

    def build_table(self, queue: pl.DataFrame) -> pl.DataFrame:
        """Return ``queue``, a slice of ``pending`` or ``resolved``, with texts and reasons."""
        return urgency.build_inbox_table(self.mentions, queue)

    def build_display_table(self, queue: pl.DataFrame) -> pl.DataFrame:
        """As ``build_table``, with ``members``, and with escapes decoded in ``display_text``."""
        display_text = decode_escapes(pl.col("text"))
        return self.build_table(queue).with_columns(queue["members"], display_text=display_text)

    @cached_property
    def result(self) -> Result:
        """Both queues as tables, for downloads and reports."""
        options, notes = self.options, []
        if options.brand:
            notes.append(f"Only the posts on {options.brand} are ranked.")
        if options.unanswered:
            notes.append("Posts that already have a reply are left out.")
        settings = {
            "containing": options.search,
            "read_as": options.labels,
            "weight": _format_weights(self.weights),
        }
        result = Result(
            "Inbox: the posts to answer first",
            self.verdict,
            {
                "answer_first": self.build_table(self.pending),
                "ticked_off": self.build_table(self.resolved),
            },
            self.mentions.settings | settings,
            notes=(*notes, *self.notes),
            layout=report.build_inbox_sections,
        )
        scope = Options(filters=self.mentions.filters)
        return attach_provenance(result, scope, self.mentions.corpus.posts)


def _format_weights(weights: UrgencyWeights) -> dict[str, str]:
    return {name: f"{value:g}" for name, value in weights.overrides.items()}


def _drop_missing[T](**values: T | None) -> dict[str, T]:
    return {name: value for name, value in values.items() if value is not None}


def _fill_required_tables(tables: Mapping[str, pl.DataFrame | None]) -> dict[str, pl.DataFrame]:
    """Replace each None in ``tables`` with an empty table if it is required, and else drop it."""
    return {
        name: pl.DataFrame(schema=_EMPTY_TABLE_SCHEMAS[name]) if table is None else table
        for name, table in tables.items()
        if table is not None or name in _EMPTY_TABLE_SCHEMAS
    }
