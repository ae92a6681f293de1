"""Which workloads behave alike, as a tree."""

from collections.abc import Collection, Sequence

from perfluence.core.types import Floats, Json
from perfluence.pages import style

# Blue and orange come last, since elsewhere they mean better and worse.
_CLUSTER_COLOURS = ("series-3", "series-4", "series-5", "series-6", "better", "worse")


def dendrogram(linkage: Floats, names: Sequence[str], clusters: Sequence[Collection[str]]) -> Json:
    """`linkage` is SciPy's: row i joins two nodes at a distance into node len(names) + i."""
    joins = [(int(left), int(right), float(distance)) for left, right, distance, _ in linkage]
    order = leaf_order(linkage)
    cluster_of = {name: number for number, members in enumerate(clusters) for name in members}
    rows = {leaf: row for row, leaf in enumerate(order)}
    # Each node's distance, row and cluster; a node that spans several clusters has none.
    nodes = [(0.0, float(rows[leaf]), cluster_of.get(name)) for leaf, name in enumerate(names)]
    lines: dict[int | None, tuple[list[float | None], list[float | None]]] = {}
    for left, right, distance in joins:
        (left_x, left_y, left_cluster), (right_x, right_y, right_cluster) = nodes[left], nodes[right]
        cluster = left_cluster if left_cluster == right_cluster else None
        x, y = lines.setdefault(cluster, ([], []))
        x += [*style.rounded([left_x, distance, distance, right_x]), None]
        y += [left_y, left_y, right_y, right_y, None]
        nodes.append((distance, (left_y + right_y) / 2, cluster))
    traces = [
        {
            "x": x,
            "y": y,
            "mode": "lines",
            "hoverinfo": "skip",
            "line": {"color": _colour(cluster), "width": 1.5},
        }
        for cluster, (x, y) in lines.items()
    ]
    leaves = {
        "x": [0] * len(order),
        "y": list(range(len(order))),
        "mode": "markers",
        "marker": {"color": [_colour(nodes[leaf][2]) for leaf in order], "size": 7},
        "hovertext": [style.hover(names[leaf], f"cluster {(nodes[leaf][2] or 0) + 1}") for leaf in order],
        "hoverinfo": "text",
    }
    xaxis = {"title": {"text": "distance"}, "zeroline": False}
    return style.row_figure([*traces, leaves], [names[leaf] for leaf in order], 19, xaxis=xaxis)


def _colour(cluster: int | None) -> str:
    return style.MUTED if cluster is None else f"var(--{_CLUSTER_COLOURS[cluster % len(_CLUSTER_COLOURS)]})"


def leaf_order(linkage: Floats) -> list[int]:
    """From top to bottom, so that no lines cross."""
    count = len(linkage) + 1
    order, pending = [], [2 * count - 2]
    while pending:
        node = pending.pop()
        if node < count:
            order.append(node)
        else:
            pending += map(int, linkage[node - count, 1::-1])
    return order
