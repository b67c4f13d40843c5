import os
from pathlib import Path

import pytest
from media import smiling_frames, write_video
from running import app_server

# Two workers share two cores, where PyTorch's threads would spend most of their time spinning.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ["PYTHONFAULTHANDLER"] = "1"  # so that a command that hangs can be made to tell where


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SMILESTREAM_DATA"):
        pytest.skip("SMILESTREAM_DATA is not set")
    return Path(os.environ["SMILESTREAM_DATA"])


@pytest.fixture(scope="session")
def frames():
    """Four seconds with one smile, which rises from 1.0 to 1.4 s and falls from 2.6 to 3.0 s."""
    return list(smiling_frames())


@pytest.fixture(scope="session")
def clip(frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "smile.mp4"
    return write_video(path, frames, audio="aac", container_options={"movflags": "+faststart"})


@pytest.fixture(scope="session")
def camera(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("media") / "camera.y4m", frames, "wrapped_avframe")


@pytest.fixture(scope="session")
def long_clip(frames, tmp_path_factory):
    """Long enough to be interrupted."""
    from smilestream import Frame

    looped = (Frame(frames[i % len(frames)].rgb, i / 30) for i in range(1800))
    return write_video(tmp_path_factory.mktemp("media") / "long.mp4", looped)


@pytest.fixture
def copy_of(tmp_path):
    def copy(source, name):
        """The same pictures as another recording: an empty MP4 box at its end holds the name."""
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        box = b"free" + os.fsencode(name)
        (tmp_path / name).write_bytes(source.read_bytes() + (4 + len(box)).to_bytes(4) + box)
        return tmp_path / name

    return copy


@pytest.fixture(scope="module")
def app():
    with app_server() as (url, _):
        yield url
