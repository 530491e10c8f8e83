import type { DataFormat } from "wasmeval";
import { call } from "../host";
import { assetPath } from "../paths";

function parse<T>(path: string, format: DataFormat): T {
  return call<{ value: T }>("asset", { op: "parse", path: assetPath(path), format }).value;
}

export async function loadJson<T>(path: string): Promise<T> {
  return parse(path, "json");
}

export async function loadJsonl<Row>(path: string): Promise<Row[]> {
  return parse(path, "jsonl");
}

export async function loadYaml<T>(path: string): Promise<T> {
  return parse(path, "yaml");
}

export async function loadCsv<Row>(path: string): Promise<Row[]> {
  return parse(path, "csv");
}

export async function loadTsv<Row>(path: string): Promise<Row[]> {
  return parse(path, "tsv");
}

export async function loadText(path: string): Promise<string> {
  return call<{ content?: string }>("asset", { op: "read", path: assetPath(path) }).content ?? "";
}
