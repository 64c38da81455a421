//! The default command: castopt beside opt in time, memory and casts left.

use anyhow::Result;

use crate::corpus::Form;
use crate::counts::{self, Casts, Counted};
use crate::inputs::{Group, Input, Inputs};
use crate::measure::{Job, time_jobs};
use crate::report::{Table, geometric_mean};
use crate::tools::{INSTCOMBINE, PATIENCE};
use crate::{Bench, chart, paths};

/// The command line without a subcommand.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Time each command at least this often
    #[arg(long, value_name = "N", default_value_t = 5)]
    runs: usize,
    /// Redraw docs/benchmark.svg from the ssa forms
    #[arg(long, conflicts_with = "paths")]
    chart: bool,
}

/// What one input costs each tool, in milliseconds and MiB.
struct Costs<'a> {
    input: &'a Input,
    opt_time: f64,
    two_core_time: f64,
    one_core_time: f64,
    opt_memory: f64,
    our_memory: f64,
}

impl<'a> Costs<'a> {
    fn measure(bench: &Bench, input: &'a Input, runs: usize) -> Result<Self> {
        eprintln!("timing {}", input.name);
        let opt = Job::new("opt-22", &["-S", INSTCOMBINE], &input.path)?;
        let two_cores = Job::new(&bench.castopt.path, &["--threads=2"], &input.path)?;
        let one_core = Job::new(&bench.castopt.path, &["--threads=1"], &input.path)?;
        let opt_memory = opt.peak_memory(PATIENCE)?;
        let our_memory = two_cores.peak_memory(PATIENCE)?;
        let [opt_time, two_core_time, one_core_time] =
            time_jobs([&opt, &two_cores, &one_core], runs)?;
        Ok(Self { input, opt_time, two_core_time, one_core_time, opt_memory, our_memory })
    }
}

/// castopt against opt: how many times as fast, and in what share of the memory.
struct Ratios {
    two_cores: f64,
    one_core: f64,
    memory: f64,
}

impl Ratios {
    /// The geometric means over `costs`.
    fn of(costs: &[&Costs]) -> Self {
        let mean = |ratio: fn(&Costs) -> f64| geometric_mean(costs.iter().map(|it| ratio(it)));
        Self {
            two_cores: mean(|it| it.opt_time / it.two_core_time),
            one_core: mean(|it| it.opt_time / it.one_core_time),
            memory: mean(|it| it.our_memory / it.opt_memory),
        }
    }

    fn add_row(&self, name: &str, figures: [String; 5], table: &mut Table) {
        let [opt_time, two_core_time, one_core_time, opt_memory, our_memory] = figures;
        table.row(&[
            &name,
            &opt_time,
            &two_core_time,
            &format!("{:.1}x", self.two_cores),
            &one_core_time,
            &format!("{:.1}x", self.one_core),
            &opt_memory,
            &our_memory,
            &format!("{:.2}", self.memory),
        ]);
    }
}

fn report(bench: &Bench, chosen: &Inputs, costs: &[&Costs]) {
    let mut table = Table::new(&[
        "input",
        "opt ms",
        "2 cores ms",
        "speed",
        "1 core ms",
        "speed",
        "opt MiB",
        "castopt MiB",
        "ratio",
    ]);
    let groups = || costs.chunk_by(|a, b| a.input.group == b.input.group);
    for members in groups() {
        for it in members {
            let figures =
                [it.opt_time, it.two_core_time, it.one_core_time, it.opt_memory, it.our_memory];
            let figures = figures.map(|figure| format!("{figure:.1}"));
            Ratios::of(&[it]).add_row(&it.input.name, figures, &mut table);
        }
        if members.len() > 1 {
            let name = format!("**{}, mean**", members[0].input.group.name());
            Ratios::of(members).add_row(&name, Default::default(), &mut table);
        }
    }
    println!("\n{table}");
    for members in groups().filter(|members| chosen.covers(members[0].input.group)) {
        check(bench, members[0].input.group, &Ratios::of(members));
    }
}

fn check(bench: &Bench, group: Group, ratios: &Ratios) {
    let (targets, name) = (&bench.targets, group.name());
    match group {
        Group::Corpus(Form::Raw | Form::Ssa) => {
            targets.at_least(format!("{name}: speed on two cores"), ratios.two_cores, 30.0);
            targets.at_least(format!("{name}: speed on one core"), ratios.one_core, 18.0);
            targets.at_most(format!("{name}: share of opt's memory"), ratios.memory, 0.2);
        }
        Group::TenLines => targets.at_least(format!("{name}: speed"), ratios.two_cores, 10.0),
        Group::Corpus(Form::O2) | Group::Numba | Group::Given => {}
    }
}

fn draw(costs: &[Costs], counted: &[Counted]) -> Result<()> {
    let is_charted = |it: &Input| it.group == Group::Corpus(Form::Ssa) && !it.repeats;
    let row = |(cost, counted): (&Costs, &Counted)| {
        let casts = Casts::of(&counted.functions);
        let bars = [
            [cost.opt_time, cost.two_core_time],
            [cost.opt_memory, cost.our_memory],
            [casts.opt as f64, casts.ours as f64],
        ];
        chart::Row { name: cost.input.name.trim_end_matches(".ssa").to_owned(), bars }
    };
    let charted = costs.iter().zip(counted).filter(|(cost, _)| is_charted(cost.input));
    let rows: Vec<_> = charted.map(row).collect();
    anyhow::ensure!(!rows.is_empty(), "the chart needs the ssa forms");
    let titles = ["Wall time, ms", "Peak memory, MiB", "Casts left"];
    paths::write(&paths::workspace().join("docs/benchmark.svg"), chart::svg(titles, &rows))
}

/// Runs the default command.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let inputs = args.inputs.list()?;
    let counted = counts::count(bench, &inputs)?;
    let measure = |input| Costs::measure(bench, input, args.runs);
    let costs = inputs.iter().map(measure).collect::<Result<Vec<_>>>()?;
    counts::report(bench, &args.inputs, &counted);
    report(bench, &args.inputs, &Vec::from_iter(&costs));
    if args.chart { draw(&costs, &counted) } else { Ok(()) }
}
