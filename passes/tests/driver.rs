//! Cascades of any length, which the worklist must follow to their end.

use std::fmt::Write;

use castopt_ir::{Function, Module};
use castopt_passes::{Optimizer, Options, RULES};

const LENGTH: usize = 1000;

/// A function of `start`, then `step` of each number and the next, then `end`.
fn chain(start: &str, step: impl Fn(usize, usize) -> String, end: &str) -> Function {
    let mut text = format!("declare void @note(i64)\n{start}\n");
    (0..LENGTH).for_each(|this| writeln!(text, "{}", step(this, this + 1)).unwrap());
    Module::parse(text + end + "\n}").unwrap().functions()[0].clone()
}

/// Folds all casts away, and returns how many attempts that took for each step.
fn attempts_to_fold(mut function: Function) -> u64 {
    let mut optimizer = Optimizer::default();
    optimizer.measure_efforts();
    optimizer.run(&mut function);
    let attempts: u64 = optimizer.take_efforts().map(|(_, effort)| effort.attempts).sum();
    assert_eq!(function.all_insts().filter(|&inst| function.op(inst).is_cast()).count(), 0);
    assert_eq!(optimizer.run(&mut function).rewrites(), 0);
    attempts / LENGTH as u64
}

#[test]
fn each_step_of_a_pointer_frees_the_one_before() {
    let step = |this, next| {
        format!(
            "%p{next} = getelementptr inbounds i8, ptr %p{this}, i64 4
             %a{this} = ptrtoint ptr %p{next} to i64
             %b{this} = ptrtoint ptr %p0 to i64
             %d{this} = sub i64 %a{this}, %b{this}
             call void @note(i64 %d{this})"
        )
    };
    assert!(attempts_to_fold(chain("define void @f(ptr %p0) {", step, "ret void")) < 200);
}

#[test]
fn each_branch_decides_the_next() {
    let step = |this, next| {
        format!(
            "%w{this} = zext i8 %v{this} to i32
             %c{this} = icmp eq i32 %w{this}, 1
             br i1 %c{this}, label %yes{this}, label %no{this}
             yes{this}: br label %join{this}
             no{this}: br label %join{this}
             join{this}: %v{next} = phi i8 [ 1, %yes{this} ], [ %x, %no{this} ]"
        )
    };
    let start = "define i8 @f(i8 %x) {\n%v0 = add i8 0, 1";
    assert!(attempts_to_fold(chain(start, step, &format!("ret i8 %v{LENGTH}"))) < 200);
}

#[test]
fn a_graph_is_narrowed_however_many_steps_lie_between_its_casts() {
    for steps in [5, 6, 7, 40, 200] {
        let mut text = "define i1 @f(i8 %x) {\n%v0 = zext i8 %x to i32\n".to_owned();
        for this in 0..steps {
            let op = ["xor", "mul", "add"][this % 3];
            writeln!(text, "%v{} = {op} i32 %v{this}, {}", this + 1, 2 * this + 3).unwrap();
        }
        write!(text, "%m = and i32 %v{steps}, 255\n%r = icmp eq i32 %m, 7\nret i1 %r\n}}").unwrap();
        attempts_to_fold(Module::parse(text).unwrap().functions()[0].clone());
    }
}

#[test]
fn a_rule_that_is_off_is_not_applied_by_the_builder_either() {
    // Narrowing this builds `mul x, 1`.
    let text = "define i8 @f(i8 %x, i8 %y) {
        %a = zext i8 %x to i32
        %b = zext i8 %y to i32
        %shifted = mul i32 %a, 257
        %sum = add i32 %shifted, %b
        %r = trunc i32 %sum to i8
        ret i8 %r
    }";
    let multiplies = |disabled: &str| {
        let rules =
            RULES.iter().filter(|rule| rule.is_default() && rule.name != disabled).collect();
        let mut function = Module::parse(text).unwrap().functions()[0].clone();
        Optimizer::new(Options { rules, ..Options::default() }).run(&mut function);
        function.to_string().contains("mul i8 %x, 1")
    };
    assert_eq!([multiplies(""), multiplies("identity")], [false, true]);
}

