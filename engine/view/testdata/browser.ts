// Run by browser_test.go, which serves the runs in fixture_test.go.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";

const { CHROMIUM = "", VIEWER = "", FILE = "", FINISH_LIVE_RUN = "", WASMEVAL_SCREENSHOTS } = process.env;
const FAILING_ATTEMPT = "#/evals?run=support&eval=refunds%2F0000&agent=small&attempt=2";

let browser: Browser;
let page: Page;
let complaints: string[] = [];
let requests: string[] = [];

before(async () => {
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  browser = await chromium.launch({ executablePath: CHROMIUM, args });
  page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("dialog", (dialog) => complaints.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => requests.push(request.url()));
});

after(() => browser.close());

/** A test that also fails on any script error, breach of policy or request to somewhere else. */
function visit(name: string, base: string, body: () => Promise<void>): void {
  test(name, async () => {
    [complaints, requests] = [[], []];
    await body();
    assert.deepEqual(complaints, []);
    assert.deepEqual(
      requests.filter((url) => !url.startsWith(base) && !url.startsWith("data:")),
      [],
    );
  });
}

async function sees(selector: string, hasText: string | RegExp): Promise<void> {
  await page.locator(selector, { hasText }).first().waitFor();
}

async function press(...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

for (const [where, base] of Object.entries({ served: VIEWER, "in a file": pathToFileURL(FILE).href })) {
  visit(`${where}: a deep link opens all of an attempt`, base, async () => {
    await page.goto(base + FAILING_ATTEMPT);
    await sees(".assertion .wrong", "$5 voucher");
    await sees(".step", /find_order.*completed.*"paid": 18/s);
    await sees(".step", /cat ledger.csv.*exit 0/s);
    await sees("[aria-label=Judge]", "It shows sympathy.");
    await sees(".patch.is-passed", "+1042,refunded");
    await sees(".code-line.is-failed[data-line='8']", 'includes("$18.00")');
    await sees(".code-line.is-passed[data-line='6']", "calledTool");
    await sees(".gauge", /Fuel1,204,332of 20B/);
    await page.waitForFunction(() => document.querySelector<HTMLImageElement>(".bubble img")?.naturalWidth === 60);
  });

  visit(`${where}: the list leads to a leaderboard and a plot`, base, async () => {
    await page.goto(`${base}#/runs`);
    await sees(".runs tr", /sums.*2,700 passed300 failed90.0%/);
    await page.getByRole("link", { name: "support" }).click();
    await sees(".leaderboard tbody tr:first-child", /^1large.*% – .*~\$1.12/);
    await sees(".leaderboard tbody tr:last-child", /^3small.*2 errored3 skipped/);
    assert.equal(await page.locator(".plot circle").count(), 3);
    await page.goBack();
    await page.getByLabel("Compare support").check();
    await page.getByLabel("Compare sums").check();
    await page.getByRole("button", { name: "Compare" }).click();
    await sees(".leaderboard tr", /calculatorsums.*unknown/);
    await sees(".plot", "Unknown for calculator");
  });

  visit(`${where}: filters narrow the grid`, base, async () => {
    await page.goto(`${base}#/evals?run=support`);
    await sees(".tally", /^31 evals/);
    await page.getByRole("button", { name: "Errored" }).click();
    await sees(".tally", /^2 evals/);
    await sees(".grid", "shipping/0002");
    await page.getByLabel("Tag").selectOption("money");
    await sees(".grid", "No eval matches");
    await page.goto(`${base}#/evals?run=support&show=different&q=0000`);
    await sees(".tally", /^2 evals/);
    await page.goto(`${base}#/evals?run=sums&show=failed`);
    await sees(".tally", /^300 evals/);
    await press("a", "/");
    await page.keyboard.type("IT IS 2501.");
    await sees(".tally", /^1 eval$/);
    await sees(".grid-row", /sums\/2500What is 2500 \+ 1\?.*Failed/);
  });

  visit(`${where}: hostile text stays text`, base, async () => {
    const expected = ["<img src=x onerror=alert(1)></script>", "\\x1b[2J", "\\u{202e}gpj.exe"];
    for (const [index, shown] of expected.entries()) {
      const inert = async (selector: string): Promise<void> => {
        await sees(selector, shown);
        assert.equal(await page.locator(".outlet :is(img, script, iframe, [onerror], a:not([href^='#/']))").count(), 0);
        assert.doesNotMatch(
          await page.evaluate(() => document.title + document.querySelector(".outlet")?.textContent),
          /(?![\n\t])[\p{Cc}\p{Cf}]/u,
        );
      };
      await page.goto(`${base}#/runs`);
      await inert(".runs a");
      await page.goto(`${base}#/overview?run=hostile-${index}`);
      await inert(".leaderboard");
      await press("g", "j", "Enter");
      for (const part of [".grid", ".assertion", ".bubble", ".code-line", "[aria-label=Log]"]) await inert(part);
      await press("l");
      await inert(".attempt > .scroll > .fault");
    }
  });
}

visit("the keyboard moves through the grid", VIEWER, async () => {
  await page.goto(`${VIEWER}#/overview?run=support`);
  await sees(".leaderboard", "large");
  await press("g", "j", "l", "l", "Enter");
  assert.equal(new URL(page.url()).hash, FAILING_ATTEMPT);
  await press("]");
  await sees(".attempt .title", "Passed");
  await press("j");
  await sees(".attempt h2", "refunds/0001");
  await press("Escape");
  assert.equal(await page.locator(".attempt").isVisible(), false);
  await press("e");
  await sees(".tally", /^2 evals/);
  const background = (): Promise<string> => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press("t");
  await page.reload();
  assert.notEqual(await background(), light);
  await press("t", "?");
  await sees("dialog", "Next or previous eval");
  await press("Escape");
});

visit("a click opens the attempt under it", VIEWER, async () => {
  await page.goto(`${VIEWER}#/evals?run=support`);
  await sees(".cell", "voucher");
  await page.locator("[data-slot='4']").click();
  assert.match(page.url(), /refunds%2F0000&agent=medium&attempt=2$/);
});

visit("a live run is followed", VIEWER, async () => {
  await page.goto(`${VIEWER}#/evals?run=live&eval=sums%2F0010`);
  await sees(".run-heading", /Running.*4 passed1 failed15 unrun/);
  await sees(".attempt", "has not finished yet");
  // A click survives news that arrives in the middle of it.
  await page
    .getByRole("button", { name: /^Failed/ })
    .first()
    .hover();
  await page.mouse.down();
  await fetch(FINISH_LIVE_RUN);
  await page.waitForResponse(async (response) => (await response.text()).includes('"state":"finished"'));
  await page.mouse.up();
  await sees(".tally", /^2 evals/);
  await press("a");
  await sees(".run-heading", /Finished.*18 passed2 failed$/);
  await sees(".attempt .bubble", "It is 11.");
  await sees(".cell", "It is 7.");
});

visit("the last of half a million rows can be reached, and few are drawn", VIEWER, async () => {
  await page.goto(`${VIEWER}#/evals?run=tall`);
  await sees(".tally", "500,000 evals");
  await press("End");
  await sees(".cell[aria-selected=true]", "It is 500000.");
  const box = await page.locator(".cell[aria-selected=true]").boundingBox();
  assert.ok(box && box.y > 700 && box.y + box.height <= 901, JSON.stringify(box));
  assert.ok((await page.locator(".grid-row").count()) < 30);
});

test("the policy stops markup, scripts and requests that the app did not make", async () => {
  for (const base of [VIEWER, pathToFileURL(FILE).href]) {
    await page.goto(`${base}#/runs`);
    await assert.rejects(page.evaluate("document.body.innerHTML = '<b>markup</b>'"), /TrustedHTML/);
    await assert.rejects(page.evaluate("document.createElement('script').text = '1'"), /TrustedScript/);
    const breached = await page.evaluate((url) => {
      document.body.append(Object.assign(new Image(), { src: url }));
      return new Promise((resolve) => addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective)));
    }, `${VIEWER}picture.png`);
    assert.equal(breached, "img-src");
  }
});

test("a link to what is not there says so", async () => {
  await page.goto(`${VIEWER}#/overview?run=absent`);
  await sees("[role=alert]", 'no run called "absent"');
  await page.goto(`${VIEWER}#/evals?run=support&eval=absent`);
  await sees("[role=alert]", "no such eval");
});

test("screenshots", { skip: !WASMEVAL_SCREENSHOTS }, async () => {
  const pages = {
    runs: "#/runs",
    compare: "#/compare?run=support&run=sums",
    overview: "#/overview?run=support",
    evals: "#/evals?run=support",
    attempt: FAILING_ATTEMPT,
  };
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    for (const [name, hash] of Object.entries(pages)) {
      await page.setViewportSize({ width: 1440, height: name === "overview" || name === "attempt" ? 1700 : 900 });
      await page.goto(VIEWER + hash);
      await page.waitForTimeout(700);
      await page.screenshot({ path: join(WASMEVAL_SCREENSHOTS ?? "", `${name}-${colorScheme}.png`) });
    }
  }
});
