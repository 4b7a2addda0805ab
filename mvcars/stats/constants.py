"""The constants that were chosen by measurement, each with its reason. docs/method.md says what each buys.

Every other number in this package is a limit on work, a tolerance, or follows from an argument or a source.
"""

# Features that move together share their luck. A pattern in T within this many standard deviations of what
# that luck gives is not taken for change.
CHANCE = 2.0
# Residuals with d degrees of freedom miss about this many d-ths of the features' common factors.
UNSEEN = 2.0
# As the factors happen to lie, every null T is narrow or wide. The null law follows this power of the width
# that they explain. Real change widens T too, so it cannot follow all of it.
FOLLOWED = 0.4
# A T whose bulk is wide by this many times chance's reach counts as real change. The allowances for chance
# fade over such a factor, one before that point and one after it.
BEYOND_CHANCE = 2.0
# The prior variance of an auxiliary's curve, for each unit of its normal score, until its own evidence moves
# it. The first is for what a change elsewhere is expected to say, which little evidence must be able to find.
# The second is for all the other curves, which would else fit noise.
EXPECTED_CURVE = 2.0
OTHER_CURVE = 0.15
# No auxiliaries make a change likelier than this against none. It keeps a ranking from growing overconfident.
MOST_ODDS = 20.0
# Assays drift a little between runs, which replicates run side by side do not show. So nothing is gained over
# BH whose effect is under this many log2 times the root of its unscaled variance: 0.24 at 3v3, 0.09 at 20v20.
LEAST_GAIN = 0.3
# A list no longer than this needs BH to find something too. Independent features seldom give a longer one by
# chance.
SHORT_LIST = 3
# A trend, a factor or a ranking needs this many features for each of its parts, or it fits their noise.
FEATURES_PER_PART = 50
# A sample is clearly bad when its variance is this many times that of the others.
BAD_SAMPLE = 4.0
# The precision of the beta distribution of a group's chance of a gap, where the groups are too small to show
# it.
SHARED_GAPS = 4.0
# More hidden factors than this share of the residual dimensions fit noise, and cost power.
HIDDEN_SHARE = 0.25
# With two residual degrees of freedom, real noise looks more alike between features than it is. The variance
# of the log variances comes out this much too low.
DUPLICATE_SPREAD = 0.15
# The user may be asked how to normalise when one group has this many times as many values as another, as in
# a pull-down.
LOPSIDED = 1.25
