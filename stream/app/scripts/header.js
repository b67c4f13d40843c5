// The sign, on every tab, that the camera is on.

import { cameras } from "./camera.js";
import { parts } from "./common.js";

export function mount(root) {
  const { sign } = parts(root);
  cameras.onChange = () => (sign.hidden = !cameras.on.size);
  cameras.onChange();
  sign.onclick = () => cameras.on.forEach((camera) => camera.close());
}
