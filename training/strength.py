"""Smile strength: the share of FER+ taggers who would call a face happy, from its aligned landmarks."""

from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from smilestream.face.align import align, alignment_id, canonical_head
from smilestream.face.topology import EXPRESSIVE, EYES, POINTS
from smilestream.training.ferplus import CREDIT, read_faces
from smilestream.training.graph import save_model
from smilestream.training.torch_export import to_onnx

_STEPS = 6000
_UNIT_IOD = 0.03  # about how far landmarks differ between faces
_JITTER_IOD = 0.008  # so that the tracker's noise doesn't shake the result
_IDS = sorted(set(EXPRESSIVE) - set(EYES))  # so that a blink doesn't
_STRETCHES = 3  # copies of each face, up to a third wider or narrower, as in a video of the wrong shape


class SmileStrength(nn.Module):
    """Averages the logits of a face and its mirror image, so that both get the same strength."""

    ids: torch.Tensor
    twins: torch.Tensor
    rest: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        head = canonical_head()
        self.register_buffer("ids", torch.tensor(_IDS))
        self.register_buffer("twins", torch.tensor([_IDS.index(twin) for twin in head.twins[_IDS]]))
        self.register_buffer("rest", torch.tensor(head.points[_IDS, :2]))
        self.net = nn.Sequential(nn.Flatten(), nn.Linear(2 * len(_IDS), 48), nn.GELU(), nn.Linear(48, 1))

    def logit(self, xy: torch.Tensor) -> torch.Tensor:
        shift = (xy - self.rest) / _UNIT_IOD
        return (self.net(shift) + self.net(shift[:, self.twins] * torch.tensor([-1.0, 1.0])))[:, 0] / 2

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(self.logit(points[:, self.ids, :2]))


def fit_strength(ferplus: Path, folder: Path) -> tuple[Path, float]:
    """Writes the model, and returns its path and its AUC on the test faces that most taggers called happy."""
    faces = read_faces(ferplus)
    happy = torch.tensor(faces.shares[:, faces.emotions.index("happy")], dtype=torch.float32)
    widths = np.exp(np.random.default_rng(0).uniform(-0.3, 0.3, (_STRETCHES, len(happy), 1, 1)))
    copies = (align(faces.points * width ** np.array([1, 0, 1])).points[:, _IDS, :2] for width in widths)
    xy = torch.tensor(np.stack([faces.points[:, _IDS, :2], *copies]))  # (copies, faces, landmarks, 2)
    train = torch.tensor(np.flatnonzero(~faces.is_test))
    torch.manual_seed(0)
    model = SmileStrength()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = train[torch.randint(len(train), (256,))]
        shown = xy[torch.randint(len(xy), batch.shape), batch]
        logits = model.logit(shown + _JITTER_IOD * torch.randn_like(shown))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, happy[batch]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        auc = float(roc_auc_score(happy[faces.is_test] > 0.5, model.logit(xy[0, faces.is_test])))
    exported = to_onnx(model, {"points": torch.zeros(2, POINTS, 3)}, "strength")
    return save_model(
        exported, folder, "smile_strength", alignment=alignment_id(), data=CREDIT, test_auc=round(auc, 4)
    ), auc
