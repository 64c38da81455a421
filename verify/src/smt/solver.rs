//! SMT solvers as child processes, under a time limit.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use castopt_ir::Int;
use castopt_process::Group;
use num_bigint::BigInt;
use rustc_hash::FxHashMap;

/// The line by which z3 shows that it has answered all that it was sent.
const END: &str = "castopt-end";

/// How many bytes of a solver's standard error are shown.
const MAX_MESSAGE: u64 = 1000;
/// How long a solver that has closed its output may take to end.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Answers are remembered until their scripts have this many bytes, and then forgotten together.
const MAX_KNOWN: usize = 64 << 20;

/// A solver's answer to whether a formula can hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Unsat,
    /// With the values that were asked for.
    Sat(Vec<Int>),
    /// With the reason.
    Unknown(String),
}

/// A program that reads an SMT-LIB script on standard input. Threads may share one.
///
/// z3 processes are kept for further questions. Any other solver is started for each one.
#[derive(Debug)]
pub struct Solver {
    program: String,
    arguments: Vec<String>,
    is_z3: bool,
    time_limit: Duration,
    idle: Mutex<Vec<Process>>,
    /// The answers so far, and the length of their scripts.
    known: Mutex<(FxHashMap<String, Answer>, usize)>,
    is_missing: AtomicBool,
}

/// z3, with five seconds for each pair of functions.
impl Default for Solver {
    fn default() -> Self {
        Self::new("z3", Duration::from_secs(5))
    }
}

impl Solver {
    /// The solver that `command` starts: a program, then any arguments, split at spaces unless the
    /// whole is a file. It has `time_limit` for each pair of functions.
    pub fn new(command: &str, time_limit: Duration) -> Self {
        let mut words: Vec<String> = command.split_whitespace().map(str::to_owned).collect();
        if words.is_empty() || Path::new(command).is_file() {
            words = vec![command.to_owned()];
        }
        let program = words.remove(0);
        let is_z3 = Path::new(&program).file_stem().is_some_and(|stem| stem == "z3");
        if is_z3 && !words.iter().any(|word| word == "-in") {
            words.push("-in".to_owned());
        }
        let (idle, known, is_missing) = Default::default();
        Self { program, arguments: words, is_z3, time_limit, idle, known, is_missing }
    }

    /// Whether the solver has been needed and could not be started.
    pub fn is_missing(&self) -> bool {
        self.is_missing.load(Ordering::Relaxed)
    }

    /// When the time for a pair of functions runs out, if it starts now.
    pub(crate) fn deadline(&self) -> Instant {
        self.deadline_after(1.0)
    }

    /// When that time will have passed this many times.
    pub(crate) fn deadline_after(&self, times: f64) -> Instant {
        let seconds = self.time_limit.as_secs_f64() * times;
        Instant::now() + Duration::from_secs_f64(seconds.min(u32::MAX.into()))
    }

    /// The reason for a verdict that a deadline has cut short.
    pub(crate) fn out_of_time(&self) -> String {
        format!("the solver ran out of time ({:?})", self.time_limit)
    }

    /// Sends a script that ends in `(check-sat)`, and asks for the values of `names`. An answer
    /// without values is remembered.
    pub(crate) fn ask(&self, script: &str, names: &[String], deadline: Instant) -> Answer {
        let known = || self.known.lock().expect("no thread panics with the lock");
        let is_of_use = |answer: &Answer| *answer == Answer::Unsat || names.is_empty();
        if let Some(answer) = known().0.get(script).cloned().filter(is_of_use) {
            return answer;
        }
        let answer = self.ask_anew(script, names, deadline);
        if is_of_use(&answer) && !matches!(answer, Answer::Unknown(_)) {
            let mut known = known();
            if known.1 > MAX_KNOWN {
                *known = Default::default();
            }
            known.0.insert(script.to_owned(), answer.clone());
            known.1 += script.len();
        }
        answer
    }

    fn ask_anew(&self, script: &str, names: &[String], deadline: Instant) -> Answer {
        let program = &self.program;
        let kept = self.idle.lock().expect("no thread panics with the lock").pop();
        let mut process = match kept.map_or_else(|| Process::start(self), Ok) {
            Ok(process) => process,
            Err(error) => {
                self.is_missing.store(true, Ordering::Relaxed);
                return Answer::Unknown(format!(
                    "the solver `{program}` cannot be started: {error}"
                ));
            }
        };
        let values = if names.is_empty() {
            String::new()
        } else {
            format!("(get-value ({}))\n", names.join(" "))
        };
        if self.is_z3 {
            // Its own limit stops z3 even if this process is killed first.
            let limit = deadline.saturating_duration_since(Instant::now()).as_millis() + 500;
            let limit = limit.min(u32::MAX.into());
            process.send(format!(
                "(set-option :timeout {limit})\n{script}{values}(echo \"{END}\")\n(reset)\n"
            ));
        } else {
            process.send(format!("{script}{values}(exit)\n"));
            process.input = None;
        }
        let Some((lines, is_alive)) = process.receive(deadline) else {
            return Answer::Unknown(self.out_of_time());
        };
        let answer = read_answer(&lines, names.len()).unwrap_or_else(|| {
            let first = lines.first().map_or("nothing", |line| line.trim()).escape_debug();
            let end = if is_alive { String::new() } else { process.last_words() };
            Answer::Unknown(format!("the solver `{program}` answered {first}{end}"))
        });
        if is_alive && self.is_z3 {
            self.idle.lock().expect("no thread panics with the lock").push(process);
        }
        answer
    }
}

