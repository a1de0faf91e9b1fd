//! Prints this platform's report.

fn main() {
    print!("{}", inphase_same_bits::report(inphase_same_bits::SEED));
}
