import gc

import numpy as np
import pytest

from allotter_services.core.model.vectors import zeros
from allotter_services.core.placement.arena import grown, new_table, words_of
from allotter_services.core.placement.kernels.layout import row_of


@pytest.mark.parametrize(("to", "expected"), [(0, [2, 3, 4, 4, 5]), (2, [1, 2, 2, 3, 4])])
def test_a_run_moves_whole_over_its_own_place(to, expected):
    vector = zeros(5)
    vector.write(0, [1, 2, 3, 4, 5])
    vector.move(1, 4, to)
    assert list(vector) == expected


def test_a_sum_past_64_bits_or_a_write_past_the_end_raises():
    vector = zeros(1)
    vector[0] = 2**63 - 1
    with pytest.raises((OverflowError, ValueError)):
        vector[0] += 1
    with pytest.raises(IndexError):
        vector.paste(0, zeros(2))


def test_a_table_and_its_words_are_one_memory_that_either_keeps_alive():
    table = new_table(row_of("a b"), 2)
    words_of(table)[3] = 7
    table = grown(table, 5)
    gc.collect()
    table["a"][4] = 9
    words = words_of(table)
    assert table["b"].tolist() == [0, 7, 0, 0, 0]
    del table
    gc.collect()
    assert list(words) == [0, 0, 0, 7, 0, 0, 0, 0, 9, 0]
    assert new_table(np.int64, 0, 3).shape == (0, 3)
