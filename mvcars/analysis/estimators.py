"""The estimators that the option `method` chooses between."""

from collections.abc import Callable

from mvcars.stats.comparison import Estimate, Measured, estimate

ESTIMATORS: dict[str, Callable[[Measured], Estimate]] = {"adaptive": estimate}
