// The verdict, bars, rolling timeline and cards beside a live picture.

import { parts, setText, showBars, showMessage } from "./common.js";

const SPAN_S = 20;
const MAX_CARDS = 24;

export class Dashboard {
  constructor(root) {
    const { aside, person, title, detail, needle, strength, emotions, advice, rate, strip, cards } = parts(root);
    Object.assign(this, { aside, person, title, detail, needle, strength, emotions, advice, rate, strip, cards });
    this.reset();
  }

  reset() {
    this.samples = [];
    this.names = [];
    this.cards.querySelectorAll(".card").forEach((card) => card.remove());
    this.showFace(null, "Waiting");
  }

  show(reply, status) {
    this.addCards(reply.cards);
    showMessage(this.advice, reply.advice);
    if (!reply.samples.length) return;
    this.showFace(reply.face, "No face");
    setText(this.rate, reply.rate_hz ? `${reply.rate_hz.toFixed(0)} frames a second, ${status}` : "");
    const now = reply.samples.at(-1)[0];
    this.samples = [...this.samples, ...reply.samples].filter(([time]) => time > now - SPAN_S);
    this.samples.reduceRight((later, sample) => { // a verdict colours its whole smile, once it is final
      const [, , verdict, follows, smiling] = sample;
      sample[2] = verdict ?? (smiling ? later : null);
      return follows ? sample[2] : null;
    }, null);
    this.drawStrip(now);
  }

  showFace(face, otherwise) {
    this.title.parentElement.className = `box readout ${face?.verdict ?? "none"}`;
    setText(this.person, face ? `Person ${face.person}` : "");
    setText(this.title, face?.title ?? otherwise);
    setText(this.detail, face ? face.detail || "Smile to get a verdict." : "");
    this.needle.hidden = face?.p_spontaneous == null;
    this.needle.style.opacity = face?.verdict ? 1 : 0.35;
    this.emotions.style.opacity = face?.speaking ? 0.35 : 1;
    setText(this.aside, face?.speaking ? "unreliable in speech" : "");
    this.needle.style.left = `${100 * face?.p_spontaneous}%`;
    this.strength.dataset.strength = face?.smile ?? "";
    showBars(this.strength, [["smile", face?.smile]]);
    this.names = face?.emotions?.map(([name]) => name) ?? this.names;
    showBars(this.emotions, face?.emotions ?? this.names.map((name) => [name, null]));
  }

  addCards(cards) {
    for (const card of cards) {
      this.cards.querySelector(":scope > p")?.remove();
      this.cards.insertAdjacentHTML("afterbegin", card); // made and escaped by the server's templates
      this.cards.children[MAX_CARDS]?.remove();
    }
  }

  drawStrip(now) {
    const width = this.strip.clientWidth * devicePixelRatio;
    const height = this.strip.clientHeight * devicePixelRatio;
    if (this.strip.width !== Math.floor(width) || this.strip.height !== Math.floor(height)) Object.assign(this.strip, { width, height });
    const pen = this.strip.getContext("2d");
    const style = getComputedStyle(this.strip);
    const x = (time) => Math.round(width * (1 - (now - time) / SPAN_S));
    const line = new Path2D();
    pen.clearRect(0, 0, width, height);
    pen.globalAlpha = 0.3;
    this.samples.forEach(([time, strength, verdict, follows, smiling], i) => {
      const [before, strengthBefore] = this.samples[i - 1] ?? [-Infinity, null];
      const joined = strengthBefore !== null && follows;
      if (strength !== null) line[joined ? "lineTo" : "moveTo"](x(time), height * (0.94 - 0.88 * strength));
      if (smiling && joined) {
        pen.fillStyle = style.getPropertyValue(`--${verdict ?? "none"}`);
        pen.fillRect(x(before), 0, x(time) - x(before), height);
      }
    });
    Object.assign(pen, { globalAlpha: 1, strokeStyle: style.getPropertyValue("--ink"), lineWidth: 1.5 * devicePixelRatio });
    pen.stroke(line);
  }
}
