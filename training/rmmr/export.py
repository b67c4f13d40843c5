"""A fitted model of mouths as one ONNX file: 30 mouth landmarks in, probabilities out."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from smilestream.face.align import alignment_id
from smilestream.signals.mouth import MOUTH_POINTS
from smilestream.training.graph import Graph, save_model
from smilestream.training.rmmr.bases import CubicSplines
from smilestream.training.rmmr.estimator import RMMR
from smilestream.training.rmmr.shape import MouthSpace


def export_perception(model: RMMR, space: MouthSpace, mouths: np.ndarray, folder: Path, **metadata: Any) -> Path:
    """`model` was fitted on the scores of `mouths` in `space`, or on their coordinates: all x, then all y."""
    basis = model.basis_
    assert isinstance(basis, CubicSplines)
    graph = Graph(precision="f8")  # whitening the kernel takes large coefficients of opposite signs
    op = graph.op
    mouth = op("Cast", graph.input("mouth", ["batch", MOUTH_POINTS, 2]), to=onnx.TensorProto.DOUBLE)
    if model.n_features_in_ == len(space.axes_):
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

    weights = np.vstack([whitener @ model.coef_[basis.groups_ == g] for g, whitener in enumerate(basis.whiteners_)])
    logits = op("Add", op("MatMul", op("Flatten", kernel), weights), model.intercept_)
    probabilities = op("Cast", op("Softmax", logits, axis=1), to=onnx.TensorProto.FLOAT)
    low, high = np.quantile(space.transform(mouths), [0.01, 0.99], axis=0)
    return save_model(
        graph.model({"probabilities": (probabilities, ["batch", len(model.classes_)])}),
        folder,
        "perception",
        alignment=alignment_id(),
        emotions=[str(name) for name in model.classes_],
        axes=space.axes_.round(7).tolist(),
        typical_mouth=mouths.mean(axis=0).round(5).tolist(),
        reach=((high - low) / 2).tolist(),
        **metadata,
    )
