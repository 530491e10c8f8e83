//! A real Rust program for the meter's tests and benchmarks.
use std::collections::BTreeMap;

#[no_mangle]
pub extern "C" fn work(rounds: u32) -> u32 {
    let mut sum = 0u32;
    for round in 0..rounds {
        let mut rows: Vec<String> = (0..1000u32)
            .map(|id| format!("the answer to {id} is {:.2}", f64::from((id + round) * 7919 % 1009).sqrt()))
            .collect();
        rows.sort();
        let mut counts = BTreeMap::new();
        for word in rows.iter().flat_map(|row| row.split_whitespace()) {
            *counts.entry(word.to_uppercase()).or_insert(0u32) += 1;
        }
        for (word, count) in counts {
            sum = sum.wrapping_mul(31).wrapping_add(word.parse::<f64>().unwrap_or(1.0) as u32 + count);
        }
    }
    sum
}

#[no_mangle]
pub extern "C" fn recurse(depth: u32) -> u32 {
    if depth == 0 {
        return 0;
    }
    std::hint::black_box(recurse(depth - 1)) + 1
}
