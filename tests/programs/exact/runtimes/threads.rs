// Three threads spin, and one more panics.
use std::{arch::asm, env, panic, thread};

fn spin(mut rounds: u64) -> u64 {
    unsafe { asm!("2: dec {0}", "jnz 2b", inout(reg) rounds) };
    rounds + 1
}

fn main() {
    let rounds: u64 = env::args().nth(1).unwrap().parse().unwrap();
    let threads: Vec<_> = (0..3).map(|_| thread::spawn(move || spin(rounds))).collect();
    let ended: u64 = threads.into_iter().map(|one| one.join().unwrap()).sum();
    panic::set_hook(Box::new(|_| {}));
    println!("{} {}", ended, thread::spawn(|| panic!()).join().is_err());
}
