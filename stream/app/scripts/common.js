// What the tabs share.

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The webcam's latest mouth, for the explorer. */
export const seen = { mouth: null };

/** The elements under `root`, by their data- attribute: `parts(root).video` is `[data-video]`. */
export const parts = (root) => new Proxy({}, { get: (_, name) => root.querySelector(`[data-${name}]`) });

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(URL.revokeObjectURL, 60000, href);
}

/** The browser asks first while `wouldLose()`, and `leave` is called when the page goes. */
export function beforeLeaving(wouldLose, leave) {
  addEventListener("beforeunload", (event) => wouldLose() && event.preventDefault());
  addEventListener("pagehide", leave);
}

/** Sets text only when it changes, so that screen readers don't repeat it. */
export function setText(element, text) {
  if (element.textContent !== (text ?? "")) element.textContent = text ?? "";
}

/** Labelled bars for [name, share] pairs. */
export function showBars(element, pairs, colours = []) {
  if (element.firstChild?.children.length !== 3 * pairs.length) {
    element.innerHTML = `<div class="bars">${'<span></span><span class="bar"><i></i></span><span></span>'.repeat(pairs.length)}</div>`;
  }
  const cells = element.firstChild.children;
  pairs.forEach(([name, share], row) => {
    setText(cells[3 * row], name);
    Object.assign(cells[3 * row + 1].firstChild.style, { width: `${100 * (share ?? 0)}%`, background: colours[row] ?? "" });
    setText(cells[3 * row + 2], share == null ? "–" : `${Math.round(100 * share)}%`);
  });
}
