// Works until its input ends. Each round ends in a panic that it catches.
use std::collections::HashMap;
use std::io::Read;
use std::{panic, thread, time};

struct Order {
    sizes: Vec<u16>,
    stock: HashMap<&'static str, u128>,
}

fn fill(order: &Order, wanted: usize) -> u16 {
    let first = order.sizes[0]; // fill
    let spare = order.stock.len() as u16; // spare
    first + spare + order.sizes[wanted] // panic
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let order = Order { sizes: vec![3, 5], stock: HashMap::from([("bolts", u128::MAX)]) };
    let input = thread::spawn(|| std::io::stdin().read(&mut [0]));
    println!("ready");
    let mut balanced = true;
    while !input.is_finished() {
        balanced &= panic::catch_unwind(|| fill(&order, 2)).is_err();
        thread::sleep(time::Duration::from_millis(2));
    }
    println!("{{\"balanced\": {}}}", balanced);
}
