"""Fit once: from a dataset and a plan to everything that the hypotheses share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvcars.analysis.centring import check_centring, chosen_normalization, control_rows
from mvcars.arrays import Floats, Rows, divide, median
from mvcars.design.plan import Plan
from mvcars.model.dataset import Dataset, View
from mvcars.model.design import Design
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options
from mvcars.stats.auxiliaries import was_centred
from mvcars.stats.dependence import Correlation
from mvcars.stats.detection import Coverage, DetectionCurve, has_plexes
from mvcars.stats.drift import Disagreement
from mvcars.stats.factors import hidden_factors
from mvcars.stats.fit import Fit
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import Strata, Variances, log_variances, moderate, unmixed
from mvcars.stats.normalize import MIN_ANCHORS
from mvcars.stats.parents import Family, fit_families, variance_predictors
from mvcars.stats.preparation import Prepared, prepare
from mvcars.stats.rollup import RolledUp
from mvcars.stats.trend import most_telling
from mvcars.stats.twins import find_twins
from mvcars.stats.weights import sample_weights, subject_shrinkage


@dataclass(frozen=True)
class FittedStudy:
    dataset: Dataset
    plan: Plan
    options: Options  # with the normalisation that was used
    primary: Prepared
    views: dict[str, Prepared]
    rows: Rows  # the primary rows that were fitted. They are the features of everything below
    fit: Fit
    families: dict[str, Family]
    astray: dict[str, dict[int, int]]  # each view's unused samples, and the samples that they match
    rolled: RolledUp | None
    sightings: Family | None  # with a rollup, the number of peptides seen, as a parent of their protein

    @property
    def design(self) -> Design:
        """The plan's, with what was learnt from the data: hidden factors, and the subjects' shrinkage."""
        return self.fit.design

    @property
    def hidden_factors(self) -> int:
        return self.design.covariates.shape[1] - self.plan.design.covariates.shape[1]

    @cached_property
    def facts(self) -> dict[str, Floats]:
        return {name: values[self.rows] for name, values in self.dataset.feature_data.items()}

    @cached_property
    def correlations(self) -> list[Correlation]:
        """With subjects, features may move together differently within them and between them."""
        if not self.design.has_subjects:
            return [Correlation.of(self.fit)]
        halves = slice(self.design.groups), slice(self.design.groups, None)
        return [Correlation.of(self.fit, k if self.fit.squares[k].any() else slice(None)) for k in halves]

    @cached_property
    def variances(self) -> Variances:
        parents = [each for family in self.families.values() for each in variance_predictors(family)]
        return self._moderated(parents)

    @cached_property
    def variances_alone(self) -> Variances:
        """As they would be without the auxiliary views."""
        return self._moderated([])

    @cached_property
    def ratio_variances(self) -> dict[str, Variances]:
        """Of each feature less its parent."""
        found = {}
        for name, family in self.families.items():
            squares, subjects = family.ratio.squares * family.present, self.design.has_subjects
            variances = moderate(squares, family.ratio.df, [self.fit.mean], self._mean_square, subjects)
            found[name] = unmixed(variances, self.design)
        return found

    @cached_property
    def disagreement(self) -> Disagreement | None:
        if not self.rolled or not len(self.rolled.residuals):
            return None
        own = self.primary.matrix
        residuals = Matrix(
            self.rolled.residuals, own.columns, 0 * own.offsets, sample_weights=own.sample_weights
        )
        return Disagreement.of(residuals, self.design, self._mean_square)

    @cached_property
    def has_level(self) -> dict[str, bool]:
        """For the primary view (under the empty name) and each other, whether its rows' levels mean
        anything."""
        fits = {"": (self.fit, np.ones(len(self.rows), bool))}
        fits |= {name: (family.fit, family.present) for name, family in self.families.items()}
        return {name: not was_centred(*fit) for name, fit in fits.items()}

    @cached_property
    def coverage(self) -> Coverage:
        """Of every primary row, fitted or not."""
        return Coverage.of(self.primary.matrix, self.primary.gaps, self.design, self.plan.batches)

    @cached_property
    def detection(self) -> DetectionCurve | None:
        if self.primary.matrix.counts or not self.has_level[""]:
            return None
        if not self.primary.gaps.any() or has_plexes(self.primary.matrix, self.rows, self.design):
            return None
        # Real changes also make one group lose more than another, so the curve is learnt where the groups'
        # means differ no more than noise commonly makes them.
        seen, means = self.coverage.seen[:, self.rows], self.coverage.means[:, self.rows]
        squares = (seen * (means - divide((seen * means).sum(0), seen.sum(0))) ** 2).sum(0)
        steady = np.zeros(len(self.primary.kept), bool)
        steady[self.rows] = squares <= 2 * (np.count_nonzero(seen, axis=0) - 1) * self.variances_alone.pooled
        return DetectionCurve.of(self.coverage, self.primary.kept, steady, self._log_peptides)

    @property
    def _log_peptides(self) -> Floats:
        """A rolled-up level is that of the mean peptide, so it does not say how many chances the protein had
        to be seen. A program's own protein intensities are sums, which do."""
        if not self.rolled:
            return np.zeros(len(self.primary.kept))
        logs = np.log2(np.fmax(self.dataset.feature_data["peptides"], 1))
        return logs - median(logs)

    @property
    def _mean_square(self) -> float:
        return self.correlations[-1].mean_square

    @cached_property
    def _strata(self) -> Strata:
        return Strata.of(self.fit.squares, self.fit.df, self._mean_square, self.design.has_subjects)

    @cached_property
    def _noise_facts(self) -> list[Floats]:
        if not self.facts:
            return []
        logs, precision = log_variances(self._strata.squares, self._strata.df)
        facts = most_telling(self.facts, 1.0 * (precision > 0), logs).values()
        # The log variance falls in a line with the log of a count, as DEqMS has it.
        return [np.log(values) if np.fmin.reduce(values) > 0 else values for values in facts]

    def _moderated(self, further: list[Floats]) -> Variances:
        level = self.fit.balanced_mean(self._strata.scales)
        variances = unmixed(self._strata.moderated([level, *self._noise_facts, *further]), self.design)
        return replace(variances, pooled=variances.pooled * (1 + self.primary.centring_error))


