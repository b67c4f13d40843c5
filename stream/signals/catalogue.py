"""Every signal. The tables, `FrameResult`, the docs' check and the smile models all take them from here.

Models name the signals that they were trained on, so a released signal never changes: a better one gets a new name.
"""

import numpy as np

from smilestream.face import topology as t
from smilestream.face.align import canonical_head
from smilestream.signals.history import History
from smilestream.signals.signal import FLAG, Batch, Signal

SPEECH_IOD = 0.068  # the chatter at which speech begins
_LAST_SECOND = np.linspace(-1, 0, 16)  # whatever the camera's rate
_BOTH_WAYS = np.array([[1], [-1]])
_JITTER_S = 2.0  # about how long the jitter is averaged over
_OUTWARD_AND_UP = np.array([1, -1]) / np.sqrt(2)  # where a smile pulls the left corner
_UPPER_LIP, _LOWER_LIP = t.OUTER_UPPER_LIP[4:7], t.OUTER_LOWER_LIP[4:7]
_IRISES = [t.LEFT_IRIS[0], t.RIGHT_IRIS[0]]


def _between(f: Batch, a: int, b: int) -> np.ndarray:
    return np.hypot(f.x[:, a] - f.x[:, b], f.y[:, a] - f.y[:, b])


def _mouth_angle(f: Batch) -> np.ndarray:
    middle = f.y[:, t.LOWER_LIP_INNER] + f.y[:, t.UPPER_LIP_INNER]
    corners = f.y[:, t.LEFT_CORNER] + f.y[:, t.RIGHT_CORNER]
    return np.degrees(np.arctan2(middle - corners, f["mouth_extent_iod"]))


def _excursion(f: Batch, corner: int) -> np.ndarray:
    xy, head = f.aligned.points[:, :, :2], canonical_head().points[:, :2]
    shift = xy[:, corner] - xy[:, t.NOSE_BASE] - (head[corner] - head[t.NOSE_BASE])
    return shift @ (_OUTWARD_AND_UP * (np.sign(head[corner, 0]), 1))


def _opening(f: Batch, upper: list[int], lower: list[int]) -> np.ndarray:
    return np.maximum((f.y[:, lower] - f.y[:, upper]).mean(axis=1), 0)


def _height(f: Batch, points: list[int]) -> np.ndarray:
    return -f.y[:, points].mean(axis=1)


def _log_odds(share: np.ndarray) -> np.ndarray:
    clipped = np.clip(share, 1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))


def _jitter(past: History) -> float:
    if len(past.times) < 3:
        return 0.0
    bend = sum(abs(a - 2 * b + c) for a, b, c in (past[name][-3:].tolist() for name in ("brows", "cheeks"))) / 2
    before, step_s = past["jitter"][-2], past.now_s - past.times[-2]
    return before + (bend - before) * step_s / min(past.now_s - past.times[1], _JITTER_S)


def _chatter(past: History) -> float:
    recent = slice(max(past.since(past.now_s - 1).start - 1, 0), None)
    times, grid = past.times[recent], past.now_s + _LAST_SECOND
    both = np.array([np.interp(grid, times, past[name][recent]) for name in ("dental_show", "corners")])
    gap, corners = (both[:, 1:] - both[:, :-1])[:, None] * _BOTH_WAYS
    noise = 5 * max(past["jitter"][-1] - 0.002, 0.001)  # the lips' gap jumps much more than the brows do
    # A smile opens the lips too, so what the corners do in the same direction is taken off.
    own = np.maximum(gap - np.maximum(corners, 0) - noise, 0)
    return min(own.sum(axis=1).tolist())


def _speaking(past: History) -> float:
    was = len(past.times) > 1 and past["speaking"][-2]
    return past["chatter"][-1] > (SPEECH_IOD / 3 if was else SPEECH_IOD)


