"""Fixtures for the tests of evidence."""

import pytest

from tests.pipelines.labels.evidence.world import World


@pytest.fixture(scope="module")
def world():
    return World()


@pytest.fixture
def small():
    return World(tasks=150)


@pytest.fixture
def files(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.labels.to_csv("labels.csv", index=False)
    small.model.to_csv("model.csv")
    small.texts.to_csv("texts.csv")
    return tmp_path
