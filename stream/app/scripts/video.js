// The Video tab: shows the state of the recorder and of the latest job. Earlier results stay downloadable.

import { beforeLeaving, parts, setText, sleep } from "./common.js";
import { showDownloads } from "./downloads.js";
import { Job, OVERLAY } from "./job.js";
import { Player } from "./player.js";
import { Recorder } from "./recorder.js";
import { NO_ANSWER, address } from "./server.js";
import { Timelines, clock } from "./timelines.js";

const STEPS = { uploading: "Uploading", waiting: "Waiting for its turn", running: "Analysing", encoding: "Making the overlay video" };
const DOUBLE_CLICK_S = 0.7;

export function mount(root) {
  const { drop, choose, record, sample, file, problem, preview, timer, working, step, percent, cancel, result, cards, earlier } = parts(root);
  const progress = working.querySelector("progress");
  const player = new Player(parts(root).player, parts(root).painted, parts(root).pending, (time_s) => timelines?.showTime(time_s));
  const slots = [...result.querySelectorAll("[data-slot]")];
  const shelves = new Map(); // where each finished job's downloads are
  const recorder = new Recorder(Number(record.dataset.limit), renderRecorder, (video, words) => (analyse(video), words && setText(problem, words)));
  let job, plays, timelines;

  function render(changed) {
    if (shelves.has(changed)) showDownloads(shelves.get(changed), changed);
    if (changed !== job) return;
    const { state, share, unanswered } = job;
    working.hidden = !(state in STEPS);
    cancel.hidden = state === "encoding";
    setText(step, unanswered ? `${NO_ANSWER} Still trying…` : (STEPS[state] ?? (state === "done" ? `Finished with ${job.name}.` : "")));
    setText(percent, share ? `${Math.min(100, Math.floor(100 * share))}%` : "");
    share ? (progress.value = share) : progress.removeAttribute("value");
    if (job.problem) setText(problem, job.problem);
    if (job.alive) return;
    result.hidden = true;
    player.open(null);
  }

  function renderRecorder() {
    const { state, camera, elapsed_s } = recorder;
    const [video] = preview.children;
    const stream = state === "recording" ? camera.stream : null;
    if (video.srcObject !== stream) video.srcObject = stream;
    preview.hidden = !stream;
    choose.disabled = sample.disabled = state !== "off";
    setText(record, { off: "Record", starting: "Starting…", recording: "Stop and analyse" }[state]);
    setText(timer, stream ? `Recording ${clock(Math.floor(elapsed_s))}` : "");
  }

  async function onNews(from, { state, reading, cards: arrived, html }, afresh) {
    const canPlay = await Promise.race([plays, sleep(1000)]);
    if (from !== job || !job.alive || !reading) return;
    const own = Boolean(canPlay) && player.fits(reading);
    if (afresh) cards.replaceChildren();
    if (afresh || own !== Boolean(player.path)) player.follow(own ? job.path : null, own ? reading.offset_s : 0);
    result.hidden = false;
    cards.insertAdjacentHTML("beforeend", arrived.join("")); // made and escaped by the server's templates
    own ? player.refresh(state === "done") : setText(player.notice, "The overlay comes when the analysis is done.");
    if (state !== "done") return;
    const made = Object.assign(document.createElement("template"), { innerHTML: html }).content.children;
    slots.forEach((slot, i) => slot.replaceChildren(...made[i].childNodes));
    timelines = parts(result).timelines && new Timelines(parts(result).timelines, (time_s) => player.seek(time_s));
    shelves.set(job, parts(result).downloads);
    render(job);
    if (own) return;
    setText(player.notice, "Making a video that this browser can play…");
    from.encode().then((ready) => ready && from === job && player.open(job.link(OVERLAY)));
  }

  /** Makes way for another video. */
  function shelve() {
    if (!job?.alive) return;
    if (!job.files) return job.cancel(`${job.name} was not finished, and has been cancelled.`);
    const shelf = Object.assign(document.createElement("div"), { className: "controls" });
    earlier.append(Object.assign(document.createElement("h3"), { textContent: job.name }), shelf);
    earlier.hidden = false;
    shelves.set(job, shelf);
    render(job);
  }

  function analyse(video, isSample = false) {
    if (!video && !isSample) return;
    if (video?.size > file.dataset.limit) return setText(problem, `That file is larger than the limit of ${file.dataset.limit / 1e6} MB.`);
    setText(problem, "");
    shelve();
    [result.hidden, timelines] = [true, null];
    slots.forEach((slot) => slot.replaceChildren());
    plays = player.open(video ? URL.createObjectURL(video) : address("scripts/sample.mp4"));
    render((job = new Job(video, { fps: parts(root).fps.value.trim().replace(",", "."), onChange: render, onNews })));
  }

  choose.onclick = () => file.click();
  file.onchange = () => {
    analyse(file.files[0]);
    file.value = "";
  };
  sample.onclick = ({ detail }) => detail < 2 && analyse(null, true);
  record.onclick = ({ detail }) => {
    if (recorder.state === "off" && detail < 2) setText(problem, ""), recorder.start();
    else if (recorder.state === "recording" && recorder.elapsed_s > DOUBLE_CLICK_S) recorder.stop();
  };
  cancel.onclick = () => (job.cancel(), choose.focus());
  drop.ondragover = drop.ondragleave = drop.ondrop = (event) => {
    event.preventDefault();
    drop.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && recorder.state === "off") analyse(event.dataTransfer.files[0]);
  };
  result.onclick = (event) => {
    if (!event.target.dataset.seek) return;
    event.preventDefault();
    player.seek(Number(event.target.dataset.seek));
  };
  const jobs = () => [job ?? [], ...shelves.keys()].flat();
  beforeLeaving(
    () => recorder.state === "recording" || jobs().some(({ unsaved }) => unsaved),
    () => jobs().forEach((own) => own.cancel("The results were deleted when you left the page.")),
  );
}
