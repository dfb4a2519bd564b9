"""Tests from one score: the assignment gives weights, and a stopping rule gives the p-value.

With weights w that are settled before each reward, and residuals r under the null, the score
sum(w * r) is a martingale. `weights` has the w for each way of assigning, `sums` walks the log,
`statistic` turns the sums into Z, and `looks` sets Z against the stopping rule.
"""
