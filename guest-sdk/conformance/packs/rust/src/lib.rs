//! This pack is the Rust side of ../../../scenarios.yaml.

mod judges;
mod limits;
mod sandbox;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasmeval::prelude::*;
use wasmeval::report::{self, AttemptResult, Counts, Format, Reporter};

wasmeval::evals!(define);

fn define(pack: &mut Pack) -> Result {
    define_matchers(pack);
    define_scopes(pack);
    define_conversations(pack);
    define_endings(pack);
    judges::define(pack);
    sandbox::define(pack);
    limits::define(pack);
    define_data(pack)
}

#[derive(Serialize, Deserialize)]
struct Person {
    name: String,
    age: u32,
}

fn person(name: &str, age: u32) -> Person {
    let name = name.to_owned();
    Person { name, age }
}

fn person_schema() -> Value {
    json!({ "type": "object", "required": ["name", "age"] })
}

fn half() -> Matcher<'static> {
    custom("half", |_: String| Score {
        value: 0.5,
        detail: Some("halfway".into()),
        expected: None,
    })
}

fn both(t: &Attempt, good: impl Serialize, bad: impl Serialize, matcher: Matcher) {
    t.check(good, matcher.clone());
    t.check(bad, matcher);
}

fn define_matchers(pack: &mut Pack) {
    pack.add("core/matchers", |t| {
        let ada = person("Ada", 36);
        let short = satisfies("short", |text: String| text.len() < 3);
        both(t, "a cat", "a dog", includes("cat"));
        both(t, "a CAT", "a dog", includes(regex("(?i)cat")));
        both(t, "a dog", "a cat", excludes("cat"));
        both(
            t,
            "f() // eval",
            "eval()",
            excludes("eval").strip_comments(),
        );
        both(
            t,
            &ada,
            person("Ada", 37),
            equals(json!({ "age": 36.0, "name": "Ada" })),
        );
        both(t, "2024", "soon", matches(r"^\d+$"));
        both(
            t,
            &ada,
            json!({ "name": "Ada" }),
            json_schema(person_schema()),
        );
        both(t, "kitty", "kxxxx", similarity("kitts"));
        both(t, 3.1, 4, close_to(3.0, 0.5));
        both(t, 0, None::<u8>, is_defined());
        both(t, true, 1, is_true("on"));
        both(t, false, 0, is_false("off"));
        both(
            t,
            wasmeval::Output::default(),
            json!({ "exitCode": 1 }),
            command_succeeded(),
        );
        both(t, 4, 5, satisfies("even", |n: i64| n % 2 == 0));
        both(t, "a dog", "a cat", not(includes("cat")));
        both(t, "ab", "abc", all([includes("a"), short]));
        both(t, "b", "c", any([includes("a"), includes("b")]));
        Ok(())
    });

    pack.add("core/values", |t| {
        t.check(f64::NAN, equals(f64::NAN));
        t.check(f64::NAN, equals(()));
        t.check(f64::INFINITY, equals(f64::NEG_INFINITY));
        t.check(json!({ "$file": "a" }), equals(json!({ "$file": "a" })));
        t.check(json!({ "$number": "NaN" }), equals(f64::NAN));
        let awkward = "\"é\\\n\t\x01 😀";
        t.check(t.send(awkward)?.message, equals(awkward));
        t.check(t.reply()?, includes("é\\\n"));
        Ok(())
    });

    pack.add("core/grades", |t| {
        t.check("", half());
        t.check("", half()).gate();
        t.check("", half()).soft();
        t.check("", half()).at_least(0.75);
        t.check("", half()).gate().at_least(0.25);
        t.check("", half().gate());
        t.check("", half().soft());
        t.check("", half().at_least(0.75));
        t.check("", half().gate().at_least(0.25));
        t.check("kitty", similarity("kitts").gate());
        t.check("kitty", not(similarity("kitts").at_least(0.9)));
        Ok(())
    });

    pack.add("core/groups", |t| {
        let turn = t.send("hello")?;
        t.group("outer", || {
            turn.succeeded(); // located
            t.group("inner", || t.check(1, equals(1))); // located
            t.used_no_tools(); // located
        });
        t.require(1, equals(1)) // located
    });
}

