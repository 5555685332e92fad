// Opening a maze, taking downloads, and copying the command and the link.

import { link } from "./address.js";
import { byId, element, setText } from "./dom.js";
import { bytes, on, send } from "./link.js";
import { tell } from "./notices.js";

const picker = byId("file");
let setup = null;

export function acceptFiles(largest) {
  byId("open").addEventListener("click", () => picker.click());
  picker.addEventListener("change", async () => {
    const [file] = picker.files;
    if (!file) return;
    if (file.size > largest) {
      tell(`${file.name} is larger than the playground's limit of ${largest / 1024} KB.`, { problem: true });
    } else {
      const letters = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) =>
        String.fromCharCode(byte),
      );
      send("open", { content: btoa(letters.join("")), name: file.name });
      scrollTo(0, 0);
    }
    picker.value = "";
  });
}

export function showFiles(shown) {
  setup = shown;
  setText(byId("command"), setup.command);
}

function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copy(text, done, otherwise) {
  try {
    await navigator.clipboard.writeText(text);
    tell(done);
  } catch {
    tell(`The browser did not allow copying. ${otherwise}`);
  }
}

function copyCommand({ command, file }) {
  const needs = command.includes(file.name) ? ` It needs ${file.name}: press Download maze.` : "";
  copy(command, `Copied.${needs}`, "Select the command, and copy it yourself.");
}

function copyLink() {
  copy(link(), "Copied. The link opens wherever tdlab play runs.", "Copy the page's address yourself.");
}

on("file", ({ name, content }) => download(name, bytes(content)));
byId("download").addEventListener("click", () => setup && download(setup.file.name, setup.file.text));
byId("copy").addEventListener("click", () => setup && copyCommand(setup));
byId("copy-link").addEventListener("click", () => setup && copyLink());
