import nibabel
import numpy as np
import pandas as pd
import pytest

from evergrow.model import Model
from evergrow.mri import ScanModel
from studies import mri_simulated, oasis_maps, oasis_tables


@pytest.fixture
def oasis_folder(subjects, tmp_path, monkeypatch):
    """Simulated maps under the names that fetch_oasis_vbm looks for, with downloads cut off."""
    monkeypatch.setattr(
        "nilearn.datasets._utils.fetch_single_file",
        lambda url, *_, **__: pytest.fail(f"tried to download {url}"),
    )
    folder, rows = tmp_path / "oasis1", []
    for number, subject in enumerate(subjects[:45], 1):
        name = f"OAS1_{number:04}_MR1"
        (folder / name).mkdir(parents=True)
        grey = folder / name / f"mwrc1{name}_mpr_anon_fslswapdim_bet.nii.gz"
        nibabel.save(nibabel.Nifti1Image.from_image(subject.image), grey)
        grey.with_name(grey.name.replace("mwrc1", "mwrc2")).touch()
        rating = 0.5 * (subject.diagnosis == "patient")
        rows.append([name, subject.sex, subject.age, rating, 1300 + number * 37 % 300])
    rows[0][3], rows[2][2] = None, 45  # one unrated, one young
    table = pd.DataFrame(rows[::-1], columns=["ID", "M/F", "Age", "CDR", "eTIV"])
    table.to_csv(folder / "oasis_cross-sectional.csv", index=False)
    (folder / "data_usage_agreement.txt").touch()
    return tmp_path


def cells(output, start):
    lines = [line for line in output.splitlines() if line.startswith(f"| {start}")]
    return [[cell.split()[0] for cell in line.strip("|").split("|")] for line in lines]


def test_the_map_study_runs_on_nilearns_layout(oasis_folder, capsys):
    oasis_maps.main(["--data", str(oasis_folder), "--subjects", "32", "--repeats", "1"])
    output = capsys.readouterr().out
    rows = cells(output, "voxels") + cells(output, "ICA")
    assert [row[2] for row in rows] == ["30"] * 6
    assert min(float(row[3]) for row in rows if row[1] == "growing") > 75
    assert "P50 AG05681" in output


def test_maps_that_cannot_be_fetched_get_one_line(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("a long\nstory")

    monkeypatch.setattr(oasis_maps, "fetch_oasis_vbm", offline)
    with pytest.raises(SystemExit, match=r"^the OASIS maps could not be fetched .* as --data$"):
        oasis_maps.main([])


@pytest.fixture(scope="module")
def first():
    return mri_simulated.simulate(200, 6, seed=16)


def test_a_quarter_of_the_second_cohort_wins_back_two_thirds_of_the_loss(first):
    second = [mri_simulated.simulate(200, 6, 17, shifted) for shifted in (False, True)]
    for method in mri_simulated.METHODS.values():
        model = ScanModel.train(first[0], classifier=Model.create(method), cohort=first[1])
        scores = mri_simulated.adaptation(model, *second, seed=0)
        lost = scores["Same scanner"] - scores["Shifted"]
        assert lost > 0.1 and scores["Adapted"] - scores["Shifted"] > 2 / 3 * lost
    assert mri_simulated.recovery(model.extractor)["Dice overlap"] > 0.7


def test_permuted_labels_score_at_chance_unless_the_voxels_leak(first):
    honest, leaky = np.mean(list(mri_simulated.permuted(*first, "growing", 0, 3)), axis=0)
    assert abs(honest - 0.5) < 0.07 and leaky > 0.6


def test_the_table_study_maps_labels_and_keeps_subjects_whole(data_folder):
    first, second = (oasis_tables.read(name, data_folder) for name in ("oasis1", "oasis2"))
    assert first["label"].value_counts().to_dict() == {"nondemented": 135, "demented": 100}
    assert (len(second), second["subject"].nunique()) == (336, 136)
    scores = oasis_tables.cross_validated(second, oasis_tables.COMMON, "searched SVC", repeats=1)
    by_row = second.assign(subject=second.index)
    leaky = oasis_tables.cross_validated(by_row, oasis_tables.COMMON, "searched SVC", repeats=1)
    assert 0.6 < scores["balanced_accuracy"] < leaky["balanced_accuracy"] - 0.05
