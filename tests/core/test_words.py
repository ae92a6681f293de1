from perfluence.core import words


def test_numbers_in_words():
    assert words.quantity(0.01234, "s") == "12.3 ms"
    assert words.quantity(2_500_000, "B") == "2.5 MB"
    assert words.percent_with_interval(0.2, 0.18, 0.22) == "+20 % (18 to 22)"


def test_an_end_that_rounds_to_zero_has_no_sign():
    assert words.percent_with_interval(0.002, -0.0001, 0.004) == "+0.2 % (0.0 to 0.4)"
