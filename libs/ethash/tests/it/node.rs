//! A node on loopback that answers as a test tells it to.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub enum Reply {
    Result(Value),
    Http(u16, String),
    /// Holds the connection open.
    Silence,
    HangUp,
}

pub struct TestNode {
    address: std::net::SocketAddr,
    is_closed: Arc<AtomicBool>,
    /// The parameters of each `eth_submitWork`.
    pub submissions: Arc<Mutex<Vec<Value>>>,
}

impl TestNode {
    /// `reply` is given each call's method.
    pub fn start(mut reply: impl FnMut(&str) -> Reply + Send + 'static) -> TestNode {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (is_closed, submissions) = Default::default();
        let node = TestNode { address: listener.local_addr().unwrap(), is_closed, submissions };
        let (is_closed, submissions) = (node.is_closed.clone(), node.submissions.clone());
        std::thread::spawn(move || {
            let mut held = Vec::new();
            for stream in listener.incoming().take_while(|_| !is_closed.load(Ordering::SeqCst)) {
                let mut stream = stream.unwrap();
                let Some(call) = read_call(&stream) else { continue };
                if call["method"] == "eth_submitWork" {
                    submissions.lock().unwrap().push(call["params"].clone());
                }
                let (status, body) = match reply(call["method"].as_str().unwrap()) {
                    Reply::Result(result) => (200, json!({"id": 1, "result": result}).to_string()),
                    Reply::Http(status, body) => (status, body),
                    Reply::Silence => {
                        held.push(stream);
                        continue;
                    }
                    Reply::HangUp => continue,
                };
                let head = format!("Connection: close\r\nContent-Length: {}", body.len());
                _ = write!(stream, "HTTP/1.1 {status} X\r\n{head}\r\n\r\n{body}");
            }
        });
        node
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for TestNode {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(self.address);
    }
}

fn read_call(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lengths =
        lines.filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let length = lengths.max()?;
    serde_json::from_reader(reader.take(length)).ok()
}
