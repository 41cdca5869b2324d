//! Sends requests on to their host.
//!
//! Each of the program's connections has one of its own to the host, and there is no pool. So the
//! program's rules for reusing a connection hold as they do without us, and we need never send a
//! request twice.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Request, Response};

use super::{Shared, headers, locked};
use crate::http::{Body, Connection, NoAnswer, Unanswered};

/// The far side of one connection from the program.
pub struct Onward {
    number: u64,
    shared: Arc<Shared>,
}

impl Onward {
    pub fn new(number: u64, shared: Arc<Shared>) -> Onward {
        Onward { number, shared }
    }

    /// Sends a request that has a whole URL.
    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, NoAnswer> {
        headers::remove_those_for_us(request.headers_mut());
        let uri = request.uri().clone();
        if let Some(kept) = self.take_kept().filter(|kept| kept.leads_to(&uri)) {
            match self.send_on(kept, request).await {
                Ok(response) => return Ok(response),
                Err(Unanswered::Failed(failure)) => return Err(failure),
                Err(Unanswered::NotSent(unsent)) => request = *unsent,
            }
        }
        let descriptor = self.shared.descriptors.any().await;
        let connection = self.shared.client.connect(&uri, descriptor).await?;
        let sent = self.send_on(connection, request).await;
        sent.map_err(|unanswered| unanswered.into_failure())
    }

    async fn send_on(
        &self,
        mut connection: Connection,
        request: Request<Body>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let response = self.shared.client.send_on(&mut connection, request).await?;
        locked(&self.shared.descriptors.kept).insert(self.number, connection);
        Ok(response)
    }

    fn take_kept(&self) -> Option<Connection> {
        locked(&self.shared.descriptors.kept).remove(&self.number)
    }
}

impl Drop for Onward {
    fn drop(&mut self) {
        self.take_kept();
    }
}