def fit_study(dataset: Dataset, plan: Plan, options: Options, rolled: RolledUp | None = None) -> FittedStudy:
    """`rolled` is the rollup that gave the primary view's values, if one did."""
    design, controls = plan.design, control_rows(dataset, plan, options)
    raw, kept = _unprepared(dataset.primary, plan), dataset.primary.kept
    raw = replace(raw, value_weights=rolled.weights if rolled else None)
    centred_at_first = options.normalize != "none"
    primary = prepare(raw, kept, design, centred_at_first, controls)
    if not len(primary.anchors):
        raise _nothing_to_test()
    check_centring(primary, plan, options)
    options = options.model_copy(update={"normalize": chosen_normalization(primary, design, options)})
    centre = options.normalize != "none"
    if options.hidden_factors:
        factors = hidden_factors(primary.matrix, primary.anchors, design, centre)
        design = replace(design, covariates=np.hstack([design.covariates, factors]))
    if options.hidden_factors or centre != centred_at_first:
        primary = prepare(raw, kept, design, centre, controls)
    if design.has_subjects:
        design = replace(design, block_shrinkage=subject_shrinkage(primary.matrix, primary.anchors, design))
    others = {name: each.view for name, each in dataset.auxiliaries.items()}
    views = {
        name: prepare(_unprepared(view, plan), view.kept, design, centre and len(view.values) >= MIN_ANCHORS)
        for name, view in others.items()
    }
    if options.method != "kernel":
        primary = _weighted(primary, design)

    # The complete rows come first, so that their blocks can share one projection.
    rows = np.flatnonzero(primary.informative)
    rows = rows[np.argsort(primary.gaps[rows] > primary.gaps[rows].min(), kind="stable")]
    parents, astray = [], {}
    for name, view in views.items():
        parent = dataset.auxiliaries[name].parent_rows
        parent = np.where(view.informative[parent], parent, -1)
        astray[name] = find_twins(primary.matrix, primary.anchors, view.matrix, parent, design)
        parents.append((view.matrix.without(list(astray[name])), parent[rows]))
    if rolled and np.ptp(rolled.seen, axis=1).any():
        # Anscombe's root gives counts one variance.
        parents.append((Matrix(np.sqrt(rolled.seen + 3 / 8), raw.columns, 0 * raw.offsets), rows))
    fit, families = fit_families(primary.matrix, rows, design, parents)
    if not fit.squares.any():
        raise _nothing_to_test()
    by_view, sightings = dict(zip(views, families, strict=False)), next(iter(families[len(views) :]), None)
    return FittedStudy(dataset, plan, options, primary, views, rows, fit, by_view, astray, rolled, sightings)


def _unprepared(view: View, plan: Plan) -> Matrix:
    """The view in the order of the plan's samples."""
    places = {sample: column for column, sample in enumerate(view.samples)}
    columns = np.array([places.get(sample, -1) for sample in plan.samples])
    return Matrix(view.values, columns, np.zeros(len(columns)), view.counts)


def _weighted(view: Prepared, design: Design) -> Prepared:
    if len(view.anchors) < MIN_ANCHORS:
        return view
    return replace(
        view, matrix=replace(view.matrix, sample_weights=sample_weights(view.matrix, view.anchors, design))
    )


def _nothing_to_test() -> InputError:
    cause = "No feature has values that vary within a condition."
    return InputError(
        Fault(cause, "Give the replicates' own values, not their means or copies.", file="primary")
    )
