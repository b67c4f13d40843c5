"""The gap rule: what happened between two frames that are far apart is unknown, so nothing joins them."""

MAX_GAP_S = 0.5


def is_gap(step_s: float) -> bool:
    return step_s > MAX_GAP_S


def lasts_s(step_s: float) -> float:
    """How long a frame counts for, when the next comes `step_s` later."""
    return min(step_s, MAX_GAP_S)
