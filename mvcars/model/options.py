"""The options, defined once for the library, the command line and HTTP."""

from collections.abc import Sized
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from mvcars.model.errors import Fault, InputError

Scale = Literal["auto", "log", "log10", "ln", "linear", "counts"]
# The most items in each option that takes a list.
LIST_LIMITS = {
    "gene_set_library": 20,
    "condition": 20,
    "comparisons": 200,
    "batch": 200,
    "adjust": 200,
    "exclude_samples": 10_000,
}


class _Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """The options, or an InputError that names each bad one."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(*(cls._fault(e["loc"][0], e["msg"]) for e in error.errors())) from None

    @classmethod
    def _fault(cls, name: str | int, message: str) -> Fault:
        field = cls.model_fields.get(str(name))
        if field is None:
            return Fault(
                "There is no such option.", f"Use {', '.join(cls.model_fields)}.", place=f"option {name}"
            )
        return Fault(f"{message}.", f"It means: {field.description}", place=f"option {name}")


class ReadOptions(_Checked):
    """How to read the files."""

    scale: Scale = Field(
        "auto", description="The primary view's scale: log (base 2), log10, ln, linear or counts."
    )
    auxiliary_scale: Scale | dict[str, Scale] = Field(
        "auto", description="The scale of the other views, for all of them or by name."
    )
    quantity: str | None = Field(None, description="Which of an export's column sets to read.")
    worksheet: str | None = Field(None, description="Which of a workbook's sheets holds the values.")


class Options(_Checked):
    """What to compare, and how."""

    reference: str | None = Field(
        None, description="The baseline condition. Effects are treatment minus reference."
    )
    treatment: str | None = Field(
        None, description="The condition to compare with the reference. By default, each of the others."
    )
    condition: str | tuple[str, ...] = Field(
        "condition",
        description="The sheet's column that holds the conditions, or several whose combinations are the "
        "groups, named like Male:8W.",
    )
    comparisons: tuple[str, ...] | dict[str, str] = Field(
        (),
        description="What to test, as a list or by name: all_pairs, vs_reference, any, interaction, or an "
        "expression such as (KO:drug - KO:none) - (WT:drug - WT:none).",
    )
    slope: str | None = Field(
        None, description="A sheet column of numbers whose effect for each unit is tested."
    )
    alpha: float = Field(0.05, gt=0, lt=1, description="The false discovery rate, between 0 and 1.")
    min_log2_fold_change: float = Field(
        0.0, ge=0, allow_inf_nan=False, description="Test for a change that is larger than this."
    )
    method: Literal["adaptive", "kernel"] = Field(
        "adaptive", description="The estimator: adaptive, or kernel for the published one."
    )
    normalize: Literal["robust", "none", "controls"] | None = Field(
        None,
        description="How to centre the samples: robust (the default from 100 features up), none, "
        "or on the features that feature_data marks as controls.",
    )
    hidden_factors: bool = Field(False, description="Adjust for factors learnt from the data.")
    pair: str | None = Field(None, description="The sheet's column that pairs the samples.")
    subject: str | None = Field(
        None, description="The sheet's column that names the animal or patient, whose samples are correlated."
    )
    batch: tuple[str, ...] = Field((), description="Sheet columns of categories to adjust for.")
    adjust: tuple[str, ...] = Field((), description="Sheet columns of numbers to adjust for.")
    rollup: str | None = Field(
        None, description="A column of the primary table, such as protein, by which its rows are combined."
    )
    gene_set_library: tuple[str, ...] = Field((), description="Installed libraries of gene sets to test.")
    min_set_size: int = Field(5, ge=2, description="Tested genes that a gene set needs.")
    exclude_samples: tuple[str, ...] = Field((), description="Samples to leave out.")
    min_values: int = Field(0, ge=0, description="Values that a feature needs in each compared condition.")
    calibrate: bool = Field(False, description="Also count what random splits of each condition find.")

    @field_validator("comparisons", "batch", "adjust", "gene_set_library", "exclude_samples", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return () if value is None else (value,) if isinstance(value, str) else value

    @field_validator(*LIST_LIMITS, mode="before")
    @classmethod
    def _not_too_many(cls, value: Any, info: ValidationInfo) -> Any:
        most = LIST_LIMITS[str(info.field_name)]
        if isinstance(value, Sized) and not isinstance(value, str) and len(value) > most:
            raise ValueError(f"it has {len(value):,} items, and the limit is {most:,}")
        return value
