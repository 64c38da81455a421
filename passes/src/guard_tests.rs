//! Drops each soundness condition in turn, and fails unless a test in `testdata/` notices.
//!
//! Run it alone with `cargo test -p castopt-passes guard`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs;
use std::panic::{Location, catch_unwind};
use std::path::{Path, PathBuf};

use castopt_filecheck::{Source, check, find_tests};
use castopt_ir::Module;

use crate::{Optimizer, Options, RULES, Rule};

/// A file, from the root of the workspace, and a line.
type Place = (String, u32);

thread_local! {
    static DROPPED: Cell<Option<&'static Place>> = const { Cell::new(None) };
    static FAILED: RefCell<BTreeSet<Place>> = const { RefCell::new(BTreeSet::new()) };
}

/// Notes that a condition has failed, and says whether to go on as if it had not.
pub fn is_dropped(location: &Location) -> bool {
    let place = (location.file().replace('\\', "/"), location.line());
    let is_dropped = DROPPED.get() == Some(&place);
    FAILED.with_borrow_mut(|failed| failed.insert(place));
    is_dropped
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Every call of `require`, with its condition.
fn conditions() -> Vec<(Place, String)> {
    let mut conditions = Vec::new();
    for entry in walkdir::WalkDir::new(workspace().join("passes/src")).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if !path.is_file() || path.file_name().unwrap().to_string_lossy().starts_with("guard") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let name = path.strip_prefix(workspace()).unwrap().to_string_lossy().replace('\\', "/");
        for (start, call) in text.match_indices("require(") {
            let mut depth = 1;
            let inside = text[start + call.len()..].chars().map_while(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                (depth > 0).then_some((c, depth))
            });
            let outermost = inside.filter(|&(_, depth)| depth == 1).map(|(c, _)| c).collect();
            let line = text[..start].matches('\n').count() as u32 + 1;
            conditions.push(((name.clone(), line), outermost));
        }
    }
    conditions
}

/// A test whose first line folds it and checks the output, and the options in that line.
fn folding_test(path: PathBuf) -> Option<(String, Options)> {
    let text = fs::read_to_string(&path).unwrap();
    let command = text.lines().next()?.strip_prefix("; RUN: castopt ")?;
    let words = Vec::from_iter(command.strip_suffix("%s | FileCheck %s")?.split_whitespace());
    let mut options = Options::default();
    for pair in words.chunks(2) {
        let names = pair[pair.len() - 1].split(',');
        let rules = names.clone().map(|name| Rule::named(name).expect(name));
        match pair[0] {
            "--enable" => rules.for_each(|rule| options.rules.insert(rule)),
            "--disable" => rules.for_each(|rule| options.rules.remove(rule)),
            "--passes" => {
                let others = RULES.iter().filter(|rule| names.clone().all(|it| it != rule.group));
                others.for_each(|rule| options.rules.remove(rule));
            }
            option => panic!("{}: teach this test `{option}`", path.display()),
        }
    }
    Some((text, options))
}

fn passes((text, options): &(String, Options)) -> bool {
    let run = || {
        let mut module = Module::parse(text.as_str()).unwrap();
        let mut optimizer = Optimizer::new(options.clone());
        module.functions_mut().iter_mut().for_each(|function| _ = optimizer.run(function));
        let output = module.to_string();
        let code: String = output.split_inclusive('\n').filter(|it| !it.starts_with(';')).collect();
        let [checks, input] = [text.as_bytes(), code.as_bytes()].map(|it| Source::new("test", it));
        check(&checks, &input, &castopt_filecheck::Options::default()).is_ok()
    };
    catch_unwind(run).unwrap_or(false)
}

#[test]
fn each_condition_has_a_call_and_a_line_of_its_own() {
    let conditions = conditions();
    let is_joined = |condition: &str| condition.contains("&&") && !condition.contains("||");
    let joined = conditions.iter().filter(|(_, condition)| is_joined(condition));
    let crowded = conditions.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| &pair[0]);
    assert_eq!(Vec::from_iter(joined.chain(crowded).map(|it| &it.0)), [] as [&Place; 0]);
}

#[test]
fn no_condition_can_be_dropped_unnoticed() {
    let paths = find_tests(&workspace().join("testdata")).unwrap();
    let with_failures = |test| {
        FAILED.take();
        assert!(passes(&test), "this fails as it is:\n{}", test.0);
        (test, FAILED.take())
    };
    let tests: Vec<_> = paths.into_iter().filter_map(folding_test).map(with_failures).collect();
    let conditions = conditions().leak();
    assert!(conditions.len() > 100, "the conditions are found");
    let is_unnoticed = |&place: &&'static Place| {
        DROPPED.set(Some(place));
        tests.iter().filter(|(_, failed)| failed.contains(place)).all(|(test, _)| passes(test))
    };
    let unnoticed = conditions.iter().map(|(place, _)| place).filter(is_unnoticed);
    let list: String = unnoticed.map(|(file, line)| format!("{file}:{line}\n")).collect();
    assert!(list.is_empty(), "these need a near miss in testdata/:\n{list}");
}
