// One video's way through the server: uploading, waiting, running, then done, failed or gone. It knows nothing of the screen.

import { sleep } from "./common.js";
import { address, forget, persist, upload } from "./server.js";

export const OVERLAY = "overlay.mp4";
const POLL_MS = 150;
const CHECK_MS = 5000;

export class Job {
  state = "uploading"; // and "encoding" while a done job's overlay is made
  reading = 0;
  cards = 0;
  aborter = new AbortController();

  /** Without a `file` it is the sample. `onChange` and `onNews` are called with the job. */
  constructor(file, { fps, onChange, onNews }) {
    Object.assign(this, { name: file?.name ?? "synthetic sample", onChange, onNews });
    this.run(file, fps).catch((error) => this.fail(error));
  }

  get alive() {
    return this.state !== "failed" && this.state !== "gone";
  }

  get unsaved() {
    return this.alive && !this.saved;
  }

  link(name) {
    return address(`${this.path}/${name}`);
  }

  update(changes) {
    if (!this.alive) return;
    Object.assign(this, changes);
    this.onChange(this);
  }

  fail({ message, status }) {
    const problem = !status && this.state === "uploading" ? "The upload broke off. Please try again." : message;
    this.cancel(problem, this.files ? "gone" : "failed");
  }

  cancel(problem = "", state = "failed") {
    this.update({ state, problem, unanswered: false });
    this.aborter.abort();
    forget(this.path);
  }

  async ask(path, options) {
    const onTrouble = () => this.update({ unanswered: true });
    const late = setTimeout(onTrouble, 3000);
    const reply = await persist(this.path + path, { signal: this.aborter.signal, onTrouble, ...options }).finally(() => clearTimeout(late));
    if (reply.state === "failed") throw new Error(reply.message);
    this.unanswered = false;
    return reply;
  }

  async run(file, fps) {
    const query = file ? new URLSearchParams({ name: file.name, fps }) : "sample";
    this.path = `videos/${(await upload(`videos?${query}`, file, this.aborter.signal, (share) => this.update({ share }))).token}`;
    this.update({ state: "waiting", share: 0 });
    for (; !this.files; await sleep(POLL_MS)) {
      const status = await this.ask(`?reading=${this.reading}&cards=${this.cards}`);
      const afresh = status.reading && status.reading.number !== this.reading; // it may begin again, the right way up
      if (status.reading) [this.reading, this.cards] = [status.reading.number, (afresh ? 0 : this.cards) + status.cards.length];
      this.update({ state: status.state, share: status.share, files: status.files });
      await this.onNews(this, status, afresh);
    }
    for (; ; await sleep(CHECK_MS)) this.update(await this.ask("/expiry"));
  }

  /** Has the server make the overlay as a video, once. Resolves to whether there is one. */
  encode() {
    return (this.encoded ??= (async () => {
      try {
        for (let status; (status = await this.ask(`/${OVERLAY}`, { method: "POST" })).state !== "done"; await sleep(POLL_MS)) {
          this.update({ state: "encoding", share: status.share });
        }
      } catch (error) {
        this.update({ problem: error.message });
      }
      this.update({ state: "done" });
      return !this.problem;
    })());
  }
}
