export default {
  test: { maxConcurrency: Number(process.env.CONCURRENCY), testTimeout: 600_000, pool: "threads", isolate: false },
};
