from pathlib import Path

import nibabel
import numpy as np
import pytest

from evergrow.errors import InputError, ModelFileError
from evergrow.model import Batch, Model, load, save
from evergrow.mri import FeatureSettings, ScanModel, Subjects, grid, record, scans, settings


@pytest.fixture(scope="module")
def cohort(subjects, images, labels):
    covariates = {"age": [s.age for s in subjects], "sex": [s.sex for s in subjects]}
    return Subjects(images, labels, covariates)


@pytest.fixture(scope="module")
def path(cohort, tmp_path_factory):
    path = tmp_path_factory.mktemp("mri") / "model.evg"
    ScanModel.train(cohort.take(range(30)), FeatureSettings(n_components=4)).save(path)
    return path


def answers(model, cohort):
    return model.classifier.probabilities(model.features(cohort.take(range(50, 60))))


def test_a_loaded_model_goes_on_as_if_never_saved(cohort, path):
    unbroken = ScanModel.train(cohort.take(range(30)), FeatureSettings(n_components=4))
    resumed = ScanModel.load(path)
    for model in (unbroken, resumed):
        model.update(cohort.take(range(30, 40)))
    np.testing.assert_array_equal(answers(resumed, cohort), answers(unbroken, cohort))
    assert resumed.has_learned(resumed.features(cohort)).tolist() == [True] * 40 + [False] * 20


def test_a_model_saved_by_the_first_release_still_answers(cohort):
    """Never regenerate this file. It learned simulated maps, with covariates and ICA."""
    model = ScanModel.load(Path(__file__).with_name("simulated-0.1.evg"))
    assert np.mean(model.predict(cohort) == cohort.labels) > 0.85


def test_the_record_holds_whatever_can_be_trained():
    assert record.MAX_FWHM >= settings.MAX_FWHM
    assert record.MAX_GRID_VOXELS >= grid.MAX_GRID_VOXELS
    assert record.OUTLINE_VOXEL_SIZE == scans.OUTLINE_VOXEL_SIZE, "old outlines need a migration"


def test_a_refused_update_changes_nothing(cohort, path):
    model, more = ScanModel.load(path), cohort.take(range(30, 50))
    before = answers(model, cohort)
    more.images[-1] = nibabel.Nifti1Image(more.images[-1].dataobj, np.eye(4))
    with pytest.raises(InputError, match="image 20 does not overlap"):
        model.update(more)
    np.testing.assert_array_equal(answers(model, cohort), before)


@pytest.mark.parametrize(
    "damage",
    [
        lambda notes, arrays: arrays.pop("mri.mask"),
        lambda notes, arrays: arrays.pop("mri_learned"),
        lambda notes, arrays: arrays.update({"mri.voxels": arrays["mri.voxels"] + 10**6}),
        lambda notes, arrays: arrays.update({"mri.owners": arrays["mri.owners"] * 0}),
        lambda notes, arrays: arrays.update({"mri.outline": arrays["mri.outline"][1:]}),
        lambda notes, arrays: arrays.update({"mri.slopes": arrays["mri.slopes"] * np.nan}),
        lambda notes, arrays: arrays.update({"mri.unmixing": arrays["mri.unmixing"][:, 1:]}),
        lambda notes, arrays: notes["mri"]["grid"].update(shape=[10**6] * 3),
        lambda notes, arrays: notes["mri"]["grid"].update(voxel_size=0.0),
        lambda notes, arrays: notes["mri"].update(fwhm=1e9),
        lambda notes, arrays: notes["mri"].update(regions=[]),
        lambda notes, arrays: notes["mri"]["covariates"].pop(),
        lambda notes, arrays: notes.update(mri_pattern=3),
    ],
)
def test_a_well_formed_file_with_a_wrong_mask_is_refused(path, tmp_path, damage):
    model = load(path)
    damage(model.notes, model.attachments)
    save(model, tmp_path / "bad.evg")
    with pytest.raises(ModelFileError, match=r"bad\.evg: the model is damaged"):
        ScanModel.load(tmp_path / "bad.evg")


def test_a_model_of_a_table_is_refused(tmp_path):
    model = Model.create()
    model.fit([Batch.from_data([[0.0], [1.0]], ["a", "b"])])
    save(model, tmp_path / "table.evg")
    with pytest.raises(InputError, match="trained on a table"):
        ScanModel.load(tmp_path / "table.evg")
