"""A comparison's table: one row for every input feature."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mvcars.analysis.evidence import Evidence, has_enough_values
from mvcars.analysis.study import FittedStudy
from mvcars.arrays import Floats, Rows, divide
from mvcars.inputs.tables.text import from_strings, to_pandas
from mvcars.model.dataset import UNNAMED
from mvcars.model.design import Hypothesis
from mvcars.model.summary import ONE_SIDED
from mvcars.stats import student
from mvcars.stats.fdr import benjamini_hochberg
from mvcars.stats.fisher import fisher_p_values
from mvcars.stats.testing import run_test

CONFIDENCE = 0.95
PARENT_COLUMNS = (
    "parent",
    "S",
    "U",
    "parent_log2_fold_change",
    "parent_adjusted_log2_fold_change",
    "parent_adjusted_p_value",
    "parent_adjusted_q_value",
)


def column_name(stem: str, view: str) -> str:
    return stem if view in ("", UNNAMED) else f"{stem}_{view}"


class Tabulation:
    """The summary reads `columns` and `status_counts`, which are far quicker to get at than a DataFrame's."""

    def __init__(self, study: FittedStudy, hypothesis: Hypothesis, evidence: Evidence) -> None:
        self.study, self.hypothesis, self.evidence = study, hypothesis, evidence
        self.height = len(study.dataset.primary.features)
        self.tested_rows = study.rows[evidence.tested]
        groups, seen = study.design.groups, study.coverage.seen
        # The groups on each side or, where there are no sides, all that are involved.
        self.sides = hypothesis.sides[:, :groups]
        if not hypothesis.has_sides:
            self.sides = hypothesis.involved[None, :groups] | (hypothesis.kind == "slope")
        self.seen: Rows = np.stack([seen[side].sum(0, np.intp) for side in self.sides])
        self._statuses, self._codes = self.statuses()
        self.columns = self._columns()

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, self.study.dataset.primary.features.rename("feature"), copy=False)

    def status_counts(self) -> dict[str, int]:
        """The commonest comes first."""
        counts = np.bincount(self._codes)
        return {
            self._statuses[at]: int(counts[at]) for at in np.argsort(-counts, kind="stable") if counts[at]
        }

    def one_sided(self) -> Rows:
        """The features that one side has, and the other lacks altogether."""
        return np.flatnonzero(((self.seen[0] > 0) != (self.seen[-1] > 0)) & self.study.primary.kept)

    def of_tested(self, values: Floats) -> Floats:
        """The tested features' values in their places among all, with NaN for the others."""
        full = np.full(self.height, np.nan)
        full[self.tested_rows] = values
        return full

    def of_fitted(self, values: Floats) -> Floats:
        return self.of_tested(values[self.evidence.tested])

    def _columns(self) -> dict[str, Any]:
        evidence, primary = self.evidence, self.study.dataset.primary
        views = {name: dict(zip(PARENT_COLUMNS, self.parent(name), strict=True)) for name in evidence.parents}
        # The plain columns hold the unnamed view or, where all have names, the first.
        plain = dict(views.get(UNNAMED) or next(iter(views.values()), None) or self.no_parent())
        counts = ("n_reference", "n_treatment") if self.hypothesis.has_sides else ("n_values",)
        q = self.of_tested(evidence.ranking.q)
        columns: dict[str, Any] = {
            "parent": plain.pop("parent"),
            "status": to_pandas(from_strings(self._statuses).take(self._codes)),
            **dict(zip(counts, self.seen, strict=True)),
            **(self.levels() if self.hypothesis.kind == "joint" else self.effects()),
            "T": self.of_fitted(evidence.t),
            "R": self.of_fitted(evidence.level),
            "S": plain.pop("S"),
            "U": plain.pop("U"),
            "t_or": self.of_tested(evidence.ranking.t_or),
            "q_value": q,
            "discovery": q <= self.study.options.alpha,
            "p_value": self.of_fitted(evidence.p),
            "bh_q_value": self.of_tested(evidence.bh_q),
            **{name: plain.pop(name) for name in PARENT_COLUMNS[4:6]},
            **self.detection(),
            "is_bound": np.isin(np.arange(self.height), self.study.rows[evidence.absence.rows]),
            **plain,
            **{f"V{n}": self.of_fitted(values) for n, values in enumerate(evidence.others, 1)},
        }
        for name in (name for name in views if name != UNNAMED):
            columns |= {column_name(stem, name): values.copy() for stem, values in views[name].items()}
        return columns | {str(heading): text.array for heading, text in primary.annotations.items()}

    def effects(self) -> dict[str, Floats]:
        """Where a side has no value the effect is a bound, and its interval is open at one end."""
        test, absence = self.evidence.test, self.evidence.absence
        margin = student.critical_values(test.df.clip(0.5), CONFIDENCE) * test.error
        numbers = test.effect.value + np.stack([0 * margin, -margin, margin])
        sure = np.where(absence.sure_bound > 0, absence.sign * absence.sure_bound, np.nan)
        numbers[:, absence.rows] = [
            absence.sign * absence.bound,
            *(np.where(absence.sign == sign, sure, np.nan) for sign in (1, -1)),
        ]
        return dict(zip(("log2_fold_change", "ci_low", "ci_high"), map(self.of_fitted, numbers), strict=True))

    def levels(self) -> dict[str, Floats]:
        """Each group's fitted level, placed so that the groups average to the feature's mean."""
        fit, seen = self.study.fit, self.study.coverage.seen[:, self.study.rows]
        levels = fit.coefficients[: len(seen)]
        levels = np.where(seen > 0, levels - divide((seen * levels).sum(0), seen.sum(0)) + fit.mean, np.nan)
        return {
            f"level_{name}": self.of_fitted(row)
            for name, row in zip(self.study.plan.groups, levels, strict=True)
        }

    def parent(self, view: str) -> list[Any]:
        """The change beyond the parent's is the same test on the feature less its parent, sample by
        sample."""
        study, parent = self.study, self.evidence.parents[view]
        family, least = study.families[view], study.options.min_log2_fold_change
        ratio = run_test(family.ratio, study.ratio_variances[view], self.hypothesis.contrast, least)
        known = family.present & ratio.estimable & self.evidence.tested
        beyond, p, q = np.full((3, len(known)), np.nan)
        beyond[known], p[known], q[known] = (
            ratio.effect.value[known],
            ratio.p[known],
            benjamini_hochberg(ratio.p[known]),
        )
        effects = [parent.effect, beyond] if self.hypothesis.kind != "joint" else [np.nan * p] * 2
        numbers = map(self.of_fitted, (parent.level, parent.change, *effects, p, q))
        return [study.dataset.auxiliaries[view].parent_names.array.copy(), *numbers]

    def no_parent(self) -> dict[str, Any]:
        nobody = to_pandas(pa.nulls(self.height, pa.large_string()))
        return {"parent": nobody} | {name: np.full(self.height, np.nan) for name in PARENT_COLUMNS[1:]}

    def statuses(self) -> tuple[list[str], Rows]:
        """Those that a row may have, and each row's place among them."""
        primary, set_aside = self.study.primary, self.study.dataset.primary.set_aside
        first, last = self.seen[0], self.seen[-1]
        reasons = {
            "low_counts": ~primary.kept,
            ONE_SIDED[0]: (last == 0) & (first > 0),
            ONE_SIDED[1]: (first == 0) & (last > 0),
            "too_few_values": ~has_enough_values(self.study, self.hypothesis) | (self.seen.sum(0) < 2),
            "constant": primary.constant,
            "not_estimable": np.ones(self.height, bool),
        }
        codes = np.select(list(reasons.values()), range(1, len(reasons) + 1))
        codes[self.tested_rows] = 0
        for code, rows in enumerate(set_aside.values(), len(reasons) + 1):
            codes[rows] = code
        return ["tested", *reasons, *set_aside], codes

    def detection(self) -> dict[str, Floats]:
        """A feature seen in every sample, or in none, has p = 1 whatever happened, and so does not count in
        the correction."""
        primary = self.study.primary
        p = np.where(primary.kept & self.hypothesis.has_sides, 1.0, np.nan)
        q, total = p.copy(), self.seen.sum(0)
        samples = self.sides[:, self.study.design.group[primary.matrix.samples]].sum(1)
        partly = (p == 1) & (total > 0) & (total < samples.sum())
        if partly.any():
            p[partly] = fisher_p_values(self.seen[:, partly], samples)
            q[partly] = benjamini_hochberg(p[partly])
        return {"detection_p_value": p, "detection_q_value": q}
