import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  currentRow,
  detsim,
  failurePage,
  laneNames,
  open,
  press,
  rowCount,
  scratch,
  textOf,
} from "./support.js";

const MARKUP = "</script><img src=x onerror=alert(1)><!--<script>@data@'\"&amp;\\";
const TALL = { viewport: { width: 1400, height: 2000 } };
const story = failurePage("story");

test("a failure opens on its invariant, its shrunk deviation and the key events", async (t) => {
  const page = await open(t, story);
  assert.equal(await textOf(page, "h1"), "commit-arrives");
  assert.match(
    await textOf(page, "header .message"),
    /the store never heard what .*page_scenarios.cc:\d+/,
  );
  assert.match(await textOf(page, ".deviations"), /^1 deviation.*dropped +writer -> store/);
  assert.match(await currentRow(page), /commit-arrives: the store never heard/);
  assert.match(await textOf(page, ".row.deviation"), /commit/);
  assert((await rowCount(page)) < 16);
  assert.doesNotMatch(await textOf(page, ".row"), /call-3\./);
  // The failure's message names this call.
  assert.deepEqual(await page.locator(".row.message mark").allTextContents(), ["call-9", "call-9"]);
});

test("the diagram has a lane for each node, and shows calls, drops, partitions, crashes and logs", async (t) => {
  const page = await open(t, story, TALL);
  await press(page, "2");
  assert.deepEqual(await laneNames(page), ["store", "bystander", "writer"]);
  assert.equal(await page.locator("path.reply.head").count(), 30);
  assert.equal(await page.locator("path.cross.deviation").count(), 1);
  assert.equal(await page.locator("rect.crash").count(), 1);
  assert.equal(await page.locator("rect.partition").count(), 2);
  assert.match(await textOf(page, ".row.log"), /info: half way/);

  const lane = await page.locator(".lane-names span", { hasText: "store" }).boundingBox();
  const head = await page.locator("path.message.head").first().boundingBox();
  assert(
    lane && head && Math.abs(lane.x + lane.width / 2 - head.x) < 1,
    "the arrow ends at the store",
  );
});

test("a click shows the decoded request and reply, and the source line", async (t) => {
  const page = await open(t, story, TALL);
  await press(page, "2");
  await page.locator(".row", { hasText: "call-7." }).click();
  assert.deepEqual(await page.locator("aside .payload").allTextContents(), [
    'StringValue {\n  value: "call-7."\n}',
    'StringValue {\n  value: "echo of call-7."\n}',
  ]);
  assert.match(await textOf(page, "aside .place"), /^fuzz\/tests\/pages\/page_scenarios.cc:\d+/);
  assert.match(await textOf(page, "aside .source"), /store\.Call\(kEcho/);
  assert.match(await textOf(page, "aside .command"), /\.replay --break-at \d+/);
});

test("filters by node and by text combine, and Escape lifts them", async (t) => {
  const page = await open(t, story, TALL);
  await page.getByRole("searchbox").fill("ECHO call-2");
  assert.equal(await rowCount(page), 11);
  await page.getByRole("checkbox", { name: "bystander" }).check();
  assert.equal(await textOf(page, ".empty"), "No event matches.");
  await page.getByRole("searchbox").fill("");
  assert.deepEqual(await laneNames(page), ["bystander"]);
  await press(page, "Escape", "Escape");
  assert.equal((await laneNames(page)).length, 3);
});

test("the causal past has what led to an event, and the faults, but nothing else", async (t) => {
  const page = await open(t, story, TALL);
  await press(page, "2");
  assert.match(await textOf(page, ".row"), /standing by/);
  await page.getByLabel("Causal past of the failure").check();
  assert.doesNotMatch(await textOf(page, ".row"), /standing by/);
  assert.match(await textOf(page, ".row"), /echo of call-1\..*bystander crashes.*dropped/s);

  await press(page, "Escape");
  await page.locator(".row", { hasText: "call-3." }).click();
  await press(page, "c");
  assert.equal(await rowCount(page), 3);
});

test("the keyboard reaches the rows, the details and the filters", async (t) => {
  const page = await open(t, story);
  await press(page, "2", "Home", "ArrowDown", "j", "j", "k");
  assert.match(await currentRow(page), /call-2\./);
  await press(page, "n");
  assert.match(await currentRow(page), /bystander crashes/);
  await press(page, "f", "p", "Enter");
  assert.match(await textOf(page, "aside:visible"), /\ds: lost/);
  await press(page, "Escape", "/");
  assert(await page.locator("aside").isHidden());
  await page.keyboard.type("half fn1");
  await press(page, "Backspace", "Backspace", "Backspace", "Enter");
  assert.match(await currentRow(page), /half way/);
  await press(page, "Escape", "Shift+Tab", "Space");
  assert(await page.getByRole("checkbox", { name: "writer" }).isChecked());
  await page.getByRole("button", { name: "Go to deviation 1" }).press("Enter");
  assert.match(await currentRow(page), /dropped/);
});

test("the colours follow the system, and a button swaps them", async (t) => {
  const page = await open(t, story, { colorScheme: "dark" });
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await paper(), "rgb(20, 23, 28)");
  await page.getByRole("button", { name: "Light / dark" }).click();
  assert.equal(await paper(), "rgb(255, 255, 255)");
});

