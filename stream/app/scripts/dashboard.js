// The verdict, bars, rolling timeline and cards beside a live picture.

import { parts, setText, showBars } from "./common.js";

const SPAN_S = 20;
const DRAW_EVERY_MS = 100; // nobody reads faster, and laying out the page for every frame would hold up the overlay
const LETTERS = { spontaneous: "S", posed: "P", uncertain: "?" };

export class Dashboard {
  constructor(root) {
    const { aside, person, title, detail, needle, strength, emotions, advice, rate, strip, cards } = parts(root);
    Object.assign(this, { aside, person, title, detail, needle, strength, emotions, advice, rate, strip, cards });
    this.reset();
  }

  reset() {
    [this.samples, this.names, this.shown] = [[], [], new Map()];
    this.cards.replaceChildren();
    this.rest("Waiting");
  }

  /** Takes the readouts down while no fresh ones come. */
  rest(words) {
    this.latest = { otherwise: words };
    this.draw();
  }

  show({ face, advice, rate_hz }, status) {
    this.latest = { face, otherwise: "No face", advice, rate: rate_hz ? `${rate_hz.toFixed(0)} frames a second, ${status}` : "" };
    this.drawSoon();
  }

  drawSoon() {
    this.timer ??= setTimeout(() => ((this.timer = null), this.draw()), DRAW_EVERY_MS);
  }

  draw() {
    const { face, otherwise, advice = "", rate = "" } = this.latest;
    this.drawStrip(this.samples.at(-1)?.[0] ?? 0); // first, as it reads the layout
    this.showFace(face, otherwise);
    setText(this.advice, advice);
    setText(this.rate, rate);
  }

  /** Adds a reply to the cards and the rolling timeline. */
  add(reply) {
    for (const { number, html } of reply.cards) {
      const made = Object.assign(document.createElement("template"), { innerHTML: html }).content; // escaped by the server's templates
      const [card, old] = [made.firstElementChild ?? new Text(), this.shown.get(number)];
      old ? old.replaceWith(card) : this.cards.prepend(card);
      this.shown.set(number, card);
    }
    if (!reply.samples.length) return;
    const now = reply.samples.at(-1)[0];
    this.samples = [...this.samples, ...reply.samples].filter(([time]) => time > now - SPAN_S);
    this.samples.reduceRight((later, sample) => { // a verdict colours its whole smile, once it is final
      const [, , verdict, follows, smiling] = sample;
      sample[2] = verdict ?? (smiling ? later : null);
      return follows ? sample[2] : null;
    }, null);
    this.drawSoon();
  }

  showFace(face, otherwise) {
    this.title.parentElement.className = `box readout ${face?.verdict ?? "none"}`;
    setText(this.person, face ? `Person ${face.person}` : "");
    setText(this.title, face?.title ?? otherwise);
    setText(this.detail, face ? face.detail || "Smile to get a verdict." : "");
    this.needle.hidden = face?.p_spontaneous == null;
    this.needle.style.opacity = face?.verdict ? 1 : 0.35;
    this.emotions.classList.toggle("unreliable", Boolean(face?.speaking));
    setText(this.aside, face?.speaking ? "unreliable in speech" : "");
    this.needle.style.left = `${100 * face?.p_spontaneous}%`;
    this.strength.dataset.strength = face?.smile ?? "";
    showBars(this.strength, [["smile", face?.smile]]);
    this.names = face?.emotions?.map(([name]) => name) ?? this.names;
    showBars(this.emotions, face?.emotions ?? this.names.map((name) => [name, null]));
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
    pen.font = `bold ${14 * devicePixelRatio}px system-ui`;
    this.samples.forEach(([time, strength, verdict, follows, smiling], i) => {
      const [before, strengthBefore, verdictBefore] = this.samples[i - 1] ?? [-Infinity, null];
      const joined = strengthBefore !== null && follows;
      if (strength !== null) line[joined ? "lineTo" : "moveTo"](x(time), height * (0.94 - 0.88 * strength));
      if (smiling && joined) {
        Object.assign(pen, { globalAlpha: 0.3, fillStyle: style.getPropertyValue(`--${verdict ?? "none"}`) });
        pen.fillRect(x(before), 0, x(time) - x(before), height);
      }
      if (verdict in LETTERS && smiling && (verdict !== verdictBefore || !this.samples[i - 1][4])) {
        Object.assign(pen, { globalAlpha: 1, fillStyle: style.getPropertyValue("--ink") });
        pen.fillText(LETTERS[verdict], x(time) + 14 * devicePixelRatio, 0.9 * height);
      }
    });
    Object.assign(pen, { globalAlpha: 1, strokeStyle: style.getPropertyValue("--ink"), lineWidth: 1.5 * devicePixelRatio });
    pen.stroke(line);
  }
}
