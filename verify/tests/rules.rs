//! Every function of `testdata/` refines itself after folding, and every rule is proved there.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::time::Duration;

use castopt_filecheck::find_tests;
use castopt_ir::{Function, Module};
use castopt_passes::{Optimizer, RULES, Rule, RuleSet};
use castopt_verify::{Options, Solver, Verdict, check, check_with_coverage};
use rayon::prelude::*;

/// The rules that no proof can cover, and why. Each must still fire in a function that is run.
const UNPROVABLE: [(&str, &str); 3] = [
    ("addrspacecast-for-access", "which byte a cast pointer reaches depends on the target"),
    ("inttoptr-of-ptrtoint", "it changes provenance, and is off by default"),
    ("addrspacecast-of-addrspacecast", "it is right on some targets only, and is off by default"),
];

/// The rules that neither checker can judge, as they do not model byte types.
const UNMODELLED: [&str; 1] = ["bitcast-of-bytes"];

/// Every function, with the name of its file and its own.
fn functions() -> Vec<(String, Function)> {
    let mut functions = Vec::new();
    for path in find_tests(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata")).unwrap() {
        let text = fs::read(&path).unwrap();
        let expects_error = String::from_utf8_lossy(&text).contains("RUN: not ");
        match Module::parse(text) {
            Ok(module) => functions.extend(module.functions().iter().map(|function| {
                let name = String::from_utf8_lossy(function.name());
                (format!("{} @{name}", path.display()), function.clone())
            })),
            Err(error) => assert!(expects_error, "{}: {error}", path.display()),
        }
    }
    functions
}

/// The function after `rules`, and those that fired; `None` if none did.
fn folded(function: &Function, rules: RuleSet) -> Option<(Function, Vec<&'static str>)> {
    let mut after = function.clone();
    let mut optimizer = Optimizer::new(castopt_passes::Options { rules, ..Default::default() });
    let fired = Vec::from_iter(optimizer.run(&mut after).fired().map(|(rule, _)| rule.name));
    (!fired.is_empty()).then_some((after, fired))
}

/// The names of the rules that are not among `covered`.
fn missing(covered: &BTreeSet<&str>) -> Vec<&'static str> {
    let names = RULES.iter().map(|rule| rule.name);
    names.filter(|name| !covered.contains(name) && !UNMODELLED.contains(name)).collect()
}

#[test]
fn no_input_shows_a_fold_to_be_wrong() {
    let options = Options { samples: 48, exhaustive: 48, derived: true, ..Options::default() };
    let run = |(name, before): &(String, Function)| {
        // The rules that are off by default are right only where nothing rests on provenance.
        let all = Options { derived: false, ..options };
        let mut covered = Vec::new();
        for (rules, options) in [(RuleSet::default(), options), (RULES.iter().collect(), all)] {
            let Some((after, fired)) = folded(before, rules).filter(|(_, fired)| *fired != covered)
            else {
                continue;
            };
            let (verdict, coverage) = check_with_coverage(before, &after, &options);
            assert!(!(verdict.is_refuted() && options.derived), "{name}: {verdict}\n{after}");
            if coverage.values > 0 && matches!(verdict, Verdict::Proved(_) | Verdict::Tested { .. })
            {
                covered.extend(fired);
            }
        }
        covered
    };
    let covered: BTreeSet<_> = functions().par_iter().flat_map(run).collect();
    assert_eq!(missing(&covered), [""; 0], "these rules fire in no function that can be run");
}

#[test]
#[ignore = "needs z3"]
fn every_rule_fires_in_a_proved_function() {
    let [hasty, patient] = [300, 20_000].map(|time| Solver::new("z3", Duration::from_millis(time)));
    let fold = |(name, before): (String, Function)| {
        let is_of_slots = name.contains("/slots/");
        let rules =
            if is_of_slots { castopt_passes::Options::for_jit().rules } else { RuleSet::default() };
        Some((name, folded(&before, rules)?, before))
    };
    let folds = Vec::from_iter(functions().into_iter().filter_map(fold));
    let is_proved =
        |(name, (after, _), before): &(String, (Function, _), Function), solver, exhaustive| {
            let options = Options {
                samples: 0,
                exhaustive,
                solver: Some(solver),
                derived: true,
                ..Options::default()
            };
            let verdict = check(before, after, &options);
            assert!(!verdict.is_refuted(), "{name}: {verdict}\n{after}");
            verdict.is_proved()
        };
    let quickly = folds.par_iter().filter(|fold| is_proved(fold, &hasty, 300));
    let mut proved: BTreeSet<&str> = quickly.flat_map(|(_, (_, fired), _)| fired.clone()).collect();
    assert!(!hasty.is_missing(), "z3 is not installed");
    // The rules that are left get more time, on their smallest functions first.
    let mut by_size = Vec::from_iter(&folds);
    by_size.sort_by_key(|(_, _, before)| {
        before.params().iter().map(|&it| before.ty(it).total_bits()).sum::<u64>()
    });
    for fold @ (_, (_, fired), _) in by_size {
        let is_wanted =
            |rule: &&str| !proved.contains(rule) && UNPROVABLE.iter().all(|(name, _)| name != rule);
        if fired.iter().any(is_wanted) && is_proved(fold, &patient, 70_000) {
            proved.extend(fired);
        }
    }
    for (name, reason) in UNPROVABLE {
        assert!(Rule::named(name).is_some(), "there is no rule `{name}`");
        assert!(proved.insert(name), "`{name}` is proved, yet is listed because {reason}");
    }
    assert_eq!(missing(&proved), [""; 0], "these rules fire in no proved function");
}

