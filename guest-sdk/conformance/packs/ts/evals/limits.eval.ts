import { scenario } from "../scenario.ts";

const endless = (n: number): number => endless(n + 1) + 1;

function spin(): void {
  for (;;);
}

export default [
  scenario("limits/loop", spin),

  scenario("limits/stubborn-loop", () => {
    for (;;) {
      try {
        spin();
      } catch {
        continue;
      }
    }
  }),

  scenario("limits/recursion", () => endless(0)),

  scenario("limits/memory", () => {
    for (const hoard: Uint8Array[] = []; ; ) hoard.push(new Uint8Array(1 << 20));
  }),

  scenario("limits/log-flood", (t) => {
    for (const line = "x".repeat(100); ; ) t.log(line);
  }),
];
