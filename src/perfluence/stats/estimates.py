"""Estimates and their intervals."""

MAD_TO_SIGMA = 1.4826  # for normal noise
CONFIDENCE = 0.95


def t_quantile(degrees_of_freedom: float, tail: float = (1 - CONFIDENCE) / 2) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit

    return -float(stdtrit(max(degrees_of_freedom, 1.0), tail))
