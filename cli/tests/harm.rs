//! Programs that a legal fold has harmed give the right result through the real tools.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder with a copy of one file of `../shared/cases/harm`, in which commands run.
struct Case(TempDir);

impl Case {
    fn new(name: &str) -> Self {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/cases/harm");
        let folder = TempDir::new().unwrap();
        let copy = if name.ends_with(".c") { "in.c" } else { "in.ll" };
        fs::copy(cases.join(name), folder.path().join(copy)).unwrap();
        Self(folder)
    }

    fn output(&self, command: &str) -> Output {
        let mut words = command.split(' ');
        let program = match words.next().unwrap() {
            "castopt" => env!("CARGO_BIN_EXE_castopt").into(),
            "./program" => self.0.path().join("program"),
            other => other.into(),
        };
        let output = Command::new(program).args(words).current_dir(&self.0).output();
        output.unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// What a command that must succeed prints.
    fn run(&self, command: &str) -> String {
        let Output { status, stdout, stderr } = self.output(command);
        assert!(status.success(), "{command}: {status}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// Folds the case into `out.ll`.
    fn folded(name: &str) -> Self {
        let case = Self::new(name);
        case.run("castopt in.ll -o out.ll");
        case
    }

    /// Folds a C program into `out.ll`, before LLVM's own passes but with its locals in registers.
    fn folded_c(name: &str, options: &str) -> Self {
        let case = Self::new(name);
        case.run(&format!("clang-22 {options} -Xclang -disable-llvm-passes -S -emit-llvm in.c"));
        case.run("opt-22 -passes=sroa -S in.ll -o promoted.ll");
        case.run("castopt promoted.ll -o out.ll");
        case
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn status(&self, command: &str) -> Option<i32> {
        self.output(command).status.code()
    }
}

#[test]
#[ignore = "needs LLVM and ../shared"]
fn padding_lanes_leave_their_neighbours_defined() {
    let case = Case::folded_c("bool-vector-padding.c", "-O2");
    case.run("castopt in.ll -o unpromoted.ll");
    for file in ["out.ll", "unpromoted.ll"] {
        case.run(&format!("clang-22 {file} -o program"));
        assert_eq!(case.status("./program"), Some(2), "{file}");
    }
    assert_eq!(Case::folded("llvm14-undef-mask.ll").status("lli-14 out.ll"), Some(3));
}

#[test]
#[ignore = "needs LLVM and ../shared"]
fn a_slot_stays_outside_its_coroutine_frame() {
    let case = Case::folded("coro-outside-frame.ll");
    case.run("clang-22 -O0 out.ll -o program");
    assert_eq!(case.status("./program"), Some(1));
}

#[test]
#[ignore = "needs LLVM and ../shared"]
fn the_address_sanitizer_checks_the_whole_load() {
    let case = Case::folded_c("hidden-asan-error.c", "-O2 -fsanitize=address");
    let checked = case.run("opt-22 -passes=asan -S out.ll");
    assert!(checked.contains("call void @__asan_report_load8("), "{checked}");
}

#[test]
#[ignore = "needs LLVM and ../shared"]
fn a_bound_from_a_truncated_field_still_lets_its_loop_be_vectorized() {
    let case = Case::folded_c("lost-tbaa.c", "-O2");
    let optimized = case.run("opt-22 -O2 -S out.ll");
    assert!(optimized.contains("fmul <4 x float>"), "{optimized}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_retyped_load_keeps_its_attachments() {
    let output = Case::folded("retyped-load-metadata.ll").read("out.ll");
    let loads = Vec::from_iter(output.lines().filter(|line| line.contains("= load")));
    assert_eq!(loads, [loads[1]; 2], "@src becomes @tgt");
}

#[test]
#[ignore = "needs z3 and ../shared"]
fn inexact_twins_and_shared_nans_are_left_alone() {
    for name in ["fpmath-reuse.ll", "shared-fpext-nan.ll"] {
        let case = Case::new(name);
        assert_eq!(case.run("castopt --verify in.ll"), case.read("in.ll"));
    }
}

#[test]
#[ignore = "needs LLVM and ../shared"]
fn a_webassembly_global_is_read_whole() {
    let assembly = Case::folded("wasm-global.ll").run("llc-22 -O0 out.ll -o -");
    assert!(assembly.contains("global.get"), "{assembly}");
}

#[test]
#[ignore = "needs LLVM, ../shared, and a kernel that runs 32-bit x86"]
fn an_integer_is_not_copied_through_x87() {
    let case = Case::folded("x87-integer-copy.ll");
    case.run("llc-22 -filetype=obj out.ll -o out.o");
    case.run("ld -m elf_i386 out.o -o program");
    assert_eq!(case.status("./program"), Some(128));
}
