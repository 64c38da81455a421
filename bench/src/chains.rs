//! `chains`: the instructions left of every chain of two or three casts.

use std::cmp::Ordering;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use duct::cmd;

use crate::census::{Function, Versions};
use crate::report::{Table, ratio};
use crate::{Bench, paths, tools};

const LAYOUT: &str = "target datalayout = \"e-p:64:64-i64:64-n8:16:32:64\"\n";

/// The most instructions that castopt may leave, as a share of those that opt leaves.
const TARGET: f64 = 0.93;

/// The command line of `chains`.
#[derive(clap::Args)]
pub struct Args {
    /// The types of the second set of chains; the first is ../shared/cast-pairs/chains.tsv
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "i1,i7,i16,i48,i64,half,bfloat,float,double"
    )]
    types: Vec<String>,
    /// List up to N chains that come out longer than the table's shorter form
    #[arg(long, value_name = "N")]
    leads: Option<usize>,
    /// Write both sets as one module, a function to a chain, for `castopt --verify`
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
}

/// A chain as types and casts in turn, such as `i8 zext i32 sitofp float`.
struct Chain {
    words: String,
    /// A shorter chain that may mean the same.
    lead: Option<String>,
}

impl Chain {
    /// A function that applies the chain to its argument, named after it.
    fn function(&self, set: &str) -> String {
        let words: Vec<_> = self.words.split(' ').collect();
        let (first, last, length) = (words[0], words[words.len() - 1], words.len() / 2);
        let mut text = format!("define {last} @{set}.{}({first} %v0) {{\n", words.join("."));
        for (i, step) in words.windows(3).step_by(2).enumerate() {
            text += &format!("  %v{} = {} {} %v{i} to {}\n", i + 1, step[1], step[0], step[2]);
        }
        text + &format!("  ret {last} %v{length}\n}}\n")
    }

    /// Whether `castopt verify` finds an input on which opt's form of the chain is wrong.
    fn is_miscompiled_by_opt(&self, bench: &Bench) -> Result<bool> {
        let module = [LAYOUT, &self.function("chain")].concat().into_bytes();
        let folder = tempfile::tempdir()?;
        let [before, after] = ["before.ll", "after.ll"].map(|name| folder.path().join(name));
        paths::write(&after, tools::instcombine(&module)?)?;
        paths::write(&before, module)?;
        let verify = cmd!(&bench.castopt.path, "verify", "--solver=none", before, after);
        Ok(String::from_utf8_lossy(&tools::finish(&verify)?.stdout).contains(": refuted"))
    }
}

/// A scalar type, as far as it decides which casts apply.
#[derive(Clone, Copy)]
struct Scalar<'a> {
    name: &'a str,
    is_float: bool,
    bits: u32,
}

impl<'a> Scalar<'a> {
    fn parse(name: &'a str) -> Result<Self> {
        let integer = name.strip_prefix('i').and_then(|bits| bits.parse().ok());
        let bits = match (name, integer) {
            (_, Some(bits)) => bits,
            ("half" | "bfloat", _) => 16,
            ("float", _) => 32,
            ("double", _) => 64,
            ("x86_fp80", _) => 80,
            ("fp128", _) => 128,
            _ => bail!("`{name}` is not an integer or float type"),
        };
        Ok(Self { name, is_float: integer.is_none(), bits })
    }

    fn casts_to(self, to: Self) -> &'static [&'static str] {
        match (self.is_float, to.is_float, self.bits.cmp(&to.bits)) {
            _ if self.name == to.name => &[],
            (false, false, Ordering::Less) => &["zext", "sext"],
            (false, false, _) => &["trunc"],
            (true, true, Ordering::Less) => &["fpext"],
            (true, true, Ordering::Equal) => &["bitcast"],
            (true, true, Ordering::Greater) => &["fptrunc"],
            (false, true, Ordering::Equal) => &["uitofp", "sitofp", "bitcast"],
            (false, true, _) => &["uitofp", "sitofp"],
            (true, false, Ordering::Equal) => &["fptoui", "fptosi", "bitcast"],
            (true, false, _) => &["fptoui", "fptosi"],
        }
    }
}

/// Every chain of two or three casts over the types `names`.
fn all_chains(names: &[String]) -> Result<Vec<Chain>> {
    let types = names.iter().map(|name| Scalar::parse(name)).collect::<Result<Vec<_>>>()?;
    let lengthen = |chains: &[(String, usize)]| {
        let mut longer = Vec::new();
        for (words, last) in chains {
            for (next, to) in types.iter().enumerate() {
                let casts = types[*last].casts_to(*to).iter();
                longer.extend(casts.map(|cast| (format!("{words} {cast} {}", to.name), next)));
            }
        }
        longer
    };
    let empty: Vec<_> = names.iter().cloned().zip(0..).collect();
    let pairs = lengthen(&lengthen(&empty));
    let triples = lengthen(&pairs);
    Ok(pairs.into_iter().chain(triples).map(|(words, _)| Chain { words, lead: None }).collect())
}

