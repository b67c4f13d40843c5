// The timelines of parts.html: their axis, zoom and playhead. The report holds a copy, so this imports nothing.

const TICK_STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];
const TICK_PX = 80;
const MOST_PX_PER_S = 80;
const MOST_PX = 500000;

/** Seconds as 1:02 or 1:00:02, with so many decimals. */
export function clock(time_s, places = 0) {
  const rounded = Number(time_s.toFixed(places));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const seconds = (rounded % 60).toFixed(places).padStart(places ? 3 + places : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

export class Timelines {
  zoom = 1;

  /** `onSeek` is given the time of a click beside the smiles. */
  constructor(root, onSeek) {
    const [lanes, sheet, axis, playhead, range] = [".lanes", ".sheet", ".axis", ".playhead", "[data-range]"].map((name) => root.querySelector(name));
    Object.assign(this, { lanes, sheet, axis, playhead, range, start_s: Number(root.dataset.start), span_s: Number(root.dataset.span) });
    const across = (event) => event.clientX - lanes.getBoundingClientRect().left;
    root.querySelectorAll("[data-zoom]").forEach((button) => (button.onclick = () => this.zoomBy(Number(button.dataset.zoom))));
    sheet.onclick = (event) => event.target.closest("a") || onSeek(this.timeAt(across(event)));
    lanes.onkeydown = ({ key, ctrlKey, metaKey }) => ctrlKey || metaKey || this.zoomBy({ "+": 2, "=": 2, "-": 0.5 }[key] ?? 1);
    lanes.onscroll = () => this.drawAxis();
    lanes.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return; // a pinch on a touchpad has it too
      event.preventDefault();
      this.zoomBy(2 ** Math.max(-1, Math.min(1, -event.deltaY / 100)), across(event));
    }, { passive: false });
    new ResizeObserver(() => this.drawAxis()).observe(lanes);
  }

  timeAt(x) {
    return this.start_s + (this.span_s * (this.lanes.scrollLeft + x)) / this.sheet.offsetWidth;
  }

  /** Keeps still what is at `x`: by default the playhead if it is in view, or else the middle. */
  zoomBy(factor, x) {
    const { lanes, sheet, playhead } = this;
    const head = playhead.hidden ? -1 : playhead.offsetLeft - lanes.scrollLeft;
    x ??= head > 0 && head < lanes.clientWidth ? head : lanes.clientWidth / 2;
    const share = (lanes.scrollLeft + x) / sheet.offsetWidth;
    const most = Math.max(4, Math.min(MOST_PX, MOST_PX_PER_S * this.span_s) / lanes.clientWidth);
    this.zoom = Math.min(Math.max(this.zoom * factor, 1), most);
    sheet.style.width = `${100 * this.zoom}%`;
    lanes.scrollLeft = share * sheet.offsetWidth - x;
    this.drawAxis();
  }

  drawAxis() {
    const { lanes, start_s, span_s } = this;
    if (!lanes.clientWidth) return;
    const [from, to] = [this.timeAt(0), this.timeAt(lanes.clientWidth)];
    const room_s = ((to - from) * TICK_PX) / lanes.clientWidth;
    const step = TICK_STEPS_S.find((step) => step >= room_s) ?? Math.ceil(room_s / 86400) * 86400;
    const places = step < 1 ? 1 : 0;
    const ticks = [];
    for (let n = Math.ceil(from / step - 1e-6); n * step < to - 0.6 * room_s; n++) {
      ticks.push(`<span style="left:${(100 * (n * step - start_s)) / span_s}%">${clock(n * step, places)}</span>`);
    }
    this.axis.innerHTML = ticks.join("");
    this.range.textContent = `${clock(from, places)} to ${clock(to, places)}`;
  }

  /** Moves the playhead. The view follows it, unless it had been scrolled away from it. */
  showTime(time_s, follow = false) {
    const { lanes, playhead } = this;
    const inView = () => Math.abs(playhead.offsetLeft - lanes.scrollLeft - lanes.clientWidth / 2) <= lanes.clientWidth / 2;
    follow ||= inView();
    playhead.hidden = false;
    playhead.style.left = `min(${(100 * Math.max(time_s - this.start_s, 0)) / this.span_s}%, 100% - 2px)`;
    if (follow && !inView()) lanes.scrollLeft = playhead.offsetLeft - lanes.clientWidth / 10;
  }
}
