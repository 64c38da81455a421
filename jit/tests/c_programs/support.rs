//! C programs as modules and as native executables, and the examples that run them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use duct::{Expression, cmd};

/// The whole workload of the benchmarks, or with an argument some tens of milliseconds of it.
const ZSTD_MAIN: &str = r#"
#define main whole_workload
#include "../bench/workloads/zstd.c"
#undef main
int main(int argc, char **argv) {
  if (argc == 1) return whole_workload();
  size_t size = make_input();
  for (int level = 1; level <= 5; level += 2) there_and_back(size, level, 0, CHUNK);
  for (int level = 7; level <= 19; level += 6) there_and_back(6000, level, DICTIONARY, ROOM);
  return 0;
}
"#;

pub fn package() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// What a command prints, if it succeeds.
pub fn output(command: &Expression) -> Result<String> {
    command.read().with_context(|| format!("{command:?} failed"))
}

/// Builds an example, in the profile that `PROFILE` names or else in `usual`.
pub fn example(name: &str, usual: &str) -> Result<PathBuf> {
    let profile = env::var("PROFILE").unwrap_or(usual.into());
    let build = cmd!(env!("CARGO"), "build", "-q", "--example", name, "--profile", &profile);
    output(&build.dir(package()))?;
    let folder = if profile == "dev" { "debug" } else { &profile };
    Ok(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(folder).join("examples").join(name))
}

/// One C file, as clang writes it (`raw`), after `sroa` (`ssa`), and compiled.
pub struct Program {
    pub forms: [(&'static str, PathBuf); 2],
    pub native: PathBuf,
    /// What to give it as standard input.
    pub input: PathBuf,
    _folder: tempfile::TempDir,
}

impl Program {
    pub fn new(source: &str, flags: &[&str], input: PathBuf) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let [raw, ssa, native] = ["raw.ll", "ssa.ll", "native"].map(|it| folder.path().join(it));
        let always = "-O2 -Xclang -disable-llvm-passes -emit-llvm -S -w -x c - -o -".split(' ');
        let clang = cmd("clang-22", always.chain(flags.iter().copied())).dir(package());
        output(&clang.stdin_bytes(source).stdout_path(&raw))?;
        output(&cmd!("opt-22", "-S", "-passes=sroa", &raw, "-o", &ssa))?;
        output(&cmd!("clang-22", "-w", &raw, "-lm", "-o", &native))?;
        Ok(Self { forms: [("raw", raw), ("ssa", ssa)], native, input, _folder: folder })
    }

    /// zstd without vector intrinsics, with its workload.
    pub fn zstd() -> Result<Self> {
        let library = package().join("../bench/corpus/sources/vendor/zstd-sys/zstd/lib");
        ensure!(library.exists(), "zstd's sources are missing: run `castopt-bench corpus`");
        let mut includes = Vec::new();
        for part in ["common", "compress", "decompress"] {
            for entry in fs::read_dir(library.join(part))? {
                let path =
                    Some(entry?.path()).filter(|it| it.extension().is_some_and(|it| it == "c"));
                includes.extend(path.map(|path| format!("#include \"{}\"\n", path.display())));
            }
        }
        includes.sort();
        let headers = format!("-I{}", library.display());
        let flags = ["-DZSTD_DISABLE_ASM", "-DZSTD_NO_INTRINSICS", &headers];
        Self::new(
            &(includes.concat() + ZSTD_MAIN),
            &flags,
            library.join("compress/zstd_compress.c"),
        )
    }
}
