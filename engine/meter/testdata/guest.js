// A real JavaScript workload for the meter's tests and benchmarks.
// oxlint-disable no-unused-vars -- those tests call these functions by name.
function work(rounds) {
  let sum = 0;
  for (let round = 0; round < rounds; round++) {
    const made = Array.from({ length: 100 }, (_, id) => ({
      id,
      text: `the answer to ${id} is ${((id + round) * 7919) % 1009}.5`,
      score: Math.sqrt(id) * 1.5,
    }));
    const rows = JSON.parse(JSON.stringify(made)).sort((a, b) => (a.text < b.text ? -1 : 1));
    for (const row of rows) {
      const numbers = row.text.match(/-?\d[\d,]*(\.\d+)?/g).join();
      for (let i = 0; i < numbers.length; i++) sum = (sum * 31 + numbers.charCodeAt(i)) | 0;
    }
    sum ^= fibonacci(16);
  }
  return sum;
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function recurse(depth) {
  return depth === 0 ? 0 : recurse(depth - 1) + 1;
}
