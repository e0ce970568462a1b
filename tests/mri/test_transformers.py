import pickle

import nibabel
import numpy as np
import pandas as pd
import polars as pl
import pytest
from nilearn.maskers import NiftiLabelsMasker, NiftiMasker
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from evergrow.errors import InputError
from evergrow.mri import RegionFeatures, VoxelFeatures
from evergrow.mri.scans import STEP
from evergrow.mri.simulate import planted


@pytest.fixture(scope="module")
def fitted(images, labels):
    return VoxelFeatures().fit(images, labels)


@pytest.fixture
def columns(subjects):
    return {name: [getattr(s, name) for s in subjects] for name in ("image", "age", "sex")}


@pytest.fixture(scope="module")
def atlas(images):
    numbers = np.zeros(images[0].shape, np.int16)
    numbers[8:13, 15:20, 8:12], numbers[17:22, 15:20, 8:12], numbers[10:20, 5:12, 15:20] = 3, 7, 40
    return nibabel.Nifti1Image(numbers, images[0].affine)


def test_the_kept_voxels_are_the_planted_region(fitted):
    extractor = fitted.extractor_
    assert planted(extractor.grid.positions(extractor.voxels)).mean() > 0.6
    truth = extractor.mask[planted(extractor.grid.positions(extractor.mask))]
    assert np.isin(truth, extractor.voxels).mean() > 0.9
    assert fitted.statistic_img_.get_fdata().min() < -6


def test_features_match_nilearns_masker(fitted, images):
    kept = fitted.extractor_.grid.image(fitted.extractor_.voxels, 1)
    masker = NiftiMasker(kept, smoothing_fwhm=8, standardize=None, reports=False).fit()
    order = np.lexsort(fitted.extractor_.grid.positions(fitted.extractor_.voxels).T[::-1])
    ours = fitted.transform(images[:2])[:, order]
    np.testing.assert_allclose(ours, masker.transform(images[:2]), atol=STEP)


def test_a_scans_features_do_not_depend_on_the_others_or_its_orientation(fitted, images, labels):
    together = VoxelFeatures().fit_transform(images, labels)
    np.testing.assert_array_equal(fitted.transform(images[5]), together[5:6])
    turned = images[5].as_reoriented([[1, -1], [2, 1], [0, -1]])
    np.testing.assert_allclose(fitted.transform([turned]), together[5:6], atol=STEP)


def test_a_pipeline_learns_true_labels_and_not_permuted_ones(images, labels):
    pipeline = make_pipeline(VoxelFeatures(), LogisticRegression(alpha=0.01))
    assert cross_val_score(pipeline, images, labels, cv=3).mean() > 0.85
    permuted = np.random.default_rng(0).permutation(labels)
    assert cross_val_score(pipeline, images, permuted, cv=3).mean() < 0.65


def test_it_follows_scikit_learns_conventions(fitted, images):
    with pytest.raises(NotFittedError):
        clone(fitted).transform(images)
    frame = pickle.loads(pickle.dumps(fitted)).set_output(transform="pandas").transform(images[:2])
    np.testing.assert_array_equal(frame, fitted.transform(images[:2]))
    assert "voxel -24 -18 -12" in frame.columns


def test_max_voxels_keeps_the_strongest_and_a_mask_confines_them(fitted, images, labels):
    few = VoxelFeatures(max_voxels=10).fit(images, labels).extractor_
    strongest = np.sort(np.abs(fitted.extractor_.statistic))[-10:]
    np.testing.assert_allclose(np.sort(np.abs(few.statistic)), strongest)
    left = images[0].slicer[:15]
    confined = VoxelFeatures(mask=left).fit(images, labels).extractor_
    assert confined.grid.positions(confined.voxels)[:, 0].max() < 0


def test_covariates_are_removed_and_the_disease_is_not(columns, labels):
    patient = np.array(labels) == "patient"
    features = VoxelFeatures(covariates=["age", "sex"]).fit_transform(pd.DataFrame(columns), labels)
    design = np.column_stack(
        [columns["age"], patient, np.array(columns["sex"]) == "M", np.ones(60)]
    )
    age, disease = np.linalg.lstsq(design, features.mean(axis=1))[0][:2]
    assert abs(age) < 1e-10 and disease < -0.02


