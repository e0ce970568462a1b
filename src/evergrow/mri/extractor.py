"""From scans to features: what is fitted on the training subjects and saved with the model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError
from evergrow.mri.atlas import name_regions, read_atlas, read_mask
from evergrow.mri.covariates import Columns, Covariate, design_matrix
from evergrow.mri.grid import Grid
from evergrow.mri.scans import (
    STEP,
    Cohort,
    Progress,
    Scan,
    check_overlap,
    mean_map,
    open_images,
    outline_places,
    read_scans,
    typical_outline,
    voxel_values,
)
from evergrow.mri.settings import FeatureSettings
from evergrow.mri.statistics import GroupTest, independent_components

# A classifier needs columns even where the groups differ nowhere, as with permuted labels.
MIN_VOXELS = 20

_CELLS_AT_ONCE = 1 << 19


@dataclass(eq=False, kw_only=True)
class Extractor:
    """Turns scans into measures, removes the covariates' share and optionally unmixes them.

    A measure is the mean of the `voxels` that have its number in `owners`: one voxel, or one
    region of an atlas. `statistic` says how far the training groups differed in each.
    """

    grid: Grid
    fwhm: float
    outline: Floats
    mask: Ints
    mean: Floats  # (mask,)
    statistic: Floats  # (measures,)
    n_significant: int
    voxels: Ints
    owners: Ints  # (voxels,)
    regions: list[str] | None
    groups: list[str]
    covariates: list[Covariate]
    covariate_means: Floats  # (width,)
    slopes: Floats  # (width, measures)
    unmixing: Floats | None  # (measures, components)

    @classmethod
    def fit(cls, cohort: Cohort, labels: Any, columns: Columns, settings: FeatureSettings) -> Self:
        """`labels` may be None with an atlas, where nothing is selected."""
        grid, scans = cohort.grid, cohort.scans
        outline = typical_outline(scans)
        for scan in scans:
            check_overlap(scan, outline)

        covariates = [Covariate.learn(name, values) for name, values in columns.items()]
        design = design_matrix(covariates, columns, [scan.name for scan in scans])
        groups, codes = np.unique(
            [0] * len(scans) if labels is None else labels, return_inverse=True
        )
        if labels is not None and len(groups) < 2:
            raise InputError(f"every scan is labelled {str(groups[0])!r}; two groups are needed")
        test = GroupTest(codes, design - design.mean(axis=0))

        mean, allowed = mean_map(scans), read_mask(settings.mask, grid)
        grey_matter = allowed & (mean > settings.mask_threshold)
        mask = np.flatnonzero(grey_matter)
        if not len(mask):
            raise InputError(f"no voxel has a mean above the threshold, {settings.mask_threshold}")
        if settings.atlas is None:
            voxels, regions = _differing_voxels(scans, mask, test, settings), None
            owners = np.arange(len(voxels))
        else:
            atlas = read_atlas(settings.atlas, grid, grey_matter) * allowed
            voxels = np.flatnonzero(atlas)
            numbers, owners = np.unique(atlas[voxels], return_inverse=True)
            regions = name_regions(numbers, settings.region_names)

        measures = _measure(scans, voxels, owners)
        statistic, slopes = test.statistic(measures), test.slopes(measures)
        unmixing = None
        if settings.n_components:
            adjusted = measures - (design - design.mean(axis=0)) @ slopes
            unmixing = independent_components(
                adjusted, settings.n_components, settings.random_state
            )
        return cls(
            grid=grid,
            fwhm=cohort.fwhm,
            outline=outline,
            mask=mask,
            mean=mean[mask],
            statistic=statistic,
            n_significant=int((test.p_values(statistic) < settings.p_value).sum()),
            voxels=voxels,
            owners=owners,
            regions=regions,
            groups=[] if labels is None else [str(group) for group in groups],
            covariates=covariates,
            covariate_means=design.mean(axis=0),
            slopes=slopes,
            unmixing=unmixing,
        )

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each feature. A voxel is named by its position in mm."""
        if self.unmixing is not None:
            return tuple(f"component {i + 1}" for i in range(self.unmixing.shape[1]))
        positions = self.grid.positions(self.voxels).tolist() if not self.regions else []
        return tuple(self.regions or (f"voxel {x:g} {y:g} {z:g}" for x, y, z in positions))

    def statistic_image(self) -> Any:
        """A NIfTI image of the statistic in the voxels that are used, and 0 elsewhere."""
        return self.grid.image(self.voxels, self.statistic[self.owners])

    def transform(
        self, sources: Sequence[Any], columns: Columns, progress: Progress | None = None
    ) -> Floats:
        """Features of paths or nibabel images, shape (images, features), read a few at a time."""
        images = open_images(sources)
        scans = read_scans(images, self.grid, self.fwhm, progress)
        return self._features(scans, [image.name for image in images], columns)

    def transform_cohort(self, cohort: Cohort, columns: Columns) -> Floats:
        """The same for scans that are already on this grid."""
        return self._features(cohort.scans, [scan.name for scan in cohort.scans], columns)

    def _features(self, scans: Iterable[Scan], names: list[str], columns: Columns) -> Floats:
        design = design_matrix(self.covariates, columns, names) - self.covariate_means
        features = _measure(self._checked(scans), self.voxels, self.owners) - design @ self.slopes
        return features if self.unmixing is None else features @ self.unmixing

    def _checked(self, scans: Iterable[Scan]) -> Iterator[Scan]:
        used = outline_places(self.grid, self.voxels)
        for scan in scans:
            check_overlap(scan, self.outline, used)
            yield scan


def _measure(scans: Iterable[Scan], voxels: Ints, owners: Ints) -> Floats:
    sums = np.array([np.bincount(owners, scan.levels.take(voxels)) for scan in scans])
    return sums * (STEP / np.bincount(owners))


def _differing_voxels(
    scans: Sequence[Scan], mask: Ints, test: GroupTest, settings: FeatureSettings
) -> Ints:
    parts = np.array_split(mask, min(len(mask), 1 + len(mask) * len(scans) // _CELLS_AT_ONCE))
    statistic = np.concatenate([test.statistic(voxel_values(scans, part)) for part in parts])
    strongest = np.argsort(-np.abs(statistic), kind="stable")[: settings.max_voxels]
    significant = int((test.p_values(statistic[strongest]) < settings.p_value).sum())
    return np.sort(mask[strongest[: max(significant, MIN_VOXELS, settings.n_components or 0)]])
