//! One connection, for a caller that decides itself when to open, reuse and close it.

use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::{Request, Response, Uri};

use super::connect::Link;
use super::{Body, NoAnswer, host_and_port};

/// It closes when it has been dropped and its last response has ended.
pub struct Connection {
    sender: http1::SendRequest<Body>,
    /// The URL that it was opened for.
    opened_for: Uri,
    /// A request on it must give its whole URL.
    is_to_proxy: bool,
}

pub enum Unanswered {
    /// The server had closed the connection, and nothing of this request was written.
    NotSent(Box<Request<Body>>),
    Failed(NoAnswer),
}

impl Unanswered {
    pub fn into_failure(self) -> NoAnswer {
        match self {
            Unanswered::NotSent(request) => NoAnswer {
                host: host_and_port(request.uri()),
                cause: "it closed the connection".to_owned(),
            },
            Unanswered::Failed(failure) => failure,
        }
    }
}

impl Connection {
    pub(super) async fn over(link: Link, opened_for: Uri) -> hyper::Result<Connection> {
        let is_to_proxy = link.is_to_proxy;
        let mut builder = http1::Builder::new();
        let (sender, driver) = builder.preserve_header_case(true).handshake(link).await?;
        // Its failure reaches the request or the response that it cuts short.
        tokio::spawn(driver.with_upgrades());
        Ok(Connection {
            sender,
            opened_for,
            is_to_proxy,
        })
    }

    pub fn leads_to(&self, uri: &Uri) -> bool {
        self.opened_for.scheme() == uri.scheme() && self.opened_for.authority() == uri.authority()
    }

    /// Sends a request that has a whole URL, and adds no header to it.
    pub(super) async fn send(
        &mut self,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Unanswered> {
        if self.sender.ready().await.is_err() {
            return Err(Unanswered::NotSent(Box::new(request)));
        }
        let whole = request.uri().clone();
        if !self.is_to_proxy {
            let path = whole.path_and_query().cloned();
            *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
        }
        let sent = self.sender.try_send_request(request).await;
        sent.map_err(|mut error| match error.take_message() {
            Some(mut request) => {
                *request.uri_mut() = whole;
                Unanswered::NotSent(Box::new(request))
            }
            None => Unanswered::Failed(NoAnswer::new(&whole, &error.into_error())),
        })
    }
}
