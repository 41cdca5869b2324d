//! Opens connections, directly or through the user's proxy.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OwnedSemaphorePermit;
use tower_service::Service;

use super::{Cause, Proxies, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A connection, whatever layers of TLS and proxy it is made of.
pub type Stream = Box<dyn Duplex>;

type Connecting<T> = Pin<Box<dyn Future<Output = Result<T, Cause>> + Send>>;

#[derive(Clone)]
pub struct Connector {
    proxies: Arc<Proxies>,
}

impl Connector {
    pub fn from_environment() -> Connector {
        Connector {
            proxies: Arc::new(Proxies::of_user()),
        }
    }

    /// A proxy takes its login with each plain request, but only once for a tunnel.
    pub fn login_for_plain_request(&self, uri: &Uri) -> Option<HeaderValue> {
        let proxy = self.proxies.leading_to(uri)?;
        if needs_tunnel(uri, &proxy) {
            return None;
        }
        proxy.basic_auth().cloned()
    }

    /// A connection on which nothing has been said to the host yet.
    pub async fn tunnel(&self, uri: &Uri) -> Result<Stream, Cause> {
        match self.proxies.leading_to(uri) {
            Some(proxy) => through(&proxy, uri).await,
            None => tcp(uri).await,
        }
    }

    pub async fn connect(self, uri: Uri) -> Result<Link, Cause> {
        let (stream, is_to_proxy) = match self.proxies.leading_to(&uri) {
            None => (direct(&uri).await?, false),
            Some(proxy) if needs_tunnel(&uri, &proxy) => {
                let tunnel = through(&proxy, &uri).await?;
                (secure_if_https(tunnel, &uri).await?, false)
            }
            Some(proxy) => (direct(proxy.uri()).await?, true),
        };
        Ok(Link {
            io: TokioIo::new(stream),
            is_to_proxy,
            _permit: None,
        })
    }
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

fn is_socks(proxy: &Intercept) -> bool {
    let scheme = proxy.uri().scheme_str().unwrap_or_default();
    scheme.starts_with("socks")
}

fn needs_tunnel(uri: &Uri, proxy: &Intercept) -> bool {
    is_https(uri) || is_socks(proxy)
}

fn tcp_connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector
}

async fn tcp(uri: &Uri) -> Result<Stream, Cause> {
    let stream = tcp_connector().call(uri.clone()).await?;
    Ok(Box::new(stream.into_inner()))
}

async fn direct(uri: &Uri) -> Result<Stream, Cause> {
    secure_if_https(tcp(uri).await?, uri).await
}

async fn secure_if_https(stream: Stream, uri: &Uri) -> Result<Stream, Cause> {
    if is_https(uri) {
        tls::secure(stream, uri.host().unwrap_or_default()).await
    } else {
        Ok(stream)
    }
}

async fn through(proxy: &Intercept, uri: &Uri) -> Result<Stream, Cause> {
    if is_socks(proxy) {
        let resolves_here = proxy.uri().scheme_str() == Some("socks5");
        let mut socks = SocksV5::new(proxy.uri().clone(), tcp_connector()).local_dns(resolves_here);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        return Ok(Box::new(socks.call(uri.clone()).await?.into_inner()));
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), ToProxy);
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Ok(tunnel.call(uri.clone()).await?.into_inner())
}

impl Service<Uri> for Connector {
    type Response = Link;
    type Error = Cause;
    type Future = Connecting<Link>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Cause>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().connect(uri))
    }
}

/// Connects to the proxy itself, which may speak TLS too.
struct ToProxy;

impl Service<Uri> for ToProxy {
    type Response = TokioIo<Stream>;
    type Error = Cause;
    type Future = Connecting<TokioIo<Stream>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Cause>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(async move { Ok(TokioIo::new(direct(&uri).await?)) })
    }
}

/// A connection as hyper wants it.
pub struct Link {
    io: TokioIo<Stream>,
    /// A request on it must give its whole URL.
    pub is_to_proxy: bool,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Link {
    pub fn holding(self, permit: OwnedSemaphorePermit) -> Link {
        Link {
            _permit: Some(permit),
            ..self
        }
    }
}

impl Connection for Link {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_to_proxy)
    }
}

impl Read for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for Link {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
