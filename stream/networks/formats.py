"""Brings the description of a model of any released format up to date."""

import itertools
from typing import Any

FORMAT = 2
# What release 0.1.0 fed its models, whose format 1 does not say so.
ALIGNMENT_1 = "similarity-9bc8b81be3ad"
STRENGTH_1 = "ea2ccb4a01271711bbf4a8b2f7eca29f2496b2a07f101732e8a3eda78d47758b"


def upgraded(metadata: dict[str, Any]) -> dict[str, Any]:
    if metadata["format"] != 1:
        return metadata
    implied = {"alignment": ALIGNMENT_1, "strength": STRENGTH_1, "signal_rate_hz": 30.0}
    implied |= {"motion": False, "knows_speech": False}
    if "reach" in metadata:  # of a perception model along each of its axes
        implied["seen"] = list(itertools.product(*((-reach, reach) for reach in metadata["reach"])))
        implied["seen_in"] = "its training data"
    return implied | {("signals" if key == "markers" else key): value for key, value in metadata.items()}
