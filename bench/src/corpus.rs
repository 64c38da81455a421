//! `corpus`: real programs as LLVM text, built from the sources in packaged crates.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use duct::cmd;
use rayon::prelude::*;

use crate::{paths, tools};

/// A package that exists to have cargo fetch the sources.
const MANIFEST: &str = r#"
[package]
name = "sources"
edition = "2024"

[lib]
path = "empty.rs"

[dependencies]
audiopus_sys = { version = "=0.2.2", default-features = false }
libsqlite3-sys = { version = "=0.41.0", default-features = false }
lua-src = "=551.1.1"
regex-syntax = "=0.8.12"
zstd-sys = { version = "=2.2.1", default-features = false }

[workspace]
"#;

/// The default features of `regex-syntax`.
const REGEX_FEATURES: &str = "std unicode unicode-age unicode-bool unicode-case unicode-gencat \
                              unicode-perl unicode-script unicode-segment";

/// Lua's headers must show their internal parts to every file of the one unit. Without its random
/// seeds, each run takes the same path.
const LUA_FLAGS: &str = "-DLUA_CORE -DLUA_LIB -Dltable_c -Dlvm_c -Dluai_makeseed(L)=0 \
                         -Dl_randomizePivot()=0";

/// Opus in one unit, with floats, and with SSE2 where it has code for that.
const OPUS_FLAGS: &str = "-Iinclude -Icelt -Isilk -Isilk/float -I. -DOPUS_BUILD -DVAR_ARRAYS \
                          -DHAVE_LRINTF -DCELT_C -DCELT_ENCODER_C -DCELT_DECODER_C \
                          -DOPUS_X86_MAY_HAVE_SSE -DOPUS_X86_PRESUME_SSE \
                          -DOPUS_X86_MAY_HAVE_SSE2 -DOPUS_X86_PRESUME_SSE2";
const OPUS_VECTORS: &str = "#include \"celt/x86/pitch_sse.c\"\n#include \"celt/x86/vq_sse2.c\"\n";

/// A program of the corpus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Sqlite,
    Lua,
    /// Lua again, with debug info.
    LuaDebug,
    Zstd,
    /// An audio codec, for its floats and vectors.
    Opus,
    RegexSyntax,
}

impl Program {
    /// Every program.
    pub const ALL: [Self; 6] =
        [Self::Sqlite, Self::Lua, Self::LuaDebug, Self::Zstd, Self::Opus, Self::RegexSyntax];

    fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Lua => "lua",
            Self::LuaDebug => "lua-g",
            Self::Zstd => "zstd",
            Self::Opus => "opus",
            Self::RegexSyntax => "regex-syntax",
        }
    }

    /// The folder of its sources, and of its public headers.
    pub fn sources(self) -> PathBuf {
        paths::corpus("sources/vendor").join(match self {
            Self::Sqlite => "libsqlite3-sys/sqlite3",
            Self::Lua | Self::LuaDebug => "lua-src/lua-5.4.9",
            Self::Zstd => "zstd-sys/zstd/lib",
            Self::Opus => "audiopus_sys/opus",
            Self::RegexSyntax => "regex-syntax/src",
        })
    }

    /// The whole program as one module, straight from its front end.
    fn compile(self) -> Result<Vec<u8>> {
        let folder = self.sources();
        let lua = Vec::from_iter(LUA_FLAGS.split(' '));
        let (unit, flags) = match self {
            Self::Sqlite => ("#include \"sqlite3.c\"\n".to_owned(), vec![]),
            Self::Lua => (include_all(&folder, &["."])?, lua),
            Self::LuaDebug => (include_all(&folder, &["."])?, [&lua[..], &["-g"]].concat()),
            Self::Zstd => {
                let parts = ["common", "compress", "decompress"];
                (include_all(&folder, &parts)?, vec!["-DZSTD_DISABLE_ASM"])
            }
            Self::Opus => {
                let all = include_all(&folder, &["celt", "silk", "silk/float", "src"])?;
                let is_tool = |line: &&str| line.contains("demo.c") || line.contains("compare.c");
                let library = all.split_inclusive('\n').filter(|line| !is_tool(line));
                (library.chain([OPUS_VECTORS]).collect(), OPUS_FLAGS.split(' ').collect())
            }
            Self::RegexSyntax => return compile_regex_syntax(&folder),
        };
        compile_c(unit.as_bytes(), &folder, &flags)
    }
}

/// How much of LLVM's pipeline a module has been through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As the front end wrote it.
    Raw,
    /// After `sroa`.
    Ssa,
    /// After `-O2`.
    O2,
}

impl Form {
    /// Every form, least optimized first.
    pub const ALL: [Self; 3] = [Self::Raw, Self::Ssa, Self::O2];

    /// The name in file names and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Ssa => "ssa",
            Self::O2 => "o2",
        }
    }

    /// The module `raw` in this form.
    pub fn of(self, raw: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Raw => Ok(raw.to_vec()),
            Self::Ssa => tools::opt("-passes=sroa", raw),
            Self::O2 => tools::opt("-O2", raw),
        }
    }
}

