"""Hierarchical clustering. SciPy's gives the same tree, but importing it takes longer than most analyses."""

import numpy as np
from numpy.typing import NDArray

from mvcars.model.checks import Tree


def cluster(correlations: NDArray[np.floating]) -> tuple[list[int], Tree]:
    """The order of the leaves, and the tree, by average linkage (UPGMA) on 1 - r.

    Clusters that are each other's nearest are merged by this linkage sooner or later (Murtagh 1983), so
    every such pair is merged in the same round.
    """
    leaves = len(correlations)
    distances = 1 - correlations.astype(np.float32)
    np.fill_diagonal(distances, np.inf)
    nodes, sizes = list(range(leaves)), np.ones((leaves, 1), np.float32)
    merges: list[list[int]] = []
    heights: list[float] = []
    while len(nodes) > 1:
        distances = np.minimum(distances, distances.T)  # rounding must not leave a round without a pair
        nearest = distances.argmin(axis=1).tolist()
        # Each cluster of the next round has two halves, which are the same one where it is not merged.
        halves = []
        for one, other in enumerate(nearest):
            if nearest[other] != one:
                halves.append((one, one))
            elif one < other:
                halves.append((one, other))
                heights.append(round(max(float(distances[one, other]), 0), 5))
                merges.append([nodes[one], nodes[other]])
                nodes[one] = leaves + len(merges) - 1
        first, second = np.array(halves).T
        share = sizes[first] / (sizes[first] + sizes[second])
        for _axis in range(2):
            distances = (share * distances[first] + (1 - share) * distances[second]).T
        nodes, sizes = (
            [nodes[one] for one, _ in halves],
            sizes[first] + sizes[second] * (first != second)[:, None],
        )

    members = [[leaf] for leaf in range(leaves)]
    for one, other in merges:
        members.append(members[one] + members[other])
    number = {leaf: place for place, leaf in enumerate(members[-1])}
    return members[-1], Tree(merges=[[number.get(n, n) for n in pair] for pair in merges], heights=heights)
