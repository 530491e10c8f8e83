use std::time::Duration;

use wasmeval::SourceFilter;
use wasmeval::prelude::*;

pub fn define(pack: &mut Pack) {
    pack.add("sandbox/commands", |t| {
        let sandbox = t.sandbox();
        t.check(
            sandbox.run("cat", &["seed.txt"])?.stdout,
            equals("seeded\n"),
        );
        let echo = Command::shell("echo $A $PWD").env("A", "b").dir("/tmp");
        t.check(sandbox.execute(echo)?.stdout, equals("b /tmp\n"));
        let failed = sandbox.shell("echo no >&2; exit 3")?;
        t.check(
            (failed.stderr, failed.exit_code, sandbox.workdir()?),
            equals(("no\n", 3, "/workspace")),
        );
        let sleep = Command::new("sleep", &["60"]).timeout(Duration::from_millis(50));
        t.check(sandbox.execute(sleep)?.timed_out, is_true("stopped"));
        t.check(sandbox.run("true", &[])?, command_succeeded());
        Ok(())
    });

    pack.add("sandbox/files", |t| {
        let sandbox = t.sandbox();
        sandbox.write_files([("src/a.ts", "one")])?;
        sandbox.write("b.bin", [0, 255])?;
        sandbox.upload_dir("fixture", "copy", &["skipped"])?;
        let text = sandbox.read_to_string("src/a.ts")?;
        let missing = sandbox.read_to_string("missing").is_err();
        t.check(
            (text, sandbox.read("b.bin")?[1], missing),
            equals(("one", 255, true)),
        );
        let kept = sandbox.file_exists("copy/kept.txt")?;
        let gone = sandbox.file_exists("copy/skipped/gone.txt")?;
        t.check([kept, gone], equals([true, false]));
        let sources = sandbox.source_files(SourceFilter {
            extensions: Some(&["ts"]),
            ..SourceFilter::default()
        })?;
        t.check(
            &sources[0],
            equals(json!({ "path": "src/a.ts", "content": "one" })),
        );
        Ok(())
    });

    pack.add("sandbox/changes", |t| {
        let sandbox = t.sandbox();
        sandbox.require_file("old.txt", equals("old"))?;
        sandbox.check_file("new.txt", includes("hello"));
        sandbox.check_file(
            "new.txt",
            satisfies("greets", |text: String| text == "hello"),
        );
        sandbox.check_file("old.txt", excludes("hello"));
        t.send("tools")?;
        sandbox.shell("printf hello > new.txt; rm old.txt")?;
        t.check(&sandbox.diff()?.changed["new.txt"], equals("hello"));
        sandbox.file_changed("new.txt");
        sandbox.file_changed("seed.txt");
        sandbox.file_deleted("old.txt");
        sandbox.file_deleted("seed.txt");
        sandbox.not_in_diff("secret");
        sandbox.not_in_diff("hel+o");
        sandbox.no_failed_shell_commands();
        t.judge().on_file("new.txt").closed_qa("Greets");
        Ok(())
    })
    .setup(|t| {
        t.cleanup(|t| {
            t.log(t.sandbox().shell("rm new.txt && echo cleaned")?.stdout);
            Ok(())
        });
        t.sandbox().write("old.txt", "old")
    });

    pack.add("sandbox/quiet", |t| {
        t.send("hello")?;
        t.sandbox().no_failed_shell_commands();
        Ok(())
    });
}
