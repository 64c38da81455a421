//! Runs programs so that neither they nor their children outlive their use.
//!
//! On Unix they join a process group, which is killed as a whole. The group is led by a *guard*,
//! which kills it when a pipe from this process closes. So the group ends however this process
//! does, also by `SIGKILL`, and no signal needs a handler.

use std::fs::File;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// The shortest and the longest pause between two looks at a program.
const PAUSES: [Duration; 2] = [Duration::from_micros(200), Duration::from_millis(10)];

/// Programs that end, with all that they have started, when this is dropped.
#[derive(Debug, Default)]
pub struct Group {
    guard: Option<Child>,
    running: Vec<Child>,
}

impl Group {
    /// Starts a program.
    pub fn start(&mut self, command: &mut Command) -> io::Result<&mut Child> {
        #[cfg(unix)]
        {
            use std::os::unix::process::CommandExt;
            use std::process::Stdio;
            // On a system with no shell, only the programs themselves are ended.
            self.guard = self.guard.take().or_else(|| {
                let mut guard = Command::new("/bin/sh");
                guard.args(["-c", "read line; kill -s KILL 0"]).env_clear().process_group(0);
                guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
            });
            if let Some(guard) = &self.guard {
                command.process_group(guard.id() as i32);
            }
        }
        Ok(self.running.push_mut(command.spawn()?))
    }

    /// Waits for the programs that have been started, for as long as `goes_on` allows.
    pub fn wait(&mut self, goes_on: impl Fn() -> io::Result<()>) -> io::Result<Vec<ExitStatus>> {
        let (start, mut statuses) = (Instant::now(), Vec::new());
        while let Some(child) = self.running.get_mut(statuses.len()) {
            match child.try_wait()? {
                Some(status) => statuses.push(status),
                None => {
                    goes_on()?;
                    // A pause that is short beside the time that the program has taken.
                    std::thread::sleep((start.elapsed() / 32).clamp(PAUSES[0], PAUSES[1]));
                }
            }
        }
        self.running.clear();
        Ok(statuses)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(guard) = &self.guard {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(guard), Signal::KILL);
        }
        for child in self.running.iter_mut().chain(&mut self.guard) {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

/// Runs `work`. On Linux, then ends the processes that it has left and that are in no [`Group`],
/// such as daemons. Nothing else may start a process meanwhile.
pub fn without_orphans<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{self, Pid, Signal, WaitOptions};
        let me = process::getpid();
        let is_child = |pid: &Pid| {
            let stat =
                std::fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).unwrap_or_default();
            // After the name, which may hold anything, come the state and the parent.
            let fields = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
            let parent = String::from_utf8_lossy(fields).split(' ').nth(2).map(str::parse);
            parent == Some(Ok(me.as_raw_pid()))
        };
        let children = || {
            let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
            let pids =
                entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
            pids.filter(is_child).collect::<Vec<_>>()
        };
        // The caller's `exec` can leave us children, such as that of `> >(tee log)`.
        let inherited = children();
        _ = process::set_child_subreaper(Some(me));
        let result = work();
        let end = |&pid: &Pid| {
            !inherited.contains(&pid)
                && process::kill_process(pid, Signal::KILL).is_ok()
                && process::waitpid(Some(pid), WaitOptions::empty()).is_ok()
        };
        // The children of each one that ends become ours.
        while children().into_iter().filter(end).count() > 0 {}
        result
    }
    #[cfg(not(target_os = "linux"))]
    work()
}

/// The reading end of a new pipe, and its writing end.
pub fn pipe() -> io::Result<[File; 2]> {
    #[cfg(unix)]
    use std::os::fd::OwnedFd as Handle;
    #[cfg(windows)]
    use std::os::windows::io::OwnedHandle as Handle;
    let (reader, writer) = io::pipe()?;
    Ok([Handle::from(reader), Handle::from(writer)].map(File::from))
}
