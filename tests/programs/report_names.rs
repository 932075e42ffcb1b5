// report_names: runs a generic function in a module.
mod shapes {
    #[inline(never)]
    pub fn area<T: Into<u64>>(side: T) -> u64 {
        let side = side.into();
        side * side
    }
}

fn main() {
    println!("{}", shapes::area(std::env::args().count() as u32));
}
