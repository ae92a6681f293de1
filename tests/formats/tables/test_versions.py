import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfluence.formats.version_order import natural_order


@pytest.mark.parametrize(
    "ordered",
    [
        "8.3.0 9.6.3 10.0 10.4 11.0",
        "2.3.9 2.3.18 2.4.0",
        "5.5.31 5.5.33 5.5.33a 5.5.33b 5.5.35 10.0.17",
        "v0.9.6 v0.9.7 v0.9.7-p1 v0.9.7.1 v1.0.0",
        "19_06 19_12 20_06",
        "2016.07 2017.01 2017.07",
        "0.9 1.0.dev3 1.0a1 1.0b2 1.0.0rc1 1.0rc2 1.0rc10 1.0 1.0.post1 1.0.1",
        "1.0.0-alpha 1.0.0-alpha.1 1.0.0-beta.2 1.0.0-beta.11 1.0.0-rc.1 1.0.0",
        "1.9 v1.10 2.0-SNAPSHOT 2.0 main",
        "c1 c2 c10 branch",
        "old new",
        "before after",
        "base head",
        "main feature",
    ],
)
def test_the_order_does_not_depend_on_the_order_given(ordered):
    labels = ordered.split()
    for seed in range(5):
        assert natural_order(random.Random(seed).sample(labels, len(labels))) == tuple(labels)


def test_commit_ids_keep_the_order_given():
    ids = ("f00dcafe", "12345678", "0a1b2c3d")
    assert natural_order(ids) == ids


@given(st.lists(st.text(max_size=12)))
def test_any_labels_are_ordered_without_loss(labels):
    assert sorted(natural_order(labels)) == sorted(set(labels))
