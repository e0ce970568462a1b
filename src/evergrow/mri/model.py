"""A mask and a classifier, trained together and saved as one file."""

import os
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError, ModelFileError
from evergrow.model import Batch, Changes, Model, load, save
from evergrow.model.atomic import PathLike
from evergrow.model.format.description import require
from evergrow.model.format.members import attach, detach
from evergrow.mri.extractor import Extractor
from evergrow.mri.record import read_extractor, write_extractor
from evergrow.mri.scans import Cohort, Progress
from evergrow.mri.settings import FeatureSettings
from evergrow.mri.subjects import Subjects

# The names of what is kept among the classifier's notes and attachments.
KEY, PATTERN_KEY, LEARNED_KEY = "mri", "mri_pattern", "mri_learned"


@dataclass(eq=False)
class ScanModel:
    """The features stay as the first cohort fixed them; the classifier goes on learning.

    >>> from evergrow.mri.simulate import simulate_subjects
    >>> people = list(simulate_subjects(30, voxel_size=8))
    >>> cohort = Subjects([p.image for p in people], [p.diagnosis for p in people])
    >>> model = ScanModel.train(cohort.take(range(20)))
    >>> model.update(cohort.take(range(20, 28))).rows
    8
    >>> model.predict(cohort.take([28, 29])).tolist()
    ['control', 'patient']
    """

    extractor: Extractor
    classifier: Model

    @classmethod
    def train(
        cls,
        subjects: Subjects,
        settings: FeatureSettings | None = None,
        classifier: Model | None = None,
        cohort: Cohort | None = None,
    ) -> Self:
        """`classifier` gives the method and its settings; `cohort` the scans, if already read."""
        settings = settings or FeatureSettings()
        classifier = classifier.empty_copy() if classifier else Model.create()
        labels = group_labels(subjects, classifier)
        cohort = cohort or Cohort.read(subjects.images, settings)
        extractor = Extractor.fit(cohort, labels, subjects.covariates, settings)
        features = extractor.transform_cohort(cohort, subjects.covariates)
        classifier.target = subjects.target
        classifier.fit([subjects.batch(features, extractor.names)])
        classifier.rows_skipped += subjects.skipped
        classifier.notes[KEY], arrays = detach(write_extractor(extractor), KEY)
        classifier.attachments.update(arrays)
        classifier.notes[PATTERN_KEY] = subjects.pattern
        classifier.attachments[LEARNED_KEY] = _fingerprints(features)
        return cls(extractor, classifier)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        classifier = load(path)
        if KEY not in classifier.notes:
            raise InputError(
                f"{os.fspath(path)} was trained on a table, not by 'evergrow mri train'"
            )
        try:
            record = attach(classifier.notes[KEY], classifier.attachments, KEY)
            extractor = read_extractor(record, KEY)
            require(extractor.names == tuple(classifier.schema.names), "its mask does not fit it")
            require(isinstance(classifier.notes.get(PATTERN_KEY), str | None), "no file pattern")
            learned = classifier.attachments.get(LEARNED_KEY, np.zeros(0))
            require(learned.dtype == np.int64 and learned.ndim == 1, "no list of learned scans")
        except ModelFileError as error:
            raise ModelFileError(f"{os.fspath(path)}: {error}") from error
        return cls(extractor, classifier)

    @property
    def pattern(self) -> str | None:
        """How the first cohort's images were found from its table."""
        pattern: str | None = self.classifier.notes.get(PATTERN_KEY)
        return pattern

    def save(self, path: PathLike, predict_only: bool = False) -> None:
        save(self.classifier, path, predict_only)

    def features(self, subjects: Subjects, progress: Progress | None = None) -> Batch:
        """The rows that the classifier takes. Every image is checked; nothing is changed."""
        values = self.extractor.transform(subjects.images, subjects.covariates, progress)
        return subjects.batch(values, self.extractor.names)

    def predict(self, subjects: Subjects) -> NDArray[Any]:
        return self.classifier.predict(self.features(subjects))

    def has_learned(self, features: Batch) -> Bools:
        """Which rows are scans that the classifier has learned, under whatever file name."""
        return np.isin(_fingerprints(features.values), self.classifier.attachments[LEARNED_KEY])

    def update(self, subjects: Subjects, features: Batch | None = None) -> Changes:
        """Learn more scans in order, once all have been read. `features` saves reading again."""
        rows = self.features(subjects) if features is None else features
        classifier, attachments = self.classifier, self.classifier.attachments
        changes = classifier.learn(rows)
        classifier.settle()
        classifier.rows_skipped += subjects.skipped
        taught = [label is not None for label in classifier.match_labels(rows)]
        attachments[LEARNED_KEY] = np.union1d(
            attachments[LEARNED_KEY], _fingerprints(rows.values[taught])
        )
        return changes


def group_labels(subjects: Subjects, classifier: Model) -> list[Any]:
    """The labels as the classifier will spell them, checked before any image is read."""
    labels: list[Any] = classifier.match_labels(subjects.batch()).tolist()
    if None in labels:
        raise InputError("some images have no label; leave them out")
    distinct = len(np.unique(labels))
    if distinct > max(2, len(labels) / 3):
        raise InputError(
            f"{len(labels)} scans have {distinct} different labels; is the target a measurement "
            "or an id?"
        )
    return labels


def _fingerprints(features: Floats) -> Ints:
    # In single precision, since the last bits of a product depend on the size of its batch.
    digests = (blake2b(row.tobytes(), digest_size=8).digest() for row in features.astype("<f4"))
    return np.frombuffer(b"".join(digests), "<i8")
