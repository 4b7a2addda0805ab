"""The methods paragraph: what was done to this dataset, in words to paste into a paper."""

from dataclasses import dataclass

from mvcars.model.options import Options
from mvcars.model.result import Result
from mvcars.model.summary import Summary
from mvcars.outputs.report.views import ShownView, options_of
from mvcars.outputs.wording import counted, listed, percent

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
    summary, options = result.summary, options_of(result)
    sizes = {role: len(summary["samples"][role]) for role in ("reference", "treatment")}
    sentences = [
        f"The condition {summary['treatment']} (n = {sizes['treatment']}) was compared with "
        f"{summary['reference']} (n = {sizes['reference']}) using mvcars {summary['provenance']['version']}.",
        _preparation(views[0].understood["scale"], options.normalize or "robust"),
        f"Missing values were not imputed. Of {counted(summary['features'], 'feature')}, "
        f"{summary['tested']:,} were tested, each with {options.min_values} or more values per condition.",
        _model(summary, options),
        _ranking(summary, views, list(result.dataset.feature_data)),
        _outcome(summary),
    ]
    paragraph = " ".join(sentences)
    return Methods(paragraph, [each for each in REFERENCES if f"({each.split()[0]}" in paragraph])


def _preparation(scale: str, normalize: str) -> str:
    by_library_size = scale == "counts" and normalize == "none"
    return f"{SCALES[scale]}, and {NORMALIZATIONS['library size' if by_library_size else normalize]}."


def _model(summary: Summary, options: Options) -> str:
    terms = [f"the pairing by {options.pair}"] if options.pair else []
    terms += [*options.batch, *options.adjust]
    if summary["hidden_factors"]:
        terms.append(f"{counted(summary['hidden_factors'], 'hidden factor')} estimated from the data")
    adjusted = f" that adjusted for {listed(terms)}" if terms else ""
    return f"Changes were estimated by a linear model{adjusted}, with moderated variances (Smyth 2004)."


def _ranking(summary: Summary, views: list[ShownView], facts: list[str]) -> str:
    if summary["fallback"]:
        return "The covariate-assisted ranking was not used, and q-values are those of the BH procedure."
    method = "covariate-assisted ranking and screening (Cai et al. 2019)"
    if len(views) > 1:
        named = [view.name for view in views[1:] if view.suffix]
        which = "a second view" if len(views) == 2 else f"{len(views) - 1} further views"
        names = f" ({listed(named)})" if len(named) == len(views) - 1 else ""
        method += f" in its multi-view form (Yu et al. 2018), with {which}{names} as auxiliary information"
    if summary["method"] == "kernel":
        return f"Features were ranked by {method}, using the kernel estimator and its running-mean threshold."
    if facts:
        method += f", helped by what was known of each feature ({listed(facts)})"
    return (
        f"Features were ranked by {method}, using the adaptive estimator of mvcars, and q-values were "
        "computed from the null distribution of the test statistic."
    )


def _outcome(summary: Summary) -> str:
    return (
        f"At a false discovery rate of {percent(summary['alpha'])}, "
        f"{counted(summary['discoveries'], 'feature')} differed ({summary['up']:,} higher and "
        f"{summary['down']:,} lower in {summary['treatment']}); the BH procedure "
        f"(Benjamini and Hochberg 1995) on the moderated t-tests gave {summary['bh_discoveries']:,}."
    )
