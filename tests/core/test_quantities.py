import pytest

from perfluence.core.errors import InputError
from perfluence.core.quantities import parse_duration, parse_percent, parse_size


def test_quantities():
    assert [parse_duration(text) for text in ("90", "10m", "1h30m", "250 ms", 2)] == [90, 600, 5400, 0.25, 2]
    assert [parse_percent(text) for text in ("150%", "0.5%", "0 %", 0.05)] == [1.5, 0.005, 0, 0.05]
    assert [parse_size(text) for text in ("512MB", "2GiB")] == [512_000_000, 2**31]


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_percent, "-5%"),
        (parse_percent, "5"),
        (parse_duration, "soon"),
        (parse_duration, "0"),
        (parse_size, ""),
    ],
)
def test_a_bad_quantity_is_refused(parse, text):
    with pytest.raises(InputError, match=text or "size"):
        parse(text)
