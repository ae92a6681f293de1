import pytest

from perfluence.data.placeholders import fill


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("-t{a}", "-t<a>"),
        ("{{a}}", "{a}"),
        ("{{{a}}}", "{<a>}"),
        ('{"x": {"y": {a}}}', '{"x": {"y": <a>}}'),
        ('{{"x": {{"y": {a}}}}}', '{"x": {"y": <a>}}'),
        ("awk '{print $1}'", "awk '{print $1}'"),
    ],
)
def test_placeholders(text, filled):
    assert fill(text, "<{}>".format) == filled
