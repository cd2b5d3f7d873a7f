//! Listens at `MINIDUMP_SOCKET`, and writes each dump to `crash.dmp`.

use minidumper::{Error, LoopAction, MinidumpBinary, Server, ServerHandler, SocketName};
use std::fs::File;
use std::path::PathBuf;

struct Writer;

impl ServerHandler for Writer {
    fn create_minidump_file(&self) -> std::io::Result<(File, PathBuf)> {
        Ok((File::create("crash.dmp")?, "crash.dmp".into()))
    }

    fn on_minidump_created(&self, result: Result<MinidumpBinary, Error>) -> LoopAction {
        println!("{}", result.map_or_else(|error| error.to_string(), |_| "dumped".into()));
        LoopAction::Continue
    }

    fn on_message(&self, _kind: u32, _message: Vec<u8>) {}
}

fn main() -> Result<(), Error> {
    let socket = std::env::var("MINIDUMP_SOCKET").unwrap();
    let mut server = Server::with_name(SocketName::path(&socket))?;
    println!("listening");
    server.run(Box::new(Writer), &Default::default(), None)
}
