// The keyboard's shortcuts. Each presses the button that declares it.

/** Space works a control that was reached with Tab. After a click it runs or pauses. */
let hasTabbed = false;
addEventListener("pointerdown", () => (hasTabbed = false));

function shortcutOf({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  if (altKey || target.matches("[type=number]")) return null;
  if (ctrlKey || metaKey) return shiftKey ? null : `Control+${key.toUpperCase()}`;
  if (key !== " ") return key.toUpperCase();
  return hasTabbed && target.matches("button, select, [type=radio]") ? null : "P";
}

addEventListener("keydown", (event) => {
  hasTabbed ||= event.key === "Tab";
  const shortcut = shortcutOf(event);
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const button = buttons.find((each) => each.ariaKeyShortcuts === shortcut);
  if (!button) return;
  event.preventDefault();
  button.click();
});
