"""What a result says about itself."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from mvcars.analysis.evidence import weigh
from mvcars.analysis.gene_sets import SetAnalysis
from mvcars.analysis.study import FittedStudy
from mvcars.analysis.table import Tabulation, column_name
from mvcars.arrays import Rows, divide
from mvcars.design.columns import find_columns
from mvcars.design.groups import group_names
from mvcars.model.dataset import Dataset
from mvcars.model.design import Hypothesis
from mvcars.model.findings import Findings, quoted
from mvcars.model.result import PRIMARY, Comparison, Result, best_first
from mvcars.model.summary import (
    ONE_SIDED,
    Calibration,
    ComparisonSummary,
    Contribution,
    Diagnostics,
    OneSided,
    Provenance,
    Samples,
    Summary,
)
from mvcars.model.understood import Understood
from mvcars.stats.fdr import boundary
from mvcars.stats.ranking import Effect, Ranking
from mvcars.version import __version__

LISTED_STRONGEST = 5
LISTED_ONE_SIDED = 20


@dataclass(frozen=True)
class Answer:
    """All that is kept of one hypothesis's test."""

    table: pd.DataFrame
    summary: ComparisonSummary
    warnings: list[str]
    contributions: list[Contribution]
    gene_sets: pd.DataFrame | None


def answer(study: FittedStudy, hypothesis: Hypothesis, sets: SetAnalysis | None) -> Answer:
    evidence, alpha = weigh(study, hypothesis), study.options.alpha
    ranking = evidence.ranking
    alone = weigh(study, hypothesis, alone=True).ranking if study.families else ranking
    table = Tabulation(study, hypothesis, evidence)
    columns, frame = table.columns, table.frame()
    found, by_bh = ranking.q <= alpha, evidence.bh_q <= alpha
    rows = np.flatnonzero(columns["discovery"])
    signs, beyond = (
        columns["T"][rows] * (hypothesis.kind != "joint"),
        columns["parent_adjusted_q_value"][rows],
    )
    groups = np.array(study.plan.groups, object)
    reference, treatment = (
        groups[side[: len(groups)]][0] if hypothesis.kind == "difference" else None
        for side in hypothesis.sides
    )
    involved = groups[hypothesis.involved[: len(groups)] | (hypothesis.kind == "slope")].tolist()
    one_sided = table.one_sided()
    summary = ComparisonSummary(
        name=hypothesis.name,
        kind=hypothesis.kind,
        definition=hypothesis.definition,
        groups=[reference, treatment] if reference and treatment else involved,
        reference=reference,
        treatment=treatment,
        features=table.height,
        tested=len(found),
        discoveries=len(rows),
        up=int((signs > 0).sum()),
        down=int((signs < 0).sum()),
        bh_discoveries=int(by_bh.sum()),
        gained=int((found & ~by_bh).sum()),
        lost=int((by_bh & ~found).sum()),
        discoveries_without_auxiliary=int((alone.q <= alpha).sum()),
        beyond_parent=int((beyond <= alpha).sum()) if study.families else None,
        with_parent=int((beyond >= 0).sum()) if study.families else None,
        t_or_threshold=float(ranking.t_or[found].max()) if found.any() else None,
        fallback=ranking.fallback,
        status_counts=table.status_counts(),
        strongest=_names(study.dataset, best_first(columns, rows)[:LISTED_STRONGEST]),
        one_condition_count=len(one_sided),
        one_condition_only=_one_sided(table, one_sided) if len(one_sided) else [],
    )
    gene_sets = None
    if sets:
        gene_sets, summary["gene_sets"] = sets.test(hypothesis, frame)
    return Answer(
        frame,
        summary,
        _held_back(summary, ranking, alpha),
        [_contribution(effect, ranking, alpha) for effect in ranking.effects],
        gene_sets,
    )


def assemble(
    study: FittedStudy, answers: list[Answer], calibration: Calibration | None, warnings: list[str]
) -> Result:
    plan, options, weights = study.plan, study.options, study.primary.matrix.sample_weights
    resolved = (
        {"treatment": answers[0].summary["treatment"]} if len(answers) == 1 and options.reference else {}
    )
    provenance = Provenance(
        version=__version__,
        options=options.model_dump(mode="json") | resolved,
        input_sha256=study.dataset.hashes,
    )
    summaries = {each.summary["name"]: each.summary for each in answers}
    comparisons, inferred = {}, _inferred(study)
    for hypothesis, each in zip(plan.hypotheses, answers, strict=True):
        summary = Summary(
            **each.summary,
            alpha=options.alpha,
            method=options.method,
            hidden_factors=study.hidden_factors,
            subject_correlation=1 / (1 + study.design.block_shrinkage) if study.design.has_subjects else None,
            sample_weights={}
            if weights is None
            else {plan.samples[i]: float(weights[i]) for i in np.flatnonzero(weights < 1)},
            samples=_samples(study, hypothesis),
            inferred=inferred,
            calibration=calibration,
            warnings=[*warnings, *(text for some in answers for text in some.warnings)],
            provenance=provenance,
            comparisons=summaries,
        )
        comparisons[hypothesis.name] = Comparison(each.table, summary, each.gene_sets)
    diagnostics = Diagnostics(
        offsets={
            name: {plan.samples[i]: float(view.matrix.offsets[i]) for i in view.matrix.samples}
            for name, view in {PRIMARY: study.primary, **study.views}.items()
        },
        group_of={
            sample: plan.groups[at] for sample, at in zip(plan.samples, plan.design.group, strict=True)
        },
        contributions={each.summary["name"]: each.contributions for each in answers},
    )
    return Result(comparisons, diagnostics, study.dataset)


