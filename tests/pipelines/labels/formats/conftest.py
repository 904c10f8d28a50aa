"""Fixtures for the tests of formats."""

import pytest

from tests.pipelines.labels.formats.samples import save


@pytest.fixture
def file(tmp_path):
    return lambda content, name="export.csv": save(tmp_path / name, content)
