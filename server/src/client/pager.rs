//! Shows output a screen at a time, as routers do. While it waits, so does the reply.

use std::io::{self, IsTerminal, Write};

use rustix::termios::{self, OptionalActions};

const PROMPT: &[u8] = b"\x1b[7m--More--\x1b[0m (space: page, enter: line, q: stop)";

pub struct Pager {
    /// The rows and columns of a page. `None` if nothing is paged.
    page: Option<(usize, usize)>,
    /// Rows that fit before the next prompt.
    rows_left: usize,
    column: usize,
}

impl Pager {
    /// `length` is what `terminal length` set, if anything.
    pub fn new(length: Option<usize>) -> Pager {
        let size = termios::tcgetwinsize(io::stdout())
            .ok()
            .filter(|_| io::stdin().is_terminal());
        let page = size
            .map(|size| (length.unwrap_or(size.ws_row.into()), size.ws_col.into()))
            .filter(|&(rows, _)| rows > 0);
        let page = page
            .map(|(rows, columns)| ((rows - 1).max(1), if columns == 0 { 80 } else { columns }));
        Pager {
            page,
            rows_left: page.map_or(0, |(rows, _)| rows),
            column: 0,
        }
    }

    /// Shows more output. Returns `false` if the user wants no more.
    pub fn show(&mut self, mut bytes: &[u8]) -> io::Result<bool> {
        let mut out = io::stdout().lock();
        let Some((rows, columns)) = self.page else {
            return out
                .write_all(bytes)
                .and_then(|()| out.flush())
                .map(|()| true);
        };
        while !bytes.is_empty() {
            if self.rows_left == 0 {
                out.write_all(PROMPT)?;
                out.flush()?;
                let key = read_key()?;
                out.write_all(b"\r\x1b[K")?;
                self.rows_left = match key {
                    b'q' | b'Q' | 3 | 4 => return out.flush().map(|()| false),
                    b'\r' | b'\n' => 1,
                    _ => rows,
                };
            }
            // A newline just past the last column still belongs to this row.
            let room = columns - self.column;
            let newline = bytes.iter().take(room + 1).position(|&byte| byte == b'\n');
            let (row, rest) = bytes.split_at(newline.map_or(room.min(bytes.len()), |at| at + 1));
            out.write_all(row)?;
            bytes = rest;
            self.column += row.len();
            if newline.is_some() || self.column == columns {
                (self.rows_left, self.column) = (self.rows_left - 1, 0);
            }
        }
        out.flush().map(|()| true)
    }
}

/// One key, without echo. Ctrl-C arrives as a key, and the end of input as Ctrl-D.
fn read_key() -> io::Result<u8> {
    let stdin = io::stdin();
    let normal = termios::tcgetattr(&stdin)?;
    let mut raw = normal.clone();
    raw.make_raw();
    termios::tcsetattr(&stdin, OptionalActions::Now, &raw)?;
    let mut keys = [4; 8];
    let read = rustix::io::retry_on_intr(|| rustix::io::read(&stdin, &mut keys));
    termios::tcsetattr(&stdin, OptionalActions::Now, &normal)?;
    Ok(read.map(|_| keys[0])?)
}
