"""Exact integer arithmetic where a product does not fit 64 bits."""

from allotter_services.core.placement.jit import step


@step
def scaled(whole: int, part: int, of: int) -> int:
    """whole * part // of, for 0 <= part <= of."""
    if float(whole) * float(part) < 2.0**62:
        return whole * part // of
    quotient, remainder = 0, 0
    for bit in range(62, -1, -1):
        quotient *= 2
        for addend in (remainder, part * ((whole >> bit) & 1)):
            if remainder >= of - addend:
                quotient, remainder = quotient + 1, remainder - (of - addend)
            else:
                remainder += addend
    return quotient
