// The connection to the engine, which does all the learning.

/** In milliseconds: how long frames may be skipped while a slider or the brush is dragged. */
const LONGEST_STILL = 150;

const socket = new WebSocket(`ws://${location.host}/session`);
const main = document.querySelector("main");
let sent = 0;
let breather = null;
let drawnAt = 0;

const post = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));

/** The engine sends no frame until it hears that the page is ready for it. */
function askForFrame() {
  clearTimeout(breather);
  breather = null;
  post({ type: "ready" });
}

export function on(type, handle) {
  socket.addEventListener(`engine:${type}`, (event) => handle(event.detail));
}

export const isClosed = () => socket.readyState === WebSocket.CLOSED;

export function onClose(handle) {
  socket.addEventListener("close", () => {
    main.ariaBusy = "false";
    handle();
  });
}

export function send(type, fields = {}) {
  if (socket.readyState !== WebSocket.OPEN) return;
  main.ariaBusy = "true";
  post({ type, id: ++sent, ...fields });
  if (breather !== null) askForFrame();
}

/** Whether a frame reflects every message sent. An older frame must not move a control back. */
export const isCurrent = (frame) => frame.done === sent || isClosed();

/** To keep controls quick, the page waits after a slow frame, and skips one that is out of date. */
export function onFrame(draw) {
  const show = (frame) => {
    const started = performance.now();
    if (!isCurrent(frame) && started - drawnAt < LONGEST_STILL) return askForFrame();
    draw(frame);
    drawnAt = performance.now();
    main.ariaBusy = String(!isCurrent(frame));
    breather = setTimeout(askForFrame, isCurrent(frame) ? 3 * (drawnAt - started) : 0);
  };
  on("frame", (frame) => requestAnimationFrame(() => show(frame)));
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
