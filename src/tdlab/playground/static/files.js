// Opening a maze, taking downloads, and copying the command.

import { byId, element } from "./dom.js";
import { bytes, on, send } from "./link.js";
import { tell } from "./notices.js";

const picker = byId("file");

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
      send("open", { content: btoa(letters.join("")), toml: /\.toml$/i.test(file.name) });
      scrollTo(0, 0);
    }
    picker.value = "";
  });
}

on("file", ({ name, content }) => {
  const href = URL.createObjectURL(new Blob([bytes(content)]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});

byId("copy").addEventListener("click", async () => {
  const command = byId("command");
  try {
    await navigator.clipboard.writeText(command.textContent);
    tell(
      command.textContent.includes("maze.toml")
        ? "Copied. It needs maze.toml: press Download maze."
        : "Copied.",
    );
  } catch {
    getSelection().selectAllChildren(command);
    tell("The browser did not allow copying. The command is selected: copy it yourself.");
  }
});
