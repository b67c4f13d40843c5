"""A fitted model of mouths as one ONNX file: 30 mouth landmarks in, probabilities out."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from smilestream.face.align import alignment_id
from smilestream.signals.mouth import MOUTH_POINTS, proportions
from smilestream.signals.sliders import DIRECTIONS
from smilestream.training.graph import Graph, save_model
from smilestream.training.rmmr.estimator import RMMR
from smilestream.training.rmmr.shape import MouthSpace

_RARE = 0.002  # the share of mouths that lie beyond the sliders' bound in each direction


def export_perception(
    model: RMMR,
    intercept: np.ndarray,
    space: MouthSpace | None,
    mouths: np.ndarray,
    folder: Path,
    seen_in: str,
    **metadata: Any,
) -> Path:
    """`model`'s cubic terms are of the scores of `mouths` in `space`, or else of their `coordinates`."""
    assert model.basis_
    basis = model.basis_.parts_["cubic"]
    graph = Graph(precision="f8")  # whitening the kernel takes large coefficients of opposite signs
    op = graph.op
    mouth = op("Cast", graph.input("mouth", ["batch", MOUTH_POINTS, 2]), to=onnx.TensorProto.DOUBLE)
    if space:
        features = op("MatMul", op("Flatten", mouth), space.projection_)
    else:
        features = op("Flatten", op("Transpose", mouth, perm=[0, 2, 1]))
    x = op("Unsqueeze", op("Clip", op("Mul", op("Sub", features, basis.low_), 1 / basis.span_), 0.0, 1.0), [2])

    # cubic_kernel, at every feature's knots
    x1, z1 = op("Sub", x, 0.5), basis.knots_ - 0.5
    smooth = op("Add", op("Mul", x1, z1), op("Mul", op("Sub", op("Mul", x1, x1), 1 / 12), (z1**2 - 1 / 12) / 4))
    d1 = op("Sub", op("Abs", op("Sub", x, basis.knots_)), 0.5)
    d2 = op("Mul", d1, d1)
    kernel = op("Sub", smooth, op("Div", op("Add", op("Mul", d2, op("Sub", d2, 0.5)), 7 / 240), 24.0))

    weights = np.vstack([whitener @ model.coef_[model.groups_ == g] for g, whitener in enumerate(basis.whiteners_)])
    logits = op("Add", op("MatMul", op("Flatten", kernel), weights), intercept)
    probabilities = op("Cast", op("Softmax", logits, axis=1), to=onnx.TensorProto.FLOAT)
    return save_model(
        graph.model({"probabilities": (probabilities, ["batch", len(model.classes_)])}),
        folder,
        "perception",
        alignment=alignment_id(),
        emotions=[str(name) for name in model.classes_],
        seen_in=seen_in,
        **_slider_metadata(mouths.astype(float)),
        **metadata,
    )


def _slider_metadata(mouths: np.ndarray) -> dict[str, list]:
    """How the mouths change with their three proportions, and the outermost of them but for a rare few."""
    typical = mouths.mean(axis=0)
    amounts = proportions(mouths - typical)
    axes = np.tensordot(np.linalg.pinv(amounts), mouths - typical, axes=1)
    along = amounts / np.maximum(amounts.std(axis=0), 1e-9) @ DIRECTIONS.T
    usual = (along <= np.quantile(along, 1 - _RARE, axis=0, method="higher")).all(axis=1)
    seen = amounts[usual][np.unique(along[usual].argmax(axis=0))]
    return {"typical_mouth": typical.round(6).tolist(), "axes": axes.round(6).tolist(), "seen": seen.round(5).tolist()}
