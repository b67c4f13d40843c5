"""The teacher: kernel ridge regression on four sets of a window's statistics. It is used in training only."""

import numpy as np
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from smilestream.training.meshsmilenet.dynamics import MarkerStatistics
from smilestream.training.meshsmilenet.model import Config
from smilestream.training.meshsmilenet.motion import CHANNELS, Motion

_WHOLE = ("rest", "speed", "outward", "uneven", "away", "in_step", "jitter")
_AFTER_RISE = ("shift", "far", "speed", "uneven", "relative")
_MOTION = ("speed", "uneven")
_SHARPNESS = 0.25  # of the Gaussian kernels. This is nearly linear, and sharper ones did worse
_PENALTY = 0.15
_MAX_WINDOWS = 6000  # that it is fitted to, because its memory grows with their square


class Statistics:
    def __init__(self, config: Config) -> None:
        self.motion = Motion(config.timing, config.landmark_ids, config.markers)
        self._markers = MarkerStatistics(config.timing, config.markers)

    def __call__(self, steps: Tensor, markers: Tensor, since_rise_s: Tensor) -> list[Tensor]:
        """The markers' dynamics; the landmarks' motion; every channel of the landmarks; and of the signals."""
        means = torch.einsum("bpt,btsc->pbsc", self.motion.clock.pools(since_rise_s), steps)
        landmarks, signals = means.tensor_split([-self.motion.parts[-1]], dim=2)

        def chosen(part: Tensor, *names: tuple[str, ...]) -> Tensor:
            pools = (pool[..., [CHANNELS.index(name) for name in own]] for pool, own in zip(part, names, strict=True))
            return torch.cat([pool.flatten(1) for pool in pools], dim=1)

        return [
            self._markers(markers, since_rise_s),
            chosen(landmarks, _MOTION, _MOTION),
            chosen(landmarks, _WHOLE, _AFTER_RISE),
            chosen(signals, _WHOLE, _AFTER_RISE),
        ]


def teach(statistics: list[np.ndarray], answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Learns the answers of the windows that have a weight, and gives its own for all."""
    known = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MAX_WINDOWS]
    kernel = np.ones((len(answers), len(known)), np.float32)  # the constant is the intercept
    for block in statistics:
        varying = block[:, block[known].std(axis=0) > 1e-5]
        # Clipped, so that one measure far outside the training range can't decide the verdict.
        z = StandardScaler().fit(varying[known]).transform(varying).clip(-3, 3)
        kernel += rbf_kernel(z, z[known], gamma=_SHARPNESS / z.shape[1]) / len(statistics)
    ridge = KernelRidge(_PENALTY, kernel="precomputed").fit(kernel[known].astype(float), answers[known], weights[known])
    return kernel @ ridge.dual_coef_.astype(np.float32)
