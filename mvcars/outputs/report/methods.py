"""The methods paragraph: what was done to this dataset, in words to paste into a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mvcars.model.findings import counted
from mvcars.model.result import Result
from mvcars.model.summary import ComparisonSummary, Summary
from mvcars.outputs.report.shown import ShownView
from mvcars.outputs.wording import percent

REFERENCES = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach "
    "to multiple testing. Journal of the Royal Statistical Society Series B 57, 289–300.",
    "Cai TT, Sun W, Wang W (2019). Covariate-assisted ranking and screening for large-scale two-sample "
    "inference. Journal of the Royal Statistical Society Series B 81, 187–234.",
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential expression in "
    "microarray experiments. Statistical Applications in Genetics and Molecular Biology 3, Article 3.",
    "Yu G, Bien J, Witten D (2018). Supplement to the discussion of “CARS: Covariate assisted ranking and "
    "screening for large-scale two-sample inference” by Cai et al.",
)
SCALES = {
    "log": "Values were given on a log2 scale",
    "linear": "Intensities were log2-transformed",
    "counts": "Counts were log2-transformed and weighted by their mean–variance trend",
}
NORMALIZATIONS = {
    "robust": "samples were centred by the median of ratios and the conditions on the commonest change",
    "controls": "samples were centred on the control features",
    "none": "samples were not normalised",
    "library size": "samples were scaled to one library size",
}


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: list[str]


def describe(result: Result, views: list[ShownView]) -> Methods:
    summary, options = result.summary, result.summary["provenance"]["options"]
    sentences = [
        _study(summary),
        _preparation(views[0], options["normalize"]),
        _features(result, options),
        _model(summary, options),
        _ranking(summary, views, _facts(result)),
        _outcome(summary),
        _further_tests(result),
    ]
    paragraph = " ".join(filter(None, sentences))
    return Methods(paragraph, [each for each in REFERENCES if f"({each.split()[0]}" in paragraph])


def _prose(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def _study(summary: Summary) -> str:
    groups = summary["samples"]["groups"]
    sizes = _prose([f"{group} (n = {len(samples)})" for group, samples in groups.items()])
    who = f"The groups {sizes}" if len(groups) > 1 else f"The {sum(map(len, groups.values())):,} samples"
    return f"{who} were analysed with mvcars {summary['provenance']['version']}."


def _preparation(primary: ShownView, asked: str | None) -> str:
    scale, normalize = primary.understood["scale"], asked or ("robust" if primary.is_normalised else "none")
    by_library_size = scale == "counts" and normalize == "none"
    transform = SCALES.get(scale, f"Values were converted from {scale} to log2")
    return f"{transform}, and {NORMALIZATIONS['library size' if by_library_size else normalize]}."


def _features(result: Result, options: dict[str, Any]) -> str:
    summary = result.summary
    rows = counted(summary["inferred"]["primary"]["features"], "row")
    column = options.get("rollup")
    rollup = f"The {rows} were combined by {column}, with a robust two-way fit. " if column else ""
    tested = sorted({each["tested"] for each in summary["comparisons"].values()})
    extent = f"{tested[0]:,}" + f" to {tested[-1]:,}" * (len(tested) > 1)
    bounded = any(
        "is_bound" in each.table and each.table["is_bound"].any() for each in result.comparisons.values()
    )
    gaps = (
        "; those seen on one side only were tested by their absence, and their changes are bounds" * bounded
    )
    return (
        f"{rollup}Missing values were not imputed. Of {counted(summary['features'], 'feature')}, "
        f"{extent} were tested{gaps}."
    )


def _model(summary: Summary, options: dict[str, Any]) -> str:
    terms = [f"the pairing by {options['pair']}"] if options["pair"] else []
    terms += [*options["batch"], *options["adjust"]]
    if summary["hidden_factors"]:
        terms.append(f"{counted(summary['hidden_factors'], 'hidden factor')} estimated from the data")
    adjusted = f" that adjusted for {_prose(terms)}" if terms else ""
    sentences = [
        f"One linear model{adjusted} was fitted to all samples, with moderated variances (Smyth 2004)."
    ]
    if (correlation := summary["subject_correlation"]) is not None:
        sentences.append(
            f"Samples of the same {options['subject']} were modelled as correlated "
            f"(estimated correlation {correlation:.2f})."
        )
    if weights := summary["sample_weights"]:
        lighter = _prose([f"{sample} ({weight:.2f})" for sample, weight in weights.items()])
        sentences.append(f"Samples that were noisier than the rest were given a lower weight: {lighter}.")
    if least := options.get("min_log2_fold_change"):
        sentences.append(f"The null hypothesis was a log2 change of at most {least:g} in size.")
    return " ".join(sentences)


def _facts(result: Result) -> list[str]:
    """Those that some comparison's ranking used."""
    used = {each["name"] for some in result.diagnostics["contributions"].values() for each in some}
    return [name for name in result.dataset.feature_data if name in used]


