"""AdaP-TT as a loop over single pulls, to check the package's against."""

import math

from bandittest.bestarm.toptwo import private_threshold


def python_adap_tt(reward, noise, count, epsilon, alpha):
    """Return AdaP-TT's answer and each arm's pulls; `noise()` is Laplace of scale 1 / epsilon."""
    arms = range(count)
    means = [reward(arm) + noise() for arm in arms]
    pulls, released, sizes, releases = ([1] * count for _ in range(4))
    sums, rounds, own = ([0] * count for _ in range(3))
    log_time = math.log(count)

    def index(a):
        optimism = max(releases[a], log_time) / sizes[a]
        return means[a] + math.sqrt(optimism) + optimism / epsilon

    def distance(a, b, n):
        return (means[a] - means[b]) / math.sqrt(1 / n[a] + 1 / n[b])

    while True:
        arm = leader = max(arms, key=index)
        rounds[leader] += 1
        if own[leader] <= rounds[leader] / 2:
            own[leader] += 1
        else:
            arm = min((distance(leader, a, pulls), a) for a in arms if a != leader)[1]
        pulls[arm] += 1
        sums[arm] += reward(arm)
        if pulls[arm] == 2 * released[arm]:
            sizes[arm], released[arm], log_time = released[arm], pulls[arm], math.log(sum(pulls))
            means[arm], sums[arm] = (sums[arm] + noise()) / sizes[arm], 0
            releases[arm] += 1
            best = max(arms, key=means.__getitem__)
            if all(
                2 * distance(best, a, sizes) ** 2
                > private_threshold(sizes[best], sizes[a], count, epsilon, alpha)
                for a in arms
                if a != best
            ):
                return best, pulls
