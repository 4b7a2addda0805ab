"""Studies whose truth is known, and the oracle that knows how they were drawn."""

from mvcars.simulate.designs import with_batches, with_covariate, with_loading, with_missing, with_pairs
from mvcars.simulate.examples import example, vignette
from mvcars.simulate.posterior import oracle
from mvcars.simulate.setting import Setting
from mvcars.simulate.simulation import Simulation, draw
from mvcars.simulate.truth import Study

__all__ = [
    "Setting",
    "Simulation",
    "Study",
    "draw",
    "example",
    "oracle",
    "vignette",
    "with_batches",
    "with_covariate",
    "with_loading",
    "with_missing",
    "with_pairs",
]
