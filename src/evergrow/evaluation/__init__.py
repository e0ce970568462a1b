"""Measures of a model, ways to split a table for them, and tests between classifiers."""

from evergrow.evaluation.calibration import Reliability, expected_calibration_error, reliability
from evergrow.evaluation.measures import Confusion, confusion, imbalance_factor
from evergrow.evaluation.ranks import RankTest, friedman
from evergrow.evaluation.splits import Split, make_splits, splits_in_order
from evergrow.evaluation.validation import Validation, cross_validate

__all__ = [
    "Confusion",
    "RankTest",
    "Reliability",
    "Split",
    "Validation",
    "confusion",
    "cross_validate",
    "expected_calibration_error",
    "friedman",
    "imbalance_factor",
    "make_splits",
    "reliability",
    "splits_in_order",
]
