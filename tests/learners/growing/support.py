import numpy as np

from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.settings import GrowingSettings


def blobs(rows, classes=3, columns=4, spread=1.0, seed=0):
    """Gaussian classes. The first rows bring them in order, as a learner's codes must."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    y[:classes] = np.arange(classes)
    centres = 2.5 * np.random.default_rng(99).normal(size=(classes, columns))
    return centres[y] + spread * rng.normal(size=(rows, columns)), y


def empty(columns, **settings):
    learner = GrowingLearner(settings=GrowingSettings(**settings))
    learner.set_columns(np.zeros(columns, bool))
    return learner


def streamed(X, y, **settings):
    learner = empty(X.shape[1], **settings)
    learner.learn(X, y)
    return learner


def fitted(X, y, **settings):
    learner = empty(X.shape[1], **settings)
    learner.fit([(X, y, None)])
    return learner


def accuracy(learner, X, y):
    return np.mean(learner.scores(np.ascontiguousarray(X)).argmax(axis=1) == y)
