// The review page: the queue of smiles, the keys, and saving each action.

import { parts, setText } from "./common.js";
import { call } from "./server.js";
import { Stretch } from "./stretch.js";
import { clock } from "./timelines.js";

const BROWSE_S = 10;
const TITLES = { accepted: "Accepted", rejected: "Rejected", added: "Added" };

export async function mount(root) {
  const { longest, tally, problem, title, detail, model, videos: chooser } = parts(root);
  const view = new Stretch(root);
  let videos, queue, around_s;
  let [place, number] = [-1, 0];
  let pending = Promise.resolve();

  const chosen = () => view.data?.smiles.find(({ key }) => key === view.key);

  function stretchOf({ video, onset_s, offset_s }) {
    const start = Math.max(onset_s - around_s, videos[video].start_s);
    return [video, start, Math.min(offset_s + around_s, videos[video].end_s, start + Number(longest.dataset.longest))];
  }

  const fetchStretch = (video, start, end) => call(`review/${video}?start=${start}&end=${end}`);

  async function open(video, start, end, key) {
    view.show(videos[video], start, end, await fetchStretch(video, start, end));
    chooser.value = number = video;
    select(key ?? view.data.smiles.find((smile) => smile.offset_s > start && smile.onset_s < end)?.key);
  }

  async function goTo(index) {
    if (!queue[index]) return;
    await open(...stretchOf(queue[index]), queue[index].key);
    place = index; // even if that smile is gone
    if (queue[index + 1]) fetchStretch(...stretchOf(queue[index + 1])).catch(() => {});
  }

  function browse(video, start) {
    if (start >= videos[video].end_s - 0.01) return videos[video + 1] && browse(video + 1, videos[video + 1].start_s);
    if (start + BROWSE_S <= videos[video].start_s + 0.01) return videos[video - 1] && browse(video - 1, videos[video - 1].end_s - BROWSE_S);
    start = Math.max(start, videos[video].start_s);
    return open(video, start, Math.min(start + BROWSE_S, videos[video].end_s));
  }

  function select(key) {
    view.key = key;
    const queued = queue.findIndex((item) => item.video === number && item.key === key);
    place = queued < 0 ? place : queued;
    view.person = chosen()?.person ?? view.data.people.find(([, rows]) => rows.length)?.[0];
    describe();
  }

  function describe() {
    const smile = chosen();
    const done = queue.filter(({ decision }) => decision).length;
    const queued = queue[place]?.video === number && queue[place].key === view.key;
    setText(tally, !queue.length ? "The model found no smile." : done === queue.length ? `All ${done} are decided.` : `${done} of ${queue.length} are decided.`);
    setText(title, smile ? `${queued ? `${place + 1}. ` : ""}${TITLES[smile.decision] ?? "Is this a smile?"}` : "No smile found here");
    const about = smile ? [`person ${smile.person}`, `${clock(smile.onset_s, 2)} to ${clock(smile.offset_s, 2)}`, smile.verdict && `you say ${smile.verdict}`] : [];
    setText(detail, [videos[number].name, ...about].filter(Boolean).join(", "));
    setText(model, smile?.model ? `The model says: ${smile.model}` : "");
  }

  async function save(changes, smile = chosen()) {
    if (!smile) throw new Error("No smile is chosen. N adds one where the video stands.");
    const body = JSON.stringify({ ...smile, decision: "accepted", ...changes });
    const { key, smiles } = await call(`review/${number}`, { method: "PUT", body }).catch((error) => {
      throw new Error(`Not saved. ${error.message}`);
    });
    view.data.smiles = smiles;
    for (const item of queue.filter(({ video }) => video === number)) {
      Object.assign(item, smiles.find((smile) => smile.key === item.key) ?? { decision: "rejected" });
    }
    select(key);
  }

  async function decide(decision) {
    await save({ decision });
    if (queue[place]?.video === number && queue[place].key === view.key) await goTo(place + 1);
  }

  function add() {
    view.pauseAt(view.time);
    const [time, present] = [view.time, view.present.map(([person]) => person)];
    const busy = (person) => view.data.smiles.some((s) => s.person === person && s.decision !== "rejected" && s.onset_s <= time && time < s.offset_s);
    const free = present.filter((person) => !busy(person));
    const person = free.includes(view.person) || !free.length ? view.person : free[0];
    const next = view.data.smiles.find((smile) => smile.person === person && smile.onset_s > time && smile.decision !== "rejected");
    const offset_s = Math.min(time + 1, videos[number].end_s, next?.onset_s ?? Infinity);
    return save({}, { key: "", person: person ?? -1, onset_s: time, offset_s, verdict: null });
  }

  function otherPerson() {
    const people = view.data.people.map(([person]) => person).sort((a, b) => a - b);
    const person = people[(people.indexOf(view.person) + 1) % people.length];
    if (people.length < 2) throw new Error("Only one person was seen in this video.");
    return chosen() ? save({ person }) : (view.person = person);
  }

  const verdict = (label) => () => save({ verdict: chosen()?.verdict === label ? null : label });
  const actions = {
    a: () => decide("accepted"),
    r: () => decide("rejected"),
    z: () => save({ decision: null }),
    j: () => goTo(place + 1),
    k: () => goTo(place - 1),
    i: () => save({ onset_s: view.time, offset_s: Math.max(chosen()?.offset_s, view.time + view.video.frame_s) }),
    o: () => save({ offset_s: view.time }),
    c: otherPerson,
    s: verdict("spontaneous"),
    p: verdict("posed"),
    u: verdict("uncertain"),
    n: add,
    b: () => browse(number, view.start - BROWSE_S),
    f: () => browse(number, view.end),
    m: () => (view.player.muted = !view.player.muted),
    " ": () => (view.player.paused ? view.player.play().catch(() => {}) : view.pauseAt(view.time)),
    arrowleft: (far) => view.step(far ? -10 : -1),
    arrowright: (far) => view.step(far ? 10 : 1),
  };

  /** Actions wait for each other, so that a quick key never lands on the smile before. After a failure they are dropped. */
  let failures = 0;
  function act(action) {
    const before = failures;
    pending = pending
      .then(async () => before === failures && (await action(), setText(problem, "")))
      .catch((error) => (failures++, setText(problem, error.message)));
  }

  act(async () => {
    ({ videos, queue, around_s } = await call("review"));
    chooser.append(...videos.map(({ name }, i) => new Option(name, i)));
    await (queue.length ? goTo(Math.max(queue.findIndex(({ decision }) => !decision), 0)) : browse(0, videos[0].start_s));
  });
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const own = event.target === chooser || (key === " " && event.target.matches("button:focus-visible"));
    if (own || !Object.hasOwn(actions, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("arrow")) act(() => actions[key](event.shiftKey));
  });
  root.addEventListener("click", ({ target, detail }) => {
    const button = target.closest("[data-key]");
    if (detail) button?.blur(); // so that the space bar plays, and does not press it again
    if (button) act(actions[button.dataset.key.toLowerCase()]);
  });
  view.strip.addEventListener("click", () => {
    const under = view.data?.smiles.find(({ person, onset_s, offset_s }) => person === view.person && onset_s <= view.time && view.time < offset_s);
    if (under) act(() => select(under.key));
  });
  chooser.onchange = () => {
    const video = Number(chooser.value);
    act(() => browse(video, videos[video].start_s));
    chooser.blur();
  };
}
