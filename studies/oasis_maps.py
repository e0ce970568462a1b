"""Dementia from the grey-matter maps of OASIS-1: python -m studies.oasis_maps

nilearn downloads the maps on first use, which implies accepting the OASIS data use agreement.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from nilearn.datasets import fetch_oasis_vbm

from evergrow.model import Model
from evergrow.mri import FeatureSettings, Subjects
from evergrow.mri.scans import Cohort
from evergrow.mri.validation import cross_validate_subjects
from studies.markdown import print_table
from studies.mri_tables import OASIS_CREDIT, SCORE_HEADER, score_cells

COVARIATES = ("age", "mf", "etiv")

# Every younger person is a control, so with them age alone would separate the groups.
MIN_AGE = 60


def read_subjects(data_dir=None, n_subjects=None):
    """The rated people of 60 or more, demented where the Clinical Dementia Rating is above 0."""
    try:
        oasis = fetch_oasis_vbm(n_subjects, data_dir=data_dir, verbose=0)
    except OSError as error:
        raise SystemExit(
            f"the OASIS maps could not be fetched ({type(error).__name__}): run nilearn's "
            "fetch_oasis_vbm on a machine that is online, and give its folder as --data"
        ) from error
    # The table and the list of maps are matched by id: nothing promises the same order.
    maps = {Path(path).parent.name: path for path in oasis.gray_matter_maps}
    table = oasis.ext_vars.dropna(subset="cdr").query(f"age >= {MIN_AGE}")
    return Subjects(
        images=[maps[name] for name in table["id"]],
        labels=["demented" if rating > 0 else "nondemented" for rating in table["cdr"]],
        covariates={name: table[name].tolist() for name in COVARIATES},
        ids=table["id"].tolist(),
    )


def results(subjects, repeats, components):
    cohort = Cohort.read(subjects.images, FeatureSettings())
    variants = {
        "voxels": (replace(subjects, covariates={}), FeatureSettings()),
        "voxels, covariates": (subjects, FeatureSettings()),
        "ICA, covariates": (subjects, FeatureSettings(n_components=components)),
    }
    for name, (people, settings) in variants.items():
        for method in ("growing", "pbl"):
            scores = cross_validate_subjects(
                people, settings, Model.create(method), "demented", cohort=cohort, repeats=repeats
            )
            yield [name, method, scores["subjects"], *score_cells(scores)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="nilearn's data folder")
    parser.add_argument("--subjects", type=int, help="fetch only the first so many")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--components", type=int, default=10)
    options = parser.parse_args(arguments)
    rows = results(
        read_subjects(options.data, options.subjects), options.repeats, options.components
    )
    print_table(["Features", "Method", "Subjects", *SCORE_HEADER], rows)
    print(OASIS_CREDIT)


if __name__ == "__main__":
    main()
