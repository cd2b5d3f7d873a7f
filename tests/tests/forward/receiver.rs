//! An HTTP server on loopback that answers as it is told, and keeps what it was sent.

use lastgasp_tests::{Value, wait_until};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// In place of a status: the connection is closed without a reply.
pub const HANG_UP: &str = "hang up";
/// In place of a status: no reply comes until the client has gone.
pub const STALL: &str = "stall";

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: String,
    pub reply: &'static str,
}

impl Request {
    /// The event in a Sentry envelope.
    pub fn event(&self) -> Value {
        serde_json::from_str(self.body.lines().nth(2).unwrap()).unwrap()
    }
}

#[derive(Default)]
struct State {
    /// The last is given again and again.
    replies: VecDeque<&'static str>,
    requests: Vec<Request>,
}

pub struct Receiver {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Receiver {
    /// Each reply is a status, then perhaps more header lines, and perhaps an empty line and a body.
    pub fn answering(replies: &[&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        receiver.answer(replies);
        let state = receiver.state.clone();
        std::thread::spawn(move || {
            for (stream, state) in listener.incoming().flatten().zip(std::iter::repeat(state)) {
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        receiver
    }

    pub fn answer(&self, replies: &[&'static str]) {
        self.state.lock().unwrap().replies = replies.iter().copied().collect();
    }

    pub fn dsn(&self) -> String {
        format!("http://publickey@{}/sentry/42", self.address)
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn accepted(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.reply.starts_with("200")).collect()
    }

    pub fn wait_for_request(&self) {
        wait_until("a request", || self.requests().pop());
    }

    pub fn wait_for_accepted(&self, count: usize) -> Vec<Request> {
        wait_until("accepted requests", || Some(self.accepted()).filter(|requests| requests.len() >= count))
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
    let mut body = vec![0; length.parse().ok()?];
    reader.read_exact(&mut body).ok()?;

    let mut state = state.lock().unwrap();
    let reply = if state.replies.len() > 1 { state.replies.pop_front()? } else { state.replies[0] };
    state.requests.push(Request { head, body: String::from_utf8_lossy(&body).into_owned(), reply });
    drop(state);
    match reply {
        HANG_UP => None,
        STALL => stream.read(&mut [0]).ok().map(drop),
        _ => {
            let (head, body) = reply.split_once("\r\n\r\n").unwrap_or((reply, "{}"));
            write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()).ok()
        }
    }
}
