// The Explorer tab: move a mouth's extent, dental show and angle, and see how it would be read.

import { parts, seen, setText, showBars } from "./common.js";
import { call } from "./server.js";

// Okabe and Ito's palette
const COLOURS = ["#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#009e73", "#56b4e9", "#e69f00", "#999999"];
const LEFT_CORNER = 15;

const outline = (points) => `M${points.map(([x, y]) => `${x} ${-y}`).join("L")}`;

export function mount(root) {
  const { typical, own, note, teeth, emotions } = parts(root);
  const sliders = [...root.querySelectorAll("input")];
  let mouth = null;
  let busy = false;
  let stale = false;

  function show(amounts, reply) {
    const points = reply.mouth; // the very ones that were scored
    setText(note, reply.held ? "Held within the mouths that the model has seen." : "");
    root.querySelectorAll("[data-mouth]").forEach((path) => path.setAttribute("d", `${outline(points)}Z`));
    teeth.setAttribute("d", outline(points.slice(LEFT_CORNER + 1)));
    const colours = reply.emotions.map((_, k) => COLOURS[k % COLOURS.length]);
    showBars(emotions, reply.emotions, colours);
    const [name, share] = reply.emotions.reduce((most, own) => (own[1] > most[1] ? own : most));
    sliders.forEach((slider, i) => (slider.ariaValueText = `${amounts[i]}, read as ${name} by ${Math.round(100 * share)}%`));
    root.querySelectorAll("[data-sweep]").forEach((chart, slider) => {
      const tops = reply.sweeps[slider].map(() => 0);
      const bands = colours.map((colour, k) => {
        const edge = tops.map((top, x) => `${x},${top}`).join(" ");
        reply.sweeps[slider].forEach((profile, x) => (tops[x] += profile[k]));
        return `<polygon fill="${colour}" points="${edge} 20,1 0,1"/>`;
      });
      chart.innerHTML = `${bands.join("")}<path class="curve" d="M${10 + 10 * amounts[slider]} 0v1"/>`;
    });
  }

  async function update() {
    stale = true;
    if (busy) return;
    busy = true;
    try {
      while (stale) {
        stale = false;
        const amounts = sliders.map((slider) => Number(slider.value)); // they may have moved on when the reply comes
        show(amounts, await call("explore", { method: "POST", body: JSON.stringify({ mouth, amounts }) }));
      }
    } catch (error) {
      setText(note, error.message);
    }
    busy = false;
  }

  function startFrom(shape) {
    mouth = shape;
    sliders.forEach((slider) => (slider.value = 0));
    typical.ariaPressed = String(!shape);
    own.ariaPressed = String(Boolean(shape));
    setText(note, "");
    update();
  }

  typical.onclick = () => startFrom(null);
  own.onclick = () => (seen.mouth ? startFrom(seen.mouth) : setText(note, "Show your face in the Live tab first."));
  sliders.forEach((slider) => (slider.oninput = update));
  update();
}