/// The widths that stand for 8, 16, 32 and 64 bits in each sweep.
const SWEEPS: [[u32; 4]; 3] = [[1, 2, 4, 8], [2, 4, 8, 16], [3, 5, 6, 11]];

/// `text` with other integer widths. Shift amounts, masks and limits keep their meaning.
fn with_widths(text: &str, widths: [u32; 4]) -> String {
    let mut meanings = HashMap::new();
    for (old, new) in [8, 16, 32, 64].into_iter().zip(widths) {
        let numbers = |bits: u32| {
            let half = 1i128 << (bits - 1);
            [
                bits.into(),
                i128::from(bits) - 1,
                half,
                half - 1,
                -half,
                2 * half,
                2 * half - 1,
                -2 * half,
            ]
        };
        meanings.extend(
            numbers(old)
                .map(|it| it.to_string())
                .into_iter()
                .zip(numbers(new).map(|it| it.to_string())),
        );
        meanings.insert(format!("i{old}"), format!("i{new}"));
    }
    let is_word = |it: char| it.is_ascii_alphanumeric() || "%!#-_".contains(it);
    let (mut result, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(is_word) {
        let end = rest[start..].find(|it| !is_word(it)).map_or(rest.len(), |end| start + end);
        result += &rest[..start];
        let (word, after) = (&rest[start..end], &rest[end..]);
        let is_count =
            after.starts_with(" x ") || after.starts_with(':') || result.ends_with("align ");
        result += meanings.get(word).filter(|_| !is_count).map_or(word, |new| new);
        rest = after;
    }
    result + rest
}

/// The function at other widths, if it has only integers and is still valid then.
fn resized(function: &Function, widths: [u32; 4]) -> Option<Function> {
    let text = &function.source()?.bytes()[function.whole_span()?.range()];
    let code = String::from_utf8_lossy(text)
        .lines()
        .filter(|line| !line.starts_with(';'))
        .collect::<Vec<_>>()
        .join("\n");
    let is_integral =
        function.all_insts().flat_map(|inst| function.operands(inst)).all(|&operand| {
            function.ty(operand).is_int() || function.labelled_block(operand).is_some()
        });
    let [a, b, c, d] = widths;
    let layout = format!("target datalayout = \"n{a}:{b}:{c}:{d}\"\n");
    let module = is_integral.then(|| Module::parse(layout + &with_widths(&code, widths)))?.ok()?;
    module.functions().first().cloned()
}

#[test]
#[ignore = "needs z3"]
fn the_folds_of_integers_are_proved_at_small_widths() {
    let solver = Solver::new("z3", Duration::from_secs(20));
    let options = Options {
        samples: 8,
        exhaustive: 100,
        solver: Some(&solver),
        derived: true,
        ..Options::default()
    };
    let judge = |(name, function): &(String, Function), widths| {
        let before = resized(function, widths)?;
        let (after, _) = folded(&before, RuleSet::default())?;
        let verdict = check(&before, &after, &options);
        Some(
            (!verdict.is_proved())
                .then(|| format!("{name} at {widths:?}: {verdict}\n{before}\n{after}")),
        )
    };
    let functions = functions();
    let sweep = |function| {
        SWEEPS.into_iter().filter_map(|widths| judge(function, widths)).collect::<Vec<_>>()
    };
    let verdicts: Vec<_> = functions.par_iter().flat_map(sweep).collect();
    assert!(verdicts.len() > 500, "only {} functions fold at small widths", verdicts.len());
    let unproved = Vec::from_iter(verdicts.into_iter().flatten());
    assert!(unproved.is_empty(), "{}", unproved.join("\n"));
}
