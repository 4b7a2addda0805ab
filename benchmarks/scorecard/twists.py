"""Changes to a study that only the scorecard needs, in the manner of `mvcars.simulate.designs`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import special

from mvcars.simulate import Simulation, Study, with_loading


def half_loaded(study: Study, rng: Generator) -> Study:
    """The treated samples are loaded at half the amount."""
    return with_loading(study, rng, treated_offset=-1)


def half_shared(study: Study, rng: Generator) -> Study:
    """Half of each condition's samples lack the second view."""
    kept = study.samples.groupby("condition").sample(frac=0.5, random_state=rng).index
    return replace(study, auxiliary=study.auxiliary[kept])


def feature_facts(study: Study, rng: Generator) -> Study:
    """Peptide counts, which fall as the variance rises, and the p-values of a study of half the size."""
    assert isinstance(study, Simulation)
    variance = study.covariances[:, 0, 0] + study.covariances[:, 1, 1]
    earlier_z = rng.normal((study.means[:, 0] - study.means[:, 1]) / np.sqrt(2 * variance))
    facts = {
        "peptides": 1 + rng.poisson(6 * np.median(variance) / variance),
        "earlier_p_value": 2 * special.ndtr(-np.abs(earlier_z)),
    }
    return study.with_options(feature_data=pd.DataFrame(facts, study.primary.index))


def lost_if_changed(study: Study, rng: Generator) -> Study:
    """A changed feature loses four values in five in one condition, so the truth is that of detection."""
    side = rng.random((len(study.primary), 1)) < 0.5
    at_risk = study.truth.to_numpy()[:, None] & (study.treated == side)
    return replace(study, primary=study.primary.mask(at_risk & (rng.random(at_risk.shape) < 0.8)))


def mislabelled(study: Study, rng: Generator) -> Study:
    """The second view's samples are each given the name of the next one of their condition."""
    names = study.samples.index.to_series().groupby(study.samples["condition"]).transform(np.roll, 1)
    return replace(study, auxiliary=study.auxiliary.rename(columns=names))


def other_names(study: Study, rng: Generator) -> Study:
    """The second view is of the same samples, and the sheet lists them as if they were others."""
    sheet = pd.concat([study.samples, study.samples.rename("rna_{}".format)])
    return replace(study, auxiliary=study.auxiliary.add_prefix("rna_"), samples=sheet)


def lost_plexes(study: Study, rng: Generator) -> Study:
    """Log intensities with an offset for each protein in each plex. A plex misses faint proteins whole."""
    plex = pd.factorize(study.samples["plex"])[0]
    level = rng.normal(20, 2, (len(study.primary), 1)) + rng.normal(
        0, 1, (len(study.primary), plex.max() + 1)
    )
    lost = rng.normal(level, 2) < 18
    return replace(study, primary=(study.primary + level[:, plex]).mask(lost[:, plex]))


def changing_parents(study: Study, rng: Generator) -> Study:
    """A fifth of the parents change by about a half, and their features go with them."""
    count, side = len(study.auxiliary), study.treated - 0.5
    change = pd.Series((rng.random(count) < 0.2) * rng.normal(0, 0.5, count), study.auxiliary.index)
    inherited = change.reindex(study.options["parents"], fill_value=0)
    primary, auxiliary = study.primary + np.outer(inherited, side), study.auxiliary + np.outer(change, side)
    return replace(study, primary=primary, auxiliary=auxiliary)


def as_peptides(study: Study, rng: Generator, drift: float = 0.0) -> Study:
    """Each protein as four peptides on average, with noise of their own. A third of the values go missing,
    mostly low ones. With `drift`, each peptide also differs between the conditions by about that much."""
    own = study.primary.loc[study.primary.index.repeat(rng.geometric(0.25, len(study.primary)))]
    values = own.sub(own.mean(axis=1), axis=0) + rng.normal(
        rng.normal(20, 1.5, (len(own), 1)), 0.3, own.shape
    )
    values += np.outer(rng.normal(0, drift, len(own)), study.treated - 0.5)
    values = values.mask(rng.normal(values, 0.7) < 19.25).set_axis([f"P{row}" for row in range(len(own))])
    peptides = replace(study, primary=values.assign(protein=own.index))
    return peptides.with_options(rollup="protein", auxiliary=None)
