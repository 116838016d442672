// Makes reports with the real program, and opens them in headless Chromium.

/** @import { BrowserContextOptions, Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const program = join(root, "build/tests/page_subject");
export const scratch = mkdtempSync(join(tmpdir(), "detsim-pages-"));

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find((path) => existsSync(path));
assert(executablePath, "there is no chromium on PATH");
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic"],
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/**
 * Runs the program of fuzz/tests/pages/.
 * @param {number} status What it should exit with.
 * @param {string[]} words
 */
export function detsim(status, ...words) {
  const result = spawnSync(program, words, { cwd: root, encoding: "utf8" });
  assert.equal(result.status, status, result.error?.message ?? result.stdout + result.stderr);
  return result.stdout;
}

/**
 * Finds a failure, and gives the path of its page.
 * @param {string} folder
 * @param {string[]} options
 */
export function failurePage(folder, ...options) {
  const printed = detsim(1, "run", "--jobs", "1", "--out", join(scratch, folder), ...options);
  return /^ {2}Report: +(.+)$/m.exec(printed)?.[1] ?? assert.fail(printed);
}

/**
 * The test fails if the page asks for anything but a page in `scratch`, or has an error or dialog.
 * @param {TestContext} test
 * @param {string} file
 * @param {BrowserContextOptions} [options]
 */
export async function open(test, file, options = {}) {
  const page = await browser.newPage({
    viewport: { width: 1400, height: 900 },
    offline: true,
    ...options,
  });
  page.setDefaultTimeout(60_000);
  /** @type {string[]} */
  const mishaps = [];
  page.on("request", (request) => {
    const own =
      request.isNavigationRequest() && request.url().startsWith(pathToFileURL(scratch).href);
    if (!own) mishaps.push(`request for ${request.url()}`);
  });
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => mishaps.push(message.text()));
  page.on("dialog", (dialog) => {
    mishaps.push(`dialog ${dialog.message()}`);
    void dialog.dismiss();
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(mishaps, []);
  });
  await page.goto(pathToFileURL(file).href);
  return page;
}

/**
 * @param {Page} page
 * @param {string[]} keys
 */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** @type {(page: Page, selector: string) => Promise<string>} */
export const textOf = async (page, selector) =>
  (await page.locator(selector).allTextContents()).join("\n");

/** @param {Page} page */
export const currentRow = (page) => textOf(page, ".row[aria-selected=true]");

/** @param {Page} page */
export const laneNames = (page) => page.locator(".lane-names span").allTextContents();

/**
 * How many rows pass the filters, in view or not.
 * @param {Page} page
 */
export const rowCount = async (page) =>
  Number(await page.locator(".row").first().getAttribute("aria-setsize"));
