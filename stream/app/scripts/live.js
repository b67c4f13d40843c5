// The Live tab: shows a session's state. The video never leaves its element, so it is smooth on any link.

import { beforeLeaving, parts, seen, setText } from "./common.js";
import { Dashboard } from "./dashboard.js";
import { NOTHING, paint } from "./painter.js";
import { NO_ANSWER, forget } from "./server.js";
import { Session } from "./session.js";

// By state: the status line, and what stands in for the readouts while none are fresh.
const WORDS = {
  starting: ["Starting the camera…", "Waiting"],
  running: ["Analysing."],
  frozen: ["The camera's picture is frozen."],
  stalled: ["The camera has stopped sending pictures.", "No picture"],
  hidden: ["Paused while this browser tab is hidden.", "Paused"],
  unanswered: [`${NO_ANSWER} Reconnecting…`, "No connection"],
  ending: ["The camera is off. Finishing the tables…", "Camera off"],
  unfinished: [`The camera is off. ${NO_ANSWER} Still trying to fetch the tables…`, "Camera off"],
  ended: ["The camera is off.", "Camera off"],
};

export function mount(root) {
  const { video, overlay, cover, problem, start, stop, download, camera, status, note, earlier } = parts(root);
  const [dashboard, sessions, title] = [new Dashboard(root), [], document.title];
  let session, delay, hiddenAt;

  function render() {
    const { state, phase, camera: { stream = null } } = session;
    const [words, instead] = WORDS[state];
    const on = phase === "starting" || phase === "running";
    const focused = document.activeElement;
    setText(status, words);
    setText(problem, session.problem ?? "");
    status.classList.toggle("trouble", on && state !== "running" && state !== "starting");
    if (video.srcObject !== stream) (video.srcObject = stream) && listCameras();
    [cover.hidden, start.disabled, stop.disabled] = [Boolean(stream), on, !on];
    download.disabled = !session.path || (phase === "ended" && !session.tables && !session.rows.size);
    camera.hidden = !stream || camera.length < 2;
    document.title = state === "hidden" ? `Paused: ${title}` : title;
    if ([start, stop].includes(focused) && focused.disabled) (on ? stop : start).focus();
    if (!instead) return;
    dashboard.rest(instead);
    paint(overlay, NOTHING, [1, 1]);
  }

  async function listCameras() {
    const { deviceId: current } = session.camera;
    const devices = await session.camera.devices();
    camera.replaceChildren(...devices.map(({ label, deviceId }, i) => new Option(label || `Camera ${i + 1}`, deviceId, false, deviceId === current)));
  }

  function onReply(from, reply) {
    if (from !== session) return;
    dashboard.add(reply);
    if (reply.scene && !WORDS[session.state][1]) {
      const behind = performance.now() - reply.captured;
      delay = 0.9 * (delay ?? behind) + 0.1 * behind;
      seen.mouth = reply.face?.mouth ?? seen.mouth;
      paint(overlay, reply.scene, reply.size);
      dashboard.show(reply, `${delay.toFixed(0)} ms behind`);
    }
    root.dispatchEvent(new CustomEvent("smilestream:reply", { bubbles: true, detail: reply }));
  }

  async function save(from) {
    const lacking = from.rows.size ? "so only the smiles that were shown were saved" : "and no smile was shown, so there is nothing to save";
    setText(note, (await from.download()) ? "" : `The server could not give its tables, ${lacking}.`);
  }

  function begin() {
    const before = session;
    if (before?.unsaved) {
      const textContent = `Download the tables of ${before.started.toLocaleTimeString()}`;
      earlier.append(Object.assign(document.createElement("button"), { textContent, onclick: () => save(before) }));
    }
    const layers = () => [...root.querySelectorAll("input:checked")].map((box) => box.value);
    const onChange = (from) => from === session && render();
    sessions.push((session = new Session({ deviceId: camera.value, layers, onChange, onReply })));
    dashboard.reset();
    setText(note, "");
    render();
  }

  start.onclick = begin;
  stop.onclick = () => session.camera.close();
  camera.onchange = () => session.change(camera.value);
  download.onclick = () => save(session);
  document.addEventListener("visibilitychange", () => {
    if (session.phase === "running" && !document.hidden && hiddenAt) {
      setText(note, `Nothing was analysed for the ${Math.ceil((performance.now() - hiddenAt) / 1000)} s that this browser tab was hidden.`);
    }
    hiddenAt = document.hidden && performance.now();
    render();
  });
  beforeLeaving(
    () => sessions.some(({ unsaved }) => unsaved),
    () => sessions.forEach((own) => (own.camera.close(), own.tables || forget(own.path))),
  );
  begin();
  setInterval(render, 250); // some states begin by time passing
}