fn define_scopes(pack: &mut Pack) {
    pack.add("core/scopes", |t| {
        let (plain, busy) = (t.send("hello")?, t.send("tools")?);
        for turn in [&busy, &plain] {
            turn.message_includes("done");
            turn.message_includes(regex("^All"));
            turn.called_tool("file_read");
            turn.called_subagent("researcher");
            turn.loaded_skill("pdf");
            turn.tool_order(["Read", "shell"]);
            turn.event("thinking");
            turn.event_order(["thinking", "message"]);
            turn.events_satisfy("thinks", |events| events[0].kind == "thinking");
        }
        for turn in [&plain, &busy] {
            turn.not_called_tool("shell");
            turn.used_no_tools();
            turn.max_tool_calls(2);
            turn.no_failed_actions();
            turn.not_event("thinking");
            turn.max_tokens(149);
            turn.max_cost(0.001);
        }
        t.max_duration(Duration::from_secs(3600));
        t.max_duration(Duration::from_nanos(1));
        Ok(())
    });

    pack.add("core/calls", |t| {
        let input = |pattern| Match::new().input(pattern);
        let (many, few) = (
            predicate("many", |n: u32| n > 5),
            predicate("few", |n: u32| n < 5),
        );
        t.called_tool_with(
            "Read",
            input(json!({ "path": "a.txt", "tags": ["x"] })).times(1),
        );
        t.called_tool_with("Read", Match::new().times(2));
        t.called_tool_with("Read", input(json!({ "path": regex(r"\.txt$") })));
        t.called_tool_with("Read", input(json!({ "lines": many })));
        t.called_tool_with("Read", input(json!({ "lines": few })));
        t.called_tool_with("shell", Match::new().status(Status::Failed));
        t.not_called_tool_with("shell", Match::new().status(Status::Completed));
        t.called_subagent_with("researcher", Match::new().remote_url(regex("agents")));
        t.called_subagent_with("researcher", Match::new().remote_url("agents"));
        t.event_times("action.called", 3);
        t.event_times("action.called", 0);
        t.send("tools").map(drop)
    });

    pack.add("core/reading", |t| {
        let turn = t.send("tools")?;
        let call = &turn.tool_calls()?[0];
        t.check(
            (
                &call.name,
                &call.original_name,
                &call.input["lines"],
                &call.output,
                call.status,
            ),
            equals(("file_read", "Read", 10, "text", "completed")),
        );
        t.check(
            (
                turn.events()?.len(),
                &t.events()?[0].role,
                turn.status,
                t.reply()?,
                t.session_id()?,
            ),
            equals((10, "user", "completed", "All done", "s-1")),
        );
        t.send("hello")?;
        let (one, all) = (turn.usage()?.unwrap(), t.usage()?.unwrap());
        t.check(
            (one.input_tokens, all.input_tokens, all.cost_usd),
            equals((100, 101, 0.01)),
        );
        t.check(
            (&t.model, &t.reasoning_effort, &t.flags["tone"]),
            equals(["m1", "low", "dry"]),
        );
        Ok(())
    });
}

fn define_conversations(pack: &mut Pack) {
    pack.add("core/statuses", |t| {
        t.send("hello")?.succeeded();
        t.parked();
        t.new_session().send("fail")?.succeeded();
        t.send("approve")?.succeeded();
        t.parked();
        Ok(())
    });

    pack.add("core/human", |t| {
        t.send("approve")?;
        t.check(
            t.respond(["yes", "later"])?.message,
            equals("r1 chose yes; r2 said later"),
        );
        t.send("approve")?;
        let filter = InputFilter::new().action("pay").option_ids(["yes"]);
        let pay = t.require_input_request(filter.input(json!({ "amount": 5 })))?;
        let mail = t.require_input_request(InputFilter::new().prompt(regex("^Mail")))?;
        t.check([&pay.prompt, &pay.options[1].id], equals(["Pay?", "no"]));
        let turn = t.respond([mail.say("yes"), pay.choose("no")])?;
        t.check(turn.message, equals("r2 said yes; r1 chose no"));
        t.send("approve")?;
        t.check(
            t.respond_all("no")?.message,
            equals("r1 chose no; r2 chose no"),
        );
        Ok(())
    });

    pack.add("core/ambiguous-request", |t| {
        t.send("approve")?;
        t.require_input_request(InputFilter::new()).map(drop) // located
    });

    pack.add("core/sessions", |t| {
        let other = t.new_session();
        // The agent answers neither until it has heard both.
        for pending in [t.start("meet")?, other.start("meet")?] {
            pending.wait()?;
        }
        other.send("tools")?;
        t.check(t.reply()?, equals("met"));
        t.used_no_tools();
        other.called_tool("shell");
        Ok(())
    });

    pack.add("core/files", |t| {
        let turn = t.send_file("data/note.txt", "look")?;
        t.check(turn.message, equals("note.txt: a note\n"));
        Ok(())
    });

    pack.add("core/output", |t| {
        let turn = t.send(Prompt::new("extract").schema(person_schema()))?;
        turn.output_equals(person("Ada", 36));
        turn.output_equals(person("Bob", 36));
        turn.output_matches(satisfies("matches(schema)", |found: Person| {
            found.age == 36
        }));
        t.check(turn.data::<Person>()?, json_schema(person_schema()));
        t.check(t.send("extract")?.data::<Value>()?, is_defined());
        Ok(())
    });
}

