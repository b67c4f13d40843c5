// The page of `smilestream live`. It shows one run, and begins afresh when the command does.

import { parts, setText, sleep } from "./common.js";
import { Dashboard } from "./dashboard.js";
import { call } from "./server.js";

const STALE_MS = 1500;
// By state: the status line, and what stands in for the readouts.
const WORDS = {
  waiting: ["Waiting for the source…", "Waiting"],
  live: ["Analysing."],
  stalled: ["The source has stopped sending pictures.", "No picture"],
  broken: ["The source has broken off. Reconnecting…", "No picture"],
  ended: ["This run has ended.", "Ended"],
};

export async function mount(root) {
  const { picture, status } = parts(root);
  const dashboard = new Dashboard(root);
  let [run, frames, changes, state, arrived] = ["", 0, 0, "waiting", 0];

  function showState(words, instead) {
    setText(status, words);
    picture.classList.toggle("stale", Boolean(instead));
    if (instead) dashboard.rest(instead);
  }

  for (;;) {
    try {
      const reply = await call(`view?run=${run}&frames=${frames}&changes=${changes}`, { patience_s: 5 });
      if (reply.run !== run) [run, frames, picture.hidden] = [reply.run, 0, true], dashboard.reset();
      ({ changes, state } = reply);
      dashboard.add(reply);
      if (reply.picture) {
        [picture.src, picture.hidden, frames, arrived] = [reply.picture, false, reply.index + 1, performance.now()];
        dashboard.show(reply, `${reply.dropped} dropped`);
      }
      const [words, instead] = WORDS[state === "live" && performance.now() - arrived > STALE_MS ? (frames ? "stalled" : "waiting") : state];
      showState(`${words} ${reply.ending ?? ""}`.trim(), instead);
      if (state === "ended" && !reply.cards.length) await sleep(1000);
    } catch (error) {
      if (state !== "ended" || error.status) showState(error.message, "No connection");
      await sleep(1000);
    }
  }
}
