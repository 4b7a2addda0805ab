"""The checks of the samples, and the clustering that the report draws. All are plain JSON."""

from typing_extensions import TypedDict


class Tree(TypedDict):
    """A dendrogram. Its leaves are numbered from 0 as drawn, and each merge takes the next number."""

    merges: list[list[int]]
    heights: list[float]  # of each merge: the mean of 1 - r between its two branches


class Components(TypedDict):
    """The leading principal components."""

    shares: list[float]  # of the variance
    scores: list[list[float]]  # components by samples
    outliers: list[str]  # the samples that lie far from their own group in the first two


class Correlations(TypedDict):
    samples: list[str]  # in the tree's order; in a large study, an even choice of them
    values: list[list[float]]
    tree: Tree


class Pattern(TypedDict):
    """How the samples of one view resemble each other."""

    features: int  # how many it was found from
    components: Components
    correlations: Correlations


class Matching(TypedDict):
    """Whether each sample in the primary view is most like itself in another view. The worst come first."""

    samples: list[str]
    own: list[float]  # each one's correlation with itself
    other: list[float]  # and with the closest other sample
    closest: list[str]
    opposed: bool  # the views move against each other, so that these signs are reversed
    matched: int  # samples that are most like themselves
    astray: int  # so many of the first samples are unlike themselves, and clearly more like another


class ViewChecks(TypedDict):
    """Lists by sample are in the order of the view's offsets."""

    missing: list[float]  # each sample's share of missing values, or of counts of zero
    pattern: Pattern | None
    pattern_without_batches: Pattern | None
    matching: Matching | None


class Heatmap(TypedDict):
    """A comparison's strongest discoveries, clustered by their values less each one's mean and batches."""

    rows: list[int]  # positions in the table, in the tree's order
    row_tree: Tree
    samples: list[str]  # likewise
    sample_tree: Tree
    z_scores: list[list[float | None]]  # rows by samples