def test_polars_frames_of_paths_and_untidy_text_work(columns, labels, tmp_path):
    expected = VoxelFeatures(covariates="sex").fit_transform(pd.DataFrame(columns), labels)
    paths = [str(tmp_path / f"{i}.nii") for i in range(60)]
    for image, path in zip(columns["image"], paths, strict=True):
        nibabel.save(nibabel.Nifti1Image.from_image(image), path)
    sex = [f" {value.lower()}" if i % 3 else value for i, value in enumerate(columns["sex"])]
    features = VoxelFeatures(covariates=["sex"], image_column="map")
    np.testing.assert_array_equal(
        features.fit_transform(pl.DataFrame({"map": paths, "sex": sex}), labels), expected
    )


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("age", None, "no value"), ("age", "7O", "not a number"), ("sex", "X", "training values")],
)
def test_a_bad_covariate_is_refused_by_image(columns, labels, name, value, cause):
    features = VoxelFeatures(covariates=["age", "sex"]).fit(pd.DataFrame(columns), labels)
    columns[name][2] = value
    with pytest.raises(InputError, match=f"image 3 .*{cause}"):
        features.transform(pd.DataFrame(columns))


def test_covariates_are_read_as_any_other_cells(columns, labels):
    frame = pd.DataFrame(columns)
    written = frame.assign(age=[f"{age:.2f}".replace(".", ",") for age in frame.age])
    frame["age"] = frame.age.round(2)
    plain, other = (
        VoxelFeatures(covariates=["age"]).fit_transform(f, labels) for f in (frame, written)
    )
    np.testing.assert_allclose(other, plain)


def test_one_typo_does_not_turn_age_into_categories(columns, labels):
    columns["age"][2] = "7O"
    with pytest.raises(InputError, match="holds numbers, and also '7O'"):
        VoxelFeatures(covariates=["age"]).fit(pd.DataFrame(columns), labels)


def test_components_keep_the_group_difference(images, labels):
    pipeline = make_pipeline(VoxelFeatures(n_components=4), LogisticRegression(alpha=0.01))
    assert pipeline.fit(images[:40], labels[:40]).score(images[40:], labels[40:]) > 0.85
    assert pipeline[0].get_feature_names_out()[-1] == "component 4"


def test_regional_means_match_nilearn(images, atlas):
    features = RegionFeatures(atlas, region_names={3: "left", 7: "right"})
    expected = NiftiLabelsMasker(atlas, standardize=None, reports=False).fit_transform(images[:5])
    np.testing.assert_allclose(features.fit_transform(images[:5]), expected, atol=STEP)
    assert list(features.get_feature_names_out()) == ["left", "right", "region 40"]
    with pytest.raises(InputError, match="not an atlas"):
        RegionFeatures(images[0]).fit(images[:5])


def test_a_small_gap_over_the_kept_voxels_is_not_taken_for_atrophy(fitted, images):
    def with_gap(place):
        values = np.array(images[0].dataobj)
        values[place] = 0
        return nibabel.Nifti1Image(values, images[0].affine)

    fitted.transform(with_gap(np.s_[8:14, 5:11, 15:21]))
    with pytest.raises(InputError, match="does not overlap the mask"):
        fitted.transform(with_gap(np.s_[8:14, 15:21, 7:13]))


def moved(image, distance):
    shift = nibabel.affines.from_matvec(np.eye(3), [0, distance, 0])
    return nibabel.Nifti1Image(image.dataobj, shift @ image.affine)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: moved(image, 500), "does not overlap the mask"),
        (lambda image: moved(image, 30), "does not overlap the mask"),
        (lambda image: image.slicer[:, :, 12:], "does not overlap the mask"),
        (lambda image: nibabel.Nifti1Image(1 - image.dataobj, image.affine), "does not overlap"),
        (lambda image: nibabel.Nifti1Image(image.dataobj / 5, image.affine), "holds 0.2"),
    ],
)
def test_a_map_off_the_mask_is_refused_in_fit_and_transform(fitted, images, labels, spoil, cause):
    spoiled = [spoil(images[0]), *images[1:10]]
    with pytest.raises(InputError, match=f"image 1 {cause}"):
        VoxelFeatures().fit(spoiled, labels[:10])
    with pytest.raises(InputError, match=f"image 1 {cause}"):
        fitted.transform(spoiled)


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({}, None, "needs labels"),
        ({}, [0, 1], "6 images"),
        ({}, ["a"] * 6, "two groups"),
        ({}, [0, 1, 0, 1, 0, np.nan], "no label"),
        ({"fwhm": -1}, [0, 1] * 3, "fwhm must be"),
        ({"n_components": 6}, [0, 1] * 3, "too many"),
        ({"covariates": ["age"]}, [0, 1] * 3, "data frame"),
    ],
)
def test_bad_arguments_are_refused(images, options, y, cause):
    with pytest.raises(InputError, match=cause):
        VoxelFeatures(**options).fit(images[:6], y)
