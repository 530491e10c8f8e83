// Prints the shares for each bill. The eval compares them, outside the sandbox,
// so the code under test can neither see the answers nor pass by exiting.
import { split } from "/workspace/src/split.js";

/** @type {[number, number][]} */
const bills = JSON.parse(process.argv[2]);
console.log(JSON.stringify(bills.map(([cents, people]) => split(cents, people))));
