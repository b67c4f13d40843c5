// A job's files as links, for as long as the server has them.

import { setText } from "./common.js";
import { OVERLAY } from "./job.js";

export function showDownloads(element, job) {
  if (!element.firstChild) {
    const links = job.files.map((name) => Object.assign(document.createElement("a"), { href: job.link(name), download: name, textContent: name }));
    element.append(...links, Object.assign(document.createElement("span"), { className: "muted" }));
    element.onclick = async (event) => {
      const { target, isTrusted } = event;
      if (target.download !== OVERLAY || !isTrusted) return void (job.saved ||= Boolean(target.download));
      event.preventDefault();
      if (await job.encode()) target.click();
    };
  }
  if (!job.alive) element.querySelectorAll("a").forEach((link) => link.remove());
  const kept = job.left_s === undefined ? "" : `Kept for ${Math.max(1, Math.ceil(job.left_s / 60))} more min.`;
  setText(element.lastChild, !job.alive ? "The server has deleted these files." : job.state === "encoding" ? `Making ${OVERLAY}…` : kept);
}
