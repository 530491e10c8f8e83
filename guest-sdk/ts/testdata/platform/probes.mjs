// Node and a pack both run these probes, on seeded inputs, and must agree.

import path from "node:path";

let state;
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
const pick = (choices) => choices[below(choices.length)];
const some = (choices, most) => Array.from({ length: below(most + 1) }, () => pick(choices));

function probe(count, makeInput, run) {
  state = 1;
  return Array.from({ length: count }, () => {
    const input = makeInput();
    try {
      return `${JSON.stringify(input)} → ${JSON.stringify(run(...input))}`;
    } catch (error) {
      return `${JSON.stringify(input)} throws ${error.name}`;
    }
  });
}

const hosts = [
  "example.com", "EXAMPLE.com.", "a_b", "bücher.de", "日本語.jp", "ex%41mple.com", "localhost", "", "a b", "a<b", "%zz", "1.2.3.4", "0x7f.1", "1.2.3.256", "a.1",
  "010.1", "[::1]", "[1:0:0:2:0:0:0:3]", "[::FFFF:1.2.3.4]", "[1:2:3:4:5:6:7::]", "[::]", "[1::2::3]", "[1:2]", "[::1",
];
const pathText = () => some(["/", "/", "a", "b c", "/../", "/./", "/%2E%2e/", "é", "%41", "{", ";x=1"], 5).join("");
const tail = () => pick(["", "", "?", "?a=1&b='é \""]) + pick(["", "", "#", "#x y`"]);
const address = () =>
  pick(["http:", "HTTPS:", " ws:", "custom:"]) + pick(["//", "//", "//", "/", "", "///"]) + pick(["", "", "u@", "u:p@", "a@b:c:@"]) +
  pick(hosts) + pick(["", "", ":", ":80", ":0443", ":65536", ":x"]) + pick(["", "/", "/" + pathText() + "z", "\\w"]) + tail();
const describe = (url) => ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"].map((key) => url[key]);
const filePath = () => some(["/", "/", ".", "..", "a", "b.c", ".d"], 5).join("");
const bytes = () => some([0x41, 0x25, 0x80, 0xa0, 0xbb, 0xbf, 0xc2, 0xe0, 0xe2, 0xed, 0xef, 0xf0, 0xf4, 0xff], 6);
const text = () => some(["a", " ", "+", "&", "=", "%", "%41", "%e9", "é", "😀", "~"], 6).join("");

function cyclic() {
  const shared = { at: new Date(5) };
  const value = { shared, again: shared, map: new Map([[shared, new Set([1n])]]), bytes: Uint16Array.of(1, 2), pattern: /a/g, error: new RangeError("x", { cause: 1 }) };
  const copy = structuredClone(Object.assign(value, { self: value }));
  return [
    copy !== value, copy.self === copy, copy.shared === copy.again, copy.shared !== shared, copy.shared.at, copy.map.get(copy.shared).has(1n),
    [...copy.bytes], String(copy.pattern), String(copy.error), copy.error.cause,
  ];
}

export default {
  URL: () => probe(400, () => [address()], (input) => describe(new URL(input))),
  "relative URL": () => probe(150, () => [pick(["", "x", "/", "//h/", "http:", "../", "mailto:"]) + pathText() + "z" + tail(), pick(["http://u@a/b/c?q#f", "file:///a/b", "custom://h/a"])],
    (input, base) => new URL(input, base).href),
  "URL setters": () => probe(100, () => [
    ...pick([["protocol", "https"], ["protocol", "custom"], ["username", "a b"], ["password", ":"], ["host", "h:81"], ["host", "h"], ["hostname", "H"], ["port", "80"],
      ["port", ""], ["port", "x"], ["pathname", "a/../?"], ["search", "?a b"], ["search", ""], ["hash", "é"], ["href", "no"]]),
    pick(["http://a:443/b?c#d", "custom://a/b", "mailto:a"]),
  ], (key, value, input) => Object.assign(new URL(input), { [key]: value }).href),
  URLSearchParams: () => probe(100, () => [text().replace(/%e9|%(?!41)/g, "%ff").replace(/é|😀/g, encodeURI), text(), text()], (query, name, value) => {
    const url = new URL(`http://a/?${query}`);
    const params = url.searchParams;
    const before = [...params];
    params.append(name, value);
    params.set("a", value);
    params.sort();
    const href = url.href;
    url.search = "z=1";
    return [before, href, params.get("z"), params.has(name), String(new URLSearchParams({ [name]: value }))];
  }),
  "node:path": () => probe(300, () => [filePath(), filePath()], (a, b) => [
    path.normalize(a), path.join(a, b), path.resolve("/", a, b), path.relative(`/${a}`, `/${b}`), path.basename(a), path.extname(a), path.isAbsolute(a),
    path.dirname(path.normalize(a)), path.format(path.parse(path.normalize(a))),
  ]),
  TextDecoder: () => probe(300, () => [bytes(), bytes()], (first, second) => {
    const decoder = new TextDecoder();
    return [decoder.decode(Uint8Array.from(first), { stream: true }) + decoder.decode(Uint8Array.from(second)), Buffer.from(first).toString()];
  }),
  "fatal TextDecoder": () => probe(50, () => [bytes().slice(0, 2)], (input) => new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.from(input))),
  TextEncoder: () => probe(100, () => [text() + pick(["", "\ud83d"])], (input) => [
    [...new TextEncoder().encode(input)], new TextEncoder().encodeInto(input, new Uint8Array(5)),
    ...["hex", "base64", "base64url"].map((encoding) => [Buffer.from(input).toString(encoding), Buffer.from(Buffer.from(input).toString(encoding), encoding).toString()]),
  ]),
  "numbers in JSON": () => ["0", "7", "007", "-3", "999999999999999", "9007199254740993", "123456789012345678901234567890", "1e3", "12.5", "4 "]
    .flatMap((digits) => probe(1, () => [digits], (number) => [JSON.parse(`[${number},${number}]`), JSON.parse(`{"n":${number}}`), JSON.parse(number)])),
  structuredClone: () => [...probe(1, () => [], cyclic), ...[() => {}, Symbol(), Promise.resolve()].flatMap((value) => probe(1, () => [], () => structuredClone([value])))],
};