test("markup in names, payloads and paths stays text", async (t) => {
  const folder = "a #<b>?'";
  const page = await open(t, failurePage(folder, "--variant", "markup"), TALL);
  await press(page, "3", "f", "p", "Enter");
  assert.equal(await textOf(page, "h1"), `commit-arrives${MARKUP}`);
  assert((await laneNames(page)).includes(`store${MARKUP}`));
  await press(page, "2");
  assert((await textOf(page, ".row.log")).includes(`half way${MARKUP}`));
  assert.match(await textOf(page, "aside .payload"), /all<\/script><img src=x/);
  assert.equal(await page.locator("img, script").count(), 2);

  detsim(0, "report", join(scratch, folder), "--html", join(scratch, "elsewhere/sweep.html"));
  const sweep = await open(t, join(scratch, "elsewhere/sweep.html"));
  assert.equal(await sweep.locator("img, script").count(), 2);
  await sweep.getByRole("link", { name: `commit-arrives${MARKUP}` }).click();
  await sweep.getByRole("listbox").waitFor();
});

test("a sweep's page has the failure groups, the fault counts and the sometimes-checks", async (t) => {
  const out = join(scratch, "sweep");
  const results = JSON.parse(
    detsim(1, "run", "--keep-going", "--jobs", "1", "--json", "--out", out),
  );
  detsim(0, "report", out);
  const page = await open(t, join(out, "index.html"));
  assert.equal(await textOf(page, "h1"), "1,000 runs, 1 distinct failure");
  const [{ count, seed }] = results.failures;
  assert.equal(await textOf(page, "article .subject"), `${count} runs, first at seed ${seed}`);
  const cell = (/** @type {string} */ name) =>
    page.getByRole("row", { name }).locator("td").first().textContent();
  assert.equal(await cell("drop"), results.faults.drop.toLocaleString("en-US"));
  assert.equal(await cell("commit arrives"), String(1000 - count));
  assert.equal(await cell("pigs fly"), "never reached");
});

test("a run that kills its process still has its events, and its whole seed", async (t) => {
  const page = await open(
    t,
    failurePage("aborts", "--variant", "aborts", "--seed", "18446744073709551615"),
  );
  assert.match(await textOf(page, ".subject"), /seed 18446744073709551615$/);
  assert.match(await textOf(page, "details"), /^Backtrace/);
  assert.match(await textOf(page, ".row.failure"), /abort/i);
  assert.match(await textOf(page, ".row"), /call-30\./);
});

test("a replay that now passes says so", async (t) => {
  const edited = join(scratch, "edited.replay");
  const text = readFileSync(story.replace(/html$/, "replay"), "utf8");
  writeFileSync(
    edited,
    text.replace("kind: DROP", "kind: DROP occurrence: 9").replace(/occurrence: 1\n/, ""),
  );
  detsim(0, "report", edited);
  const page = await open(t, join(scratch, "edited.html"));
  assert.equal(await textOf(page, ".verdict"), "passed");
  assert((await rowCount(page)) > 30);
});

test("at 100,000 events only the rows in view are elements, and any can be reached", async (t) => {
  const page = await open(t, failurePage("long", "--set", "calls=20000", "--no-shrink"));
  await press(page, "3");
  assert((await rowCount(page)) > 100_000);
  assert((await page.locator("*").count()) < 1000);
  await press(page, "Home", "PageDown", "n");
  assert.match(await currentRow(page), /bystander crashes/);
  await page.getByRole("listbox").evaluate((list) => list.scrollTo(0, list.scrollHeight * 0.75));
  await page
    .getByText(/call-1500\d\./)
    .first()
    .waitFor();
  await page.getByLabel("Causal past of the failure").check();
  await page.getByRole("searchbox").fill("call-12345.");
  assert.equal(await rowCount(page), 4);
});

test("past the limit the page says what it left out, and keeps the start, the faults and the end", async (t) => {
  const page = await open(t, failurePage("longer", "--set", "calls=90000", "--no-shrink"));
  assert.match(await textOf(page, "header .problem"), /250,0\d\d events are left out/);
  assert.match(await textOf(page, ".count"), / of 200,000 events/);
  assert.match(await textOf(page, ".row"), /bystander crashes.*never heard/s);
  await press(page, "2", "Home");
  assert.match(await textOf(page, ".row"), /call-1\./);
  await press(page, "n");
  assert.match(await currentRow(page), /bystander crashes.*events left out/);
});
