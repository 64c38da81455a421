//! Programs print the same with and without the pass, and each check stops one.

use super::*;

/// What a program prints, and then its error if it has one.
fn outcome(source: &str) -> String {
    let [plain, folded] = [false, true].map(|folds| {
        let mut output = Vec::new();
        let error = compile(source).and_then(|mut function| {
            if folds {
                Optimizer::new(Options::for_jit()).run(&mut function);
            }
            run(&function, &mut output)
        });
        format!(
            "{output:?}{}",
            error.map_or_else(|error| format!(" {error:#}"), |()| String::new())
        )
    });
    assert_eq!(plain, folded);
    plain
}

#[test]
fn the_samples_run() {
    assert_eq!(outcome(SAMPLE), "[9592, 454396537]");
    assert_eq!(outcome(include_str!("collatz.tally")), "[6171, 261]");
}

#[test]
fn a_failed_check_names_its_line() {
    for statement in [
        "x = x + 1;",
        "print a[2];",
        "a[-1] = 0;",
        "print 1 / a[0];",
        "print 9223372036854775807 + x;",
        "print x * 4611686018427387904;",
    ] {
        let source = format!("var x: i8 = 127; var a: i32[2]; print -x;\n{statement}\nprint 0;");
        assert_eq!(outcome(&source), "[-127] line 2: a number or an index is out of range");
    }
}

#[test]
fn a_mistake_names_its_line() {
    assert_eq!(
        outcome("if 1 { var x: i8 = 0; }\nprint x;"),
        "[] line 2: `x` is not a number or a declared name"
    );
    assert_eq!(outcome("print (1;"), "[] line 1: expected `)`, found `;`");
    assert_eq!(
        outcome(&format!("print {}", "(".repeat(9999))),
        "[] line 1: the nesting is too deep"
    );
}
