//! A server on loopback that answers with a closure, and a client that shows each chunk as it comes.
//!
//! Both speak plain HTTP/1.1 over blocking sockets, so that they share no HTTP code with what they test.

// The tests and the benchmark each use their own part of this.
#![allow(dead_code)]

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use promptscope::internals::http::cryptography;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};
use serde_json::{Value, json};

/// Only a program that hangs comes near this.
const PATIENCE: Duration = Duration::from_secs(60);

trait Socket: Read + Write + Send {}

impl<T: Read + Write + Send> Socket for T {}

/// A request or a response.
#[derive(Debug, Clone)]
pub struct Message {
    /// Such as `POST /v1/messages HTTP/1.1`.
    pub first_line: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Message {
    /// A request's path and query.
    pub fn target(&self) -> &str {
        self.first_line.split(' ').nth(1).unwrap()
    }

    pub fn status(&self) -> u16 {
        self.target().parse().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// What the mock answers.
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Body,
    then: Then,
}

/// What becomes of the connection after a reply.
pub enum Then {
    StayOpen,
    Close,
    /// It looks open, but the next request on it is lost, as behind a router that has forgotten it.
    Forget,
}

enum Body {
    Whole(Vec<u8>),
    Chunks(Box<dyn Iterator<Item = Vec<u8>>>),
    /// The connection closes after the chunks, with the body unfinished.
    Cut(Box<dyn Iterator<Item = Vec<u8>>>),
    /// The connection is joined to a new one to this address.
    Tunnel(SocketAddr),
    /// What the client sends from now on comes back.
    Echo,
}

impl Reply {
    fn new(body: Body) -> Reply {
        Reply {
            status: 200,
            headers: Vec::new(),
            body,
            then: Then::StayOpen,
        }
    }

    pub fn bytes(body: impl Into<Vec<u8>>) -> Reply {
        Reply::new(Body::Whole(body.into()))
    }

    pub fn json(body: &Value) -> Reply {
        Reply::bytes(body.to_string()).header("Content-Type", "application/json")
    }

    /// Each chunk is sent as soon as the iterator gives it, so the iterator sets the pace.
    pub fn stream<T: Into<Vec<u8>> + 'static>(
        chunks: impl IntoIterator<Item = T> + 'static,
    ) -> Reply {
        let chunks = Box::new(chunks.into_iter().map(Into::into));
        Reply::new(Body::Chunks(chunks)).header("Content-Type", "text/event-stream")
    }

    /// A stream of server-sent events.
    pub fn events(events: Vec<Value>) -> Reply {
        Reply::stream(events.into_iter().map(|data| event(&data)))
    }

    /// `text` as OpenAI's Chat API would answer it.
    pub fn chat(text: &str) -> Reply {
        let message = json!({"role": "assistant", "content": text});
        let choice = json!({"index": 0, "message": message, "finish_reason": "stop"});
        Reply::json(&json!({"object": "chat.completion", "choices": [choice]}))
    }

    /// As [`Reply::chat`], streamed a word at a time.
    pub fn chat_stream(text: &str) -> Reply {
        let mut chunks: Vec<_> = text.split_inclusive(' ').map(chat_event).collect();
        chunks.push(CHAT_END.to_owned());
        Reply::stream(chunks)
    }

    /// A proxy's answer to `CONNECT`.
    pub fn tunnel_to(mock: &Mock) -> impl Fn() -> Reply + use<> {
        let address = mock.address;
        move || Reply::new(Body::Tunnel(address))
    }

    /// Accepts a WebSocket, and sends back whatever comes on it.
    pub fn echo_socket() -> Reply {
        let reply = Reply::new(Body::Echo).status(101);
        reply
            .header("Connection", "Upgrade")
            .header("Upgrade", "websocket")
    }

    pub fn status(self, status: u16) -> Reply {
        Reply { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Reply {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn then(self, then: Then) -> Reply {
        Reply { then, ..self }
    }

    /// Breaks a stream off after its last chunk.
    pub fn cut(self) -> Reply {
        let Body::Chunks(chunks) = self.body else {
            panic!("only a stream can be cut");
        };
        Reply {
            body: Body::Cut(chunks),
            ..self
        }
    }
}

/// The last event of a stream from OpenAI's Chat API.
pub const CHAT_END: &str = "data: [DONE]\n\n";

/// One piece of text in a stream from OpenAI's Chat API.
pub fn chat_event(text: &str) -> String {
    let choice = json!({"index": 0, "delta": {"role": "assistant", "content": text}});
    event(&json!({"object": "chat.completion.chunk", "choices": [choice]}))
}

fn event(data: &Value) -> String {
    match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    }
}

/// Serves until it is dropped, each connection on a thread of its own.
pub struct Mock {
    address: SocketAddr,
    /// In PEM, if it speaks TLS.
    pub certificate: Option<String>,
    received: Arc<Mutex<Vec<Message>>>,
    is_stopped: Arc<AtomicBool>,
}

impl Mock {
    pub fn start(answer: impl Fn(&Message) -> Reply + Send + Sync + 'static) -> Mock {
        Mock::listen(None, answer)
    }

    /// Speaks TLS, with a self-signed certificate for `host`.
    pub fn start_tls(
        host: &str,
        answer: impl Fn(&Message) -> Reply + Send + Sync + 'static,
    ) -> Mock {
        let parameters = rcgen::CertificateParams::new([host.to_owned()]).unwrap();
        Mock::start_tls_with(&parameters, answer)
    }

    pub fn start_tls_with(
        parameters: &rcgen::CertificateParams,
        answer: impl Fn(&Message) -> Reply + Send + Sync + 'static,
    ) -> Mock {
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = parameters.self_signed(&key).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let config = ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into());
        let mut mock = Mock::listen(Some(Arc::new(config.unwrap())), answer);
        mock.certificate = Some(certificate.pem());
        mock
    }

    fn listen(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&Message) -> Reply + Send + Sync + 'static,
    ) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock {
            address: listener.local_addr().unwrap(),
            certificate: None,
            received: Arc::default(),
            is_stopped: Arc::default(),
        };
        let received = mock.received.clone();
        let is_stopped = mock.is_stopped.clone();
        let answer = Arc::new(move |request: Message| {
            received.lock().unwrap().push(request.clone());
            answer(&request)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if is_stopped.load(Ordering::SeqCst) {
                    break;
                }
                let tls = tls.clone();
                let answer = answer.clone();
                // A client may hang up at any time, which is no fault.
                std::thread::spawn(move || drop(serve(stream, tls, &*answer)));
            }
        });
        mock
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        let scheme = if self.certificate.is_some() {
            "https"
        } else {
            "http"
        };
        format!("{scheme}://{}", self.address)
    }

    /// Every request so far.
    pub fn received(&self) -> Vec<Message> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(
    stream: TcpStream,
    tls: Option<Arc<ServerConfig>>,
    answer: &dyn Fn(Message) -> Reply,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut bare = stream.try_clone()?;
    let mut peer = match tls {
        Some(config) => Connection::over(StreamOwned::new(
            ServerConnection::new(config).unwrap(),
            stream,
        )),
        None => Connection::over(stream),
    };
    loop {
        let mut request = peer.head()?;
        request.body = peer.body(&request)?;
        let reply = answer(request);
        let mut head = format!("HTTP/1.1 {} Mock\r\n", reply.status);
        for (name, value) in &reply.headers {
            head += &format!("{name}: {value}\r\n");
        }
        match reply.body {
            Body::Whole(body) => {
                head += &format!("Content-Length: {}\r\n\r\n", body.len());
                peer.write(&[head.as_bytes(), &body].concat())?;
            }
            Body::Chunks(chunks) => {
                peer.write_chunks(head, chunks)?;
                peer.write(b"0\r\n\r\n")?;
            }
            Body::Cut(chunks) => return peer.write_chunks(head, chunks),
            Body::Tunnel(address) => {
                let mut there = TcpStream::connect(address)?;
                let mut back = there.try_clone()?;
                peer.write((head + "\r\n").as_bytes())?;
                std::thread::spawn(move || drop(io::copy(&mut back, &mut bare)));
                return io::copy(&mut peer.0, &mut there).map(drop);
            }
            Body::Echo => {
                peer.write((head + "\r\n").as_bytes())?;
                return io::copy(&mut peer.0, &mut bare).map(drop);
            }
        }
        match reply.then {
            Then::StayOpen => {}
            Then::Close => return Ok(()),
            Then::Forget => return peer.line().map(drop),
        }
    }
}

