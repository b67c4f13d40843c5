"""Duchenne-marker dynamics: how far, how fast and how steadily each marker moves during a smile."""

from dataclasses import dataclass

import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from smilestream.smile.windows import Timing

SMOOTHING = 1.3  # samples; enough that 15 and 60 frames a second look alike
PLATEAU_S = 0.27  # after the steepest rise
_FLOOR = 4e-4  # motion below this is tracker noise
_CENTRES = 256
TARGET_LOGIT = 3.0  # for a label, in a regression: its scores are then on about the scale of logits


@dataclass(frozen=True)
class Markers:
    """The signals that the model takes, by name. Where a face points depends on the camera: only its motion counts."""

    shape: tuple[str, ...] = ()
    up_down: tuple[str, ...] = ()
    sideways: tuple[str, ...] = ()  # these change sign in a mirror

    @property
    def names(self) -> tuple[str, ...]:
        """The first is the one that the others are correlated with."""
        return self.shape + self.up_down + self.sideways


class MarkerStatistics(nn.Module):
    """(batch, samples, markers) -> (batch, features). Has no weights, and gives a mirrored face the same result."""

    smooth: Tensor
    before_end_s: Tensor

    def __init__(self, timing: Timing, markers: Markers) -> None:
        super().__init__()
        self.lead_s, self.rate_hz = timing.lead_s, timing.signal_rate_hz
        self.shape, self.signed = len(markers.shape), len(markers.shape) + len(markers.up_down)
        steps = torch.arange(timing.signal_samples, dtype=torch.float32)
        kernel = torch.exp(-0.5 * ((steps[:, None] - steps) / SMOOTHING) ** 2)
        self.register_buffer("smooth", kernel / kernel.sum(dim=1, keepdim=True), persistent=False)
        self.register_buffer("before_end_s", (steps.flip(0) / self.rate_hz)[:, None], persistent=False)
        self.features = self(torch.zeros(1, len(steps), len(markers.names)), torch.zeros(1)).shape[1]

    def forward(self, markers: Tensor, since_rise_s: Tensor) -> Tensor:
        start = markers[:, 0]
        moved = self.smooth @ (markers - start[:, None])
        speed = moved - torch.cat([moved[:, :1], moved[:, :-1]], dim=1)
        end_s = since_rise_s[:, None, None]
        time_s = end_s - self.before_end_s
        whole = _weights(self.rate_hz * (time_s + self.lead_s))
        plateau = _weights(self.rate_hz * (time_s - (end_s - 0.1).clamp(max=PLATEAU_S)))

        centred = moved - (whole * moved).sum(dim=1, keepdim=True)
        spread = (whole * centred.square()).sum(dim=1).sqrt()
        with_corners = (whole * centred * centred[..., :1]).sum(dim=1) / ((spread + 1e-3) * (spread[:, :1] + 1e-3))
        change = (plateau * moved).sum(dim=1)
        wobble = (plateau * (moved - change[:, None]).square()).sum(dim=1).sqrt()
        restlessness = (plateau * speed.abs()).sum(dim=1)

        shape, signed = slice(self.shape), slice(self.signed)
        fastest = [speed[..., signed].amax(dim=1), (-speed[..., signed]).amax(dim=1)]
        fastest.append(speed[..., self.signed :].abs().amax(dim=1))
        sizes = torch.cat([spread, wobble, restlessness, *fastest], dim=1)
        levels = [start[:, shape], (start + change)[:, shape], change[:, signed], with_corners[:, signed]]
        return torch.cat([*levels, (sizes.clamp(min=0) + _FLOOR).log()], dim=1)


def _weights(samples_past_start: Tensor) -> Tensor:
    """Equal weights from a start on, with an edge one sample wide."""
    weights = (samples_past_start + 0.5).clamp(0, 1)
    return weights / weights.sum(dim=1, keepdim=True)


class Dynamics(nn.Module):
    """The marker branch of format 1 models: kernel ridge regression, with a wide Gaussian kernel at a few centres."""

    mean: Tensor
    scale: Tensor
    centres: Tensor
    weights: Tensor
    bias: Tensor

    def __init__(self, timing: Timing, markers: Markers) -> None:
        super().__init__()
        self.statistics = MarkerStatistics(timing, markers)
        features = self.statistics.features
        shapes = {"mean": (features,), "centres": (_CENTRES, features), "weights": (_CENTRES,), "bias": ()}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))
        self.register_buffer("scale", torch.ones(features))

    def _standardise(self, statistics: Tensor) -> Tensor:
        # Clipped, so that one measure far outside the training range can't decide the verdict.
        return ((statistics - self.mean) / self.scale).clamp(-3, 3)

    def _kernel(self, z: Tensor) -> Tensor:
        squared = z.square().sum(dim=1, keepdim=True) - 2 * z @ self.centres.T + self.centres.square().sum(dim=1)
        return torch.exp(-0.5 * squared / z.shape[1])

    def forward(self, markers: Tensor, since_rise_s: Tensor) -> Tensor:
        return self._kernel(self._standardise(self.statistics(markers, since_rise_s))) @ self.weights + self.bias

    def fit(self, statistics: Tensor, labels: Tensor, importance: Tensor, penalty: float) -> None:
        """In closed form. A model that has been fitted before keeps its centres, and is drawn towards its weights."""
        if not self.centres.any():
            self.mean, self.scale = statistics.mean(dim=0), statistics.std(dim=0).clamp(min=1e-4)
            z = self._standardise(statistics).unique(dim=0).double().numpy()
            found = KMeans(min(_CENTRES, len(z)), n_init=1, random_state=0).fit(z).cluster_centers_
            self.centres = torch.from_numpy(found).float()[torch.arange(_CENTRES) % len(found)]
        kernel = self._kernel(self._standardise(statistics))
        residual = TARGET_LOGIT * (2 * labels - 1) - kernel @ self.weights - self.bias
        design = torch.cat([kernel, torch.ones(len(kernel), 1)], dim=1).double()
        roughness = torch.block_diag(self._kernel(self.centres) + 1e-3 * torch.eye(_CENTRES), torch.zeros(1, 1))
        weighted = design.T * importance
        change = torch.linalg.solve(weighted @ design + penalty * roughness, weighted @ residual.double()).float()
        self.weights, self.bias = self.weights + change[:-1], self.bias + change[-1]
