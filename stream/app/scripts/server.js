// Requests to the server. They fail with words for the visitor, and with a `status` if the server itself refused.

import { sleep } from "./common.js";

export const address = (path) => new URL(`../${path}`, import.meta.url);
export const NO_ANSWER = "The server does not answer.";

/** Without a message it is a proxy that speaks, and the trouble may pass. */
function failure(status, text) {
  try {
    return Object.assign(new Error(JSON.parse(text).message.toString()), { status });
  } catch {
    const passing = !status || status > 500;
    return passing ? new Error(NO_ANSWER) : Object.assign(new Error(`The server answered with error ${status}.`), { status });
  }
}

export async function call(path, { signal, patience_s = 60, as = "json", ...options } = {}) {
  let response, text;
  try {
    response = await fetch(address(path), { ...options, signal: AbortSignal.any([signal ?? [], AbortSignal.timeout(1000 * patience_s)].flat()) });
    if (response.ok) return await response[as]();
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
  }
  throw failure(response?.ok ? 0 : response?.status, text);
}

/** Tries until the server answers, or `signal` is aborted. */
export async function persist(path, options = {}) {
  for (let pause = 250; ; pause = Math.min(1.5 * pause, 3000)) {
    try {
      return await call(path, { patience_s: 20, ...options });
    } catch (error) {
      if (error.status || options.signal?.aborted) throw error;
      options.onTrouble?.();
      await sleep(pause);
    }
  }
}

/** Fetch can't tell how much has been sent. */
export function upload(path, body, signal, onShare) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", address(path));
    request.upload.onprogress = ({ loaded, total }) => onShare(loaded / total);
    request.onloadend = () => (request.status === 200 ? resolve(JSON.parse(request.response)) : reject(failure(request.status, request.response)));
    signal.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

/** Has the server delete something, even as the page closes. If that is lost, it expires by itself. */
export const forget = (path) => path && fetch(address(path), { method: "DELETE", keepalive: true }).catch(() => {});
