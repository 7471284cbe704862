//! A receiver that the test plays.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

use crate::support::{PATIENCE, eventually};

pub struct Hook(TcpListener);

/// A request that is not answered yet.
pub struct Post {
    stream: TcpStream,
    /// Its first line and its headers.
    pub head: String,
    pub body: Value,
}

impl Hook {
    pub fn new() -> Hook {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Hook(listener)
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    pub fn next(&self) -> Post {
        let (stream, _) = eventually("a request", || self.0.accept().ok());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(reader.read_line(&mut head).unwrap(), 0, "{head}");
        }
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "))
            .unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        Post {
            stream: reader.into_inner(),
            head,
            body: serde_json::from_slice(&body).unwrap(),
        }
    }
}

impl Post {
    /// Returns its body.
    pub fn answer(mut self, status: u16) -> Value {
        write!(
            self.stream,
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
        )
        .unwrap();
        self.body
    }
}
