use std::cell::{Cell, RefCell};
use std::hint::black_box;

use wasmeval::prelude::*;

thread_local! {
    static COUNTER: Cell<u32> = const { Cell::new(0) };
}

fn spin() -> Result {
    loop {
        black_box(());
    }
}

fn depth<const FRAME: usize>(n: i64) -> i64 {
    let frame = black_box([0u8; FRAME]);
    if n == 0 {
        return 0;
    }
    black_box(depth::<FRAME>(n - 1)) + 1 + i64::from(black_box(&frame)[0])
}

pub fn define(pack: &mut Pack) {
    pack.add("limits/loop", |_| spin());

    pack.add("limits/stubborn-loop", |_| {
        loop {
            let _ = std::panic::catch_unwind(spin);
        }
    });

    pack.add("limits/recursion", |t| {
        t.require(depth::<1>(-1), is_defined())
    });

    pack.add("rust/wide-recursion", |t| {
        t.require(depth::<100_000>(-1), is_defined())
    });

    pack.add("limits/memory", |_| {
        loop {
            black_box(vec![0u8; 1 << 20].leak());
        }
    });

    pack.add("limits/log-flood", |t| {
        let line = "x".repeat(100);
        loop {
            t.log(&line);
        }
    });

    pack.add("state/deep", |t| t.require(depth::<1>(1000), equals(1000)));

    let hoard = RefCell::new(vec![vec![0u8; 1 << 16]]);
    pack.add("state/fresh", move |t| {
        let (mut hoard, mut grown) = (hoard.borrow_mut(), black_box(vec![0u8; 8 << 20]));
        t.check(
            (COUNTER.replace(1), hoard.len(), hoard[0][9], grown.last()),
            equals([0, 1, 0, 0]),
        );
        (hoard[0][9], grown[(8 << 20) - 1]) = (1, 1);
        hoard.push(grown);
        Ok(())
    });

    pack.add("state/random", |t| {
        t.log(format_args!("{:?}", t.seed));
        t.send("hello").map(drop)
    });
}