fn define_endings(pack: &mut Pack) {
    pack.add("core/implicit", |t| t.send("fail").map(drop));

    pack.add("core/require", |t| {
        t.require("kitty", similarity("kitts"))?;
        t.require("a dog", includes("cat"))?;
        t.require(1, equals(1))
    });

    pack.add("core/skip", |t| t.skip("not today"));

    pack.add("core/skip-after-miss", |t| {
        t.check(1, equals(2));
        t.skip("not today")
    });

    pack.add("core/expect-ok", |t| {
        t.send("fail")?.expect_ok().map(drop) // located
    });

    pack.add("core/agent-error", |t| t.send("refuse").map(drop));

    pack.add("core/bad-score", |t| {
        t.check("", custom("odd", |_: String| f64::NAN)).soft();
        Ok(())
    });

    pack.add("core/crash", |t| {
        t.send("tools")?
            .events_satisfy("any", |events| !events.is_empty()); // located
        t.log("test");
        panic!("boom") // located
    })
    .setup(|t| {
        t.log("setup");
        t.cleanup(|t| {
            t.log("cleanup");
            Ok(())
        });
        Ok(())
    });

    pack.add("rust/question-mark", |t| {
        let number: u32 = t.send("hello")?.message.parse()?; // located
        t.require(number, is_defined())
    });

    pack.rows("rust/lines", "fixture/kept.txt", |t, line: String| {
        let found = (assets::read_dir("fixture")?, line);
        t.require(found, equals((["kept.txt", "skipped"], "uploaded")))
    })
    .format("text");

    pack.add("rust/overflow", |t| {
        t.require(u32::MAX + t.attempt, equals(0)) // located
    });

    pack.add("rust/values", |t| {
        let set = |items: Vec<u32>| std::collections::HashSet::<u32>::from_iter(items);
        t.check(b"secret\xff".to_vec(), excludes("secret"));
        t.check(vec![1u8, 2], equals([1, 2]));
        t.require(set((0..50).collect()), equals(set((0..50).rev().collect())))
    });

    pack.add("rust/ignored-require", |t| {
        let _ = t.require(1, equals(2));
        Ok(())
    });
}

#[derive(Deserialize)]
struct Sum {
    a: u32,
    b: u32,
    sum: u32,
}

#[derive(Deserialize)]
struct Loaded {
    name: String,
    sizes: Vec<u32>,
}

struct Tally(Vec<String>);

impl Reporter for Tally {
    fn start(&mut self, eval_ids: Vec<String>, _: Vec<String>) -> Result {
        self.0 = eval_ids;
        Ok(())
    }

    fn result(&mut self, result: AttemptResult) -> Result {
        self.0
            .push(format!("{} {}", result.outcome, result.assertions[0].name));
        Ok(())
    }

    fn complete(&mut self, counts: Counts) -> Result {
        report::write("tally.txt", &self.0.join("\n"))?;
        report::append("tally.txt", &format!("\n{} passed", counts.passed))
    }
}

fn define_data(pack: &mut Pack) -> Result {
    let tally = pack.reporter(Tally(Vec::new()));
    let junit = pack.report(Format::Junit, "rows.xml");
    pack.rows("rows", "data/sums.csv", |t, row: Sum| {
        t.require(row.a + row.b, equals(row.sum))
    })
    .report_to(tally)
    .report_to(junit);

    let Loaded { name, sizes } = assets::load("data/person.yaml")?;
    pack.each("cases", sizes, |t, size| t.require(size, equals(1)));

    pack.add("options", move |t| {
        let note = assets::read_to_string("data/note.txt")?;
        let missing = assets::read("data/missing.txt").is_err();
        t.require((&name, note, missing), equals(("Ada", "a note\n", true)))
    })
    .description("options")
    .tags(["a", "b"])
    .metadata(json!({ "level": 2 }))
    .timeout(Duration::from_secs(60));

    pack.add("choices", |_| Ok(()))
        .use_agent("fast")
        .use_judge("harsh")
        .needs(["network"]);
    Ok(())
}