#[test]
fn branches_that_decide_the_next_by_dominance_are_followed_only_so_far() {
    let step = |this, next| {
        format!(
            "%m{this} = mul i32 %w{this}, 100001
             store volatile i32 %m{this}, ptr %p
             %k{this} = icmp ult i32 %m{this}, 2000000
             %x{this} = load volatile i8, ptr %p
             br i1 %k{this}, label %guard{this}, label %join{this}
             guard{this}: %c{this} = icmp ult i8 %x{this}, 10
             br i1 %c{this}, label %join{this}, label %exit
             join{this}: %w{next} = zext i8 %x{this} to i32"
        )
    };
    let start = "define void @f(ptr %p) {\n%w0 = zext i8 3 to i32";
    let mut function = chain(start, step, "br label %exit\nexit: ret void");
    let mut optimizer = Optimizer::default();
    for _ in 0..2 {
        let mut fired = optimizer.run(&mut function).fired();
        assert_eq!(fired.find(|(rule, _)| rule.name == "dead-block").unwrap().1, 32);
        function.verify().unwrap();
    }
}

/// Folds a function to what a second run leaves alone.
fn settled(text: &str) -> String {
    let mut function = Module::parse(text).unwrap().functions()[0].clone();
    let mut optimizer = Optimizer::default();
    optimizer.run(&mut function);
    assert_eq!(optimizer.run(&mut function).rewrites(), 0);
    function.to_string()
}

#[test]
fn a_rule_that_asks_for_more_than_a_gain_is_tried_again_when_a_user_goes() {
    let text = "declare void @note(i8)
    define void @f(i1 %a, i1 %b, i8 %x) {
        %slot = alloca i8
        %ones = sext i1 %a to i8
        %left = zext i1 %b to i8
        %right = select i1 %b, i8 7, i8 8
        %high = shl i8 %x, %left
        %low = lshr i8 %ones, %right
        %both = or i8 %high, %low
        call void @note(i8 %both)
        store i8 %low, ptr %slot
        ret void
    }";
    assert!(!settled(text).contains("select"));
}

#[test]
fn what_is_only_analysed_is_offered_to_no_rule() {
    let text = "define i2 @f(i8 %x, i1 %c, i2 %y) {
        entry: %end = trunc i8 %x to i2
        br label %head
        head: %i = phi i2 [ 1, %entry ], [ %next, %body ]
        %last = phi i2 [ %y, %entry ], [ %masked, %body ]
        %below = icmp slt i2 %i, %end
        %again = and i1 %c, %below
        br i1 %again, label %body, label %exit
        body: %next = lshr i2 %i, 2
        %masked = and i2 %next, %end
        br label %head
        exit: ret i2 %last
    }";
    assert!(!settled(text).contains("%masked"));
}

#[test]
fn a_graph_looks_the_same_before_and_after_the_first_walk_has_gone_round_its_loop() {
    let text = r#"target datalayout = "n8:16:32:64"
    define void @f(ptr %p, i32 %n, i64 %x) {
        entry: %skip = trunc i64 %x to i32
        br label %outer
        outer: %i = phi i32 [ 0, %entry ], [ %next, %join ]
        %at = zext i32 %i to i64
        %q = getelementptr i8, ptr %p, i64 %at
        %enters = load i1, ptr %q
        br i1 %enters, label %guard, label %join
        guard: %after = add nuw i32 %i, 1
        %is_below = icmp ult i32 %after, %n
        br i1 %is_below, label %inner, label %join
        inner: %j = phi i32 [ 0, %inner ], [ %after, %guard ]
        %place = zext i32 %j to i64
        %r = getelementptr i8, ptr %p, i64 %place
        %again = load i1, ptr %r
        br i1 %again, label %inner, label %join
        join: %last = phi i32 [ %j, %inner ], [ 0, %guard ], [ %skip, %outer ]
        %next = add i32 %last, 1
        br label %outer
    }"#;
    assert_eq!(settled(text).matches("zext").count(), 1);
}
