// Finding and making elements. Strings always go in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Skips unchanged text, so that a selection stays and a screen reader does not repeat it. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

const rootStyle = getComputedStyle(document.documentElement);
export const rem = () => parseFloat(rootStyle.fontSize);

/** A cleared canvas of this size in CSS pixels, as sharp as the screen allows. */
export function surface(canvas, width, height) {
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineCap: "round",
  });
}

const { fontFamily } = rootStyle;
export const font = (size, weight = 400) => `${weight} ${size}px ${fontFamily}`;
