import pytest

from ewom_core.analyses.helpfulness.study import HelpfulnessStudy
from ewom_core.analyses.sorted_reviews import sort_reviews
from ewom_core.data.reader import read_dataset
from ewom_core.demo.datasets import load_demo
from ewom_core.options import Filters


@pytest.fixture(scope="session")
def demo_study():
    tables = load_demo("helpfulness")
    return HelpfulnessStudy(sort_reviews(tables["posts"], Filters()), tables["items"])


@pytest.fixture(scope="session")
def reviews():
    """The reviews of the demo's first 14 films, without the ground truth."""
    posts = load_demo("helpfulness")["posts"].source.drop("ewom_row", "planted").collect()
    return posts.filter(
        posts["subject"].is_in(posts["subject"].unique(maintain_order=True)[:14].implode())
    )


@pytest.fixture(scope="session")
def films():
    return load_demo("helpfulness")["items"].source.drop("ewom_row").collect()


@pytest.fixture(scope="session")
def fit_study():
    def fit_from_frames(reviews, items=None, **options):
        item_dataset = None if items is None else read_dataset(items, kind="items")
        return HelpfulnessStudy(
            sort_reviews(read_dataset(reviews, kind="posts"), Filters()), item_dataset, **options
        )

    return fit_from_frames
