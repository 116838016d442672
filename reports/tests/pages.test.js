import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  currentRow,
  detsim,
  failurePage,
  laneNames,
  launchFirefox,
  open,
  press,
  programPage,
  rowCount,
  scratch,
  textOf,
} from "./support.js";

const MARKUP = "</script><img src=x onerror=alert(1)><!--<script>@data@'\"&amp;\\";
const TALL = { viewport: { width: 1400, height: 2000 } };
const story = failurePage("story", "story");
const overtaken = failurePage("overtaken", "overtaken");
const deadlock = programPage(`#include <pthread.h>
pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
void* ab(void* unused) {
  pthread_mutex_lock(&a);
  pthread_mutex_lock(&b);  // The second of ab.
  pthread_mutex_unlock(&b);
  pthread_mutex_unlock(&a);
  return unused;
}
void* ba(void* unused) {
  pthread_mutex_lock(&b);
  pthread_mutex_lock(&a);  // The second of ba.
  pthread_mutex_unlock(&a);
  pthread_mutex_unlock(&b);
  return unused;
}
int main() {
  pthread_t threads[2];
  pthread_create(&threads[0], 0, ab, 0);
  pthread_create(&threads[1], 0, ba, 0);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], 0);
}
`);

test("a failure's page has its invariant, its shrunk deviation and the key events", async (t) => {
  const page = await open(t, story);
  assert.equal(await textOf(page, "h1"), "commit-arrives");
  assert.match(
    await textOf(page, "header .message"),
    /the store never heard what .*page_scenarios.cc:\d+/,
  );
  assert.match(await textOf(page, ".deviations"), /^1 deviation.*dropped +writer -> store/);
  await press(page, "1");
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
  const page = await open(t, failurePage(folder, "story", "--variant", "markup"), TALL);
  for (const part of [".causes", ".differences", ".twins", ".chances"]) {
    assert((await textOf(page, part)).includes("</script><img src=x onerror=alert(1)>"), part);
  }
  assert.equal(await page.locator("img, script").count(), 2);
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
  await sweep.getByRole("link", { name: "Back to the sweep" }).click();
  await sweep.getByText("Faults injected").waitFor();
});

