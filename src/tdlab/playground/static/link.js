// The connection to the engine, which does all the learning.

const socket = new WebSocket(`ws://${location.host}/session`);
const main = document.querySelector("main");
let sent = 0;

export function on(type, handle) {
  socket.addEventListener(`engine:${type}`, (event) => handle(event.detail));
}

export function onClose(handle) {
  socket.addEventListener("close", handle);
}

export function send(type, fields = {}) {
  if (socket.readyState !== WebSocket.OPEN) return;
  main.ariaBusy = "true";
  socket.send(JSON.stringify({ type, id: ++sent, ...fields }));
}

/** Whether a frame takes in all that was sent. An older one must not move a control back. */
export const isCurrent = (frame) => frame.done === sent;

/** The engine sends no frame until it hears that the page is ready for it. */
export function onFrame(draw) {
  on("frame", (frame) =>
    requestAnimationFrame(() => {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type: "ready" }));
      draw(frame);
      main.ariaBusy = String(!isCurrent(frame));
    }),
  );
}

export function bytes(base64) {
  const text = atob(base64);
  const decoded = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) decoded[i] = text.charCodeAt(i);
  return decoded;
}

export const floats = (base64) => new Float64Array(bytes(base64).buffer);

socket.addEventListener("message", ({ data }) => {
  const detail = JSON.parse(data);
  socket.dispatchEvent(new CustomEvent(`engine:${detail.type}`, { detail }));
});
