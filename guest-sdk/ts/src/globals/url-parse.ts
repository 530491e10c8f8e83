// The parser of https://url.spec.whatwg.org, without Windows drive letters.
// oxlint-disable no-control-regex

import { percentEncode } from "./percent";
import { parseHost } from "./url-host";

export interface Parts {
  scheme: string;
  username: string;
  password: string;
  host: string | undefined;
  port: string;
  /** Starts with "/" unless it is empty or opaque, as in mailto:someone. */
  path: string;
  opaque: boolean;
  query: string | undefined;
  fragment: string | undefined;
}

export const defaultPorts = new Map([["http", "80"], ["https", "443"], ["ws", "80"], ["wss", "443"], ["ftp", "21"], ["file", ""]]);

export const encodeUser = (text: string): string => percentEncode(text, /[^!-~]+|["#<>?`{}/:;=@[\\\]^|]/g);
export const encodeFragment = (text: string): string => percentEncode(text, /[^!-~]+|["<>`]/g);

export function encodeQuery(text: string, scheme: string): string {
  return percentEncode(text, defaultPorts.has(scheme) ? /[^!-~]+|["#<>']/g : /[^!-~]+|["#<>]/g);
}

export function normalizePath(path: string, scheme: string): string {
  const special = defaultPorts.has(scheme);
  if (path === "") return special ? "/" : "";
  const given = (special ? path.replaceAll("\\", "/") : path).replace(/^\//, "").split("/");
  const kept: string[] = [];
  given.forEach((segment, index) => {
    const dots = segment.replace(/%2e/gi, ".");
    if (dots === "..") kept.pop();
    if (dots !== "." && dots !== "..") kept.push(percentEncode(segment, /[^!-~]+|["#<>?`{}]/g));
    else if (index === given.length - 1) kept.push("");
  });
  return `/${kept.join("/")}`;
}

export function parsePort(text: string, scheme: string): string | undefined {
  if (!/^\d*$/.test(text) || Number(text) > 65535) return undefined;
  const port = text && String(Number(text));
  return port === defaultPorts.get(scheme) ? "" : port;
}

export function parseHostAndPort(text: string, scheme: string): { host: string; port: string } | undefined {
  if (scheme === "file") {
    const host = text && parseHost(text, true);
    return host === undefined ? undefined : { host: host === "localhost" ? "" : host, port: "" };
  }
  const [, name = "", digits] = /^(\[[^\]]*\][^:]*|[^:]*)(?::(.*))?$/s.exec(text)!;
  const host = parseHost(name, defaultPorts.has(scheme));
  const port = parsePort(digits ?? "", scheme);
  return host === undefined || port === undefined || (host === "" && digits !== undefined) ? undefined : { host, port };
}

function withAuthority(parts: Parts, text: string): Parts | undefined {
  const [, authority = "", path = ""] = /^([^/]*)(.*)$/s.exec(text)!;
  const at = parts.scheme === "file" ? -1 : authority.lastIndexOf("@");
  const place = parseHostAndPort(authority.slice(at + 1), parts.scheme);
  if (!place || (at >= 0 && place.host === "")) return undefined;
  const [username = "", ...password] = authority.slice(0, Math.max(at, 0)).split(":");
  return { ...parts, ...place, username: encodeUser(username), password: encodeUser(password.join(":")), path: normalizePath(path, parts.scheme) };
}

export function parseURL(input: string, base: Parts | undefined): Parts | undefined {
  const cleaned = input.toWellFormed().replace(/^[\0- ]+|[\0- ]+$|[\t\n\r]/g, "");
  const [, givenScheme, body = "", query, fragment] = /^(?:([a-z][a-z\d+.-]*):)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is.exec(cleaned)!;
  const scheme = givenScheme?.toLowerCase() ?? base?.scheme;
  if (scheme === undefined) return undefined;
  const special = defaultPorts.has(scheme);
  const rest = special ? body.replaceAll("\\", "/") : body;
  const ending = { query: query && encodeQuery(query, scheme), fragment: fragment && encodeFragment(fragment) };
  const blank: Parts = { scheme, username: "", password: "", host: undefined, port: "", path: "", opaque: false, ...ending };
  const from = givenScheme === undefined || (special && scheme === base?.scheme) ? base : undefined;

  if (from?.opaque) return cleaned.startsWith("#") ? { ...from, fragment: ending.fragment } : undefined;
  if (special && scheme !== "file" && (!from || rest.startsWith("//"))) return withAuthority(blank, rest.replace(/^\/+/, ""));
  if (rest.startsWith("//")) return withAuthority(blank, rest.slice(2));
  if (from && rest === "") return { ...from, ...ending, query: ending.query ?? from.query };
  if (from) return { ...from, ...ending, path: normalizePath(rest.startsWith("/") ? rest : from.path.replace(/[^/]*$/, "") + rest, scheme) };
  if (special || rest.startsWith("/")) return { ...blank, host: special ? "" : undefined, path: normalizePath(rest, scheme) };
  return { ...blank, opaque: true, path: percentEncode(rest, /[^ -~]+/g) };
}
