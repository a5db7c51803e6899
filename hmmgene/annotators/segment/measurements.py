"""How the rows of a measured track become the observations of a model."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from hmmgene.annotators.segment.binning import in_bins
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import (
    BetaBinomial,
    Binomial,
    Emission,
    Independent,
    ModelError,
    ObservationError,
    checks,
)
from hmmgene.hmm.counts import CountEmission
from hmmgene.hmm.data import Batch
from hmmgene.hmm.spaced import distances_between
from hmmgene.io.tracks.samples import MeasuredContigs, MeasuredTrack, Sites

# A methylation level without its counts is taken as this many reads: as few as a poorly covered
# site has, so that a level of 0 or 1 is no certainty.
ASSUMED_READS = 5

_WIDEST_SITE = 3  # bases
_BASE_LEVEL_BIN = 50  # bases; the depths of closer bases mostly count the same reads
_SMALLEST_GRID = 10  # rows that keep to a coarser grid than this were made from bins
_NEARLY_ALL = 0.9
_MOST_TOUCHING = 0.8  # both strands of a CpG touch, which makes half of a methylome's rows do so
_SOME_TOUCHING = 0.3
_FEW_REPEATS = 0.02  # of touching rows with one value, which rounding for print can make
_GAP_IN_BINS, _GAP_IN_SPACINGS, _LEAST_GAP = 2, 100, 5000


class TrackSettings(NamedTuple):
    """The keys of a model file that concern tracks. None leaves the choice to the track."""

    per_base: bool = False  # transitions are for each base, and not for each row or bin
    bin_size: int | None = None  # 0 takes each row as it is
    longest_gap: int | None = None  # no segment spans more bases than this without a row
    units: tuple[float, ...] | None = None  # for each column, the value of one count

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> Self:
        values = dict(table)
        if not isinstance(values.get("per_base", False), bool):
            raise ModelError("per_base must be true or false, without quotes")
        for key in values.keys() & {"bin_size", "longest_gap"}:
            if checks.whole_number(key, values[key]) >= 2**40:
                raise ModelError(f"{key} is longer than any contig")
        if "units" in values:
            units = checks.numbers("units", values["units"], 1)
            checks.refuse("units", units, units < 1e-100, "positive")
            values["units"] = tuple(units.tolist())
        return cls(**values)

    def as_table(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}


class Survey(NamedTuple):
    """What the first batch of a track shows of the whole."""

    is_methylation: bool  # the columns are the methylated and the total reads
    columns: int
    full_level: float | None  # 1 or 100, if the one column may be a fraction or a percentage
    has_levels: bool  # it is one, at single sites
    bin_size: int  # that suits the rows
    spacing: float  # from one row's start to the next, in the median
    is_contiguous: bool
    omits_zeros: bool  # as `bedtools genomecov -bg` does

    @classmethod
    def of(cls, track: MeasuredTrack, contigs: MeasuredContigs) -> Self:
        starts, ends, values, offsets = contigs.sites
        # Each row but a contig's last, which may be cut short, and the row after it.
        this = np.delete(np.arange(len(starts)), offsets[1:] - 1)
        widths, touches = (ends - starts)[this], ends[this] == starts[this + 1]
        width = float(np.median(widths)) if len(this) else 1.0
        is_uneven = _share(widths != width) > 1 - _NEARLY_ALL
        is_contiguous = _share(touches) >= _MOST_TOUCHING
        repeats = _share((values[this] == values[this + 1]).all(axis=1)[touches])
        # Where tools join neighbouring bases or bins of one value, a row is not one observation.
        is_joined = repeats < _FEW_REPEATS and _share(touches) >= _SOME_TOUCHING
        is_joined &= bool((widths != width).any()) and not track.is_methylation
        grid = int(np.gcd.reduce(starts - np.repeat(contigs.offsets[:-1], np.diff(offsets))))
        bin_size = 0
        if grid >= _SMALLEST_GRID and (is_joined or (is_contiguous and grid == width)):
            bin_size = grid
        elif is_joined and is_uneven:
            bin_size = _BASE_LEVEL_BIN

        known = values[~np.isnan(values)]
        is_single = values.shape[1] == 1 and len(known) > 0
        full_level = None
        if is_single and known.min() >= 0 and known.max() <= 100:
            full_level = 1.0 if known.max() <= 1 else 100.0
        # Counts and scores may also stay below 100, but they do not pile up there.
        is_bounded = full_level == 1 or _share(known == full_level) >= _FEW_REPEATS
        has_levels = bool(full_level) and is_bounded and width <= _WIDEST_SITE and not is_contiguous
        return cls(
            is_methylation=track.is_methylation,
            columns=values.shape[1],
            full_level=full_level,
            has_levels=has_levels,
            bin_size=0 if has_levels else bin_size,
            spacing=float(np.median(starts[this + 1] - starts[this])) if len(this) else 1.0,
            is_contiguous=is_contiguous,
            omits_zeros=is_joined and is_single and not has_levels and bool(known.min() > 0),
        )

    def completed(self, settings: TrackSettings) -> TrackSettings:
        """The settings, with what suits this track for those that are left open."""
        bin_size = self.bin_size if settings.bin_size is None else settings.bin_size
        gap = _GAP_IN_BINS * bin_size
        if not self.bin_size:
            gap = max(gap, round(_GAP_IN_SPACINGS * self.spacing), _LEAST_GAP)
        gap = gap if settings.longest_gap is None else settings.longest_gap
        return settings._replace(bin_size=bin_size, longest_gap=gap)


def _share(flags: Any) -> float:
    return float(flags.mean()) if len(flags) else 0.0


class Observer:
    """Reads one track for one family of emissions."""

    def __init__(self, emission: Emission, settings: TrackSettings, survey: Survey) -> None:
        self.settings, self._emission, self._survey = survey.completed(settings), emission, survey
        self.wants_reads = isinstance(emission, Binomial | BetaBinomial)
        columns, wanted = survey.columns, math.prod(emission.shape)
        if self.wants_reads and not (survey.is_methylation or survey.full_level or columns == 2):
            raise ModelError("the model is for methylation, but the track has no reads or levels")
        if survey.is_methylation and not self.wants_reads:
            cause = "the track has counts of methylated reads, which need a (beta-)binomial model"
            raise ModelError(f"{cause}; make one with `hmmgene train --mode segment`")
        if not self.wants_reads and columns != wanted:
            raise ModelError(f"the model reads {wanted} column(s), but the track has {columns}")
        self._units = np.array(settings.units or [1.0] * columns)
        if len(self._units) != columns:
            raise ModelError(f"the model has {len(self._units)} units for {columns} column(s)")
        families = emission.tracks if isinstance(emission, Independent) else [emission]
        counted = [isinstance(family, CountEmission) for family in families]
        self._is_count = np.repeat(counted, [math.prod(family.shape) for family in families])

    def steps(self, contigs: MeasuredContigs) -> Sites:
        """The rows or bins that the model steps through, in the units of the track."""
        sites = contigs.sites
        if self.wants_reads and self._survey.columns == 1:
            reads = np.rint(sites.values * ASSUMED_READS / (self._survey.full_level or 1))
            self._require(contigs, ~((reads < 0) | (reads > ASSUMED_READS)), "a methylation level")
            totals = np.where(np.isnan(reads), 0.0, ASSUMED_READS)
            sites = sites._replace(values=np.hstack([np.nan_to_num(reads), totals]))
        elif not self._survey.is_methylation and self._is_count.any():
            # Scaled values are rounded to counts, but a fraction of a read is a mistake.
            is_fraction = (sites.values > np.floor(sites.values)) & (self._units == 1)
            is_wrong = ((sites.values < 0) | is_fraction) & self._is_count
            self._require(contigs, ~is_wrong, "a count, which this model needs")
        if not self.settings.bin_size:
            return sites
        add_up = self.wants_reads
        fill = self._survey.omits_zeros and not add_up
        return in_bins(
            sites, contigs.offsets, self.settings.bin_size, add_up=add_up, gaps_are_zero=fill
        )

    def observations(self, steps: Sites) -> Floats:
        """(steps, columns), as the emission takes them."""
        if self.wants_reads:
            return steps.values
        scaled = steps.values / self._units
        return np.where(self._is_count, np.rint(scaled), scaled)

    def batch(self, steps: Sites) -> Batch:
        values = self.observations(steps)
        missing = np.isnan(values)
        encoded = self._emission.encode(
            np.ma.array(values, mask=missing) if missing.any() else values
        )
        distances = (
            distances_between(steps.starts, steps.offsets) if self.settings.per_base else None
        )
        x = self._emission.in_context(encoded, steps.offsets)
        return Batch(x, steps.offsets, distances=distances)

    def breaks(self, steps: Sites) -> Indices:
        """The steps that no segment runs on into, with the number of steps at the end."""
        gaps = steps.starts[1:] - steps.ends[:-1]
        after_gaps = np.flatnonzero(gaps > (self.settings.longest_gap or 0))
        return np.union1d(after_gaps + 1, steps.offsets)

    def _require(self, contigs: MeasuredContigs, is_right: Any, wanted: str) -> None:
        if not is_right.all():
            row, column = np.argwhere(~is_right)[0]
            start, value = contigs.sites.starts[row], contigs.sites.values[row, column]
            contig = np.searchsorted(contigs.offsets, start, "right") - 1
            place = f"{contigs.names[contig]}:{start - contigs.offsets[contig] + 1}"
            raise ObservationError(f"the value {value:g} at {place} is not {wanted}")
