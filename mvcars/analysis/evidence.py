"""Test many: one hypothesis on the fitted study, from its statistics to its q-values."""

from dataclasses import dataclass, replace

import numpy as np

from mvcars.analysis.study import FittedStudy
from mvcars.arrays import Floats, Mask, Rows, divide, reciprocal
from mvcars.model.design import Hypothesis
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted
from mvcars.stats import auxiliaries, student
from mvcars.stats.constants import LEAST_GAIN
from mvcars.stats.curves import Covariate
from mvcars.stats.dependence import Luck
from mvcars.stats.detection import Absence, absence_test, any_absence
from mvcars.stats.factors import leftover_width
from mvcars.stats.fdr import TYPICAL_T, benjamini_hochberg
from mvcars.stats.kernel import kernel_estimate
from mvcars.stats.moderation import Variances
from mvcars.stats.parents import Family, Parent, parent_statistics
from mvcars.stats.ranking import Candidates, Ranking, rank
from mvcars.stats.testing import Test, run_test
from mvcars.stats.trend import most_telling

# In standard errors.
NEGLIGIBLE_BIAS = 0.1


@dataclass(frozen=True)
class Evidence:
    """Arrays cover the study's fitted features, but for the ranking and BH, which cover the tested."""

    variances: Variances
    test: Test  # of the values that were seen
    absence: Absence  # the tests that rest on missing values instead, by position among the fitted
    tested: Mask
    p: Floats
    t: Floats
    level: Floats  # R
    others: list[Floats]  # V
    parents: dict[str, Parent]
    bh_q: Floats
    ranking: Ranking


def weigh(study: FittedStudy, hypothesis: Hypothesis, alone: bool = False) -> Evidence:
    """`alone` leaves the auxiliary views out."""
    variances, families = (study.variances_alone, {}) if alone else (study.variances, study.families)
    test, variances = _test(study, hypothesis, variances)
    allowed = has_enough_values(study, hypothesis)[study.rows]
    p, t, absence, by_gaps = _with_gaps(study, hypothesis, test, allowed)
    tested = (test.estimable | by_gaps) & allowed
    if not tested.any():
        cause = f"No feature has enough values to test {quoted(hypothesis.name)}."
        fix = "Check the samples of these conditions, or lower min_values."
        raise InputError(Fault(cause, fix, file="primary"))

    def where_estimable(values: Floats) -> Floats:
        return np.where(test.estimable, values, np.nan)

    level = where_estimable(auxiliaries.level(study.fit, variances, test))
    others = auxiliaries.other_contrasts(study.fit, variances, test, hypothesis.contrast)
    parents = {name: parent_statistics(family, variances, test) for name, family in families.items()}
    bh_q = benjamini_hochberg(p[tested])
    unranked = Ranking(bh_q, bh_q)
    evidence = Evidence(
        variances,
        test,
        absence,
        tested,
        p,
        t,
        level,
        [*map(where_estimable, others)],
        parents,
        bh_q,
        unranked,
    )
    if study.options.method == "kernel":
        return _as_published(study, hypothesis, evidence)
    return replace(evidence, ranking=rank(_candidates(study, hypothesis, evidence, families, by_gaps)))


def has_enough_values(study: FittedStudy, hypothesis: Hypothesis) -> Mask:
    """For every primary row, whether each group that is compared has `min_values`."""
    seen = study.coverage.seen[hypothesis.involved[: study.design.groups]]
    needed = max(study.options.min_values, 2 * (study.options.method == "kernel"))
    return (seen.min(0) if len(seen) else study.coverage.seen.sum(0)) >= needed


def _test(study: FittedStudy, hypothesis: Hypothesis, variances: Variances) -> tuple[Test, Variances]:
    if study.rolled and study.disagreement:
        noise = study.rolled.noise[study.rows]
        variances = study.disagreement.correct(study.fit, variances, noise, hypothesis.contrast)
    if study.hidden_factors:
        plain = run_test(study.fit, variances, hypothesis.contrast)
        variances = replace(
            variances, pooled=variances.pooled * leftover_width(plain.t[plain.estimable]) ** 2
        )
    return run_test(study.fit, variances, hypothesis.contrast, study.options.min_log2_fold_change), variances


def _with_gaps(
    study: FittedStudy, hypothesis: Hypothesis, test: Test, allowed: Mask
) -> tuple[Floats, Floats, Absence, Mask]:
    """The p-values and T with the evidence of groups that lack a feature, and the features that have any."""
    p, t, absence, by_gaps = test.p.copy(), test.t.copy(), Absence.none(), np.zeros(len(test.p), bool)
    curve, coverage, contrast = study.detection, study.coverage, hypothesis.contrast
    if curve and hypothesis.has_sides and not test.estimable.all():
        offered, least = np.flatnonzero(allowed), study.options.min_log2_fold_change
        absence = absence_test(curve, coverage, study.rows[offered], contrast[0], least)
        absence = replace(absence, rows=offered[absence.rows])
        by_gaps[absence.rows] = True
        p[absence.rows], t[absence.rows] = absence.p, absence.sign * student.normal_sizes(absence.p)
    elif curve and hypothesis.kind == "joint" and len(contrast) == study.design.groups - 1:
        by_gaps = allowed & ((coverage.seen == 0) & (coverage.possible > 0)).any(0)[study.rows]
        gaps = any_absence(curve, coverage, study.rows[by_gaps])
        # Where the other groups give an F-test too, Bonferroni's correction pays for the two.
        p[by_gaps] = np.where(test.estimable[by_gaps], 2 * np.minimum(gaps, p[by_gaps]), gaps).clip(max=1)
        t[by_gaps] = student.normal_sizes(p[by_gaps])
    return p, t, absence, by_gaps


