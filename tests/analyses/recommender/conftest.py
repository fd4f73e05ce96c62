import pytest

from ewom_core.analyses.recommender.options import RecommenderOptions
from ewom_core.analyses.recommender.pipeline import RecommenderAnalysis
from ewom_core.data.reader import read_dataset
from ewom_core.stages import Context


@pytest.fixture(scope="session")
def build_study():
    """A function from a table of reviews and ``RecommenderOptions`` keywords to its study."""

    def build_study_from_table(table, **options):
        datasets = {"posts": read_dataset(table)}
        return RecommenderAnalysis(datasets, RecommenderOptions(**options), Context()).study

    return build_study_from_table
