//! A client of FRR's vty protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

pub struct Vty(pub BufReader<UnixStream>);

impl Vty {
    pub fn connect(path: &Path) -> Vty {
        let stream = UnixStream::connect(path).unwrap();
        stream.set_read_timeout(Some(super::PATIENCE)).unwrap();
        Vty(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    /// The next reply's status and text.
    pub fn receive(&mut self) -> (u8, String) {
        let (mut text, mut end) = (Vec::new(), [0; 3]);
        self.0.read_until(0, &mut text).unwrap();
        self.0.read_exact(&mut end).unwrap();
        assert_eq!((text.pop(), end[0], end[1]), (Some(0), 0, 0));
        (end[2], String::from_utf8(text).unwrap())
    }

    pub fn ask(&mut self, command: &str) -> (u8, String) {
        self.send(format!("{command}\0").as_bytes());
        self.receive()
    }

    #[track_caller]
    pub fn json(&mut self, command: &str) -> serde_json::Value {
        let (status, text) = self.ask(command);
        assert_eq!(status, 0, "{command}: {text}");
        super::compare::strict_json(&text).unwrap()
    }
}
