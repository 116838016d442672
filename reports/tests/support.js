// Makes reports with the real program, and opens them in a headless browser.

/** @import { BrowserContextOptions, Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const build = resolve(root, process.env.DETSIM_BUILD ?? "build");
const program = join(build, "tests/page_subject");
export const scratch = mkdtempSync(join(tmpdir(), "detsim-pages-"));

/** @param {string} name */
const onPath = (name) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path)) ?? assert.fail(`there is no ${name} on PATH`);

/** Playwright drives only a Firefox with its own patches, so Puppeteer drives Debian's. */
export const launchFirefox = () =>
  puppeteer.launch({ browser: "firefox", executablePath: onPath("firefox-esr"), timeout: 120_000 });

const browser = await chromium.launch({
  executablePath: onPath("chromium"),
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
  return pageIn(detsim(1, "run", "--jobs", "1", "--out", join(scratch, folder), ...options));
}

/** @param {string} printed */
const pageIn = (printed) => /^ {2}Report: +(.+)$/m.exec(printed)?.[1] ?? assert.fail(printed);

/**
 * Builds a C program as "src/bank.c", and finds its failure from a folder with another "bank.c".
 * @param {string} source
 */
export function programPage(source) {
  const [project, elsewhere] = [join(scratch, "project"), join(scratch, "other")];
  mkdirSync(join(project, "src"), { recursive: true });
  mkdirSync(elsewhere);
  writeFileSync(join(project, "src/bank.c"), source);
  writeFileSync(join(elsewhere, "bank.c"), "unrelated\n".repeat(50));
  execFileSync("cc", ["-g", "-pthread", "src/bank.c", "-o", "bank"], { cwd: project });
  const words = [
    "exec",
    "--jobs",
    "1",
    "--out",
    join(elsewhere, "out"),
    "--",
    join(project, "bank"),
  ];
  const result = spawnSync(join(build, "bin/detsim"), words, { cwd: elsewhere, encoding: "utf8" });
  return pageIn(result.stdout + result.stderr);
}

/**
 * The test fails if the page asks for anything but a page in `scratch`, or has an error or dialog.
 * @param {TestContext} test
 * @param {string} file
 * @param {BrowserContextOptions & {address?: string}} [options] `address` follows the "#".
 */
export async function open(test, file, { address, ...options } = {}) {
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
  await page.goto(pathToFileURL(file).href + (address ? `#${address}` : ""));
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
