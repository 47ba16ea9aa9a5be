//! A shell command that reads a prompt and prints the reply.

use std::io::{Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{MAX_REPLY, Provider, Reply, Request};
use crate::settings::Settings;

pub struct Shell {
    command: String,
    timeout: Duration,
}

impl Shell {
    pub fn new(settings: &Settings) -> Result<Self> {
        let command = settings
            .command
            .clone()
            .context("the provider `command` needs `--command`")?;
        Ok(Self {
            command,
            timeout: settings.timeout(),
        })
    }

    /// Writes the prompt to the child, and waits for its output and its exit, up to the timeout.
    fn communicate(&self, child: &mut Child, prompt: String) -> Result<(ExitStatus, Vec<u8>)> {
        let (mut input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .context("it has no pipes")?;
        // A write error is ignored, since the command need not read its input.
        thread::spawn(move || input.write_all(prompt.as_bytes()));
        let (sender, receiver) = std::sync::mpsc::channel();
        thread::spawn(move || {
            let mut reply = Vec::new();
            let read = output.take(MAX_REPLY + 1).read_to_end(&mut reply);
            sender.send(read.map(|_| reply))
        });
        let start = Instant::now();
        let timeout_message = format!(
            "it timed out after {} s; see `--timeout`",
            self.timeout.as_secs()
        );
        let reply = receiver
            .recv_timeout(self.timeout)
            .ok()
            .context(timeout_message.clone())??;
        ensure!(
            reply.len() as u64 <= MAX_REPLY,
            "its reply is larger than {} MiB",
            MAX_REPLY >> 20
        );
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok((status, reply));
            }
            ensure!(start.elapsed() < self.timeout, timeout_message);
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Provider for Shell {
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>> {
        let mut command = shell(&self.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start a shell")?;
        let result = self.communicate(&mut child, request.prompt.to_owned());
        let _ = child.kill();
        let _ = child.wait();
        let (status, reply) = result.context("the provider's command failed")?;
        ensure!(status.success(), "the provider's command failed ({status})");
        Ok(Some(Reply {
            text: String::from_utf8_lossy(&reply).into_owned(),
            ..Reply::default()
        }))
    }
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

/// Uses `raw_arg`, since cmd does not understand the escapes that `arg` adds. With `/S`, cmd strips
/// the outer quotes and leaves the rest of the line as it is.
#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}
