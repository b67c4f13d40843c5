// One webcam session: starting, running, ending, ended. It knows nothing of the screen.
// One request is in flight at a time. It carries the frames since the last, and is sent again until it is answered.

import { Camera } from "./camera.js";
import { Capture } from "./capture.js";
import { save } from "./common.js";
import { call, forget, persist } from "./server.js";

const HEARTBEAT_MS = 5000;
const STALE_MS = 1500;

export class Session {
  phase = "starting";
  problem = "";
  started = new Date();
  changes = 0; // of the cards
  rows = new Map(); // each card's line of smiles.csv, under its header
  unsaved = false;

  /** `onChange` and `onReply` are called with the session, and `layers` gives those of the overlay. */
  constructor({ deviceId, layers, onChange, onReply }) {
    Object.assign(this, { layers, onChange, onReply });
    this.camera = new Camera((problem) => this.enter(this.path ? "ending" : "ended", problem));
    this.run(deviceId);
  }

  /** The phase or, while no fresh results can come, the reason. */
  get state() {
    const { phase, capture } = this;
    const stale = (time) => performance.now() - time > STALE_MS;
    if (phase !== "ended" && (this.failing || stale(this.asked))) return phase === "ending" ? "unfinished" : "unanswered";
    if (phase !== "running") return phase;
    return document.hidden ? "hidden" : stale(capture.arrived) ? "stalled" : stale(capture.changed) ? "frozen" : "running";
  }

  enter(phase, problem) {
    [this.phase, this.problem] = [phase, this.problem || problem];
    if (phase !== "running") this.capture?.stop();
    this.onChange(this);
  }

  async run(deviceId) {
    try {
      if (!(await this.camera.open(deviceId))) return;
      const path = `sessions/${(await this.ask("sessions", { method: "POST" }, call)).token}`;
      if (this.camera.closed) return forget(path);
      [this.path, this.capture] = [path, new Capture()];
      this.capture.video.srcObject = this.camera.stream;
      this.enter("running");
      while (this.phase === "running" || this.capture.waiting.length) await this.send();
    } catch (error) {
      this.camera.close(error.message);
    }
    if (this.path) await this.finish();
  }

  async change(deviceId) {
    if ((await this.camera.open(deviceId)) && this.capture) this.capture.video.srcObject = this.camera.stream;
    this.onChange(this);
  }

  async ask(path, options, how = persist) {
    this.asked = performance.now();
    const onTrouble = () => ((this.failing = true), this.capture.hoard());
    return how(path, { ...options, onTrouble }).finally(() => ([this.asked, this.failing] = [undefined, false]));
  }

  async send() {
    const [body, captured] = await this.capture.take(HEARTBEAT_MS);
    const reply = await this.ask(`${this.path}/frames?layers=${this.layers()}&changes=${this.changes}`, { method: "POST", body });
    this.unsaved ||= reply.samples.length > 0;
    this.receive({ ...reply, captured });
  }

  receive(reply) {
    this.changes = reply.changes;
    for (const { number, csv } of reply.cards) csv ? this.rows.set(number, csv) : this.rows.delete(number);
    this.onReply(this, reply);
  }

  /** The page gets the tables to keep, and then the server forgets the session. */
  async finish() {
    try {
      for (let reply; reply?.cards.length !== 0; this.receive({ samples: [], ...reply })) {
        reply = await this.ask(`${this.path}/end?changes=${this.changes}`, { method: "POST" });
      }
      this.tables = await this.ask(`${this.path}/tables`, { as: "blob", patience_s: 300 });
      forget(this.path);
      this.enter("ended");
    } catch (error) {
      this.enter("ended", error.message);
    }
  }

  /** Saves the three tables or, without the server, the smiles that were shown. Resolves to whether it was all three. */
  async download() {
    const reachable = this.phase !== "ended" && !["unanswered", "unfinished"].includes(this.state);
    const tables = this.tables ?? (reachable && (await call(`${this.path}/tables`, { as: "blob" }).catch(() => null)));
    const lines = [...this.rows.values()].map((csv, i) => (i ? csv.slice(csv.indexOf("\n") + 1) : csv));
    if (tables) save(tables, "smilestream-tables.zip");
    else if (lines.length) save(new Blob(lines, { type: "text/csv" }), "smiles.csv");
    this.unsaved &&= !tables && this.phase !== "ended";
    return Boolean(tables);
  }
}
