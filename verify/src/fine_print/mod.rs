//! All that a function says besides its opcodes, types and operands, compared by content.
//!
//! A word is a hint, which may come and go; a promise, which may only go; or a term, which must
//! stay as it is. A word that is not listed here is a term.

mod read;
mod whole;

use std::rc::Rc;

pub(crate) use read::Reader;
pub(crate) use whole::{unmatched, unmatched_anywhere};

/// What an attribute is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Whole,
    Result,
    Argument(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Force {
    /// Changes nothing that a program can see.
    Hint,
    /// Can only make a value poison or a run undefined.
    Promise,
    /// Anything else.
    Term,
}

/// An attribute, attachment, marker or bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Clause {
    pub place: Place,
    pub force: Force,
    /// The first word; for an attachment, with its `!`.
    pub name: Rc<str>,
    /// The rest, with each name replaced by what it stands for.
    pub content: Rc<str>,
}

impl Clause {
    /// Whether it says of each byte of an access what it says of the whole.
    pub fn holds_for_parts(&self) -> bool {
        matches!(
            &*self.name,
            "!tbaa"
                | "!alias.scope"
                | "!noalias"
                | "!noalias.addrspace"
                | "!llvm.access.group"
                | "!llvm.mem.parallel_loop_access"
                | "!invariant.load"
                | "!amdgpu.noclobber"
                | "!amdgpu.last.use"
                | "!mmra"
                | "!pcsections"
                | "!noundef"
        )
    }

    /// Whether the interpreter and the solver both know all that it means.
    pub fn is_modelled(&self) -> bool {
        let name = self.name.trim_start_matches('!');
        self.force == Force::Promise
            && self.place != Place::Whole
            && matches!(name, "noundef" | "range" | "nonnull" | "align" | "nofpclass")
    }
}

fn force(name: &str) -> Force {
    match name {
        // Linkage and placement.
        "private" | "internal" | "external" | "linkonce_odr" | "weak_odr" | "available_externally"
        | "dso_local" | "dso_preemptable" | "default" | "hidden" | "protected" | "comdat"
        | "unnamed_addr" | "local_unnamed_addr" | "ccc"
        // Advice to optimizers.
        | "alwaysinline" | "cold" | "hot" | "inlinehint" | "minsize" | "noinline" | "optnone"
        | "optsize" | "!prof" | "!unpredictable" | "!irr_loop" | "!nontemporal"
        | "!make.implicit" | "!annotation" | "!nosanitize"
        // Places in the source.
        | "!dbg" | "!DIAssignID" | "!srcloc" | "!filename" | "!first_line" | "!first_column"
        | "!last_line" | "!last_column"
        // The IR has these as flags and types.
        | "fast" | "reassoc" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn"
        | "addrspace" => Force::Hint,

        "align" | "captures" | "dead_on_return" | "dead_on_unwind" | "dereferenceable"
        | "dereferenceable_or_null" | "initializes" | "noalias" | "nocapture" | "nofpclass"
        | "nonnull" | "noundef" | "range" | "readnone" | "readonly" | "returned" | "writable"
        | "writeonly" | "argmemonly" | "inaccessiblememonly" | "inaccessiblemem_or_argmemonly"
        | "memory" | "mustprogress" | "nocallback" | "nocreateundeforpoison" | "nofree"
        | "norecurse" | "noreturn" | "nosync" | "nounwind" | "speculatable" | "willreturn" | "tail"
        | "!align" | "!dereferenceable" | "!dereferenceable_or_null" | "!nofpclass" | "!nonnull"
        | "!noundef" | "!range" | "!nofree" | "!captures" | "!callees" | "!fpmath" | "!tbaa"
        | "!tbaa.struct" | "!alias.scope" | "!noalias" | "!noalias.addrspace" | "!invariant.load"
        | "!invariant.group" | "!llvm.access.group" | "!llvm.mem.parallel_loop_access"
        | "!llvm.loop" | "!amdgpu.noclobber" | "!amdgpu.last.use" | "!julia.immutable" => {
            Force::Promise
        }
        _ => Force::Term,
    }
}

/// What keeps something with the clauses `second` from standing for one with `first`, as a phrase.
pub(crate) fn excess(first: &[Clause], second: &[Clause]) -> Option<String> {
    let added = second.iter().find(|clause| !first.contains(clause));
    let dropped = || first.iter().find(|it| it.force == Force::Term && !second.contains(it));
    added
        .map(|clause| format!("the second function's `{}`", clause.name))
        .or_else(|| dropped().map(|clause| format!("the first function's `{}`", clause.name)))
}