# fmt: off
SIGNALS = (
    Signal("smile", "0 to 1", "Smile strength: the share of people who would call the face happy",
           lambda f: f.strength, of_mouth=True, in_frames=True),
    Signal("mouth_extent_iod", "iod", "Distance between the mouth's corners",
           lambda f: _between(f, t.LEFT_CORNER, t.RIGHT_CORNER), of_mouth=True, in_frames=True),
    Signal("dental_show_iod", "iod", "Gap between the inner lips. Teeth themselves are not detected",
           lambda f: _opening(f, [t.UPPER_LIP_INNER], [t.LOWER_LIP_INNER]), of_mouth=True, in_frames=True),
    Signal("mouth_angle_deg", "degrees", "Slope from the middle of the mouth up to its corners",
           _mouth_angle, in_frames=True),
    Signal("corner_left_iod", "iod", "The left corner's excursion: how far it lies outwards and upwards, at 45°, "
           "of the canonical head's, relative to the base of the nose",
           lambda f: _excursion(f, t.LEFT_CORNER), of_mouth=True, in_frames=True),
    Signal("corner_right_iod", "iod", "The right corner's excursion",
           lambda f: _excursion(f, t.RIGHT_CORNER), of_mouth=True, in_frames=True),
    Signal("eye_left_iod", "iod", "Gap between the left eye's lids",
           lambda f: _opening(f, t.LEFT_UPPER_LID[3:6], t.LEFT_LOWER_LID[3:6]), in_frames=True),
    Signal("eye_right_iod", "iod", "Gap between the right eye's lids",
           lambda f: _opening(f, t.RIGHT_UPPER_LID[3:6], t.RIGHT_LOWER_LID[3:6]), in_frames=True),
    Signal("yaw_deg", "degrees", "The head's turn to the left",
           lambda f: f.aligned.pose_deg[:, 0], in_frames=True),
    Signal("pitch_deg", "degrees", "The head's turn upwards",
           lambda f: f.aligned.pose_deg[:, 1], in_frames=True),
    Signal("roll_deg", "degrees", "The head's tilt to the left shoulder",
           lambda f: f.aligned.pose_deg[:, 2], in_frames=True),
    Signal("iod_px", "pixels", "The face's size: one iod in pixels",
           lambda f: f.aligned.iod_px, in_frames=True),
    Signal("repeated", FLAG, "The face's picture is that of its previous frame, as when a video call stalls",
           lambda f: f.fact("repeated"), in_frames=True),
    Signal("mouth_visible", FLAG, "No hand, mask, object or edge of the frame hides a quarter or so of the lips",
           lambda f: f.fact("mouth_visible"), in_frames=True),
    Signal("confidence", "0 to 1", "How sure the tracker is that this is a face. A clear one has over 0.9. "
           "A track starts from 0.78, and ends at 0.5. It is a score, not a probability",
           lambda f: f.fact("confidence"), in_frames=True),
    Signal("box_left_px", "pixels", "Left edge of the box around the landmarks, in the upright frame",
           lambda f: f.pixels[:, :, 0].min(axis=1), in_frames=True),
    Signal("box_top_px", "pixels", "Its top edge",
           lambda f: f.pixels[:, :, 1].min(axis=1), in_frames=True),
    Signal("box_width_px", "pixels", "Its width",
           lambda f: f.pixels[:, :, 0].max(axis=1) - f["box_left_px"], in_frames=True),
    Signal("box_height_px", "pixels", "Its height",
           lambda f: f.pixels[:, :, 1].max(axis=1) - f["box_top_px"], in_frames=True),

    # The Duchenne markers, scaled so that all move about as much.
    Signal("corners", "iod", "Mean excursion of the two corners",
           lambda f: (f["corner_left_iod"] + f["corner_right_iod"]) / 2),
    Signal("strength", "50 logits", "Smile strength by a network that also sees the eyes. `--models` leaves it",
           lambda f: _log_odds(f.marker_strength) / 50, of_mouth=True),
    Signal("extent", "iod", "`mouth_extent_iod`",
           lambda f: f["mouth_extent_iod"]),
    Signal("dental_show", "iod", "`dental_show_iod`",
           lambda f: f["dental_show_iod"]),
    Signal("angle", "100 degrees", "`mouth_angle_deg`",
           lambda f: f["mouth_angle_deg"] / 100),
    Signal("eyes", "iod", "Mean gap between the lids",
           lambda f: (f["eye_left_iod"] + f["eye_right_iod"]) / 2),
    Signal("brows", "iod", "Height of the brows",
           lambda f: _height(f, t.LEFT_BROW + t.RIGHT_BROW)),
    Signal("brow_gap", "iod", "Distance between the brows",
           lambda f: f.x[:, t.LEFT_BROW[-1]] - f.x[:, t.RIGHT_BROW[-1]]),
    Signal("cheeks", "iod", "Height of the cheeks",
           lambda f: _height(f, [t.LEFT_CHEEK, t.RIGHT_CHEEK])),
    Signal("lower_lids", "iod", "Height of the lower lids",
           lambda f: _height(f, [t.LEFT_LOWER_LID[4], t.RIGHT_LOWER_LID[4]])),
    Signal("upper_lids", "iod", "Height of the upper lids",
           lambda f: _height(f, [t.LEFT_UPPER_LID[4], t.RIGHT_UPPER_LID[4]])),
    Signal("jaw", "iod", "How far the chin is below the eyes",
           lambda f: f.y[:, t.CHIN], of_mouth=True),
    Signal("upper_lip", "iod", "Height of the upper lip",
           lambda f: _height(f, _UPPER_LIP), of_mouth=True),
    Signal("lower_lip", "iod", "How far the lower lip is below the eyes",
           lambda f: -_height(f, _LOWER_LIP), of_mouth=True),
    Signal("lip_thickness", "iod", "Thickness of both lips together",
           lambda f: f["lower_lip"] + f["upper_lip"] - f["dental_show_iod"]),
    Signal("nose_width", "iod", "Distance between the nostrils",
           lambda f: f.x[:, t.LEFT_NOSTRIL] - f.x[:, t.RIGHT_NOSTRIL]),
    Signal("gaze_down", "iod", "How far the irises are below the eye corners",
           lambda f: -_height(f, _IRISES)),
    Signal("pitch", "100 degrees", "`pitch_deg`",
           lambda f: f["pitch_deg"] / 100),
    Signal("gaze_left", "iod", "How far the irises are to the left of the middle",
           lambda f: f.x[:, _IRISES].mean(axis=1)),
    Signal("yaw", "100 degrees", "`yaw_deg`",
           lambda f: f["yaw_deg"] / 100),
    Signal("asymmetry", "iod", "The left corner's excursion minus the right one's",
           lambda f: f["corner_left_iod"] - f["corner_right_iod"]),

    Signal("jitter", "iod", "How much the brows and cheeks have lately jumped about from frame to frame. "
           "It is about 0.003 in a good picture, and 0.008 in a dim and noisy one",
           recall=_jitter),
    Signal("chatter", "iod", "How far the lips have both opened and closed in the last second, besides smiling",
           recall=_chatter),
    Signal("speaking", FLAG, "The lips open and close as in speech, which chewing and some laughter also do. "
           "It needs no sound, and lags by about half a second",
           recall=_speaking, in_frames=True, per_smile=lambda speaking: bool(speaking.any())),
)
# fmt: on
COLUMN = {signal.name: column for column, signal in enumerate(SIGNALS)}
