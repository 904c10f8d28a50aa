"""A simulated crowd, with a model, features and texts for its tasks."""

import numpy as np
import pandas as pd
from scipy.special import softmax

import labelvet

CLASSES = np.array(["bird", "cat", "dog"])


class World:
    """A crowd, and a model that is right on about 78% of the tasks, whatever the workers did."""

    def __init__(self, tasks=600, votes=2, accuracy=0.7, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        codes = rng.integers(3, size=tasks)
        self.truth = pd.Series(CLASSES[codes]).rename_axis("task")
        task = np.repeat(np.arange(tasks), votes)
        worker = np.argsort(rng.random((tasks, 12)), axis=1)[:, :votes].ravel()
        slip = rng.integers(1, 3, len(task)) * (rng.random(len(task)) > accuracy)
        self.labels = pd.DataFrame({"task": task, "worker": worker, "label": CLASSES[(codes[task] + slip) % 3]})
        self.signal = 1.6 * np.eye(3)[codes] + rng.normal(size=(tasks, 3))
        self.model = self.table(softmax(1.6 * self.signal, axis=1))
        words = np.where(rng.random((tasks, 6)) < 0.5, codes[:, None], rng.integers(3, size=(tasks, 6)))
        self.texts = pd.DataFrame({"text": [" ".join(row) for row in np.array(["wing", "purr", "bark"])[words]]})
        self.texts.index.name = "task"

    def table(self, values):
        return pd.DataFrame(values, columns=CLASSES).rename_axis("task")

    def run(self, **keywords):
        return labelvet.aggregate(self.labels, **keywords)

    def accuracy(self, **keywords):
        return (self.run(**keywords).labels["label"] == self.truth).mean()
