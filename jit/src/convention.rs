//! What attributes say about how a function is called. What is not known to be harmless is refused.

use castopt_ir::text::{Attribute, Position, Prototype};

use crate::Unsupported;
use crate::link::name_of;
use crate::signature::{Passing, SYSTEM_V};

/// The words before a result or on a parameter that do not change how it is passed.
const HARMLESS: &str = "\
    noundef align nonnull dereferenceable dereferenceable_or_null noalias captures nocapture \
    readonly writeonly readnone writable returned range nofpclass nofree immarg initializes \
    dead_on_unwind dead_on_return allocptr allocalign elementtype noext byref \
    dso_local dso_preemptable internal private external extern_weak weak weak_odr linkonce \
    linkonce_odr available_externally default hidden protected dllimport dllexport ccc";

/// The attributes of a function that ask for a frame, an entry or an exit that we cannot make.
const UNUSUAL: &str =
    "naked alignstack prefix prologue gc musttail presplitcoroutine hybrid_patchable";

/// How a function is called, as a call, a declaration or a definition says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Convention {
    /// Those that are left out at the end are plain.
    params: Vec<Passing>,
    pub result: Passing,
    /// For a variadic function, how many parameters it names.
    pub fixed: Option<usize>,
    /// Whether the convention is one that no code but ours can be trusted to share.
    pub is_private: bool,
}

fn lists(words: &str, word: &[u8]) -> bool {
    words.split(' ').any(|listed| listed.as_bytes() == word)
}

impl Convention {
    /// With no text, as for a built function, all is plain.
    pub fn read(prototype: Option<&Prototype>) -> Result<Self, Unsupported> {
        let Some(prototype) = prototype else { return Ok(Self::default()) };
        if prototype.has_bundles {
            return Err(Unsupported::Bundle);
        }
        let mut convention = Self { fixed: prototype.fixed, ..Self::default() };
        for attribute @ &Attribute { on, word, .. } in &prototype.attributes {
            let refusal = || Unsupported::Attribute(name_of(word));
            let passing = match (on, word) {
                (Position::Function, _) if attribute.is_known && !lists(UNUSUAL, word) => continue,
                (Position::Function, _) => return Err(refusal()),
                (_, b"signext" | b"zeroext") => Passing::Extended { signed: word == b"signext" },
                (Position::Param(_), b"sret") => Passing::Result,
                (Position::Param(_), b"byval") => copy(prototype, attribute)?,
                (_, b"cc") if attribute.number == Some(0) => continue,
                // There LLVM's fast convention is that of C.
                (_, b"fastcc") if SYSTEM_V => continue,
                (_, b"fastcc" | b"coldcc") => {
                    convention.is_private = true;
                    continue;
                }
                _ if lists(HARMLESS, word) => continue,
                _ => return Err(refusal()),
            };
            match on {
                Position::Param(index) => *convention.param_mut(index) = passing,
                _ => convention.result = passing,
            }
        }
        Ok(convention)
    }

    pub fn param(&self, index: usize) -> Passing {
        self.params.get(index).copied().unwrap_or_default()
    }

    fn param_mut(&mut self, index: usize) -> &mut Passing {
        self.params.resize(self.params.len().max(index + 1), Passing::Plain);
        &mut self.params[index]
    }

    /// As in LLVM, what a call does not say of an argument, its callee's declaration does.
    pub fn complete(&mut self, declared: &Self) {
        for (index, &passing) in declared.params.iter().enumerate() {
            if self.param(index) == Passing::Plain {
                *self.param_mut(index) = passing;
            }
        }
        self.fixed = self.fixed.or(declared.fixed);
        self.is_private |= declared.is_private;
    }
}

/// How a `byval` parameter is passed. Each argument on the stack is aligned to a word at least.
fn copy(prototype: &Prototype, byval: &Attribute) -> Result<Passing, Unsupported> {
    let (size, natural) = byval.pointee.filter(|&(size, _)| size > 0).ok_or(Unsupported::Size)?;
    let written = prototype.attributes.iter().find(|it| it.on == byval.on && it.word == b"align");
    let align = written.and_then(|it| it.number).unwrap_or(natural).max(8);
    if size.max(align) > 1 << 20 {
        return Err(Unsupported::Convention);
    }
    Ok(Passing::Copied { size: size as u32, align: align as u32 })
}
