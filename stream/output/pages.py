"""HTML from templates, in which every value is text."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

HERE = Path(__file__).parent
SCRIPTS = HERE / "scripts"


def render(template: Path, **values: Any) -> str:
    """Templates may extend `page.html`, which holds the look that all reports share."""
    return _environment(template.parent).get_template(template.name).render(**values)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def clock(time_s: float) -> str:
    """Seconds as 1:02.5 or 1:00:02.5."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    start = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{start}:{tenths / 10:04.1f}"


@cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, HERE]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"clock": clock, "percent": "{:.0%}".format}
    return environment
