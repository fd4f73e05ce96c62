import pytest

from ewom_core.data.dataset import ReadOptions, Upload
from ewom_core.data.reader import read_dataset


class CollectedDataset:
    """A dataset with its rows collected, and its findings indexed by code."""

    def __init__(self, dataset):
        self.dataset = dataset
        self.rows = dataset.rows.collect()
        self.findings = {finding.code: finding for finding in dataset.audit.findings}
        self.counts = {code: finding.rows for code, finding in self.findings.items()}

    def __getitem__(self, column):
        return self.rows[column].to_list()

    def format_times(self, column):
        """Return the dates or times of ``column`` as text, without the UTC offset."""
        return [value and str(value).removesuffix("+00:00") for value in self[column]]


@pytest.fixture(scope="session")
def load():
    def load_table(content, name="table.csv", *, kind=None, known_subjects=(), **options):
        content = content.encode() if isinstance(content, str) else content
        source = Upload(name, content) if isinstance(content, bytes) else content
        return CollectedDataset(
            read_dataset(
                source, kind=kind, known_subjects=known_subjects, options=ReadOptions(**options)
            )
        )

    return load_table
