//! Which calls Cranelift inlines: those of small functions, since front ends leave that to LLVM.

use std::borrow::Cow;

use cranelift_codegen::inline::{Inline, InlineCommand};
use cranelift_codegen::ir::{self, ArgumentPurpose};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenResult, Context};

use crate::link::{Job, Link};
use crate::lower::Lowerer;

/// The most instructions of Cranelift's, and bytes of stack, in a function that is inlined.
const INSTS: usize = 64;
const STACK: u32 = 128;
/// How deep small functions are inlined into each other.
const DEPTH: u32 = 8;
/// The most calls that are inlined into one function. Each takes time for the rest of its block.
const CALLS: usize = 2000;

/// For each job its body, with its own calls inlined, if that is small.
#[derive(Default)]
pub(crate) struct Bodies(Vec<Option<ir::Function>>);

struct Inliner<'a> {
    bodies: &'a Bodies,
    calls_left: usize,
}

/// The job that a function names.
fn job_of(caller: &ir::Function, callee: ir::FuncRef) -> Option<usize> {
    let ir::ExternalName::User(name) = caller.dfg.ext_funcs[callee].name else { return None };
    Some(caller.params.user_named_funcs()[name].index as usize)
}

fn is_small(body: &ir::Function) -> bool {
    let insts = body.layout.blocks().flat_map(|block| body.layout.block_insts(block));
    let stack = body.sized_stack_slots.values().map(|slot| u64::from(slot.size)).sum::<u64>();
    // A `byval` or `sret` parameter means something only in a real call.
    body.signature.params.iter().all(|param| param.purpose == ArgumentPurpose::Normal)
        && insts.count() <= INSTS
        && stack <= STACK.into()
}

impl Bodies {
    /// A function that cannot be lowered is left out here, and reported when its turn comes.
    pub fn new(link: &Link, lowerer: &mut Lowerer, isa: &dyn TargetIsa) -> Self {
        let mut lower = |job: &Job| {
            let (function, mut body) = (job.function, ir::Function::new());
            let needs_frame = job.signature.is_variadic || function.attributes.calls_returns_twice;
            if needs_frame || function.all_insts().nth(INSTS).is_some() {
                return None;
            }
            lowerer.lower(job, &link.scopes[job.scope], isa, &mut body).ok()?;
            Some(body).filter(is_small)
        };
        let mut waiting = Vec::from_iter(link.jobs.iter().map(&mut lower));
        let mut bodies = Self(vec![None; waiting.len()]);
        (0..waiting.len()).for_each(|index| bodies.finish(&mut waiting, index, DEPTH));
        bodies
    }

    /// Inlines into a waiting body, once its own callees are finished.
    fn finish(&mut self, waiting: &mut [Option<ir::Function>], index: usize, depth: u32) {
        let Some(body) = waiting[index].take_if(|_| depth > 0) else { return };
        for callee in body.dfg.ext_funcs.keys().filter_map(|callee| job_of(&body, callee)) {
            self.finish(waiting, callee, depth - 1);
        }
        let mut context = Context::for_function(body);
        let is_done = self.inline_into(&mut context).is_ok();
        self.0[index] = Some(context.func).filter(|body| is_done && is_small(body));
    }

    pub fn inline_into(&self, context: &mut Context) -> CodegenResult<()> {
        context.inline(Inliner { bodies: self, calls_left: CALLS }).map(drop)
    }
}

impl Inline for Inliner<'_> {
    fn inline(
        &mut self,
        caller: &ir::Function,
        call: ir::Inst,
        _: ir::Opcode,
        callee: ir::FuncRef,
        _: &[ir::Value],
    ) -> InlineCommand<'_> {
        let signature = &caller.dfg.signatures[caller.dfg.ext_funcs[callee].signature];
        let is_cold = caller.layout.inst_block(call).is_some_and(|it| caller.layout.is_cold(it));
        match job_of(caller, callee).and_then(|index| self.bodies.0.get(index)?.as_ref()) {
            Some(body) if body.signature == *signature && !is_cold && self.calls_left > 0 => {
                self.calls_left -= 1;
                InlineCommand::Inline { callee: Cow::Borrowed(body), visit_callee: false }
            }
            _ => InlineCommand::KeepCall,
        }
    }
}
