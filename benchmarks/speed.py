"""Times smilestream and its peers in turn, as whole processes on the same inputs and cores. `make benchmark` runs it."""

import argparse
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
from inputs import RATE, make_video

from smilestream import Settings, open_video
from smilestream.face.tracker import FaceTracker
from smilestream.networks.models import Models
from smilestream.smile.stream import SmileStream

SMILESTREAM = [sys.executable, "-m", "smilestream"]
HEADLINE_REPEATS = 3  # in turn with the peers; the medians count
# name: height, faces, seconds, interface
CASES = {
    "720p": (720, 1, 60, "tables"),
    "360p": (360, 1, 60, "tables"),
    "1080p": (1080, 1, 60, "tables"),
    "4K": (2160, 1, 60, "tables"),
    "720p, four faces": (720, 4, 60, "tables"),
    "720p, no face": (720, 0, 60, "tables"),
    "720p, 3 seconds": (720, 1, 3, "tables"),
    "1080p, 10 minutes": (1080, 1, 600, "tables"),
    "folder of 60 short clips": (None, 1, None, "tables"),
    "720p, Python": (720, 1, 60, "python"),
    "720p, with overlay": (720, 1, 60, "overlay"),
    "720p, page upload": (720, 1, 60, "page"),
    "1080p, with overlay": (1080, 1, 60, "overlay"),
    "1080p, 10 minutes, with overlay": (1080, 1, 600, "overlay"),
}


def memory_mb(process):
    with contextlib.suppress(psutil.Error):
        return sum(p.memory_info().rss for p in (process, *process.children())) / 1e6
    return 0


def timed(command):
    """Seconds, peak megabytes of the process and its children, and what it printed."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while True:
            try:
                output = process.communicate(timeout=0.1)[0]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, memory_mb(process))
    assert process.returncode == 0, command
    return time.perf_counter() - start, peak, output


def upload(video):
    """From the first byte sent to the finished result, on a running server."""
    with psutil.Popen([*SMILESTREAM, "app"], stdout=subprocess.PIPE, text=True) as server:
        url = next(word for word in server.stdout.readline().split() if word.startswith("http")) + "smilestream/videos"
        with httpx.Client() as client:
            start, peak = time.perf_counter(), 0
            token = client.post(url, content=video.read_bytes()).json()["token"]
            while (state := client.get(f"{url}/{token}").json()["state"]) != "done":
                assert state != "failed"
                peak = max(peak, memory_mb(server))
                time.sleep(0.15)
            seconds = time.perf_counter() - start
        server.terminate()
    return seconds, peak


def product(videos, interface):
    if interface == "page":
        return upload(videos[0])
    if interface == "python":
        return timed([sys.executable, "-c", "import sys, smilestream; smilestream.analyze(sys.argv[1])", *videos])[:2]
    with tempfile.TemporaryDirectory() as output:
        flag = "--video" if interface == "overlay" else "--no-video"
        return timed([*SMILESTREAM, "analyze", *videos, "-o", output, flag])[:2]


def stages(video):
    """CPU milliseconds a frame, one stage after the other."""
    clock, spent = time.process_time, {}
    start = clock()
    with open_video(video, end_s=20) as source:
        frames = list(source)
    spent["decoding"], start = clock() - start, clock()
    tracker, stream = FaceTracker(Settings(), Models()), SmileStream(Models())
    start = clock()
    located = [tracker.locate(frame) for frame in frames]
    spent["detection, crop and coarse mesh"], start = clock() - start, clock()
    batches = [tracker.finish(located[i : i + 16]) for i in range(0, len(located), 16)]
    spent["ids and refinement"], start = clock() - start, clock()
    for batch in batches:
        stream.push(batch)
    spent["measures, episodes and all smile models"] = clock() - start
    return {stage: round(1000 * seconds / len(frames), 2) for stage, seconds in spent.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", required=True, help="the python of an environment with MediaPipe 1.x")
    parser.add_argument("--old-peer", required=True, help="the same with MediaPipe 0.10.21")
    parser.add_argument("--videos", type=Path, default=Path("build/videos"), help="keeps the inputs between runs")
    parser.add_argument("--case", action="append", choices=CASES)
    options = parser.parse_args()
    assert shutil.which("unshare"), "MediaPipe 1.x sends usage data, so it runs only without a network"
    options.videos.mkdir(parents=True, exist_ok=True)

    print(
        "| Case | Frames a second | × MediaPipe 1.x | × MediaPipe 0.10.21 | Seconds | Peak MB |\n|---|--:|--:|--:|--:|--:|"
    )
    peers = {}
    for name in options.case or CASES:
        height, faces, length_s, interface = CASES[name]
        if height:
            videos = (make_video(options.data, options.videos, height, faces, length_s),)
        else:
            videos = tuple(sorted(options.data.glob("pedfe/clips/*_f[gs]_*"))[::4][:60])
        script = [Path(__file__).with_name("peers.py"), options.data / "mediapipe/face_landmarker.task", max(faces, 1)]
        ours, measure_peers = [], videos not in peers
        for _ in range(HEADLINE_REPEATS if name == "720p" else 1):
            ours.append(product(videos, interface))
            for python in (options.peer, options.old_peer) if measure_peers else ():
                peers.setdefault(videos, {}).setdefault(python, []).append(
                    timed(["unshare", "-rn", python, *script, *videos])
                )
        (seconds, peak), new, old = (sorted(runs)[len(runs) // 2] for runs in (ours, *peers[videos].values()))
        frames = int(new[2])
        assert not height or frames == length_s * RATE
        print(
            f"| {name} | {frames / seconds:.0f} | {new[0] / seconds:.1f} | {old[0] / seconds:.1f} | {seconds:.1f} | {peak:.0f} |",
            flush=True,
        )
    print(f"\n--help: {sorted(timed([*SMILESTREAM, '--help'])[0] for _ in range(5))[2]:.2f} s")
    print("CPU ms a frame at 720p:", json.dumps(stages(make_video(options.data, options.videos, 720, 1, 60))))


if __name__ == "__main__":
    main()
