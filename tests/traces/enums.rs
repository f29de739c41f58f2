// Enums, tuples, slices and the standard containers.
use std::collections::HashMap;

static LIMIT: u32 = 40;

enum Shape {
    Dot,
    Square { side: u8 },
}

fn area(shape: &Shape, label: &str) -> u32 {
    let side = match shape {
        Shape::Dot => 0,
        Shape::Square { side } => *side as u32,
    };
    side * side + label.len() as u32
}

fn main() {
    let square = Shape::Square { side: 6 };
    let pair = (-1i64, 'é');
    let some = Some(2.5f64);
    let name = String::from("big one");
    let sizes = vec![3u16, 5];
    let mut ages = HashMap::new();
    ages.insert("old", u128::MAX);
    let total = area(&square, "abc");
    let dot = Shape::Dot;
    assert!(total < unsafe { std::ptr::read_volatile(&LIMIT) } && area(&dot, "") == 0);
    std::mem::drop((pair, some, name, sizes, ages));
}
