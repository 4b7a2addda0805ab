"""Whether the samples of a second view are the ones that their names say."""

import numpy as np

from mvcars.analysis.profiles import PROFILE_FEATURES, Grid, Profiles, best_covered, centred, unit_rows
from mvcars.model.checks import Matching
from mvcars.model.findings import listed, quoted
from mvcars.stats.arrays import Rows

# With less to go on, the check says nothing.
FEWEST_FEATURES = 30
FEWEST_SAMPLES = 4
# A sample is compared with this many neighbours in the file, so that the cost is linear in their number.
BLOCK_SAMPLES = 200
# A sample is astray when another fits it better by this many standard errors, and it fits itself less than
# this share as well as it fits that other, or as a typical sample fits itself.
CLEAR = 3
TYPICAL_SHARE = 1 / 4
# With more than this share astray, the fault is in the labels as a whole.
MANY_ASTRAY = 1 / 4
# Among fewer samples, or where most do not match themselves best, one that is astray is often chance.
SAMPLES_TO_DOUBT_ONE = 12


def match(primary: Profiles, other: Profiles, parent_rows: Rows) -> Matching | None:
    """Correlate the samples across the views, over the features and their parents."""
    place = {sample: at for at, sample in enumerate(primary.samples)}
    theirs = np.array([at for at in np.argsort(other.columns) if other.samples[at] in place], np.intp)
    if len(theirs) < FEWEST_SAMPLES:
        return None
    # One child stands for each parent, since siblings would repeat its values.
    child = np.full(len(other.gaps) + 1, -1)
    by_coverage = np.argsort(-primary.gaps, kind="stable")
    child[parent_rows[by_coverage]] = by_coverage
    gaps = np.where(child[:-1] >= 0, np.maximum(primary.gaps[child[:-1]], other.gaps), 1)
    parents = best_covered(gaps, len(theirs), fewest=PROFILE_FEATURES)
    if len(parents) < FEWEST_FEATURES:
        return None
    samples = np.array(other.samples, object)[theirs]
    left = primary.values(child[parents])[:, [place[sample] for sample in samples]]
    right = other.values(parents)[:, theirs]

    blocks = np.array_split(np.arange(len(samples)), -(-len(samples) // BLOCK_SAMPLES))
    fits = [_standardised(left[:, block]) @ _standardised(right[:, block]).T for block in blocks]
    # The strongest correlations give the sign, whichever samples have them.
    opposed = bool(sum(np.sum(fit * fit * fit) for fit in fits) < 0)
    own, rival = np.empty((2, len(samples)))
    closest = np.empty(len(samples), np.intp)
    for block, fit in zip(blocks, fits, strict=True):
        fit = -fit if opposed else fit
        own[block] = fit.diagonal()
        np.fill_diagonal(fit, -np.inf)
        rival[block], closest[block] = fit.max(axis=1), block[fit.argmax(axis=1)]

    beaten = rival - own > CLEAR * np.sqrt(2 / len(parents))
    astray = beaten & (own < TYPICAL_SHARE * np.maximum(rival, np.median(own)))
    order = np.lexsort((own, ~astray))
    return Matching(
        samples=samples[order].tolist(),
        own=own[order].round(3).tolist(),
        other=rival[order].round(3).tolist(),
        closest=samples[closest[order]].tolist(),
        opposed=opposed,
        matched=int((own >= rival).sum()),
        astray=int(astray.sum()),
    )


def _standardised(values: Grid) -> Grid:
    """Samples by features, with every feature on one scale, so that products are correlations."""
    profiles = unit_rows(centred(values)[0]).T
    return unit_rows(profiles - profiles.mean(axis=1, keepdims=True))


def doubt(matching: Matching, file: str, known_swaps: list[list[str]]) -> str | None:
    """The warning about the view in `file`, if it needs one. Reading it has warned of `known_swaps`."""
    known, samples = {sample for pair in known_swaps for sample in pair}, matching["samples"]
    astray = [sample for sample in samples[: matching["astray"]] if sample not in known]
    if len(astray) > MANY_ASTRAY * len(samples):
        closest = matching["closest"][samples.index(astray[0])]
        return (
            f"The samples of {file} look mislabelled: {matching['matched']:,} of {len(samples):,} match "
            f"themselves best in the primary view. {listed(astray)} are far more like other samples; for "
            f"example, {quoted(astray[0])} is most like the column {quoted(closest)}. "
            "Check the column names of both files."
        )
    if astray and len(samples) >= SAMPLES_TO_DOUBT_ONE and 2 * matching["matched"] > len(samples):
        return (
            f"Samples that do not match their own profile in {file}: {listed(astray, most=10)}. "
            "Check their labels and their quality."
        )
    return None
