"""What each column of a result's tables means, in the order in which a person wants them."""

from collections.abc import Iterable
from dataclasses import dataclass

# Excel's number formats.
EFFECT = "0.000"
DECIMAL = "0.00"
PROBABILITY = "[<0.001]0.0E+00;0.000"


@dataclass(frozen=True)
class Entry:
    meaning: str
    style: str | None = None


# A name that ends in _ stands for every column that starts with it.
FEATURE_COLUMNS = {
    "feature": Entry("The id, as it is in the input."),
    "gene": Entry("The gene, from the input."),
    "log2_fold_change": Entry(
        "The change on a log2 scale: 1 is twice as high, and -1 is half. It is the treatment less the "
        "reference, the value of a written contrast, or a slope for each unit.",
        EFFECT,
    ),
    "level_": Entry("This group's log2 level. A test of several groups has no single fold change.", DECIMAL),
    "q_value": Entry(
        "Decide by this. It is the smallest false discovery rate at which the feature is a discovery.",
        PROBABILITY,
    ),
    "discovery": Entry("Whether q_value is at most the false discovery rate that was asked for."),
    "is_bound": Entry("The feature has no value on one side, so that its fold change is only a bound."),
    "description": Entry("The description, from the input."),
    "protein": Entry("The protein, from the input."),
    "assay": Entry("The assay's id, from the input."),
    "ci_low": Entry(
        "The lower end of the change's 95% interval, which is not corrected for selection.", EFFECT
    ),
    "ci_high": Entry("The upper end of that interval.", EFFECT),
    "status": Entry("Whether the feature was tested, or why not."),
    "n_reference": Entry("Values observed in the reference, or on a contrast's negative side."),
    "n_treatment": Entry("Values observed in the treatment, or on a contrast's positive side."),
    "n_values": Entry("Values observed in the samples of the comparison."),
    "p_value": Entry("From the usual moderated test, not corrected for the number of features.", PROBABILITY),
    "bh_q_value": Entry("The Benjamini-Hochberg (BH) correction of p_value, for comparison.", PROBABILITY),
    "parent": Entry("The matching row of the second view, such as a site's protein or a protein's RNA."),
    "parent_log2_fold_change": Entry("The parent's own change.", EFFECT),
    "parent_adjusted_log2_fold_change": Entry("The feature's change less its parent's.", EFFECT),
    "parent_adjusted_q_value": Entry(
        "The q-value of the change beyond the parent's. It tells a regulated site from a site on a regulated "
        "protein.",
        PROBABILITY,
    ),
    "parent_adjusted_p_value": Entry("Its p-value, not corrected for the number of features.", PROBABILITY),
    "detection_p_value": Entry("A test of whether the feature is seen more often on one side.", PROBABILITY),
    "detection_q_value": Entry("The BH correction of detection_p_value.", PROBABILITY),
    "T": Entry("The evidence of a change as a z-score, from the primary view alone.", DECIMAL),
    "R": Entry("The feature's level, which helps the ranking.", DECIMAL),
    "S": Entry("The parent's level, which helps the ranking.", DECIMAL),
    "U": Entry(
        "The parent's change, less what the feature's own predicts of it. It helps the ranking.", DECIMAL
    ),
    "V1": Entry("How the feature behaves in the study's other groups, which helps the ranking.", DECIMAL),
    "V2": Entry("A second such measure.", DECIMAL),
    "t_or": Entry("The statistic that ranks the features, from 0 to 1. Smaller is stronger.", PROBABILITY),
}
SET_COLUMNS = {
    "set": Entry("The gene set's name."),
    "comparison": Entry("The comparison in which it was tested."),
    "direction": Entry("Whether its genes go up or down. A test of several groups has no direction."),
    "q_value": Entry("The smallest false discovery rate at which the set is a discovery.", PROBABILITY),
    "discovery": FEATURE_COLUMNS["discovery"],
    "stands_out": Entry(
        "How far its genes are ahead of the others, in standard errors of a random set of its size. It puts "
        "the discoveries in order, and is not a test.",
        DECIMAL,
    ),
    "size": Entry("Its genes that were tested. A protein's sites count once."),
    "folded_into": Entry("The set that this one mostly repeats. Keep the empty cells for a short list."),
    "folded": Entry("How many sets mostly repeat this one."),
    "leading_genes": Entry("The strongest genes, which together give half of the set's evidence."),
    "leading_features": Entry("Each leading gene's strongest feature."),
    "p_value": Entry("Not corrected for the number of sets.", PROBABILITY),
    "description": Entry("From the file of gene sets."),
    "source": Entry("The file or library that the set is from."),
}


def explain(columns: Iterable[str], glossary: dict[str, Entry]) -> dict[str, Entry]:
    """The columns in the glossary's order, each with its entry. Any that it lacks come last."""
    stems, found = list(glossary), {}
    for column in columns:
        fitting = [stem for stem in stems if column == stem or column.startswith(f"{stem.rstrip('_')}_")]
        stem = max(fitting, key=len, default=None)
        if stem is None:
            found[column] = len(stems), Entry("From the input.")
        elif column == stem or stem.endswith("_"):
            found[column] = stems.index(stem), glossary[stem]
        else:
            view = column.removeprefix(f"{stem}_")
            found[column] = len(stems), Entry(f"As {stem}, for the view {view}.", glossary[stem].style)
    return {column: entry for column, (_, entry) in sorted(found.items(), key=lambda item: item[1][0])}
