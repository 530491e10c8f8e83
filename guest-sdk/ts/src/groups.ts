import { isThenable } from "./validate";

export interface Group {
  titles: string[];
  /** The titles, as a member of a request. */
  member: string;
  parent: Group | undefined;
  /** The groups that are running directly inside this one. */
  open: Group[];
  closed: boolean;
}

const root: Group = { titles: [], member: "", parent: undefined, open: [], closed: false };

/** The group of the code that is running. */
export let currentGroup = root;

/**
 * Restores the group when code that was waiting goes on. What a group awaits may
 * have been started outside it, so a lone open group is entered too.
 */
export function resumeGroup(group: Group): void {
  while (group.closed) group = group.parent!;
  while (group.open.length === 1) group = group.open[0]!;
  currentGroup = group;
}

export function unfinishedGroup(): string | undefined {
  return root.open[0]?.titles[0];
}

export function runGroup<T>(title: string, body: () => T | PromiseLike<T>): Promise<T> {
  const parent = currentGroup;
  const titles = [...parent.titles, title];
  const group: Group = { titles, member: `,"group":${JSON.stringify(titles)}`, parent, open: [], closed: false };
  const close = (): void => {
    group.closed = true;
    parent.open.splice(parent.open.indexOf(group), 1);
    currentGroup = parent;
  };
  parent.open.push(group);
  // Queued before the body runs, so that it comes before the body's first continuation.
  queueMicrotask(() => group.closed || resumeGroup(group));
  currentGroup = group;
  let result: T | PromiseLike<T>;
  try {
    result = body();
  } catch (error) {
    close();
    return Promise.reject(error);
  }
  currentGroup = parent;
  if (isThenable(result)) return Promise.resolve<T>(result).finally(close);
  close();
  return Promise.resolve(result);
}