/// One end of a connection.
pub struct Connection(BufReader<Box<dyn Socket>>);

impl Connection {
    fn over(socket: impl Socket + 'static) -> Connection {
        Connection(BufReader::new(Box::new(socket)))
    }

    /// To a port of 127.0.0.1.
    pub fn open(port: u16) -> Connection {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection::over(stream)
    }

    /// Goes on in TLS with `host`, trusting only the certificates in `roots`, which is PEM.
    pub fn secure(self, host: &str, roots: &str) -> Connection {
        self.secure_with(host, roots, |_| {})
    }

    pub fn secure_with(
        self,
        host: &str,
        roots: &str,
        adjust: impl FnOnce(&mut ClientConfig),
    ) -> Connection {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(CertificateDer::pem_slice_iter(roots.as_bytes()).flatten());
        let mut config = ClientConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(store)
            .with_no_client_auth();
        adjust(&mut config);
        let tls = ClientConnection::new(Arc::new(config), host.to_owned().try_into().unwrap());
        Connection::over(StreamOwned::new(tls.unwrap(), self.0.into_inner()))
    }

    /// Sends a request, such as `POST /v1/messages`, with headers such as `Host: a.test`.
    pub fn send(&mut self, request: &str, headers: &[&str], body: &[u8]) -> io::Result<()> {
        let mut head = format!("{request} HTTP/1.1\r\n");
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            head += "Host: 127.0.0.1\r\n";
        }
        for header in headers {
            head += &format!("{header}\r\n");
        }
        if !body.is_empty() {
            head += &format!("Content-Length: {}\r\n", body.len());
        }
        self.write(&[head.as_bytes(), b"\r\n", body].concat())
    }

    /// Sends a request, and reads all of the response.
    pub fn ask(&mut self, request: &str, headers: &[&str], body: &[u8]) -> io::Result<Message> {
        self.send(request, headers, body)?;
        let mut response = self.head()?;
        response.body = self.body(&response)?;
        Ok(response)
    }

    /// The next message, with its body still unread.
    pub fn head(&mut self) -> io::Result<Message> {
        let first_line = self.line()?;
        let mut headers = Vec::new();
        while let Some((name, value)) = self.line()?.split_once(':') {
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
        Ok(Message {
            first_line,
            headers,
            body: Vec::new(),
        })
    }

    pub fn body(&mut self, head: &Message) -> io::Result<Vec<u8>> {
        if let Some(length) = head.header("Content-Length") {
            return self.exactly(length.parse().unwrap());
        }
        let mut body = Vec::new();
        if head.header("Transfer-Encoding").is_some() {
            while let Some(chunk) = self.chunk()? {
                body.extend(chunk);
            }
        }
        Ok(body)
    }

    /// The next chunk of a streamed body, or `None` at its end.
    pub fn chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        let length = usize::from_str_radix(&self.line()?, 16).unwrap();
        let chunk = self.exactly(length)?;
        self.line()?;
        Ok((length > 0).then_some(chunk))
    }

    /// The next line, without its line break.
    pub fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        if self.0.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(line.trim_end().to_owned())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)?;
        self.0.get_mut().flush()
    }

    fn exactly(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn write_chunks(
        &mut self,
        head: String,
        chunks: impl Iterator<Item = Vec<u8>>,
    ) -> io::Result<()> {
        self.write((head + "Transfer-Encoding: chunked\r\n\r\n").as_bytes())?;
        for chunk in chunks {
            let length = format!("{:x}\r\n", chunk.len());
            self.write(&[length.as_bytes(), &chunk, b"\r\n"].concat())?;
        }
        Ok(())
    }
}
