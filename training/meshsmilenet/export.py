"""Writes a trained network as the two ONNX files that the stream runs, and as weights to fine-tune."""

import hashlib
from pathlib import Path

import torch

from smilestream.face.align import canonical_head
from smilestream.smile.results import CLASSES
from smilestream.training.graph import save_model
from smilestream.training.meshsmilenet.checkpoint import WEIGHTS, save_checkpoint
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.training.meshsmilenet.student import Network
from smilestream.training.torch_export import to_onnx

POSED_BELOW, SPONTANEOUS_ABOVE = 0.35, 0.65  # fixed beforehand: a verdict needs odds of about two to one


def export(model: Network, recipe: Recipe, folder: Path, calibration: tuple[float, float] | None = None) -> None:
    """`calibration` is the slope and intercept for the logit."""
    config = model.eval().config
    weights_id = hashlib.sha256(b"".join(value.numpy().tobytes() for value in model.state_dict().values())).hexdigest()[
        :16
    ]
    timing = config.timing
    mesh = torch.tensor(canonical_head().points[config.landmark_ids])
    context = {
        "markers": torch.zeros(2, timing.signal_samples, len(config.markers.names)),
        "since_rise_s": torch.zeros(2),
    }
    if config.motion:
        inputs = {"points": mesh.repeat(2, timing.mesh_samples, 1, 1)} | context
        head_inputs = {"tokens": model.encoder(**inputs), "since_rise_s": context["since_rise_s"]}
    else:
        inputs = {"points": mesh.repeat(2, 1, 1)}
        head_inputs = {"tokens": torch.zeros(2, timing.window, config.tokens, config.width)}
        head_inputs |= context if config.marker_share else {}
    encoder, head = to_onnx(model.encoder, inputs, "tokens"), to_onnx(model.head, head_inputs, "logit")
    slope, intercept = calibration or (1.0, 0.0)
    save_model(encoder, folder, "smile_encoder", weights_id=weights_id, landmark_ids=config.landmark_ids)
    save_model(
        head,
        folder,
        "smile_head",
        weights_id=weights_id,
        classes=CLASSES,
        **recipe.contract.to_metadata(),
        calibrated=calibration is not None,
        calibration_slope=slope,
        calibration_intercept=intercept,
        posed_below=POSED_BELOW,
        spontaneous_above=SPONTANEOUS_ABOVE,
    )
    save_checkpoint(folder / WEIGHTS, model, recipe)
