"""One int64 says how well a demand fits a host, or how nearly it misses and why. Lower is better."""

from allotter_services.core.placement.jit import inlined
from allotter_services.core.placement.kernels.layout import Verdict

# A fit: what the placement costs (programming, leaving a reservation unused), then the policy's score.
COST_SHIFT = 52
POLICY_BITS = 2**COST_SHIFT - 1
# A miss: how far off it is, then the shortfall, then the verdict.
MISS = 2**62
SHORTFALL_BITS = 24
_VERDICT_BITS = 10

# How far off a miss is. A shortage adds the number of needs not yet tested, which is under 512.
ALMOST, SHORT, TOO_SMALL, EXCLUDED, NOT_A_HOST = 0, 512, 1024, 1536, 2047


@inlined
def miss(distance: int, shortfall: int, verdict: int) -> int:
    return MISS | (distance << SHORTFALL_BITS | shortfall) << _VERDICT_BITS | verdict


@inlined
def verdict_of(score: int) -> int:
    return score & (2**_VERDICT_BITS - 1) if score >= MISS else Verdict.FITS.value
