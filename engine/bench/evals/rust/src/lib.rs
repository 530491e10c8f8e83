//! The benchmark's workload in Rust.

use wasmeval::prelude::*;

wasmeval::evals!(define);

#[derive(serde::Deserialize)]
struct Row {
    prompt: String,
    answer: String,
}

fn define(pack: &mut Pack) -> Result {
    pack.rows("case", "cases.jsonl", |t, row: Row| {
        let turn = t.send(row.prompt)?;
        t.check(&turn.message, includes(row.answer));
        t.check(&turn.message, matches(r"is \d+\."));
        t.check(&turn.message, excludes("sorry"));
        Ok(())
    });
    Ok(())
}
