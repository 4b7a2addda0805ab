"""What a result says about itself."""

import numpy as np
import pandas as pd
from scipy import special

from mvcars.analysis.table import column_name
from mvcars.analysis.warnings import warnings
from mvcars.model.dataset import Contrast, Dataset
from mvcars.model.options import Options
from mvcars.model.result import PRIMARY, best_first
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
from mvcars.stats.adaptive import Effect, Ranking
from mvcars.stats.arrays import Rows
from mvcars.stats.estimators import Estimate
from mvcars.stats.problem import Measured
from mvcars.stats.threshold import boundary
from mvcars.version import __version__

LISTED_STRONGEST = 5
LISTED_ONE_SIDED = 20


def summarize(
    dataset: Dataset,
    contrast: Contrast,
    options: Options,
    measured: Measured,
    estimate: Estimate,
    alone: Estimate,
    table: pd.DataFrame,
    calibration: Calibration | None,
) -> Summary:
    found, by_bh = estimate.ranking.q <= options.alpha, estimate.bh_q <= options.alpha
    up = int((estimate.primary.effect[found] > 0).sum())
    own = ComparisonSummary(
        name=f"{contrast.treatment} vs {contrast.reference}",
        kind="difference",
        definition=f"{contrast.treatment} - {contrast.reference}",
        groups=[contrast.reference, contrast.treatment],
        beyond_parent=None,
        with_parent=None,
        one_condition_count=int(table["status"].isin(ONE_SIDED).sum()),
        reference=contrast.reference,
        treatment=contrast.treatment,
        features=len(table),
        tested=len(found),
        discoveries=int(found.sum()),
        up=up,
        down=int(found.sum()) - up,
        bh_discoveries=int(by_bh.sum()),
        gained=int((found & ~by_bh).sum()),
        lost=int((by_bh & ~found).sum()),
        discoveries_without_auxiliary=int((alone.ranking.q <= options.alpha).sum()),
        t_or_threshold=float(estimate.ranking.t_or[found].max()) if found.any() else None,
        fallback=estimate.ranking.fallback,
        status_counts={str(status): int(count) for status, count in table["status"].value_counts().items()},
        strongest=_names(dataset, best_first(table, np.flatnonzero(table["discovery"]))[:LISTED_STRONGEST]),
        one_condition_only=_one_sided(dataset, table, measured),
    )
    return Summary(
        **own,
        comparisons={own["name"]: own},
        alpha=options.alpha,
        method=options.method,
        hidden_factors=measured.problem.hidden_factors,
        subject_correlation=None,
        sample_weights={},
        samples=_samples(dataset, contrast),
        inferred=dataset.understood,
        calibration=calibration,
        warnings=warnings(dataset, contrast, options, measured),
        provenance=Provenance(
            version=__version__,
            options=options.model_dump(mode="json")
            | {"treatment": contrast.treatment, "normalize": contrast.normalize},
            input_sha256=dataset.hashes,
        ),
    )


def diagnostics(contrast: Contrast, measured: Measured, estimate: Estimate, alpha: float) -> Diagnostics:
    problem = measured.problem
    matrices = {PRIMARY: problem.primary.matrix} | {
        name: view.matrix for name, (view, _) in problem.parents.items()
    }
    return Diagnostics(
        offsets={
            name: {contrast.samples[i]: float(matrix.offsets[i]) for i in matrix.samples}
            for name, matrix in matrices.items()
        },
        group_of={
            s: contrast.treatment if t else contrast.reference
            for s, t in zip(contrast.samples, contrast.treated, strict=True)
        },
        contributions={
            f"{contrast.treatment} vs {contrast.reference}": [
                _contribution(effect, estimate.ranking, alpha) for effect in estimate.ranking.effects
            ]
        },
    )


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


def _one_sided(dataset: Dataset, table: pd.DataFrame, measured: Measured) -> list[OneSided]:
    rows = np.flatnonzero(~measured.tested)
    rows = rows[table["status"].iloc[rows].isin(ONE_SIDED)]
    level, p = measured.everything.mean, table["detection_p_value"].to_numpy()
    rows = rows[np.lexsort((-level[rows], p[rows]))[:LISTED_ONE_SIDED]]
    return [
        OneSided(
            feature=table.index[row],
            name=name,
            status=str(table["status"].iloc[row]),
            n_reference=int(measured.everything.values[0, row]),
            n_treatment=int(measured.everything.values[1, row]),
            mean_log2=float(level[row]),
            detection_p_value=float(p[row]),
        )
        for row, name in zip(rows.tolist(), _names(dataset, rows), strict=True)
    ]


def _samples(dataset: Dataset, contrast: Contrast) -> Samples:
    own = set(dataset.primary.samples)
    used = [
        (sample, treated)
        for sample, treated in zip(contrast.samples, contrast.treated, strict=True)
        if sample in own
    ]
    others = {name: set(auxiliary.view.samples) for name, auxiliary in dataset.auxiliaries.items()}
    return Samples(
        groups={
            name: [s for s, t in used if t == side]
            for side, name in enumerate((contrast.reference, contrast.treatment))
        },
        reference=[sample for sample, treated in used if not treated],
        treatment=[sample for sample, treated in used if treated],
        only_in_primary={name: [s for s, _ in used if s not in theirs] for name, theirs in others.items()},
        only_in_auxiliary={
            name: [s for s in contrast.samples if s in theirs and s not in own]
            for name, theirs in others.items()
        },
        left_out=contrast.left_out,
    )
