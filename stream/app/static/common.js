// What the tabs share.

export const address = (path) => new URL(`../${path}`, import.meta.url);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The webcam's latest mouth, for the explorer. */
export const seen = { mouth: null };

/** The elements under `root`, by their data- attribute: `parts(root).video` is `[data-video]`. */
export const parts = (root) => new Proxy({}, { get: (_, name) => root.querySelector(`[data-${name}]`) });

/** A request to the server. Fails with words for the visitor. */
export async function call(path, options = {}) {
  let response;
  try {
    response = await fetch(address(path), options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The server can't be reached.");
  }
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.message ?? `The server answered with error ${response.status}.`);
  return body;
}

export async function openCamera(deviceId) {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
  const choice = deviceId ? { deviceId: { exact: deviceId } } : { facingMode: "user" };
  try {
    return await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480, frameRate: 30, ...choice } });
  } catch (error) {
    const advice = {
      NotAllowedError: "The camera was refused. Allow it in the browser's address bar and try again, or use the sample in the Video tab.",
      NotFoundError: "No camera was found. The Video tab has a sample to try.",
    };
    throw new Error(advice[error.name] ?? "The camera could not be started. Is another program using it?");
  }
}

export const closeCamera = (stream) => stream?.getTracks().forEach((track) => track.stop());

/** Sets text only when it changes, so that screen readers don't repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function showMessage(element, text) {
  setText(element, text ?? "");
  element.hidden = !text;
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
