use std::hint::black_box;

use wasmeval::prelude::*;

wasmeval::evals!(define);

fn bits(value: f64) -> String {
    format!("{:x}", value.to_bits())
}

fn depth(n: i64) -> i64 {
    if n == 0 {
        0
    } else {
        black_box(depth(n - 1)) + 1
    }
}

fn define(pack: &mut Pack) -> Result {
    pack.add("nan", |t| {
        let zero = black_box(0.0_f64);
        for value in [
            zero / black_box(0.0),
            (zero - 1.0).sqrt(),
            f64::INFINITY * zero,
        ] {
            t.check(bits(value), equals("7ff8000000000000"));
        }
        Ok(())
    })
    .description("nan");

    pack.add("remainders", |t| {
        let seven = black_box(7_i64);
        let unsigned = u64::MAX % seven.unsigned_abs();
        let narrow = i32::MIN % black_box(7);
        let got = [
            -23 % seven,
            23 % -seven,
            i64::MIN % seven,
            unsigned as i64,
            narrow.into(),
        ];
        t.check(got, equals([-2, 2, -1, 1, -2]));
        Ok(())
    })
    .description("remainders");

    pack.add("mathematics", |t| {
        let values = (1..50).map(|i| black_box(f64::from(i)));
        t.send(
            values
                .map(|x| bits((x * 1e7).sin().powf(2.7) + x.ln()))
                .collect::<String>(),
        )?;
        Ok(())
    })
    .description("mathematics");

    for (name, n) in [("deep", 200), ("endless", -1)] {
        pack.add(name, move |t| {
            t.check(depth(n), equals(n));
            Ok(())
        })
        .description(name);
    }
    Ok(())
}
