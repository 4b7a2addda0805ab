"""The constants that were chosen by measurement. The others follow from an argument, a source or arithmetic."""

# About the prior degrees of freedom that real data have. It only evens out weights, and enters no test.
TYPICAL_PRIOR_DF = 6
# What is common to the features (offsets, weights, factors, the ranking) is learnt from about this many.
SAMPLE_FEATURES = 5000
# A sample is clearly bad when its variance is this many times that of the others.
BAD_SAMPLE = 4.0
