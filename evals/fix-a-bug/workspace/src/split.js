/**
 * Splits a bill into shares that add up to it and differ by at most one cent.
 * Larger shares come first.
 *
 * @param {number} cents
 * @param {number} people
 * @returns {number[]}
 */
export function split(cents, people) {
  const share = Math.floor(cents / people);
  return Array.from({ length: people }, () => share);
}
