// The camera. It never waits for the server: `close` releases it at once, even while it is still starting.

export const cameras = { on: new Set(), onChange() {} };

const ADVICE = {
  NotAllowedError: "The camera was refused. Allow it in the browser's address bar and try again, or use the sample in the Video tab.",
  NotFoundError: "No camera was found. The Video tab has a sample to try.",
};
const release = (stream) => stream?.getTracks().forEach((track) => track.stop());

export class Camera {
  /** `onClose` is called once, with words for the visitor if something went wrong. */
  constructor(onClose) {
    this.onClose = onClose;
  }

  get deviceId() {
    return this.stream?.getVideoTracks()[0].getSettings().deviceId;
  }

  /** Resolves to whether it is on. A camera that is already on changes to the other device. */
  async open(deviceId) {
    if (!navigator.mediaDevices) return this.close("Browsers allow the camera only on localhost or over HTTPS.");
    this.hold(null);
    try {
      const present = (await this.devices()).some((device) => deviceId && device.deviceId === deviceId);
      const choice = present ? { deviceId: { exact: deviceId } } : { facingMode: "user" };
      const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480, frameRate: 30, ...choice } });
      this.closed ? release(stream) : this.hold(stream);
    } catch (error) {
      this.close(ADVICE[error.name] ?? "The camera could not be started. Is another program using it?");
    }
    return !this.closed;
  }

  async devices() {
    return (await navigator.mediaDevices.enumerateDevices()).filter((device) => device.kind === "videoinput");
  }

  hold(stream) {
    release(this.stream);
    clearInterval(this.watch);
    this.stream = stream;
    cameras.on[stream ? "add" : "delete"](this);
    cameras.onChange();
    if (!stream) return;
    const [track] = stream.getVideoTracks();
    track.onended = () => this.close("The camera was disconnected.");
    this.watch = setInterval(() => track.readyState === "ended" && track.onended(), 500); // not every end has an event
  }

  close(problem = "") {
    if (this.closed) return;
    this.closed = true;
    this.hold(null);
    this.onClose(problem);
  }
}
