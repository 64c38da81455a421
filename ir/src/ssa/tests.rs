//! On random graphs, each read of a variable gives what a walk through the graph last set it to.

use rustc_hash::FxHashMap;

use crate::{Block, BuildError, Builder, Function, Op, Type, Value};

/// A use of the variable with some number: the constant that it is set to, or the call that shows it.
#[derive(Clone, Copy)]
enum Step {
    Set(usize, u64),
    Copy(usize, usize),
    Show(usize, Value),
}

fn random_function(dice: &mut fastrand::Rng) -> Result<(Function, Vec<Vec<Step>>), BuildError> {
    let mut b = Builder::new("f", Type::VOID);
    let choice = b.param(Type::I8);
    let variables = [b.variable(Type::I64)?, b.variable(Type::I64)?, b.variable(Type::I64)?];
    let mut blocks = vec![b.current_block()];
    blocks.extend((0..dice.usize(1..14)).map(|_| b.block()));
    let mut steps = vec![Vec::new(); blocks.len()];
    for (index, &block) in blocks.iter().enumerate() {
        b.switch_to(block);
        for _ in 0..dice.usize(..3) {
            let (x, y, number) = (dice.usize(..3), dice.usize(..3), dice.u32(..));
            let read = b.get(variables[y])?;
            steps[index].push(match dice.usize(..5) {
                0 | 1 => {
                    b.set(variables[x], i64::from(number)).and(Ok(Step::Set(x, number.into())))?
                }
                2 => b.set(variables[x], read).and(Ok(Step::Copy(x, y)))?,
                _ => Step::Show(y, b.call("show", Type::VOID, &[read])?),
            });
        }
        // Mostly to a near block, which makes the dominator tree deep.
        let edges = dice.i64(..) & 3;
        let mut target = || {
            let near = (index + dice.usize(..4)).saturating_sub(1).clamp(1, blocks.len() - 1);
            blocks[if dice.usize(..5) == 0 { dice.usize(1..blocks.len()) } else { near }]
        };
        let cases: Vec<_> = (0..edges).map(|case| (case, target())).collect();
        b.switch(choice, target(), &cases)?;
    }
    Ok((b.finish()?, steps))
}

#[test]
fn reads_give_the_last_write_on_every_path() {
    let (mut dice, mut phi_count) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let (function, steps) = random_function(&mut dice).unwrap();
        function.verify().unwrap_or_else(|error| panic!("{function}: {error}"));
        let phis = |block| function.insts(block).filter(|&inst| function.op(inst) == Op::Phi);
        phi_count += function.blocks().flat_map(phis).count();
        for _ in 0..8 {
            let (mut block, mut held) = (Block::from_u32(0), [0; 3]);
            let mut values = FxHashMap::<Value, u64>::default();
            for _ in 0..20 {
                let number = |value| {
                    function.int(value).map_or_else(|| values[&value], |it| it.to_u64().unwrap())
                };
                for &step in &steps[block.as_u32() as usize] {
                    match step {
                        Step::Set(x, to) => held[x] = to,
                        Step::Copy(x, y) => held[x] = held[y],
                        Step::Show(x, call) => {
                            assert_eq!(number(function.call_args(call)[0]), held[x], "{function}");
                        }
                    }
                }
                let next = dice.choice(Vec::from_iter(function.successors(block))).unwrap();
                let entry = |phi| function.incoming(phi).find(|entry| entry.1 == block).unwrap().0;
                values.extend(Vec::from_iter(phis(next).map(|phi| (phi, number(entry(phi))))));
                block = next;
            }
        }
    }
    assert!(phi_count > 1000);
}
