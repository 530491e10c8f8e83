//! These evals pass with `--agent echo`, which replies with the prompt.

use serde::Deserialize;
use wasmeval::prelude::*;

wasmeval::evals!(define);

#[derive(Deserialize)]
struct Capital {
    country: String,
    city: String,
}

fn define(pack: &mut Pack) -> Result {
    pack.add("greeting", |t| {
        let turn = t.send("Reply with the word hello.")?;
        turn.succeeded();
        turn.used_no_tools();
        t.check(&turn.message, matches(r"(?i)\bhello\b"));
        Ok(())
    })
    .description("Follows a simple instruction")
    .tags(["smoke"]);

    pack.rows("capitals", "capitals.jsonl", |t, row: Capital| {
        let Capital { country, city } = row;
        let turn = t.send(format!(
            "Is {city} the capital of {country}? Name the city in your answer."
        ))?;
        turn.succeeded();
        t.check(&turn.message, includes(city));
        let is_brief = satisfies("is brief", |reply: String| reply.len() < 200);
        t.check(&turn.message, is_brief.soft());
        Ok(())
    });
    Ok(())
}
