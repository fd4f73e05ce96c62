import pandas as pd
import pytest

from ewom_core.analyses.brands.options import BrandsOptions
from ewom_core.analyses.brands.pipeline import BrandAnalysis
from ewom_core.data.reader import read_dataset
from ewom_core.stages import Context


@pytest.fixture
def create_analysis():
    """A factory that analyzes a dict of ``columns``. By default, ``label`` is the sentiment."""

    def build_analysis(columns, model="labels", **options):
        table = pd.DataFrame(columns)
        if "text" not in table:
            table["text"] = [f"Post {number}" for number in range(len(table))]
        options = BrandsOptions(model=model, domain="general", **options)
        return BrandAnalysis({"posts": read_dataset(table)}, options, Context())

    return build_analysis


@pytest.fixture
def create_mentions(create_analysis):
    """A factory of mentions, from columns given as keywords."""
    return lambda model="labels", **columns: create_analysis(columns, model).mentions
