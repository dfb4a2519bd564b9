"""The sentences that the summaries of simulations and of plans share."""

from bandittest.core.page import number
from bandittest.data.table import listing
from bandittest.results import wording
from bandittest.simulation.world import World

MAX_ARMS_SHOWN = 10


def question(world: World) -> list[str]:
    """State the hypotheses, and the adjustment for several arms."""
    control, treatment, *others = map(str, world.labels)
    lines = wording.hypotheses(world.design, "each arm" if others else treatment, control)
    return lines + [f"Arms: {world.arms:,}, with p-values adjusted by {world.adjust}"] * bool(
        others
    )


def truth(world: World) -> list[str]:
    """Describe the rewards that are taken as true."""
    given, means = world.truth, zip(world.labels, map(number, world.means), strict=True)
    shown = [f"{label} {mean}" for label, mean in means]
    sds = [number(sd) for sd in world.rewards.sd * world.scale.width]
    law = "binary" if given.sd is None else f"sd {', '.join(sds if len(set(sds)) > 1 else sds[:1])}"
    rising = f", all drifting by {number(given.drift)}" if given.drift else ""
    arms = ", ".join(shown) if len(shown) <= MAX_ARMS_SHOWN else listing(shown)
    lines = [f"True means: {arms} ({law}){rising}"]
    if given.r2:
        lines.append(f"Covariate: explains {given.r2:g} of the true rewards' variance")
    if given.cluster_size:
        lines.append(f"Clusters: {given.unit:,} rows each, with a correlation of {given.icc:g}")
    if given.delay:
        lines.append(f"Delay: a report arrives {given.delay:,} rows after its own")
    return lines
