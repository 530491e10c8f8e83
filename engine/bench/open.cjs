// node open.cjs URL TEXT prints the milliseconds from opening a page until it shows the text.
const { execFileSync } = require("node:child_process");
const { chromium } = require("../../.ci/tools/node_modules/playwright-core");

async function main([url, text]) {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const page = await browser.newPage();
  const started = performance.now();
  await page.goto(url, { waitUntil: "commit" });
  await page.waitForFunction((wanted) => document.body?.innerText.includes(wanted), text);
  console.log(Math.round(performance.now() - started));
  await browser.close();
}

void main(process.argv.slice(2));