test("a sweep's page has the failure groups, the fault counts and the sometimes-checks", async (t) => {
  const out = join(scratch, "sweep");
  const results = JSON.parse(
    detsim(1, "run", "story", "--keep-going", "--jobs", "1", "--json", "--out", out),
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

test("a failure opens on its explanation, with the twin beside the run and the chance of failure", async (t) => {
  const page = await open(t, overtaken);
  assert(await page.getByRole("listbox").isHidden());
  assert.match(await textOf(page, ".causes"), /delayed +writer -> store/);
  assert.match(await textOf(page, ".differences .other-order"), /value-2.*came before.*value-1/s);
  assert.match(await textOf(page, ".twins th"), /The failing run\nIts twin/);
  assert.match(await textOf(page, ".twins .ends"), /fails last-write-wins.*passes/);
  const dots = await page.locator(".plot circle").allTextContents();
  assert.match(dots[0], /step 0: [0-4] of 10 fail/);
  assert.match(dots.at(-1) ?? "", /10 of 10 fail/);
  assert.match(await textOf(page, ".chances p"), /inevitable/);

  await page.locator(".differences .other-order .when").click();
  assert.match(await currentRow(page), /value-2/);
  await page.goBack();
  await page.getByRole("region", { name: "Explanation" }).waitFor();
});

test("the key events hold the differences, and no filter narrows them", async (t) => {
  const page = await open(t, overtaken, { address: "view=key" });
  const rows = await textOf(page, ".row");
  assert.match(rows, /value-2.*arrives after.*value-1/s);
  await page.getByRole("searchbox").fill("ping");
  await page.getByRole("radio", { name: "Key events" }).check();
  assert.equal(await textOf(page, ".row"), rows);
});

test("the address keeps the event, the view and the filters, and a link can name a step", async (t) => {
  const page = await open(t, story);
  await page.getByRole("checkbox", { name: "store" }).check();
  await page.getByRole("searchbox").fill("call-2");
  await press(page, "Enter", "3", "Home", "j", "j", "j");
  await page.waitForTimeout(200);
  const [row, count] = [await currentRow(page), await rowCount(page)];
  assert.match(page.url(), /#step=\d+.*&view=all&filter=call-2&node=store$/);
  await page.reload();
  assert.deepEqual([await currentRow(page), await rowCount(page)], [row, count]);

  const linked = await open(t, story, { address: "step=20" });
  await press(linked, "Enter");
  assert.match(await textOf(linked, "aside"), /step 20,/);
  await linked.evaluate(() => (location.hash = "step=30"));
  await linked.getByText("step 30,").waitFor();
  const odd = await open(t, story, {
    address: "step=1e99&view=constructor&past=length&cause=-1&row=x",
  });
  assert((await rowCount(odd)) > 0);
});

test("the filter matches steps and times, and keeps the place while nothing matches", async (t) => {
  const page = await open(t, story, { address: "step=20" });
  const row = await currentRow(page);
  const time = await textOf(page, ".row[aria-selected=true] .time");
  for (const words of ["step 20", "20", time, "", "no such text", ""]) {
    await page.getByRole("searchbox").fill(words);
    assert.equal(await currentRow(page), words === "no such text" ? "" : row, words);
    if (words === "step 20" || words === time) assert((await rowCount(page)) <= 3);
  }
});

for (const [width, height] of [
  [390, 720],
  [683, 650],
  [1280, 620],
]) {
  test(`at ${width}x${height} with 13 nodes, the rows' text is in view and no parts overlap`, async (t) => {
    const page = await open(t, overtaken, { viewport: { width, height } });
    const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert((await overflow()) <= 0);
    await press(page, "2", "End", "k", "Enter");
    assert.equal((await laneNames(page)).length, 13);
    assert((await overflow()) <= 0);
    const boxOf = async (/** @type {string} */ part) =>
      (await page.locator(part).boundingBox()) ?? assert.fail(part);
    const text = await boxOf(".row[aria-selected=true] .text");
    assert(text.width >= 360 && text.x >= 0 && text.x + text.width <= width);
    assert(text.y >= 0 && text.y + text.height <= height);
    let bottom = -Infinity;
    for (const part of ["header", ".filters", ".diagram", "aside", "footer"]) {
      const box = await boxOf(part);
      assert(box.y >= bottom - 1 && box.height > 20, part);
      bottom = box.y + box.height;
    }
    const time = page.locator(".row[aria-selected=true] .time");
    assert.match((await time.textContent()) ?? "", /^\d{6}\./);
    assert(await time.evaluate((each) => each.scrollWidth <= each.clientWidth));
  });
}

test("a late arrival has its own step, and a reply on its own row is a reply", async (t) => {
  const page = await open(t, overtaken, { ...TALL, address: "view=all" });
  await page.locator(".row.fault", { hasText: "arrives after" }).click();
  const words = await textOf(page, "aside");
  const [, own, sent, stop] = (
    /step (\d+).*in step (\d+).*--break-at (\d+)/s.exec(words) ?? assert.fail(words)
  ).map(Number);
  assert(own > sent && stop === own + 1, words);

  await page.locator(".row.reply").first().click();
  assert.match(await textOf(page, "aside h3"), /^store sends the reply to echo to /);
  assert.match(await currentRow(page), /reply to echo.*↩/);
  assert((await page.locator(".frame path.reply").count()) > 0);
});

test("the keys work after a click on a view or a node, and a row's text can be selected", async (t) => {
  const page = await open(t, story);
  await page.getByRole("radio", { name: "Messages and logs" }).click();
  await press(page, "Home", "ArrowDown", "ArrowDown");
  assert.match(await currentRow(page), /call-2\./);
  await page.getByRole("checkbox", { name: "store" }).click();
  await press(page, "ArrowDown", "Enter");
  assert.match(await textOf(page, "aside:visible"), /call-3\./);

  await press(page, "Escape");
  const box =
    (await page.locator(".text div", { hasText: /^value: call-5\./ }).boundingBox()) ??
    assert.fail();
  await page.mouse.move(box.x + 1, box.y + 8);
  await page.mouse.down();
  await page.mouse.move(box.x + 200, box.y + 8);
  await page.mouse.up();
  assert.match(await page.evaluate(() => String(getSelection())), /call-5\./);
});

test("a causal past that hides nothing says why, and there is a legend", async (t) => {
  const page = await open(t, overtaken);
  await page.getByLabel("Causal past of the failure").check();
  assert.equal(await textOf(page, ".past-note"), "");
  await page.getByText("Legend").click();
  await page.getByText("on its way", { exact: true }).waitFor();

  const threads = await open(t, deadlock);
  await threads.getByLabel("Causal past of the failure").check();
  assert.match(await textOf(threads, ".past-note"), /hides nothing: the threads share memory/);
});

test("the theme lasts from page to page, and a sweep that stopped early lists no unreached check", async (t) => {
  detsim(0, "report", join(scratch, "story"));
  const page = await open(t, join(scratch, "story/index.html"), { colorScheme: "light" });
  assert.doesNotMatch(await textOf(page, "main"), /pigs fly/);
  await page.getByRole("button", { name: "Light / dark" }).click();
  await page.getByRole("link", { name: "commit-arrives" }).click();
  await page.getByText("Why it fails").waitFor();
  await page.reload();
  assert.equal(
    await page.evaluate(() => getComputedStyle(document.body).backgroundColor),
    "rgb(20, 23, 28)",
  );
});

test("a program's page has a lane for each thread, and quotes each waiter from the right file", async (t) => {
  const page = await open(t, deadlock);
  assert.match(
    await textOf(page, ".differences .other-order"),
    /bank\.c:\d+ +pthread_mutex_lock\(&[ab]\);/,
  );
  await press(page, "3", "f", "Enter");
  assert.deepEqual(await laneNames(page), ["main", "thread-1", "thread-2"]);
  assert.match(await textOf(page, "aside .source mark"), /second of ab.*second of ba/s);
  assert.match(
    await page.locator("aside h3").innerText(),
    /other:\n.*thread-1 waits[^]*\n.*thread-2 waits/,
  );
  assert.match(await currentRow(page), /other: +⏎/);
  assert.doesNotMatch(await page.locator("body").innerText(), /unrelated|operation|heals/);
});

test("Firefox shows every view of a failure, and follows a sweep's links with the theme", async (t) => {
  detsim(0, "report", join(scratch, "overtaken"));
  const firefox = await launchFirefox();
  t.after(() => firefox.close());
  const page = await firefox.newPage();
  page.setDefaultTimeout(60_000);
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  const wordsOf = (/** @type {string} */ part) => page.$eval(part, (each) => each.textContent);
  await page.goto(pathToFileURL(join(scratch, "overtaken/index.html")).href);
  await page.click("header button");
  await page.click("article a");
  await page.waitForSelector(".plot circle", { visible: true });
  assert.equal(await page.evaluate(() => document.documentElement.style.colorScheme), "dark");
  assert.match(await wordsOf(".differences"), /came before/);
  for (const view of ["1", "2", "3"]) {
    await page.keyboard.type(`${view}f`);
    assert.match(await wordsOf(".row[aria-selected=true]"), /the store holds value-1/);
  }
  await page.keyboard.press("Enter");
  assert.match(await wordsOf("aside .source mark"), /sim\.Fail/);
  assert.deepEqual(errors, []);
});

test("a run that kills its process still has its events, and its whole seed", async (t) => {
  const page = await open(
    t,
    failurePage("aborts", "story", "--variant", "aborts", "--seed", "18446744073709551615"),
  );
  await press(page, "1");
  assert.match(await textOf(page, ".subject"), /seed 18446744073709551615$/);
  assert.match(await textOf(page, "header details"), /^Backtrace/);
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
  const page = await open(t, failurePage("long", "story", "--set", "calls=20000", "--no-shrink"));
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
  const page = await open(t, failurePage("longer", "story", "--set", "calls=90000", "--no-shrink"));
  assert.match(await textOf(page, "header .problem"), /250,0\d\d events are left out/);
  assert.match(await textOf(page, ".count"), / of 200,000 events/);
  assert.match(await textOf(page, ".row"), /bystander crashes.*never heard/s);
  await press(page, "2", "Home");
  assert.match(await textOf(page, ".row"), /call-1\./);
  await press(page, "n");
  assert.match(await currentRow(page), /bystander crashes.*events left out/);
});
