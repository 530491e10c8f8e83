name: starter-rust
description: A first pack in Rust
