"""A small network of inverted residual blocks that says whether a mouth is covered."""

import torch
from torch import Tensor, nn

from smilestream.training.occlusion.scenes import MAP

_WIDTH = 48


def _convolution(given: int, out: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(given, out, kernel, stride, kernel // 2, groups=groups, bias=False), nn.BatchNorm2d(out)
    )


class Block(nn.Module):
    def __init__(self, given: int, hidden: int, out: int, stride: int) -> None:
        super().__init__()
        self.residual = stride == 1
        self.layers = nn.Sequential(
            *(_convolution(given, hidden), nn.ReLU()),
            *(_convolution(hidden, hidden, 3, stride, groups=hidden), nn.ReLU()),
            _convolution(hidden, out),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.residual else self.layers(x)


class MouthNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(_convolution(3, 16, 3, 2), nn.ReLU()),  # 32 pixels a side
            *(_convolution(16, 16, 3, 2), nn.ReLU()),  # 16
            *(Block(16, 64, 32, 2), Block(32, 96, 32, 1)),  # 8
            *(Block(32, 96, _WIDTH, 2), Block(_WIDTH, 192, _WIDTH, 1), Block(_WIDTH, 192, _WIDTH, 1)),  # MAP
        )
        self.covers = nn.Conv2d(_WIDTH, 1, 1)  # only training uses it: saying where a cover is teaches what one is
        self.classify = nn.Sequential(nn.Flatten(), nn.Linear(_WIDTH * MAP * MAP, 48), nn.ReLU(), nn.Linear(48, 1))

    def features(self, image: Tensor) -> Tensor:
        """From (batch, height, width, 3) bytes. Brightness and contrast are taken out, so dim light hides nothing."""
        x = image.permute(0, 3, 1, 2).float()
        x = x - x.mean(dim=(2, 3), keepdim=True)
        return self.layers(x * torch.rsqrt(x.square().mean(dim=(1, 2, 3), keepdim=True) + 9))

    def forward(self, image: Tensor) -> Tensor:
        """The logit of covered."""
        return self.classify(self.features(image))[:, 0]
