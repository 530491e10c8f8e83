// Prints how many cases the last run saved as passed.
const Database = require("better-sqlite3");

const query = `SELECT count(*) FROM (
  SELECT 1 FROM scores JOIN results ON results.id = result_id JOIN evals ON evals.id = eval_id
  WHERE run_id = (SELECT max(id) FROM runs) GROUP BY result_id HAVING sum(score) = 3)`;
console.log(new Database("node_modules/.evalite/cache.sqlite").prepare(query).pluck().get());
