// Shows a stretch of a recording: its video with a box on each face, and the curve with the smiles.

import { parts, setText } from "./common.js";
import { paint } from "./painter.js";
import { address } from "./server.js";
import { clock } from "./timelines.js";

export class Stretch {
  constructor(root) {
    const { player, painted, strip, advice, from, now, to } = parts(root);
    Object.assign(this, { player, painted, strip, advice, from, now, to });
    strip.onclick = ({ offsetX }) => this.data && this.pauseAt(this.start + ((this.end - this.start) * offsetX) / strip.clientWidth);
    const loop = () => {
      if (this.data) this.draw();
      requestAnimationFrame(loop);
    };
    loop();
  }

  show(video, start, end, data) {
    Object.assign(this, { video, start, end, data, held: start });
    setText(this.advice, data.problem);
    setText(this.from, clock(start, 2));
    setText(this.to, clock(end, 2));
    if (!data.excerpt) return this.player.removeAttribute("src"), this.player.load();
    this.player.src = address(`excerpts/${data.excerpt}`);
    this.player.play().catch(() => {});
  }

  /** The recording's time of the frame on show. */
  get time() {
    return this.data.excerpt ? this.data.first_s + this.player.currentTime : this.held;
  }

  pauseAt(time) {
    this.held = Math.min(Math.max(time, this.start), this.end - this.video.frame_s / 2);
    this.player.pause();
    if (this.data.excerpt) this.player.currentTime = this.held - this.data.first_s;
  }

  step(frames) {
    const { frame_s } = this.video;
    const first = this.data.first_s ?? this.start;
    this.pauseAt(first + (Math.floor((this.time - first) / frame_s + 0.01) + frames) * frame_s + 0.0005);
  }

  /** Who is in view now, each with their row of time, strength and box. */
  get present() {
    const { time } = this;
    const shown = this.data.people.map(([person, rows]) => [person, rows.findLast(([t]) => t <= time + 0.002)]);
    return shown.filter(([, row]) => row && time - row[0] < 3 * this.video.frame_s);
  }

  draw() {
    const size = Math.max(...this.video.size) / 32;
    const boxed = this.data.excerpt ? this.present.filter(([, row]) => row[2] !== null) : [];
    const colour = (person) => (person === this.person ? "#f0e442" : "#c4c9d1");
    const ring = ([, , x, y, w, h]) => [x, y, x + w, y, x + w, y + h, x, y + h, x, y].map((value) => 10 * value);
    const corner = ([, , x, y]) => [Math.max(x, 0), Math.max(y - 1.3 * size, 0)];
    const scene = {
      lines: boxed.map(([person, row]) => ({ paths: [ring(row)], colour: colour(person), width: 1.5, opacity: 0.8 })),
      boxes: boxed.map(([, row]) => ({ xywh: [...corner(row), 2.2 * size, 1.3 * size], colour: "#11151c", opacity: 0.8 })),
      texts: boxed.map(([person, row]) => ({ text: `#${person}`, xy: corner(row).map((v, i) => v + size * (i || 0.2)), size, colour: colour(person) })),
    };
    paint(this.painted, scene, this.video.size);
    setText(this.now, clock(this.time, 2));
    this.drawStrip();
  }

  drawStrip() {
    const [width, height] = [this.strip.clientWidth, this.strip.clientHeight];
    const style = getComputedStyle(this.strip);
    const tone = (name) => style.getPropertyValue(`--${name}`);
    const x = (time) => (width * (time - this.start)) / (this.end - this.start);
    const scene = { lines: [], boxes: [{ xywh: [x(this.time) - 1, 0, 2, height], colour: tone("posed"), opacity: 1 }], texts: [] };
    for (const smile of this.data.smiles.filter(({ person }) => person === this.person)) {
      const [left, chosen, rejected] = [x(smile.onset_s), smile.key === this.key, smile.decision === "rejected"];
      scene.boxes.push({ xywh: [left, 0, Math.max(x(smile.offset_s) - left, 2), height], colour: tone(chosen ? "accent" : "none"), opacity: rejected ? 0.08 : 0.25 });
      scene.texts.push({ text: smile.decision ?? "", xy: [Math.max(left, 0) + 4, height - 5], size: 12, colour: tone("ink") });
    }
    const paths = [[]];
    this.data.people.find(([person]) => person === this.person)?.[1].forEach(([time, strength], i, rows) => {
      if (strength === null || time - rows[i - 1]?.[0] > 0.5) paths.push([]);
      if (strength !== null) paths.at(-1).push(10 * x(time), 10 * height * (0.94 - 0.88 * strength));
    });
    scene.lines.push({ paths, colour: tone("ink"), width: 1.5, opacity: 1 });
    paint(this.strip, scene, [width, height]);
  }
}
