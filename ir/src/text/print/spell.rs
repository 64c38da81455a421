//! The spelling of numbers, strings, symbols and types.

use std::io::Write;

use crate::text::lexer::is_name_byte;
use crate::{Compound, Kind, Op, Type, TypePool};

/// Appends formatted text.
pub(super) fn put(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes any text");
}

/// Appends a number in decimal.
#[inline(always)]
pub(super) fn write_number(out: &mut Vec<u8>, number: u32) {
    if number >= 10_000 {
        return write_long_number(out, number);
    }
    // One store of a fixed size writes the digits, without their leading zeros.
    let digits = four_digits(number);
    let zeros = (digits | 1 << 24).trailing_zeros() / 8;
    let end = out.len() + 4 - zeros as usize;
    out.extend_from_slice(&((digits | ZEROS) >> (8 * zeros)).to_le_bytes());
    out.truncate(end);
}

const ZEROS: u32 = u32::from_le_bytes(*b"0000");

#[inline(never)]
fn write_long_number(out: &mut Vec<u8>, number: u32) {
    write_number(out, number / 10_000);
    out.extend_from_slice(&(four_digits(number % 10_000) | ZEROS).to_le_bytes());
}

/// The digits of a number under 10,000, one to a byte, the first lowest.
#[inline(always)]
fn four_digits(number: u32) -> u32 {
    let pairs = (number / 100) | (number % 100) << 16;
    // This divides both halves by ten.
    let tens = ((pairs * 103) >> 10) & 0x000f_000f;
    tens | (pairs - tens * 10) << 8
}

/// Appends a string in quotes.
pub(crate) fn write_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(byte),
            _ => put(out, format_args!("\\{byte:02X}")),
        }
    }
    out.push(b'"');
}

/// Appends `@name`. Digits are a number if `numbered`, unless a NUL comes before them.
pub(super) fn write_symbol(out: &mut Vec<u8>, name: &[u8], numbered: bool) {
    out.push(b'@');
    let is_bare = match name {
        [b'0'..=b'9', ..] => numbered && crate::text::name::is_number(name),
        _ => !name.is_empty() && name.iter().all(|&byte| is_name_byte(byte)),
    };
    if is_bare {
        out.extend_from_slice(name);
    } else {
        write_string(out, name.strip_prefix(b"\0").unwrap_or(name));
    }
}

impl TypePool {
    /// A type as LLVM spells it.
    pub fn spell(&self, ty: Type) -> String {
        let mut out = Vec::new();
        self.write(&mut out, ty);
        String::from_utf8_lossy(&out).into_owned()
    }

    /// Appends a type.
    pub(super) fn write(&self, out: &mut Vec<u8>, ty: Type) {
        if let Some(alias) = self.alias(ty) {
            return out.extend_from_slice(alias);
        }
        if let Some(lanes) = ty.lanes() {
            out.extend_from_slice(if ty.is_scalable() { b"<vscale x " } else { b"<" });
            write_number(out, lanes);
            out.extend_from_slice(b" x ");
            self.write(out, ty.element());
            return out.push(b'>');
        }
        match (ty.kind(), ty.pointee()) {
            (Kind::Int(width), _) => {
                out.push(b'i');
                write_number(out, width);
            }
            (Kind::Compound(id), _) => self.write_compound(out, self.entry(id)),
            (Kind::Ptr(space), Some(pointee)) => {
                self.write_compound(out, self.entry(pointee));
                if space != 0 {
                    put(out, format_args!(" addrspace({space})"));
                }
                out.push(b'*');
            }
            _ => put(out, format_args!("{ty}")),
        }
    }

    fn write_compound(&self, out: &mut Vec<u8>, compound: &Compound) {
        match *compound {
            Compound::Array { len, element } => {
                put(out, format_args!("[{len} x "));
                self.write(out, element);
                out.push(b']');
            }
            Compound::Struct { ref fields, packed } => {
                let gap = if fields.is_empty() { "" } else { " " };
                let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
                put(out, format_args!("{open}{gap}"));
                self.write_list(out, fields, false);
                put(out, format_args!("{gap}{close}"));
            }
            Compound::Function { result, ref params, variadic } => {
                self.write(out, result);
                out.extend_from_slice(b" (");
                self.write_list(out, params, variadic);
                out.push(b')');
            }
            Compound::Named { ref spelling, .. } | Compound::Target { ref spelling } => {
                out.extend_from_slice(spelling);
            }
            Compound::Pointee(ty) => self.write(out, ty),
        }
    }

    /// Appends types with commas between them, and then `...` if `variadic`.
    pub(super) fn write_list(&self, out: &mut Vec<u8>, types: &[Type], variadic: bool) {
        for (index, &ty) in types.iter().enumerate() {
            out.extend_from_slice(if index > 0 { b", " } else { b"" });
            self.write(out, ty);
        }
        if variadic {
            out.extend_from_slice(if types.is_empty() { b"..." } else { b", ..." });
        }
    }

    /// The name of an intrinsic that has these types for its result and its parameters.
    pub(crate) fn intrinsic_name(&self, op: Op, result: Type, params: &[Type]) -> Vec<u8> {
        let types = op.signature().into_iter().flat_map(|it| it.overloads(result, params));
        let mut name = [b"llvm.", op.mnemonic().as_bytes()].concat();
        types.for_each(|ty| self.write_mangled(&mut name, ty));
        name
    }

    /// Appends a type as the suffix of an intrinsic's name: `.i8`, `.v4f32`, `.p0`.
    fn write_mangled(&self, out: &mut Vec<u8>, ty: Type) {
        use crate::FloatFormat::{BFloat, PpcFp128};
        out.push(b'.');
        if let Some(lanes) = ty.lanes() {
            put(out, format_args!("{}v{lanes}", if ty.is_scalable() { "nx" } else { "" }));
        }
        match ty.kind() {
            Kind::Float(BFloat) => out.extend_from_slice(b"bf16"),
            Kind::Float(PpcFp128) => out.extend_from_slice(b"ppcf128"),
            Kind::Float(format) => put(out, format_args!("f{}", format.bits())),
            // The intrinsics that take a typed pointer take an `i8*`.
            Kind::Ptr(space) => {
                put(out, format_args!("p{space}{}", ty.pointee().map_or("", |_| "i8")))
            }
            _ => self.write(out, ty.element()),
        }
    }
}