def _ranking(summary: Summary, views: list[ShownView], facts: list[str]) -> str:
    plain = [name for name, each in summary["comparisons"].items() if each["fallback"]]
    if len(plain) == len(summary["comparisons"]):
        return "The covariate-assisted ranking was not used, and q-values are those of the BH procedure."
    method = "covariate-assisted ranking and screening (Cai et al. 2019)"
    if len(views) > 1:
        named = [view.name for view in views[1:] if view.suffix]
        which = "a second view" if len(views) == 2 else f"{len(views) - 1} further views"
        names = f" ({_prose(named)})" if len(named) == len(views) - 1 else ""
        method += f" in its multi-view form (Yu et al. 2018), with {which}{names} as auxiliary information"
    if summary["method"] == "kernel":
        return f"Features were ranked by {method}, using the kernel estimator and its running-mean threshold."
    if facts:
        method += f", helped by what was known of each feature ({_prose(facts)})"
    exceptions = f" In {_prose(plain)}, q-values are those of the BH procedure." if plain else ""
    return (
        f"Features were ranked by {method}, using the adaptive estimator of mvcars, and q-values were "
        f"computed from the null distribution of the test statistic.{exceptions}"
    )


def _outcome(summary: Summary) -> str:
    comparisons = summary["comparisons"].values()
    level = percent(summary["alpha"]) + " in each comparison" * (len(comparisons) > 1)
    by_bh = _prose([f"{each['bh_discoveries']:,}" for each in comparisons])
    return (
        f"At a false discovery rate of {level}, {'; '.join(map(_finding, comparisons))}. "
        f"The BH procedure (Benjamini and Hochberg 1995) on the moderated tests gave {by_bh}."
    )


def _finding(comparison: ComparisonSummary) -> str:
    found, up, down = counted(comparison["discoveries"], "feature"), comparison["up"], comparison["down"]
    name, definition, treatment = comparison["name"], comparison["definition"], comparison["treatment"]
    match comparison["kind"]:
        case "difference":
            what = f"differed between {treatment} and {comparison['reference']}"
            signs = f"{up:,} higher and {down:,} lower in {treatment}"
        case "contrast":
            what, signs = f"differed in the contrast {definition}", f"{up:,} positive and {down:,} negative"
        case "slope":
            what, signs = f"had a linear trend with {name}", f"{up:,} rising and {down:,} falling"
        case "joint":
            return f"the joint test “{name}” ({definition}) found {found}"
    return f"{found} {what} ({signs})" if up or down else f"no feature {what}"


def _further_tests(result: Result) -> str:
    comparisons, sentences = result.comparisons.values(), []
    if tested := [each.summary for each in comparisons if each.summary["with_parent"]]:
        shares = _prose([f"{each['beyond_parent']:,} of {each['with_parent']:,}" for each in tested])
        where = f" (in {_prose([each['name'] for each in tested])})" * (len(comparisons) > 1)
        sentences.append(
            f"Of the discoveries with a measured parent, {shares} changed differently from it{where}."
        )
    if sets := [each.summary["gene_sets"] for each in comparisons if "gene_sets" in each.summary]:
        least = result.summary["provenance"]["options"]["min_set_size"]
        found = _prose([f"{each['discoveries']:,} of {each['tested']:,}" for each in sets])
        sentences.append(
            f"Each gene set with {least} or more tested genes was scored in each sample by the mean of its "
            "genes’ standardised values. The scores were tested in the same linear model, which allows for "
            "correlation between genes. A set also had to pass with its strongest protein capped. "
            f"The BH procedure found {found} sets. These were ranked by how "
            "far their genes’ mean z-score led the other genes’, and a set was folded into a higher one "
            "that held most of its leading genes."
        )
    return " ".join(sentences)
