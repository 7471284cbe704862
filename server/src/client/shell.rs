//! `ribstream shell`: a prompt with history, completion and help.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::{
    Cmd, CompletionType, ConditionalEventHandler, Config, Editor, Event, EventContext,
    EventHandler, KeyEvent, RepeatCount,
};

use super::error::AskError;
use super::pager::Pager;
use super::source::Source;
use super::standpoint::Standpoint;
use crate::cli::ShellOptions;
use crate::command::{self, Command};

struct Grammar;

impl Completer for Grammar {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, keywords) = command::complete(&line[..cursor]);
        Ok((
            start,
            keywords
                .into_iter()
                .map(|keyword| Pair {
                    display: keyword.into(),
                    replacement: format!("{keyword} "),
                })
                .collect(),
        ))
    }
}

impl rustyline::hint::Hinter for Grammar {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Grammar {}
impl rustyline::validate::Validator for Grammar {}
impl rustyline::Helper for Grammar {}

/// Makes `?` hand over the line at once, and notes where the cursor was.
#[derive(Clone, Default)]
struct HelpKey(Arc<Mutex<Option<usize>>>);

impl ConditionalEventHandler for HelpKey {
    fn handle(
        &self,
        _: &Event,
        _: RepeatCount,
        _: bool,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        let asks = !command::is_literal_question_mark(&context.line()[..context.pos()]);
        *self.0.lock() = asks.then_some(context.pos());
        asks.then_some(Cmd::AcceptLine)
    }
}

pub fn run(options: ShellOptions) -> Result<()> {
    let mut standpoint = Standpoint::default();
    standpoint
        .set_time(options.at.as_deref().unwrap_or("now"))
        .map_err(anyhow::Error::msg)?;
    let source = Arc::new(Source::open(&options.source)?);
    source.ask("show version", &mut io::stdout())?;
    writeln!(
        io::stdout(),
        "Type ? for help, Tab to complete, and exit to leave.\nview NAME chooses routers, at TIME the past, and history PREFIX lists its changes."
    )?;

    // rustyline's own handler would take SIGINT only while it reads a line.
    let interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, interrupted.clone())?;
    let mut editor = Editor::with_config(
        Config::builder()
            .completion_type(CompletionType::List)
            .max_history_size(1000)?
            .build(),
    )?;
    let help_key = HelpKey::default();
    editor.set_helper(Some(Grammar));
    editor.bind_sequence(
        KeyEvent::from('?'),
        EventHandler::Conditional(Box::new(help_key.clone())),
    );
    // The shell works without a history file.
    let history =
        std::env::var_os("HOME").map(|home| PathBuf::from(home).join(".ribstream_history"));
    let _ = history.as_ref().map(|path| editor.load_history(path));

    let mut page_length = None;
    let mut typed = (String::new(), String::new());
    loop {
        let (before, after) = std::mem::take(&mut typed);
        let prompt = standpoint.prompt();
        let mut line = match editor.readline_with_initial(&prompt, (&before, &after)) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        if line.trim() == "help" {
            line = "?".into();
        }
        if let Some(cursor) = help_key.0.lock().take() {
            typed = (line[..cursor].into(), line[cursor..].into());
            line.replace_range(cursor.., "?");
        } else if !line.trim().is_empty() && editor.add_history_entry(&line)? {
            let _ = history.as_ref().map(|path| editor.append_history(path));
        }
        interrupted.store(false, Ordering::Relaxed);
        let (word, rest) = line
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((line.trim(), ""));
        let outcome = match word {
            "at" => Some(standpoint.set_time(rest)),
            "view" => Some(standpoint.set_view(rest)),
            "history" => Some(
                match super::history::narrowed(
                    standpoint.of_history(),
                    Some(rest).filter(|rest| !rest.is_empty()),
                ) {
                    Ok((families, params)) => {
                        let source = source.clone();
                        Ok(show(
                            move |out| source.ask_history(families, &params, out),
                            Pager::new(page_length),
                            &interrupted,
                        )?)
                    }
                    Err(error) => Err(format!("% {error}")),
                },
            ),
            _ => None,
        };
        if let Some(outcome) = outcome {
            outcome.or_else(|message| writeln!(io::stdout(), "{message}"))?;
            continue;
        }
        match command::parse(&line) {
            Ok(Command::Exit) => return Ok(()),
            Ok(Command::PageLength(rows)) => page_length = Some(rows),
            Ok(Command::Print(text)) if text.is_empty() || line.ends_with('?') => {
                io::stdout().write_all(text.as_bytes())?
            }
            Err(failure) if !matches!(*source, Source::Vty(_)) => {
                writeln!(io::stdout(), "{}", failure.message)?
            }
            command => {
                let params = standpoint.of_command(command.as_ref().ok());
                let source = source.clone();
                show(
                    move |out| source.ask_with(&line, &params, out),
                    Pager::new(page_length),
                    &interrupted,
                )?
            }
        }
    }
}

/// Passes output to the thread that shows it. Once that has stopped listening, writes fail.
struct Relay(SyncSender<Vec<u8>>);

impl Write for Relay {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Little enough that a slow terminal still reacts to Ctrl-C.
        let bytes = &bytes[..bytes.len().min(16 << 10)];
        self.0
            .send(bytes.to_vec())
            .map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write(&[]).map(drop)
    }
}

/// Asks on another thread, so that Ctrl-C works however long the answer takes.
fn show(
    ask: impl FnOnce(&mut dyn Write) -> Result<(), AskError> + Send + 'static,
    mut pager: Pager,
    interrupted: &AtomicBool,
) -> Result<()> {
    let (sender, pieces) = mpsc::sync_channel(2);
    let asking = std::thread::spawn(move || ask(&mut Relay(sender)));
    while !interrupted.load(Ordering::Relaxed) {
        match pieces.recv_timeout(Duration::from_millis(50)) {
            Ok(piece) if !pager.show(&piece)? => return Ok(()),
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                match asking.join() {
                    Ok(Err(AskError::Refused(message))) => writeln!(io::stdout(), "{message}")?,
                    Ok(Err(error)) => writeln!(io::stdout(), "\n% {error}")?,
                    _ => (),
                }
                return Ok(());
            }
        }
    }
    Ok(writeln!(io::stdout())?)
}
