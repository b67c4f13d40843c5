// Records the camera: off, starting, recording. However it ends, the camera is released and the recording is kept.

import { Camera } from "./camera.js";

export class Recorder {
  state = "off";

  /** `onEnd` gets the recording, if there is one, and words for the visitor if something went wrong. */
  constructor(limit_s, onChange, onEnd) {
    Object.assign(this, { limit_s, onChange, onEnd });
  }

  get elapsed_s() {
    return (performance.now() - this.began) / 1000;
  }

  async start() {
    if (this.state !== "off") return;
    const chunks = [];
    let recorder, timer, stopped;
    const camera = (this.camera = new Camera(async (problem) => {
      clearInterval(timer);
      this.enter("off");
      if (recorder?.state === "recording") recorder.stop();
      await stopped;
      const type = chunks[0]?.type ?? "";
      this.onEnd(chunks.length ? new File(chunks, `recording.${type.includes("mp4") ? "mp4" : "webm"}`, { type }) : null, problem);
    }));
    this.enter("starting");
    if (!(await camera.open())) return;
    try {
      recorder = new MediaRecorder(camera.stream);
      recorder.ondataavailable = ({ data }) => data.size && chunks.push(data);
      recorder.start();
    } catch {
      return camera.close("This browser can't record.");
    }
    stopped = new Promise((resolve) => (recorder.onstop = resolve));
    this.began = performance.now();
    timer = setInterval(() => (this.elapsed_s > this.limit_s - 2 ? this.stop() : this.onChange()), 200);
    this.enter("recording");
  }

  stop() {
    this.camera?.close();
  }

  enter(state) {
    this.state = state;
    this.onChange();
  }
}
