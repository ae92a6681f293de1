"""What a model borrowed, in words and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.core.types import Json
from perfluence.learning.borrowing.borrower import Borrower

# A difference between two errors that is worth a sentence.
_MUCH_LOWER = 0.8


def borrowed_json(borrower: Borrower | None) -> Json:
    return {
        "borrowed": [
            {"source": str(origin), **asdict(origin), "configurations": configurations, "share": share}
            for origin, configurations, share in (borrower.loans if borrower else ())
        ],
        "error_without_borrowing": borrower and borrower.error_alone.value,
        "error_where_known": borrower and borrower.known.error.value,
    }


def borrowed_lines(borrower: Borrower, error: float) -> Iterator[str]:
    loans = borrower.loans
    sources = [
        f"{origin} ({words.percent(share) + ', ' if len(loans) > 1 else ''}{words.counted(count, 'configuration')})"
        for origin, count, share in loans
    ]
    yield f"The model borrows {words.percent(borrower.share)} of the variation that it predicts from {listed(sources)}."
    yield f"Without borrowing, its error would be {borrower.error_alone}."
    if borrower.known.error.value < _MUCH_LOWER * error:
        yield f"For a configuration that was measured there too, it is {borrower.known.error}."