/// One file of the corpus.
#[derive(Clone, Copy)]
pub struct Module {
    pub program: Program,
    pub form: Form,
}

impl Module {
    /// Where it is kept.
    pub fn path(self) -> PathBuf {
        paths::corpus(&format!("{self}.ll"))
    }

    /// Its text.
    pub fn read(self) -> Result<Vec<u8>> {
        paths::read(&self.path())
    }

    fn build(self) -> Result<()> {
        eprintln!("building {self}");
        let text = match self.form {
            Form::Raw => self.program.compile()?,
            form => form.of(&Self { form: Form::Raw, ..self }.read()?)?,
        };
        paths::write(&self.path(), text)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.program.name(), self.form.name())
    }
}

/// A part of the corpus, as named on the command line.
#[derive(clap::Args)]
pub struct Selection {
    /// Only these programs, forms or modules, such as `lua`, `ssa` or `zstd.o2`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
}

impl Selection {
    /// Whether `name`, or one of its parts between dots, was asked for.
    pub fn has(&self, name: &str) -> bool {
        let names = |asked: &String| asked == name || name.split('.').any(|part| part == asked);
        self.only.is_empty() || self.only.iter().any(names)
    }

    /// The chosen modules, built if they were not yet; there may be none.
    pub fn build(&self) -> Result<Vec<Module>> {
        self.build_if(|_| true)
    }

    /// The same, of those modules that are `wanted`.
    pub fn build_if(&self, wanted: impl Fn(Module) -> bool) -> Result<Vec<Module>> {
        let all = Form::ALL.map(|form| Program::ALL.map(|program| Module { program, form }));
        let mut chosen = all.concat();
        chosen.retain(|&module| wanted(module) && self.has(&module.to_string()));
        build(&chosen)?;
        Ok(chosen)
    }

    /// The chosen modules, built if they were not yet; an error if there are none.
    pub fn modules(&self) -> Result<Vec<Module>> {
        let modules = self.build()?;
        ensure!(!modules.is_empty(), "nothing in the corpus is named {}", self.only.join(" or "));
        Ok(modules)
    }
}

/// Builds those of `modules` that are not on the disk.
pub fn build(modules: &[Module]) -> Result<()> {
    fetch_sources()?;
    let needed = Program::ALL.into_iter().filter(|&it| modules.iter().any(|m| m.program == it));
    let raw: Vec<_> = needed.map(|program| Module { program, form: Form::Raw }).collect();
    for stage in [&raw[..], modules] {
        let missing = stage.par_iter().filter(|module| !module.path().exists());
        missing.try_for_each(|it| it.build().with_context(|| format!("cannot build {it}")))?;
    }
    Ok(())
}

fn fetch_sources() -> Result<()> {
    if Program::ALL.iter().all(|program| program.sources().exists()) {
        return Ok(());
    }
    let folder = paths::corpus("sources");
    paths::write(&folder.join("Cargo.toml"), MANIFEST)?;
    paths::write(&folder.join("empty.rs"), "")?;
    let vendor = cmd!(tools::cargo(), "vendor", "--respect-source-config").dir(folder);
    tools::stdout(&vendor).context("cannot fetch the corpus's sources")?;
    Ok(())
}

/// A translation unit that includes every C file in the `parts` of `folder`.
fn include_all(folder: &Path, parts: &[&str]) -> Result<String> {
    let mut lines = Vec::new();
    for part in parts {
        for entry in folder.join(part).read_dir()? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".c") {
                lines.push(format!("#include \"{part}/{name}\"\n"));
            }
        }
    }
    lines.sort();
    Ok(lines.concat())
}

/// The raw form of the C `source`, whose includes are relative to `folder`.
pub fn compile_c(source: &[u8], folder: &Path, flags: &[&str]) -> Result<Vec<u8>> {
    let always = "-O2 -Xclang -disable-llvm-passes -emit-llvm -S -w -x c - -o -".split(' ');
    let clang = cmd("clang-22", always.chain(flags.iter().copied()));
    tools::stdout(&clang.dir(folder).stdin_bytes(source)).context("clang-22 failed")
}

fn compile_regex_syntax(folder: &Path) -> Result<Vec<u8>> {
    let always = "lib.rs --crate-name=regex_syntax --crate-type=lib --edition=2021 --cap-lints=allow \
                  --emit=llvm-ir=- -Cno-prepopulate-passes -Ccodegen-units=1 -Clink-dead-code";
    let features = REGEX_FEATURES.split(' ').map(|name| format!("--cfg=feature=\"{name}\""));
    let rustc = cmd("rustc", always.split(' ').map(String::from).chain(features));
    tools::stdout(&rustc.dir(folder)).context("rustc failed")
}

/// Builds the chosen modules and lists their files.
pub fn run(selection: &Selection) -> Result<()> {
    for module in selection.modules()? {
        println!("{}", module.path().display());
    }
    Ok(())
}
