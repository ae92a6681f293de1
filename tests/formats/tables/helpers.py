def rows_of(data, metric=None):
    """Each row as its configuration and its value."""
    values = data.values[data.metric(metric).name].tolist()
    return [(dict(each), value) for each, value in zip(data.space.decode(data.codes), values, strict=True)]


def csv_of(columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]) + "\n"


def noted(data, *words):
    return any(all(word in note for word in words) for note in data.notes)
