//! Records a program's model calls, by passing them through a proxy on loopback.
//!
//! 1. `launch` decides what the program is told, so that its calls come to us.
//! 2. `proxy` relays the calls, and keeps a copy of what passes.
//! 3. `trace` turns the copies into lines of a file, on a thread of its own.
//! 4. `child` runs the program as if nothing stood between it and the shell.

mod address;
mod authority;
pub mod child;
mod launch;
mod proxy;
mod stand_in;
mod trace;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use crate::{Error, Result};
use address::Entrance;
pub use address::{BaseUrl, Intercepted};
use authority::Authority;
pub use launch::{Launch, Upstream, likely_services};
use proxy::Proxy;
pub use proxy::Unrecorded;
pub use stand_in::{Answer, Asked, Decision, Reply, StandIn};
use trace::Writer;
pub use trace::{OtherRequest, PROGRAM_HUNG_UP, Written, new_trace_path};

/// Tells the user something while the program runs.
pub type Warn = fn(String);

pub struct Options {
    pub trace: PathBuf,
    /// 0 takes any free port.
    pub port: u16,
    pub upstreams: Vec<Upstream>,
    /// Besides the hosts of the model services.
    pub intercepted: Vec<Intercepted>,
    /// The program and its arguments. It is empty if the user starts the program.
    pub command: Vec<OsString>,
    /// Where the program runs, unless that is here.
    pub folder: Option<PathBuf>,
    pub stand_in: Option<Arc<dyn StandIn>>,
    pub warn: Warn,
}

/// A proxy that is serving, and the trace that it writes.
pub struct Recorder {
    /// How to start a program so that its calls come here.
    pub launch: Launch,
    proxy: Proxy,
    writer: Writer,
}

/// What came of a recording.
pub struct Summary {
    pub written: Written,
    pub unrecorded: Unrecorded,
}

impl Recorder {
    pub fn start(options: Options) -> Result<Recorder> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))
            .map_err(Error::system("listen on that port of 127.0.0.1"))?;
        let address = listener.local_addr().map_err(Error::system("listen"))?;
        let entrance = Entrance::new(address.port())?;
        let authority = Authority::new()?;
        let (launch, map) = launch::plan(&options, &entrance, &authority)?;
        let (writer, calls) = Writer::start(options.trace, options.warn)?;
        let settings = proxy::Settings {
            entrance,
            routes: map.routes,
            intercepted: map.intercepted,
            authority,
            calls,
            stand_in: options.stand_in,
            warn: options.warn,
        };
        Ok(Recorder {
            launch,
            proxy: Proxy::start(listener, settings)?,
            writer,
        })
    }

    /// Runs the program to its end.
    pub fn run_program(&self) -> io::Result<ExitStatus> {
        child::run(&self.launch, || self.proxy.allow_more_connections())
    }

    /// Calls `ready`, and serves a program that the user starts, until Ctrl-C.
    pub fn serve<T>(&self, ready: impl FnOnce() -> T) -> io::Result<T> {
        self.proxy.allow_more_connections();
        child::wait_for_interrupt(ready)
    }

    /// Stops serving. A call that is still open is written as far as it came.
    pub fn finish(self) -> Summary {
        let unrecorded = self.proxy.stop();
        Summary {
            written: self.writer.finish(),
            unrecorded,
        }
    }
}
