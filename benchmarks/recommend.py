"""Measure the recommender's held-out RMSE, and compare its aspect stars with human ratings.

Run: python -m benchmarks.recommend REVIEWS_DIRECTORY [MODEL]

The directory holds tripadvisor_lara, movies and semeval2014_restaurants.
"""

import sys
import zlib
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from ewom_core.analyses.recommender.cross_validation import compare_model_rmse, run_cross_validation
from ewom_core.analyses.recommender.options import DEFAULT_CLAUSE_MODEL, RecommenderOptions
from ewom_core.analyses.recommender.pipeline import RecommenderAnalysis
from ewom_core.analyses.recommender.study import RecommenderStudy
from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.data.reader import read_dataset
from ewom_core.stages import Context

ASPECT_BY_HOTEL_COLUMN = {
    "rooms": "Rooms",
    "location": "Location",
    "cleanliness": "Cleanliness",
    "service": "Service",
    "checkin": "Check-in",
    "value": "Value",
    "business_service": "Facilities",
}
ASPECT_BY_CATEGORY = {
    "food": "Food",
    "service": "Service",
    "ambience": "Atmosphere",
    "price": "Value",
}
POLARITIES = {"negative": -1, "neutral": 0, "conflict": 0, "positive": 1}
SCORE_COLUMNS = ("stars", "own_clauses", "whole_review", "opinion_words")


def build_study(posts: Dataset, model: str) -> RecommenderStudy:
    """Return the study that ``ewom recommend`` builds from ``posts`` with only ``model`` set."""
    return RecommenderAnalysis({"posts": posts}, RecommenderOptions(model=model), Context()).study


def evaluate_without_texts(study: RecommenderStudy) -> pl.DataFrame:
    """Return the preference model's row of the accuracy table, with all text features removed."""
    data = study.pairs.build_rating_data(study.opinions)
    no_aspects = data.aspect_stars[:, :0]
    ablated = replace(
        data,
        review_stars=data.review_stars * np.nan,
        aspect_stars=no_aspects,
        lexicon_stars=no_aspects,
    )
    return run_cross_validation(study.pairs, ablated.select_rows).accuracy.filter(model="tastes")


def compute_correlations(opinions: pl.DataFrame) -> pl.DataFrame:
    """Correlate each score in ``opinions`` with the column ``reference``, by aspect.

    ``partial`` is the correlation of ``stars``, controlling for ``whole_review``.
    """
    aspect_r, review_r = pl.corr("stars", "reference"), pl.corr("whole_review", "reference")
    mutual_r = pl.corr("stars", "whole_review")
    table = opinions.group_by("aspect").agg(
        pl.len(),
        *(pl.corr(column, "reference") for column in SCORE_COLUMNS),
        partial=(aspect_r - review_r * mutual_r) / ((1 - review_r**2) * (1 - mutual_r**2)).sqrt(),
    )
    average = table.mean().with_columns(aspect=pl.lit("Average"))
    return pl.concat([table.sort("aspect"), average], how="vertical_relaxed")


def print_hotel_validation(posts: Dataset, study: RecommenderStudy) -> None:
    """Compare ``study`` with the guests' aspect ratings in ``posts``.

    The terms and constants were tuned on a third of the hotels, which are excluded here.
    """
    rows = posts.rows.collect()
    is_test = pl.Series([zlib.crc32(name.encode()) % 3 > 0 for name in rows["subject"]])
    keys = [ROW_INDEX_COLUMN, "subject"]
    references = (
        rows.filter(is_test)
        .select(*keys, pl.col(*ASPECT_BY_HOTEL_COLUMN).cast(pl.Float64))
        .rename(ASPECT_BY_HOTEL_COLUMN)
        .unpivot(index=keys, variable_name="aspect", value_name="reference")
        .drop_nulls()
    )
    opinions = study.build_opinion_table().join(references, [ROW_INDEX_COLUMN, "aspect"])
    print("Against guests' own aspect stars", compute_correlations(opinions), sep="\n")
    hotel_means = references.group_by("subject", "aspect").agg(pl.mean("reference"))
    profiles = study.profiles.join(hotel_means, ["subject", "aspect"]).with_columns(
        above=pl.col("reference") > pl.col("reference").mean().over("aspect")
    )
    print("Hotels whose own aspect stars are above the mean hotel's")
    print(profiles.group_by("standing").agg(pl.len(), pl.mean("above")).sort("standing"))


def print_restaurant_validation(path: Path, model: str) -> None:
    """Compare the mentions and polarities from ``model`` with the SemEval-2014 file ``path``."""
    sentences = list(ElementTree.parse(path).iter("sentence"))
    references = pl.DataFrame(
        [
            (index, ASPECT_BY_CATEGORY[tag.attrib["category"]], POLARITIES[tag.attrib["polarity"]])
            for index, sentence in enumerate(sentences)
            for tag in sentence.iter("aspectCategory")
            if tag.attrib["category"] in ASPECT_BY_CATEGORY
        ],
        {ROW_INDEX_COLUMN: pl.UInt32, "aspect": pl.String, "reference": pl.Float64},
        orient="row",
    )
    texts = pl.DataFrame({"text": [sentence.findtext("text") for sentence in sentences]})
    study = build_study(read_dataset(texts), model)
    is_annotated = pl.col("aspect").is_in(list(ASPECT_BY_CATEGORY.values()))
    opinions = study.build_opinion_table().filter(is_annotated)
    matches = opinions.join(references, [ROW_INDEX_COLUMN, "aspect"])
    polar = matches.filter(pl.col("reference") != 0)
    accuracy = np.mean((polar["stars"] > 3).to_numpy() == (polar["reference"] > 0).to_numpy())
    print(
        f"SemEval-2014, with the aspects for {study.aspect_source}: precision "
        f"{matches.height / opinions.height:.2f}, recall {matches.height / references.height:.2f}, "
        f"polarity accuracy {accuracy:.2f} (n = {polar.height})"
    )
    print(compute_correlations(matches))


def main(data_directory: Path, model: str) -> None:
    """Print every measurement for the datasets in ``data_directory``."""
    pl.Config(tbl_cols=-1, tbl_rows=-1, float_precision=4, tbl_hide_column_data_types=True)
    hotel_posts = read_dataset(data_directory / "tripadvisor_lara/reviews.csv.gz")
    hotels = build_study(hotel_posts, model)
    validation = hotels.evaluate_models()
    print("TripAdvisor", validation.accuracy, validation.tuning, sep="\n")
    print("Fold 0, which was set aside while the rating models were designed")
    print(compare_model_rmse(validation.predictions.filter(fold=0)))
    print("All folds, from the ratings alone", evaluate_without_texts(hotels), sep="\n")
    print_hotel_validation(hotel_posts, hotels)
    restaurant_path = data_directory / "semeval2014_restaurants/Restaurants_Test_Gold.xml"
    print_restaurant_validation(restaurant_path, model)
    films = build_study(read_dataset(data_directory / "movies/metacritic_reviews.csv.gz"), model)
    validation = films.evaluate_models()
    print("Metacritic", *validation.notes, validation.accuracy, sep="\n")
    print("The same, from the ratings alone", evaluate_without_texts(films), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else DEFAULT_CLAUSE_MODEL)
