"""Derive the coefficients in bandittest/distribution/normal.py.

``python -m benchmarks.distribution_coefficients`` prints them. They minimise the squared relative
error on Chebyshev nodes mapped to [0, inf), by linear least squares reweighted with the last
denominator.
"""

from mpmath import mp

DEGREE, NODES, ROUNDS = 10, 80, 5


def coefficients():
    nodes = [4 * mp.tan(mp.pi * (i + 0.5) / (2 * NODES)) ** 2 for i in range(NODES)]
    excess = [mp.npdf(t) / mp.ncdf(-t) - t for t in nodes]
    # Both polynomials are monic, so the ratio tends to 1 / t as it must.
    denominator = [mp.binomial(DEGREE + 1, k) * 2**k for k in range(DEGREE + 2)]
    for _ in range(ROUNDS):
        rows, sides = [], []
        for t, value in zip(nodes, excess, strict=True):
            powers = [t**k for k in range(DEGREE + 1, -1, -1)]
            weight = 1 / (value * mp.fdot(denominator, powers))
            rows.append([weight * p for p in powers[2:] + [-value * p for p in powers[1:]]])
            sides.append(weight * (value * powers[0] - powers[1]))
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(sides))[0])
        numerator, denominator = [0, 1, *solution[:DEGREE]], [1, *solution[DEGREE:]]
    return numerator, denominator


if __name__ == "__main__":
    with mp.workdps(80):
        for polynomial in coefficients():
            print(tuple(map(float, polynomial)))
