"""The one path that every interface takes from a dataset to a result."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from mvcars.analysis.answers import answer, assemble
from mvcars.analysis.calibration import calibrate
from mvcars.analysis.combining import combine_rows
from mvcars.analysis.gene_sets import SetAnalysis, given_sets
from mvcars.analysis.sample_checks import with_sample_checks
from mvcars.analysis.study import fit_study
from mvcars.analysis.threads import each_of
from mvcars.analysis.warnings import warnings
from mvcars.arrays import one_thread
from mvcars.design.plan import plan
from mvcars.inputs.read import read_dataset
from mvcars.inputs.tables.annotated import AnnData
from mvcars.model.dataset import UNNAMED, Dataset
from mvcars.model.options import Options, ReadOptions
from mvcars.model.result import Result
from mvcars.stats.iteration import record_unsettled

Parents = pd.DataFrame | pd.Series | Mapping[str, str]
Progress = Callable[[str, float], None]


def analyze(
    primary: pd.DataFrame | AnnData,
    samples: pd.DataFrame | None = None,
    auxiliary: pd.DataFrame | AnnData | Mapping[str, pd.DataFrame | AnnData] | None = None,
    *,
    parents: Parents | Mapping[str, Parents] | None = None,
    feature_data: pd.DataFrame | None = None,
    gene_sets: str | os.PathLike[str] | Mapping[str, Iterable[Any]] | None = None,
    **options: Any,
) -> Result:
    """Find the features of `primary` that differ between conditions, at a false discovery rate of alpha.

    `primary` and `auxiliary` are features by samples, and `samples` is indexed by sample. `auxiliary` may
    be a mapping of names to views, and `parents` then a mapping of those names too. Without `parents`, a
    feature's parent is the row with the same name. `gene_sets` is a GMT file, or each set's genes by name.
    `options` are the fields of `Options` and `ReadOptions`; `reference`, `comparisons` or `slope` says what
    to test. Raises `InputError`, with every fault found, if the input cannot be analysed.

    A view may be an AnnData. Without `samples`, the sheet is what `primary` holds: an AnnData's `obs`, say.

    The method is multi-view CARS (Cai, Sun and Wang 2019; Yu, Bien and Witten 2018).
    """
    reading = ReadOptions.checked(
        **{name: options.pop(name) for name in ReadOptions.model_fields if name in options}
    )
    checked = Options.checked(**options)
    views = {} if auxiliary is None else auxiliary if isinstance(auxiliary, Mapping) else {UNNAMED: auxiliary}
    dataset = read_dataset(
        primary,
        samples,
        views,
        _by_view(parents, list(views)),
        feature_data,
        reading,
        gene_sets=given_sets(gene_sets, checked),
    )
    result = analyze_dataset(dataset, checked)
    ids = primary.index if isinstance(primary, pd.DataFrame) else primary.var.index
    if pd.api.types.is_integer_dtype(ids) and result.table.index.equals(ids.astype("str")):
        for comparison in result.comparisons.values():  # read as text, but the caller joins on numbers
            comparison.table.index = ids.rename("feature")
    return result


@one_thread
def analyze_dataset(dataset: Dataset, options: Options, progress: Progress | None = None) -> Result:
    """`progress` is told each stage as it begins, and the share of the work that is done."""
    share = 0.1 if options.calibrate else 0.95
    report = progress or (lambda stage, done: None)
    report("fitting", 0.0)
    planned = plan(dataset.outline, options)
    with record_unsettled() as unsettled:
        dataset, rolled = combine_rows(dataset, planned, options) if options.rollup else (dataset, None)
        study = fit_study(dataset, planned, options, rolled)
        sets = SetAnalysis(study) if dataset.gene_sets else None
        answers = each_of(
            planned.hypotheses,
            lambda hypothesis: answer(study, hypothesis, sets),
            lambda done: report("testing", share * (0.3 + 0.7 * done)),
        )
    calibration = None
    if options.calibrate:
        calibration = calibrate(study, lambda done: report("calibrating", 0.1 + 0.85 * done))
    report("checking the samples", 0.95)
    return with_sample_checks(assemble(study, answers, calibration, warnings(study, unsettled)))


def _by_view(parents: Any, views: list[str]) -> dict[str, Any]:
    """Parents given once belong to the only view, or to the unnamed one."""
    if parents is None:
        return {}
    if isinstance(parents, Mapping) and isinstance(
        next(iter(parents.values()), None), pd.DataFrame | pd.Series | Mapping
    ):
        return dict(parents)
    return {views[0] if len(views) == 1 else UNNAMED: parents}
