import { currentGroup, resumeGroup, type Group } from "./groups";
import { native } from "./native";
import { callable } from "./validate";

interface Timer {
  id: number;
  due: number;
  period: number | undefined;
  group: Group;
  run(): void;
}

/** Latest first, so that the next to fire is popped. */
const timers: Timer[] = [];
let now = 0;
let lastId = 0;

function insert(timer: Timer): void {
  let low = 0;
  for (let high = timers.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (timers[middle]!.due > timer.due) low = middle + 1;
    else high = middle;
  }
  timers.splice(low, 0, timer);
}

export function addTimer(callback: (...args: unknown[]) => void, delay: unknown, args: unknown[], repeats: boolean): number {
  callable(callback, "a timer's callback");
  // As in Node, a delay that is missing or out of range is one millisecond.
  const given = Math.ceil(Number(delay));
  const wait = given >= 1 && given < 2 ** 31 ? given : 1;
  insert({ id: ++lastId, due: now + wait, period: repeats ? wait : undefined, group: currentGroup, run: () => callback(...args) });
  return lastId;
}

export function clearTimer(id: unknown): void {
  const index = timers.findIndex((timer) => timer.id === id);
  if (index >= 0) timers.splice(index, 1);
}

function isTimeout(timer: Timer): boolean {
  return timer.period === undefined;
}

export function hasTimeout(): boolean {
  return timers.some(isTimeout);
}

export function clearIntervals(): void {
  for (const timer of timers.filter((each) => !isTimeout(each))) clearTimer(timer.id);
}

/** Jumps the clock to the next timer and runs it. Returns false if there is none. */
export function fireTimer(): boolean {
  const timer = timers.pop();
  if (!timer) return false;
  if (timer.due > now) native.sleep(timer.due - now);
  now = timer.due;
  if (timer.period !== undefined) insert({ ...timer, due: now + timer.period });
  resumeGroup(timer.group);
  timer.run();
  return true;
}
