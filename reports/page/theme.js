// Light or dark. The choice is stored, and also handed on by links, since Firefox keeps the storage
// of each local file apart.

import { readAddress, relativeUrl } from "./address.js";
import { button, html } from "./dom.js";

const THEME_KEY = "detsim-theme";
const rootStyle = document.documentElement.style;

/**
 * A browser that is set to store nothing throws.
 * @param {(storage: Storage) => string | null | void} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** @param {string | null | void} theme */
function setTheme(theme) {
  if (theme !== "light" && theme !== "dark") return;
  rootStyle.colorScheme = theme;
  withStorage((storage) => storage.setItem(THEME_KEY, theme));
}

export function restoreTheme() {
  setTheme(readAddress().get("theme") ?? withStorage((storage) => storage.getItem(THEME_KEY)));
}

/** Switches between light and dark, starting from the system's choice. */
export function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  return button("Light / dark", () => {
    const dark = rootStyle.colorScheme ? rootStyle.colorScheme === "dark" : system.matches;
    setTheme(dark ? "light" : "dark");
  });
}

/**
 * A link to another of our pages.
 * @param {string} text
 * @param {string} path
 * @param {Record<string, string>} [fields] For its address.
 */
export function pageLink(text, path, fields = {}) {
  const link = html("a", {}, text);
  const aim = () => {
    const theme = rootStyle.colorScheme;
    const address = String(new URLSearchParams(theme ? { ...fields, theme } : fields));
    link.href = relativeUrl(path) + (address && `#${address}`);
  };
  aim();
  for (const type of ["click", "pointerdown"]) link.addEventListener(type, aim);
  return link;
}
