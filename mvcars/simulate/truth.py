"""The inputs of an analysis, together with the right answer."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mvcars.arrays import Floats, Mask

Seed = int | np.random.Generator

CONTROL, TREATED = "control", "treated"


@dataclass(frozen=True)
class Study:
    """Two views of the same samples. `mvcars.analyze(**study.arguments)` analyses them."""

    primary: pd.DataFrame  # features by samples
    auxiliary: pd.DataFrame
    samples: pd.DataFrame  # the sheet: `condition` is "control" or "treated"
    truth: pd.Series  # for each primary feature, whether its mean differs between them
    options: dict[str, Any] = field(default_factory=dict)  # further arguments that the design calls for

    @classmethod
    def of(cls, x: Floats, z: Floats, treated: Mask, truth: Mask, **fields: Any) -> Self:
        """Names the rows and columns of two matrices, row j of `z` being the parent of row j of `x`."""
        features = pd.Index([f"G{row:05}" for row in range(1, len(x) + 1)], name="feature")
        names = pd.Index([f"S{column:02}" for column in range(1, len(treated) + 1)], name="sample")
        return cls(
            primary=pd.DataFrame(x, features, names.rename(None)),
            auxiliary=pd.DataFrame(z, features, names.rename(None)),
            samples=pd.DataFrame({"condition": np.where(treated, TREATED, CONTROL)}, names),
            truth=pd.Series(truth, features, name="changed"),
            **fields,
        )

    @property
    def treated(self) -> Mask:
        return (self.samples["condition"] == TREATED).to_numpy()

    @property
    def arguments(self) -> dict[str, Any]:
        inputs = {"primary": self.primary, "samples": self.samples, "auxiliary": self.auxiliary}
        return inputs | {"reference": CONTROL, "scale": "log", "auxiliary_scale": "log"} | self.options

    def with_options(self, **options: Any) -> Self:
        return replace(self, options=self.options | options)
