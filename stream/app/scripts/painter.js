// Paints the scenes of output/overlay.py on a canvas.

export const NOTHING = { lines: [], boxes: [], texts: [] };
const HAIRLINE_PX = 0.99;

export function paint(canvas, scene, [width, height]) {
  const scale = Math.min(3, Math.max(1, (canvas.clientWidth * devicePixelRatio) / width));
  if (canvas.width !== Math.round(width * scale) || canvas.height !== Math.round(height * scale)) {
    [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(scale, 0, 0, scale, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineJoin = "round";
  const shrunk = Math.max(1, width / (canvas.clientWidth || width)); // on a phone, lines keep their weight
  for (const { paths, colour, width, opacity } of scene.lines) {
    // Browsers draw lines of under a pixel many times faster, so a faint one is made that thin, and as much stronger.
    const thinning = (width * shrunk * scale) / HAIRLINE_PX;
    const factor = opacity * thinning <= 1 ? thinning : 1;
    Object.assign(pen, { strokeStyle: colour, lineWidth: (width * shrunk) / factor, globalAlpha: opacity * factor });
    pen.beginPath();
    for (const path of paths) {
      pen.moveTo(path[0] / 10, path[1] / 10);
      for (let i = 2; i < path.length; i += 2) pen.lineTo(path[i] / 10, path[i + 1] / 10);
    }
    pen.stroke();
  }
  for (const { xywh, colour, opacity } of scene.boxes) {
    Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
    pen.fillRect(...xywh);
  }
  for (const { text, xy, size, colour, from_right } of scene.texts) {
    Object.assign(pen, { fillStyle: colour, globalAlpha: 1, font: `${size}px system-ui, sans-serif`, textAlign: from_right ? "right" : "left" });
    pen.fillText(text, ...xy);
  }
}
