import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { getEnv, stripComments } from "niceeval";
import { loadCsv, loadJson, loadJsonl, loadText, loadTsv, loadYaml } from "niceeval/loaders";
import imported from "../data/rows.json";
import { errs, gives } from "../scenario";

const atTopLevel = await loadJson("data/rows.json");
class Session {}
const rows = [{ a: "1" }];

export default [
  gives("the host's variables are hidden", [{}, undefined], () => [process.env, getEnv("HOST_CANARY")]),
  gives("every format loads", [rows, rows, rows, rows, rows, rows, "a\n1\n"], async () => [
    imported, atTopLevel, await loadJsonl("./data/rows.jsonl"), await loadYaml("data/rows.yaml"),
    await loadCsv("data/rows.csv"), await loadTsv("data/rows.csv"), await loadText("data/rows.csv"),
  ]),
  gives("node:fs reads assets", ["one\n", "one\n", "6f6e650a", "one\n", ["one.txt"], 4, true, false], async () => [
    readFileSync(path.join(import.meta.dirname, "..", "data", "more", "one.txt"), "utf8"),
    readFileSync(new URL("../data/more/one.txt", import.meta.url)).toString(),
    readFileSync("data/more/one.txt", { encoding: "hex" }),
    await readFile(path.resolve(path.dirname(fileURLToPath(import.meta.url)), "../data/more/one.txt"), "utf-8"),
    readdirSync("data/more"), statSync("data/more/one.txt").size, existsSync("data"), existsSync("absent"),
  ]),
  gives("a missing asset can be caught", "ENOENT", () => readFile("absent.txt").catch((error) => error.code)),
  errs("a file that was not packed says how to add it", "pack.yaml", () => readFileSync(["data", "unnamed.txt"].reduce((a, b) => a + String.fromCharCode(47) + b))),
  errs("a test cannot write files", "only a reporter", () => writeFileSync("a.txt", "")),
  errs("there is no fetch", "t.send", () => fetch("/")),
  gives("ASCII sorts as in English", ["_a", "-a", "10", "9", "a", "A", "a b", "ab", "aB", "Ab", "b", "C"], () =>
    ["C", "b", "Ab", "aB", "ab", "a b", "A", "a", "9", "10", "-a", "_a"].sort((a, b) => a.localeCompare(b))),
  errs("there is no Intl", "locale", () => new Intl.NumberFormat("de")),
  ...Object.entries({
    number: () => (1234.5).toLocaleString("de"),
    array: () => [1234.5].toLocaleString(),
    date: () => new Date(0).toLocaleDateString(),
    comparison: () => "ä".localeCompare("B"),
    collation: () => "a".localeCompare("B", "en", { numeric: true }),
    case: () => "I".toLocaleLowerCase("tr"),
  }).map(([name, attempt]) => errs(`a locale's ${name} throws`, "locale data", attempt)),
  gives("bundling keeps names", "Session", () => Session.name),
  gives("stripComments strips both kinds", "a  c \nd", () => stripComments("a /* b */ c // e\nd")),
];
