"""MeshSmileNet on motion: a token for each part of the face in each step, then spatial and temporal attention."""

import torch
from torch import Tensor, nn

from smilestream.training.meshsmilenet.dynamics import TARGET_LOGIT
from smilestream.training.meshsmilenet.model import Block, Config, MeshSmileNet, time_positions
from smilestream.training.meshsmilenet.motion import CHANNELS, Clock, Motion

_GAIN = 0.3  # on the tokens' thousands of inputs, which would otherwise learn too fast for the rest


class StepEncoder(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.motion = Motion(config.timing, config.landmark_ids, config.markers)
        shape = sum(self.motion.parts), len(CHANNELS)
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(shape))
        self.mix = nn.ModuleList(nn.Linear(series * len(CHANNELS), config.width) for series in self.motion.parts)
        for weights in self.mix.parameters():
            weights.data *= _GAIN
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.spatial_blocks)))

    def tokens(self, steps: Tensor) -> Tensor:
        """(batch, steps, series, channels) -> (batch, steps, parts, width)."""
        parts = ((steps - self.mean) / self.scale).clamp(-4, 4).split(self.motion.parts, dim=2)
        x = _GAIN * torch.stack([mix(part.flatten(2)) for mix, part in zip(self.mix, parts, strict=True)], dim=2)
        return self.blocks(x.flatten(0, 1)).reshape(x.shape)

    def forward(self, points: Tensor, markers: Tensor, since_rise_s: Tensor) -> Tensor:
        return self.tokens(self.motion(points, markers, since_rise_s))


class StepHead(nn.Module):
    """The logit is for spontaneous."""

    positions: Tensor

    def __init__(self, config: Config, parts: int) -> None:
        super().__init__()
        self.clock = Clock(config.timing)
        self.register_buffer("positions", time_positions(config), persistent=False)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.temporal_blocks))
        self.classify = nn.Linear(2 * parts * config.width, 1)

    def forward(self, tokens: Tensor, since_rise_s: Tensor) -> Tensor:
        pools, parts = self.clock.pools(since_rise_s), tokens.shape[2]
        heeded = (pools[:, None, :1] + 1e-12).log().repeat_interleave(parts, dim=0)
        x = (tokens.transpose(1, 2) + self.positions).flatten(0, 1)  # (batch × parts, steps, width)
        for block in self.blocks:
            x = block(x, heeded)
        return TARGET_LOGIT * self.classify((pools[:, None] @ x.unflatten(0, (-1, parts))).flatten(1))[:, 0]


class Student(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.encoder = config, StepEncoder(config)
        self.head = StepHead(config, len(self.encoder.mix))

    def on_steps(self, steps: Tensor, since_rise_s: Tensor) -> Tensor:
        return self.head(self.encoder.tokens(steps), since_rise_s)

    def forward(self, frames: Tensor, markers: Tensor, since_rise_s: Tensor) -> Tensor:
        return self.head(self.encoder(frames, markers, since_rise_s), since_rise_s)


Network = Student | MeshSmileNet


def new_network(config: Config) -> Network:
    return Student(config) if config.motion else MeshSmileNet(config)
