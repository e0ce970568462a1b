import gzip

import nibabel
import numpy as np
import pytest

from evergrow.errors import InputError, LimitError
from evergrow.mri.images import open_image

VALUES = np.random.default_rng(0).random((6, 7, 8), np.float32)


def save(path, values=VALUES):
    nibabel.save(nibabel.Nifti1Image(values, np.diag([2.0, 2, 2, 1])), path)
    return path


def refusal(path):
    with pytest.raises(InputError) as caught:
        open_image(path).grey_matter()
    message = str(caught.value)
    assert str(path) in message and "\n" not in message
    return message


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr", "a.img", "a.NII.GZ"])
def test_every_nifti_container_reads_the_same(tmp_path, name):
    np.testing.assert_array_equal(open_image(save(tmp_path / name)).grey_matter(), VALUES)


def test_scaled_bytes_as_spm_writes_them(tmp_path):
    image = nibabel.Nifti1Image(VALUES, np.eye(4), dtype=np.uint8)
    nibabel.save(image, tmp_path / "mwc1.nii")
    np.testing.assert_allclose(open_image(tmp_path / "mwc1.nii").voxels(), VALUES, atol=1 / 255)


def test_nan_is_no_tissue_and_a_fourth_axis_of_one_is_dropped(tmp_path):
    path = save(tmp_path / "a.nii", np.where(VALUES < 0.5, np.nan, VALUES)[..., None])
    np.testing.assert_array_equal(open_image(path).voxels(), np.where(VALUES < 0.5, 0, VALUES))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.stack([VALUES, VALUES], axis=3), "4-D"),
        (VALUES[0], "2-D"),
        (VALUES * 0, "empty"),
        (VALUES * 900, "segment"),
        (VALUES * 8 - 6, "segment"),
        (np.where(VALUES > 0.9, np.inf, VALUES), "infinite"),
        (VALUES.astype(np.complex64), "complex"),
    ],
)
def test_what_is_no_grey_matter_map_is_refused(tmp_path, values, cause):
    assert cause in refusal(save(tmp_path / "a.nii", values)).removeprefix(str(tmp_path))


def test_missing_files_and_folders_are_refused(tmp_path):
    assert refusal(tmp_path / "a.nii").endswith("is missing")
    assert refusal(tmp_path).endswith("is not a file")


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("length", [0, 10, 400, -4])
def test_a_truncated_file_is_refused(tmp_path, name, length):
    path = save(tmp_path / name)
    path.write_bytes(path.read_bytes()[:length])
    assert "is damaged" in refusal(path)


def test_a_flipped_bit_that_only_the_checksum_shows_is_refused(tmp_path):
    stored = save(tmp_path / "a.nii", np.tile(VALUES, (4, 4, 4))).read_bytes()
    packed = bytearray(gzip.compress(stored, compresslevel=0))
    packed[5000] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(packed)
    assert "CRC" in refusal(tmp_path / "a.nii.gz")


def test_a_header_without_a_position_is_refused(tmp_path):
    nibabel.save(nibabel.Nifti1Image(VALUES, None), tmp_path / "a.nii")
    assert "where it lies" in refusal(tmp_path / "a.nii")


def test_an_absurd_size_is_refused_from_the_header(tmp_path):
    header = nibabel.load(save(tmp_path / "a.nii")).header
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(LimitError, match="the limit is"):
        open_image(tmp_path / "a.nii")


@pytest.mark.parametrize(("unit", "size"), [("mm", 1), ("meter", 1000), ("micron", 0.001)])
def test_positions_are_in_mm_whatever_the_header_counts_in(tmp_path, unit, size):
    expected = nibabel.affines.from_matvec(2 * np.eye(3), [-90, 4, 8])
    image = nibabel.Nifti1Image(VALUES, np.diag([1 / size] * 3 + [1]) @ expected)
    image.header.set_xyzt_units(unit, "sec")
    nibabel.save(image, tmp_path / "a.nii")
    for source in (image, tmp_path / "a.nii"):
        np.testing.assert_allclose(open_image(source).affine, expected, rtol=1e-6)


@pytest.mark.parametrize("unit", ["meter", "micron"])
def test_a_header_that_names_the_wrong_unit_is_refused(tmp_path, unit):
    image = nibabel.Nifti1Image(VALUES, np.diag([2.0, 2, 2, 1]))
    image.header.set_xyzt_units(unit)
    nibabel.save(image, tmp_path / "a.nii")
    assert "wrong unit" in refusal(tmp_path / "a.nii")