def _candidates(
    study: FittedStudy,
    hypothesis: Hypothesis,
    evidence: Evidence,
    families: dict[str, Family],
    by_gaps: Mask,
) -> Candidates:
    tested, test = np.flatnonzero(evidence.tested), evidence.test
    # With subjects, what matters is how the features move together in the stratum that the contrast rests on.
    correlation = study.correlations[test.shares.reshape(len(study.correlations), -1).sum(1).argmax()]
    covariates = [
        replace(each, values=each.values[tested]) for each in _covariates(study, hypothesis, evidence)
    ]
    return Candidates(
        t=evidence.t[tested],
        p=evidence.p[tested],
        bh_q=evidence.bh_q,
        covariates=[each for each in covariates if np.fmax.reduce(each.values) > np.fmin.reduce(each.values)],
        signed=not (test.joint or test.least),
        absent=by_gaps[tested],
        suspect=(_is_suspect(study, test) & ~by_gaps)[tested],
        families=_kin(families, tested),
        luck=Luck(len(tested), correlation.mean_square, correlation.df),
        loadings=None if test.joint else lambda rows: correlation.loadings.take(tested[rows], 1),
        p_if_wider=lambda factor, rows: test.if_wider(factor, tested[rows])[0],
    )


def _is_suspect(study: FittedStudy, test: Test) -> Mask:
    """Two artefacts move many features a little, which a learner would take for a pattern of change.

    One is the assay's drift. The other is survival: a group that loses a feature's weak values is left with
    its high ones, so that the feature seems to rise there.
    """
    slight = np.abs(test.effect.value) < LEAST_GAIN * np.sqrt(test.leverage * test.rank)
    if not study.detection:
        return slight
    biases = study.detection.survival_bias(study.rows, study.fit.mean, test.error**2 / test.leverage)
    bias = (test.contrast.reshape(len(test.contrast), -1)[: len(biases)] * biases).sum(0)
    return slight | (bias * np.sign(test.effect.value) > NEGLIGIBLE_BIAS * test.error)


def _covariates(study: FittedStudy, hypothesis: Hypothesis, evidence: Evidence) -> list[Covariate]:
    covariates = []
    if study.has_level[""] and evidence.test.estimable.any():
        leak = auxiliaries.level_leak(study.fit, evidence.variances, evidence.test)
        covariates.append(Covariate("R", evidence.level, leak=leak))
    covariates += [Covariate(f"V{n}", values, is_change=True) for n, values in enumerate(evidence.others, 1)]
    for view, parent in evidence.parents.items():
        covariates += [Covariate("S", parent.level, view)] if study.has_level[view] else []
        covariates.append(Covariate("U", parent.change, view, is_change=True))
    covariates += _gap_covariates(study, hypothesis, evidence.test) if study.primary.gaps.any() else []
    if study.sightings:
        change = parent_statistics(study.sightings, evidence.variances, evidence.test).change
        covariates.append(Covariate("P", change, is_change=True))
    if study.facts:
        t = np.where(evidence.tested, evidence.t, 0).clip(-TYPICAL_T, TYPICAL_T)
        facts = most_telling(study.facts, 1.0 * evidence.tested, t, t**2)
        covariates += [Covariate(name, values) for name, values in facts.items()]
    return covariates


def _gap_covariates(study: FittedStudy, hypothesis: Hypothesis, test: Test) -> list[Covariate]:
    """Which values are missing is independent of T under the null, since T is computed given just that.

    N is the number of values, which says how far a change could show. D is the contrast of the groups' shares
    of values seen, which follows a change in level where weak values go missing.
    """
    groups = study.design.groups
    seen, possible = study.coverage.seen[:, study.rows], study.coverage.possible[:, study.rows]
    known = np.where(test.estimable, 1.0, np.nan)
    if not hypothesis.has_sides:
        return [Covariate("N", known * seen.sum(0))]
    weights = hypothesis.contrast[0, :groups]
    covariates = [Covariate("N", known * reciprocal(weights**2 @ reciprocal(seen)))]
    if study.detection:
        covariates.append(Covariate("D", known * (weights @ divide(seen, possible)).round(9), is_change=True))
    return covariates


def _kin(families: dict[str, Family], features: Rows) -> Rows:
    """A code for each of these features, common to those that have one parent in the coarsest view."""
    codes = np.arange(len(features))
    for family in families.values():
        parents = family.rows[features]
        these = np.where(parents >= 0, parents + len(features), np.arange(len(features)))
        codes = min(codes, these, key=lambda each: np.count_nonzero(np.bincount(each)))
    return codes


def _as_published(study: FittedStudy, hypothesis: Hypothesis, evidence: Evidence) -> Evidence:
    """The paper's own T, R and S, with the first auxiliary view. The moderated t and BH stand beside them."""
    tested, matrix, group = evidence.tested, study.primary.matrix, study.design.group
    samples = matrix.samples[hypothesis.involved[group[matrix.samples]]]
    x, z, parents = matrix.read(study.rows[tested])[samples].T, None, dict(evidence.parents)
    first = next(iter(parents), None)
    if first is not None:
        rows = study.families[first].rows[tested]
        z = np.where(rows >= 0, study.views[first].matrix.read(rows.clip(0))[samples], np.nan).T
    found = kernel_estimate(x, hypothesis.sides[1][group[samples]], z)
    t, r, s = np.full((3, len(tested)), np.nan)
    t[tested], r[tested], s[tested] = found.t, found.r, found.s
    if first is not None:
        parents[first] = replace(parents[first], level=s)
    return replace(evidence, t=t, level=r, parents=parents, ranking=Ranking(found.t_or, found.q_value))
