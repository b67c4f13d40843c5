"""What each step of a window carries: every landmark's displacement from rest, and its motion within the step."""

import torch
from torch import Tensor, nn

from smilestream.face.align import canonical_head
from smilestream.face.topology import EYES, INNER_LIPS, OUTER_LIPS
from smilestream.smile.windows import Timing
from smilestream.training.meshsmilenet.dynamics import PLATEAU_S, SMOOTHING, Markers

CHANNELS = ("rest", "shift", "far", "speed", "outward", "uneven", "away", "relative", "in_step", "jitter")
_SIGNED = ("rest", "shift", "outward", "relative", "in_step")  # for a sideways signal, a mirror would change these
_SLOWEST, _NEAREST = 1e-4, 1e-3  # iod a sample, and iod: where the logarithms level off


class Clock(nn.Module):
    """The steps lie at fixed times from the rise. Those after the end of a short smile have no weight."""

    times_s: Tensor

    def __init__(self, timing: Timing) -> None:
        super().__init__()
        self.window, self.per_step = timing.window, max(round(timing.signal_rate_hz / timing.rate_hz), 1)
        self.rate_hz = self.per_step * timing.rate_hz
        before_end_s = torch.arange(self.window * self.per_step).flip(0) / self.rate_hz
        self.register_buffer("times_s", timing.horizon_s - before_end_s, persistent=False)

    def inside(self, since_rise_s: Tensor) -> Tensor:
        """(batch, samples): 1 up to the window's end, and 0 from a sample later."""
        return (1 + self.rate_hz * (since_rise_s[:, None] - self.times_s)).clamp(0, 1)

    def pools(self, since_rise_s: Tensor) -> Tensor:
        """(batch, 2, steps): the weights of a mean over the whole window, and of one over the part after the rise."""
        whole, start_s = self.inside(since_rise_s), (since_rise_s[:, None] - 0.1).clamp(max=PLATEAU_S)
        after = whole * (0.5 + self.rate_hz * (self.times_s - start_s)).clamp(0, 1)
        weights = torch.stack([whole, after], dim=1).unflatten(2, (self.window, self.per_step)).sum(dim=3)
        return weights / weights.sum(dim=2, keepdim=True)


class Motion(nn.Module):
    """Has no weights, and gives a mirrored face the same result: each landmark is averaged with its twin.

    A series is one coordinate of a landmark, or one signal. Motion is on a logarithmic scale, because small movements
    tell as much as large ones.
    """

    before_end_s: Tensor
    outwards: Tensor
    own: Tensor
    twin: Tensor
    used: Tensor

    def __init__(self, timing: Timing, landmark_ids: list[int], markers: Markers) -> None:
        super().__init__()
        self.clock, self.signal_rate_hz = Clock(timing), timing.signal_rate_hz
        head, signals = canonical_head(), 3 * len(landmark_ids) + torch.arange(len(markers.names))
        twins = [landmark_ids.index(head.twins[point]) for point in landmark_ids]
        part = [0 if point in INNER_LIPS + OUTER_LIPS else 1 if point in EYES else 2 for point in landmark_ids]
        places = sorted((place for place, twin in enumerate(twins) if place <= twin), key=part.__getitem__)
        pairs = torch.tensor([(place, twins[place]) for place in places])
        # How many series there are of the lips, the eyes, the rest of the face, and the signals.
        self.parts = [*(3 * torch.tensor(part)[places].bincount()).tolist(), len(signals)]
        own, twin = (torch.cat([(3 * side[:, None] + torch.arange(3)).flatten(), signals]) for side in pairs.T)
        outwards = torch.ones(len(landmark_ids), 3)
        outwards[:, 0] = torch.tensor(head.points[landmark_ids, 0].round(3)).sign()
        self.corners = 3 * len(landmark_ids)  # the first signal
        used, shapes = torch.ones(len(CHANNELS), len(own)), 3 * len(pairs) + len(markers.shape)
        used[CHANNELS.index("rest"), shapes:] = 0  # where a face points depends on the camera
        used[[CHANNELS.index(name) for name in _SIGNED], shapes + len(markers.up_down) :] = 0
        before_end_s = torch.arange(timing.signal_samples).flip(0) / timing.signal_rate_hz
        constants = {"before_end_s": before_end_s, "outwards": outwards, "own": own, "twin": twin, "used": used}
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, points: Tensor, markers: Tensor, since_rise_s: Tensor) -> Tensor:
        """(batch, samples, landmarks, 3) and (batch, samples, signals) -> (batch, steps, series, CHANNELS)."""
        clock, end_s = self.clock, since_rise_s[:, None, None]
        series = torch.cat([(points * self.outwards).flatten(2), markers], dim=2)
        rest = series[:, :1]
        apart = self.signal_rate_hz * (torch.minimum(clock.times_s[:, None], end_s) - (end_s - self.before_end_s))
        shift, sharp = (
            torch.softmax(-0.5 * (apart / width).square(), 2) @ (series - rest) for width in (SMOOTHING, 0.4)
        )
        velocity = (shift - torch.cat([shift[:, :1], shift[:, :-1]], dim=1)) * (clock.rate_hz / self.signal_rate_hz)

        inside = clock.inside(since_rise_s)[:, None]
        mean = inside / inside.sum(dim=2, keepdim=True)
        speed, centred = (velocity.abs() + _SLOWEST).log(), shift - mean @ shift
        relative = centred / ((mean @ centred.square() + 1e-12).sqrt() + _NEAREST)
        sampled = {
            "shift": shift,
            "far": (shift.abs() + _NEAREST).log(),
            "speed": speed,
            "outward": (velocity.relu() + _SLOWEST).log(),
            "uneven": (speed - mean @ speed).abs(),
            "away": (centred.abs() + _NEAREST).log(),
            "relative": relative,
            "in_step": relative * relative[..., self.corners : self.corners + 1],
            "jitter": ((sharp - shift).abs() + _SLOWEST).log(),
        }
        within = (inside + 1e-6).reshape(-1, clock.window, 1, clock.per_step)
        within = within / within.sum(dim=3, keepdim=True)
        steps = [within @ sampled[name].unflatten(1, (clock.window, clock.per_step)) for name in CHANNELS[1:]]
        both = torch.cat([rest[:, None].expand_as(steps[0]), *steps], dim=2)
        return ((both.index_select(3, self.own) + both.index_select(3, self.twin)) * (self.used / 2)).transpose(2, 3)