def _held_back(summary: ComparisonSummary, ranking: Ranking, alpha: float) -> list[str]:
    if not summary["bh_discoveries"] or ranking.least_q <= alpha:
        return []
    return [
        f"In {quoted(summary['name'])} BH finds {summary['bh_discoveries']:,}, but the features move "
        "together, and with so few samples their shared noise could give that much. No list is claimed at "
        f"a false discovery rate under {ranking.least_q:.2g}."
    ]


def _contribution(effect: Effect, ranking: Ranking, alpha: float) -> Contribution:
    upper: list[float | None] = [None] * len(effect.values)
    lower = upper
    if (found := ranking.q <= alpha).any():
        least = -special.logit(ranking.t_or[found].max())
        upper, lower = (boundary(effect.odds, least, sign).tolist() for sign in (1, -1))
    name = column_name(effect.covariate.name, effect.covariate.view)
    return Contribution(
        name=name, strength=effect.strength, values=effect.values.tolist(), upper=upper, lower=lower
    )


def _names(dataset: Dataset, rows: Rows) -> list[str]:
    """What a biologist calls each feature: its gene where the file gave one, and else its id."""
    ids, annotations = dataset.primary.features[rows], dataset.primary.annotations
    genes = annotations["gene"].iloc[rows].fillna("") if "gene" in annotations else ids
    return [gene or name for gene, name in zip(genes, ids, strict=True)]


def _one_sided(table: Tabulation, rows: Rows) -> list[OneSided]:
    study, (reference, treatment), p = table.study, table.seen, table.columns["detection_p_value"]
    involved = table.hypothesis.involved[: study.design.groups]
    seen, means = study.coverage.seen[:, rows][involved], study.coverage.means[:, rows][involved]
    level = divide((seen * means).sum(0), seen.sum(0))
    order = np.lexsort((-level, p[rows]))[:LISTED_ONE_SIDED]
    return [
        OneSided(
            feature=study.dataset.primary.features[row],
            name=name,
            status=ONE_SIDED[int(treatment[row] > 0)],
            n_reference=int(reference[row]),
            n_treatment=int(treatment[row]),
            mean_log2=float(mean),
            detection_p_value=float(p[row]),
        )
        for row, mean, name in zip(
            rows[order].tolist(), level[order], _names(study.dataset, rows[order]), strict=True
        )
    ]


def _inferred(study: FittedStudy) -> Understood:
    """What was read, with each view's samples counted by the job's own `condition`."""
    dataset, asked = study.dataset, study.options.condition
    understood = deepcopy(dataset.understood)
    factors = find_columns(
        dataset.sheet, "condition", [asked] if isinstance(asked, str) else asked, Findings()
    )
    if factors and factors != [understood["sheet"]["condition_column"]]:
        group = group_names(dataset.sheet[factors])
        understood["sheet"]["condition_column"] = ":".join(factors)
        understood["sheet"]["without_condition"] = group.index[group.isna()].tolist()
        for account in (understood["primary"], *understood["auxiliaries"].values()):
            absent = [*account["absent_samples"], *account.get("repeated_samples", ())]
            account["samples_by_condition"] = dict(sorted(Counter(group.drop(absent).dropna()).items()))
    return understood


def _samples(study: FittedStudy, hypothesis: Hypothesis) -> Samples:
    plan = study.plan
    names, own = np.array(plan.samples, object), study.primary.matrix.columns >= 0
    theirs = {name: view.matrix.columns >= 0 for name, view in study.views.items()}
    reference, treatment = (names[own & side[plan.design.group]].tolist() for side in hypothesis.sides)
    return Samples(
        groups={name: names[own & (plan.design.group == at)].tolist() for at, name in enumerate(plan.groups)},
        reference=reference,
        treatment=treatment,
        only_in_primary={name: names[own & ~other].tolist() for name, other in theirs.items()},
        only_in_auxiliary={name: names[other & ~own].tolist() for name, other in theirs.items()},
        left_out=plan.left_out,
    )