fn tabled_chains() -> Result<Vec<Chain>> {
    let table = String::from_utf8(paths::read(&paths::shared("cast-pairs/chains.tsv"))?)?;
    let chain = |line: &str| {
        let mut columns = line.split('\t').map(String::from);
        let words = columns.next()?;
        Some(Chain { words, lead: Some(columns.nth(1)?).filter(|lead| lead != "-") })
    };
    table.lines().map(|line| chain(line).with_context(|| format!("bad row `{line}`"))).collect()
}

/// The instructions of a chain's function, less its `ret`.
fn length(function: &Function) -> usize {
    function.instructions - 1
}

/// A set of chains, and what became of each.
struct Set {
    name: String,
    /// Their definitions, without the layout.
    text: String,
    chains: Vec<(Chain, Versions)>,
}

impl Set {
    fn fold(bench: &Bench, prefix: &str, name: String, chains: Vec<Chain>) -> Result<Self> {
        let text: String = chains.iter().map(|chain| chain.function(prefix)).collect();
        let module = [LAYOUT, &text].concat().into_bytes();
        let (opt, ours) = (tools::instcombine(&module)?, bench.castopt.fold(&module)?);
        let chains = chains.into_iter().zip(Versions::of(&module, &opt, &ours)?).collect();
        Ok(Self { name, text, chains })
    }

    /// The instructions that came in, that opt leaves and that castopt leaves.
    fn totals(&self) -> [usize; 3] {
        self.chains.iter().fold([0; 3], |[input, opt, ours], (_, it)| {
            [input + length(&it.input), opt + length(&it.opt), ours + length(&it.ours)]
        })
    }

    fn list_leads(&self, most: usize) {
        let untaken = self.chains.iter().filter_map(|(chain, it)| {
            let lead = chain.lead.as_ref()?;
            let left = length(&it.ours);
            (left > lead.split(' ').count() / 2).then_some((&chain.words, left, lead))
        });
        let untaken: Vec<_> = untaken.collect();
        let spread = untaken.iter().step_by(untaken.len().div_ceil(most.max(1)).max(1));
        for (words, left, lead) in spread {
            println!("{words}: {left} left, but may be {lead}");
        }
        println!("{} leads are not taken\n", untaken.len());
    }

    fn check(&self, bench: &Bench) -> Result<()> {
        let (mut longer, mut miscompiled) = (Vec::new(), 0);
        for (chain, it) in &self.chains {
            let [input, opt, ours] = [&it.input, &it.opt, &it.ours].map(length);
            if (opt + 1..=input).contains(&ours) && chain.is_miscompiled_by_opt(bench)? {
                miscompiled += 1;
            } else if ours > input.min(opt) {
                longer.push(format!("{}: {ours} left, opt {opt}", chain.words));
            }
        }
        println!("{}: opt's form of {miscompiled} chains is shorter, but is refuted", self.name);
        let claim =
            format!("{}: none longer than its input or than opt rightly leaves it", self.name);
        bench.targets.none(claim, &longer);
        let [_, opt, ours] = self.totals();
        let what = format!("{}: instructions left, against opt", self.name);
        bench.targets.at_most(what, ratio(ours, opt), TARGET);
        Ok(())
    }
}

/// Runs `chains`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let (tabled, other) = rayon::join(
        || Set::fold(bench, "table", "chains.tsv".to_owned(), tabled_chains()?),
        || Set::fold(bench, "other", args.types.join(" "), all_chains(&args.types)?),
    );
    let sets = [tabled?, other?];
    if let Some(path) = &args.write {
        paths::write(path, [LAYOUT, &sets[0].text, &sets[1].text].concat())?;
    }
    if let Some(most) = args.leads {
        sets[0].list_leads(most);
    }
    let mut table =
        Table::new(&["set", "chains", "instructions", "opt leaves", "castopt leaves", "ratio"]);
    for set in &sets {
        let [input, opt, ours] = set.totals();
        let share = format!("{:.3}", ratio(ours, opt));
        table.row(&[&set.name, &set.chains.len(), &input, &opt, &ours, &share]);
    }
    println!("{table}");
    sets.iter().try_for_each(|set| set.check(bench))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_every_pair_and_triple() {
        let chains = all_chains(&["i7".to_owned(), "i48".to_owned()]).unwrap();
        assert_eq!(chains.len(), 4 + 6);
        let expected = "define i7 @s.i7.zext.i48.trunc.i7(i7 %v0) {\n  %v1 = zext i7 %v0 to i48\n  \
                        %v2 = trunc i48 %v1 to i7\n  ret i7 %v2\n}\n";
        assert_eq!(chains[0].function("s"), expected);
    }
}
