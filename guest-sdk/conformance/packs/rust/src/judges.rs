use wasmeval::prelude::*;

pub fn define(pack: &mut Pack) {
    pack.add("judges/methods", |t| {
        let (first, second) = (t.send("hello")?, t.send("goodbye")?);
        first.judge().closed_qa("Greets").gate();
        second.judge().closed_qa("Greets").gate();
        t.judge().closed_qa("Greets");
        first.judge().on("").closed_qa("Greets");
        first.judge().factuality("hello there").at_least(0.5);
        first.judge().summarizes("hello, at length");
        first.judge().rubric([("Greets", 3.0), ("Rhymes", 1.0)]);
        first.judge().named("harsh").closed_qa("Greets");
        Ok(())
    });

    pack.add("judges/garbled", |t| {
        t.send("garble")?.judge().closed_qa("Greets");
        Ok(())
    });

    pack.add("judges/unknown", |t| {
        t.send("hello")?
            .judge()
            .named("stranger")
            .closed_qa("Greets");
        Ok(())
    });
}
