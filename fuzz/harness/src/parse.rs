//! The `parse` property: any bytes give an error, or a module that prints back unchanged.

use castopt_ir::{Module, text};
use castopt_passes::Optimizer;
use fastrand::Rng;

use crate::generate::{self, Config};
use crate::reduce::reduce_bytes;
use crate::{Finding, Kind, panics};

/// Modules with the syntax that the generator does not write.
const SAMPLES: [&str; 3] = [
    include_str!("../samples/carried.ir"),
    include_str!("../samples/debug.ir"),
    include_str!("../samples/typed-pointers.ir"),
];

/// Words that sit on the edge of what may be written.
const EXTREMES: [&str; 16] = [
    "0",
    "-1",
    "4294967295",
    "4294967296",
    "18446744073709551616",
    "i0",
    "i1",
    "i8388608",
    "i8388609",
    "%0",
    "%4294967295",
    "0x",
    "0xK0",
    "1e999",
    "\"",
    "\u{feff}",
];

/// Checks the property, and that a module which parses also folds into one that parses.
/// Says whether the bytes were a module.
pub fn check(bytes: &[u8]) -> Result<bool, Finding> {
    examine(bytes).map_err(|(title, _)| {
        let input =
            reduce_bytes(bytes, |bytes| examine(bytes).is_err_and(|(other, _)| other == title));
        let details = examine(&input).err().unwrap_or_default().1;
        let run = "castopt --passes=none %s | cmp - %s && castopt %s | castopt".into();
        let repeat = "castopt-fuzz parse --from";
        Finding { kind: Kind::Failure, title: title.into(), details, run, repeat, input }
    })
}

fn examine(bytes: &[u8]) -> Result<bool, (&'static str, String)> {
    let examined = panics::catch(|| {
        let mut module = match Module::parse(bytes) {
            Ok(module) => module,
            Err(error) if error.report("input").contains("input:") => return Ok(false),
            Err(error) => return Err(("an error does not name its place", error.to_string())),
        };
        let printed = module.to_bytes();
        if printed != bytes {
            return Err(("a module prints back changed", String::from_utf8_lossy(&printed).into()));
        }
        let mut optimizer = Optimizer::default();
        for function in module.functions_and_initializers_mut() {
            optimizer.run(function);
        }
        let folded = module.to_bytes();
        match Module::parse(&folded) {
            Ok(_) => Ok(true),
            Err(error) => Err(("the folded text does not parse", error.report("output"))),
        }
    });
    examined.unwrap_or_else(|message| Err(("castopt panics", message)))
}

/// A valid module: generated, or one of the samples.
pub fn sample(rng: &mut Rng) -> Vec<u8> {
    match SAMPLES.get(rng.usize(..=SAMPLES.len())) {
        Some(sample) => sample.as_bytes().into(),
        None => text::module_text(&[&generate::seeded(rng.u64(..), Config::default())]).into(),
    }
}

/// `bytes` with one word or line dropped, repeated, moved or replaced, or with the end cut off.
/// Such text gets much further into the parser than changed bytes do.
pub fn mutate(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let donor = if rng.bool() { sample(rng) } else { bytes.into() };
    let split = if rng.u8(..3) == 0 { lines } else { words };
    let (mut parts, spare) = (split(bytes), split(&donor));
    if parts.is_empty() || spare.is_empty() {
        return donor;
    }
    let (at, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
    let alike = spare.iter().copied().filter(|part| part[0] == parts[at][0]);
    let alike = rng.choice(alike.collect::<Vec<_>>());
    match (rng.u8(..16), alike) {
        (0, _) => parts.truncate(at),
        (1..4, _) => drop(parts.remove(at)),
        (4, _) => parts.swap(at, other),
        (5, _) => parts[at] = EXTREMES[rng.usize(..EXTREMES.len())].as_bytes(),
        (6..12, Some(alike)) => parts[at] = alike,
        (12, _) => parts[at] = spare[rng.usize(..spare.len())],
        _ => parts.insert(at, spare[rng.usize(..spare.len())]),
    }
    parts.concat()
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn words(bytes: &[u8]) -> Vec<&[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@!#._-".contains(byte);
    bytes.chunk_by(|a, b| is_in_word(a) && is_in_word(b)).collect()
}

/// The mutant of a sample that a seed stands for.
pub fn seeded(seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut bytes = sample(&mut rng);
    for _ in 0..rng.choice([1, 1, 1, 2, 4]).unwrap_or(1) {
        bytes = mutate(&mut rng, &bytes);
    }
    if rng.u8(..8) == 0 && !bytes.is_empty() {
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
    }
    bytes
}
