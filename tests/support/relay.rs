//! Stands in front of a server, so that a test can take that away without ending it.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// Dropping it closes its port and every connection.
pub struct Relay {
    listener: Arc<TcpListener>,
    /// It returns the clients that it has had.
    accepting: Option<JoinHandle<Vec<TcpStream>>>,
}

fn pass_on(from: &TcpStream, to: &TcpStream) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}

impl Relay {
    pub fn start(address: &str, server: &'static str) -> Relay {
        let listener = Arc::new(TcpListener::bind(address).unwrap());
        let own = listener.clone();
        let connect = move |client: &TcpStream| {
            let server = TcpStream::connect(server).unwrap();
            pass_on(client, &server);
            pass_on(&server, client);
        };
        let accepting = thread::spawn(move || {
            own.incoming()
                .map_while(Result::ok)
                .inspect(connect)
                .collect()
        });
        Relay {
            listener,
            accepting: Some(accepting),
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        socket2::SockRef::from(&*self.listener)
            .shutdown(Shutdown::Both)
            .unwrap();
        for client in self.accepting.take().unwrap().join().unwrap() {
            let _ = client.shutdown(Shutdown::Both);
        }
    }
}
