// Unmirrored JPEGs of a camera, with their capture times, waiting to be sent.

const SIDE = 640;
const MIN_STEP_MS = 25;
const ROOM = 24; // frames that wait on a narrow link, which gets fewer of them instead of falling behind
const ROOM_IN_A_CUT = 300;
const PER_REQUEST = 32;

const bytes = (base64) => {
  const text = atob(base64);
  const array = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) array[i] = text.charCodeAt(i);
  return array;
};

export class Capture {
  waiting = [];
  room = ROOM;
  last = -Infinity;
  arrived = performance.now(); // the latest frame
  changed = performance.now(); // the latest one that differed from the one before
  canvas = document.createElement("canvas");
  // Browsers deliver no frames of a video that is out of sight, so this one stays in a corner of the window.
  video = Object.assign(document.createElement("video"), { muted: true, autoplay: true, playsInline: true, className: "ss-capture", ariaHidden: "true", tabIndex: -1 });

  constructor() {
    document.body.append(this.video);
    this.listen();
  }

  listen() {
    this.callback = this.video.requestVideoFrameCallback((now, metadata) => {
      this.listen();
      const time = metadata.captureTime ?? now;
      if (time - this.last >= MIN_STEP_MS) this.grab((this.last = time));
    });
  }

  grab(time) {
    const { video, canvas, waiting } = this;
    const scale = Math.min(1, SIDE / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [Math.round(video.videoWidth * scale), Math.round(video.videoHeight * scale)];
    if (!width) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false, willReadFrequently: true }).drawImage(video, 0, 0, width, height);
    const url = canvas.toDataURL("image/jpeg", 0.85); // toBlob waits for the browser to be idle, which makes the rate uneven
    this.arrived = performance.now();
    if (url !== this.url) [this.url, this.changed] = [url, this.arrived];
    waiting.push({ time, jpeg: bytes(url.split(",")[1]) });
    if (waiting.length > this.room) { // the frame that leaves the shortest gap goes, so that the rest stay even
      const gaps = waiting.map((_, i) => (waiting[i + 1]?.time ?? Infinity) - (waiting[i - 1]?.time ?? -Infinity));
      waiting.splice(gaps.indexOf(Math.min(...gaps)), 1);
    }
    this.wake?.();
  }

  /** Keeps more frames, until the link has caught up. */
  hoard() {
    this.room = ROOM_IN_A_CUT;
  }

  /** The oldest frames as a request's body, and the last one's time. Waits at most so long for one. */
  async take(wait_ms) {
    if (!this.waiting.length && !this.stopped) {
      let timer;
      await new Promise((resolve) => (timer = setTimeout((this.wake = resolve), wait_ms)));
      clearTimeout(timer);
    }
    const frames = this.waiting.splice(0, PER_REQUEST);
    this.room = Math.max(ROOM, Math.min(this.room, this.waiting.length + ROOM));
    const body = new Uint8Array(frames.reduce((size, { jpeg }) => size + 12 + jpeg.length, 0));
    const view = new DataView(body.buffer);
    let at = 0;
    for (const { time, jpeg } of frames) {
      view.setFloat64(at, time / 1000, true);
      view.setUint32(at + 8, jpeg.length, true);
      body.set(jpeg, at + 12);
      at += 12 + jpeg.length;
    }
    return [body, frames.at(-1)?.time];
  }

  stop() {
    this.stopped = true;
    this.video.cancelVideoFrameCallback(this.callback);
    this.video.remove();
    this.wake?.();
  }
}