/// The answer must come first: after an error, it would be about some other formula.
fn read_answer(lines: &[String], count: usize) -> Option<Answer> {
    let (first, rest) = lines.split_first()?;
    match first.trim() {
        "unsat" => Some(Answer::Unsat),
        "unknown" => Some(Answer::Unknown("the solver gave up".to_owned())),
        "sat" => {
            let text = rest.join(" ");
            let words: Vec<&str> =
                text.split([' ', '\t', '(', ')']).filter(|word| !word.is_empty()).collect();
            let values: Vec<Int> =
                (0..words.len()).filter_map(|at| read_bits(&words[at..])).collect();
            (values.len() == count).then_some(Answer::Sat(values))
        }
        _ => None,
    }
}

/// The bit-vector at the start of `words`: `#b101`, `#x1f` or `bv5 3`.
fn read_bits(words: &[&str]) -> Option<Int> {
    let (digits, radix, width) = match words[0].split_at_checked(2)? {
        ("#b", digits) => (digits, 2, digits.len()),
        ("#x", digits) => (digits, 16, 4 * digits.len()),
        ("bv", digits) => (digits, 10, words.get(1)?.parse().ok()?),
        _ => return None,
    };
    let width = u32::try_from(width)
        .ok()
        .filter(|width| (1..=castopt_ir::eval::MAX_BITS).contains(width))?;
    Some(Int::from_big(width, BigInt::parse_bytes(digits.as_bytes(), radix)?))
}

/// A running solver. Threads do its reading and writing, so that neither can outlast the deadline.
#[derive(Debug)]
struct Process {
    group: Group,
    /// `None` once its input is closed.
    input: Option<Sender<String>>,
    output: Receiver<String>,
    /// The start of its standard error.
    errors: Receiver<String>,
}

impl Process {
    fn start(solver: &Solver) -> io::Result<Self> {
        let mut command = Command::new(&solver.program);
        command.args(&solver.arguments);
        let mut group = Group::default();
        let child = group
            .start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all are piped")
        };
        let ((input, scripts), (lines, output), (message, errors)) =
            (mpsc::channel::<String>(), mpsc::sync_channel(64), mpsc::channel());
        let thread = || thread::Builder::new().stack_size(128 << 10);
        thread().spawn(move || scripts.iter().try_for_each(|it| stdin.write_all(it.as_bytes())))?;
        thread().spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|it| lines.send(it))
        })?;
        thread().spawn(move || {
            let mut start = Vec::new();
            _ = stderr.by_ref().take(MAX_MESSAGE).read_to_end(&mut start);
            _ = message.send(String::from_utf8_lossy(&start).into_owned());
            io::copy(&mut stderr, &mut io::sink())
        })?;
        Ok(Self { group, input: Some(input), output, errors })
    }

    /// How it has ended, if badly, and what it has said on standard error; as part of a sentence.
    fn last_words(&mut self) -> String {
        let start = Instant::now();
        let is_early = || start.elapsed() < LAST_WORDS;
        let ended =
            self.group.wait(|| is_early().then_some(()).ok_or(io::ErrorKind::TimedOut.into()));
        let status = ended.into_iter().flatten().find(|status| !status.success());
        // Its children may still hold the pipe open.
        self.group = Group::default();
        let said = self.errors.recv_timeout(LAST_WORDS).unwrap_or_default();
        let said = Some(said.trim()).filter(|said| !said.is_empty());
        let status = status.map(|status| format!(", and ended with {status}"));
        status.into_iter().chain(said.map(|said| format!(": {}", said.escape_debug()))).collect()
    }

    fn send(&self, script: String) {
        // A solver that has stopped reading shows it by giving no answer.
        self.input.iter().for_each(|input| drop(input.send(script.clone())));
    }

    /// The lines of one answer, and whether more can follow; `None` if time runs out.
    fn receive(&self, deadline: Instant) -> Option<(Vec<String>, bool)> {
        let mut lines = Vec::new();
        loop {
            match self.output.recv_timeout(deadline.checked_duration_since(Instant::now())?) {
                Ok(line) if line.contains(END) => return Some((lines, true)),
                Ok(line) => lines.extend(Some(line).filter(|line| !line.trim().is_empty())),
                Err(RecvTimeoutError::Disconnected) => return Some((lines, false)),
                Err(RecvTimeoutError::Timeout) => return None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, count: usize) -> Option<Answer> {
        read_answer(&Vec::from_iter(text.lines().map(str::to_owned)), count)
    }

    #[test]
    fn reads_every_spelling_of_a_model() {
        let values = vec![Int::new(3, 5), Int::new(8, 31), Int::new(7, 9)];
        assert_eq!(
            read("sat\n((t1 #b101)\n (t2 #x1f) (t3 (_ bv9 7)))", 3),
            Some(Answer::Sat(values))
        );
        assert_eq!(read("sat\n((t1 #b101))", 2), None);
    }

    #[test]
    fn an_answer_after_an_error_does_not_count() {
        assert_eq!(read("unsat\n(error \"model is not available\")", 1), Some(Answer::Unsat));
        assert_eq!(read("(error \"unknown constant\")\nunsat", 0), None);
    }
}
