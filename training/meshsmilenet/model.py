"""MeshSmileNet (Faroque et al. 2022), split into what depends on one frame and what needs the window."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from smilestream.face.align import alignment_id, canonical_head
from smilestream.face.topology import EXPRESSIVE, POINTS
from smilestream.smile.contract import strength_id
from smilestream.smile.windows import WINDOW, Timing
from smilestream.training.meshsmilenet.curvenet import CurveNet, Pointwise
from smilestream.training.meshsmilenet.dynamics import Dynamics, Markers

_CACHED_PAIRS = 160_000  # of a point and a neighbour


@dataclass(frozen=True)
class Config:
    """The defaults are the paper's."""

    rate_hz: float = 5.0
    window: int = WINDOW
    motion: bool = False  # whether a step carries its motion too, as in student.py, or positions alone
    lead_s: float = 3.0
    horizon_s: float = 2.0
    all_points: bool = True  # or only the expressive ones
    magnify: float = 6.0  # exaggerates a face's difference from the canonical head, which is otherwise slow to learn
    curvenet: bool = True
    widths: tuple[int, ...] = (32, 32, 64, 128, 256)
    neighbours: int = 20
    curves: int = 100
    steps: int = 5
    tokens: int = 32
    heads: int = 4
    spatial_blocks: int = 6
    temporal_blocks: int = 3
    dropout: float = 0.1
    relative: bool = False  # tokens as the change since the window's first frame
    marker_share: float = 0.0  # of the logit that comes from the marker dynamics
    markers: Markers = field(default_factory=Markers)
    alignment: str = field(default_factory=alignment_id)
    strength: str = field(default_factory=strength_id)

    @property
    def timing(self) -> Timing:
        return Timing(self.rate_hz, self.lead_s, self.horizon_s, self.window, motion=self.motion)

    @property
    def landmark_ids(self) -> list[int]:
        return list(range(POINTS)) if self.all_points else EXPRESSIVE

    @property
    def width(self) -> int:
        return self.widths[-1]


class Block(nn.Module):
    """A pre-norm transformer block over the second axis."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.attention_norm, self.qkv, self.out = (
            nn.LayerNorm(width),
            nn.Linear(width, 3 * width),
            nn.Linear(width, width),
        )
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        q, k, v = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in self.qkv(self.attention_norm(x)).chunk(3, -1)
        )
        x = x + self.dropout(self.out(F.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feed_forward(x))


def time_positions(config: Config) -> Tensor:
    angles = torch.arange(config.window)[:, None] / 100 ** (torch.arange(0, config.width, 2) / config.width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class FrameEncoder(nn.Module):
    """CurveNet, the mix to a few tokens, and spatial attention."""

    rest: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.magnify = config.magnify
        self.register_buffer("rest", torch.tensor(canonical_head().points[config.landmark_ids]))
        self.relativity = (
            CurveNet(self.rest, config.widths, config.neighbours, config.curves, config.steps)
            if config.curvenet
            else Pointwise(3, config.width)
        )
        self.mix = nn.Conv1d(len(self.rest), config.tokens, kernel_size=1)
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.spatial_blocks)))

    def forward(self, points: Tensor) -> Tensor:
        features = self.relativity(self.rest + self.magnify * (points - self.rest))  # (batch, points, width)
        return self.blocks(self.mix(features))  # (batch, tokens, width)


class WindowHead(nn.Module):
    """Temporal attention along each token's trajectory, and the classifier. The logit is for spontaneous."""

    positions: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.relative, self.marker_share = config.relative, config.marker_share
        self.register_buffer("positions", time_positions(config))
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.temporal_blocks)))
        self.classify = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, 1))
        self.dynamics = Dynamics(config.timing, config.markers) if config.marker_share else None

    def trajectories(self, tokens: Tensor) -> Tensor:
        """The logit from the mesh alone. `tokens` is (batch, frames, tokens, width)."""
        if self.relative:
            tokens = tokens - tokens[:, :1]
        x = self.blocks((tokens.transpose(1, 2) + self.positions).flatten(0, 1))  # (batch × tokens, frames, width)
        return self.classify(x.reshape(tokens.shape[0], -1, x.shape[-1]).mean(dim=1))[:, 0]

    def forward(self, tokens: Tensor, markers: Tensor | None = None, since_rise_s: Tensor | None = None) -> Tensor:
        logit = self.trajectories(tokens)
        if self.dynamics is None:
            return logit
        return (1 - self.marker_share) * logit + self.marker_share * self.dynamics(markers, since_rise_s)


class MeshSmileNet(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.encoder, self.head = FrameEncoder(config), WindowHead(config)

    def encode(self, frames: Tensor) -> Tensor:
        """(batch, frames, points, 3) -> (batch, frames, tokens, width). A frame held as padding is encoded once."""
        flat = frames.flatten(0, 1)
        new = torch.ones(len(flat), dtype=torch.bool, device=flat.device)
        new[1:] = (flat[1:] != flat[:-1]).flatten(1).any(dim=1)
        distinct = flat[new]
        # On a CPU, parts that fit its cache are much faster. Each takes every n-th frame, so that
        # batch normalisation still sees all the clips.
        pairs = distinct.shape[0] * distinct.shape[1] * self.config.neighbours
        parts = math.ceil(pairs / _CACHED_PAIRS) if distinct.is_cpu else 1
        tokens = torch.cat([self.encoder(distinct[part::parts]) for part in range(parts)])
        order = (torch.arange(len(distinct), device=flat.device) % parts).argsort(stable=True).argsort()
        return tokens[order[new.cumsum(0) - 1]].unflatten(0, frames.shape[:2])

    def forward(self, frames: Tensor, markers: Tensor, since_rise_s: Tensor) -> Tensor:
        return self.head(self.encode(frames), markers, since_rise_s)
