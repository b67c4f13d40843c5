// Plays a video, and paints the overlay over it from the server's results, a second at a time.

import { setText } from "./common.js";
import { NOTHING, paint } from "./painter.js";
import { persist } from "./server.js";

const ENLARGED = 1.25; // scenes are laid out for a smaller picture, so that their least text can be read on a phone

export class Player {
  /** `onTime` is given the analysis's time of each frame that is shown. */
  constructor(video, canvas, notice, onTime) {
    Object.assign(this, { video, canvas, notice, onTime, seconds: new Map() });
    video.onresize = () => video.videoWidth && video.parentElement.style.setProperty("--shape", video.videoWidth / video.videoHeight);
    video.ontimeupdate = () => onTime(video.currentTime - this.offset_s); // a video out of sight reports no frames
    const onFrame = (_, { mediaTime }) => {
      this.draw(mediaTime);
      video.requestVideoFrameCallback(onFrame);
    };
    video.requestVideoFrameCallback(onFrame);
  }

  /** Shows a video without an overlay. Resolves to whether the browser can play it. */
  open(url) {
    const { video } = this;
    if (video.src.startsWith("blob:")) URL.revokeObjectURL(video.src);
    this.follow(null);
    this.shown = 0;
    if (!url) return video.removeAttribute("src"), video.load();
    video.src = url;
    return new Promise((resolve) => (video.onloadeddata = video.onerror = () => resolve(!video.error && video.videoWidth > 0)));
  }

  /** Whether it shows the picture that the server analysed. */
  fits({ frame: [width, height], offset_s }) {
    return offset_s !== null && Math.abs((this.video.videoWidth * height) / (this.video.videoHeight * width) - 1) < 0.01;
  }

  /** Paints the results at `path` from now on. */
  follow(path, offset_s = 0) {
    Object.assign(this, { path, offset_s, seconds: new Map(), complete: false });
    this.draw();
  }

  /** Asks again for the seconds that had not been analysed. */
  refresh(complete) {
    this.complete = complete;
    for (const [second, reply] of this.seconds) if (reply && !reply.scenes) this.seconds.delete(second);
    this.draw();
  }

  seek(time_s) {
    this.video.currentTime = time_s + this.offset_s;
    this.video.scrollIntoView({ block: "nearest" });
    this.video.play().catch(() => {});
  }

  draw(shown = this.shown ?? 0) {
    this.shown = shown;
    const time = Math.max(shown - this.offset_s, 0) + 0.002;
    const now = Math.floor(time);
    this.onTime(time);
    for (const second of this.seconds.keys()) if (Math.abs(second - now) > 3) this.seconds.delete(second);
    const [reply] = this.path ? [now, now + 1, now + 2].map((second) => this.load(second)) : [];
    const scene = reply?.scenes?.findLast(([time_s]) => time_s <= time)?.[1];
    paint(this.canvas, scene ?? NOTHING, reply?.size ?? [1, 1]);
    if (reply !== null) setText(this.notice, reply && !reply.scenes && !this.complete ? "The analysis has not got this far yet." : "");
  }

  /** That second's scenes, or null while they are on their way. */
  load(second) {
    const { seconds } = this;
    if (!seconds.has(second)) {
      seconds.set(second, null);
      const { clientWidth, clientHeight, videoWidth, videoHeight } = this.video;
      const side = Math.min(clientWidth / videoWidth, clientHeight / videoHeight) * Math.max(videoWidth, videoHeight);
      persist(`${this.path}/scenes/${second}?side=${Math.round(side / ENLARGED) || 640}`).then(
        (reply) => (seconds.set(second, reply), this.draw()),
        () => {},
      );
    }
    return seconds.get(second);
  }
}
