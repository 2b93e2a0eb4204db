import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allotter.amounts import COARSE, TOO_LARGE, UNITS, AmountError, from_number, scale_of, to_held, to_number

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
units = st.sampled_from([None, *UNITS])


@pytest.mark.parametrize(
    ("amount", "unit", "held"),
    [
        (0.85, None, 850),
        ("500m", None, 500),
        ("2k", None, 2_000_000),
        (" 1.5 G ", "Mi", 1_500_000_000),
        ("32Gi", "Mi", 32 * 2**30),
        ("24GB", "Mi", 24 * 10**9),
        ("24\xa0GiB", "Mi", 24 * 2**30),
        ("15360 MiB", "Mi", 15360 * 2**20),
        ("2KB", "Mi", 2000),
        ("512B", "Mi", 512),
        (300, "Mi", 300 * 2**20),
        ("300", "Mi", 300 * 2**20),
        ("1e3", None, 1_000_000),
        (0, None, 0),
    ],
)
def test_an_exact_amount_is_held_alike_in_a_request_and_a_capacity(amount, unit, held):
    assert to_held(amount, unit, round_up=True) == to_held(amount, unit, round_up=False) == held


@pytest.mark.parametrize(("amount", "down"), [(0.0004, 0), ("1500u", 1), (1 / 3, 333)])
def test_anything_finer_rounds_up_in_a_request_and_down_in_a_capacity(amount, down):
    assert (to_held(amount, round_up=False), to_held(amount, round_up=True)) == (down, down + 1)


@pytest.mark.parametrize(
    ("amount", "unit", "cause"),
    [
        (-1, None, "negative"),
        ("-1m", None, "negative"),
        ("500m", "Mi", "fractions of a base unit"),
        ("512m", "Mi", r"did you mean 512M or 512Mi\?"),
        ("24g", "Mi", r"unknown suffix; did you mean 24G or 24Gi\?"),
        ("24 Gb", "Mi", r"did you mean 24G or 24Gi\?"),
        ("24gib", "Mi", r"did you mean 24Gi\?"),
        ("8 cores", None, "unknown suffix; the suffixes are"),
        ("2GB", None, "this type has no unit"),
        ("1,5", None, "write 1.5$"),
        ("0,125", None, "write 0.125$"),
        ("1,024 MiB", "Mi", "write 1024 MiB or 1.024 MiB$"),
        ("1,048,576", "Mi", "write 1048576$"),
        ("", None, "not a number"),
        (float("nan"), None, "not a finite"),
        ("8Ei", "Mi", "too large"),
        (1e308, "Mi", "too large"),
        pytest.param("1" + " " * 2**20 + "!", None, "not a number", id="a long gap"),
        pytest.param("-1" + "\n" * 2**20, None, "not a number", id="long padding"),
    ],
)
def test_an_amount_that_cannot_be_held_is_refused_with_its_cause(amount, unit, cause):
    with pytest.raises(AmountError, match=cause):
        to_held(amount, unit, round_up=True)


@seeded
@given(st.integers(0, COARSE - 1) | st.integers(COARSE, 2**62), units, st.booleans())
def test_every_held_amount_survives_json_and_being_sent_back(base, unit, round_up):
    held = to_held(f"{base}m" if unit is None else f"{base // 1000}.{base % 1000:03}k", unit, round_up=round_up)
    number = json.loads(json.dumps(to_number(held, scale_of(unit))))
    assert from_number(number, scale_of(unit)) == held
    assert to_held(number, unit, round_up=True) == to_held(number, unit, round_up=False) == held


@seeded
@given(st.decimals(0, 7, places=12), units)
def test_a_request_is_never_given_less_nor_a_capacity_counted_as_more(amount, unit):
    exact = Fraction(amount) * scale_of(unit)
    down, up = (to_held(f"{amount:f}", unit, round_up=round_up) for round_up in (False, True))
    assert down <= exact <= up
    assert up - down <= (1 if exact < COARSE else scale_of(unit))


@seeded
@given(st.text("0123456789.eE+- mkKMGi", max_size=12) | st.floats() | st.integers(), units)
def test_any_amount_is_held_or_refused(amount, unit):
    try:
        held = to_held(amount, unit, round_up=True)
    except AmountError as error:
        assert repr(amount)[:10] in str(error)
    else:
        assert type(held) is int
        assert 0 <= held < TOO_LARGE
