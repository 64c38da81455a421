//! The options that the command line does not reach.

use castopt_ir::Module;
use castopt_passes::{Optimizer, Options};

/// The branch is decided in the first sweep, and its dead block goes before the second.
const TWO_SWEEPS: &str = "define i32 @f(i8 %x, i8 %y) {
    entry:
      %wide = zext i8 %x to i32
      %always = icmp ult i32 %wide, 256
      br i1 %always, label %taken, label %never
    taken:
      ret i32 0
    never:
      %other = sext i8 %y to i32
      ret i32 %other
    }";

fn fired(options: Options) -> Vec<&'static str> {
    let mut module = Module::parse(TWO_SWEEPS).unwrap();
    let mut optimizer = Optimizer::new(options);
    optimizer.run(&mut module.functions_mut()[0]).fired().map(|(rule, _)| rule.name).collect()
}

#[test]
fn one_sweep_stops_short_of_the_fixed_point() {
    assert_eq!(fired(Options::default()), ["dead-block", "icmp-of-known"]);
    assert_eq!(fired(Options { one_sweep: true, ..Options::default() }), ["icmp-of-known"]);
}
