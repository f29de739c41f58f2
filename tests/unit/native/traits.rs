use std::io::Read;

mod shop {
    pub trait Priced {
        fn price(&self, names: &[&str], count: u32) -> Option<usize>;
    }
    pub struct Cart(pub usize);

    impl Priced for Cart {
        #[inline(never)]
        fn price(&self, names: &[&str], count: u32) -> Option<usize> {
            Some(super::inlined() + self.0 + names.len() + count as usize)
        }
    }
}

#[inline(always)]
fn inlined() -> usize {
    rest() + 1
}

#[inline(never)]
fn rest() -> usize {
    println!("{}", std::process::id());
    std::io::stdin().read(&mut [0]).unwrap()
}

fn main() {
    use shop::Priced;
    let count = std::env::args().count();
    println!("{:?}", shop::Cart(count).price(&["a"], count as u32));
}
