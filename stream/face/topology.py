"""Names for the points of the 478-point mesh. Left and right are the person's own."""

POINTS = 478
MESH_POINTS = 468  # the rest are the irises

# fmt: off
RIGHT_EYE_OUTER, RIGHT_EYE_INNER, LEFT_EYE_INNER, LEFT_EYE_OUTER = 33, 133, 362, 263
RIGHT_CORNER, LEFT_CORNER = 61, 291
UPPER_LIP_INNER, LOWER_LIP_INNER = 13, 14
NOSE_TIP, NOSE_BASE, FOREHEAD, CHIN = 4, 2, 10, 152
RIGHT_CHEEK, LEFT_CHEEK = 50, 280
RIGHT_NOSTRIL, LEFT_NOSTRIL = 98, 327
RIGHT_BROW, LEFT_BROW = [70, 105, 107], [300, 334, 336]

# Lips and lids run from the person's right to their left, or from the outer eye corner inwards.
INNER_UPPER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
INNER_LOWER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
OUTER_UPPER_LIP = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291]
OUTER_LOWER_LIP = [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291]
RIGHT_UPPER_LID = [33, 246, 161, 160, 159, 158, 157, 173, 133]
RIGHT_LOWER_LID = [33, 7, 163, 144, 145, 153, 154, 155, 133]
LEFT_UPPER_LID = [263, 466, 388, 387, 386, 385, 384, 398, 362]
LEFT_LOWER_LID = [263, 249, 390, 373, 374, 380, 381, 382, 362]
RIGHT_IRIS, LEFT_IRIS = [468, 469, 470, 471, 472], [473, 474, 475, 476, 477]  # the centre comes first

# Points that expressions hardly move: eye corners, the ridge of the nose, forehead and temples.
RIGID = [33, 133, 362, 263, 168, 6, 197, 195, 5, 4, 10, 151, 127, 356, 234, 454]
# fmt: on


def _ring(upper: list[int], lower: list[int]) -> list[int]:
    return upper + lower[-2:0:-1]


INNER_LIPS = _ring(INNER_UPPER_LIP, INNER_LOWER_LIP)
OUTER_LIPS = _ring(OUTER_UPPER_LIP, OUTER_LOWER_LIP)
RIGHT_EYE = _ring(RIGHT_UPPER_LID, RIGHT_LOWER_LID)
LEFT_EYE = _ring(LEFT_UPPER_LID, LEFT_LOWER_LID)

# The points that carry an expression: what the smile models look at.
EXPRESSIVE = sorted(
    {*INNER_LIPS, *OUTER_LIPS, *RIGHT_EYE, *LEFT_EYE, *RIGHT_BROW, *LEFT_BROW}
    | {RIGHT_CHEEK, LEFT_CHEEK, NOSE_BASE, CHIN, RIGHT_IRIS[0], LEFT_IRIS[0]}
)
EYES = sorted({*RIGHT_EYE, *LEFT_EYE, *RIGHT_IRIS, *LEFT_IRIS})
